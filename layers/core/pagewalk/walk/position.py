"""Everything that a walk knows about itself, as one serialisable value."""

from typing import Literal

from pydantic import BaseModel

from pagewalk.manifest.model import Paging

Reason = Literal[
    "end",
    "max_pages",
    "max_records",
    "budget",
    "cancelled",
    "call_failed",
    "stalled",
    "result_cap",
    "count_mismatch",
    "more_available",
    "bad_ids",
    "sweep_held",
    "no_usable_records",
    "field_lost",
    "no_parent",
    "error",
    "crashed",
    "too_large",
]
LastReply = Literal["records", "empty", "blank", "repeat", "status"]


class Position(BaseModel, frozen=True):
    """What the next call asks for. In link mode the cursor is the link."""

    page: int = 1
    offset: int = 0
    cursor: str | int | None = None


class Ending(BaseModel, frozen=True):
    reason: Reason
    message: str
    passing: bool = False  # the same walk may go further if tried again soon


class Heard(BaseModel, frozen=True):
    """What the replies' signs would say if the walk ended now."""

    against_end: Ending | None = None  # by the last reply
    by_count: bool = False  # that is a total or a page count, which an empty page does not withdraw
    incomplete: Ending | None = None  # by any reply
    nothing_left: bool = False
    troubled: bool = False  # some reply reported an error or had status 202, and was still taken as a page


class Walk(BaseModel):
    position: Position
    started: float = 0  # fixes the instants in its requests
    first_run: int = 0  # the number of the run that began it
    since: float | None = None  # the change-capture offset that it asks with
    full: bool = True  # it asks for everything, so what it misses is gone

    pages: int = 0
    fetched: int = 0
    distinct: int = 0
    idless: int = 0
    duplicates: int = 0  # records that gave way to a different one with the same id
    items: int = 0  # expanded
    duplicate_items: int = 0
    usable: int = 0
    newest: float | None = None
    cut_short: bool = False

    last_reply: LastReply = "records"
    fingerprint: int | None = None  # of the last page's items
    last_length: int = 0  # of the last page that held any
    longest: int = 0
    stale_pages: int = 0
    likeness: list[int] = []  # what the last pages have had in common, where there is no id to tell by
    rechecking: bool = False  # the next call asks for the last page again, to see if its records change by themselves
    steady: bool = False  # they did not, so pages that differ hold different records
    more_promised: bool = False  # by the last page's has-more flag
    heard: Heard = Heard()
    names: list[str] = []  # of the columns, for records that are lists
    listed: str | None = None  # the records path if it has led to a list, in this walk or the last; "" if to no list

    total: int | None = None
    highest_total: int = 0
    total_fell: bool = False
    totals_ignored: bool = False

    run_pages: int = 0
    run_fetched: int = 0
    resumed: bool = False  # the next call is the first of a later run
    restarted: bool = False  # in this run, after its saved position was refused
    spanned: bool = False  # long enough passed between two pages for rows to shift
    ending: Ending | None = None

    @property
    def total_agrees(self) -> bool:
        trusted = self.total is not None and not self.totals_ignored
        return trusted and self.distinct + self.idless >= self.highest_total

    @property
    def one_page(self) -> bool:
        """All its records came in one reply."""
        return 0 < self.fetched == self.last_length

    def resume(self) -> "Walk":
        """This walk, as a later run takes it up."""
        fresh = {"run_pages": 0, "run_fetched": 0, "resumed": True, "restarted": False, "spanned": True, "ending": None}
        return self.model_copy(update=fresh)


def first_position(paging: Paging) -> Position:
    if paging.mode == "offset":
        return Position(offset=paging.start)
    return Position(page=paging.start) if paging.mode == "page" else Position()
