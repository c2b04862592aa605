"""Applies the verdict's rules to a run's walks: what each may remove, and what is remembered of it."""

from collections.abc import Sequence

from pagewalk.dataset.ledger import Cut, Ledger, Ruling
from pagewalk.harvest.plan import Memory
from pagewalk.harvest.progress import Run
from pagewalk.harvest.work import Outcome
from pagewalk.manifest.model import Manifest
from pagewalk.walk import steps, verdict
from pagewalk.walk.position import Ending, Walk
from pagewalk.walk.verdict import Stake

NO_USABLE_RECORDS = Ending(
    reason="no_usable_records",
    message="Records came, but none had its id and mandatory fields. Check the paths of id and fields.",
)
EMPTY = "the API gave no records at all (set sweep.allowEmpty if that can be true)"


class Judge:
    def __init__(self, manifest: Manifest, run: Run, outcomes: Sequence[Outcome], now: float) -> None:
        self._manifest = manifest
        self._run = run
        self._now = now
        self._memories = {outcome.memory.item: outcome.memory for outcome in outcomes}
        self._gone = [outcome.memory.item for outcome in outcomes if outcome.walk is None]
        self._walks = {outcome.memory.item: outcome.walk for outcome in outcomes if outcome.walk}
        self.endings = {item: _ending(walk) for item, walk in self._walks.items()}
        self._held: dict[str, int] = {}

    @property
    def all_failed(self) -> bool:
        failures = [verdict.has_failed(walk, self.endings[item]) for item, walk in self._walks.items()]
        return bool(failures) and all(failures) and not self._gone

    @property
    def cut_off(self) -> bool:
        """A limit stopped a walk that was under way."""
        walks = self._walks.items()
        return any(walk.pages and self.endings[item].reason in ("budget", "max_pages") for item, walk in walks)

    def check_ids(self, ledger: Ledger) -> list[str]:
        """Most duplicates only show when a walk's pages are put together. Returns warnings."""
        walks = self._walks.items()
        if resumed := [Cut(item, run=walk.first_run) for item, walk in walks if walk.first_run < self._run.number]:
            ledger.share_ids_with(resumed)
        manifest, duplicates, warnings = self._manifest, ledger.duplicates(), []
        for item, walk in self._walks.items():
            walk.duplicates += duplicates.get(item, 0)
            if suspended := self._memories[item].suspended:
                suspended.duplicates = walk.duplicates
            if self.endings[item].reason in ("end", "count_mismatch") and (ending := verdict.bad_ids(walk)):
                # In a feed of events the later record rightly wins.
                if manifest.paging.trust_end or manifest.incremental or manifest.changes:
                    warnings.append(ending.message)
                else:
                    way_out = f" If the later record should win, set {manifest.trust_key}."
                    self.endings[item] = Ending(reason=ending.reason, message=ending.message + way_out)
        return warnings

    def cuts(self, stopped: bool) -> list[Cut]:
        """For each item that may lose rows, what counts as missing."""
        reasons = {item: ending.reason for item, ending in self.endings.items()}
        # Rows from before the source had a forEach stay until every item has replaced them.
        finished = not stopped and set(reasons.values()) <= {"end"}
        cuts = [Cut(item, run=self._run.number) for item in self._gone if item or finished]
        if incremental := self._manifest.incremental:
            expiry = self._now - incremental.expiry.total_seconds()
            fetched = any(walk.run_fetched for walk in self._walks.values())
            return cuts + [Cut(item, time=expiry) for item in reasons if fetched and reasons[item] in verdict.EXPIRES]
        swept = (item for item, walk in self._walks.items() if walk.full and reasons[item] == "end")
        return cuts + [Cut(item, run=self._walks[item].first_run) for item in swept]

    def sweep(self, ledger: Ledger, cuts: list[Cut], rows: int) -> None:
        """`rows` is the size of the dataset before the run."""
        stakes = ledger.stakes(cuts)
        missing = sum(stake.missing for stake in stakes.values())
        mass = (
            f"it would remove {missing} of {rows} rows"
            if verdict.is_mass_removal(missing, rows, self._manifest)
            else None
        )
        full = [walk for walk in self._walks.values() if walk.full]
        empty = bool(full) and not any(walk.fetched for walk in full) and not self._manifest.sweep.allow_empty
        rulings: dict[str, Ruling] = {}
        doubts: dict[str, str] = {}
        for item, stake in stakes.items():
            walk = self._walks.get(item)
            if walk and verdict.may_be_ignored(walk) and not self._manifest.incremental:
                self.endings[item] = steps.ignored_position(walk, self._manifest.paging)
            elif self._run.force:
                rulings[item] = "remove"
            elif empty:
                rulings[item], doubts[item] = "hold", EMPTY
            elif doubt := mass or (walk and self._doubt(item, walk, stake)):
                rulings[item], doubts[item] = "witness", doubt
            else:
                rulings[item] = "remove"
        self._held = ledger.rule(rulings)
        for item, count in self._held.items():
            if item in self._gone or self.endings[item].reason == "end":
                self.endings[item] = _held(count, doubts[item])

    def remember(self, memories: dict[str, Memory], cuts: list[Cut], round_: int) -> None:
        cut = {each.item for each in cuts}
        for item in self._gone:
            memories[item] = self._memories[item]
            if item in cut and item not in self._held:
                del memories[item]
        for item, walk in self._walks.items():
            memory = memories[item] = self._memories[item]
            reason = self.endings[item].reason
            memory.run, memory.finished = self._run.number, reason == "end"
            further_on = memory.finished or (memory.suspended and walk.run_pages and not walk.restarted)
            memory.misses = 0 if further_on else memory.misses + 1
            memory.end_turn(round_)
            memory.listed = walk.listed
            if walk.full and reason in ("end", "sweep_held"):
                memory.idless = walk.idless
            if memory.finished and self._manifest.changes:
                self._move_offset(memory, walk)

    def remember_failure(self, memories: dict[str, Memory], round_: int) -> None:
        """Nothing was published, so nothing that the walks learnt may be kept."""
        for item in self._walks:
            memory = memories.setdefault(item, Memory(item=item))
            memory.run, memory.finished, memory.misses = self._run.number, False, memory.misses + 1
            memory.end_turn(round_)

    def _move_offset(self, memory: Memory, walk: Walk) -> None:
        if verdict.may_be_ignored(walk) and not walk.total_agrees:
            return  # a second walk would be shown the same one page
        newest = None if walk.newest is None else min(walk.newest, walk.started)
        reached = max(time for time in (memory.offset, newest, walk.since) if time is not None)
        seconded, memory.proposed = memory.proposed, None
        if verdict.may_have_missed(walk, self._manifest):
            memory.proposed = reached
            if seconded is None:
                return
            reached = min(reached, seconded)
        memory.offset = reached
        memory.full_at = walk.started if walk.full else memory.full_at

    def _doubt(self, item: str, walk: Walk, stake: Stake) -> str | None:
        if self._manifest.incremental:
            mass = verdict.is_mass_removal(stake.missing, stake.rows, self._manifest)
            return f"{stake.missing} of {stake.rows} rows expired at once" if mass else None
        return verdict.doubt(walk, stake, self._manifest, self._memories[item].idless)


def _ending(walk: Walk) -> Ending:
    assert walk.ending
    return NO_USABLE_RECORDS if walk.fetched and not walk.usable else walk.ending


def _held(count: int, doubt: str) -> Ending:
    way_out = (
        "Run with --force to remove them." if doubt == EMPTY else "They go if the next walk agrees, or with --force."
    )
    rows = "1 row that seems gone was" if count == 1 else f"{count} rows that seem gone were"
    return Ending(reason="sweep_held", message=f"{rows} kept, because {doubt}. {way_out}")
