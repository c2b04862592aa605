"""How far a range of windows has got, and when it should end if it goes on as it has so far."""

from math import ceil, inf

from pagewalk.backends.ports import Backend
from pagewalk.budget import meter
from pagewalk.budget.windows import Spent, earliest_call, gap, windows
from pagewalk.manifest.digest import digest
from pagewalk.schedule import next_run
from pagewalk.sources.registry import SavedSource
from pagewalk.sources.report import Report
from pagewalk.sources.state import Pace, State

MAX_STEPS = 1000  # runs and renewals to look ahead
SETBACK = 0.05  # a range that ends now grows, so its share may fall a little


def pace_with(state: State, report: Report, manifest_digest: str, now: float) -> Pace:
    """The pace of the runs before, with that of the one under way, whose report this is."""
    assert state.run and report.progress is not None
    before = _before(state, manifest_digest)
    if before.progress >= 1 or before.progress > report.progress + SETBACK:  # the range was begun anew
        before = Pace(digest=manifest_digest)
    return Pace(
        digest=manifest_digest,
        progress=report.progress,
        gained=before.gained + report.progress - before.progress,
        calls=before.calls + report.calls,
        seconds=before.seconds + now - state.run.started,
    )


def outlook(backend: Backend, stored: SavedSource, state: State) -> tuple[float, float | None] | None:
    """The share that is done and, if it can be told, when the rest will be. None once the range is done."""
    manifest_digest, run = digest(stored.source.manifest), state.run
    if run and run.report.progress is not None:
        pace = pace_with(state, run.report, manifest_digest, backend.clock.now())
    else:
        pace = _before(state, manifest_digest)
    if pace.progress >= 1:
        return None
    is_stuck = run.cancelled if run else bool(state.last and state.last.status == "failed")
    can_tell = pace.gained > 0 and pace.calls and not is_stuck
    return pace.progress, _end(backend, stored, state, pace) if can_tell else None


def _before(state: State, manifest_digest: str) -> Pace:
    if pace := state.head.pace:
        return pace if pace.digest == manifest_digest else Pace(digest=manifest_digest)
    return Pace(digest=manifest_digest, progress=(state.last and state.last.progress) or 0)  # an earlier release's


def _end(backend: Backend, stored: SavedSource, state: State, pace: Pace) -> float | None:
    """Plays the runs to come, each until the calls that it may make are spent."""
    manifest, now = stored.source.manifest, backend.clock.now()
    counts, budget = meter.of(backend, stored).standing()
    per_run = min(budget.max_calls_per_run or inf, (not manifest.for_each and manifest.paging.max_pages) or inf)
    per_call = max(pace.seconds / pace.calls, gap(budget))
    needed = ceil(pace.calls / pace.gained * (1 - pace.progress))
    if state.run:
        started, at, in_run = state.run.started, max(state.run.wake_at, now), per_run - state.run.report.calls
    elif state.next_run is None:
        return None
    else:
        started, at, in_run = None, max(state.next_run, now), per_run
    for _ in range(MAX_STEPS):
        try:
            at = earliest_call(counts, budget, at)
        except Spent as spent:
            if started is None:  # a scheduled run waits for the calls, and one under way ends
                at = spent.until or at
                continue
            in_run = 0
        started, current = started or at, windows(counts, budget, at)
        limited = [window for window in current if window.limit]
        until_renewal = [ceil((window.renews - at) / per_call) for window in limited if per_call]
        calls = int(max(min(needed, in_run, *(each.limit - each.used for each in limited), *until_renewal), 0))
        used = {window.name: (window.renews, window.used + calls) for window in current}
        counts = counts.model_copy(update={"windows": used})
        at, needed, in_run = at + calls * per_call, needed - calls, in_run - calls
        if not needed:
            return at
        if in_run <= 0:
            if (following := next_run.following(backend, stored, started, at)) is None:
                return None
            started, at, in_run = None, following, per_run
    return None
