"""Streams a version's rows, in an order that never changes."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from pagewalk.backends.ports import Backend
from pagewalk.dataset import sql
from pagewalk.dataset.files import Files, reading
from pagewalk.dataset.parts import POSITION, Rows
from pagewalk.dataset.versions import Part, Version
from pagewalk.rows.columns import Column

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Record = dict[str, Any]


def rows(backend: Backend, version: Version, start: int = 0, limit: int | None = None) -> Iterator[Record]:
    end = version.rows if limit is None else start + limit
    with reading(backend) as files:
        for part in version.parts:
            if max(start, 0) < min(end, part.live):
                yield from _of_part(files, version, part, max(start, 0), min(end, part.live))
            start, end = start - part.live, end - part.live


def _of_part(files: Files, version: Version, part: Part, start: int, end: int) -> Iterator[Record]:
    """The rows that have left are passed over here, since a join would not promise the order."""
    first, last, gone = start, end - 1, set()
    if part.deletes:
        # `live` is how many rows that are still there come before it.
        deletes = (
            f"(SELECT pos, pos - row_number() OVER (ORDER BY pos) + 1 AS live FROM {files.parquet(*part.deletes)})"
        )
        [(before, between)] = files.db.execute(f"""
            SELECT count(*) FILTER (live <= {first}), list(pos) FILTER (live > {first} AND live <= {last})
            FROM {deletes}
        """).fetchall()
        gone = set(between or ())
        first, last = first + before, last + before + len(gone)
    source = Rows(files.path, version).stored([part], f"file_row_number BETWEEN {first} AND {last}")
    for record in select(files.db, version.columns, source, POSITION):
        if record.pop("") not in gone:
            yield record


def check(backend: Backend, version: Version) -> None:
    """Raises NotFound if the version's entry has outlived its rows, as those from before format 3 do."""
    if not version.metadata:
        list(islice(rows(backend, version), 1))


def csv_lines(backend: Backend, version: Version, columns: list[Column]) -> Iterator[list[tuple[str, bytes]]]:
    """Each row's id and its `sql.csv_line`, some rows at a time. Several times as fast as `rows`."""
    with reading(backend) as files:
        result = files.db.execute(
            f"SELECT _id, encode({sql.csv_line(columns)}) FROM {Rows(files.path, version).live()}"
        )
        while batch := result.fetchmany(500):
            yield batch


def select(db: "DuckDBPyConnection", columns: list[Column], source: str, extra: str = "") -> Iterator[Record]:
    """`extra` is one more expression, given under the name "", which no column has."""
    names = ["_id", *(column.name for column in columns), ""]
    result = db.execute(f"SELECT {sql.select_as_json(columns)}, {extra} FROM {source}")
    while batch := result.fetchmany(500):
        for row in batch:
            yield dict(zip(names, row, strict=False))
