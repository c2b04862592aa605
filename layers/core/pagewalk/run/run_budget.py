"""The one way out to the API: each call of a run passes the deadline, the run's own limit and the shared meter."""

from dataclasses import replace
from threading import Lock

from pagewalk.budget.meter import Meter
from pagewalk.budget.windows import check_run
from pagewalk.http.retry import Wait
from pagewalk.manifest.model import Budget
from pagewalk.run.active import ActiveRun
from pagewalk.run.waiting import Waiter
from pagewalk.sources import registry
from pagewalk.sources.state import State

TIME_TO_CHECKPOINT = 20
RESERVATIONS = 10


class RunBudget:
    def __init__(self, run: ActiveRun, waiter: Waiter) -> None:
        self._run, self._waiter = run, waiter
        self._budget = run.manifest.budget
        self.meter = Meter(replace(run.backend, clock=waiter), self._budget, run.source.meter, self._look)
        self._lock = Lock()
        self._calls = 0  # by this worker
        self._earlier = self._reserved = run.state.charged
        self._closes = None
        if (deadline := run.worker.deadline) is not None and run.manifest.request:
            left = deadline - run.backend.clock.now()
            self._closes = deadline - min(run.manifest.request.timeout + TIME_TO_CHECKPOINT, left / 2)

    @property
    def charged(self) -> int:
        return self._earlier + self._calls

    def admit(self) -> None:
        """Raises Cancelled, Spent or Wait. A worker's first call is never too late, so that it gets somewhere."""
        with self._lock:
            self._waiter.check()
            check_run(self.charged, self._budget)
            now = self._run.backend.clock.now()
            if self._closes is not None and self._calls and now >= self._closes:
                raise Wait(now)
            if (limit := self._budget.max_calls_per_run) and self.charged >= self._reserved:
                self._reserve(min(self.charged + max(limit // RESERVATIONS, 1), limit))
            self.meter.admit()
            self._calls += 1
            self._run.report.calls += 1

    def left(self) -> int | None:
        """About how many more calls the budgets allow, if they set a limit."""
        per_run = self._budget.max_calls_per_run
        limits = (per_run - self.charged if per_run else None, self.meter.left)
        return min((limit for limit in limits if limit is not None), default=None)

    def release(self) -> int:
        """Gives back what was reserved and not used; the caller stores the figure. No call may be in flight."""
        self._reserved = self.charged
        return self.charged

    def _look(self) -> Budget:
        self._waiter.look()
        self._budget = registry.get(self._run.backend.table, self._run.source.id).source.budget
        check_run(self.charged, self._budget)
        return self._budget

    def _reserve(self, calls: int) -> None:
        """Written ahead and in blocks: if this worker dies, its successor takes them all as made."""

        def edit(state: State) -> None:
            assert state.run
            state.run.charged = calls

        self._run.lock.change(edit)
        self._reserved = calls
