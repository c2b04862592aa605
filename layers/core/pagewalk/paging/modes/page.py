from typing import Literal

from pagewalk.paging.modes.base import Numbered


class PagePaging(Numbered):
    """Sends the page's number as {page}."""

    mode: Literal["page"] = "page"
    replays = True
