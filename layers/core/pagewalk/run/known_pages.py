"""A page that comes as it did in the last run is replayed: the walk steps past it, and only its marks are staged.

That is sound only while each of its rows is published with that very hash. So whenever a run touches any row of an
item, the item's known pages become those that this run fetched, less any with a row that was published otherwise.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from orjson import dumps, loads
from pydantic import BaseModel
from xxhash import xxh3_64_intdigest

from pagewalk.client.known_page import KnownPage
from pagewalk.client.page_reader import Page
from pagewalk.dataset import page_files
from pagewalk.dataset.page_files import PageFiles
from pagewalk.dataset.staging import Slice
from pagewalk.manifest.digest import digest
from pagewalk.manifest.model import Manifest
from pagewalk.paging.walk import Position
from pagewalk.rows.results import Coverage
from pagewalk.run.active import ActiveRun
from pagewalk.run.open_walks import OpenWalk

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Raise it when what is stored changes, or when the same reply would be read or mapped to anything else.
VERSION = 1
COUNTS = ("idless", "usable", "deleted", "skipped", "duplicates", "items", "duplicate_items")


class Mapping(BaseModel):
    """What mapping a page gave, beside its marks."""

    keys: list[str] | None  # None if they are those of its marks
    counts: dict[str, int]
    found_before: set[str]  # by earlier pages, so it was not looked for in this one
    coverage: Coverage | None  # if it added to that


class Known(NamedTuple):
    page: KnownPage
    mapping: Mapping
    slices: list[bytes]
    stored: bytes  # all three


class Note(NamedTuple):
    """Of each page that the run takes."""

    item: str
    slot: int
    etag: str | None
    may_ask: bool  # with that ETag
    ends_badly: bool
    staged_as: list[int]


def can_replay(manifest: Manifest) -> bool:
    """Not where a page's rows depend on the pages before it."""
    depends_on_earlier = not manifest.id or manifest.changes or manifest.columns_path or manifest.paging.max_records
    return manifest.paging.replays and not (depends_on_earlier or manifest.file)


class KnownPages:
    def __init__(self, run: ActiveRun) -> None:
        self._run = run
        self._is_on = can_replay(run.manifest)
        self._found = run.mapper.coverage.found()  # before the page that is being taken

    def find(self, walk: OpenWalk, position: Position) -> Known | None:
        run = self._run
        afresh = run.state.full or run.forced or run.held_only or run.checkpoint.crowded or walk.second_look
        if not self._is_on or afresh or not (content := self._files.read(self._slot(walk, position))):
            return None
        etag, stored = content.split(b"\t", 1)
        page, mapping, *slices = stored.split(b"\t")
        known = Known(KnownPage.model_validate_json(page), Mapping.model_validate_json(mapping), slices, stored)
        known.page.etag = loads(etag)
        return known if known.mapping.found_before <= self._found else None

    def replay(self, known: Known, walk: OpenWalk, page: Page) -> list[Slice]:
        """In place of mapping and staging its records."""
        if not page.is_new:
            return []
        run, mapping = self._run, known.mapping
        item, window = walk.planned.partition.item, walk.saved.walk.query.window
        slices = [run.staging.replay(marks, item, window) for marks in known.slices]
        page.tally.keys = _keys_of(slices) if mapping.keys is None else mapping.keys
        for name, count in mapping.counts.items():
            setattr(page.tally, name, count)
        if mapping.coverage:
            run.mapper.coverage.add(mapping.coverage)
        return slices

    def note(self, walk: OpenWalk, position: Position, page: Page, slices: list[Slice], known: Known | None) -> None:
        """Once the walk has stepped past the page. `known` is what it was replayed from."""
        run, ending = self._run, walk.saved.walk.ending
        if not self._is_on:
            return
        found_before, self._found = self._found, run.mapper.coverage.found()
        run.checkpoint.crowded |= run.mapper.is_crowded
        if page.scope.again:
            return
        reading, stored = walk.reader.to_know(page, known and known.page), b""
        if reading:
            stored = known.stored if known else self._encode(reading, page, slices, found_before)
        # The page that ends a walk is its evidence, and a 304 need not repeat a header.
        may_ask = reading is not None and reading.headers is None and ending is None
        ends_badly = ending is not None and ending.reason not in ("end", "max_pages")
        item, numbers = walk.planned.partition.item, [each.page for each in slices]
        note = Note(item, self._slot(walk, position), page.reply.etag, may_ask, ends_badly, numbers)
        if stored or note.etag or ends_badly:
            run.page_notes.append(b"%b\t%b\n" % (dumps(list(note)), stored))

    def _encode(self, reading: KnownPage, page: Page, slices: list[Slice], found_before: set[str]) -> bytes:
        mapping = Mapping(
            keys=None if page.tally.keys == _keys_of(slices) else page.tally.keys,
            counts={name: count for name in COUNTS if (count := getattr(page.tally, name))},
            found_before=found_before,
            coverage=self._run.mapper.coverage if self._found != found_before else None,
        )
        headings = [reading.model_dump_json().encode(), mapping.model_dump_json().encode()]
        return b"\t".join([*headings, *(each.marks for each in slices)])  # JSON has no tab of its own

    @cached_property
    def _files(self) -> PageFiles:
        return _files_of(self._run)

    def _slot(self, walk: OpenWalk, position: Position) -> int:
        """A hash of the page's place, and of all that its reading depends on but the call itself."""
        run, partition, paging = self._run, walk.planned.partition, self._run.manifest.paging
        place = [partition.item, walk.saved.walk.query.window, paging.place(position), position.cursor]
        settings = [VERSION, partition.basis, paging.trust_end, run.source.secret_version]
        return xxh3_64_intdigest(repr([place, settings]).encode())


