"""A run's work so far: the plan, the open walks, the staged rows and the finished walks, and how to save them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from pagewalk.client.caller import Caller, Reply, Tries
from pagewalk.dataset import keys, versions
from pagewalk.dataset.stage import Series, encode
from pagewalk.harvest import limits, plan
from pagewalk.harvest.hold import Hold
from pagewalk.harvest.lane import Lane
from pagewalk.harvest.plan import Entry, Memory
from pagewalk.harvest.progress import Progress, Track
from pagewalk.harvest.state import State
from pagewalk.manifest import checks
from pagewalk.manifest.digest import digest
from pagewalk.manifest.model import Manifest
from pagewalk.rows.mapper import Mapper, Row
from pagewalk.rows.tally import Tally
from pagewalk.walk.position import Walk
from pagewalk.walk.seen import Seen
from pagewalk.walk.verdict import can_resume

MAX_SEEN_FILES = 16
# After a pause this long, a page walk is no more to be trusted than one that spanned two runs.
LONG_PAUSE = 3600


class Outcome(BaseModel):
    """How one item's walk stopped. An item that is gone has no walk."""

    memory: Memory
    walk: Walk | None = None


class Work:
    def __init__(self, hold: Hold, manifest: Manifest) -> None:
        assert hold.state.run
        run = hold.state.run.model_copy(deep=True)
        self.hold = hold
        self.manifest = manifest
        self.run = run
        self.report = run.report
        self._folder = keys.work(hold.state.id, run.number)
        self.progress = run.progress if run.progress and run.progress.digest == digest(manifest) else self._begin()
        self.marks = Series(hold.scratch, f"{self._folder}marks/", hold.fence, self.progress.staged.mark_files)
        self.values = Series(hold.scratch, f"{self._folder}values/", hold.fence, self.progress.staged.value_files)
        self._outcomes = Series(hold.scratch, f"{self._folder}outcomes/", hold.fence, self.progress.outcomes)
        self.mapper = Mapper(manifest, self.progress.columns, self.progress.coverage)
        self._open: dict[Lane, tuple[Track, Entry]] = {}
        self._unopened = self.progress.tracks
        self._files = 0

    @property
    def exhausted(self) -> bool:
        return not (self._open or self._unopened or self.progress.next_entry < self.progress.plan_size)

    def open_lanes(self, caller: Caller) -> list[Lane]:
        while self._unopened:
            track = self._unopened.pop(0)
            saved = b"".join(self.hold.backend.blobs.fetch(key).read_bytes() for key in track.seen)
            self._enter(caller, track, plan.entry_at(self._plan(), track.entry)[0], saved)
        return list(self._open)

    def open_next(self, caller: Caller) -> Lane | None:
        """The walk of the plan's next item."""
        while (start := self.progress.next_entry) < self.progress.plan_size:
            entry, self.progress.next_entry = plan.entry_at(self._plan(), start)
            memory = entry.memory
            if entry.gone:
                self._outcomes.append(plan.line(Outcome(memory=memory)))
            elif memory.suspended and self.manifest.paging.resume:
                # Retries of a position that keeps failing could leave no budget for starting again.
                tries = Tries(failed=memory.misses if memory.stuck else 0)
                track = Track(entry=start, walk=memory.suspended.resume(), tries=tries)
                return self._enter(caller, track, entry, memory.seen)
            else:
                return self._enter(caller, self._new_track(start, memory), entry, b"")
        return None

    def tries(self, lane: Lane) -> Tries:
        return self._open[lane][0].tries

    def is_stuck(self, lane: Lane) -> bool:
        return self._open[lane][1].memory.stuck

    def note_answer(self, lane: Lane) -> None:
        track, now = self._open[lane][0], self._now()
        lane.walk.spanned |= track.answered is not None and now - track.answered > LONG_PAUSE
        track.answered = now

    def take(self, lane: Lane, reply: Reply) -> None:
        track, entry = self._open[lane]
        self.count(lane.take(reply, partial(self.stage, item=entry.memory.item)))
        track.tries = Tries()
        self.report.total = None if self.manifest.for_each or lane.walk.totals_ignored else lane.walk.total

    def stage(self, rows: Iterable[Row], item: str) -> None:
        staged = self.progress.staged
        staged.pages += 1
        for lines in encode(rows, item, staged.pages, staged):
            limits.check_rows(staged.rows)
            self.marks.append(lines.marks)
            self.values.append(lines.values)

    def count(self, tally: Tally) -> None:
        report = self.report
        report.fetched += len(tally.keys) + tally.idless
        report.skipped += tally.skipped
        report.duplicates += tally.duplicates + tally.duplicate_items
        report.dropped = dict(Counter(report.dropped) + tally.dropped) if tally.dropped else report.dropped
        report.warn(tally.warnings)
        self.run.takeovers = 0

    def restart(self, lane: Lane, caller: Caller) -> None:
        """Gives up a saved position that no longer works."""
        track, entry = self._open.pop(lane)
        walk = self._enter(caller, self._new_track(track.entry, entry.memory), entry, b"").walk
        # The wasted page counts, so that maxPages does not stop the new walk at the same place.
        walk.restarted, walk.run_pages = True, lane.walk.run_pages
        self.report.warn(["The API did not accept the saved position, so the walk tried its first page."])

    def close(self, lane: Lane) -> None:
        track, entry = self._open.pop(lane)
        memory, walk = entry.memory, lane.walk
        assert walk.ending
        self.report.warn([lane.warning] if lane.warning else [])
        # If the first page fails too, the saved position was not at fault.
        if not (walk.restarted and not walk.pages and (walk.ending.reason == "call_failed" or track.tries.used)):
            suspend = self.manifest.paging.resume and can_resume(walk)
            memory.suspended, memory.seen = (walk, lane.seen.dump()) if suspend else (None, b"")
        self._outcomes.append(plan.line(Outcome(memory=memory, walk=walk)))

    def drop(self, lane: Lane) -> None:
        """For a walk that never got to make a call: what is remembered of its item stands."""
        del self._open[lane]

    def outcomes(self) -> Iterator[Outcome]:
        for file in self._outcomes.files():
            with file.open("rb") as lines:
                yield from map(Outcome.model_validate_json, lines)

    def save(self, charged: int | None = None) -> State:
        """Stores the files first, then the one write that makes them count."""
        progress = self.progress
        progress.staged.mark_files, progress.staged.value_files = self.marks.flush(), self.values.flush()
        progress.outcomes = self._outcomes.flush()
        for lane, (track, _) in self._open.items():
            self._save_seen(track, lane.seen)
        progress.columns = self.mapper.columns
        saved = self.run.model_copy(update={"progress": progress}).model_copy(deep=True)
        assert saved.progress
        saved.progress.tracks = [
            track.model_copy(deep=True) for track in (*(track for track, _ in self._open.values()), *self._unopened)
        ]

        def edit(state: State) -> None:
            assert state.run
            # Users may have cancelled or forced the run meanwhile, and the gate keeps its own count.
            kept = {"cancelled", "force", "charged", *(["wake_at"] if state.run.cancelled else [])}
            theirs = state.run.model_dump(include=kept)
            state.run = saved.model_copy(update=theirs | ({} if charged is None else {"charged": charged}))

        return self.hold.change(edit)

    def _begin(self) -> Progress:
        hold, head = self.hold, self.hold.state.head
        self.report.fetched, self.report.skipped, self.report.duplicates, self.report.dropped = 0, 0, 0, {}
        self.report.warnings = checks.warnings(self.manifest)
        key = f"{self._folder}plan-{hold.fence}"
        size, items = plan.make(hold.scratch, key, self.manifest, head)
        return Progress(
            digest=digest(self.manifest),
            plan=key,
            plan_size=size,
            items=items,
            round=head.round or self.run.number,
            columns=versions.get(hold.backend.table, hold.state.id, head.version).columns if head.version else [],
        )

    def _new_track(self, start: int, memory: Memory) -> Track:
        return Track(entry=start, walk=plan.begin_walk(self.manifest, memory, self.run.number, self._now()))

    def _enter(self, caller: Caller, track: Track, entry: Entry, seen: bytes) -> Lane:
        if self.run.force and not track.walk.pages:
            track.walk.listed = None
        lane = Lane(self.manifest, caller, self.mapper, track.walk, Seen(seen), entry.memory.item, entry.value)
        self._open[lane] = track, entry
        return lane

    def _save_seen(self, track: Track, seen: Seen) -> None:
        if len(track.seen) >= MAX_SEEN_FILES:
            track.seen, track.seen_bytes = [], 0
        if new := seen.dump(skip=track.seen_bytes):
            self._files += 1
            track.seen.append(self.hold.scratch.store(f"{self._folder}seen/{self.hold.fence}-{self._files}", [new]))
            track.seen_bytes += len(new)

    def _plan(self) -> Path:
        return self.hold.backend.blobs.fetch(self.progress.plan)

    def _now(self) -> float:
        return self.hold.backend.clock.now()
