"""Where a source's walks stand between runs: its `changes` offset, an unfinished walk, and the last full one."""

from datetime import UTC, datetime
from heapq import nsmallest
from math import inf
from typing import NamedTuple

from pagewalk.backends.ports import Backend
from pagewalk.errors import NoParent, Refused
from pagewalk.expressions.dates import iso, iso_text
from pagewalk.manifest.model import Manifest
from pagewalk.paging.walk import Walk
from pagewalk.partitions import for_each
from pagewalk.partitions import state as partition_states
from pagewalk.partitions.state import PartitionState
from pagewalk.service.shown import Shown
from pagewalk.sources import state as states
from pagewalk.sources.registry import SavedSource
from pagewalk.sources.state import State, earliest

LISTED_ITEMS = 20


class Unfinished(Shown):
    """A walk that the next run goes on with. Its position is not shown: a cursor or a link may be a credential."""

    started: str
    full: bool
    fetched: int
    progress: float | None  # the share of its windows' range that is done
    reason: str | None


class Standing(Shown):
    offset: str | None
    sync_token: bool  # there is one
    unfinished: Unfinished | None
    last_full: str | None  # when the last complete full walk began
    next_full: bool


class ItemStanding(Standing):
    item: str


class Items(Shown):
    """How many `forEach` items there are, and how many of them have each thing."""

    total: int
    with_offset: int
    unfinished: int
    next_full: int
    furthest_behind: list[ItemStanding]


class WalkState(Standing):
    """With `forEach`, each time is the earliest of the items', and a flag is set if it is for any."""

    run: str | None  # the one under way, whose progress is not in here until it ends
    items: Items | None


class Facts(NamedTuple):
    """Of one partition. Cheaper than its `Standing`, as there may be half a million."""

    item: str
    offset: float | None
    sync_token: bool
    suspended: Walk | None
    last_full: float | None
    next_full: bool


def read(backend: Backend, stored: SavedSource) -> WalkState:
    manifest = stored.source.manifest
    if manifest.file:
        raise Refused(f"{stored.source.name} is fed by files, so it has no walks and no offset.")
    state, known = _load(backend, stored.id)
    try:
        partitions = current(backend, manifest, known)
    except NoParent:
        partitions = []
    return describe(manifest, state, partitions, backend.clock.now())


def current(backend: Backend, manifest: Manifest, known: dict[str, PartitionState]) -> list[PartitionState]:
    """Each item's partition as the next run will find it: what was learnt under another manifest no longer counts."""
    hashes, partitions = partition_states.hasher(manifest), []
    for item, value in for_each.items(backend, manifest):
        partition, (basis, content) = known.get(item) or PartitionState(item=item), hashes(value)
        partitions.append(partition if partition.basis == basis else partition.on_new_basis(basis, content))
    return partitions


def describe(manifest: Manifest, state: State, partitions: list[PartitionState], now: float) -> WalkState:
    facts = [_facts(partition, manifest, state.head.full_run, now) for partition in partitions]
    walks = [each.suspended for each in facts if each.suspended]
    last_full = [each.last_full for each in facts]
    overall = Facts(
        item="",
        offset=earliest(*(each.offset for each in facts)),
        sync_token=any(each.sync_token for each in facts),
        suspended=min(walks, key=lambda walk: walk.query.started, default=None),
        last_full=None if None in last_full else earliest(*last_full),
        next_full=not facts or any(each.next_full for each in facts),
    )
    run = state.run.report.run if state.run else None
    return WalkState(**dict(_standing(overall)), run=run, items=_items(facts) if manifest.for_each else None)


def _load(backend: Backend, source_id: str) -> tuple[State, dict[str, PartitionState]]:
    state = states.load(backend.table, source_id)
    try:
        return state, partition_states.load(backend, state.head.partitions)
    except FileNotFoundError:  # a run has just ended, and cleaned up
        state = states.load(backend.table, source_id)
        return state, partition_states.load(backend, state.head.partitions)


def _facts(partition: PartitionState, manifest: Manifest, full_run: int, now: float) -> Facts:
    changes, walk = partition.changes, partition.suspended
    is_due = partition.is_due_in_full(manifest, full_run, now)
    if is_due and walk and not walk.query.full:
        walk = None  # the plan drops it
    by_token = manifest.changes and manifest.changes.token_path
    return Facts(
        item=partition.item,
        offset=None if by_token else changes.offset,
        sync_token=changes.token is not None,
        suspended=walk,
        last_full=partition.last_full,
        next_full=walk.query.full if walk else partition.begins_in_full(manifest, full_run, now),
    )


def _items(facts: list[Facts]) -> Items:
    def lag(each: Facts) -> tuple[bool, float, float]:
        return each.suspended is None, each.offset or -inf, each.last_full or -inf

    return Items(
        total=len(facts),
        with_offset=sum(each.offset is not None for each in facts),
        unfinished=sum(each.suspended is not None for each in facts),
        next_full=sum(each.next_full for each in facts),
        furthest_behind=[
            ItemStanding(item=each.item, **dict(_standing(each))) for each in nsmallest(LISTED_ITEMS, facts, key=lag)
        ],
    )


def _standing(facts: Facts) -> Standing:
    return Standing(
        offset=None if facts.offset is None else iso_text(datetime.fromtimestamp(facts.offset, UTC)),
        sync_token=facts.sync_token,
        unfinished=_unfinished(facts.suspended) if facts.suspended else None,
        last_full=None if facts.last_full is None else iso(facts.last_full),
        next_full=facts.next_full,
    )


def _unfinished(walk: Walk) -> Unfinished:
    window = walk.unfinished_window
    return Unfinished(
        started=iso(walk.query.started),
        full=walk.query.full,
        fetched=walk.counted.fetched + (window.counted.fetched if window else 0),
        progress=round(walk.dates.share, 4) if walk.dates else None,
        reason=walk.ending.reason if walk.ending else None,
    )
