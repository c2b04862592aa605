"""The walks that a run has under way: opened from the plan, stepped on, and closed with an outcome."""

from dataclasses import dataclass
from typing import Any

from pagewalk.client.caller import Caller
from pagewalk.client.page_reader import Page, PageReader
from pagewalk.errors import CallFailed
from pagewalk.http.retry import Tries
from pagewalk.paging import steps
from pagewalk.paging.seen import Seen
from pagewalk.paging.walk import Ending
from pagewalk.partitions.plan import Plan
from pagewalk.partitions.state import Outcome, PartitionState, line
from pagewalk.run.active import ActiveRun
from pagewalk.sources.run_state import SavedWalk

MAX_SEEN_FILES = 16
# After a pause this long, a page walk is no more to be trusted than one that spanned two runs.
LONG_PAUSE = 3600


@dataclass(eq=False)
class OpenWalk:
    saved: SavedWalk  # its part of the checkpoint
    partition: PartitionState
    value: Any  # the item
    reader: PageReader


class OpenWalks:
    def __init__(self, run: ActiveRun, caller: Caller) -> None:
        self._run, self._caller, self._paging = run, caller, run.manifest.paging
        self._plan = Plan(run.backend.blobs, run.checkpoint)
        self._files = 0
        self.open: list[OpenWalk] = []
        self.longest = 0  # in pages, of those that have ended
        for saved in run.checkpoint.walks:
            planned = self._plan.at(saved.entry)
            seen = b"".join(run.backend.blobs.fetch(key).read_bytes() for key in saved.seen)
            self._open(saved, planned.partition, planned.value, seen)

    @property
    def all_ended(self) -> bool:
        return not self.open and self._plan.is_empty

    def open_next(self) -> OpenWalk | None:
        while not self._plan.is_empty:
            place, planned = self._plan.take()
            partition = planned.partition
            if planned.gone:
                self._run.outcomes.append(line(Outcome(partition=partition)))
            elif partition.suspended and self._paging.resume:
                # Retries of a position that keeps failing could leave no budget for starting again.
                tries = Tries(failed=partition.turns.misses if partition.turns.stuck else 0)
                saved = SavedWalk(entry=place, walk=partition.suspended.resume(), tries=tries)
                return self._open(saved, partition, planned.value, partition.seen)
            else:
                return self._begin(place, partition, planned.value)
        return None

    def step_past(self, current: OpenWalk, page: Page) -> None:
        run, walk = self._run, current.saved.walk
        resumed = walk.this_run.resumed
        current.reader.step_past(page)
        current.saved.tries, run.state.takeovers = Tries(), 0
        run.report.count(page.tally)
        run.report.total = None if run.manifest.for_each else walk.totals.trusted
        self._after_answer(current, resumed)

    def fail(self, current: OpenWalk, failure: CallFailed) -> None:
        current.reader.fail(failure)
        self._after_answer(current, current.saved.walk.this_run.resumed)

    def stop_all(self, stop: Ending | None) -> None:
        for current in list(self.open):
            walk = current.saved.walk
            walk.ending = stop
            if walk.this_run.pages or walk.this_run.restarted or current.saved.tries.used:
                self._close(current)
        self.open = []  # the others never got to make a call, so what is kept of their partitions stands

    def flush(self) -> None:
        """Stores the ids that each walk has met since the last checkpoint, and puts the walks in the next."""
        run = self._run
        run.checkpoint.walks = [current.saved for current in self.open]
        for current in self.open:
            saved = current.saved
            if len(saved.seen) >= MAX_SEEN_FILES:
                saved.seen, saved.seen_bytes = [], 0
            if new := current.reader.seen.dump(skip=saved.seen_bytes):
                self._files += 1
                saved.seen.append(run.lock.scratch.store(f"{run.folder}seen/{run.lock.fence}-{self._files}", [new]))
                saved.seen_bytes += len(new)

    def _begin(self, place: int, partition: PartitionState, value: Any) -> OpenWalk:
        walk = partition.begin_walk(self._run.manifest, self._run.state.number, self._run.backend.clock.now())
        return self._open(SavedWalk(entry=place, walk=walk), partition, value, b"")

    def _open(self, saved: SavedWalk, partition: PartitionState, value: Any, seen: bytes) -> OpenWalk:
        if self._run.state.force and not saved.walk.counted.pages:
            saved.walk.listed = None
        reader = PageReader(self._run.manifest, self._caller, saved.walk, Seen(seen), partition.item, value)
        self.open.append(OpenWalk(saved, partition, value, reader))
        return self.open[-1]

    def _after_answer(self, current: OpenWalk, resumed: bool) -> None:
        saved, walk, now = current.saved, current.saved.walk, self._run.backend.clock.now()
        walk.this_run.spanned |= saved.answered is not None and now - saved.answered > LONG_PAUSE
        saved.answered = now
        if resumed and steps.position_expired(walk, self._paging, current.partition.turns.stuck):
            self._restart(current)
        elif walk.ending:
            self.longest = max(self.longest, walk.this_run.pages)
            self._close(current)

    def _restart(self, current: OpenWalk) -> None:
        self.open.remove(current)
        this_run = self._begin(current.saved.entry, current.partition, current.value).saved.walk.this_run
        # The wasted page counts, so that maxPages does not stop the new walk at the same place.
        this_run.restarted, this_run.pages = True, current.saved.walk.this_run.pages
        self._run.report.warn(["The API did not accept the saved position, so the walk tried its first page."])

    def _close(self, current: OpenWalk) -> None:
        self.open.remove(current)
        partition, walk, reader = current.partition, current.saved.walk, current.reader
        assert walk.ending
        self._run.report.warn([reader.warning] if reader.warning else [])
        failed = walk.ending.reason == "call_failed" or current.saved.tries.used
        # If the first page fails too, the saved position was not at fault.
        if not (walk.this_run.restarted and not walk.counted.pages and failed):
            suspend = self._paging.resume and steps.can_resume(walk)
            partition.suspended, partition.seen = (walk, reader.seen.dump()) if suspend else (None, b"")
        self._run.outcomes.append(line(Outcome(partition=partition, walk=walk)))
