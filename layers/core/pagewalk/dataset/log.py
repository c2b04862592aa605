"""Streams changes: those that a version made, in an order that never changes, and those between any two."""

from collections.abc import Iterable, Iterator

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
    return _changes(backend, version, start, limit, removals, with_before=False)


def told(backend: Backend, version: Version, start: int = 0, limit: int | None = None) -> Iterator[Record]:
    """As users see them: with the run, and an update's old values. Those are None for a log from before format 3."""
    when = {"run": version.run, "time": iso(version.published)}
    for change in _changes(backend, version, start, limit, None, with_before=True):
        yield {"op": change["op"], "_id": change["_id"], **when} | change


def check(backend: Backend, version: Version) -> None:
    """Raises NotFound if its log is no longer kept."""
    if key := version.changes or (version.log and version.log.key):
        fetch(backend, key)


def as_changes(backend: Backend, version: Version, ids: list[str]) -> Iterator[Record]:
    """What makes each of these rows as the version has it, which for one that it lacks is a removal."""
    lacking = dict.fromkeys(ids)
    with reading(backend) as files:
        files.db.execute("CREATE TABLE wanted AS SELECT unnest($1::VARCHAR[]) AS _id", [ids])
        source = f"{Rows(files.path, version).live()} SEMI JOIN wanted USING (_id)"
        for record in read.select(files.db, version.columns, source):
            del lacking[record["_id"]]
            yield _change("updated", record)
    for row_id in lacking:
        yield _change("removed", {"_id": row_id})


def gone(backend: Backend, old: Version, new: Version, start: int = 0, only_changed: bool = False) -> Iterator[Record]:
    """The rows of `old`, or only those of its change log, that `new` lacks, as removals."""
    with reading(backend) as files:
        rows = _Log(files, old).rows(0, old.changed) if only_changed else Rows(files.path, old).live()
        both = f"{rows} ANTI JOIN {Rows(files.path, new, []).live()} AS kept USING (_id)"
        for record in read.select(files.db, old.columns, f"{both} ORDER BY _id OFFSET {start:d}"):
            yield _change("removed", record)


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
            yield _change("removed", record)


def _change(op: str, record: Record) -> Record:
    return {"op": op, "_id": record["_id"], "record": record}


def _changes(
    backend: Backend, version: Version, start: int, limit: int | None, removals: bool | None, with_before: bool
) -> Iterator[Record]:
    if version.number == 1:
        yield from (_change("added", row) for row in ([] if removals else read.rows(backend, version, start, limit)))
        return
    end = version.changed if limit is None else min(start + limit, version.changed)
    step = max(SLICE_BYTES // version.width, sql.VECTOR)
    with reading(backend) as files:
        log = _Log(files, version)
        for first in range(start, end, step):
            rows = log.rows(first, min(first + step, end), removals)
            before = log.before() if with_before else {}
            for record in read.select(files.db, version.columns, f"{rows} ORDER BY {_Log.LINE}", "_op"):
                change = _change(record.pop(""), record)
                if with_before and change["op"] == "updated":
                    change["before"] = _differing(before[record["_id"]], record) if before else None
                yield change


def _differing(old: Record, new: Record) -> Record:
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

    def rows(self, start: int, end: int, removals: bool | None = None) -> str:
        """Some changed rows in the version's columns, with `_op` and LINE. A removed one is as it last was."""
        files, version = self._files, self._version
        only = "true" if removals is None else f"(_op = 'removed') = {removals}"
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
