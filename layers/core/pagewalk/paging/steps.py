"""One step of a walk: given what a reply held, go on or say why not.

A walk ends with reason `end` only on evidence that nothing is left. Every other stop has a reason of its own.
"""

from pagewalk.paging.modes.base import Paging
from pagewalk.paging.walk import END, Ending, PageFacts, Position, Totals, Walk, stalled

MAX_STALE_PAGES = 50
PAST_THE_END = (400, 404, 416, 422)
STALE = Ending(reason="stalled", message=f"{MAX_STALE_PAGES} pages in a row brought no new id.")
SAME_RECORDS = Ending(
    reason="stalled",
    message=f"{MAX_STALE_PAGES} pages in a row seem to hold the same records, which change from call to call, so "
    "the API may be ignoring the position. Check paging, and set id so that records can be told apart.",
)


def repeats(walk: Walk, fingerprint: int | None) -> bool:
    return fingerprint is not None and fingerprint == walk.last.fingerprint


def step(walk: Walk, page: PageFacts, paging: Paging) -> None:
    """Moves the walk past the page, and sets its ending if it stops there."""
    walk.this_run.pages += 1
    if walk.last.rechecking:
        _recheck(walk, page, paging)
        return
    walk.counted.pages += 1
    walk.last.more_promised = bool(page.has_more)
    # With no id, a clock in each record makes the same records look new.
    alike = (
        []
        if page.counted_on or walk.last.steady
        else [column for column in page.likeness if column in walk.last.likeness]
    )
    walk.last.likeness = tuple(alike or page.likeness)
    walk.last.stale_pages = 0 if page.new_ids and not alike else walk.last.stale_pages + 1
    ending: Ending | None
    if repeats(walk, page.fingerprint):
        walk.last.reply = "repeat"
        # Between two runs rows may shift by exactly a page, so a repeat then proves nothing.
        leads_on = walk.this_run.resumed and (page.cursor is not None or paging.numbered)
        ending = _stale(walk) or _at_limit(walk, paging) if leads_on else _after_repeat(walk, page, paging)
    else:
        _count(walk, page)
        _note_total(walk, page, paging)
        ending = _at_cap(walk, page, paging) or _ending(walk, page, paging) or _at_limit(walk, paging)
    walk.last.rechecking = bool(alike and page.new_ids and ending is STALE)
    if walk.last.rechecking:
        ending = _at_limit(walk, paging)
    else:
        _advance(walk, page)
    walk.this_run.resumed = False
    walk.ending = _checked(walk, paging) if ending is END else ending


def ends_on_status(walk: Walk, status: int | None, paging: Paging) -> bool:
    """Does this refusal mean "past the last page"?"""
    if status in paging.end_status:
        return True
    if not paging.numbered or status not in PAST_THE_END or not walk.counted.fetched or walk.last.more_promised:
        return False
    # A page under `size` but as long as all before it may only show the server's cap.
    last_of_its_kind = walk.counted.pages == 1 or walk.last.length < walk.counted.longest
    return walk.total_agrees or (paging.is_short(walk) and last_of_its_kind)


def end_on_status(walk: Walk, paging: Paging) -> None:
    walk.this_run.pages += 1
    walk.last.reply = "status"
    walk.ending = _checked(walk, paging)


def end_early(walk: Walk, paging: Paging, ending: Ending) -> None:
    """What is left of the list is not wanted, so no count of it speaks against this end."""
    walk.totals = Totals(fell=walk.totals.fell and not walk.totals.ignored)
    walk.evidence = walk.evidence.model_copy(update={"against_end": None})
    walk.ending = ending if (checked := _checked(walk, paging)) is END else checked


def position_expired(walk: Walk, paging: Paging, stuck: bool) -> bool:
    """After the first call of a resumed walk: was its saved position refused, or a cursor met with a bare end?

    Some APIs refuse with a 500, which only shows once the walk has been `stuck` on it for several runs.
    """
    if walk.ending is None or (walk.ending.passing and not stuck) or walk.this_run.fetched:
        return False
    at_end = walk.ending.reason in ("end", "count_mismatch", "more_available") and not walk.total_agrees
    return walk.ending.reason == "call_failed" or (at_end and paging.chained)


def ignored_position(walk: Walk, paging: Paging) -> Ending:
    hint = ""
    if paging.numbered and paging.is_short(walk):
        hint = " If it answers that way past the last page, set paging.trustShortPage."
    return stalled(f"The second page repeats the first, so the API may be ignoring the {paging.mode}.{hint}")


def _advance(walk: Walk, page: PageFacts) -> None:
    here = walk.position
    walk.position = Position(page=here.page + 1, offset=here.offset + page.length, cursor=page.cursor)


def _recheck(walk: Walk, page: PageFacts, paging: Paging) -> None:
    """The same places on another day look as alike as the same records under a clock, until a page is asked twice."""
    walk.last.rechecking, walk.this_run.resumed, walk.last.stale_pages = False, False, 0
    walk.last.steady = repeats(walk, page.fingerprint)
    _advance(walk, page)
    walk.ending = _at_limit(walk, paging) if walk.last.steady else SAME_RECORDS


