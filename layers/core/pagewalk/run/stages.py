"""A run's stages, and every step from one to another.

    from        to          when
    planning    walking     `plan` has listed the partitions
    walking     waiting     `park`: a call must wait long, or the worker is out of time
    waiting     walking     that time has come, or the run is cancelled
    walking     publishing  `end_walking`: every walk has ended, or a budget or a cancel has stopped the run
    any         planning    a worker finds that the manifest has changed since the checkpoint

`Fetcher.park_or_end` chooses between the two ways out of walking. The run is over with `publish.commit`:
after publishing or, if it fails, from any stage. The stage is read off the checkpoint, so a worker that takes over
goes on where the last one was.
"""

from typing import Literal

from pagewalk.manifest import checks
from pagewalk.manifest.digest import digest
from pagewalk.partitions.plan import make
from pagewalk.run.active import ActiveRun
from pagewalk.schedule.sizing import is_too_large_here
from pagewalk.sources.run_state import Checkpoint

Stage = Literal["planning", "walking", "waiting", "publishing"]

POLL = 0.5


def stage_of(run: ActiveRun) -> Stage:
    if not run.state.checkpoint or run.checkpoint.digest != digest(run.manifest):
        return "planning"
    if run.checkpoint.walked:
        return "publishing"
    return "waiting" if _wait_left(run) > 0 and not run.cancelled else "walking"


def plan(run: ActiveRun) -> None:
    key, report = f"{run.folder}plan-{run.lock.fence}", run.report
    size, items = make(run.lock.scratch, key, run.manifest, run.head, run.forced or run.held_only)
    run.state.checkpoint = Checkpoint(
        digest=digest(run.manifest),
        plan=key,
        plan_size=size,
        items=items,
        round=run.head.round or run.state.number,
        columns=run.base.columns if run.base else [],
    )
    report.fetched, report.skipped, report.idless, report.duplicates, report.dropped = 0, 0, 0, 0, {}
    report.warnings = checks.warnings(run.manifest)


def begin_walking(run: ActiveRun) -> None:
    run.report.status, run.report.message = "running", ""


def park(run: ActiveRun, until: float, message: str) -> None:
    run.state.wake_at = until
    if _wait_left(run) > 0:
        run.report.status, run.report.message = "parked", message


def wait(run: ActiveRun) -> bool:
    """Sleeps a moment. False if the wait is too long for this worker."""
    if (seconds := _wait_left(run)) > run.worker.longest_wait:
        return False
    run.backend.clock.sleep(min(seconds, POLL))
    run.lock.refresh()
    return True


def end_walking(run: ActiveRun) -> None:
    run.checkpoint.walked = True


def is_left_to_another(run: ActiveRun) -> bool:
    """After walking. Publishing cannot pause, so it gets an invocation with time and memory to spare."""
    if (deadline := run.worker.deadline) is None:
        return False
    is_parked, half_time = not run.checkpoint.walked, (run.taken_up + deadline) / 2
    return is_parked or run.backend.clock.now() > half_time or is_too_large_here(run.lock.state)


def _wait_left(run: ActiveRun) -> float:
    return run.state.wake_at - run.backend.clock.now()
