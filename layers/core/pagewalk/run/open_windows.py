"""The open walks of a source with date windows. Each is one window's; a partition's outcome is the sum of its own."""

from collections.abc import Callable

from pagewalk.client.caller import Caller
from pagewalk.paging.steps import too_many_pages
from pagewalk.paging.walk import Ending, Walk
from pagewalk.partitions.plan import Planned
from pagewalk.partitions.state import Outcome, Proof, line
from pagewalk.partitions.windows import WindowedWalk
from pagewalk.run.active import ActiveRun
from pagewalk.run.open_walks import OpenWalk, OpenWalks
from pagewalk.sources.run_state import SavedWalk

MAX_GIVEN_UP = 10  # in one run, while no window is answered
NO_PROOF = Proof(lacking="a record can move to a window that the walk has passed")


class OpenWindows(OpenWalks):
    def __init__(self, run: ActiveRun, caller: Caller, calls_left: Callable[[], int | None]) -> None:
        super().__init__(run, caller, calls_left)
        self._wholes = {  # by place in the plan
            place: (self._plan.at(place), WindowedWalk(run.manifest, walk))
            for place, walk in run.checkpoint.windowed.items()
        }

    @property
    def all_ended(self) -> bool:
        return self._plan.is_empty and not self._wholes

    def calls_left(self) -> int | None:
        """A partition's windows share its maxPages."""
        limit = self._paging.max_pages
        limits = [super().calls_left(), *(limit - self._pages(place) for place in self._wholes if limit)]
        return min((each for each in limits if each is not None), default=None)

    def open_next(self) -> OpenWalk | None:
        return next(filter(None, map(self._open_window, list(self._wholes))), None) or super().open_next()

    def stop_all(self, stop: Ending | None) -> None:
        for place in list(self._wholes):
            assert stop
            self._interrupt(place, stop)

    def flush(self) -> None:
        super().flush()
        self._run.checkpoint.windowed = {place: whole.walk for place, (_, whole) in self._wholes.items()}

    def _take_up(self, place: int, planned: Planned) -> OpenWalk | None:
        suspended = planned.partition.suspended
        self._add_whole(place, planned, suspended.resume() if suspended else self._new_walk(planned))
        self._close_if_done(place)
        return self._open_window(place) if place in self._wholes else None

    def _add_whole(self, place: int, planned: Planned, walk: Walk) -> None:
        may_remove = planned.partition.held and walk.query.full
        self._wholes[place] = planned, WindowedWalk(self._run.manifest, walk, catch_up=may_remove)

    def _open_window(self, place: int) -> OpenWalk | None:
        planned, whole = self._wholes[place]
        if not (part := whole.next_walk(self._run.backend.clock.now())):
            return None
        if part.this_run.resumed:
            return self._resume(place, planned, part)
        return self._open(SavedWalk(entry=place, walk=part), planned, b"")

    def _restart(self, current: OpenWalk, why: str) -> None:
        self._drop(current)
        self._wholes[current.saved.entry][1].begin_again(current.saved.walk)
        self._run.report.warn([why])

    def _after_page(self, current: OpenWalk) -> None:
        place, part, report = current.saved.entry, current.saved.walk, self._run.report
        planned, whole = self._wholes[place]
        if whole.must_halve(part):
            self._drop(current)
            self._run.staging.will_come_again(planned.partition.item, part.query.window)
            whole.halve(part)
        elif part.ending and self._interrupts(part.ending, planned, whole.walk):
            return self._interrupt(place, part.ending)
        elif part.ending:
            self._drop(current)
            whole.finish(part, current.reader.seen.digest_of_ids())
            report.warn([*filter(None, [current.reader.warning]), *whole.warnings()])
        if current.is_dropped:
            self.longest = max(self.longest, part.this_run.pages)
        if whole.walk.dates and not self._run.manifest.for_each:
            report.progress = whole.walk.dates.share
        if whole.walk.ending:
            return self._close_whole(place)
        self._close_if_done(place)
        if place in self._wholes and (stop := too_many_pages(self._pages(place), self._paging)):
            self._interrupt(place, stop)
        return None

    def _interrupts(self, ending: Ending, planned: Planned, whole: Walk) -> bool:
        """After a failed call the other windows would likely fail too. One that has failed for runs is passed over."""
        turns, this_run = planned.partition.turns, whole.this_run
        blocks_the_rest = turns.stuck and not this_run.windows and this_run.given_up < min(turns.misses, MAX_GIVEN_UP)
        return ending.reason == "max_pages" or (ending.reason == "call_failed" and not blocks_the_rest)

    def _pages(self, place: int) -> int:
        walks = [self._wholes[place][1].walk, *(current.saved.walk for current in self._open_at(place))]
        return sum(walk.this_run.pages for walk in walks)

    def _open_at(self, place: int) -> list[OpenWalk]:
        return [current for current in self.open if current.saved.entry == place]

    def _interrupt(self, place: int, ending: Ending) -> None:
        (planned, whole), parts = self._wholes[place], self._open_at(place)
        kept = whole.interrupt([current.saved.walk for current in parts], ending)
        this_run, partition = whole.walk.this_run, planned.partition
        failed = ending.reason == "call_failed" or any(current.saved.tries.used for current in parts)
        # If what it tried next fails too, the window that it gave up or began again was not at fault.
        if this_run.got_anything or not (this_run.given_up or (failed and this_run.restarted)):
            seen = next((current.reader.seen.dump() for current in parts if current.saved.walk is kept), b"")
            partition.suspended, partition.seen = whole.walk, seen
        if this_run.pages or failed:
            self._leave(place, Outcome(partition=partition, walk=whole.walk))
        else:  # it never got to make a call, so what is kept of its partition stands
            self._leave(place, None)

    def _close_if_done(self, place: int) -> None:
        planned, whole = self._wholes[place]
        if self._open_at(place):
            return
        whole.end_if_done(self._run.backend.clock.now())
        this_run, is_old = whole.walk.this_run, whole.walk.query.first_run < self._run.state.number
        if whole.walk.ending and whole.walk.ending.reason == "call_failed" and is_old and not this_run.got_anything:
            # Such a run would have failed, and kept nothing: the next would meet the same window again.
            self._add_whole(place, planned, walk := self._new_walk(planned))
            walk.this_run.restarted, walk.this_run.pages = True, this_run.pages
            self._close_if_done(place)
        elif whole.walk.ending:
            self._close_whole(place)

    def _close_whole(self, place: int) -> None:
        planned, whole = self._wholes[place]
        planned.partition.suspended, planned.partition.seen = None, b""
        self._run.report.warn(whole.warnings())
        self._leave(place, Outcome(partition=planned.partition, walk=whole.walk, proof=NO_PROOF))

    def _leave(self, place: int, outcome: Outcome | None) -> None:
        for current in self._open_at(place):
            self._drop(current)
        del self._wholes[place]
        if outcome:
            self._run.outcomes.append(line(outcome))
