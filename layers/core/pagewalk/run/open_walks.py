"""The walks that a run has under way: opened from the plan, stepped on, and closed with an outcome."""

from collections.abc import Callable
from dataclasses import dataclass

from pagewalk.client.caller import Caller
from pagewalk.client.page_reader import Page, PageReader
from pagewalk.errors import CallFailed
from pagewalk.http.retry import Tries
from pagewalk.paging import steps
from pagewalk.paging.seen import Seen
from pagewalk.paging.walk import Ending, Position, Walk
from pagewalk.partitions.plan import Plan, Planned
from pagewalk.partitions.state import Outcome, line
from pagewalk.run.active import ActiveRun
from pagewalk.run.second_look import SecondLook
from pagewalk.sources.run_state import SavedWalk

MAX_SEEN_FILES = 16
# After a pause this long, a page walk is no more to be trusted than one that spanned two runs.
LONG_PAUSE = 3600
GONE = 410


@dataclass(eq=False)
class OpenWalk:
    saved: SavedWalk  # its part of the checkpoint
    planned: Planned
    reader: PageReader
    second_look: SecondLook | None = None  # once the walk has reached its end
    is_dropped: bool = False

    def upcoming(self) -> list[Position]:
        """The positions that it is sure to need, the next one first."""
        if self.second_look:
            return [position] if (position := self.second_look.position) else []
        manifest, walk = self.reader.manifest, self.saved.walk
        if walk.ending or self.is_dropped:
            return []
        may_stop_early = manifest.is_newest_first and not walk.query.full
        return [walk.position] if may_stop_early else manifest.paging.upcoming(walk)

    def is_same(self, one: Position, other: Position) -> bool:
        paging = self.reader.manifest.paging
        return paging.place(one) == paging.place(other)


