"""Modes in which each reply says where the next page is."""

from pagewalk.paging.modes.base import Paging
from pagewalk.paging.walk import END, Ending, PageFacts, Walk, stalled


class Chained(Paging):
    chained = True

    def ending(self, walk: Walk, page: PageFacts) -> Ending | None:
        if page.cursor is None:
            return stalled(f"The API says that there is more, but gave no {self.mode}.") if page.has_more else END
        same = page.cursor == walk.position.cursor
        if not page.length and not page.has_more and (same or self.end_on_empty):
            return END
        if page.cursor_known and not (same and (page.new_ids or not page.length)):
            return stalled(f"The API gave a {self.mode} that it had given before, so the walk was going in a circle.")
        return None
