"""Call counters over calendar windows in UTC, and the pace between calls."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from pydantic import BaseModel

from pagewalk.expressions.dates import iso
from pagewalk.http.retry import LONGEST_WAIT
from pagewalk.manifest.model import Budget

# A call counted just before midnight could reach the provider just after, and overdraw the next day.
MIDNIGHT_MARGIN = 2
SHARED = ("calls_per_minute", "calls_per_day", "calls_per_week", "calls_per_month")  # by all sources with one key
_TIMES = ("last_call", "next_call", "closed_until")


class Counts(BaseModel, frozen=True):
    """One budget key's counters: for each window, when it ends and the calls made in it."""

    windows: dict[str, tuple[float, int]] = {}
    last_call: float = 0
    next_call: float = 0
    closed_until: float = 0  # the API has said that it has no calls left until then
    notices: int = 0  # see counters.py


class Window(NamedTuple):
    name: str
    limit: int
    used: int
    renews: float


class Spent(Exception):
    """A budget allows no further call: until a time, or else in this run. The provider's meter has no `setting`."""

    def __init__(self, message: str, until: float | None = None, setting: str | None = None) -> None:
        super().__init__(message)
        self.until, self.setting = until, setting


def check_run(calls: int, budget: Budget) -> None:
    """Raises Spent if a run that has made this many calls may make no more."""
    if 0 < budget.max_calls_per_run <= calls:
        message = f"The run's calls are spent: budget.maxCallsPerRun is {budget.max_calls_per_run}."
        raise Spent(message, setting="budget.maxCallsPerRun")


def is_counted(budget: Budget) -> bool:
    return any(getattr(budget, name) for name in ("key", *SHARED))


def strictest(budget: Budget, others: Iterable[Budget]) -> Budget:
    budgets = [budget, *others]
    given = {name: [getattr(each, name) for each in budgets] for name in SHARED}
    return budget.model_copy(update={name: min(filter(None, limits), default=0) for name, limits in given.items()})


def gap(budget: Budget) -> float:
    return 60 / budget.calls_per_minute if budget.calls_per_minute else 0


def windows(counts: Counts, budget: Budget, now: float) -> list[Window]:
    today = datetime.fromtimestamp(now, UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    found = []
    for name, limit, end in (
        ("day", budget.calls_per_day, today + timedelta(days=1)),
        ("week", budget.calls_per_week, today + timedelta(days=7 - today.weekday())),
        ("month", budget.calls_per_month, (today.replace(day=28) + timedelta(days=4)).replace(day=1)),
    ):
        # A window that a faster clock has already opened is never reopened.
        renews, used = counts.windows.get(name, (0, 0))
        found.append(Window(name, limit, used, renews) if renews > now else Window(name, limit, 0, end.timestamp()))
    return found


def earliest_call(counts: Counts, budget: Budget, now: float) -> float:
    """When the next call may be made. Raises Spent if a window has none left."""
    current = windows(counts, budget, now)
    if spent := [window for window in current if window.limit and window.used >= window.limit]:
        last = max(spent, key=lambda window: window.renews)
        shared = f" They are shared by the sources with the budget.key {budget.key!r}." if budget.key else ""
        message = f"The {last.name}'s {last.limit} calls are spent; they renew at {iso(last.renews)}.{shared}"
        raise Spent(message, last.renews, f"budget.callsPer{last.name.title()}")
    if counts.closed_until - now > LONGEST_WAIT:
        raise Spent(f"The API says that no calls are left until {iso(counts.closed_until)}.", counts.closed_until)
    closing = [window.renews for window in current if window.limit and window.renews - now < MIDNIGHT_MARGIN]
    paced = [counts.last_call + gap(budget)] if budget.calls_per_minute else []
    return max(now, counts.next_call, counts.closed_until, *paced, *closing)


def why_wait(counts: Counts, now: float) -> str:
    return "The API says that no calls are left." if counts.closed_until > now else "The budget sets the pace."


def count_call(counts: Counts, budget: Budget, now: float) -> Counts:
    used = {window.name: (window.renews, window.used + 1) for window in windows(counts, budget, now)}
    next_call = now + gap(budget) if budget.calls_per_minute else 0
    return counts.model_copy(update={"windows": used, "last_call": now, "next_call": next_call})


def together(counts: Counts, other: Counts, now: float) -> Counts:
    """`counts`, with the calls of `other` added."""
    pairs = zip(windows(counts, Budget(), now), windows(other, Budget(), now), strict=True)
    used = {mine.name: (mine.renews, mine.used + theirs.used) for mine, theirs in pairs}
    times = {name: max(getattr(counts, name), getattr(other, name)) for name in _TIMES}
    return counts.model_copy(update={"windows": used, **times})
