"""The chores that follow a run. The publishing write marks them as owed, so a worker that dies loses none."""

from contextlib import suppress

from pagewalk.backends.lease import LeaseLost
from pagewalk.backends.ports import Backend, Write
from pagewalk.dataset import keys, retention, versions
from pagewalk.dataset.versions import Version
from pagewalk.errors import NotFound, TooLarge, Unreadable
from pagewalk.expressions.dates import iso
from pagewalk.run import stable_file, upgrade
from pagewalk.schedule.tick import nudge
from pagewalk.settings.schedule import After
from pagewalk.sources import registry
from pagewalk.sources import state as states
from pagewalk.sources.lock import SourceLock
from pagewalk.sources.report import Report, reports_group
from pagewalk.sources.state import State, earliest

REPORTS_KEPT = 30 * 86400  # or for keepHistory, if that is longer
ERASED = "The files were rewritten, and every earlier version and change is erased."
BATCH = 50  # a run adds one report, so this soon clears any backlog


def do_chores(lock: SourceLock) -> None:
    backend, state = lock.backend, lock.state
    if state.chores_at is None:
        return
    source = registry.get(backend.table, state.id).source
    head = versions.get(backend.table, state.id, state.head.version) if state.head.version else None
    if head and state.chore_takeovers <= stable_file.MAX_TAKEOVERS:
        with suppress(TooLarge):  # the next run that needs the table says so
            head = upgrade.as_table(lock, source, head)
    if head and state.erasing:
        _erase(lock, head)
    current, warning = stable_file.update(lock, head, source.parquet_file)
    if warning:
        lock.change(lambda now: _warn(now, warning))
    if (last := lock.state.last) and state.announced != last.run:
        backend.signals.finished(last.model_dump())
        if last.status != "failed":
            _wake_followers(backend, state.name)
    _clean(lock, head, source.history.total_seconds())

    def done(now: State) -> None:
        now.current, now.announced = current, last.run if last else None
        now.chore_takeovers, now.erasing = 0, False
        if (now.name, now.chores_at) == (state.name, state.chores_at):  # or a save has asked for more
            now.chores_at = None

    try:
        lock.change(done)
    except LeaseLost:
        # The copy cannot tell a successor's version that is byte for byte the one that it meant to replace.
        with suppress(NotFound):
            states.change(backend, state.id, lambda now: _redo(now, backend.clock.now()))
        raise


def _warn(state: State, warning: str) -> list[Write]:
    if not state.last:
        return []
    state.last.warnings, others = [], state.last.warnings
    state.last.warn([warning, *others])
    return [state.last.write(state.id)]


def _erase(lock: SourceLock, head: Version) -> None:
    backend = lock.backend
    retention.erase_before(backend, head)
    for item in backend.table.list(reports_group(head.source)):
        report = Report.model_validate_json(item.doc)
        if report.warnings and report.run < head.run:  # they show values by example
            backend.table.write(report.model_copy(update={"warnings": []}).write(head.source))
    backend.table.scrub()

    def say_so(state: State) -> list[Write]:
        assert state.last
        state.last.message = ERASED
        return [state.last.write(state.id)]

    lock.change(say_so)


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


def _clean(lock: SourceLock, head: Version | None, keep: float) -> None:
    """Deletes what no reader, destination or later run can need."""
    backend, state = lock.backend, lock.state
    _clean_work(backend, state)
    retention.drop_unpublished(backend, state.id, head, lock.fence)
    if head:
        pinned = {number for delivery in state.deliveries.values() for number in delivery.pinned()}
        retention.expire(backend, head, keep, pinned)
        retention.drop_exports(backend, head)
    _clean_reports(backend, state, max(keep, REPORTS_KEPT))


def _clean_work(backend: Backend, state: State) -> None:
    """Only that of finished runs, so that it is safe even for a worker that has lost its lease."""
    unfinished = keys.work(state.id, state.open_run())
    kept = {*state.head.ledger.file_keys(), state.head.partitions, state.head.orders, *state.head.pages}
    files = backend.blobs.list(keys.all_work(state.id))
    backend.blobs.delete([blob.key for blob in files if blob.key < unfinished and blob.key not in kept])


def _clean_reports(backend: Backend, state: State, keep: float) -> None:
    cutoff = iso(backend.clock.now() - keep)
    for item in backend.table.list(reports_group(state.id), limit=BATCH):
        report = Report.model_validate_json(item.doc)
        if (report.finished or "") > cutoff or (state.last and report.run >= state.last.run):
            return
        version = versions.find(backend.table, state.id, report.version)
        if not (version and version.run == report.run):  # a version that is kept is asked for by its run
            backend.table.write(Write(item.group, item.key, None))
