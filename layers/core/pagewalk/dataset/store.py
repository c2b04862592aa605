"""Writes a version: new rows go into new parts, and the positions of those that leave into delete files.

No stored file is changed, and none counts until the write that publishes names it.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from pagewalk.dataset import compaction, iceberg, keys, limits, parts, sql
from pagewalk.dataset.files import Files, Folder
from pagewalk.dataset.ledger import CHANGED, Ledger, Lines
from pagewalk.dataset.parts import PART, PLACE, POSITION, Rows
from pagewalk.dataset.scratch import Scratch
from pagewalk.dataset.summaries import Summaries
from pagewalk.dataset.versions import ID_FIELD, File, Part, Version
from pagewalk.rows.columns import Column

ROW_GROUP_BYTES = 8 * sql.MB
LEAVING = "op IN ('updated', 'removed')"
SMALLEST_DELETES = 1000  # positions; a file of fewer is always merged with the next


class Writer(NamedTuple):
    """Who is writing."""

    scratch: Scratch
    source_id: str
    fence: int
    run: int
    keep_history: timedelta

    def work_folder(self, files: Files, name: str = "") -> Folder:
        """For what lasts only until a later run replaces it."""
        return Folder(files, self.scratch, keys.by_fence(keys.work(self.source_id, self.run), self.fence) + name)

    def version_folder(self, files: Files, number: int) -> Folder:
        return Folder(files, self.scratch, keys.by_fence(keys.version(self.source_id, number), self.fence), number)


class Content(NamedTuple):
    columns: list[Column]
    separator: str
    width: int
    rows: str | None = None  # a query for the values of the rows that are added and updated


class Written(NamedTuple):
    version: Version | None  # if a row or a column has changed
    ledger: Ledger
    counts: Counter[str]  # of rows, by what became of them
    more_held: int


def write(
    writer: Writer, lines: Lines, base: Version | None, content: Content, run_id: str, afresh: bool = False
) -> Written:
    """Carries out the fates. `afresh` rewrites every file, so that none holds anything but the rows that stay."""
    files, work, counts = lines.files, writer.work_folder(lines.files), lines.counts()
    new_rows = counts["added"] + counts["updated"]
    changed = new_rows + counts["removed"]
    rows = (base.rows if base else 0) + counts["added"] - counts["removed"]
    limits.check_dataset(rows)
    if base and not (changed or afresh) and (base.columns, base.separator) == (content.columns, content.separator):
        return Written(None, lines.write(work, rows, writer.run), counts, lines.more_held())

    fields, last_field = field_ids(content.columns, base)
    version = Version(
        source=writer.source_id,
        number=base.number + 1 if base else 1,
        run=run_id,
        published=files.backend.clock.now(),
        rows=rows,
        changed=changed,
        width=content.width,
        columns=content.columns,
        separator=content.separator,
        fields=fields,
        last_field=last_field,
        names=iceberg.column_names(content.columns, base),
        parts=base.parts if base else [],
        last_part=base.last_part if base else 0,
    )
    folder = writer.version_folder(files, version.number)
    leaving = dict(files.db.execute(f"SELECT was_part, count(*) FROM fates WHERE {LEAVING} GROUP BY ALL").fetchall())
    rewritten = version.parts if afresh else compaction.parts_to_rewrite(version.parts, leaving, new_rows)
    moved = _moved(lines, version, [part for part in rewritten if part.live > leaving.get(part.number, 0)])
    new = add_parts(folder, lines, version, sql.union(filter(None, [moved, content.rows])))
    staying = [_less(folder, files, part, leaving.get(part.number)) for part in version.parts if part not in rewritten]
    limits.check_parts(len(staying) + len(new))
    update = {"parts": [*staying, *new], "last_part": version.last_part + len(new)}
    version = version.model_copy(update=update | {"log": _log(folder) if base and changed else None})
    version, facet_counts = summarize(work, Summaries(files, base, version, new), lines.ledger.facet_counts)
    ledger = lines.write(work, rows, writer.run, afresh).model_copy(update={"facet_counts": facet_counts})
    version = iceberg.describe(folder, version, None if afresh else base, writer.keep_history)
    return Written(version, ledger, counts, lines.more_held())


def field_ids(columns: list[Column], base: Version | None) -> tuple[list[int], int]:
    """And the last that has been given. A list takes two: the next is its elements'."""
    known = dict(zip(map(parts.shape, base.columns), base.fields, strict=True)) if base else {}
    last = base.last_field if base else ID_FIELD
    for column in columns:
        if parts.shape(column) not in known:
            known[parts.shape(column)] = last + 1
            last += 2 if column.multi_valued else 1
    return [known[parts.shape(column)] for column in columns], last


