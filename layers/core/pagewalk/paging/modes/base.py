"""The keys that every paging mode takes, and what a mode decides."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from math import ceil
from typing import Annotated, Any, ClassVar

import pydantic
from pydantic import BeforeValidator, ValidationInfo, field_validator

from pagewalk.errors import Problem
from pagewalk.expressions.paths import header_name
from pagewalk.paging.cursors import Cursor, cursor_of, is_nothing
from pagewalk.paging.later_calls import Next
from pagewalk.paging.reply import Reply
from pagewalk.paging.walk import END, Ending, PageFacts, Position, Walk, stalled
from pagewalk.settings.base import Limit, Model, NotSwitch, PagingPath, Word, as_list
from pagewalk.settings.request import MAX_CONCURRENCY, Request

Status = Annotated[int, pydantic.Field(ge=201, le=599), NotSwitch]
_STATUSES = BeforeValidator(as_list, json_schema_input_type=Status | list[Status])


class Paging(Model):
    numbered: ClassVar[bool] = False  # so rows can shift past a position
    chained: ClassVar[bool] = False
    reads: ClassVar[tuple[str, ...]] = ()  # of cursorPath, cursorParam, first and nextPath
    replays: ClassVar[bool] = False  # only `cursor_in` looks at a reply, and at no header but `headers_read`

    mode: str
    start: Limit = pydantic.Field(default_factory=lambda: 1)  # a mode may differ, so the schema shows no default
    """The first page (1 by default) or offset (0 by default)."""
    size: Limit = 0
    """Records per call, sent as {size}. Required in offset mode."""
    max_pages: Limit = 10_000
    """The most pages of one walk in one run."""
    max_records: Limit = 0
    """Stop once this many records are fetched."""
    result_cap: Limit = 0
    """The most records that the API pages through for one query."""
    cursor_path: PagingPath | None = None
    """Path of the next cursor, or header:NAME."""
    cursor_param: Word | None = None
    """Send the cursor under this name: a GraphQL variable, or else a query parameter. * sends each of its members."""
    first: Any = None
    """The cursor of the first call."""
    next: Next | None = None
    """Keys of request that replace the first call's, from the second call on."""
    next_path: PagingPath | None = None
    """Path of the next page's URL or of a list of {rel, href} links. By default, the Link header."""
    total_path: PagingPath | None = None
    """Path of the number of records in all, or header:NAME."""
    has_more_path: PagingPath | None = None
    """Path of a boolean that says whether to go on, or header:NAME."""
    is_last_path: PagingPath | None = None
    """Path of a boolean that is true on the last page, or header:NAME."""
    page_count_path: PagingPath | None = None
    """Path of the number of pages, or header:NAME."""
    end_status: Annotated[tuple[Status, ...], _STATUSES] = ()
    """Statuses that mean past the last page."""
    trust_short_page: bool = False
    """A short page is the last, with no call to confirm it, unless a total or a flag says otherwise."""
    end_on_empty: bool = False
    """An empty page is the last, even if it has a cursor or link."""
    trust_end: bool = False
    """You want only what the manifest reaches, whatever the replies say of more records."""
    resume: bool = False
    """The next run continues a walk that a budget, maxPages, a cancel or a passing failure stopped."""
    concurrency: Limit = 1
    """Calls in flight at once, up to 32: where a count says which pages follow, and across windows and items."""

    def first_position(self) -> Position:
        return Position()

    def cursor_in(self, reply: Reply) -> Cursor | None:
        """Where the reply says that the next page is, for the next call's {cursor}. May raise CallFailed."""
        return None

    def headers_read(self) -> list[str]:
        paths = (self.total_path, self.has_more_path, self.is_last_path, self.page_count_path)
        return [name for path in (*paths, self.cursor_path, self.next_path) if path and (name := header_name(path))]

    def link(self, position: Position) -> Cursor | None:
        """An address to call in place of the request's, or a link with an href. It must be at the same origin."""
        return None

    @abstractmethod
    def ending(self, walk: Walk, page: PageFacts) -> Ending | None:
        """None goes on, and END says that nothing is left. The walk has counted the page, and is still at its position.

        Limits, repeats, has-more flags and signs are weighed around this, for every mode.
        """

    def upcoming(self, walk: Walk) -> list[Position]:
        """The next positions that are sure to be needed, as many as may be in flight."""
        return [walk.position]

    def token_in(self, reply: Reply, path: str, is_sent: bool) -> Cursor | None:
        """The sync token at the path. `is_sent` says whether the request has a place for it."""
        found = reply.read(path)
        return None if is_nothing(found) else cursor_of(found)

    def position_after(self, token: Cursor, is_sent: bool) -> Position:
        """Where a walk with a sync token starts. One that the request has no place for is its first cursor."""
        return self.first_position() if is_sent else Position(cursor=token)

    def place(self, position: Position) -> int:
        """What tells a walk's positions apart, for calls that were made ahead of it."""
        return position.page

    def pages_after(self, position: Position, count: int | None) -> int | None:
        """By the API's count of pages. A count that leaves out this very page counts something else."""
        number = position.page + (self.first_position().page == 0)
        return count - number if count is not None and count >= number else None

    def problems(self, request: Request) -> Iterable[Problem]:
        """Why these settings cannot page through this request."""
        return ()

    def warnings(self, request: Request) -> Iterable[str]:
        return ()

    @property
    def is_paged(self) -> bool:
        return self.numbered or self.chained

    def is_short(self, walk: Walk) -> bool:
        return walk.last.length < (self.size or walk.counted.longest)

    def may_have_shifted(self, walk: Walk) -> bool:
        return self.numbered and walk.this_run.spanned

    @field_validator("is_last_path")
    @classmethod
    def _one_flag(cls, path: str, info: ValidationInfo) -> str:
        if info.data.get("has_more_path"):
            raise ValueError("expected either hasMorePath or isLastPath, found both")
        return path

    @field_validator("concurrency")
    @classmethod
    def _capped(cls, calls: int) -> int:
        return min(calls or MAX_CONCURRENCY, MAX_CONCURRENCY)


