"""Counts each call before it is sent, in one conditional write. A count may be wasted, but no call goes uncounted."""

from collections.abc import Callable
from random import random
from threading import Lock
from typing import Any

from pagewalk.backends.ports import Backend, Stale
from pagewalk.budget import counters, key_limits
from pagewalk.budget.windows import Counts, Spent, count_call, earliest_call, gap, is_counted, why_wait, windows
from pagewalk.expressions.dates import iso
from pagewalk.http.retry import LONG_WAIT, Wait
from pagewalk.manifest.model import Budget
from pagewalk.sources.registry import SavedSource


class Meter:
    def __init__(self, backend: Backend, budget: Budget, name: str, look: Callable[[], Budget] | None = None) -> None:
        """`name` is the source's `meter`, which a budget.key overrides. After a notice, `look` gives the budget."""
        self._backend = backend
        self._budget = budget
        self._name = name
        self._look = look or (lambda: budget)
        self._noticed: tuple[str, int] | None = None  # the last notice that was acted on
        self._known: tuple[Counts, str | None] | None = None  # as this meter last wrote them
        self._sent = 0.0
        self.left: int | None = None  # in the tightest window, as of the last call
        self._lock = Lock()

    @property
    def is_paced(self) -> bool:
        return bool(self._budget.calls_per_minute)

    def admit(self) -> None:
        """Returns when one call may be sent. Raises Spent, or Wait if that is long from now."""
        clock = self._backend.clock
        with self._lock:
            while True:
                counts, revision = self._known or self._read()
                now = clock.now()
                # The write takes time too, so the pace also counts from when this worker's last call left.
                start = max(earliest_call(counts, self._budget, now), self._sent + gap(self._budget))
                if start - now > LONG_WAIT:
                    self._known = None
                    raise Wait(start, why_wait(counts, now))
                if start > now:
                    clock.wait(start - now, why_wait(counts, now))
                elif not is_counted(self._budget) or self._count(counts, revision, now):
                    return

    def close(self, until: float) -> None:
        """The API says that it has no calls left until then."""
        counters.change(self._backend, self._group, lambda counts: {"closed_until": max(counts.closed_until, until)})

    def renewal(self) -> float | None:
        """When calls renew, if none is left."""
        try:
            earliest_call(self._read()[0], self._budget, self._backend.clock.now())
        except Spent as spent:
            return spent.until
        return None

    def standing(self) -> tuple[Counts, Budget]:
        """The counts, and the limits in force."""
        return self._read()[0], self._budget

    def usage(self) -> dict[str, Any]:
        """Calls used and left in each window. A source with no key and no such limit is not counted, and has none."""
        found = windows(self._read()[0], self._budget, self._backend.clock.now()) if is_counted(self._budget) else []
        return {
            "key": self._budget.key,
            "maxCallsPerRun": self._budget.max_calls_per_run or None,
            "callsPerMinute": self._budget.calls_per_minute or None,
            "windows": [
                {
                    "window": window.name,
                    "limit": window.limit or None,
                    "used": window.used,
                    "left": max(window.limit - window.used, 0) if window.limit else None,
                    "renews": iso(window.renews),
                }
                for window in found
            ],
        }

    def _count(self, counts: Counts, revision: str | None, now: float) -> bool:
        clock = self._backend.clock
        counts = count_call(counts, self._budget, now)
        counted = counters.write(self._group, counts, revision)
        self._known = None
        try:
            self._backend.table.write(counted)
        except Stale:
            clock.sleep(random() * 0.02)
            return False
        self._known, self._sent = (counts, counted.revision), clock.now()
        limited = (window for window in windows(counts, self._budget, now) if window.limit)
        self.left = min((window.limit - window.used for window in limited), default=None)
        # A write slow enough to cross midnight has counted the call in the wrong window.
        return all(self._sent < renews for renews, _ in counts.windows.values())

    @property
    def _group(self) -> str:
        return counters.group_of(self._budget.key, self._name)

    def _read(self) -> tuple[Counts, str | None]:
        while True:
            counts, revision = counters.read(self._backend.table, group := self._group)
            if self._noticed != (group, counts.notices):
                self._budget = key_limits.in_force(self._backend.table, self._look())
                self._noticed = group, counts.notices
            if group == self._group:  # or else the source has been given another key
                return counts, revision


def of(backend: Backend, stored: SavedSource) -> Meter:
    return Meter(backend, stored.source.budget, stored.meter)
