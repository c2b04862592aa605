"""The walk that a preview makes: the one that the next run would begin."""

from typing import Any

from xxhash import xxh3_64_hexdigest

from pagewalk.backends.ports import Backend
from pagewalk.errors import Refused
from pagewalk.expressions.paths import compile_path
from pagewalk.manifest.digest import digest
from pagewalk.manifest.model import Manifest
from pagewalk.paging.date_range import Window
from pagewalk.paging.walk import Walk
from pagewalk.partitions import for_each
from pagewalk.partitions.state import PartitionState, load
from pagewalk.partitions.windows import WindowedWalk
from pagewalk.rows.values import canonical
from pagewalk.sources import state as states
from pagewalk.sources.registry import SavedSource


def first_walk(backend: Backend, manifest: Manifest, stored: SavedSource | None, item: str, value: Any) -> Walk | None:
    """None if the saved offset is past the last window. An unfinished walk is not resumed: a cursor may work once."""
    now, partition, full = backend.clock.now(), PartitionState(item=item), False
    if stored and manifest.changes:
        head = states.load(backend.table, stored.id).head
        saved = load(backend, head.partitions).get(item)
        if saved and saved.basis == _basis(manifest, value):
            partition, full = saved, saved.is_due_in_full(manifest, head.full_run, now)
    walk = partition.begin_walk(manifest, 0, now, full)
    if not manifest.windows:
        return walk
    return _latest_window(manifest, walk) if walk.query.full else WindowedWalk(manifest, walk).next_walk(now)


def _basis(manifest: Manifest, value: Any) -> str:
    read = [compile_path(path)(value) for path in for_each.item_paths(manifest)]
    return xxh3_64_hexdigest(canonical([digest(manifest, with_items=False), read]))


def _latest_window(manifest: Manifest, whole: Walk) -> Walk:
    """The earliest windows are often empty."""
    calendar, now = manifest.calendar, whole.query.started
    start, end = calendar.start(now, whole.query.since), calendar.end(now)
    if start >= end:
        raise Refused("windows.from is not before windows.to, so there is nothing to preview.")
    start = max(start, min(calendar.unit.ceil(end - calendar.step), calendar.unit.floor(end - 1)))
    return WindowedWalk(manifest, whole).walk_of(Window(start, end))
