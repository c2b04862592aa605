"""A run under way, and its checkpoint. It stays small: whatever grows with the walk is in files that it counts."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from pagewalk.dataset.staging import Staged
from pagewalk.http.retry import Tries
from pagewalk.paging.walk import Ending, Walk
from pagewalk.rows.columns import Column
from pagewalk.rows.results import Coverage
from pagewalk.sources.report import Report
from pagewalk.stored import Stored


class RunOptions(NamedTuple):
    force: bool = False
    force_held: str | None = None  # the id of the last run: only the rows that it left held may go
    full: bool = False


class Looked(BaseModel):
    """How far a second look has got."""

    pages: int = 0
    differs: bool = False
    found: bool = False  # a record that the walk had missed


class SavedWalk(BaseModel, defer_build=True):
    """One walk that is open."""

    entry: int  # where its item is in the plan
    walk: Walk
    tries: Tries = Tries()
    seen: list[str] = []  # files that together hold its ids
    seen_bytes: int = 0
    answered: float | None = None  # when its last reply came
    looked: Looked | None = None  # once the walk has ended


class Checkpoint(Stored):
    digest: str  # of the manifest that it was made with
    plan: str
    plan_size: int
    items: int  # in the plan or not
    round: int  # the run that began this pass over the items
    next_entry: int = 0
    walks: list[SavedWalk] = Field(default=[], alias="tracks")
    windowed: dict[int, Walk] = {}  # by place in the plan: the walks that sum up windows
    staged: Staged = Staged()
    outcomes: int = 0
    page_notes: int = 0
    crowded: bool = False  # columns have had to make room, so no page may be replayed or kept
    columns: list[Column] = []
    coverage: Coverage = Coverage()
    stop: Ending | None = None  # what stopped the whole run, if anything did
    walked: bool = False


class Task(BaseModel, frozen=True):
    """What a run does in place of walking."""

    name: Literal["restore", "forget"]
    version: int = 0  # to restore
    run: str = ""  # by which that was asked for


class RunState(Stored):
    number: int
    report: Report
    started: float
    task: Task | None = None
    scheduled: bool = False
    force: bool = False
    held_only: bool = False  # it removes the held rows that it misses too, and no others
    full: bool = False
    cancelled: bool = False
    wake_at: float = 0
    takeovers: int = 0  # since it last made progress
    charged: int = 0  # calls that a dead worker must be taken to have made
    checkpoint: Checkpoint | None = Field(default=None, alias="progress")

    @property
    def shown(self) -> Report:
        """As of the last checkpoint, but for a cancel, which shows at once."""
        return self.report.model_copy(update={"stopping": self.cancelled})
