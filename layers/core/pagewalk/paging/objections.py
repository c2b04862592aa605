"""Weighs a reply's signs against the walk's end. A sign never steers a walk: it only takes away `complete`."""

from typing import NamedTuple

from pagewalk.expressions.paths import header_name, keys_of
from pagewalk.paging.modes.base import Paging
from pagewalk.paging.modes.none import NoPaging
from pagewalk.paging.signs import LINK_HEADER, Kind, Sign, Signs
from pagewalk.paging.walk import Counted, Ending, Evidence, LastPages, PageFacts, Position, Walk

COUNTS: tuple[Kind, ...] = ("total", "count", "estimate", "bound", "pages")
ROUND = 100
ESTIMATE_SLACK = 1.1  # after several pages, an estimate this near to what was fetched contradicts nothing


class Objection(NamedTuple):
    sign: Sign
    ending: Ending


def declare(signs: Signs, page: PageFacts, walk: Walk, paging: Paging) -> None:
    """A flag or a total that the manifest names, and the reply has, silences the others of its kind."""
    if page.has_more is not None:
        by_its_name = any(sign.value for sign in signs.of("flag") if _is_declared(sign, paging))
        signs.drop("flag", "cut")
        signs.all.append(Sign("flag", paging.has_more_path or paging.is_last_path or "", page.has_more or by_its_name))
    if page.total is not None and not walk.totals.ignored:
        inexact = [sign for sign in signs.of("bound", "estimate") if sign.value == page.total]
        signs.drop(*COUNTS)
        signs.all += inexact or [Sign("total", paging.total_path or "", page.total)]
    if page.page_count is not None:
        signs.drop("pages")
        signs.all.append(Sign("pages", paging.page_count_path or "", page.page_count))


def _is_declared(flag: Sign, paging: Paging) -> bool:
    path = paging.has_more_path or paging.is_last_path
    return path is not None and (header_name(path) or keys_of(path)) == (header_name(flag.path) or keys_of(flag.path))


def says_all(signs: Signs, fetched: int) -> bool:
    """Whether a flag or a total says that nothing is left after this many records."""
    if flags := signs.of("flag"):
        return not any(flag.value for flag in flags)
    return _total_is(signs, fetched)


def _total_is(signs: Signs, count: int) -> bool:
    return any(total.value == count for total in signs.of("total"))


def weigh(signs: Signs, walk: Walk, paging: Paging) -> Evidence:
    """What the replies so far would say to an end here. The walk has just stepped past the reply."""
    before, has_records = walk.evidence, walk.last.reply == "records"
    if walk.last.reply == "blank" and not signs.all:
        return before
    admitted = signs.of("incomplete") + (signs.of("failed") if has_records else [])
    incomplete = before.incomplete or next(map(_incomplete, admitted), None)
    found = objection(signs, walk, paging)
    against_end, by_count = (found.ending, found.sign.kind in COUNTS) if found else (None, False)
    # Past their last page, some APIs count nothing, or give no count.
    counted = any(sign.value for sign in signs.of(*COUNTS))
    if not (found or has_records or counted) and before.by_count:
        against_end, by_count = before.against_end, True
    nothing_left = not against_end and says_all(signs, walk.counted.fetched)
    counted_out = _total_is(signs, walk.counted.fetched)
    troubled = before.troubled or (bool(signs.of("error", "failed")) and not (counted_out or before.nothing_left))
    return Evidence(
        against_end=against_end, by_count=by_count, incomplete=incomplete, nothing_left=nothing_left, troubled=troubled
    )


def of_one_page(signs: Signs, length: int) -> Objection | None:
    """What a manifest with no paging would be told about this reply."""
    return objection(
        signs,
        Walk(position=Position(), counted=Counted(pages=1, fetched=length), last=LastPages(length=length)),
        NoPaging(),
    )


