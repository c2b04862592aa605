"""Rows wait in numbered JSON Lines files until their run publishes. A checkpoint need only count the files."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from orjson import OPT_APPEND_NEWLINE, OPT_SORT_KEYS, dumps, loads
from pydantic import BaseModel
from xxhash import xxh3_64_intdigest

from pagewalk.dataset import limits, sql
from pagewalk.dataset.scratch import Scratch
from pagewalk.dataset.versions import Version
from pagewalk.paging.date_range import Window
from pagewalk.rows.results import Entry, KeptRow, Row

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MARKS_A_LINE = 1000
CHUNK_BYTES = 4 * 2**20

Mark = tuple[str, str | None, bool, int | None]  # key, id, whole, and the hash of the values


class Staged(BaseModel):
    mark_files: int = 0
    value_files: int = 0
    pages: int = 0
    rows: int = 0
    replayed: int = 0  # of those rows, which therefore have no values
    size: int = 0
    longest: int = 0
    repeats_windows: bool = False

    def width(self, base: Version | None) -> int:
        """About how many bytes a row takes in memory."""
        return max(self.size // (self.rows - self.replayed or 1), base.width if base else 0, 1)


class Series:
    """Files that are appended to, then stored at a checkpoint."""

    def __init__(self, scratch: Scratch, prefix: str, fence: int, count: int) -> None:
        self._scratch = scratch
        self._prefix = prefix
        self._fence = fence
        self._count = count
        self._open = scratch.file()

    def append(self, data: bytes) -> None:
        if data:
            with self._scratch.writing(), self._open.open("ab") as out:
                out.write(data)

    def flush(self) -> int:
        """Returns the count to checkpoint."""
        if self._open.exists():
            self._scratch.backend.blobs.put(f"{self._prefix}{self._count:08}-{self._fence:010}", self._open)
            self._count += 1
        return self._count

    def files(self) -> list[Path]:
        """A worker that died may have stored a file that it never counted; its successor's fence sorts later."""
        blobs = self._scratch.backend.blobs
        stored = blobs.list(self._prefix) if self._count else []
        latest = {int(blob.key.removeprefix(self._prefix)[:8]): blob.key for blob in stored}
        return [blobs.fetch(latest[number]) for number in range(self._count)]


class Slice(NamedTuple):
    """Rows that were staged together."""

    page: int  # the number that they were staged under
    keys: list[str]
    marks: bytes  # what `Staging.replay` takes: JSON on one line


