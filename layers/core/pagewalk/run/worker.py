"""Does whatever a source is owed: starts, continues or takes over its run, and does the chores that follow it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pagewalk.auth.sessions import SharedLogins
from pagewalk.backends import disk
from pagewalk.backends.lease import LeaseLost
from pagewalk.backends.ports import Backend, Nudge
from pagewalk.errors import CallFailed, Conflict, FieldLost, NoParent, NotFound, PagewalkError, TooLarge
from pagewalk.paging.walk import Ending, Reason
from pagewalk.run import pipeline, publish, tasks
from pagewalk.run.active import ActiveRun, Worker
from pagewalk.run.after_publish import do_chores
from pagewalk.schedule import next_run
from pagewalk.schedule.sizing import is_too_large_here
from pagewalk.schedule.tick import nudge
from pagewalk.sources import registry
from pagewalk.sources.deleting import purge_if_deleted
from pagewalk.sources.lock import SourceLock, await_chores, locked
from pagewalk.sources.report import Report
from pagewalk.sources.run_state import RunOptions
from pagewalk.sources.state import State

MAX_TAKEOVERS = 3
LOCAL_WAIT = 60  # a thread costs nothing, but `serve` has only so many
CRASHED = Ending(reason="crashed", message="The run's worker died, and so did three that took over from it.")
INTERRUPTED = Ending(reason="crashed", message="The upload was interrupted. Send the file again.")
TAKEN_UP = "This finishes the run that began at {}. What that had fetched was not fetched again, but is counted here."
REASONS: dict[type[PagewalkError], Reason] = {
    CallFailed: "call_failed",
    FieldLost: "field_lost",
    NoParent: "no_parent",
    TooLarge: "too_large",
}


class NothingDue(PagewalkError):
    """The nudge was early or doubled."""


class NeedsLarge(PagewalkError):
    """What is due is left to the large harvest function."""


@contextmanager
def working_on(
    backend: Backend, source_id: str, deadline: float | None, claim: Callable[[State], None] | None = None
) -> Iterator[SourceLock]:
    """Locks the source, and does the chores that are owed before and after. Raises Conflict, NotFound or LeaseLost."""
    if claim is None:  # someone is waiting for it
        await_chores(backend, source_id)
    try:
        with locked(backend, source_id, deadline, claim) as lock:
            do_chores(lock)
            yield lock
            if not lock.state.run:
                do_chores(lock)
    except (NotFound, LeaseLost):
        purge_if_deleted(backend, source_id)
        raise
    if lock.state.purge_at is not None:
        purge_if_deleted(backend, source_id)


def work(backend: Backend, source_id: str, deadline: float | None = None, hops: int = 0) -> Report | None:
    """The run's report as it now stands, or None if there was no run to work on.

    The worker leaves a checkpoint and a nudge when it must wait long or runs out of time.
    """
    now = backend.clock.now()

    def claim(state: State) -> None:
        if state.run is None and (due := state.schedule_due()) is not None and due <= now:
            next_run.begin_or_put_off(backend, state, now)
        elif not (state.lease or state.chores_at is not None or (state.run and state.run.wake_at <= now)):
            raise NothingDue
        if is_too_large_here(state):
            raise NeedsLarge

    worker = Worker(deadline, longest_wait=LOCAL_WAIT if deadline is None else 0)
    try:
        with working_on(backend, source_id, deadline, claim) as lock:
            report = _attempt(lock, worker) if lock.state.run else None
    except NeedsLarge:
        backend.signals.nudge([Nudge(source=source_id, large=True, hops=hops + 1)])
        return None
    except (NothingDue, Conflict, NotFound, LeaseLost):
        return None
    if lock.state.purge_at is None:
        nudge(backend, lock.state, hops)
    return report


def run_now(
    backend: Backend,
    source_id: str,
    options: RunOptions = RunOptions(),
    watch: Callable[[Report], None] = lambda report: None,
    stop: Callable[[], bool] = lambda: False,
    logins: SharedLogins | None = None,
) -> Report:
    """Runs to the end in this process. A run whose process died is taken over, and counts as this one."""
    registry.check_runnable(backend, registry.get(backend.table, source_id))

    def ask(state: State) -> None:
        state.ask_for_run(backend.clock.now(), options)
        if state.run and state.run.checkpoint:
            state.run.report.warn([TAKEN_UP.format(state.run.report.started)])

    try:
        with working_on(backend, source_id, None) as lock:
            if (run := lock.state.run) and (run.cancelled or run.task or run.takeovers > MAX_TAKEOVERS):
                _attempt(lock, Worker())
                do_chores(lock)
            lock.change(ask)
            report = _attempt(lock, Worker(watch=watch, stop=stop, logins=logins))
    except LeaseLost:
        raise Conflict("The source was deleted while it was running.") from None
    return lock.state.last if report.finished and lock.state.last else report  # a chore may have added a warning


def _attempt(lock: SourceLock, worker: Worker) -> Report:
    assert lock.state.run
    report = lock.state.run.report
    try:
        source = registry.get(lock.backend.table, lock.state.id)
        task = lock.state.run.task
        if source.source.manifest.file and not task:
            return publish.fail(lock, report, INTERRUPTED)
        if lock.state.run.takeovers > MAX_TAKEOVERS:
            return publish.fail(lock, report, CRASHED)
        run = ActiveRun(lock, source, worker)
        report = run.report
        with disk.writing("PAGEWALK_HOME"):  # a full disk anywhere in a run is the reason for which it fails
            return tasks.carry_out(run, task) if task else pipeline.advance(run)
    except PagewalkError as error:
        lock.refresh()  # a deletion can be the cause
        return publish.fail(lock, report, ending_of(error))


def ending_of(error: PagewalkError) -> Ending:
    reason = next((reason for kind, reason in REASONS.items() if isinstance(error, kind)), "error")
    return Ending(reason=reason, message=str(error), setting=error.setting)
