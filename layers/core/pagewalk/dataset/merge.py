"""The values of the rows that a run adds and updates: staged ones, and published ones whose columns have changed."""

from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any

from pagewalk.dataset import limits, parts, read, sql
from pagewalk.dataset.comparison import Changes
from pagewalk.dataset.parts import Rows
from pagewalk.dataset.staging import Staging, encode
from pagewalk.dataset.store import Content
from pagewalk.dataset.versions import Version
from pagewalk.formats.json import read_json
from pagewalk.manifest.model import Field, FieldType, Manifest
from pagewalk.rows.columns import EXACT_IN_DOUBLE, Column
from pagewalk.rows.results import Row
from pagewalk.rows.values import Converter


class Merge:
    def __init__(
        self, changes: Changes, staging: Staging, base: Version | None, columns: list[Column], manifest: Manifest
    ) -> None:
        self._lines, self._files, self._db = changes.lines, changes.lines.files, changes.db
        self._staging, self._base, self._columns, self._separator = staging, base, columns, manifest.separator
        self._staged = staging.staged.model_copy()
        self._recast_files: list[Path] = []
        self._reshaped = parts.lacking(base.columns, columns) if base else []
        if base and self._reshaped:
            self._reshape(base, manifest)
        self.counts = changes.lines.counts()  # of rows, by what becomes of them

    def content(self) -> Content:
        rows = None
        if self.counts["added"] or self.counts["updated"]:
            cells = [f"s.row.{sql.name(column.stored)}" for column in self._columns]
            rows = f"""
                SELECT {", ".join(["s.id", *cells])} FROM {self._values()} AS s
                SEMI JOIN (SELECT id, page FROM fates WHERE op IN ('added', 'updated')) AS f
                ON s.id = f.id AND s.page = f.page"""
        return Content(self._columns, self._separator, self._staging.staged.width(self._base), rows)

    def _reshape(self, base: Version, manifest: Manifest) -> None:
        """A row with a value in a column that was dropped or retyped changes, whether it was fetched or not."""
        old = Rows(self._files.path, base, self._reshaped).live()
        self._db.execute(f"CREATE TABLE reshaped AS SELECT _id AS id FROM {old} WHERE {parts.holding(self._reshaped)}")
        limits.check_rows(self._files.count("reshaped"))
        self._lines.add_as_kept("FROM reshaped")
        # A replayed row keeps its hash if what is stored of it shows exactly what was fetched.
        is_exact = all(column.type in ("LONG", "BOOL") for column in self._reshaped)
        self._db.execute(f"""
            UPDATE fates SET op = 'updated' FROM reshaped
                WHERE fates.id = reshaped.id AND op = 'unchanged' AND page IS NOT NULL;
            UPDATE fates SET op = 'updated', page = 0, hash = if(op = 'unchanged' AND {is_exact}, hash, NULL)
                FROM reshaped WHERE fates.id = reshaped.id AND op IN ('unchanged', 'kept', 'held');
        """)
        kept = Rows(self._files.path, base).at(self._files, "SELECT part, position FROM fates WHERE page = 0")
        records = read.select(self._db, base.columns, kept)
        self._recast_files.append(file := self._staging.scratch.file())
        with file.open("wb") as out:
            while batch := list(islice(records, 1000)):
                encoded = encode(self._recast(batch, manifest), "", 0, self._staged)  # no fetched page is 0
                out.writelines(lines.values for lines in encoded)

    def overwritten(self, names: Collection[str], with_missing: bool) -> dict[str, int]:
        """For each of these columns, the rows with a value in it that are to be updated, or else are missing."""
        columns = [column for column in self._base.columns if column.name in names] if self._base else []
        if not (self._base and columns):
            return {}
        # A row that was not fetched keeps its values, unless the column's type has changed.
        counts = [
            f"count(o.{sql.name(column.stored)}) FILTER (f.page IS DISTINCT FROM 0 OR {column in self._reshaped})"
            for column in columns
        ]
        ops = "'updated', 'removed', 'held'" if with_missing else "'updated'"
        fates = f"FROM fates WHERE op IN ({ops})"
        old = Rows(self._files.path, self._base, columns).at(self._files, f"SELECT part, position {fates}")
        found = self._db.execute(f"""
            SELECT {", ".join(counts)} FROM {old} AS o JOIN (SELECT id, page {fates}) AS f ON o._id = f.id
        """)
        return dict(zip((column.name for column in columns), found.fetchall()[0], strict=True))

    def _recast(self, records: list[read.Record], manifest: Manifest) -> list[Row]:
        """Published records in the new columns, by the rules that fetched values follow."""
        rows: list[dict[str, Any]] = [{} for _ in records]
        retyped = {column.name: column.type for column in self._reshaped}
        for column in self._columns:
            values = [record.get(column.name) for record in records]
            if column.name in retyped:
                values = [_as_fetched(value, retyped[column.name], column.inferred) for value in values]
                field = Field.model_construct(name=column.name, type=column.type, multi_valued=column.multi_valued)
                values = Converter(field, manifest).convert(values)[0]
            for row, value in zip(rows, values, strict=True):
                row[column.stored] = value
        return [Row("", record["_id"], row) for record, row in zip(records, rows, strict=True)]

    def _values(self) -> str:
        types = {"page": "BIGINT", "id": "VARCHAR"}
        if self._columns:
            fields = ", ".join(f"{sql.name(column.stored)} {sql.type_of(column)}" for column in self._columns)
            types["row"] = f"STRUCT({fields})"
        return sql.json_lines([*self._staging.values.files(), *self._recast_files], types, self._staged.longest)


def _as_fetched(value: Any, stored_as: FieldType, inferred: bool) -> Any:
    if stored_as == "JSON" and value is not None:
        return read_json(value.encode())
    # An inferred DOUBLE may have come as an integer, whose text has no ".0".
    was_whole = inferred and type(value) is float and value.is_integer() and abs(value) <= EXACT_IN_DOUBLE
    return int(value) if was_whole else value
