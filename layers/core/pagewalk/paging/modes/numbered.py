"""Modes that count their way through a list."""

from collections.abc import Iterator

from pagewalk.errors import Problem
from pagewalk.paging.modes.base import Paging, not_sent
from pagewalk.paging.walk import END, Ending, PageFacts, Walk
from pagewalk.settings.request import Request


class Numbered(Paging):
    numbered = True

    def ending(self, walk: Walk, page: PageFacts) -> Ending | None:
        if page.has_more:
            return None
        if not page.length:
            return END
        short = self.is_short(walk)
        if walk.totals.trusted is None:
            return END if short and self.trust_short_page else None
        # The "total" of a full first page may only count that page.
        return END if walk.counted.fetched >= walk.totals.trusted and (short or walk.counted.pages > 1) else None

    def problems(self, request: Request) -> Iterator[Problem]:
        if not request.uses(self.mode):
            yield not_sent(f"{{{self.mode}}} in the request")