class Staging:
    def __init__(self, scratch: Scratch, folder: str, fence: int, staged: Staged) -> None:
        self.scratch = scratch
        self.staged = staged
        self.marks = Series(scratch, f"{folder}marks/", fence, staged.mark_files)
        self.values = Series(scratch, f"{folder}values/", fence, staged.value_files)

    def add(self, rows: Iterable[Entry], item: str, again: bool = False, window: Window | None = None) -> Slice:
        """`again` is for records that may have been fetched before on purpose, and so are no duplicates."""
        page, keys, packed = self._next_page(window), list[str](), []
        for lines in encode(rows, item, page, self.staged, again, window):
            limits.check_rows(self.staged.rows)
            self.marks.append(lines.marks)
            self.values.append(lines.values)
            keys += lines.columns.keys
            packed.append(lines.columns.packed())
        return Slice(page, keys, b"[%b]" % b",".join(packed))

    def replay(self, marks: bytes, item: str, window: Window | None) -> Slice:
        """Stages an earlier run's slice again, without values: each of its rows must be published with its hash."""
        page, keys = self._next_page(window), list[str]()
        for columns in map(Marks.unpacked, loads(marks)):
            line = columns.line(page, item, window, replayed=True)
            self.staged.rows += len(columns.keys)
            self.staged.longest = max(self.staged.longest, len(line))
            self.staged.replayed += len(columns.keys)
            limits.check_rows(self.staged.rows)
            self.marks.append(line)
            keys += columns.keys
        return Slice(page, keys, marks)

    def overruled(self, db: "DuckDBPyConnection") -> set[int]:
        """The slices with a row that is not to be published as it was staged, by the table `fates`."""
        if not self.staged.rows:
            return set()
        types = {"page": "BIGINT", "id": "VARCHAR[]", "hash": "UBIGINT[]"}
        found = db.execute(f"""
            SELECT DISTINCT page FROM (
                SELECT page, unnest(id) AS id, unnest(hash) AS hash
                FROM {sql.json_lines(self.marks.files(), types, self.staged.longest)}
            ) AS staged ANTI JOIN (SELECT id, hash FROM fates WHERE op != 'removed') AS published USING (id, hash)
            WHERE hash IS NOT NULL
        """)
        return {page for (page,) in found.fetchall()}

    def _next_page(self, window: Window | None) -> int:
        self.staged.pages += 1
        # The higher page wins. Windows may be fetched side by side, so their order comes before that of the replies.
        return self.staged.pages + ((window.start // 1000 + 2**35) << 24 if window else 0)

    def will_come_again(self, item: str, window: Window | None) -> None:
        """The window is halved. Its rows stay, and those that replace them are no duplicates."""
        self.staged.repeats_windows = True
        self.marks.append(
            dumps({"item": item, "window": window and str(window), "halved": True}, option=OPT_APPEND_NEWLINE)
        )

    def flush(self) -> None:
        self.staged.mark_files, self.staged.value_files = self.marks.flush(), self.values.flush()


class Marks(NamedTuple):
    """Ids and hashes, a column at a time: enough to tell what changed without reading the values."""

    keys: Sequence[str]
    ids: Sequence[str | None]
    whole: Sequence[bool]
    hashes: Sequence[int | None]

    def line(self, page: int, item: str, window: Window | None, **flags: bool) -> bytes:
        mark = {"page": page, "item": item, "again": False, "window": window and str(window), **flags}
        columns = {"key": self.keys, "id": self.ids, "whole": self.whole, "hash": self.hashes}
        return dumps({**mark, **columns}, option=OPT_APPEND_NEWLINE)

    def packed(self) -> bytes:
        """Without the columns that are as usual."""
        ids, whole = None if self.ids == self.keys else self.ids, None if all(self.whole) else self.whole
        return dumps([self.keys, ids, whole, self.hashes])

    @classmethod
    def unpacked(cls, packed: list[Any]) -> "Marks":
        keys, ids, whole, hashes = packed
        return cls(keys, ids or keys, whole or [True] * len(keys), hashes)


class Lines(NamedTuple):
    marks: bytes
    values: bytes
    columns: Marks


def encode(
    rows: Iterable[Entry], item: str, page: int, staged: Staged, again: bool = False, window: Window | None = None
) -> Iterator[Lines]:
    """One slice's rows as staged lines, a few megabytes at a time, counted into `staged`."""
    pending = iter(rows)
    while True:
        marks, lines = _next_lines(pending, page)
        if not marks:
            return
        columns = Marks(*zip(*marks, strict=True))
        encoded = Lines(columns.line(page, item, window, again=again), b"".join(lines), columns)
        staged.rows += len(marks)
        staged.size += len(encoded.values)
        staged.longest = max(staged.longest, len(encoded.marks), *map(len, lines), 0)
        yield encoded


def _next_lines(rows: Iterator[Entry], page: int) -> tuple[list[Mark], list[bytes]]:
    marks: list[Mark] = []
    lines, size = [], 0
    start = b'{"page":%d,"id":' % page
    for row in islice(rows, MARKS_A_LINE):
        if not isinstance(row, Row):
            marks.append((row.key, row.id if isinstance(row, KeptRow) else None, row.whole, None))
            continue
        body = dumps(row.cells, option=OPT_SORT_KEYS)
        marks.append((row.key, row.id, row.whole, xxh3_64_intdigest(body)))
        lines.append(line := b"".join((start, dumps(row.id), b',"row":', body, b"}\n")))
        if (size := size + len(line)) >= CHUNK_BYTES:
            break
    return marks, lines
