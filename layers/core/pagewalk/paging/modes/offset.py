from collections.abc import Iterator
from typing import Literal

import pydantic

from pagewalk.errors import Problem
from pagewalk.paging.modes.base import Numbered
from pagewalk.paging.walk import Position, Walk
from pagewalk.settings.base import Limit
from pagewalk.settings.request import Request


class OffsetPaging(Numbered):
    """Sends the number of records received so far as {offset}."""

    mode: Literal["offset"] = "offset"
    replays = True
    counts = "offset"
    start: Limit = pydantic.Field(default_factory=lambda: 0)

    def first_position(self) -> Position:
        return Position(offset=self.start)

    def upcoming(self, walk: Walk) -> list[Position]:
        """After a short page, each offset waits for the page before it."""
        is_even = walk.counted.fetched == walk.counted.pages * walk.counted.longest
        return super().upcoming(walk) if is_even else [walk.position]

    def place(self, position: Position) -> int:
        return position.offset

    def problems(self, request: Request) -> Iterator[Problem]:
        yield from super().problems(request)
        if not self.size and not request.uses("size"):
            yield Problem("paging.size", "offset mode needs the number of records per call, which was not found")
