"""What a stopped walk may remove, and how a run as a whole has ended.

Only a full walk that reached its end sweeps, and one that is in doubt needs a second walk to agree with it.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pagewalk.manifest.model import Manifest
from pagewalk.walk.position import Ending, Walk

MASS_REMOVAL = 100
BAD_IDS = 10  # more than this many records, and more than one in this many
# A run that stops at one of these has done all that it was allowed to do, so an incremental source expires rows.
EXPIRES = ("end", "count_mismatch", "max_pages", "max_records", "budget", "result_cap")

Status = Literal["complete", "partial", "failed"]


class Stake(NamedTuple):
    """What one walk would remove."""

    missing: int  # rows
    records: int  # the records that those rows came from
    rows: int  # all that its item had


def is_mass_removal(missing: int, rows: int, manifest: Manifest) -> bool:
    return missing > MASS_REMOVAL and missing > rows * manifest.sweep.max_fraction


def doubt(walk: Walk, stake: Stake, manifest: Manifest, idless_before: int) -> str | None:
    """Why this walk's word alone is not enough to remove what it missed."""
    if is_mass_removal(stake.missing, stake.rows, manifest):
        return f"the walk missed {stake.missing} of {stake.rows} rows"
    if not _total_confirms(walk):
        if walk.heard.troubled:
            return "a reply reported an error, or had status 202"
        if walk.last_reply == "blank":
            return "the walk ended on a blank page"
        if walk.last_reply != "records" and walk.last_length == walk.longest and 0 < walk.longest < stake.records:
            return "the walk ended right after a full page and missed more than a page of rows"
    if _may_have_shifted(walk, manifest):
        return "rows may have shifted between pages while the walk was paused"
    if walk.idless > idless_before:
        return "more records lacked an id than in the walk before"
    if manifest.for_each and not walk.fetched:
        return "the walk found nothing"
    return None


def bad_ids(walk: Walk) -> Ending | None:
    """Of a walk in which too many records have no id of their own."""
    for lacking, among, what, key in (
        (walk.idless + walk.duplicates, walk.fetched, "records", "id"),
        (walk.duplicate_items, walk.items, "expanded items", "expand.id"),
    ):
        if lacking > BAD_IDS and lacking * BAD_IDS > among:
            message = (
                f"{lacking} of {among} {what} have no id of their own, and so no row. "
                f"Set {key} to the path, or the list of paths, that tells them apart."
            )
            return Ending(reason="bad_ids", message=message)
    return None


def may_be_ignored(walk: Walk) -> bool:
    """A second page that repeats a short first one is the end only if believing it would remove nothing."""
    return walk.last_reply == "repeat" and walk.one_page


def can_resume(walk: Walk) -> bool:
    """Is there a position that a later run could go on from?"""
    assert walk.ending
    return bool(walk.pages) and (walk.ending.reason in ("budget", "max_pages", "cancelled") or walk.ending.passing)


def may_have_missed(walk: Walk, manifest: Manifest) -> bool:
    """What a change-capture walk misses stays missed once the offset has passed it."""
    false_end = walk.heard.troubled or (walk.last_reply == "blank" and walk.fetched > 0)
    return not _total_confirms(walk) and (false_end or _may_have_shifted(walk, manifest))


def has_failed(walk: Walk, ending: Ending) -> bool:
    return ending.reason == "no_usable_records" or (ending.reason == "call_failed" and not walk.run_fetched)


def conclude(endings: Sequence[tuple[str, Ending]], stop: Ending | None, manifest: Manifest) -> Ending:
    """The ending that speaks for a run, given each item's and whatever stopped the run as a whole."""
    unfinished = [(item, ending) for item, ending in endings if ending.reason != "end"]
    if stop:
        return stop
    if not unfinished:
        if not manifest.for_each:
            return endings[0][1]
        message = f"The walk of each item reached its end ({len(endings)} in all)."
        return Ending(reason="end", message=message if endings else "No item needed a walk.")
    item, ending = min(unfinished, key=lambda pair: pair[1].reason == "sweep_held")
    if not manifest.for_each:
        return ending
    state = "have rows held" if ending.reason == "sweep_held" else "are unfinished"
    message = f"{len(unfinished)} of this run's {len(endings)} items {state}. Item {item[:100]!r}: {ending.message}"
    return Ending(reason=ending.reason, message=message, passing=any(pair[1].passing for pair in unfinished))


def _total_confirms(walk: Walk) -> bool:
    """The total of a lone full page may only count that page, and a blank page or a status does not second it."""
    return walk.total_agrees and not (walk.one_page and walk.last_reply in ("blank", "status"))


def _may_have_shifted(walk: Walk, manifest: Manifest) -> bool:
    return walk.spanned and manifest.paging.mode in ("page", "offset")
