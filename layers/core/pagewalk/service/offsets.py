"""Setting a source's `changes` offset by hand: to fetch a period again, or to go on where another tool stopped."""

from pagewalk.backends.lease import LeaseLost
from pagewalk.backends.ports import Backend
from pagewalk.dataset import keys, limits
from pagewalk.errors import Conflict, NoParent, Problem, Refused
from pagewalk.expressions import dates
from pagewalk.manifest.changes import Changes
from pagewalk.manifest.model import Manifest
from pagewalk.partitions import state as partition_states
from pagewalk.partitions.change_offset import can_ask_by_time
from pagewalk.problems import quoted
from pagewalk.schedule.tick import nudge
from pagewalk.service import walk_state
from pagewalk.service.walk_state import WalkState
from pagewalk.sources import registry
from pagewalk.sources.lock import SourceLock, await_chores, locked
from pagewalk.sources.state import State


def set_offset(backend: Backend, source_id: str, instant: str, deadline: float | None = None) -> WalkState:
    """For every `forEach` item that there now is. Raises Conflict while a run is under way."""
    stored = registry.get(backend.table, source_id)
    manifest = stored.source.manifest
    offset = _read_instant(instant, _changes_of(stored.source.name, manifest), backend.clock.now())
    await_chores(backend, source_id)
    try:
        with locked(backend, source_id, deadline, _refuse_during_a_run) as lock:
            result = _store(lock, manifest, offset)
    except LeaseLost:
        raise Conflict(f"{stored.source.name} was deleted or taken over meanwhile. Look at its state again.") from None
    nudge(backend, lock.state)  # a run that was asked for meanwhile found the lease taken
    return result


def _refuse_during_a_run(state: State) -> None:
    """Even a parked one: it has its own copy of the offsets, which it will publish."""
    if state.run:
        raise Conflict(f"{state.name} is running. Wait for the run to end, or cancel it, and then set the offset.")


def _store(lock: SourceLock, manifest: Manifest, offset: float) -> WalkState:
    backend, state, now = lock.backend, lock.state, lock.backend.clock.now()
    known = partition_states.load(backend, state.head.partitions)
    try:
        partitions = walk_state.current(backend, manifest, known)
    except NoParent as error:
        raise Refused(f"Each item has an offset of its own. {error}") from None
    if not partitions:
        raise Refused("Each item has an offset of its own, and forEach has no items yet.")
    limits.check_items(len(partitions))
    for partition in partitions:
        partition.changes.outdated &= state.head.records > 0
        partition.set_offset(offset, manifest, state.head.full_run, now)
        known[partition.item] = partition  # items that are gone stay, for a run to remove their rows
    # In the next run's folder, which no clean-up touches before that run, not even one by a worker that lost its lease.
    key = f"{keys.work(state.id, state.open_run())}items-{lock.fence}.jsonl"
    lock.scratch.store(key, map(partition_states.line, known.values()))
    state = lock.change(lambda state: setattr(state.head, "partitions", key))
    return walk_state.describe(manifest, state, partitions, now)


def _changes_of(name: str, manifest: Manifest) -> Changes:
    if not manifest.changes:
        raise Refused(f"{name} has no offset, because its manifest has no `changes`.")
    if manifest.changes.token_path:
        raise Refused(f"{name} follows a sync token, which no time can stand for. To start again, run it with --full.")
    if not can_ask_by_time(manifest):
        raise Refused(
            f"{name} has no way to ask from an offset. "
            "Put {offset.timestamp} in its request, or set windows or changes.newestFirst."
        )
    return manifest.changes


def _read_instant(text: str, changes: Changes, now: float) -> float:
    moment = dates.parser(None, changes.timezone)(text)
    if moment is None:
        wrong = f"expected an ISO 8601 time such as 2026-03-01 or 2026-03-01T09:00:00Z, found {quoted(text)}"
    elif moment.timestamp() > now:
        wrong = f"{dates.iso_text(moment)} is in the future, so changes until then would never be fetched"
    elif moment < changes.earliest:
        wrong = f"no walk asks for anything before {dates.iso_text(changes.earliest)}; set an earlier changes.initial"
    else:
        return moment.timestamp()
    raise Refused([Problem("offset", wrong)])
