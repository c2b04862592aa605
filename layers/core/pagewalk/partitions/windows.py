"""A walk by date windows. Each window has a walk of its own, and one more sums them up and is what the run judges.

A window that the API will not page to its end is halved. The next ones are as narrow, until they come back sparse.
"""

from collections.abc import Iterator
from dataclasses import replace

from pagewalk.manifest.model import Manifest
from pagewalk.paging.date_range import SET_A_CAP, DateRange, Window
from pagewalk.paging.walk import Ending, Walk, stalled
from pagewalk.partitions.change_offset import may_have_missed
from pagewalk.sources.state import earliest

SPARSE = 0.4  # of the cap, so that twice as much still fits
MAX_EXTENSIONS = 8
ROUND = 50
SAME_WINDOWS = 3  # two may share their records, if the API includes the end
IGNORED = stalled(
    f"{SAME_WINDOWS} windows in a row were capped on the same records, so the API may be ignoring the window. "
    "Check the names of its parameters, and that their format is no finer than what the API filters by."
)


class WindowedWalk:
    def __init__(self, manifest: Manifest, walk: Walk, catch_up: bool = False) -> None:
        """With `catch_up`, a last window asks for what has changed while the one before it was paged."""
        self._manifest, self._paging, self._calendar = manifest, manifest.paging, manifest.calendar
        if walk.dates is None:
            start, end = (
                self._calendar.start(walk.query.started, walk.query.since),
                self._calendar.end(walk.query.started),
            )
            to_do = [Window(start, end)] if start < end else []
            walk.dates = DateRange(start=start, end=end, to_do=to_do, width=self._calendar.step, catch_up=catch_up)
        walk.this_run.spanned = False  # that can only harm a window
        self.walk, self._dates = walk, walk.dates

    def next_walk(self, now: float) -> Walk | None:
        """Of the earliest window that is still to do."""
        dates, calendar = self._dates, self._calendar
        if unfinished := self.walk.unfinished_window:
            self.walk.unfinished_window = None
            return unfinished.resume()
        if not dates.to_do:
            return None
        start, end = dates.to_do.pop(0)
        cut = calendar.cut(start, min(dates.width, calendar.step))
        while calendar.instant(cut) <= calendar.instant(start):  # the hour that summer time skips
            cut = calendar.cut(cut, min(dates.width, calendar.step))
        if cut >= end == dates.end and not self.walk.this_run.extensions:  # a backfill may have taken days to get here
            end = self._extend(now)
        if cut < end:
            dates.to_do.insert(0, Window(cut, end))
        return self.walk_of(Window(start, min(cut, end)))

    def walk_of(self, window: Window) -> Walk:
        query = replace(self.walk.query, window=window)
        return Walk(position=self._paging.first_position(), query=query, listed=self.walk.listed)

    def must_halve(self, part: Walk) -> bool:
        """After each of a window's replies."""
        window, cap, ending = _window(part), self._paging.result_cap, part.ending
        if not self._calendar.sends_end or self._middle(window) >= window.end:
            return False
        if ending and ending.reason == "count_mismatch" and not part.one_page:
            return part.totals.fell or part.repeated_an_id  # rows moved under it, and cannot under a single page
        if not cap or (ending and ending.reason == "end"):
            return False
        # A total that counts something else must not halve a window that is all but empty.
        counted_over = (part.totals.trusted or 0) >= cap and part.counted.longest >= max(self.walk.counted.longest, 1)
        was_refused = bool(ending and ending.reason == "call_failed" and not ending.passing)
        return counted_over or part.counted.fetched + (part.counted.longest - 1) * was_refused >= cap

    def halve(self, part: Walk) -> None:
        window, dates = _window(part), self._dates
        middle = self._middle(window)
        halves = [Window(window.start, middle), Window(middle, window.end)]
        dates.to_do, dates.width = sorted(dates.to_do + halves), max(half.length for half in halves)
        self.walk.counted.longest = max(self.walk.counted.longest, part.counted.longest)
        self._count_calls(part)
        self._moved_on()

    def finish(self, part: Walk, ids: int) -> None:
        """Takes in a window that is over, complete or not. `ids` is a hash of those that it had."""
        walk, dates, window, cap = self.walk, self._dates, _window(part), self._paging.result_cap
        assert part.ending
        self._count_calls(part)
        if part.ending.reason == "call_failed":
            walk.this_run.given_up += 1
        else:
            self._moved_on()
        walk.counted.add_all(part.counted)
        walk.listed = part.listed
        dates.done += window.length
        if not cap or part.counted.fetched < cap * SPARSE:
            dates.width = max(dates.width, min(2 * window.length, self._calendar.step))
        if part.ending.reason == "end":
            self._note_doubts(part)
        else:
            self._note_incomplete(window, part.ending)
        dates.same_ids = ids, (dates.same_ids[1] if dates.same_ids[0] == ids else 0) + 1 if part.counted.fetched else 0
        if dates.same_ids[1] >= SAME_WINDOWS and 0 < cap <= part.counted.fetched:
            walk.ending = IGNORED

    def warnings(self) -> Iterator[str]:
        dates, (most, windows) = self._dates, self._dates.fullest
        if dates.same_ids[1] >= SAME_WINDOWS and not self.walk.ending:
            yield "Several windows in a row gave the same ids. Check the names of the window's parameters, and id."
        if self.walk.ending and windows >= SAME_WINDOWS and most % ROUND == 0 and not self._paging.result_cap:
            advice = "If the API caps a query, set paging.resultCap."
            yield f"{windows} windows had exactly {most} records, and none had more. {advice}"

    def begin_again(self, part: Walk) -> None:
        """A window whose saved position was refused. If that was a cursor, a narrower one may fit into a run."""
        window, dates = _window(part), self._dates
        self._count_calls(part)
        self.walk.this_run.restarted = True
        dates.to_do = sorted([*dates.to_do, window])
        if self._paging.chained and self._calendar.sends_end:
            dates.width = min(dates.width, max(window.length // 2, 1))

    def interrupt(self, parts: list[Walk], ending: Ending) -> Walk | None:
        """Stops the walk, for a later run to go on with. Gives the one open window that keeps its position, if any."""
        walk = self.walk
        for part in parts:
            self._count_calls(part)
        kept = max(filter(self._is_worth_keeping, parts), key=lambda part: part.counted.pages, default=None)
        self._dates.to_do = sorted([*self._dates.to_do, *(_window(part) for part in parts if part is not kept)])
        failed = [_window(part) for part in parts if part.ending is ending and ending.reason == "call_failed"]
        if failed:
            ending = ending.saying(f"{self._name(failed[0])}: {ending.message}")
        walk.unfinished_window, walk.ending = kept, ending
        return kept

    def end_if_done(self, now: float) -> None:
        """Once no window is open."""
        walk, dates = self.walk, self._dates
        if not (dates.to_do or walk.unfinished_window) and dates.catch_up and walk.this_run.extensions < 2:
            last = Window(dates.end, self._extend(now))
            dates.to_do = [last] if last.length else []
        if dates.to_do or walk.unfinished_window:
            return
        dates.covered_to = self._calendar.instant(dates.end)
        if first := walk.evidence.incomplete:
            others = f" {dates.incomplete} windows are incomplete in all." if dates.incomplete > 1 else ""
            walk.ending = first.saying(first.message + others)
        elif dates.start >= dates.end:
            message = (
                f"No window was asked for: the range would start at {self._calendar.shown(dates.start)}, past its end."
            )
            walk.ending = Ending(reason="end", message=message)
        else:
            span = f"from {self._calendar.shown(dates.start)} to {self._calendar.shown(dates.end)}"
            walk.ending = Ending(reason="end", message=f"Every window {span} reached its end.")

    def _extend(self, now: float) -> int:
        """Moves the range's end up to the present. Not for ever, or a small budget might never get there."""
        dates = self._dates
        self.walk.this_run.extensions += 1
        if dates.extensions < MAX_EXTENSIONS:
            dates.end, dates.extensions = max(dates.end, self._calendar.end(now)), dates.extensions + 1
        return dates.end

    def _is_worth_keeping(self, part: Walk) -> bool:
        """Rows may shift past a number overnight, which holds the offset back. A few calls are the lesser cost."""
        this_run = self.walk.this_run
        would_be_doubted = self._manifest.changes and self._paging.numbered and part.totals.trusted is None
        is_cheap = this_run.windows and 2 * part.counted.pages <= this_run.pages
        return bool(part.counted.pages) and not (would_be_doubted and is_cheap)

    def _middle(self, window: Window) -> int:
        return self._calendar.cut(window.start, window.length // 2)

    def _count_calls(self, part: Walk) -> None:
        self.walk.this_run.pages += part.this_run.pages
        self.walk.this_run.fetched += part.this_run.fetched

    def _moved_on(self) -> None:
        self.walk.this_run.windows += 1
        self.walk.this_run.restarted = False

    def _note_doubts(self, part: Walk) -> None:
        dates, changes, start = self._dates, self._manifest.changes, self._calendar.instant(_window(part).start)
        several_pages = part.counted.fetched > part.last.length
        dates.turned_a_page |= several_pages
        if (count := part.counted.fetched) >= max(dates.fullest[0], 1) and not part.total_confirms:
            dates.fullest = count, dates.fullest[1] + 1 if count == dates.fullest[0] else 1
        if part.second_repeats_first and not part.total_agrees:
            dates.longest_repeat = max(dates.longest_repeat, part.last.length)
        # Later windows would carry the offset past one that only seemed empty.
        unexplained = part.last.reply == "blank" or (part.last.reply == "status" and not self._paging.end_status)
        said_nothing = unexplained and not (part.counted.fetched or part.evidence.nothing_left)
        if changes and (said_nothing or may_have_missed(part, self._paging, changes)):
            dates.doubted_from = earliest(dates.doubted_from, start)
        if several_pages and not part.total_confirms:
            dates.unconfirmed_from = earliest(dates.unconfirmed_from, start)

    def _note_incomplete(self, window: Window, ending: Ending) -> None:
        walk, dates, calendar, said = self.walk, self._dates, self._calendar, ending.message
        dates.incomplete += 1
        is_tied = ending.reason == "result_cap" and self._paging.result_cap and self._middle(window) >= window.end
        if not (is_tied and self._paging.trust_end):
            dates.incomplete_from = earliest(dates.incomplete_from, calendar.instant(window.start))
        if is_tied:
            said += f" It cannot be halved: its format writes nothing smaller than the {calendar.unit.name}."
            if self._manifest.changes and not self._paging.trust_end:
                said += " Every later walk starts here, unless you accept the gap with paging.trustEnd."
        elif ending.reason in ("result_cap", "more_available", "count_mismatch") and not self._paging.result_cap:
            said += SET_A_CAP
        said = f"{self._name(window)}: {said}"
        first = walk.evidence.incomplete or Ending(reason=ending.reason, message=said, setting=ending.setting)
        walk.evidence = walk.evidence.model_copy(update={"incomplete": first})

    def _name(self, window: Window) -> str:
        return f"The window from {self._calendar.shown(window.start)} to {self._calendar.shown(window.end)}"


def _window(part: Walk) -> Window:
    assert part.query.window
    return part.query.window
