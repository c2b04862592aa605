"""A DuckDB connection that can read stored files, and one that can also store them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pagewalk.backends import disk
from pagewalk.backends.ports import Backend
from pagewalk.dataset import sql
from pagewalk.dataset.scratch import Scratch
from pagewalk.dataset.versions import File
from pagewalk.errors import NotFound

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from pagewalk.dataset.ranges import Ranges

FETCHED_WHOLE = 8 * sql.MB  # a larger file that is not at hand is read by ranges
GONE = "That version of the dataset is no longer kept. Start again."
NARROW = "COMPRESSION zstd, PARQUET_VERSION v2"  # for ids and numbers that only Pagewalk reads


class Files:
    def __init__(self, backend: Backend, db: "DuckDBPyConnection") -> None:
        self.backend, self.db = backend, db
        self.ranges: Ranges | None = None

    def path(self, file: File) -> Path | str:
        """Raises NotFound."""
        blobs = self.backend.blobs
        if file.size <= FETCHED_WHOLE or blobs.is_at_hand(file.key):
            return fetch(self.backend, file.key)
        if self.ranges is None:
            from pagewalk.dataset.ranges import Ranges

            self.ranges = Ranges(blobs)
            self.db.register_filesystem(self.ranges)
        return self.ranges.path(file.key, file.size)

    def parquet(self, *files: File) -> str:
        return sql.parquet(*map(self.path, files))

    def count(self, rows: str) -> int:
        return int(self.db.execute(f"SELECT count(*) FROM {rows}").fetchall()[0][0])


class Folder:
    """Where one worker stores files: under keys that begin with `prefix`."""

    def __init__(self, files: Files, scratch: Scratch, prefix: str, version: int = 0) -> None:
        self._db, self.scratch, self.prefix, self._version = files.db, scratch, prefix, version

    def write(self, name: str, query: str, options: str = NARROW) -> File:
        return self._store(name, *self._copy(query, options)[0])

    def write_several(self, name: str, query: str, options: str, size: int) -> Sequence[File]:
        """As files of about `size` bytes, none of them empty."""
        written = self._copy(query, f"{options}, FILE_SIZE_BYTES {size}")
        written.sort(key=lambda each: (len(each[0]), each[0]))  # they are numbered
        return [self._store(f"{name}-{at}", *each) for at, each in enumerate(written) if each[1]]

    def _copy(self, query: str, options: str) -> list[tuple[str, int]]:
        target = sql.text(self.scratch.file())
        found = self._db.execute(f"COPY ({query}) TO {target} (FORMAT parquet, RETURN_STATS, {options})")
        return [(path, rows) for path, rows, *_ in found.fetchall()]

    def _store(self, name: str, path: str, rows: int) -> File:
        key = f"{self.prefix}{name}.parquet"
        file = File(key=key, rows=rows, size=Path(path).stat().st_size, version=self._version)
        self.scratch.backend.blobs.put(key, Path(path))
        return file


def fetch(backend: Backend, key: str) -> Path:
    try:
        return backend.blobs.fetch(key)
    except FileNotFoundError:
        raise NotFound(GONE) from None


@contextmanager
def reading(backend: Backend) -> Iterator[Files]:
    with disk.writing(backend.scratch), _connect(backend, backend.scratch, None) as files:  # a large read spills
        yield files


@contextmanager
def writing(scratch: Scratch, memory: int) -> Iterator[Files]:
    with scratch.writing(), _connect(scratch.backend, scratch.folder, memory) as files:
        yield files


@contextmanager
def _connect(backend: Backend, folder: Path, memory: int | None) -> Iterator[Files]:
    with sql.connect(folder, memory) as db:
        files = Files(backend, db)
        try:
            yield files
        except Exception:
            if files.ranges and (cause := files.ranges.error):
                raise (NotFound(GONE) if isinstance(cause, FileNotFoundError) else cause) from None
            raise
