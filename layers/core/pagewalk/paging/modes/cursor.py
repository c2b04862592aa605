from collections.abc import Iterator
from typing import Literal

from pagewalk.errors import CallFailed, Problem
from pagewalk.paging.modes.base import Chained, not_sent
from pagewalk.paging.reply import Reply
from pagewalk.settings.request import Request


class CursorPaging(Chained):
    """Sends the last reply's cursor as {cursor}, or under cursorParam."""

    mode: Literal["cursor"] = "cursor"
    reads = ("cursorPath", "cursorParam")

    def cursor_in(self, reply: Reply) -> str | int | None:
        found = reply.read(self.cursor_path)
        if found is None or found is False or found == "":
            return None
        if isinstance(found, bool | dict | list):
            raise CallFailed(f"paging.cursorPath leads to {type(found).__name__} where a text or a number belongs.")
        return found if isinstance(found, int) else str(found)

    def problems(self, request: Request) -> Iterator[Problem]:
        if not (request.uses("cursor") or self.cursor_param):
            yield not_sent("{cursor} in the request, or paging.cursorParam")
        if not self.cursor_path:
            yield Problem("paging.cursorPath", "cursor mode needs the path of the next cursor, which was not found")