def keep(run: ActiveRun, db: "DuckDBPyConnection") -> list[str]:
    """Stores the pages that the next run may replay, and returns the keys of their files. `db` has the rows' fates."""
    if not can_replay(run.manifest) or run.checkpoint.crowded:
        return []
    items = [item for (item,) in db.execute("SELECT DISTINCT item FROM fates").fetchall()]
    key = f"{run.folder}known-{run.lock.fence}{_ending(run.manifest)}"
    return _files_of(run).replace(run.lock.scratch, key, items, _sound_pages(run, db))


def _sound_pages(run: ActiveRun, db: "DuckDBPyConnection") -> Iterator[page_files.Page]:
    if not (files := run.page_notes.files()):
        return
    overruled = run.staging.overruled(db)
    etags = Counter({note.slot: note.etag for note, _ in _notes(files)}.values())
    # An ETag that overlooks a change, such as of the total, could spoil every walk from then on.
    in_doubt = {note.item for note, _ in _notes(files) if note.ends_badly}
    for note, stored in _notes(files):
        if stored and overruled.isdisjoint(note.staged_as):
            is_trusted = note.may_ask and etags[note.etag] == 1 and note.item not in in_doubt
            content = b"%b\t%b" % (dumps(note.etag if is_trusted else None), stored)
            yield page_files.Page(note.item, note.slot, content)


def _notes(files: list[Path]) -> Iterator[tuple[Note, bytes]]:
    for file in files:
        with file.open("rb") as lines:
            for line in lines:
                note, _, stored = line[:-1].partition(b"\t")
                yield Note(*loads(note)), stored


def _files_of(run: ActiveRun) -> PageFiles:
    """Under another manifest, the same rows may have belonged to other items."""
    ending = _ending(run.manifest)
    return PageFiles(run.backend.blobs, [key for key in run.head.pages if key.endswith(ending)])


def _ending(manifest: Manifest) -> str:
    return f"-v{VERSION}-{digest(manifest, with_items=False)}"


def _keys_of(slices: list[Slice]) -> list[str]:
    return [key for each in slices for key in each.keys]
