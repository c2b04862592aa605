"""Which rows a run removes. Only a full walk that reached its end sweeps, and a row must be missed twice.

The second time is the walk's own second look, or else the next walk: until then the row is held.
"""

from array import array
from typing import NamedTuple

from pagewalk.dataset.comparison import Changes, Comparison, Cutoff, Missed, Missing, Ruling
from pagewalk.manifest.model import Manifest
from pagewalk.paging import steps
from pagewalk.paging.walk import Ending, Walk
from pagewalk.rows import ids
from pagewalk.run.active import ActiveRun
from pagewalk.run.verdict import Verdict
from pagewalk.sources.state import HeldFor

MASS_REMOVAL = 100
# A run that stops at one of these has done all that it was allowed to do, so an incremental source expires rows.
EXPIRES = ("end", "count_mismatch", "max_pages", "max_records", "budget", "result_cap")
MASS = "it would remove"
EMPTY = "the API gave no records at all (set sweep.allowEmpty if that can be true)"
APPENDED = "what expand.append has gathered could not be fetched again"
HELD_ONLY = "this run removes only the rows that were held before it"


class Hold(NamedTuple):
    why: str
    in_doubt: bool = True  # there is evidence against the walk, which therefore loses its `end`


class Removals:
    def __init__(self, run: ActiveRun, verdict: Verdict) -> None:
        self._run, self._manifest, self._verdict = run, run.manifest, verdict
        self._cutoffs = self._find_cutoffs()
        self._held: dict[str, int] = {}
        self._mass: str | None = None  # if the run as a whole would remove too much
        full = [walk for walk in verdict.walks.values() if walk.query.full]
        self._empty = bool(full) and not (any(walk.counted.fetched for walk in full) or run.manifest.sweep.allow_empty)

    @property
    def are_possible(self) -> bool:
        return bool(self._run.head.version and self._cutoffs)

    def decide(self, comparison: Comparison) -> Changes:
        run, verdict = self._run, self._verdict
        self._cutoffs = self._find_cutoffs()  # bad ids may have taken an `end` away since
        missing = comparison.missing(self._cutoffs)
        by_item = missing.by_item
        count = sum(missed.rows + missed.unlisted for missed in by_item.values())
        mass = f"{MASS} {count} of {run.head.records} rows"
        self._mass = mass if _is_mass_removal(count, run.head.records, run.manifest) else None
        holds = {item: hold for item, missed in by_item.items() if (hold := self._hold(item, missed))}
        wary = {item for item, missed in by_item.items() if item in holds and self._is_wary(missed)}
        rulings: dict[str, Ruling] = {}
        for item, missed in by_item.items():
            walk = verdict.walks.get(item)
            # A second page that repeats a short first one is the end only if believing it would remove nothing.
            if missed.rows and walk and walk.second_repeats_first and not run.manifest.incremental:
                verdict.endings[item] = steps.ignored_position(walk, run.manifest.paging)
            elif item not in holds:
                rulings[item] = "remove"
            else:
                rulings[item] = "hold" if holds[item].why == EMPTY else "remove_if_held"
        changes = missing.rule(rulings, self._unproven(missing, set(rulings) - set(holds)), wary)
        self._held = changes.held
        self._tell(holds, {item for item in wary if by_item[item].unlisted})
        return changes

    def emptied(self) -> set[str]:
        """The items that are gone, and have no row left."""
        return {cutoff.item for cutoff in self._cutoffs}.intersection(self._verdict.gone) - self._held.keys()

    def _hold(self, item: str, missed: Missed) -> Hold | None:
        """Why all that the item misses must wait for another walk."""
        run, walk = self._run, self._verdict.walks.get(item)
        if run.needs_no_proof:
            return None
        if self._empty and missed.rows and not run.held_only:
            return Hold(EMPTY)
        if why := self._mass or (walk and doubt(walk, missed, run.manifest, self._verdict.partitions[item].idless)):
            return Hold(why)
        if run.held_only:
            return Hold(HELD_ONLY, in_doubt=self._empty)
        return Hold(APPENDED, in_doubt=False) if run.manifest.appends and not run.manifest.incremental else None

    def _is_wary(self, missed: Missed) -> bool:
        """Whether unlisted rows wait too. Their record came, so only their number can speak against it."""
        is_mass = _is_mass_removal(missed.rows + missed.unlisted, missed.of_rows, self._manifest)
        return bool(self._mass) or is_mass or self._run.held_only

    def _unproven(self, missing: Missing, items: set[str]) -> list[str]:
        """The keys of the records that a walk of pages has missed only once."""
        manifest, verdict = self._manifest, self._verdict
        if self._run.needs_no_proof or manifest.incremental:
            return []
        paged = [item for item in items.intersection(verdict.walks) if not is_one_look(verdict.walks[item], manifest)]
        gone = {item: set(array("Q", verdict.proofs[item].gone)) for item in paged}
        keys = (pair for pair in missing.records() if pair[0] in gone) if gone else ()
        return [key for item, key in keys if ids.digests([key], bool(manifest.id))[0] not in gone[item]]

    def _tell(self, holds: dict[str, Hold], unlisted: set[str]) -> None:
        """A walk in doubt loses its `end`. One that only waits for a second stays complete."""
        verdict, waiting = self._verdict, {}
        for item in {cutoff.item for cutoff in self._cutoffs}.union(self._held):
            verdict.partitions[item].held = item in self._held
        for item in unlisted.intersection(self._held, verdict.walks):
            verdict.partitions[item].changes.stays_for = verdict.walks[item].query.first_run
        for item, count in self._held.items():
            proof = verdict.proofs[item]
            why, in_doubt = holds.get(item) or Hold(proof.lacking, in_doubt=proof.found)
            if in_doubt and (item not in verdict.walks or verdict.endings[item].reason == "end"):
                verdict.endings[item] = Ending(reason="sweep_held", message=self._kept(count, why, item in unlisted))
            else:
                waiting[item] = why
        if self._held:
            self._run.head.held_for = self._held_for(holds, unlisted)
        if waiting:
            count = sum(self._held[item] for item in waiting)
            verdict.note = self._kept(count, next(iter(waiting.values())), not unlisted.isdisjoint(waiting))

    def _held_for(self, holds: dict[str, Hold], unlisted: set[str]) -> HeldFor:
        if self._empty:
            return "empty"
        if not unlisted.isdisjoint(self._held):
            return "unlisted"
        return "mass" if any(hold.why.startswith(MASS) for hold in holds.values()) else "missed_once"

    def _kept(self, count: int, why: str, unlisted: bool) -> str:
        rows = "1 row that seems gone was" if count == 1 else f"{count} rows that seem gone were"
        if self._empty:
            way_out = "No run that finds no records removes a row, unless you confirm the removal"
            way_out += f" (--force-held {self._run.report.run})."
        else:
            walk = "full walk" if self._manifest.changes and not unlisted else "walk"
            way_out = f"{'It goes' if count == 1 else 'They go'} if the next {walk} agrees"
            way_out += ", or if you confirm the removal (--force)."
        if unlisted and self._manifest.expand:
            way_out += " To keep the rows that a record no longer lists, as for a time series, set expand.append."
        return f"{rows} kept, because {why}. {way_out}"

    def _find_cutoffs(self) -> list[Cutoff]:
        """For each item that may lose rows, what counts as missing."""
        run, walks = self._run, self._verdict.walks
        reasons = {item: ending.reason for item, ending in self._verdict.endings.items()}
        # Rows from before the source had a forEach stay until every item has replaced them.
        finished = run.checkpoint.stop is None and set(reasons.values()) <= {"end"}
        gone = [Cutoff(item, run=run.state.number) for item in self._verdict.gone if item or finished]
        if incremental := self._manifest.incremental:
            expiry = run.backend.clock.now() - incremental.expiry.total_seconds()
            fetched = any(walk.this_run.fetched for walk in walks.values())
            return gone + [Cutoff(item, time=expiry) for item in walks if fetched and reasons[item] in EXPIRES]
        swept = (item for item, walk in walks.items() if walk.query.full and reasons[item] == "end")
        return gone + [Cutoff(item, run=walks[item].query.first_run) for item in swept]


