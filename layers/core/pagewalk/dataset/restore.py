"""The fates that make the dataset as an earlier version had it. A restore is then published like any other change."""

from pagewalk.dataset import log, parts, read, sql
from pagewalk.dataset.files import Files
from pagewalk.dataset.ledger import Lines, was
from pagewalk.dataset.parts import PART, PLACE, POSITION, Rows
from pagewalk.dataset.read import Record
from pagewalk.dataset.store import Content
from pagewalk.dataset.versions import Version


def preview(files: Files, base: Version, target: Version, limit: int) -> tuple[dict[str, int], list[Record]]:
    """By op, how many rows `to_version` would change, and the first `limit` changes of each."""
    _compare(files, base, target)
    added, removed = "wanted ANTI JOIN present USING (id)", "present ANTI JOIN wanted USING (id)"
    updated, replaced = "wanted SEMI JOIN present USING (id)", "present SEMI JOIN shown USING (id)"

    def first(version: Version, rows: str) -> list[Record]:
        files.db.execute(f"CREATE OR REPLACE TABLE shown AS FROM {rows} ORDER BY part, position LIMIT {limit:d}")
        found = Rows(files.path, version).at(files, "SELECT part, position FROM shown")
        return list(read.select(files.db, version.columns, f"{found} ORDER BY {PLACE}"))

    changes = [log.change_of("added", row) for row in first(target, added)]
    new = first(target, updated)
    old = {row["_id"]: row for row in first(base, replaced)}
    changes += [log.change_of("updated", row) | {"before": log.differing(old[row["_id"]], row)} for row in new]
    changes += [log.change_of("removed", row) for row in first(base, removed)]
    return {"added": files.count(added), "updated": files.count(updated), "removed": files.count(removed)}, changes


def to_version(lines: Lines, base: Version, target: Version, run: int) -> Content:
    files, db = lines.files, lines.files.db
    _compare(files, base, target)
    old = lines.near("SELECT id FROM present")
    db.execute(f"""
        CREATE TABLE had AS FROM {old} SEMI JOIN present USING (id);
        INSERT INTO fates BY NAME SELECT had.*, {was("had")}, 'removed' AS op FROM had ANTI JOIN wanted USING (id)
    """)
    numbers = {number for (number,) in db.execute("SELECT DISTINCT part FROM wanted").fetchall()}
    if origins := {part.origins for part in target.parts if part.origins and part.number in numbers}:
        db.execute(f"""
            INSERT INTO fates BY NAME
            SELECT id, origin.key, {"''" if lines.one_item else "origin.item"} AS item, origin.hash, {run:d} AS run,
                {files.backend.clock.now()!r}::DOUBLE AS seen, false AS held, {was("had")},
                if(had.id IS NULL, 'added', 'updated') AS op
            FROM (FROM {files.parquet(*origins)} SEMI JOIN wanted USING (id, part)) AS origin LEFT JOIN had USING (id)
        """)
    rows = Rows(files.path, target).at(files, "SELECT part, position FROM wanted")
    return Content(target.columns, target.separator, max(target.width, base.width), parts.values_of(rows))


def release_holds(lines: Lines) -> None:
    lines.add_as_kept(f"SELECT id FROM ({lines.current()}) WHERE held")
    lines.files.db.execute("UPDATE fates SET held = false")


def items_changed(lines: Lines) -> set[str]:
    found = lines.files.db.execute("SELECT DISTINCT item FROM fates WHERE op IN ('added', 'updated', 'removed')")
    return {item for (item,) in found.fetchall()}


def _compare(files: Files, base: Version, target: Version) -> None:
    """Makes the tables `wanted` and `present`: the rows of each version that the other lacks, or has otherwise."""
    _rows_apart(files, "wanted", target, base)
    _rows_apart(files, "present", base, target)
    files.db.execute("""
        CREATE TABLE same AS SELECT id FROM wanted JOIN present USING (id, content);
        DELETE FROM wanted USING same WHERE wanted.id = same.id;
        DELETE FROM present USING same WHERE present.id = same.id;
    """)


def _rows_apart(files: Files, table: str, version: Version, other: Version) -> None:
    """The version's rows that the other does not have in the same place, each with a digest of its values.

    One with a value in a column that the other lacks has no digest, and so equals nothing.
    """
    lacking = parts.lacking(version.columns, other.columns)
    shared = sorted(column.stored for column in parts.lacking(version.columns, lacking))
    values = ", ".join(["_id", *map(sql.name, shared)])
    mine = [part for part in version.parts if part not in other.parts]
    theirs = [part for part in other.parts if any(part.number == each.number for each in mine)]
    files.db.execute(f"""
        CREATE OR REPLACE TABLE apart AS SELECT {PLACE} FROM {Rows(files.path, version, []).live(mine)}
        ANTI JOIN {Rows(files.path, other, []).live(theirs)} USING ({PLACE})
    """)
    files.db.execute(f"""
        CREATE TABLE {table} AS SELECT _id AS id, {PART} AS part, {POSITION} AS position,
            if({parts.holding(lacking)}, NULL, md5_number(json_array({values})::VARCHAR)) AS content
        FROM {Rows(files.path, version).at(files, "FROM apart")}
    """)