def add_parts(folder: Folder, lines: Lines, version: Version, rows: str) -> list[Part]:
    """Stores the rows, and gives their fates their new places."""
    files = lines.files
    ids = [f"_id: {ID_FIELD}"]
    for column, field in zip(version.columns, version.fields, strict=True):
        nested = f"{{__duckdb_field_id: {field}, element: {field + 1}}}"
        ids.append(f"{sql.name(column.stored)}: {nested if column.multi_valued else field}")
    options = f"FIELD_IDS {{{', '.join(ids)}}}, ROW_GROUP_SIZE {row_group(version)}"
    query = f"FROM {parts.nothing(version.columns)} UNION ALL FROM {rows}"
    if not (written := folder.write_several("rows", query, options, compaction.PART_BYTES)):
        return []
    new = [Part(number=number, data=file) for number, file in enumerate(written, version.last_part + 1)]
    files.db.execute(f"""
        UPDATE fates SET part = placed.{PART}, position = placed.{POSITION}
        FROM {Rows(files.path, version, []).stored(new)} AS placed WHERE fates.id = placed._id
    """)
    origins = folder.write("origins", f"SELECT id, key, item, hash, part FROM fates WHERE part > {version.last_part}")
    return [part.model_copy(update={"origins": origins}) for part in new]


def summarize(work: Folder, summaries: Summaries, facet_counts: File | None) -> tuple[Version, File | None]:
    version, filled = summaries.version, summaries.filled()
    facets = summaries.facets(work, facet_counts)
    columns = [
        column.model_copy(update={"vacant": filled.get(field) == 0})
        for column, field in zip(version.columns, version.fields, strict=True)
    ]
    update = {"facets": facets.commonest, "facet_sizes": facets.sizes, "filled": filled, "columns": columns}
    return version.model_copy(update=update), facets.counts


def row_group(version: Version) -> int:
    return max(1, min(ROW_GROUP_BYTES // version.width, 100_000))


def with_deletes(folder: Folder, files: Files, part: Part, positions: Sequence[str], merged: int) -> Part:
    """The part with one new delete file, in place of its last `merged`. `positions` are queries for more."""
    kept = part.deletes[: len(part.deletes) - merged]
    queries = [*positions, *(f"SELECT pos FROM {files.parquet(file)}" for file in part.deletes[len(kept) :])]
    address = sql.text(files.backend.blobs.address(part.data.key))
    query = f"SELECT {address} AS file_path, pos FROM {sql.union(queries)} AS gone(pos) ORDER BY pos"
    file = folder.write(f"deletes-{part.number}", query, f"FIELD_IDS {iceberg.DELETE_FIELDS}, COMPRESSION zstd")
    return part.model_copy(update={"deletes": [*kept, file]})


def _moved(lines: Lines, version: Version, rewritten: list[Part]) -> str:
    """A query for the rows that stay of the parts that go."""
    places = f"(SELECT was_part AS {PART}, was_position AS {POSITION} FROM fates WHERE {LEAVING})"
    moved = f"(FROM {Rows(lines.files.path, version).live(rewritten)} ANTI JOIN {places} USING ({PLACE}))"
    if rewritten:
        lines.add_as_kept(f"SELECT _id FROM {moved}")
    return parts.values_of(moved)


def _less(folder: Folder, files: Files, part: Part, leaving: int | None) -> Part:
    """The part without the rows that this run takes from it."""
    if not leaving:
        return part
    merged = compaction.newest_to_merge([file.rows for file in part.deletes], max(leaving, SMALLEST_DELETES))
    positions = f"SELECT was_position FROM fates WHERE {LEAVING} AND was_part = {part.number}"
    return with_deletes(folder, files, part, [positions], merged)


def _log(folder: Folder) -> File:
    """Only ids and places, in the order of the files. The values are in this version's parts and in its base's."""
    return folder.write(
        "changes",
        f"""
        SELECT id, op, if(op = 'removed', NULL, part) AS part, position, was_part, was_position
        FROM fates WHERE {CHANGED} ORDER BY op = 'removed', fates.part, position
        """,
    )
