"""What is stored of a walk by date windows. Its times are those of the manifest's calendar."""

from typing import NamedTuple

from pydantic import BaseModel

SET_A_CAP = " If the API caps a query, set paging.resultCap, and such windows will be halved."


class Window(NamedTuple):
    start: int
    end: int  # not included

    @property
    def length(self) -> int:
        return self.end - self.start


class DateRange(BaseModel, defer_build=True):
    start: int
    end: int
    to_do: list[Window]  # in order; each is cut into windows as its turn comes
    width: int  # of the next window
    done: int = 0  # the length of the windows that are over
    extensions: int = 0  # how often the end has been moved up to the present
    catch_up: bool = False  # that is done again after the last window
    incomplete: int = 0  # windows
    same_ids: tuple[int, int] = (0, 0)  # a hash of the ids in the last windows, and how many in a row had it
    turned_a_page: bool = False
    longest_repeat: int = 0  # of the windows whose second page repeated the first
    fullest: tuple[int, int] = (0, 0)  # the most records in a window that no total confirmed, and how many had as many
    covered_to: float | None = None  # the instant at which it ends, once every window is over
    # Instants: where the earliest window of each kind starts.
    incomplete_from: float | None = None
    doubted_from: float | None = None
    unconfirmed_from: float | None = None  # it had several pages and no total, so a shift in it leaves no trace

    @property
    def share(self) -> float:
        return self.done / (self.end - self.start) if self.end > self.start else 1
