from collections.abc import Iterator
from typing import Literal

from pagewalk.paging.modes.base import Paging
from pagewalk.paging.walk import END, Ending, PageFacts, Walk
from pagewalk.settings.request import Request


class NoPaging(Paging):
    """Makes one call."""

    mode: Literal["none"] = "none"
    replays = True

    def ending(self, walk: Walk, page: PageFacts) -> Ending:
        return END  # whatever says that there is more is a sign, declared or not

    def warnings(self, request: Request) -> Iterator[str]:
        for name in filter(request.uses, ("page", "offset", "cursor")):
            yield f"The request uses {{{name}}}, but paging.mode is none, so only the first page is fetched."