def objection(signs: Signs, walk: Walk, paging: Paging) -> Objection | None:
    fetched = walk.counted.fetched
    for sign in signs.of("bound", "estimate"):
        if 0 < sign.value == fetched and (sign.kind == "bound" or fetched % ROUND == 0):
            what = "a lower bound" if sign.kind == "bound" else "an estimate"
            message = (
                f"The walk stopped at {fetched} records, and the total at {_place(sign)} is only {what} of just that "
                "many, so the API seems to cap its results. Narrow the query."
            )
            return Objection(sign, Ending(reason="result_cap", message=message))
    found = more(signs, fetched, pages=max(walk.counted.pages - (walk.last.reply != "records"), 1))
    if not found and walk.counted.fetched == walk.last.length and not says_all(signs, fetched):
        found = _unfollowed(signs, walk, paging)
    if not found:
        return None
    sign, said = found
    message, setting = f"{said}. {_advice(signs, paging)}", "paging" if paging.is_paged else "paging.mode"
    return Objection(sign, Ending(reason="more_available", message=message, setting=setting))


def more(signs: Signs, fetched: int, pages: int) -> tuple[Sign, str] | None:
    """The signs that count on the last page of any walk."""
    for sign in signs.of("flag", "cut"):
        if sign.value:
            return sign, f"The last reply says at {_place(sign)} that there are more records"
    for sign in signs.of("total", "count", "bound", "estimate"):
        if sign.value > fetched * (ESTIMATE_SLACK if sign.kind == "estimate" and pages > 1 else 1):
            return sign, f"The API counts {sign.value} records at {_place(sign)}, but the walk ended after {fetched}"
    if fetched and _total_is(signs, fetched):
        return None
    for sign in signs.of("pages"):
        if sign.value > pages:
            return sign, f"The API counts {sign.value} pages at {_place(sign)}, but the walk ended after {pages}"
    return None


def _unfollowed(signs: Signs, walk: Walk, paging: Paging) -> tuple[Sign, str] | None:
    """The signs that count where the walk never got past its first page."""
    onward = sorted(signs.of("link", "cursor"), key=lambda sign: sign.kind != "link")
    named_next = [sign for sign in onward if sign.kind == "link" or "next" in sign.path.lower()]
    if paging.is_paged:
        # Paging that leads nowhere, while the reply points on, is no better than none.
        lost = walk.last.reply == "repeat" or (paging.chained and walk.position.cursor is None)
        onward = named_next if lost and walk.counted.fetched else []
    elif signs.of("blank"):
        onward = named_next
    one_page = any(sign.value <= 1 and not sign.name.startswith("last") for sign in signs.of("pages"))
    if onward and not one_page:
        what = "a next link" if onward[0].kind == "link" else "a cursor"
        return onward[0], f"The reply has {what} at {_place(onward[0])}, which the walk did not follow"
    if paging.is_paged or one_page or signs.of("blank") or not walk.counted.fetched:
        return None
    if limit := signs.reached_limit():
        return (
            limit,
            f"The reply has just the {walk.counted.fetched} records that {limit.path} allows, so more may follow",
        )
    return None


def _advice(signs: Signs, paging: Paging) -> str:
    if paging.is_paged and any(sign.value and _is_declared(sign, paging) for sign in signs.of("flag")):
        return "Check that the flag is under the right one of paging.hasMorePath and paging.isLastPath."
    if paging.is_paged:
        return "Check paging, or narrow the query if the API caps its results."
    if links := signs.of("link"):
        where = "" if links[0].path == LINK_HEADER else f" and paging.nextPath to {links[0].path}"
        return f"Set paging.mode to link{where}."
    if cursors := [sign for sign in signs.of("cursor") if type(sign.value) in (str, int)]:
        return f"Set paging.mode to cursor and paging.cursorPath to {cursors[0].path}."
    return "The manifest makes only one call: set paging.mode."


def _incomplete(sign: Sign) -> Ending:
    message = f"A reply says at {_place(sign)} that it is incomplete or has failed. Run again, or narrow the query."
    return Ending(reason="result_cap", message=message)


def _place(sign: Sign) -> str:
    return "the Link header" if sign.path == LINK_HEADER else sign.path
