"""The ledger: a narrow line for each published row, by which a run finds it without reading the dataset.

A line has the row's id, its record's key, its item, its content hash, the run and time that last saw it, whether its
removal is held, and its place. Lines are kept in segments, sorted by key. A run adds a segment with the lines that it
changes; of those with one id, key and item the newest counts, and one with no place says that the row is gone.

The table `fates` has a run's lines, each beside what it was, and its `op`.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Any

from pydantic import BaseModel, model_validator

from pagewalk.dataset import compaction, sql
from pagewalk.dataset.files import NARROW, Files, Folder
from pagewalk.dataset.versions import File

GROUP_ROWS = 4096
SEGMENT_RATIO = 4
LINE = {
    "id": "VARCHAR",
    "key": "VARCHAR",
    "item": "VARCHAR",
    "hash": "UBIGINT",
    "run": "BIGINT",
    "seen": "DOUBLE",
    "held": "BOOLEAN",
    "part": "INTEGER",
    "position": "BIGINT",
}
REMEMBERED = ("key", "item", "run", "held", "part", "position")
CHANGED = "op IN ('added', 'updated', 'removed')"


class Ledger(BaseModel, frozen=True, defer_build=True):
    segments: list[File] = []  # oldest first
    all_seen: tuple[int, float] = (0, 0)  # the last run that saw every row but the held ones, and when
    one_item: bool = False  # every line's item is known to be empty
    facet_counts: File | None = None  # see summaries.py
    whole: str | None = None  # before format 3: one file, with no places

    @model_validator(mode="before")
    @classmethod
    def _from_one_file(cls, given: Any) -> Any:
        return {"whole": given} if given is None or isinstance(given, str) else given

    def file_keys(self) -> set[str]:
        return {file.key for file in (*self.segments, self.facet_counts) if file} | {self.whole or ""}


class Lines:
    """A ledger, open for one run."""

    def __init__(self, files: Files, ledger: Ledger, one_item: bool) -> None:
        """With `one_item`, every row belongs to the source's only walk, whatever the manifest once said."""
        self.files, self.ledger, self.one_item = files, ledger, one_item
        self._db, self._lookups = files.db, 0
        columns = [*LINE.items(), *((f"was_{name}", LINE[name]) for name in REMEMBERED)]
        # `page` is the staged page that has the row's values.
        self._db.execute(f"CREATE TABLE fates ({', '.join(map(' '.join, columns))}, page BIGINT, op VARCHAR)")

    def of_items(self, items: Collection[str]) -> str:
        """A query for the lines of these items, and perhaps others."""
        return self.current("false" if not items else "true" if self.one_item else _one_of("item", items))

    def near(self, ids: str) -> str:
        """The name of a relation with the lines that have these ids, or have them as their key, and perhaps others."""
        found = self._db.execute(f"FROM ({ids}) LIMIT {sql.MAX_LITERALS + 1}").fetchall()
        # A row's key is its id, up to some colon or to its end.
        is_short = sum(row_id.count(":") + 1 for (row_id,) in found) <= sql.MAX_LITERALS * 2
        keys = {key for (row_id,) in found if is_short for key in accumulate(row_id.split(":"), "{}:{}".format)}
        where = _one_of("key", keys) if is_short and len(found) <= sql.MAX_LITERALS else "true"
        self._lookups += 1
        name = f"near_{self._lookups}"
        self._db.execute(f"CREATE {'VIEW' if where == 'true' else 'TABLE'} {name} AS {self.current(where)}")
        return name

    def add_as_kept(self, ids: str) -> None:
        """Gives these rows a fate, if they have none, with their lines as they are."""
        self._db.execute(f"CREATE OR REPLACE TABLE untouched AS FROM ({ids}) AS ids(id) ANTI JOIN fates USING (id)")
        self._db.execute(f"""
            INSERT INTO fates BY NAME SELECT old.*, {was("old")}, 'kept' AS op
            FROM {self.near("FROM untouched")} AS old SEMI JOIN untouched USING (id)
        """)

    def counts(self) -> Counter[str]:
        return Counter(dict(self._db.execute("SELECT op, count(*) FROM fates GROUP BY op").fetchall()))

    def more_held(self) -> int:
        query = "SELECT count(*) FILTER (held AND op != 'removed') - count(*) FILTER (was_held) FROM fates"
        return int(self._db.execute(query).fetchall()[0][0])

    def write(self, folder: Folder, rows: int, run: int, afresh: bool = False) -> Ledger:
        """Stores the fates. `rows` is how many the dataset now has. `afresh` leaves no trace of those that are gone."""
        ledger, segments = self.ledger, self.ledger.segments
        [(seen, now)] = self._db.execute(f"""
            SELECT count(*), min(seen) FILTER (run = {run:d})
            FROM fates WHERE op != 'removed' AND (held OR run = {run:d})
        """).fetchall()
        # One mark for them all, or a walk that changed nothing would rewrite every line.
        saw_all = seen == rows and now is not None
        differs = " OR ".join(f"{name} IS DISTINCT FROM was_{name}" for name in REMEMBERED if name != "run")
        self._db.execute(f"""
            CREATE VIEW written AS
                SELECT {", ".join(LINE)} FROM fates WHERE op != 'removed' AND ({differs if saw_all else "true"})
            UNION ALL BY NAME
                SELECT id, was_key AS key, was_item AS item FROM fates
                WHERE op = 'removed' OR key != was_key OR item != was_item
        """)
        count = self.files.count("written")
        afresh |= self.one_item and not ledger.one_item
        if count or afresh:
            merged = compaction.newest_to_merge([each.rows for each in segments], max(count, GROUP_ROWS), SEGMENT_RATIO)
            kept = [] if afresh else segments[: len(segments) - merged]
            segments = [*kept, self._merge(folder, segments[len(kept) :], is_all=not kept)]
        all_seen = (run, now) if saw_all else ledger.all_seen
        return Ledger(segments=segments, all_seen=all_seen, one_item=self.one_item, facet_counts=ledger.facet_counts)

    def _merge(self, folder: Folder, segments: Sequence[File], is_all: bool) -> File:
        older = self.current() if is_all else self._newest(segments, "true")
        query = f"""
            FROM (FROM ({older}) ANTI JOIN written USING (id, key, item) UNION ALL FROM written)
            WHERE part IS NOT NULL OR {not is_all} ORDER BY key
        """
        return folder.write("ledger", query, f"{NARROW}, ROW_GROUP_SIZE {GROUP_ROWS}")

    def current(self, where: str = "true") -> str:
        """A query for the lines. `where` may name only the id, the key and the item."""
        run, time = self.ledger.all_seen
        return f"""
            SELECT * REPLACE (
                {"''" if self.one_item else "item"} AS item,
                if(held, run, greatest(run, {run:d})) AS run,
                if(held, seen, greatest(seen, {time!r}::DOUBLE)) AS seen
            ) FROM ({self._newest(self.ledger.segments, where)}) WHERE part IS NOT NULL
        """

    def _newest(self, segments: Sequence[File], where: str) -> str:
        if not segments or where == "false":
            return f"SELECT {', '.join(f'NULL::{kind} AS {name}' for name, kind in LINE.items())} WHERE false"
        scans = [
            f"SELECT *, {age} AS age FROM {self.files.parquet(each)} WHERE {where}" for age, each in enumerate(segments)
        ]
        if len(scans) == 1:
            return f"SELECT * EXCLUDE (age) FROM ({scans[0]})"
        return f"""
            SELECT * EXCLUDE (age, newest) FROM {sql.union(scans)} LEFT JOIN (
                SELECT id, key, item, max(age) AS newest FROM {sql.union(scans[1:])} GROUP BY ALL
            ) USING (id, key, item) WHERE age >= coalesce(newest, 0)
        """


def was(line: str) -> str:
    """SQL for the columns of `fates` that say what a line was."""
    return ", ".join(f"{line}.{name} AS was_{name}" for name in REMEMBERED)


def _one_of(column: str, values: Collection[str]) -> str:
    if len(values) > sql.MAX_LITERALS * 2:
        return "true"
    return f"{column} IN ({', '.join(map(sql.text, values))})" if values else "false"
