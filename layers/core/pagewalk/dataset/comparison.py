"""Decides each row's fate from narrow columns alone: the staged ids and hashes against the ledger.

Each step gives what the next needs: a Comparison finds what is Missing, and a ruling on that gives the Changes.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, NamedTuple

from orjson import dumps

from pagewalk.dataset import files, sql
from pagewalk.dataset.ledger import Ledger, Lines, was
from pagewalk.dataset.staging import Staging
from pagewalk.dataset.versions import Version

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


# "remove_if_held" holds the rows that are not held yet.
Ruling = Literal["remove", "remove_if_held", "hold"]


class Cutoff(NamedTuple):
    """An item's rows are missing if they were last seen before this run, or before this time."""

    item: str
    run: int = 0
    time: float = 0


class Missed(NamedTuple):
    """What one item's walk did not see."""

    rows: int
    records: int  # the records that those rows came from
    of_rows: int  # all that the item had
    unlisted: int = 0  # other rows: expanded ones that a fetched record no longer lists


class Comparison:
    def __init__(self, lines: Lines, published: int) -> None:
        self._unseen = published  # the rows that were not fetched; with none, nothing can be missing
        self._lines, self._db = lines, lines.files.db
        self._db.execute("CREATE TABLE shared (item VARCHAR, lost BIGINT); CREATE TABLE read_again (page BIGINT)")

    def take(self, staging: Staging, run: int, now: float) -> None:
        lists = {"key": "VARCHAR[]", "id": "VARCHAR[]", "whole": "BOOLEAN[]", "hash": "UBIGINT[]"}
        types = {"page": "BIGINT", "item": "VARCHAR", "again": "BOOLEAN", "replayed": "BOOLEAN", **lists}
        seen = f"{run:d} AS run, {now!r}::DOUBLE AS seen"
        if staging.staged.repeats_windows:
            self._note_halved(staging)
        self._db.execute(f"""
            CREATE TABLE fresh AS
                SELECT page, item, again, replayed, {", ".join(f"unnest({name}) AS {name}" for name in lists)}
                FROM {sql.json_lines(staging.marks.files(), types, staging.staged.longest)};
            INSERT INTO read_again SELECT DISTINCT page FROM fresh WHERE again;

            -- Of a record that came twice, the later wins.
            CREATE TABLE twice AS
                SELECT key, max(page) FILTER (whole) AS page FROM fresh GROUP BY key HAVING min(page) < max(page);
            INSERT INTO shared SELECT any_value(item), count(DISTINCT content) - 1 FROM (
                SELECT key, any_value(item) AS item, bit_xor(hash(id, hash)) AS content
                FROM fresh SEMI JOIN twice USING (key) ANTI JOIN read_again USING (page)
                WHERE hash IS NOT NULL GROUP BY key, page
            ) GROUP BY key;
            DELETE FROM fresh USING twice WHERE fresh.key = twice.key AND fresh.page < twice.page;
            DELETE FROM fresh USING (
                SELECT id, max(page) AS page FROM fresh SEMI JOIN twice USING (key) GROUP BY id
            ) AS last WHERE fresh.id = last.id AND fresh.page < last.page;
        """)
        old = self._lines.near("SELECT coalesce(id, key) FROM fresh")
        self._db.execute(f"""
            INSERT INTO fates BY NAME
            SELECT fresh.id, fresh.key, fresh.item, coalesce(fresh.hash, had.hash) AS hash, {seen}, false AS held,
                part, position, {was("had")}, if(replayed, NULL, page) AS page, CASE
                WHEN fresh.hash IS NULL THEN 'kept'
                WHEN fresh.hash = had.hash THEN 'unchanged'
                WHEN replayed THEN error('A page was replayed, though one of its rows has changed.')
                WHEN had.id IS NULL THEN 'added'
                ELSE 'updated' END AS op
            FROM {old} AS had RIGHT JOIN fresh ON had.id = fresh.id WHERE fresh.hash IS NOT NULL OR had.id IS NOT NULL
        """)
        self._unseen -= self._lines.files.count("fates WHERE op != 'added'")
        if self._unseen:  # a fetched record's other rows are unlisted if it came whole, and otherwise count as seen
            self._db.execute(f"""
                CREATE TABLE others AS FROM {old} SEMI JOIN fresh USING (key) ANTI JOIN fresh USING (id);
                INSERT INTO fates BY NAME
                SELECT id, key, records.item, hash, {seen}, whole AND held AS held,
                    part, position, {was("others")}, if(whole, 'unlisted', 'kept') AS op
                FROM (
                    SELECT key, any_value(item) AS item, bool_or(whole) AS whole
                    FROM fresh SEMI JOIN others USING (key) GROUP BY key
                ) AS records JOIN others USING (key)
            """)
        self._db.execute("DROP TABLE fresh")

    def _note_halved(self, staging: Staging) -> None:
        types = {"page": "BIGINT", "item": "VARCHAR", "window": "VARCHAR", "halved": "BOOLEAN"}
        self._db.execute(f"""
            WITH marks AS MATERIALIZED (FROM {sql.json_lines(staging.marks.files(), types, staging.staged.longest)})
            INSERT INTO read_again SELECT DISTINCT page FROM marks
            SEMI JOIN (FROM marks WHERE halved) AS halved USING (item, "window") WHERE page IS NOT NULL
        """)

    def share_ids_with(self, resumed: Sequence[Cutoff]) -> None:
        """Counts as duplicates the records that replace what the same walk fetched, in its first run or since."""
        _load(self._db, "resumed", resumed, "j[1] AS item, j[2]::BIGINT AS run")
        self._db.execute("""
            INSERT INTO shared SELECT was_item, count(DISTINCT was_key)
            FROM fates JOIN resumed ON was_item = resumed.item ANTI JOIN read_again USING (page)
            WHERE op = 'updated' AND was_run >= resumed.run GROUP BY was_item
        """)

    def duplicates(self) -> dict[str, int]:
        """For each item, the records that gave way to a different one with the same id in a later slice."""
        return dict(self._db.execute("SELECT item, sum(lost) FROM shared GROUP BY item").fetchall())

    def missing(self, cutoffs: Sequence[Cutoff]) -> "Missing":
        items = {cutoff.item for cutoff in cutoffs if self._unseen}
        _load(self._db, "cuts", cutoffs, "j[1] AS item, j[2]::BIGINT AS run, j[3]::DOUBLE AS time")
        self._db.execute(f"""
            CREATE VIEW old AS {self._lines.of_items(items)};
            CREATE TABLE missing AS SELECT old.* FROM old JOIN cuts USING (item) ANTI JOIN fates USING (id)
            WHERE old.run < cuts.run OR old.seen < cuts.time
        """)
        found = self._db.execute("""
            WITH lost AS (
                SELECT item, count(key) AS rows, count(DISTINCT key) AS records, count(*) - count(key) AS unlisted
                FROM (SELECT item, key FROM missing UNION ALL SELECT item, NULL FROM fates WHERE op = 'unlisted')
                GROUP BY item
            )
            SELECT item, rows, records, coalesce(size, 0), unlisted FROM lost LEFT JOIN (
                SELECT item, count(*) AS size FROM old SEMI JOIN lost USING (item) GROUP BY item
            ) AS sizes USING (item)
        """)
        return Missing(self._lines, {item: Missed(*figures) for item, *figures in found.fetchall()})


