"""A source's state: one document, changed only by compare-and-set, that says all that is owed to the source."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from random import random
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from pagewalk.backends.lease import Lease
from pagewalk.backends.ports import Backend, Item, Stale, Table, Write
from pagewalk.dataset.ledger import Ledger
from pagewalk.destinations.progress import Delivery
from pagewalk.errors import Conflict, Damaged, NotFound, Unreadable
from pagewalk.expressions.dates import iso
from pagewalk.sources.report import Report
from pagewalk.sources.run_state import RunOptions, RunState, Task
from pagewalk.sources.source import Source
from pagewalk.stored import Stored

FORMAT = 3  # earlier ones are read as they are, and `run/upgrade.py` turns their dataset into a table
GROUP = "state"
MAX_ATTEMPTS = 50

HeldFor = Literal["empty", "mass", "unlisted", "missed_once"]


class Pace(Stored):
    """How far a range of windows has got, and what that took."""

    digest: str  # of the manifest that it is walked with
    progress: float = 0
    gained: float = 0  # the share of the range that took these calls and seconds
    calls: int = 0
    seconds: float = 0


class Head(Stored):
    """What is published."""

    run: int = 0  # the number of the last run that published
    version: int = 0
    records: int = 0
    held: int = 0
    held_for: HeldFor = "missed_once"  # by the last run that held any
    pace: Pace | None = None
    ledger: Ledger = Ledger()
    partitions: str | None = Field(default=None, alias="memories")  # for each: its offset and unfinished walk
    orders: str | None = None  # for each partition: the pages of its last full walk to reach the end
    pages: list[str] = []  # what is known of the pages that were last fetched, the newest file first
    full_run: int = 0  # the last run that was asked to be full, which later ones finish
    round: int = 0  # the run that began a pass over the items which a later run is to finish


class PutOff(BaseModel):
    """The budget is spent, so a scheduled run waits."""

    until: float
    look_again: float  # sooner than that, since another source of the key may raise its limit


class Label(BaseModel):
    """What every format has, so that any release can say whose state it cannot read."""

    format: int = FORMAT
    name: str = ""


class State(Stored):
    format: int = FORMAT
    id: str
    name: str
    revision: str | None = Field(default=None, exclude=True)
    fence: int = 0
    lease: Lease | None = None
    runs: int = 0
    run: RunState | None = None
    next_run: float | None = None
    put_off: PutOff | None = None
    failures: int = 0  # scheduled runs in a row that failed for a passing cause
    worker_died: bool = False  # since the manifest last changed, perhaps for lack of memory
    head: Head = Head()
    last: Report | None = None
    chores_at: float | None = Field(default=None, alias="settle_at")  # since when those after a run or rename are owed
    chore_takeovers: int = 0  # workers that have died at them
    file_retry_at: float = 0  # so many died that the stable Parquet file is given up until then
    erasing: bool = False  # they include erasing every earlier version
    announced: str | None = None  # the last run that the outside world was told of
    current: tuple[str, int] | None = None  # the name and version that the stable Parquet key was written with
    token_secret: str | None = None  # where earlier releases kept its rotated tokens, with that secret's version
    token_version: str | None = None
    deliveries: dict[str, Delivery] = {}
    purge_at: float | None = None  # set once the source is deleted

    def harvest_due(self) -> float | None:
        if self.purge_at is not None:
            return self.purge_at
        if self.lease:
            return self.lease.until
        return earliest(self.chores_at, self.run.wake_at if self.run else self.schedule_due())

    def schedule_due(self) -> float | None:
        """When a worker is next to start a scheduled run, or to see whether it can."""
        return self.next_run and max(self.next_run, self.put_off.look_again if self.put_off else 0)

    def next_start(self) -> float | None:
        return self.next_run and max(self.next_run, self.put_off.until if self.put_off else 0)

    def deliveries_due(self) -> dict[str, float]:
        if self.purge_at is not None:
            return {}
        times = {key: delivery.due(self.head.version) for key, delivery in self.deliveries.items()}
        return {key: time for key, time in times.items() if time is not None}

    def destinations(self) -> list[dict[str, Any]]:
        """How far each destination is, as a report shows it."""
        return [delivery.report(key, self.head.version) for key, delivery in self.deliveries.items()]

    def open_run(self) -> int:
        """The number of the run under way, or else of the next. Clean-up leaves its files alone."""
        return self.run.number if self.run else self.runs + 1

    def ask_for_inspections(self, source: Source) -> None:
        inspecting = {each.identity for each in source.destinations if each.inspects}
        for key, delivery in self.deliveries.items():
            delivery.check = key in inspecting

    def grant(self, backend: Backend, worker: str, deadline: float | None) -> Lease:
        self.fence += 1
        return Lease.grant(backend, worker, self.fence, deadline)

    def begin_run(self, now: float, scheduled: bool = False) -> RunState:
        self.runs += 1
        run_id = f"{self.runs:08}-{datetime.fromtimestamp(now, UTC):%Y%m%dT%H%M%SZ}"
        report = Report(
            source=self.name, run=run_id, started=iso(now), records=self.head.records, version=self.head.version
        )
        self.run = RunState(number=self.runs, report=report, started=now, wake_at=now, scheduled=scheduled)
        self.next_run = self.put_off = None
        return self.run

    def ask_for_run(self, now: float, options: RunOptions) -> None:
        """Begins a run, or passes the options to the one under way."""
        if self.purge_at is not None:
            raise NotFound("There is no such source.")
        self.check_no_task()
        last = self.last.run if self.last else "none"
        if options.force_held not in (None, last):
            raise Conflict(f"The last run of {self.name} is {last}, so other rows may be held now. Look at it first.")
        run = self.run or self.begin_run(now)
        run.held_only |= options.force_held is not None
        run.force |= options.force
        if options.full and not run.full:
            run.full, run.checkpoint = True, None

    def check_no_task(self) -> None:
        if self.run and self.run.task:
            raise Conflict(f"{self.name} is carrying out `{self.run.task.name}`. Ask again when that run is over.")

    def begin_task(self, now: float, task: Task) -> RunState:
        """A run that makes no call, and so leaves the schedule as it is."""
        if self.purge_at is not None:
            raise NotFound("There is no such source.")
        if self.run and self.run.task != task:
            raise Conflict(f"{self.name} has a run under way. Wait for it, or cancel it, and ask again.")
        schedule = self.next_run, self.put_off
        run = self.run or self.begin_run(now)
        run.task, (self.next_run, self.put_off) = task, schedule
        return run

    def write(self) -> Write:
        due = earliest(self.harvest_due(), *self.deliveries_due().values())
        return Write(GROUP, self.id, self.model_dump_json(), expect=self.revision, due=due)


def earliest(*times: float | None) -> float | None:
    return min((time for time in times if time is not None), default=None)


def from_item(item: Item) -> State:
    """Raises Unreadable."""
    label = Label()
    try:
        label = Label.model_validate_json(item.doc)
        state = State.model_validate_json(item.doc) if label.format <= FORMAT else None
    except ValidationError:
        raise Damaged(
            f"The stored state of {label.name or 'a source'} (id {item.key}) is damaged, so it cannot run. "
            "Restore the table from a backup, or delete the source and save it again."
        ) from None
    if state is None:
        raise Unreadable(
            f"{label.name or 'A source'} (id {item.key}) was stored by a newer Pagewalk, in format {label.format}. "
            f"This one reads up to format {FORMAT}: upgrade it."
        )
    state.format, state.revision = FORMAT, item.revision
    return state


def from_items(items: Iterable[Item]) -> tuple[list[State], dict[str, str]]:
    """The states that can be read and, by id, what is wrong with each of the others."""
    found, unreadable = [], {}
    for item in items:
        try:
            found.append(from_item(item))
        except Unreadable as error:
            unreadable[item.key] = str(error)
    return found, unreadable


def load(table: Table, source_id: str) -> State:
    if item := table.get(GROUP, source_id):
        return from_item(item)
    raise NotFound("There is no such source.")


def change(
    backend: Backend, source_id: str, edit: Callable[[State], Sequence[Write] | None], known: State | None = None
) -> State:
    """Applies `edit` to the state, with the further writes that it returns, and gives the result.

    `edit` may run again on a state that it has already changed, since a write can be applied and yet be
    reported as failed. `known` is the state as last written, which saves a read.
    """
    for attempt in range(MAX_ATTEMPTS):
        state = known.model_copy(deep=True) if known else load(backend.table, source_id)
        before = None if known else state.model_dump_json()
        further = edit(state) or ()
        write = state.write()
        if write.doc == before and not further:
            return state
        try:
            backend.table.write(write, *further)
        except Stale:
            known = None
            backend.clock.sleep(random() * 0.01 * attempt)
        else:
            state.revision = write.revision
            return state
    raise Conflict("Too many changes to this source at once. Try again.")