def _count(walk: Walk, page: PageFacts) -> None:
    walk.counted.add(page)
    if page.page_count is not None:
        walk.totals.page_count = max(page.page_count, walk.totals.page_count or 0)
    walk.this_run.fetched += page.length
    walk.last.reply = "records" if page.length else "blank" if page.blank else "empty"
    walk.last.fingerprint = page.fingerprint
    walk.last.length = page.length or walk.last.length


def _note_total(walk: Walk, page: PageFacts, paging: Paging) -> None:
    if page.total == 0 and walk.counted.fetched and not page.length:
        if walk.counted.pages == 2 and walk.totals.latest == walk.counted.fetched:
            walk.totals.ignored = True  # it counted the first page, and now counts this one
        elif walk.totals.latest is None or walk.counted.fetched < walk.totals.latest:
            walk.totals.fell = walk.totals.latest is not None
    elif page.total is not None:
        if paging.numbered and walk.totals.latest is not None:
            walk.totals.fell |= page.total < walk.totals.latest
        walk.totals.latest = page.total
        walk.totals.highest = max(walk.totals.highest, page.total)
    if walk.totals.latest is not None and walk.counted.fetched > walk.totals.highest:
        walk.totals.ignored = True


def _after_repeat(walk: Walk, page: PageFacts, paging: Paging) -> Ending:
    if page.has_more:
        return stalled("The API says that there is more, but sent the same page again.")
    if walk.one_page and not paging.is_short(walk):
        return ignored_position(walk, paging)
    # A clock may have ticked in between, so that the first page's records came again as if they were new.
    only_the_first = 1 < walk.last.stale_pages == walk.counted.pages - 1
    if only_the_first and (walk.counted.distinct > walk.counted.longest or not paging.is_short(walk)):
        return ignored_position(walk, paging)
    if page.cursor is not None and page.cursor != walk.position.cursor:
        return stalled(f"The API sent the same page again, but with a new {paging.mode}, so there may be more.")
    return END


def _ending(walk: Walk, page: PageFacts, paging: Paging) -> Ending | None:
    # A count that falls may be of the pages that are left, and a cursor says more than a count.
    is_steady = page.page_count == walk.totals.page_count and page.has_more is None and page.cursor is None
    counted_out = is_steady and paging.pages_after(walk.position, page.page_count) == 0
    return END if page.has_more is False or counted_out else paging.ending(walk, page) or _stale(walk)


def _stale(walk: Walk) -> Ending | None:
    return STALE if walk.last.stale_pages >= MAX_STALE_PAGES else None


def _at_cap(walk: Walk, page: PageFacts, paging: Paging) -> Ending | None:
    """These stops outrank the API's own "no more", which it also says at its cap."""
    if page.truncated:
        return _enough(paging)
    if paging.result_cap and walk.counted.fetched >= paging.result_cap:
        message = f"The API pages through at most {paging.result_cap} records, so there may be more. Narrow the query."
        return Ending(reason="result_cap", message=message)
    return None


def _at_limit(walk: Walk, paging: Paging) -> Ending | None:
    if paging.max_records and walk.counted.fetched >= paging.max_records:
        return _enough(paging)
    return too_many_pages(walk.this_run.pages, paging)


def too_many_pages(pages: int, paging: Paging) -> Ending | None:
    if paging.max_pages and pages >= paging.max_pages:
        return Ending(reason="max_pages", message=f"The walk stopped at paging.maxPages ({paging.max_pages}).")
    return None


def _checked(walk: Walk, paging: Paging) -> Ending:
    """The end, unless the walk's own figures say that it missed something."""
    found = walk.counted.distinct + walk.counted.idless
    promised = walk.totals.highest if paging.numbered else walk.totals.latest or 0
    if walk.totals.fell and not walk.totals.ignored:
        message = "The API's total fell during the walk, so records may have slipped between pages."
        return Ending(reason="count_mismatch", message=message)
    if found < promised and (paging.is_paged or walk.counted.fetched >= promised):
        if found == walk.counted.fetched:
            cause = (
                "It stopped sending them: check paging, narrow the query if the API caps its results, "
                "or take out paging.totalPath if it counts something else."
            )
        elif not paging.is_paged:
            cause = "Some ids came more than once: check id."
        else:
            cause = "Some ids came more than once: check id, or ask the API for a stable sort order."
        setting = "paging.totalPath" if found == walk.counted.fetched else "id"
        message = f"The API counts {promised} records but the walk found {found}. {cause}"
        return Ending(reason="count_mismatch", message=message, setting=setting)
    if walk.counted.cut_short:
        return Ending(reason="result_cap", message="The API cut short a list that expand unnests.", setting="expand")
    return END


def _enough(paging: Paging) -> Ending:
    return Ending(reason="max_records", message=f"The walk stopped at paging.maxRecords ({paging.max_records}).")


def can_resume(walk: Walk) -> bool:
    """Is there a position that a later run could go on from?"""
    assert walk.ending
    return bool(walk.counted.pages) and (
        walk.ending.reason in ("budget", "max_pages", "cancelled") or walk.ending.passing
    )