def is_one_look(walk: Walk, manifest: Manifest) -> bool:
    """Whether one reply was the whole list, so that no row can have slipped past it."""
    if manifest.windows:
        return False
    return not manifest.paging.is_paged or (walk.total_confirms and walk.counted.fetched == walk.last.length)


def doubt(walk: Walk, missed: Missed, manifest: Manifest, idless_before: int) -> str | None:
    """Why this walk's word alone is not enough to remove what it missed."""
    count = missed.rows + missed.unlisted
    if _is_mass_removal(count, missed.of_rows, manifest):
        return f"{MASS} {count} of {missed.of_rows} rows"
    if manifest.incremental or not missed.rows:
        return None
    if not walk.total_confirms:
        last, longest = walk.last, walk.counted.longest
        if walk.evidence.troubled:
            return "a reply reported an error, or had status 202"
        if last.reply == "blank":
            return "the walk ended on a blank page"
        if last.reply != "records" and last.length == longest and 0 < longest < missed.records:
            return "the walk ended right after a full page and missed more than a page of rows"
    if manifest.paging.may_have_shifted(walk):
        return "rows may have shifted between pages while the walk was paused"
    if walk.counted.idless > idless_before:
        return "more records lacked an id than in the walk before"
    if manifest.for_each and not walk.counted.fetched:
        return "the walk found nothing"
    return None


def _is_mass_removal(missing: int, rows: int, manifest: Manifest) -> bool:
    return missing > MASS_REMOVAL and missing > rows * manifest.sweep.max_fraction
