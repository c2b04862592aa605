"""Which rows a run removes. Only a full walk that reached its end sweeps, and one in doubt needs a second to agree."""

from pagewalk.dataset.ledger import Changes, Comparison, Cutoff, Missed, Ruling
from pagewalk.manifest.model import Manifest
from pagewalk.paging import steps
from pagewalk.paging.walk import Ending, Walk
from pagewalk.run.active import ActiveRun
from pagewalk.run.verdict import Verdict

MASS_REMOVAL = 100
# A run that stops at one of these has done all that it was allowed to do, so an incremental source expires rows.
EXPIRES = ("end", "count_mismatch", "max_pages", "max_records", "budget", "result_cap")
EMPTY = "the API gave no records at all (set sweep.allowEmpty if that can be true)"


class Removals:
    def __init__(self, run: ActiveRun, verdict: Verdict) -> None:
        self._run, self._manifest, self._verdict = run, run.manifest, verdict
        self._cutoffs = self._find_cutoffs()
        self._held: dict[str, int] = {}

    @property
    def are_possible(self) -> bool:
        return bool(self._run.head.version and self._cutoffs)

    def decide(self, comparison: Comparison) -> Changes:
        """A walk whose rows are held loses its `end`."""
        manifest, verdict = self._manifest, self._verdict
        self._cutoffs = self._find_cutoffs()  # bad ids may have taken an `end` away since
        missing = comparison.missing(self._cutoffs)
        count, rows = sum(missed.rows for missed in missing.by_item.values()), self._run.head.records
        mass = f"it would remove {count} of {rows} rows" if _is_mass_removal(count, rows, manifest) else None
        full = [walk for walk in verdict.walks.values() if walk.query.full]
        empty = bool(full) and not any(walk.counted.fetched for walk in full) and not manifest.sweep.allow_empty
        rulings: dict[str, Ruling] = {}
        doubts: dict[str, str] = {}
        for item, missed in missing.by_item.items():
            walk = verdict.walks.get(item)
            # A second page that repeats a short first one is the end only if believing it would remove nothing.
            if walk and walk.second_repeats_first and not manifest.incremental:
                verdict.endings[item] = steps.ignored_position(walk, manifest.paging)
            elif self._run.forced:
                rulings[item] = "remove"
            elif empty:
                rulings[item], doubts[item] = "hold", EMPTY
            elif reason := mass or (walk and doubt(walk, missed, manifest, verdict.partitions[item].idless)):
                rulings[item], doubts[item] = "remove_if_held", reason
            else:
                rulings[item] = "remove"
        changes = missing.rule(rulings)
        self._held = changes.held
        for item, held in changes.held.items():
            if item not in verdict.walks or verdict.endings[item].reason == "end":
                verdict.endings[item] = _held(held, doubts[item])
        return changes

    def emptied(self) -> set[str]:
        """The items that are gone, and have no row left."""
        return {cutoff.item for cutoff in self._cutoffs}.intersection(self._verdict.gone) - self._held.keys()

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


def doubt(walk: Walk, missed: Missed, manifest: Manifest, idless_before: int) -> str | None:
    """Why this walk's word alone is not enough to remove what it missed."""
    is_mass = _is_mass_removal(missed.rows, missed.of_rows, manifest)
    if manifest.incremental:
        return f"{missed.rows} of {missed.of_rows} rows expired at once" if is_mass else None
    if is_mass:
        return f"the walk missed {missed.rows} of {missed.of_rows} rows"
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


def _held(count: int, doubt: str) -> Ending:
    way_out = (
        "Run with --force to remove them." if doubt == EMPTY else "They go if the next walk agrees, or with --force."
    )
    rows = "1 row that seems gone was" if count == 1 else f"{count} rows that seem gone were"
    return Ending(reason="sweep_held", message=f"{rows} kept, because {doubt}. {way_out}")
