"""Finds what is owed from the table's index of due times, so its cost follows the sources that are due."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from pagewalk.backends.ports import Backend, Nudge
from pagewalk.schedule.sizing import needs_large
from pagewalk.sources.state import State, from_items

OVERDUE = 900
HORIZON = 60  # the time between ticks
# A chain of invocations that nudge one another is cut here; the next tick starts a new one.
MAX_HOPS = 1000


class Tick(NamedTuple):
    nudges: int
    overdue: int  # sources that should have been taken up long ago
    lag: float  # of the furthest behind of the destinations that are due, which shows even if no sender runs
    unreadable: list[str]  # what is wrong with each source that was passed over


def tick(backend: Backend, horizon: float = HORIZON) -> Tick:
    now = backend.clock.now()
    due, unreadable = from_items(backend.table.due(now + horizon))
    nudges = [each for state in due for each in _nudges(state, now, now + horizon)]
    backend.signals.nudge(nudges)
    overdue = sum((state.harvest_due() or now) < now - OVERDUE for state in due)
    lags = [state.deliveries[key].lag(now) for state in due for key in state.deliveries_due()]
    return Tick(len(nudges), overdue, max(lags, default=0), list(unreadable.values()))


def owed(backend: Backend, until: float, tell: Callable[[str], object] = lambda problem: None) -> list[Nudge]:
    """`tell` is given what is wrong with each source that is passed over."""
    now = backend.clock.now()
    due, unreadable = from_items(backend.table.due(until))
    for problem in unreadable.values():
        tell(problem)
    return [each for state in due for each in _nudges(state, now, until)]


def nudge(backend: Backend, state: State, hops: int = 0) -> None:
    """Sends at once what should not wait for the next tick."""
    if hops < MAX_HOPS:
        now = backend.clock.now()
        backend.signals.nudge(list(_nudges(state, now, now + HORIZON, hops + 1)))


def _nudges(state: State, now: float, until: float, hops: int = 0) -> Iterator[Nudge]:
    for destination, due in [(None, state.harvest_due()), *state.deliveries_due().items()]:
        if due is not None and due <= until:
            large = destination is None and needs_large(state)
            yield Nudge(source=state.id, destination=destination, large=large, delay=max(due - now, 0), hops=hops)
