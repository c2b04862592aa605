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


def changes(
    backend: Backend, version: Version, start: int = 0, limit: int | None = None, removals: bool | None = None
) -> Iterator[Record]:
    """`removals` asks for only those, or for only the others."""
    op = "'added'" if version.number == 1 else "_op"
    only = "" if removals is None else f" WHERE ({op} = 'removed') = {removals}"
    source = sql.parquet(store.changes_file(backend, version)) + only + _window(start, limit)
    with _connect(backend) as db:
        for record in select(db, version.columns, source, op):
            yield {"op": record.pop(""), "_id": record["_id"], "record": record}


def as_changes(backend: Backend, version: Version, ids: list[str]) -> Iterator[Record]:
    """What makes each of these rows as the version has it, which for one that it lacks is a removal."""
    lacking = dict.fromkeys(ids)
    source = f"{sql.parquet(store.data_file(backend, version))} SEMI JOIN wanted USING (_id)"
    with _connect(backend) as db:
        db.execute("CREATE TABLE wanted AS SELECT unnest($1::VARCHAR[]) AS _id", [ids])
        for record in select(db, version.columns, source):
            del lacking[record["_id"]]
            yield {"op": "updated", "_id": record["_id"], "record": record}
    for row_id in lacking:
        yield {"op": "removed", "_id": row_id, "record": {"_id": row_id}}


def gone(backend: Backend, old: Version, new: Version, start: int = 0, only_changed: bool = False) -> Iterator[Record]:
    """The rows of `old`, or only those of its change log, that `new` lacks, as removals."""
    file = store.changes_file(backend, old) if only_changed else store.data_file(backend, old)
    both = f"{sql.parquet(file)} ANTI JOIN {sql.parquet(store.data_file(backend, new))} AS kept USING (_id)"
    with _connect(backend) as db:
        for record in select(db, old.columns, f"{both} ORDER BY _id{_window(start, None)}"):
            yield {"op": "removed", "_id": record["_id"], "record": record}


def ever_gone(backend: Backend, log: Iterable[Version], kept: Iterable[Version]) -> Iterator[Record]:
    """The rows that any of these versions, all after the first, removed and all of `kept` lack. Only their ids."""
    with _connect(backend) as db:
        db.execute("CREATE TABLE removed (_id VARCHAR)")
        for version in log:
            file = store.changes_file(backend, version)
            db.execute(f"INSERT INTO removed SELECT _id FROM {sql.parquet(file)} WHERE _op = 'removed'")
        for version in kept:
            file = store.data_file(backend, version)
            db.execute(f"DELETE FROM removed WHERE _id IN (SELECT _id FROM {sql.parquet(file)})")
        for record in select(db, [], "(SELECT DISTINCT _id FROM removed)"):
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
