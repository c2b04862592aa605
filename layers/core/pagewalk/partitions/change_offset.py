"""How far a partition's changes have been read: up to a time, or a sync token."""

from dataclasses import dataclass
from math import inf

from pagewalk.manifest.changes import Changes
from pagewalk.manifest.model import Manifest
from pagewalk.paging.cursors import Cursor
from pagewalk.paging.modes.base import Paging
from pagewalk.paging.walk import Query, Walk
from pagewalk.sources.state import earliest
from pagewalk.stored import Part

CLOCK_SLACK = 60  # seconds by which an API's times may be rounded down or slow, beside `lookback`
LATEST_ARRIVAL = 30 * 86400  # seconds after which an empty window is taken to stay so


@dataclass(slots=True)
class ChangeOffset(Part):
    offset: float | None = None
    proposed: float | None = None  # by a walk in doubt; it becomes the offset when another walk has covered it
    token: Cursor | None = None
    proposed_token: Cursor | None = None
    full_at: float | None = None
    set_at: float | None = None  # when a user set the offset; stands in for a full walk until there is one
    outdated: bool = False  # its rows are restored or from another manifest, so nothing stands in for a full walk
    stays_for: int | None = None  # the first run of a walk that held unlisted rows, whose records must come again
    unordered: bool = False  # the list did not have its latest changes first

    @property
    def lags(self) -> bool:
        return self.proposed_token is not None or self.proposed not in (None, self.offset)

    def narrow(self, query: Query, manifest: Manifest, changes: Changes, full: bool) -> None:
        """Makes a new walk ask only for what has changed, unless it is to be a full one."""
        query.since = changes.earliest.timestamp()
        if full or self.needs_full_walk(manifest, changes, query.started):
            return
        query.full, query.token = False, self.token
        if self.offset is not None:
            query.since = max(query.since, self.offset - changes.lookback.total_seconds())

    def needs_full_walk(self, manifest: Manifest, changes: Changes, now: float) -> bool:
        last = self.set_at if self.full_at is None and not self.outdated else self.full_at
        if last is None or not self._can_narrow(manifest, changes):
            return True
        return bool(changes.full_every and now - last >= changes.full_every.total_seconds())

    def set(self, offset: float, now: float) -> None:
        """What earlier walks proposed goes, or the next walk in doubt would take it for covered."""
        self.offset, self.proposed, self.stays_for = offset, None, None
        self.set_at = self.set_at or now

    def move(self, walk: Walk, manifest: Manifest, changes: Changes, held: bool) -> None:
        """After a complete walk, or one that has tried every window. What it missed stays missed once passed.

        So does the deletion of a row that a full walk holds: no later change would tell of it.
        """
        if walk.second_repeats_first and not walk.total_agrees:
            return  # a second walk would be shown the same one page
        query, incomplete_from = walk.query, walk.dates and walk.dates.incomplete_from
        if query.first_run != self.stays_for:
            self._move_time(walk, manifest.paging, changes, held and query.full and bool(manifest.deleted))
            self._move_token(walk, manifest.paging, changes, held and query.full)
        if query.full and (incomplete_from is None or self.full_at is None):
            self.full_at = query.started
        self.unordered = walk.last.unordered

    def _can_narrow(self, manifest: Manifest, changes: Changes) -> bool:
        if changes.token_path:
            return self.token is not None
        return self.offset is not None and can_ask_by_time(manifest, self.unordered)

    def _move_time(self, walk: Walk, paging: Paging, changes: Changes, held: bool) -> None:
        query, dates, newest = walk.query, walk.dates, walk.counted.newest
        if dates and dates.covered_to is not None:  # or a dormant account would be asked for years of nothing each time
            newest = max(newest or -inf, min(dates.covered_to, query.started) - LATEST_ARRIVAL)
        seen_to = None if newest is None else earliest(newest, query.started, dates.incomplete_from if dates else None)
        reached = max(time for time in (self.offset, seen_to, query.since) if time is not None)
        if held:
            sound_to, in_doubt = None, True
        elif dates:  # a record that came again, changed, has left an earlier window
            sound_to = earliest(dates.doubted_from, dates.unconfirmed_from if walk.counted.duplicates else None)
            in_doubt = sound_to is not None
        else:
            sound_to, in_doubt = None, may_have_missed(walk, paging, changes)
        if not (in_doubt and changes.path):
            self.offset, self.proposed = reached, None
            return
        if covered := [time for time in (self.offset, self.proposed, sound_to) if time is not None]:
            self.offset = min(reached, max(covered))
        self.proposed = reached

    def _move_token(self, walk: Walk, paging: Paging, changes: Changes, held: bool) -> None:
        """A feed of events repeats ids by right, so only numbered pages are doubted for that."""
        token = walk.query.token if walk.next_token is None else walk.next_token
        in_doubt = may_have_missed(walk, paging, changes) if paging.numbered else _is_unsure(walk, paging)
        if in_doubt or held:
            self.token = self.token if self.proposed_token is None else self.proposed_token
            self.proposed_token = token
        else:
            self.token, self.proposed_token = token, None


def can_ask_by_time(manifest: Manifest, unordered: bool = False) -> bool:
    by_order = manifest.changes and manifest.changes.newest_first and not unordered
    return bool(manifest.uses("offset.timestamp") or manifest.windows or by_order)


def may_have_missed(walk: Walk, paging: Paging, changes: Changes) -> bool:
    return _list_changed(walk, changes.lookback.total_seconds()) or _is_unsure(walk, paging)


def _list_changed(walk: Walk, lookback: float) -> bool:
    """Between two of its pages. Rows then shift in any mode, since a link or a cursor often stands for an offset."""
    newest = walk.counted.newest
    edited = newest is not None and newest >= walk.query.started - lookback - CLOCK_SLACK
    fell_short = walk.totals.trusted is not None and not walk.total_agrees
    return fell_short or (not walk.one_page and (edited or walk.repeated_an_id))


def _is_unsure(walk: Walk, paging: Paging) -> bool:
    false_end = walk.evidence.troubled or (walk.last.reply == "blank" and walk.counted.fetched > 0)
    return not walk.total_confirms and (false_end or paging.may_have_shifted(walk))
