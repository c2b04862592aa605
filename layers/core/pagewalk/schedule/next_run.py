"""When a source next runs by itself."""

from pagewalk.backends.ports import Backend
from pagewalk.budget import meter
from pagewalk.settings.schedule import Every, Schedule, next_time, read_schedule
from pagewalk.sources import registry
from pagewalk.sources import state as states
from pagewalk.sources.registry import SavedSource
from pagewalk.sources.state import PutOff, State, earliest

FIRST_RETRY = 30
MAX_RETRIES = 8
LOOK_AGAIN = 600


def reschedule(backend: Backend, state: State, stored: SavedSource) -> None:
    """For a source that is new, or whose schedule or `runs_by_itself` has changed."""
    now = backend.clock.now()
    state.failures = 0
    state.next_run = _first(backend, stored.source.schedule, state.runs, now) if _is_scheduled(stored) else None


def foreseen(backend: Backend, chosen: Schedule | None, stored: SavedSource | None, count: int) -> list[float]:
    """When the next runs would start, were the source saved now, enabled and with this schedule."""
    now, schedule = backend.clock.now(), chosen or read_schedule(backend.default_schedule)
    state = states.load(backend.table, stored.id) if stored else None
    if stored and state and state.run and not state.run.task:  # its end sets the next time
        time = _following(schedule, state.run.started, now)
    elif stored and state and _is_scheduled(stored) and stored.source.schedule == chosen:
        time = state.next_run
    else:
        time = _first(backend, chosen, state.runs if state else 0, now)
    earliest_start = max(now, (stored and meter.of(backend, stored).renewal()) or 0)
    times: list[float] = []
    while time is not None and len(times) < count:
        times.append(max(time, earliest_start))
        time = next_time(schedule, times[-1])
    return times


def begin_or_put_off(backend: Backend, state: State, now: float) -> None:
    """For a scheduled run that is due. Other sources and previews may have spent the budget since the last one."""
    state.put_off = _put_off(backend, registry.get(backend.table, state.id))
    if state.put_off is None:
        state.begin_run(now, scheduled=True)


def after_run(backend: Backend, state: State, stored: SavedSource, started: float, retry: bool) -> None:
    """`retry` brings the next run forward, with backoff."""
    now = backend.clock.now()
    regular = following(backend, stored, started, now)
    state.failures = state.failures + 1 if retry else 0
    sooner = now + FIRST_RETRY * 2 ** (state.failures - 1) if 0 < state.failures <= MAX_RETRIES else None
    state.next_run = earliest(state.next_run, regular, sooner) if stored.runs_by_itself else None
    state.put_off = None if state.next_run is None else _put_off(backend, stored)


def following(backend: Backend, stored: SavedSource, started: float, ended: float) -> float | None:
    """The schedule's next time after a run."""
    schedule = stored.source.schedule or read_schedule(backend.default_schedule)
    return _following(schedule, started, ended) if _is_scheduled(stored) else None


def _following(schedule: Schedule, started: float, ended: float) -> float | None:
    """Times that went by during the run are skipped."""
    regular = next_time(schedule, started)
    return next_time(schedule, ended) if regular is not None and regular <= ended else regular


def _first(backend: Backend, chosen: Schedule | None, runs: int, now: float) -> float | None:
    """Only a schedule that the user wrote may spend calls the moment that it is saved."""
    if isinstance(chosen, Every) and not runs:
        return now
    return next_time(chosen or read_schedule(backend.default_schedule), now)


def _put_off(backend: Backend, stored: SavedSource) -> PutOff | None:
    until = meter.of(backend, stored).renewal()
    return PutOff(until=until, look_again=min(until, backend.clock.now() + LOOK_AGAIN)) if until else None


def _is_scheduled(stored: SavedSource) -> bool:
    return stored.runs_by_itself and stored.source.manifest.request is not None
