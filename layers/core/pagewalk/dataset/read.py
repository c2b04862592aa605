"""Streams a version's rows and changes, in an order that never changes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from pagewalk.backends import disk
from pagewalk.backends.ports import Backend
from pagewalk.dataset import sql, store
from pagewalk.dataset.versions import Version
from pagewalk.rows.columns import Column

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Record = dict[str, Any]


def rows(backend: Backend, version: Version, start: int = 0, limit: int | None = None) -> Iterator[Record]:
    with _connect(backend) as db:
        yield from select(db, version.columns, sql.parquet(store.data_file(backend, version)) + _window(start, limit))


def csv_lines(backend: Backend, version: Version, columns: list[Column]) -> Iterator[list[tuple[str, bytes]]]:
    """Each row's id and its `sql.csv_line`, some rows at a time. Several times as fast as `rows`."""
    source = sql.parquet(store.data_file(backend, version))
    with _connect(backend) as db:
        result = db.execute(f"SELECT _id, encode({sql.csv_line(columns)}) FROM {source}")
        while batch := result.fetchmany(500):
            yield batch


def changes(backend: Backend, version: Version, start: int = 0, limit: int | None = None) -> Iterator[Record]:
    op = "'added'" if version.number == 1 else "_op"
    source = sql.parquet(store.changes_file(backend, version)) + _window(start, limit)
    with _connect(backend) as db:
        for record in select(db, version.columns, source, op):
            yield {"op": record.pop(""), "_id": record["_id"], "record": record}


def gone(backend: Backend, old: Version, new: Version, start: int = 0, only_changed: bool = False) -> Iterator[Record]:
    """The rows of `old`, or only those of its change log, that `new` lacks, as removals."""
    file = store.changes_file(backend, old) if only_changed else store.data_file(backend, old)
    both = f"{sql.parquet(file)} ANTI JOIN {sql.parquet(store.data_file(backend, new))} AS kept USING (_id)"
    with _connect(backend) as db:
        for record in select(db, old.columns, f"{both} ORDER BY _id{_window(start, None)}"):
            yield {"op": "removed", "_id": record["_id"], "record": record}


def removals_first(backend: Backend, version: Version) -> Iterator[Record]:
    """As `changes`, so that a row can take over a unique value from one that it replaces."""
    if version.number == 1:
        yield from changes(backend, version)
        return
    source = sql.parquet(store.changes_file(backend, version))
    with _connect(backend) as db:
        for condition in ("_op = 'removed'", "_op != 'removed'"):
            for record in select(db, version.columns, f"{source} WHERE {condition}", "_op"):
                yield {"op": record.pop(""), "_id": record["_id"], "record": record}


def ever_gone(backend: Backend, log: Iterable[Version], new: Version) -> Iterator[Record]:
    """The rows that any of these versions, all after the first, removed and `new` lacks. Only their ids."""
    with _connect(backend) as db:
        db.execute("CREATE TABLE removed (_id VARCHAR)")
        for version in log:
            file = store.changes_file(backend, version)
            db.execute(f"INSERT INTO removed SELECT _id FROM {sql.parquet(file)} WHERE _op = 'removed'")
        kept = sql.parquet(store.data_file(backend, new))
        for record in select(db, [], f"(SELECT DISTINCT _id FROM removed) ANTI JOIN {kept} AS kept USING (_id)"):
            yield {"op": "removed", "_id": record["_id"], "record": record}


def select(db: "DuckDBPyConnection", columns: list[Column], source: str, extra: str = "") -> Iterator[Record]:
    """`extra` is one more expression, given under the name "", which no column has."""
    names = ["_id", *(column.name for column in columns), ""]
    result = db.execute(f"SELECT {sql.select_as_json(columns)}, {extra} FROM {source}")
    while batch := result.fetchmany(500):
        for row in batch:
            yield dict(zip(names, row, strict=False))


@contextmanager
def _connect(backend: Backend) -> Iterator["DuckDBPyConnection"]:
    with disk.writing(backend.scratch), sql.connect(backend.scratch) as db:  # a large read spills to disk
        yield db


def _window(start: int, limit: int | None) -> str:
    return ("" if limit is None else f" LIMIT {limit:d}") + (f" OFFSET {start:d}" if start else "")
