"""The chores that follow a run. The publishing write marks them as owed, so a worker that dies loses none."""

from contextlib import suppress

from pagewalk.backends.lease import LeaseLost
from pagewalk.backends.ports import Backend, Write
from pagewalk.dataset import keys, store, versions
from pagewalk.dataset.versions import Version
from pagewalk.errors import NotFound, Unreadable
from pagewalk.expressions.dates import iso
from pagewalk.schedule.tick import nudge
from pagewalk.settings.schedule import After
from pagewalk.sources import registry
from pagewalk.sources import state as states
from pagewalk.sources.deleting import drop_current
from pagewalk.sources.lock import SourceLock
from pagewalk.sources.report import Report, reports_group
from pagewalk.sources.state import State, earliest

DAY = 86400
LOG_KEPT = 30 * DAY
BATCH = 50  # a run adds one version and one report, so this soon clears any backlog


def do_chores(lock: SourceLock) -> None:
    backend, state = lock.backend, lock.state
    if state.chores_at is None:
        return
    current = (state.name, state.head.version)
    if state.head.version and state.current != current:
        latest = versions.get(backend.table, state.id, state.head.version)
        backend.blobs.overwrite(store.as_one_file(latest), keys.current(state.name), confirm=lock.refresh)
    if state.current and state.current[0] != state.name:
        drop_current(backend, state.id, state.current[0])
    if state.last and state.announced != state.last.run:
        backend.signals.finished(state.last.model_dump())
        if state.last.status != "failed":
            _wake_followers(backend, state.name)
    _clean(backend, state)

    def done(now: State) -> None:
        now.current, now.announced = current, state.last.run if state.last else None
        if now.name == state.name:
            now.chores_at = None

    try:
        lock.change(done)
    except LeaseLost:
        # The copy cannot tell a successor's version that is byte for byte the one that it meant to replace.
        with suppress(NotFound):
            states.change(backend, state.id, lambda now: _redo(now, backend.clock.now()))
        raise


def _redo(state: State, now: float) -> None:
    state.chores_at = now
    state.current = state.current and (state.current[0], 0)


def _wake_followers(backend: Backend, name: str) -> None:
    def wake(state: State) -> None:
        state.next_run = earliest(state.next_run, backend.clock.now())

    for follower in registry.followers(backend.table, name):
        schedule = follower.source.schedule
        if follower.runs_by_itself and isinstance(schedule, After) and schedule.after == name:
            with suppress(NotFound, Unreadable):
                nudge(backend, states.change(backend, follower.id, wake))


def _clean(backend: Backend, state: State) -> None:
    """Deletes what no reader, destination or later run can need."""
    now = backend.clock.now()
    needed = {state.head.version}.union(*(delivery.pinned() for delivery in state.deliveries.values()))
    _clean_work(backend, state)
    store.drop_old_data(backend, state.id, state.head.version, needed)
    _clean_log(backend, state, needed, now)
    _clean_reports(backend, state, now)
    backend.blobs.delete([blob.key for blob in backend.blobs.list(keys.exports(state.id)) if blob.modified < now - DAY])


def _clean_work(backend: Backend, state: State) -> None:
    """Only that of finished runs, so that it is safe even for a worker that has lost its lease."""
    unfinished = keys.work(state.id, state.run.number if state.run else state.runs + 1)
    kept = (state.head.ledger, state.head.partitions, state.head.orders)
    files = backend.blobs.list(keys.all_work(state.id))
    backend.blobs.delete([blob.key for blob in files if blob.key < unfinished and blob.key not in kept])


def _clean_log(backend: Backend, state: State, needed: set[int], now: float) -> None:
    for item in backend.table.list(versions.group(state.id), limit=BATCH):
        version = Version.model_validate_json(item.doc)
        if version.published > now - LOG_KEPT or version.number >= state.head.version:
            return
        if version.number not in needed:
            store.drop_changes(backend, state.id, version.number)
            backend.table.write(Write(item.group, item.key, None))


def _clean_reports(backend: Backend, state: State, now: float) -> None:
    for item in backend.table.list(reports_group(state.id), limit=BATCH):
        report = Report.model_validate_json(item.doc)
        if (report.finished or "") > iso(now - LOG_KEPT) or (state.last and report.run >= state.last.run):
            return
        backend.table.write(Write(item.group, item.key, None))
