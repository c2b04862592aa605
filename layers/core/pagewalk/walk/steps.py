"""One step of a walk: given what a reply held, go on or say why not.

A walk ends with reason `end` only on evidence that nothing is left. Every other stop has a reason of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import ceil

from pagewalk.manifest.model import Paging
from pagewalk.walk.position import Ending, Position, Walk

MAX_STALE_PAGES = 50
PAST_THE_END = (400, 404, 416, 422)
END = Ending(reason="end", message="The walk reached the end of the API.")
STALE = Ending(reason="stalled", message=f"{MAX_STALE_PAGES} pages in a row brought no new id.")
SAME_RECORDS = Ending(
    reason="stalled",
    message=f"{MAX_STALE_PAGES} pages in a row seem to hold the same records, which change from call to call, so "
    "the API may be ignoring the position. Check paging, and set id so that records can be told apart.",
)


@dataclass
class Page:
    """What one reply held."""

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
    newest: float | None = None
    cut_short: bool = False
    truncated: bool = False  # by maxRecords
    total: int | None = None
    has_more: bool | None = None
    cursor: str | int | None = None
    cursor_known: bool = False
    likeness: list[int] = field(default_factory=list)
    counted_on: bool = False  # a total says that more follows, so the walk cannot go on for ever


def repeats(walk: Walk, fingerprint: int | None) -> bool:
    return fingerprint is not None and fingerprint == walk.fingerprint


def step(walk: Walk, page: Page, paging: Paging) -> None:
    """Moves the walk past the page, and sets its ending if it stops there."""
    walk.run_pages += 1
    if walk.rechecking:
        _recheck(walk, page, paging)
        return
    walk.pages += 1
    walk.more_promised = bool(page.has_more)
    # With no id, a clock in each record makes the same records look new.
    alike = [] if page.counted_on or walk.steady else [column for column in page.likeness if column in walk.likeness]
    walk.likeness = alike or page.likeness
    walk.stale_pages = 0 if page.new_ids and not alike else walk.stale_pages + 1
    ending: Ending | None
    if repeats(walk, page.fingerprint):
        walk.last_reply = "repeat"
        # Between two runs rows may shift by exactly a page, so a repeat then proves nothing.
        leads_on = walk.resumed and (page.cursor is not None or paging.mode in ("page", "offset"))
        ending = _stale(walk) or _at_limit(walk, paging) if leads_on else _after_repeat(walk, page, paging)
    else:
        _count(walk, page)
        _note_total(walk, page, paging)
        ending = _at_cap(walk, page, paging) or _ending(walk, page, paging) or _at_limit(walk, paging)
    walk.rechecking = bool(alike and page.new_ids and ending is STALE)
    if walk.rechecking:
        ending = _at_limit(walk, paging)
    else:
        _advance(walk, page)
    walk.resumed = False
    walk.ending = _checked(walk, paging) if ending is END else ending


def ends_on_status(walk: Walk, status: int | None, paging: Paging) -> bool:
    """Does this refusal mean "past the last page"?"""
    if status in paging.end_status:
        return True
    if paging.mode not in ("page", "offset") or status not in PAST_THE_END or not walk.fetched or walk.more_promised:
        return False
    # A page under `size` but as long as all before it may only show the server's cap.
    last_of_its_kind = walk.pages == 1 or walk.last_length < walk.longest
    return walk.total_agrees or (is_short(walk, paging) and last_of_its_kind)


def end_on_status(walk: Walk, paging: Paging) -> None:
    walk.run_pages += 1
    walk.last_reply = "status"
    walk.ending = _checked(walk, paging)


def position_expired(walk: Walk, paging: Paging, stuck: bool) -> bool:
    """After the first call of a resumed walk: was its saved position refused, or a cursor met with a bare end?

    Some APIs refuse with a 500, which only shows once the walk has been `stuck` on it for several runs.
    """
    if walk.ending is None or (walk.ending.passing and not stuck) or walk.run_fetched:
        return False
    at_end = walk.ending.reason in ("end", "count_mismatch", "more_available") and not walk.total_agrees
    return walk.ending.reason == "call_failed" or (at_end and paging.mode in ("cursor", "link"))


def upcoming(walk: Walk, paging: Paging) -> list[Position]:
    """The next positions that are sure to be needed, as many as may be in flight."""
    here = walk.position
    if paging.mode != "page" or walk.total is None or walk.totals_ignored or not walk.longest or walk.resumed:
        return [here]
    wanted = min(
        limit for limit in (walk.total, paging.max_records or None, paging.result_cap or None) if limit is not None
    )
    pages = min(ceil((wanted - walk.fetched) / walk.longest), paging.concurrency)
    if paging.max_pages:
        pages = min(pages, paging.max_pages - walk.run_pages)
    return [Position(page=here.page + n, offset=here.offset + n * walk.longest) for n in range(max(pages, 1))]


def is_short(walk: Walk, paging: Paging) -> bool:
    return walk.last_length < (paging.size or walk.longest)


def ignored_position(walk: Walk, paging: Paging) -> Ending:
    hint = ""
    if paging.mode in ("page", "offset") and is_short(walk, paging):
        hint = " If it answers that way past the last page, set paging.trustShortPage."
    return _stalled(f"The second page repeats the first, so the API may be ignoring the {paging.mode}.{hint}")


def _advance(walk: Walk, page: Page) -> None:
    here = walk.position
    walk.position = Position(page=here.page + 1, offset=here.offset + page.length, cursor=page.cursor)


def _recheck(walk: Walk, page: Page, paging: Paging) -> None:
    """The same places on another day look as alike as the same records under a clock, until a page is asked twice."""
    walk.rechecking, walk.resumed, walk.stale_pages = False, False, 0
    walk.steady = repeats(walk, page.fingerprint)
    _advance(walk, page)
    walk.ending = _at_limit(walk, paging) if walk.steady else SAME_RECORDS


def _count(walk: Walk, page: Page) -> None:
    walk.last_reply = "records" if page.length else "blank" if page.blank else "empty"
    walk.fingerprint = page.fingerprint
    walk.fetched += page.length
    walk.run_fetched += page.length
    walk.distinct += page.distinct
    walk.idless += page.idless
    walk.duplicates += page.duplicates
    walk.items += page.items
    walk.duplicate_items += page.duplicate_items
    walk.usable += page.usable
    walk.cut_short |= page.cut_short
    walk.newest = max((time for time in (walk.newest, page.newest) if time is not None), default=None)
    walk.last_length = page.length or walk.last_length
    walk.longest = max(walk.longest, page.length)


def _note_total(walk: Walk, page: Page, paging: Paging) -> None:
    if page.total == 0 and walk.fetched and not page.length:
        if walk.pages == 2 and walk.total == walk.fetched:
            walk.totals_ignored = True  # it counted the first page, and now counts this one
        elif walk.total is None or walk.fetched < walk.total:
            walk.total_fell = walk.total is not None
    elif page.total is not None:
        if paging.mode in ("page", "offset") and walk.total is not None:
            walk.total_fell |= page.total < walk.total
        walk.total = page.total
        walk.highest_total = max(walk.highest_total, page.total)
    if walk.total is not None and walk.fetched > walk.highest_total:
        walk.totals_ignored = True


def _after_repeat(walk: Walk, page: Page, paging: Paging) -> Ending:
    if page.has_more:
        return _stalled("The API says that there is more, but sent the same page again.")
    if walk.one_page and not is_short(walk, paging):
        return ignored_position(walk, paging)
    # A clock may have ticked in between, so that the first page's records came again as if they were new.
    only_the_first = 1 < walk.stale_pages == walk.pages - 1
    if only_the_first and (walk.distinct > walk.longest or not is_short(walk, paging)):
        return ignored_position(walk, paging)
    if page.cursor is not None and page.cursor != walk.position.cursor:
        return _stalled(f"The API sent the same page again, but with a new {paging.mode}, so there may be more.")
    return END


def _ending(walk: Walk, page: Page, paging: Paging) -> Ending | None:
    return END if page.has_more is False else _MODES[paging.mode](walk, page, paging) or _stale(walk)


def _stale(walk: Walk) -> Ending | None:
    return STALE if walk.stale_pages >= MAX_STALE_PAGES else None


def _single(walk: Walk, page: Page, paging: Paging) -> Ending | None:
    return END  # whatever says that there is more is a sign, declared or not


def _numbered(walk: Walk, page: Page, paging: Paging) -> Ending | None:
    if page.has_more:
        return None
    if not page.length:
        return END
    short = is_short(walk, paging)
    if walk.total is None or walk.totals_ignored:
        return END if short and paging.trust_short_page else None
    # The "total" of a full first page may only count that page.
    return END if walk.fetched >= walk.total and (short or walk.pages > 1) else None


def _chained(walk: Walk, page: Page, paging: Paging) -> Ending | None:
    if page.cursor is None:
        return _stalled(f"The API says that there is more, but gave no {paging.mode}.") if page.has_more else END
    same = page.cursor == walk.position.cursor
    if not page.length and not page.has_more and (same or paging.end_on_empty):
        return END
    if page.cursor_known and not (same and (page.new_ids or not page.length)):
        return _stalled(f"The API gave a {paging.mode} that it had given before, so the walk was going in a circle.")
    return None


_MODES: dict[str, Callable[[Walk, Page, Paging], Ending | None]] = {
    "none": _single,
    "page": _numbered,
    "offset": _numbered,
    "cursor": _chained,
    "link": _chained,
}


def _at_cap(walk: Walk, page: Page, paging: Paging) -> Ending | None:
    """These stops outrank the API's own "no more", which it also says at its cap."""
    if page.truncated:
        return _enough(paging)
    if paging.result_cap and walk.fetched >= paging.result_cap:
        message = f"The API pages through at most {paging.result_cap} records, so there may be more. Narrow the query."
        return Ending(reason="result_cap", message=message)
    return None