def not_sent(wanted: str) -> Problem:
    return Problem("paging.mode", f"expected {wanted}, found none: every call would fetch the same page")


class Numbered(Paging):
    """For a mode that counts its way through a list."""

    numbered = True
    counts: ClassVar[str] = "page"  # the placeholder that the request must use

    def first_position(self) -> Position:
        return Position(page=self.start)

    def ending(self, walk: Walk, page: PageFacts) -> Ending | None:
        if page.has_more:
            return None
        if not page.length:
            return END
        short = self.is_short(walk)
        if self.pages_after(walk.position, page.page_count):
            return None
        if walk.totals.trusted is None:
            return END if short and self.trust_short_page else None
        # The "total" of a full first page may only count that page.
        return END if walk.counted.fetched >= walk.totals.trusted and (short or walk.counted.pages > 1) else None

    def upcoming(self, walk: Walk) -> list[Position]:
        here, total, length = walk.position, walk.totals.trusted, walk.counted.longest
        if not length or walk.this_run.resumed:
            return [here]
        if total is None:
            pages = (self.pages_after(here, walk.totals.page_count) or 0) + 1
        else:
            pages = ceil((total - walk.counted.fetched) / length)
        for limit in filter(None, (self.max_records, self.result_cap)):
            pages = min(pages, ceil((limit - walk.counted.fetched) / length))
        pages = min(pages, self.concurrency, self.max_pages - walk.this_run.pages if self.max_pages else pages)
        return [Position(page=here.page + n, offset=here.offset + n * length) for n in range(max(pages, 1))]

    def problems(self, request: Request) -> Iterator[Problem]:
        if not request.uses(self.counts):
            yield not_sent(f"{{{self.counts}}} in the request")


class Chained(Paging):
    """For a mode in which each reply says where the next page is."""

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
