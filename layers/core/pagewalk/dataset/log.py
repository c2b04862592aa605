"""Streams changes: those that a version made, in an order that never changes, and those between any two."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from pagewalk.backends.ports import Backend
from pagewalk.dataset import parts, read, sql, versions
from pagewalk.dataset.files import Files, fetch, reading
from pagewalk.dataset.parts import Rows
from pagewalk.dataset.read import Record
from pagewalk.dataset.versions import Version
from pagewalk.expressions.dates import iso

SLICE_BYTES = 100 * sql.MB  # of rows that are put in order at once


def changes(
    backend: Backend, version: Version, start: int = 0, limit: int | None = None, removals: bool | None = None
) -> Iterator[Record]:
    """`removals` asks for only those, or for only the others."""
    if version.number == 1 and removals:
        return iter(())
    only = "true" if removals is None else f"(_op = 'removed') = {removals}"
    return _changes(backend, version, start, limit, only, with_before=False)


def told(backend: Backend, version: Version, start: int = 0, limit: int | None = None) -> Iterator[Record]:
    """As users see them: with the run, and an update's old values. Those are None for a log from before format 3."""
    return (_dated(version, change) for change in _changes(backend, version, start, limit, "true", with_before=True))


def lines_with(files: Files, version: Version, op: str, start: int, limit: int) -> list[int]:
    """The numbers of the log's next lines that have this op."""
    if version.number == 1:
        return list(range(start, version.rows)[:limit]) if op == "added" else []
    return _Log(files, version).find("op", op, start, limit)


def told_at(files: Files, version: Version, lines: Sequence[int]) -> Iterator[Record]:
    """The changes in these lines, which `lines_with` gave."""
    if version.number == 1:
        yield from told(files.backend, version, lines[0], len(lines)) if lines else ()
        return
    log, step = _Log(files, version), _step(version)
    for some in (lines[at : at + step] for at in range(0, len(lines), step)):
        only = f"{_Log.LINE} IN ({', '.join(map(str, some))})"
        yield from (_dated(version, change) for change in log.changes(some[0], some[-1] + 1, only, with_before=True))


def told_of(files: Files, version: Version, row_id: str) -> list[Record]:
    """The change that the version made to one row, if it made one."""
    if version.number > 1:
        return list(told_at(files, version, _Log(files, version).find("id", row_id, 0, 1)))
    rows = Rows(files.path, version).with_id(files, row_id)
    return [_dated(version, change_of("added", row)) for row in read.select(files.db, version.columns, rows)]


def check(backend: Backend, version: Version) -> None:
    """Raises NotFound if its log is no longer kept."""
    if key := version.changes or (version.log and version.log.key):
        fetch(backend, key)


def unchanged_since(files: Files, version: Version, row_id: str) -> int:
    """The version that wrote the row where it is: no later one has changed it. If that is not known, this one."""
    found = files.db.execute(f"SELECT {parts.PART} FROM {Rows(files.path, version, []).with_id(files, row_id)}")
    numbers = {number for (number,) in found.fetchall()}
    return next((part.data.version for part in version.parts if part.number in numbers), 0) or version.number


def as_changes(backend: Backend, version: Version, ids: list[str]) -> Iterator[Record]:
    """What makes each of these rows as the version has it, which for one that it lacks is a removal."""
    lacking = dict.fromkeys(ids)
    with reading(backend) as files:
        files.db.execute("CREATE TABLE wanted AS SELECT unnest($1::VARCHAR[]) AS _id", [ids])
        source = f"{Rows(files.path, version).live()} SEMI JOIN wanted USING (_id)"
        for record in read.select(files.db, version.columns, source):
            del lacking[record["_id"]]
            yield change_of("updated", record)
    for row_id in lacking:
        yield change_of("removed", {"_id": row_id})


def gone(backend: Backend, old: Version, new: Version, start: int = 0, only_changed: bool = False) -> Iterator[Record]:
    """The rows of `old`, or only those of its change log, that `new` lacks, as removals."""
    with reading(backend) as files:
        rows = _Log(files, old).rows(0, old.changed) if only_changed else Rows(files.path, old).live()
        both = f"{rows} ANTI JOIN {Rows(files.path, new, []).live()} AS kept USING (_id)"
        for record in read.select(files.db, old.columns, f"{both} ORDER BY _id OFFSET {start:d}"):
            yield change_of("removed", record)


def ever_gone(backend: Backend, log: Iterable[Version], kept: Iterable[Version]) -> Iterator[Record]:
    """The rows that any of these versions, all after the first, removed and all of `kept` lack. Only their ids."""
    with reading(backend) as files:
        db = files.db
        db.execute("CREATE TABLE removed (_id VARCHAR)")
        for version in log:
            if version.changed:
                db.execute(f"INSERT INTO removed SELECT id FROM {_Log(files, version).lines} WHERE op = 'removed'")
        for version in kept:
            db.execute(f"DELETE FROM removed WHERE _id IN (SELECT _id FROM {Rows(files.path, version, []).live()})")
        for record in read.select(db, [], "(SELECT DISTINCT _id FROM removed)"):
            yield change_of("removed", record)


