"""Saves a run's work, so that another worker can go on from it."""

from pagewalk.run.active import ActiveRun
from pagewalk.run.open_walks import OpenWalks
from pagewalk.sources.report import Report
from pagewalk.sources.state import State

# Checkpoints start close together and spread out, so that the work at risk stays a small share of the work done.
CHECKPOINT_SECONDS = (2, 10)
CHECKPOINT_SHARE = 0.4


class Checkpoints:
    def __init__(self, run: ActiveRun, walks: OpenWalks) -> None:
        self._run, self._walks, self._clock = run, walks, run.backend.clock
        self._began = self._saved = self._clock.now()
        self._saved_report: Report | None = None
        self._stepped = self._began  # when it last took a page
        self._usual_wait: float = CHECKPOINT_SECONDS[0] / 2

    def save_if_due(self, waiting_for: str = "") -> None:
        """After each page, and during each wait. It also shows the report to whoever watches."""
        report, now, (shortest, longest) = self._run.report, self._clock.now(), CHECKPOINT_SECONDS
        # A run that waits between its pages is checkpointed while it waits, so that its report says for what.
        wait_ended = bool(report.message) and not waiting_for
        report.message = waiting_for
        self._run.worker.watch(report)
        interval = min(max((now - self._began) * CHECKPOINT_SHARE, shortest), longest)
        is_due = self._is_held_up(now, bool(waiting_for)) or now - self._saved >= interval
        if is_due and report != self._saved_report and not wait_ended:
            self.save()
            self._saved, self._saved_report = self._clock.now(), report.model_copy()

    def _is_held_up(self, now: float, is_waiting: bool) -> bool:
        """A wait of twice the longest so far is shown at once. An API that is always slow thus costs no more writes."""
        if not is_waiting:
            self._usual_wait, self._stepped = max(self._usual_wait, now - self._stepped), now
        elif now - self._stepped >= 2 * self._usual_wait:
            self._usual_wait = now - self._stepped
            return True
        return False

    def save(self, charged: int | None = None) -> None:
        self._walks.flush()
        save(self._run, charged)


def save(run: ActiveRun, charged: int | None = None) -> None:
    """Stores the files first, then the one write that makes them count."""
    run.staging.flush()
    run.checkpoint.outcomes, run.checkpoint.columns = run.outcomes.flush(), run.mapper.columns
    mine = run.state.model_copy(deep=True)

    def edit(state: State) -> None:
        # Users may have cancelled or forced the run meanwhile, and the run's budget keeps its own count.
        theirs = state.run
        assert theirs
        state.run = mine.model_copy(
            update={"cancelled": theirs.cancelled, "force": theirs.force, "held_only": theirs.held_only}
        )
        state.run.charged = theirs.charged if charged is None else charged
        state.run.wake_at = theirs.wake_at if theirs.cancelled else mine.wake_at

    run.lock.change(edit)