def _at_limit(walk: Walk, paging: Paging) -> Ending | None:
    if paging.max_records and walk.fetched >= paging.max_records:
        return _enough(paging)
    if paging.max_pages and walk.run_pages >= paging.max_pages:
        return Ending(reason="max_pages", message=f"The walk stopped at paging.maxPages ({paging.max_pages}).")
    return None


def _checked(walk: Walk, paging: Paging) -> Ending:
    """The end, unless the walk's own figures say that it missed something."""
    found = walk.distinct + walk.idless
    promised = walk.highest_total if paging.mode in ("page", "offset") else walk.total or 0
    if walk.total_fell and not walk.totals_ignored:
        message = "The API's total fell during the walk, so records may have slipped between pages."
        return Ending(reason="count_mismatch", message=message)
    if found < promised and (paging.mode != "none" or walk.fetched >= promised):
        if found == walk.fetched:
            cause = (
                "It stopped sending them: check paging, narrow the query if the API caps its results, "
                "or take out paging.totalPath if it counts something else."
            )
        elif paging.mode == "none":
            cause = "Some ids came more than once: check id."
        else:
            cause = "Some ids came more than once: check id, or ask the API for a stable sort order."
        message = f"The API counts {promised} records but the walk found {found}. {cause}"
        return Ending(reason="count_mismatch", message=message)
    if walk.cut_short:
        return Ending(reason="result_cap", message="The API cut short a list that expand unnests.")
    return END


def _enough(paging: Paging) -> Ending:
    return Ending(reason="max_records", message=f"The walk stopped at paging.maxRecords ({paging.max_records}).")


def _stalled(message: str) -> Ending:
    return Ending(reason="stalled", message=message)
