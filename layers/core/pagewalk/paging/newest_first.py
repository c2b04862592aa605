"""A list that has its latest changes first. A walk may stop at the offset only while the list bears that out."""

from collections.abc import Sequence
from itertools import accumulate

from pagewalk.paging.walk import Ending, Walk

CAUGHT_UP = Ending(reason="end", message="The walk reached the changes that it already had.")
UNORDERED = (
    "The list does not have its latest changes first, so all of it is read. "
    "Ask the API to sort it by changes.path, descending, or take out changes.newestFirst."
)


def is_past_offset(walk: Walk, times: Sequence[float], lookback: float) -> bool:
    """`times` are those of the page that the walk has just counted. Notes in the walk whether they are in order."""
    if not times:
        return False
    last = walk.last
    in_order = all(time <= lowest + lookback for time, lowest in zip(times, accumulate(times, min), strict=True))
    # A first page may have old records pinned to its top, and new records push a few onto the next page again.
    if last.changed_at is not None:
        last.unordered |= not in_order or times[-1] > last.changed_at + lookback
    last.changed_at = times[-1] if last.changed_at is None else min(times[-1], last.changed_at)
    return in_order and not (last.unordered or walk.query.full) and times[-1] < (walk.query.since or 0)