class Missing(NamedTuple):
    """The published rows that the run did not see. They wait for a ruling."""

    lines: Lines
    by_item: dict[str, Missed]  # those that miss anything

    @property
    def db(self) -> "DuckDBPyConnection":
        return self.lines.files.db

    def records(self) -> Iterator[tuple[str, str]]:
        """The item and key of each missing record that is not held yet."""
        found = self.db.execute("SELECT DISTINCT item, key FROM missing WHERE NOT held")
        while batch := found.fetchmany(10_000):
            yield from batch

    def rule(self, rulings: Mapping[str, Ruling], spared: Sequence[str] = (), wary: Collection[str] = ()) -> "Changes":
        """Whatever the ruling, a row that is not held yet is only held if its key is `spared`.

        An unlisted row goes, unless it is not held yet and its item is among the `wary`.
        """
        _load(self.db, "rulings", list(rulings.items()), "j[1] AS item, j[2] AS ruling")
        _load(self.db, "spared", [(key,) for key in spared], "j[1] AS key")
        _load(self.db, "wary", [(item,) for item in wary], "j[1] AS item")
        self.db.execute(f"""
            UPDATE fates SET op = if(held OR item NOT IN (FROM wary), 'removed', 'held'), held = true
            WHERE op = 'unlisted';
            INSERT INTO fates BY NAME SELECT missing.* REPLACE (true AS held), {was("missing")}, if(
                if(missing.held, ruling != 'hold', ruling = 'remove' AND key NOT IN (FROM spared)), 'removed', 'held'
            ) AS op
            FROM missing JOIN rulings USING (item)
        """)
        held = self.db.execute("SELECT item, count(*) FROM fates WHERE op = 'held' GROUP BY item").fetchall()
        return Changes(self.lines, dict(held))


class Changes(NamedTuple):
    """What becomes of every row."""

    lines: Lines
    held: dict[str, int]  # by item

    @property
    def db(self) -> "DuckDBPyConnection":
        return self.lines.files.db

    def unlisted(self, run: int) -> int:
        """The expanded rows that records fetched in this run no longer have."""
        found = self.db.execute(f"SELECT count(*) FROM fates WHERE op IN ('removed', 'held') AND run = {run:d}")
        return int(found.fetchall()[0][0])


def _load(db: "DuckDBPyConnection", table: str, rows: Sequence[tuple[object, ...]], columns: str) -> None:
    # One JSON parameter: DuckDB takes a long Python list a hundred times more slowly.
    unnested = "(SELECT unnest(?::JSON::VARCHAR[][]) AS j)"
    db.execute(f"CREATE TABLE {table} AS SELECT {columns} FROM {unnested}", [dumps(list(map(list, rows))).decode()])


@contextmanager
def comparing(
    staging: Staging, base: Version | None, ledger: Ledger, columns: int, one_item: bool, run: int
) -> Iterator[Comparison]:
    scratch, staged = staging.scratch, staging.staged
    rows = max(staged.rows, min(base.rows if base else 0, sql.IN_MEMORY_IDS))
    with files.writing(scratch, sql.memory_for(rows, staged.width(base), columns, staged.longest)) as opened:
        comparison = Comparison(Lines(opened, ledger, one_item), base.rows if base else 0)
        if staged.rows:
            comparison.take(staging, run, scratch.backend.clock.now())
        yield comparison