def change_of(op: str, record: Record) -> Record:
    return {"op": op, "_id": record["_id"], "record": record}


def _dated(version: Version, change: Record) -> Record:
    return {"op": change["op"], "_id": change["_id"], "run": version.run, "time": iso(version.published)} | change


def _step(version: Version) -> int:
    return max(SLICE_BYTES // version.width, sql.VECTOR)


def _changes(
    backend: Backend, version: Version, start: int, limit: int | None, only: str, with_before: bool
) -> Iterator[Record]:
    if version.number == 1:
        yield from (change_of("added", row) for row in read.rows(backend, version, start, limit))
        return
    end = version.changed if limit is None else min(start + limit, version.changed)
    step = _step(version)
    with reading(backend) as files:
        log = _Log(files, version)
        for first in range(start, end, step):
            yield from log.changes(first, min(first + step, end), only, with_before)


def differing(old: Record, new: Record) -> Record:
    """The old values of the columns that have changed."""

    def differs(one: object, other: object) -> bool:
        return one != other or isinstance(one, bool) != isinstance(other, bool)  # to Python, 1 is True

    return {name: old.get(name) for name in old | new if differs(old.get(name), new.get(name))}


class _Log:
    LINE = sql.name("\tline")

    def __init__(self, files: Files, version: Version) -> None:
        self._files, self._version = files, version

    @property
    def lines(self) -> str:
        """Each change's id and op."""
        if self._version.log:
            return self._files.parquet(self._version.log)
        return f"(SELECT _id AS id, _op AS op FROM {self._whole_rows()})"

    def find(self, member: Literal["id", "op"], value: str, start: int, limit: int) -> list[int]:
        """The numbers of the lines, from `start` on, that have this id or op."""
        if not self._version.changed:
            return []
        line = "file_row_number" if self._version.log else "row_number() OVER () - 1"
        query = f"""
            SELECT line FROM (SELECT {member}, {line} AS line FROM {self.lines})
            WHERE {member} = $1 AND line >= {start:d} ORDER BY line LIMIT {limit:d}
        """
        return [line for (line,) in self._files.db.execute(query, [value]).fetchall()]

    def changes(self, start: int, end: int, only: str, with_before: bool) -> Iterator[Record]:
        rows = self.rows(start, end, only)
        before = self.before() if with_before else {}
        for record in read.select(self._files.db, self._version.columns, f"{rows} ORDER BY {self.LINE}", "_op"):
            change = change_of(record.pop(""), record)
            if with_before and change["op"] == "updated":
                change["before"] = differing(before[record["_id"]], record) if before else None
            yield change

    def rows(self, start: int, end: int, only: str = "true") -> str:
        """Some changed rows in the version's columns, with `_op` and LINE, which `only` may name.

        A removed one is as it last was.
        """
        files, version = self._files, self._version
        if not version.changed:
            return parts.nothing(version.columns)
        if not version.log:
            lines = f"SELECT *, row_number() OVER () - 1 AS {self.LINE} FROM {self._whole_rows()}"
            return f"(FROM ({lines} LIMIT {end - start} OFFSET {start}) WHERE {only})"
        files.db.execute(f"""
            CREATE OR REPLACE TABLE slice AS SELECT *, op AS _op, file_row_number AS {self.LINE} FROM {self.lines}
            WHERE file_row_number >= {start} AND file_row_number < {end} AND {only}
        """)
        rows = Rows(files.path, version)
        found = [rows.at(files, "SELECT part, position FROM slice")]
        if files.count("slice WHERE op = 'removed'"):
            removed = "SELECT was_part, was_position FROM slice WHERE op = 'removed'"
            found.append(rows.at(files, removed, self._base().parts))
        return f"(FROM {sql.union(found)} JOIN (SELECT id AS _id, _op, {self.LINE} FROM slice) USING (_id))"

    def before(self) -> dict[str, Record]:
        """By id: the rows that the last slice updates, as they were."""
        files = self._files
        if not (self._version.log and files.count("slice WHERE op = 'updated'")):
            return {}
        base = self._base()
        rows = Rows(files.path, base).at(files, "SELECT was_part, was_position FROM slice WHERE op = 'updated'")
        return {record["_id"]: record for record in read.select(files.db, base.columns, rows)}

    def _base(self) -> Version:
        return versions.get(self._files.backend.table, self._version.source, self._version.number - 1)

    def _whole_rows(self) -> str:
        assert self._version.changes
        return sql.parquet(fetch(self._files.backend, self._version.changes))
