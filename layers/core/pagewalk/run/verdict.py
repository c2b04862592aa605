"""How each of a run's walks has ended, and the ending that speaks for the run."""

from typing import Literal

from pagewalk.dataset.comparison import Comparison, Cutoff
from pagewalk.paging.walk import Counted, Ending, Walk
from pagewalk.partitions.state import Outcome
from pagewalk.run.active import ActiveRun

Status = Literal["complete", "partial", "failed"]

BAD_IDS = 10  # more than this many records, and more than one in this many
NO_USABLE_RECORDS = Ending(
    reason="no_usable_records",
    message="Records came, but none had its id and mandatory fields. Check the paths of id and fields.",
)
ALL_DELETED = Ending(
    reason="no_usable_records",
    message="Every record is marked as deleted. Check deleted.path and deleted.equals, or set sweep.allowEmpty.",
    setting="deleted",
)
COVERED_AGAIN = "A record may have slipped by, so the next walk asks again for some or all of this one's."
RESUME_HINT = " The next run starts again from the first page: set paging.resume to let it go on from here."


class Verdict:
    """Its members go by the partition's item."""

    def __init__(self, run: ActiveRun) -> None:
        self._run, self._manifest = run, run.manifest
        outcomes: list[Outcome] = []
        for file in run.outcomes.files():
            with file.open("rb") as lines:
                outcomes += map(Outcome.model_validate_json, lines)
        self.partitions = {outcome.partition.item: outcome.partition for outcome in outcomes}
        self.proofs = {outcome.partition.item: outcome.proof for outcome in outcomes}
        self.orders = {outcome.partition.item: outcome.order for outcome in outcomes if outcome.order}
        self.note = ""  # on held rows, where no ending speaks of them
        self.gone = [outcome.partition.item for outcome in outcomes if outcome.walk is None]
        self.walks = {outcome.partition.item: outcome.walk for outcome in outcomes if outcome.walk}
        self.endings = {item: _ending(walk) for item, walk in self.walks.items()}
        self.all_failed = bool(self.walks) and not self.gone and all(map(_has_failed, self.walks.values()))
        if self._all_marked_deleted():
            self.all_failed, self.endings = True, dict.fromkeys(self.walks, ALL_DELETED)

    def _all_marked_deleted(self) -> bool:
        """An API with nothing but deletions is less likely than a `deleted` that matches every record."""
        manifest, run, walks = self._manifest, self._run, self.walks
        if not manifest.deleted or manifest.sweep.allow_empty or run.forced or len(walks) != run.checkpoint.items:
            return False
        if not all(walk.query.full and self.endings[item].reason == "end" for item, walk in walks.items()):
            return False
        fetched = sum(walk.counted.fetched for walk in walks.values())
        return fetched > 1 and fetched == sum(walk.counted.deleted for walk in walks.values())

    @property
    def all_ended(self) -> bool:
        return self._run.checkpoint.stop is None and all(ending.reason == "end" for ending in self.endings.values())

    @property
    def cut_off(self) -> bool:
        """A limit stopped a walk that was under way."""
        walks = self.walks.items()
        return any(walk.counted.pages and self.endings[item].reason in ("budget", "max_pages") for item, walk in walks)

    def check_ids(self, comparison: Comparison) -> None:
        """Most duplicates only show when a walk's pages are put together."""
        manifest, number = self._manifest, self._run.state.number
        begun = {item: walk.query.first_run for item, walk in self.walks.items()}
        resumed = [Cutoff(item, run=first_run) for item, first_run in begun.items() if first_run < number]
        # Over a backfill of days, records change and windows are fetched again. Only an offset needs to know.
        if resumed and (manifest.changes or not manifest.windows):
            comparison.share_ids_with(resumed)
        duplicates = comparison.duplicates()
        for item, walk in self.walks.items():
            walk.counted.duplicates += duplicates.get(item, 0)
            if suspended := self.partitions[item].suspended:
                suspended.counted.duplicates = walk.counted.duplicates
            if self.endings[item].reason in ("end", "count_mismatch") and (bad := _bad_ids(walk.counted)):
                # In a feed of events the later record rightly wins.
                if manifest.paging.trust_end or manifest.incremental or manifest.changes:
                    self._run.report.warn([f"{bad.message} In a feed of events, that is as it should be."])
                else:
                    way_out = f" If the later record should win, set {manifest.trust_key}."
                    self.endings[item] = bad.saying(bad.message + way_out)

    def conclusion(self) -> tuple[Status, Ending]:
        manifest, stop = self._manifest, self._run.checkpoint.stop
        status: Status
        if self.all_failed:  # but the run has not, while some items are untried
            status, ending = "partial" if manifest.for_each and stop else "failed", self._of_the_walks()
        else:
            ending = stop or self._of_the_walks()
            status = "complete" if ending.reason == "end" else "partial"
        if self.cut_off and manifest.paging.is_paged and not manifest.resumes:
            ending = ending.saying(ending.message + RESUME_HINT)
        said = [ending.message, self.note, COVERED_AGAIN if self._offset_lags() else ""]
        return status, ending.saying(" ".join(filter(None, said)))

    def _offset_lags(self) -> bool:
        """Once the partitions have learnt from their walks."""
        ended = (item for item in self.walks if self.endings[item].reason == "end")
        return not self.all_failed and any(self.partitions[item].changes.lags for item in ended)

    def _of_the_walks(self) -> Ending:
        if not self._manifest.for_each:
            return self.endings[""]
        count = len(self.endings)
        unfinished = {item: ending for item, ending in self.endings.items() if ending.reason != "end"}
        if not unfinished:
            message = f"The walk of each item reached its end ({count} in all)."
            return Ending(reason="end", message=message if count else "No item needed a walk.")
        item, ending = min(unfinished.items(), key=lambda pair: pair[1].reason == "sweep_held")
        state = "have rows held" if ending.reason == "sweep_held" else "are unfinished"
        message = f"{len(unfinished)} of this run's {count} items {state}. Item {item[:100]!r}: {ending.message}"
        passing = any(each.passing for each in unfinished.values())
        return ending.model_copy(update={"message": message, "passing": passing})


def _ending(walk: Walk) -> Ending:
    assert walk.ending
    return NO_USABLE_RECORDS if walk.counted.fetched and not walk.counted.usable else walk.ending


def _has_failed(walk: Walk) -> bool:
    reason = _ending(walk).reason
    return reason == "no_usable_records" or (reason == "call_failed" and not walk.this_run.got_anything)


def _bad_ids(counted: Counted) -> Ending | None:
    for lacking, among, what, key in (
        (counted.idless + counted.duplicates, counted.fetched, "records", "id"),
        (counted.duplicate_items, counted.items, "expanded items", "expand.id"),
    ):
        if lacking > BAD_IDS and lacking * BAD_IDS > among:
            message = (
                f"{lacking} of {among} {what} have no id of their own, and so no row. "
                f"Set {key} to the path, or the list of paths, that tells them apart."
            )
            return Ending(reason="bad_ids", message=message, setting=key)
    return None
