from collections.abc import Iterator
from typing import Literal

from pagewalk.errors import CallFailed, Problem
from pagewalk.paging.cursors import Cursor, cursor_of, is_nothing
from pagewalk.paging.modes.base import Chained, not_sent
from pagewalk.paging.reply import Reply
from pagewalk.paging.walk import END, Ending, PageFacts, Position, Walk
from pagewalk.problems import kind_of
from pagewalk.settings.request import Request

END_MARKS = (-1, "-1", "null")


class CursorPaging(Chained):
    """Sends the last reply's cursor as {cursor}, or under cursorParam."""

    mode: Literal["cursor"] = "cursor"
    replays = True
    reads = ("cursorPath", "cursorParam", "first")

    def first_position(self) -> Position:
        return Position(cursor=None if self.first is None else cursor_of(self.first))

    def cursor_in(self, reply: Reply) -> Cursor | None:
        found = reply.read(self.cursor_path)
        if is_nothing(found) or (found in END_MARKS and not self._reads_last_record):
            return None
        if found is True:
            message = "paging.cursorPath leads to true where a cursor belongs. For a flag, set hasMorePath."
            raise CallFailed(message).about("paging.cursorPath")
        if self.cursor_param == "*" and not isinstance(found, dict):
            message = f"paging.cursorPath leads to {kind_of(found)}, and a cursorParam of * needs an object."
            raise CallFailed(message).about("paging.cursorPath")
        return cursor_of(found)

    def ending(self, walk: Walk, page: PageFacts) -> Ending | None:
        """An API that includes the cursor's own record ends on a short page with nothing after that."""
        only_repeats = page.cursor == walk.position.cursor and not (page.new_ids or page.has_more)
        is_last = self._reads_last_record and only_repeats and page.length < walk.counted.longest
        return END if is_last else super().ending(walk, page)

    @property
    def _reads_last_record(self) -> bool:
        return "[-1]" in str(self.cursor_path)

    def problems(self, request: Request) -> Iterator[Problem]:
        if not (request.uses("cursor") or self.cursor_param):
            yield not_sent("{cursor} in the request, or paging.cursorParam")
        if not self.cursor_path:
            yield Problem("paging.cursorPath", "cursor mode needs the path of the next cursor, which was not found")
        if self.cursor_param == "*" and not isinstance(self.first, dict | None):
            yield Problem("paging.first", f"expected an object for a cursorParam of *, found {kind_of(self.first)}")
