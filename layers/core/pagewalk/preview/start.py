"""The walk that a preview makes: the one that the next run would begin."""

from typing import Any

from pagewalk.backends.ports import Backend
from pagewalk.errors import Refused
from pagewalk.manifest.model import Manifest
from pagewalk.paging.date_range import Window
from pagewalk.paging.walk import Walk
from pagewalk.partitions.state import PartitionState, hasher, load
from pagewalk.partitions.windows import WindowedWalk
from pagewalk.sources import state as states
from pagewalk.sources.registry import SavedSource


def first_walk(backend: Backend, manifest: Manifest, stored: SavedSource | None, item: str, value: Any) -> Walk | None:
    """None if the saved offset is past the last window. An unfinished walk is not resumed: a cursor may work once."""
    now, partition, full = backend.clock.now(), PartitionState(item=item), False
    if stored and manifest.changes:
        head = states.load(backend.table, stored.id).head
        saved = load(backend, head.partitions).get(item)
        if saved and saved.basis == hasher(manifest)(value)[0]:
            partition, full = saved, saved.is_due_in_full(manifest, head.full_run, now)
    walk = partition.begin_walk(manifest, 0, now, full)
    if not manifest.windows:
        return walk
    return _latest_window(manifest, walk) if walk.query.full else WindowedWalk(manifest, walk).next_walk(now)


def _latest_window(manifest: Manifest, whole: Walk) -> Walk:
    """The earliest windows are often empty."""
    calendar, now = manifest.calendar, whole.query.started
    start, end = calendar.start(now, whole.query.since), calendar.end(now)
    if start >= end:
        raise Refused("windows.from is not before windows.to, so there is nothing to preview.")
    start = max(start, min(calendar.unit.ceil(end - calendar.step), calendar.unit.floor(end - 1)))
    return WindowedWalk(manifest, whole).walk_of(Window(start, end))