class OpenWalks:
    def __init__(self, run: ActiveRun, caller: Caller, calls_left: Callable[[], int | None]) -> None:
        self._run, self._caller, self._paging = run, caller, run.manifest.paging
        self._plan = Plan(run.backend.blobs, run.checkpoint)
        self._calls_left = calls_left
        self._files = 0
        self.open: list[OpenWalk] = []
        self.longest = 0  # in pages, of those that have ended
        for saved in run.checkpoint.walks:
            seen = b"".join(run.backend.blobs.fetch(key).read_bytes() for key in saved.seen)
            current = self._open(saved, self._plan.at(saved.entry), seen)
            if saved.looked:
                self._after_ending(current)

    @property
    def all_ended(self) -> bool:
        return self._plan.is_empty and all(current.second_look for current in self.open)

    def calls_left(self) -> int | None:
        """About how many more calls the open walks can make between them, if there is a limit."""
        return self._calls_left()

    def open_next(self) -> OpenWalk | None:
        while not self._plan.is_empty:
            place, planned = self._plan.take()
            if planned.gone:
                self._run.outcomes.append(line(Outcome(partition=planned.partition)))
            elif opened := self._take_up(place, planned):
                return opened
        return None

    def step_past(self, current: OpenWalk, page: Page) -> None:
        run, walk = self._run, current.saved.walk
        current.saved.tries, run.state.takeovers = Tries(), 0
        if look := current.second_look:
            look.compare(current.reader.as_seen(page, walk.position), page.facts.blank)
            self._after_ending(current)
            return
        resumed = walk.this_run.resumed
        current.reader.step_past(page)
        run.report.count(page.tally)
        run.report.total = None if run.manifest.for_each or run.manifest.windows else walk.totals.trusted
        self._after_answer(current, resumed)

    def fail(self, current: OpenWalk, failure: CallFailed) -> None:
        if look := current.second_look:
            look.fail(failure, self._paging)
            self._after_ending(current)
        elif failure.status == GONE and current.saved.walk.query.token is not None:
            changes = current.planned.partition.changes
            changes.token = changes.proposed_token = None
            self._restart(current, "The API no longer knows the sync token, so a full walk was begun.")
        else:
            current.reader.fail(failure)
            self._after_answer(current, current.saved.walk.this_run.resumed)

    def stop_all(self, stop: Ending | None) -> None:
        for current in list(self.open):
            walk = current.saved.walk
            walk.ending = walk.ending or stop  # one in its second look has reached its end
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

    def _take_up(self, place: int, planned: Planned) -> OpenWalk | None:
        suspended = planned.partition.suspended
        if suspended and self._paging.resume:
            return self._resume(place, planned, suspended.resume())
        return self._begin(place, planned)

    def _resume(self, place: int, planned: Planned, walk: Walk) -> OpenWalk:
        turns = planned.partition.turns
        # Retries of a position that keeps failing could leave no budget for starting again.
        saved = SavedWalk(entry=place, walk=walk, tries=Tries(failed=turns.misses if turns.stuck else 0))
        return self._open(saved, planned, planned.partition.seen)

    def _begin(self, place: int, planned: Planned) -> OpenWalk:
        return self._open(SavedWalk(entry=place, walk=self._new_walk(planned)), planned, b"")

    def _new_walk(self, planned: Planned) -> Walk:
        run = self._run
        return planned.partition.begin_walk(run.manifest, run.state.number, run.backend.clock.now(), planned.full)

    def _drop(self, current: OpenWalk) -> None:
        """Any call that is still in flight for it is then passed over."""
        self.open.remove(current)
        current.is_dropped = True

    def _open(self, saved: SavedWalk, planned: Planned, seen: bytes) -> OpenWalk:
        if self._run.state.force and not saved.walk.counted.pages:
            saved.walk.listed = None
        reader = PageReader(
            self._run.manifest, self._caller, saved.walk, Seen(seen), planned.partition.item, planned.value
        )
        self.open.append(OpenWalk(saved, planned, reader))
        return self.open[-1]

    def _after_answer(self, current: OpenWalk, resumed: bool) -> None:
        saved, walk, now = current.saved, current.saved.walk, self._run.backend.clock.now()
        walk.this_run.spanned |= saved.answered is not None and now - saved.answered > LONG_PAUSE
        saved.answered = now
        if resumed and steps.position_expired(walk, self._paging, current.planned.partition.turns.stuck):
            self._restart(current, "The API did not accept the saved position, so the walk tried its first page.")
        else:
            self._after_page(current)

    def _after_page(self, current: OpenWalk) -> None:
        walk = current.saved.walk
        if walk.ending:
            self.longest = max(self.longest, walk.this_run.pages)
            self._after_ending(current)

    def _after_ending(self, current: OpenWalk) -> None:
        """Closes the walk, unless it has pages to read again."""
        run, walk = self._run, current.saved.walk
        assert walk.ending
        sweeps = walk.query.full and walk.ending.reason == "end" and not run.manifest.incremental
        if sweeps and self._paging.is_paged and not current.second_look:
            partition, seen = current.planned.partition, current.reader.seen
            current.second_look = SecondLook(run, current.saved, partition, seen, self._calls_left())
        if not current.upcoming():
            self._close(current)

    def _restart(self, current: OpenWalk, why: str) -> None:
        self._drop(current)
        this_run = self._begin(current.saved.entry, current.planned).saved.walk.this_run
        # The wasted page counts, so that maxPages does not stop the new walk at the same place.
        this_run.restarted, this_run.pages = True, current.saved.walk.this_run.pages
        self._run.report.warn([why])

    def _close(self, current: OpenWalk) -> None:
        self.open.remove(current)
        partition, walk, reader = current.planned.partition, current.saved.walk, current.reader
        assert walk.ending
        self._run.report.warn([reader.warning] if reader.warning else [])
        failed = walk.ending.reason == "call_failed" or current.saved.tries.used
        # If the first page fails too, the saved position was not at fault.
        if not (walk.this_run.restarted and not walk.counted.pages and failed):
            suspend = self._paging.resume and steps.can_resume(walk)
            partition.suspended, partition.seen = (walk, reader.seen.dump()) if suspend else (None, b"")
        outcome = Outcome(partition=partition, walk=walk)
        if look := current.second_look:
            outcome.proof, outcome.order = look.proof(), look.order
        self._run.outcomes.append(line(outcome))
