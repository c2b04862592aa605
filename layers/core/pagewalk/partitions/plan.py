"""The plan: a queue of the partitions that a run walks. It is a file, so a checkpoint holds only a place in it."""

from collections.abc import Iterable
from typing import Any

from pydantic import Field

from pagewalk.backends.ports import Blobs
from pagewalk.dataset import limits
from pagewalk.dataset.scratch import Scratch
from pagewalk.manifest.model import Manifest
from pagewalk.partitions import for_each
from pagewalk.partitions.state import PartitionState, hasher, line, load
from pagewalk.sources.run_state import Checkpoint
from pagewalk.sources.state import Head
from pagewalk.stored import Stored


class Planned(Stored):
    partition: PartitionState = Field(alias="memory")
    value: Any = None  # the item
    gone: bool = False  # the item no longer exists
    full: bool = False  # it is to be walked in full, whatever its offset


class Plan:
    def __init__(self, blobs: Blobs, checkpoint: Checkpoint) -> None:
        self._blobs, self._checkpoint = blobs, checkpoint

    @property
    def is_empty(self) -> bool:
        return self._checkpoint.next_entry >= self._checkpoint.plan_size

    def take(self) -> tuple[int, Planned]:
        """The next entry, and its place."""
        place = self._checkpoint.next_entry
        text = self._line(place)
        self._checkpoint.next_entry += len(text)
        return place, Planned.model_validate_json(text)

    def at(self, place: int) -> Planned:
        return Planned.model_validate_json(self._line(place))

    def _line(self, place: int) -> bytes:
        with self._blobs.fetch(self._checkpoint.plan).open("rb") as file:
            file.seek(place)
            return file.readline()


def make(scratch: Scratch, key: str, manifest: Manifest, head: Head, forced: bool) -> tuple[int, int]:
    """Stores the plan. Returns its size, and how many items there are. A forced run walks held items in full."""
    known, hashes = load(scratch.backend, head.partitions), hasher(manifest)
    only_changed = bool(manifest.for_each and manifest.for_each.only_changed)
    order: list[tuple[tuple[int, bool, int], int]] = []  # each entry's rank, and its place in the spool
    count, now = 0, scratch.backend.clock.now()
    with scratch.writing(), scratch.file().open("w+b") as spool:
        for count, (item, value) in enumerate(for_each.items(scratch.backend, manifest), 1):
            limits.check_items(count)
            partition = known.pop(item, None) or PartitionState(item=item)
            basis, content = hashes(value)
            had_turn = for_each.has_rounds(manifest) and 0 < head.round == partition.turns.round
            if partition.basis != basis:
                partition = partition.on_new_basis(basis, content)
            elif only_changed and partition.content != content:
                partition.content, partition.turns.finished = content, False
                partition.suspended, partition.seen = None, b""
            elif partition.listed is None and _must_be_a_list(manifest, head):
                partition.listed = manifest.records
            full = partition.is_due_in_full(manifest, head.full_run, now) or (forced and partition.held)
            if full and partition.suspended and not partition.suspended.query.full:
                partition.suspended, partition.seen = None, b""
            is_done = only_changed and (manifest.changes or not partition.held)  # only a full walk settles a hold
            if full or not (partition.turns.finished and (is_done or had_turn)):
                order.append((_rank(partition, had_turn), spool.tell()))
                spool.write(line(Planned(partition=partition, value=value, full=full)))
        for item in known if manifest.for_each else ():
            order.append(((0, False, 0), spool.tell()))  # gone items come first
            spool.write(line(Planned(partition=PartitionState(item=item), gone=True)))

        def lines() -> Iterable[bytes]:
            for _, start in sorted(order):
                spool.seek(start)
                yield spool.readline()

        size = spool.tell()
        scratch.store(key, lines())
        return size, count


def _rank(partition: PartitionState, had_turn: bool) -> tuple[int, bool, int]:
    """Unfinished items first, then the longest waiting. A stuck one waits too, or it could spend every run's budget.

    One that had its turn and is unfinished is tried again last, which keeps the run from passing for complete.
    """
    waits = partition.turns.finished or partition.turns.stuck
    return 1 + waits + 2 * had_turn, waits or not partition.suspended, partition.turns.run


def _must_be_a_list(manifest: Manifest, head: Head) -> bool:
    """Format 1 did not note it. Several rows show it, where nothing but a list could have given them."""
    several_ways = manifest.for_each or manifest.expand or manifest.incremental or manifest.changes
    may_be_keyed = manifest.object_values or manifest.records.startswith("/") or manifest.records.endswith("*")
    return head.records - head.held > 1 and not (several_ways or may_be_keyed)
