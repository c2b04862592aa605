"""Rows move while a list is paged, so a walk can miss one. A second look reads again the pages that would show it."""

from array import array

from pagewalk.dataset.comparison import Missed
from pagewalk.errors import CallFailed
from pagewalk.paging import steps
from pagewalk.paging.gaps import Gaps
from pagewalk.paging.modes.base import Paging
from pagewalk.paging.seen import Seen, SeenPage, last_places, pages_in
from pagewalk.paging.walk import Ending, Position
from pagewalk.partitions import orders
from pagewalk.partitions.state import PartitionState, Proof
from pagewalk.run.active import ActiveRun
from pagewalk.run.removals import doubt, is_one_look
from pagewalk.sources.run_state import Looked, SavedWalk

WARY_WALKS = 8
MOVES = "records came twice or in a new order, so the walk may have passed some by"
MOVES_INSIDE = "edits have lately moved records within the list, where a second look would not find them"
TOO_WIDE = "too many new records stand in the same place for a second look"
NO_CALLS = "the run had no calls left for a second look"
STOPPED = "the run was stopped before a second look"
FAILED = "a second look at the API failed"
DIFFERS = "a page read differently on a second look"
FOUND = "a second look found a row that the walk had missed"
FALSE_END = Ending(
    reason="more_available", message="A second look at the page that ended the walk shows that more follows. Run again."
)


class SecondLook:
    """For a full walk of pages that has reached its end."""

    def __init__(
        self, run: ActiveRun, saved: SavedWalk, partition: PartitionState, seen: Seen, calls_left: int | None
    ) -> None:
        walk, manifest = saved.walk, run.manifest
        self._walk, self._pages = walk, pages_in(seen.dump())
        self._looked = saved.looked = saved.looked or Looked()
        self._to_read: list[int] = []
        self._missing: set[int] = set()
        self._lacking: str | None = None  # why it can prove nothing
        self.order: bytes | None = None  # the pages to keep for the next walk, if they differ from those on file
        if not self._pages or self._pages[0].position != manifest.paging.first_position():
            return  # it was begun in format 1
        wary, partition.wary_walks = partition.wary_walks, max(partition.wary_walks - 1, 0)
        on_file = orders.read(run.backend.blobs, run.head.orders, partition)
        order = b"".join(page.encode() for page in (last_places(self._pages) if walk.repeated_an_id else self._pages))
        if order == on_file or (on_file and walk.second_repeats_first):  # such a walk never removes a row
            return
        self.order = order
        if run.forced or run.held_only or manifest.appends or is_one_look(walk, manifest):
            return
        before = pages_in(on_file)
        gaps = Gaps(before, self._pages, seen.known)
        missed = Missed(len(gaps.missing), len(gaps.missing), sum(len(page.ids) for page in before))
        self._lacking = doubt(walk, missed, manifest, partition.idless)
        if not walk.one_page and gaps.has_moves_inside():
            partition.wary_walks = WARY_WALKS
        if gaps.missing and (walk.counted.distinct or manifest.sweep.allow_empty) and not self._lacking:
            self._choose_pages(gaps, manifest.paging, calls_left, bool(wary))

    @property
    def position(self) -> Position | None:
        """Of the next page to read again, if one is left."""
        if self._looked.pages >= len(self._to_read):
            return None
        return self._pages[self._to_read[self._looked.pages]].position

    def compare(self, again: SeenPage, blank: bool = False) -> None:
        """Takes the page at `position`, as it reads now."""
        number, looked = self._to_read[self._looked.pages], self._looked
        first = self._pages[number]
        ids = self._pages[number - 1].ids if first.repeat else first.ids
        found = not self._missing.isdisjoint(again.ids)
        leads_on = again.has_next > first.has_next or (found and not first.ids)
        # New arrivals, or a spent cursor that starts again from the top, say nothing against the end.
        elsewhere = bool(again.ids) and not found and set(ids).isdisjoint(again.ids)
        looked.pages += 1
        looked.found |= found
        looked.differs |= list(again.ids) != list(ids) or again.has_next != first.has_next
        if blank and self._walk.last.reply != "blank":
            self._give_up(FAILED)
        elif number == len(self._pages) - 1 and not elsewhere and leads_on:
            self._walk.ending, self.order = FALSE_END, None
            self._give_up(DIFFERS)

    def fail(self, failure: CallFailed, paging: Paging) -> None:
        """A status that ended the walk must come again."""
        last = self._pages[-1]
        ended = self._walk.last.reply == "status" and steps.ends_on_status(self._walk, failure.status, paging)
        if ended and self.position == last.position:
            self.compare(last)
        else:
            self._give_up(FAILED)

    def proof(self) -> Proof:
        looked = self._looked
        if looked.found:
            return Proof(lacking=FOUND, found=True)
        if looked.differs:
            return Proof(lacking=DIFFERS)
        if self._lacking or self.position:  # or else the run was stopped before it was done
            return Proof(lacking=self._lacking or STOPPED)
        return Proof(gone=array("Q", self._missing).tobytes())

    def _give_up(self, why: str) -> None:
        self._lacking, self._to_read = why, []

    def _choose_pages(self, gaps: Gaps, paging: Paging, calls_left: int | None, wary: bool) -> None:
        walk, pages = self._walk, []
        if walk.repeated_an_id and not walk.one_page:  # so a look can only bring back what slipped by
            self._lacking, pages = MOVES, gaps.edges()[: gaps.allowance] if paging.numbered else []
        elif wary and not walk.one_page:
            self._lacking = MOVES_INSIDE
        elif not gaps.is_reordered():
            proving = gaps.to_prove()
            self._lacking, pages = (TOO_WIDE, []) if proving is None else (None, proving)
        elif walk.one_page:  # whose order hides nothing
            pages = sorted({0, len(self._pages) - 1})
        else:
            self._lacking = MOVES
        if calls_left is not None and calls_left < len(pages) - self._looked.pages:
            self._lacking = self._lacking or NO_CALLS
        else:
            self._to_read, self._missing = pages, set(gaps.missing)
