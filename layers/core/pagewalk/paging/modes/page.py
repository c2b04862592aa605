from math import ceil
from typing import Literal

from pagewalk.paging.modes.base import Numbered
from pagewalk.paging.walk import Position, Walk


class PagePaging(Numbered):
    """Sends the page's number as {page}."""

    mode: Literal["page"] = "page"

    def upcoming(self, walk: Walk) -> list[Position]:
        here, total, length = walk.position, walk.totals.trusted, walk.counted.longest
        if total is None or not length or walk.this_run.resumed:
            return [here]
        wanted = min(total, self.max_records or total, self.result_cap or total)
        pages = min(ceil((wanted - walk.counted.fetched) / length), self.concurrency)
        if self.max_pages:
            pages = min(pages, self.max_pages - walk.this_run.pages)
        return [Position(page=here.page + n, offset=here.offset + n * length) for n in range(max(pages, 1))]
