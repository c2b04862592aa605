"""What a walk knows about itself, and about each page. A walk is stored in checkpoints; `steps` moves it on."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from pagewalk.paging.cursors import Cursor
from pagewalk.paging.date_range import DateRange, Window
from pagewalk.paging.reply import Reply
from pagewalk.stored import InParts, Part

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
    "parent_failed",
    "error",
    "crashed",
    "too_large",
]
LastReply = Literal["records", "empty", "blank", "repeat", "status"]


class Position(BaseModel, frozen=True):
    """What the next call asks for. In link mode the cursor is the link."""

    page: int = 1
    offset: int = 0
    cursor: Cursor | None = None


class Ending(BaseModel, frozen=True):
    reason: Reason
    message: str
    passing: bool = False  # the same walk may go further if tried again soon
    setting: str | None = None  # the path of the manifest's key at fault, where the reason alone does not tell it

    def saying(self, message: str) -> "Ending":
        return self.model_copy(update={"message": message})


class Evidence(BaseModel, frozen=True):
    """What the replies' signs would say if the walk ended now."""

    against_end: Ending | None = None  # by the last reply
    by_count: bool = False  # that is a total or a page count, which an empty page does not withdraw
    incomplete: Ending | None = None  # by any reply
    nothing_left: bool = False
    troubled: bool = False  # some reply reported an error or had status 202, and was still taken as a page


END = Ending(reason="end", message="The walk reached the end of the API.")


@dataclass
class PageFacts:
    """What one reply held."""

    reply: Reply | None = None
    length: int = 0
    blank: bool = False
    fingerprint: int | None = None
    new_ids: int = 0
    distinct: int = 0  # differs from new_ids where identical rows are all kept
    idless: int = 0
    duplicates: int = 0
    items: int = 0
    duplicate_items: int = 0
    usable: int = 0
    deleted: int = 0
    newest: float | None = None
    token: Cursor | None = None
    cut_short: bool = False
    truncated: bool = False  # by maxRecords
    total: int | None = None
    has_more: bool | None = None
    page_count: int | None = None
    cursor: Cursor | None = None
    cursor_known: bool = False
    likeness: list[int] = field(default_factory=list)
    counted_on: bool = False  # a total says that more follows, so the walk cannot go on for ever


@dataclass(slots=True)
class Query(Part):
    """What the walk asks for. It is fixed when the walk begins."""

    started: float = 0  # fixes the instants in its requests
    first_run: int = 0  # the number of the run that began it
    since: float | None = None  # the change-capture offset that it asks with
    full: bool = True  # it asks for everything, so what it misses is gone
    token: Cursor | None = None  # the sync token that it asks with
    window: Window | None = None


@dataclass(slots=True)
class Counted(Part):
    """What its pages have held in all."""

    pages: int = 0
    fetched: int = 0
    distinct: int = 0
    idless: int = 0
    duplicates: int = 0  # records that gave way to a different one with the same id
    items: int = 0  # expanded
    duplicate_items: int = 0
    usable: int = 0
    deleted: int = 0
    longest: int = 0  # page
    newest: float | None = None
    cut_short: bool = False

    def add(self, page: PageFacts) -> None:
        self.fetched += page.length
        self.longest = max(self.longest, page.length)
        self._add_findings(page)

    def add_all(self, other: "Counted") -> None:
        self.pages += other.pages
        self.fetched += other.fetched
        self.longest = max(self.longest, other.longest)
        self._add_findings(other)

    def _add_findings(self, other: "Counted | PageFacts") -> None:
        self.distinct += other.distinct
        self.idless += other.idless
        self.duplicates += other.duplicates
        self.items += other.items
        self.duplicate_items += other.duplicate_items
        self.usable += other.usable
        self.deleted += other.deleted
        self.newest = max((time for time in (self.newest, other.newest) if time is not None), default=None)
        self.cut_short |= other.cut_short


@dataclass(slots=True)
class LastPages(Part):
    """What the next page is compared with."""

    reply: Annotated[LastReply, Field(alias="last_reply")] = "records"
    length: Annotated[int, Field(alias="last_length")] = 0  # of the last page that held any
    fingerprint: int | None = None
    more_promised: bool = False  # by a has-more flag
    stale_pages: int = 0  # in a row, with no new id
    likeness: tuple[int, ...] = ()  # what they have had in common, where there is no id to tell by
    rechecking: bool = False  # the next call asks for the last page again, to see if its records change by themselves
    steady: bool = False  # they did not, so pages that differ hold different records
    changed_at: float | None = None  # the earliest that a page has ended on, under changes.newestFirst
    unordered: bool = False  # a later change came after an earlier one


@dataclass(slots=True)
class Totals(Part):
    """What the API has said at paging.totalPath and paging.pageCountPath."""

    latest: Annotated[int | None, Field(alias="total")] = None
    highest: Annotated[int, Field(alias="highest_total")] = 0
    fell: Annotated[bool, Field(alias="total_fell")] = False
    ignored: Annotated[bool, Field(alias="totals_ignored")] = False  # they count something else
    page_count: int | None = None  # the highest

    @property
    def trusted(self) -> int | None:
        return None if self.ignored else self.latest


@dataclass(slots=True)
class ThisRun(Part):
    pages: Annotated[int, Field(alias="run_pages")] = 0
    fetched: Annotated[int, Field(alias="run_fetched")] = 0
    resumed: bool = False  # the next call is the first since an earlier run
    restarted: bool = False  # after its saved position was refused
    spanned: bool = False  # long enough passed between two pages for rows to shift
    windows: int = 0  # that it has finished or halved
    given_up: int = 0  # windows that keep failing
    extensions: Annotated[int, Field(alias="run_extensions")] = 0  # of the windows' range

    @property
    def got_anything(self) -> bool:
        return bool(self.fetched or self.windows)


class Walk(InParts):
    position: Position
    query: Query = Query()
    counted: Counted = Counted()
    last: LastPages = LastPages()
    totals: Totals = Totals()
    this_run: ThisRun = ThisRun()
    evidence: Evidence = Field(default=Evidence(), alias="heard")
    names: list[str] = []  # of the columns, for records that are lists
    listed: str | None = None  # the records path if it has led to a list, in this walk or the last; "" if to no list
    next_token: Cursor | None = None  # the last sync token that a reply gave
    dates: DateRange | None = None  # of a walk by windows, which sums up the walks of those
    unfinished_window: "Walk | None" = None
    ending: Ending | None = None

    @property
    def total_agrees(self) -> bool:
        return self.totals.trusted is not None and self.counted.distinct + self.counted.idless >= self.totals.highest

    @property
    def total_confirms(self) -> bool:
        """The total of a lone full page may only count that page, and a blank page or a status does not second it."""
        return self.total_agrees and not (self.one_page and self.last.reply in ("blank", "status"))

    @property
    def one_page(self) -> bool:
        """All its records came in one reply."""
        return 0 < self.counted.fetched == self.last.length

    @property
    def repeated_an_id(self) -> bool:
        return self.counted.distinct + self.counted.idless < self.counted.fetched

    @property
    def second_repeats_first(self) -> bool:
        if self.dates:  # and nothing shows that those windows had no more
            return not self.dates.turned_a_page and 0 < self.counted.longest <= self.dates.longest_repeat
        return self.last.reply == "repeat" and self.one_page

    def resume(self) -> "Walk":
        """This walk, as a later run takes it up."""
        return self.model_copy(update={"this_run": ThisRun(resumed=True, spanned=True), "ending": None}, deep=True)


def stalled(message: str) -> Ending:
    return Ending(reason="stalled", message=message)
