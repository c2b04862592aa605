"""When a source next runs by itself."""

from pagewalk.backends.ports import Backend
from pagewalk.budget import meter
from pagewalk.settings.schedule import Every, next_time, read_schedule
from pagewalk.sources import registry
from pagewalk.sources.registry import SavedSource
from pagewalk.sources.state import PutOff, State, earliest

FIRST_RETRY = 30
MAX_RETRIES = 8
LOOK_AGAIN = 600


def reschedule(backend: Backend, state: State, stored: SavedSource) -> None:
    """For a source that is new, or whose schedule or `runs_by_itself` has changed."""
    now = backend.clock.now()
    state.failures = 0
    state.next_run = _next(backend, stored, now)
    # Only a schedule that the user wrote may spend calls the moment that it is saved.
    if state.next_run is not None and isinstance(stored.source.schedule, Every) and not state.runs:
        state.next_run = now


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
    """The schedule's next time after a run. Those that went by during it are skipped."""
    regular = _next(backend, stored, started)
    return _next(backend, stored, ended) if regular is not None and regular <= ended else regular


def _put_off(backend: Backend, stored: SavedSource) -> PutOff | None:
    until = meter.of(backend, stored).renewal()
    return PutOff(until=until, look_again=min(until, backend.clock.now() + LOOK_AGAIN)) if until else None


def _next(backend: Backend, stored: SavedSource, after: float) -> float | None:
    if not stored.runs_by_itself or stored.source.manifest.request is None:
        return None
    return next_time(stored.source.schedule or read_schedule(backend.default_schedule), after)
