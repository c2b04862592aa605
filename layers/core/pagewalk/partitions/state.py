"""What is kept of a partition from run to run. A partition is the whole source, a forEach item or an uploaded file."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field
from xxhash import xxh3_64_hexdigest

from pagewalk.backends.ports import Backend
from pagewalk.expressions.paths import compile_path
from pagewalk.manifest.digest import digest
from pagewalk.manifest.model import Manifest
from pagewalk.paging.walk import Ending, Query, Walk
from pagewalk.partitions.change_offset import ChangeOffset
from pagewalk.partitions.for_each import item_paths
from pagewalk.rows.values import canonical
from pagewalk.stored import InParts, Part, Stored

STUCK_AFTER = 2


@dataclass(slots=True)
class Turns(Part):
    """What decides its place in the next plan."""

    finished: bool = False  # its last walk was complete
    run: int = 0  # the run that made that walk
    misses: int = 0  # runs in a row that left it unfinished and no further on
    round: int = 0  # the last pass over the items in which it has had its turn

    @property
    def stuck(self) -> bool:
        return self.misses >= STUCK_AFTER


class PartitionState(InParts, ser_json_bytes="base64", val_json_bytes="base64"):
    item: str  # its key: the item's id, the file's name, or empty
    basis: str = ""  # a hash of the manifest and of what it reads from the item, under which the rest was learnt
    content: str = ""  # a hash of the whole item when it was last walked
    turns: Turns = Turns()
    changes: ChangeOffset = ChangeOffset()
    idless: int = 0  # in the last full walk to reach its end
    listed: str | None = None  # the records path if it last led to a list, and "" if it led to anything else
    swept: tuple[int, float] = (0, 0)  # the run and time at which its last complete full walk began
    order: tuple[int, int] | None = None  # where the pages of the last full walk to reach its end are: see orders.py
    wary_walks: int = 0  # full walks to come that take no second look, since its records were seen to move inside it
    held: bool = False  # some of its rows wait for another walk
    suspended: Walk | None = None
    seen: bytes = b""  # the suspended walk's ids
    kinds: dict[str, str] = {}  # of an uploaded file: each key's JSON type

    @property
    def last_full(self) -> float | None:
        """When its last complete full walk began. Format 1 noted that only beside an offset."""
        run, time = self.swept
        return time if run else self.changes.full_at if self.turns.finished else None

    def is_due_in_full(self, manifest: Manifest, full_run: int, now: float) -> bool:
        run, time = self.swept
        every = manifest.for_each and manifest.for_each.full_every
        return run < full_run or bool(every and now - (time or self.changes.set_at or 0) >= every.total_seconds())

    def begins_in_full(self, manifest: Manifest, full_run: int, now: float) -> bool:
        """Whether a walk that began now would be a full one."""
        is_due = self.is_due_in_full(manifest, full_run, now)
        return is_due or not manifest.changes or self.changes.needs_full_walk(manifest, manifest.changes, now)

    def set_offset(self, offset: float, manifest: Manifest, full_run: int, now: float) -> None:
        """An unfinished walk is given up, unless it is a full one that would only have to begin again."""
        self.changes.set(offset, now)
        self.turns.finished = False
        if self.suspended and not (self.suspended.query.full and self.begins_in_full(manifest, full_run, now)):
            self.suspended, self.seen, self.turns.misses = None, b"", 0

    def begin_walk(self, manifest: Manifest, run: int, now: float, full: bool = False) -> Walk:
        query, position = Query(started=now, first_run=run), manifest.paging.first_position()
        if manifest.changes:
            self.changes.narrow(query, manifest, manifest.changes, full)
        if query.token is not None:
            position = manifest.paging.position_after(query.token, manifest.sends_token)
        return Walk(position=position, query=query, listed=self.listed)

    def learn(self, walk: Walk, ending: Ending, manifest: Manifest) -> None:
        """From a walk whose rows are published."""
        self.listed = walk.listed
        if walk.query.full and ending.reason in ("end", "sweep_held"):
            self.idless = walk.counted.idless
        if walk.query.full and ending.reason == "end":
            self.swept = walk.query.first_run, walk.query.started
        sound_in_part = walk.dates and walk.dates.incomplete and walk.dates.share == 1
        if manifest.changes and (ending.reason == "end" or sound_in_part):
            self.changes.move(walk, manifest, manifest.changes, self.held)

    def end_turn(self, run: int, round_: int, finished: bool = False, further_on: bool = False) -> None:
        turns = self.turns
        turns.run, turns.finished = run, finished
        turns.misses = 0 if finished or further_on else turns.misses + 1
        if self.suspended is None or turns.stuck:  # the pass waits only for a walk that is getting somewhere
            turns.round = round_

    def on_new_basis(self, basis: str, content: str) -> "PartitionState":
        """The request or the rows may differ, so only a full walk from the start will do."""
        fresh = PartitionState(item=self.item, basis=basis, content=content)
        fresh.turns = Turns(run=self.turns.run, misses=self.turns.misses)
        fresh.changes = ChangeOffset(outdated=bool(self.turns.run))
        fresh.idless, fresh.listed, fresh.order = self.idless, self.listed, self.order
        return fresh


class Proof(BaseModel, frozen=True, ser_json_bytes="base64", val_json_bytes="base64"):
    """What a walk of pages can show about the records that it missed."""

    gone: bytes = b""  # the ids, as 64-bit words, of those that a second look did not find either
    lacking: str = "the last full walk does not show where to look again"  # why there is none for the others
    found: bool = False  # the second look found one, so the walk did skip some


class Outcome(Stored, ser_json_bytes="base64", val_json_bytes="base64"):
    """How one partition's walk stopped. An item that is gone has no walk."""

    partition: PartitionState = Field(alias="memory")
    walk: Walk | None = None
    proof: Proof = Proof()
    order: bytes | None = None  # its pages, if they are to replace the partition's


def hasher(manifest: Manifest) -> Callable[[Any], tuple[str, str]]:
    """Gives an item's `basis` and `content`."""
    settings, readers = digest(manifest, with_items=False), [compile_path(path) for path in item_paths(manifest)]

    def hashes(item: Any) -> tuple[str, str]:
        basis = [settings, [read_from(item) for read_from in readers]]
        return xxh3_64_hexdigest(canonical(basis)), xxh3_64_hexdigest(canonical(item))

    return hashes


def line(model: BaseModel) -> bytes:
    return model.model_dump_json(exclude_defaults=True).encode() + b"\n"


def load(backend: Backend, key: str | None) -> dict[str, PartitionState]:
    if key is None:
        return {}
    with backend.blobs.fetch(key).open("rb") as lines:
        return {partition.item: partition for partition in map(PartitionState.model_validate_json, lines)}
