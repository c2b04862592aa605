"""Writes a new version and its changes, from the last version, the staged rows and the ledger's changes."""

from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any

from pagewalk.dataset import read, sql, store
from pagewalk.dataset.ledger import Changes
from pagewalk.dataset.staging import Staging, encode
from pagewalk.dataset.versions import Version
from pagewalk.formats.json import read_json
from pagewalk.manifest.model import Field, FieldType, Manifest
from pagewalk.rows.columns import EXACT_IN_DOUBLE, Column
from pagewalk.rows.results import Row
from pagewalk.rows.values import Converter

ROW_GROUP_BYTES = 24 * sql.MB
FACET_VALUES = 20
FACET_BUDGET = 100_000  # characters; the facets are stored in the table


class Merge:
    def __init__(
        self, changes: Changes, staging: Staging, base: Version | None, columns: list[Column], manifest: Manifest
    ) -> None:
        self._db, self._scratch, self._base, self._columns = changes.db, staging.scratch, base, columns
        self._staging, self._separator = staging, manifest.separator
        self._staged = staging.staged.model_copy()
        self._width = staging.staged.width(base)
        self._old = sql.parquet(self._scratch.backend.blobs.fetch(base.data)) if base else ""
        self._recast_files: list[Path] = []
        shapes = {_shape(column) for column in columns}
        self._reshaped = [column for column in base.columns if _shape(column) not in shapes] if base else []
        self._reshape(manifest)
        self.counts = changes.counts()  # of rows, by what becomes of them

    def write_version(self, source_id: str, fence: int, run: str, rows: int) -> Version | None:
        """None if no row or column has changed."""
        base, backend = self._base, self._scratch.backend
        changed = sum(self.counts[op] for op in ("added", "updated", "removed"))
        relabelled = base and (base.columns, base.separator) != (self._columns, self._separator)
        if not (changed or relabelled):
            return None
        number = base.number + 1 if base else 1
        data = changes = self._scratch.file()
        self._write_changes(changes)
        if base:
            self._write_data(data := self._scratch.file(), changes)
        facets, columns = self._facets(data), self._columns_of(data)
        data_key, changes_key = store.put_version(backend, source_id, number, fence, data, changes)
        return Version(
            number=number,
            run=run,
            published=backend.clock.now(),
            rows=rows,
            changed=changed,
            width=self._width,
            columns=columns,
            facets=facets,
            separator=self._separator,
            data=data_key,
            changes=changes_key,
        )

    def _reshape(self, manifest: Manifest) -> None:
        """A row with a value in a column that was dropped or retyped changes, whether it was fetched or not."""
        if not self._base or not self._reshaped:
            return
        holding = " OR ".join(f"{sql.name(column.stored)} IS NOT NULL" for column in self._reshaped)
        self._db.execute(f"""
            CREATE TABLE reshaped AS SELECT _id AS id FROM {self._old} WHERE {holding};
            INSERT INTO fates SELECT *, NULL, 'kept' FROM old SEMI JOIN reshaped USING (id) ANTI JOIN fates USING (id);
            UPDATE fates SET op = 'updated' FROM reshaped WHERE fates.id = reshaped.id AND op = 'unchanged';
            UPDATE fates SET op = 'updated', page = 0, hash = NULL FROM reshaped
                WHERE fates.id = reshaped.id AND op IN ('kept', 'held');
        """)
        kept = f"{self._old} AS o SEMI JOIN (SELECT id FROM fates WHERE page = 0) AS f ON o._id = f.id"
        records = read.select(self._db, self._base.columns, kept)
        self._recast_files.append(file := self._scratch.file())
        with file.open("wb") as out:
            while batch := list(islice(records, 1000)):
                encoded = encode(self._recast(batch, manifest), "", 0, self._staged)  # no fetched page is 0
                out.writelines(lines.values for lines in encoded)

    def overwritten(self, names: Collection[str], with_missing: bool) -> dict[str, int]:
        """For each of these columns, the rows with a value in it that are to be updated, or else are missing."""
        columns = [column for column in self._base.columns if column.name in names] if self._base else []
        if not columns:
            return {}
        # A row that was not fetched keeps its values, unless the column's type has changed.
        counts = [
            f"count(o.{sql.name(column.stored)}) FILTER (f.page IS DISTINCT FROM 0 OR {column in self._reshaped})"
            for column in columns
        ]
        ops = "'updated', 'removed', 'held'" if with_missing else "'updated'"
        found = self._db.execute(f"""
            SELECT {", ".join(counts)} FROM {self._old} AS o
            JOIN (SELECT id, page FROM fates WHERE op IN ({ops})) AS f ON o._id = f.id
        """)
        return dict(zip((column.name for column in columns), found.fetchall()[0], strict=True))

    def _write_changes(self, file: Path) -> None:
        """For the first version this is the data itself."""
        stored = [sql.name(column.stored) for column in self._columns]
        parts = [self._nothing()]
        if self.counts["added"] or self.counts["updated"]:
            parts.append(f"""
                SELECT {", ".join(["s.id", *(f"s.row.{name}" for name in stored), "f.op"])}
                FROM {self._values()} AS s
                JOIN (SELECT id, page, op FROM fates WHERE op IN ('added', 'updated')) AS f
                ON s.id = f.id AND s.page = f.page""")
        if self.counts["removed"]:
            parts.append(f"""
                SELECT {self._carried()}, 'removed' FROM {self._old} AS o
                SEMI JOIN (SELECT id FROM fates WHERE op = 'removed') AS f ON o._id = f.id""")
        self._copy(f"SELECT * {'' if self._base else 'EXCLUDE (_op)'} FROM ({' UNION ALL '.join(parts)})", file)

    def _write_data(self, file: Path, changes: Path) -> None:
        query = f"""
            SELECT * EXCLUDE (_op) FROM ({self._nothing()})
            UNION ALL SELECT {self._carried()} FROM {self._old} AS o
                ANTI JOIN (SELECT id FROM fates WHERE op IN ('updated', 'removed')) AS f ON o._id = f.id
            UNION ALL SELECT * EXCLUDE (_op) FROM {sql.parquet(changes)} WHERE _op != 'removed'"""
        self._copy(query, file)

    def _columns_of(self, file: Path) -> list[Column]:
        """The columns, with those marked as vacant that have no value in this version."""
        if not any(column.inferred for column in self._columns):
            return self._columns
        filled = self._db.execute(f"""
            SELECT DISTINCT column_id FROM parquet_metadata({sql.pattern(file)})
            WHERE stats_null_count IS DISTINCT FROM num_values
        """).fetchall()
        places = {place for (place,) in filled}
        return [
            column.model_copy(update={"vacant": column.inferred and place not in places})
            for place, column in enumerate(self._columns, 1)
        ]

    def _facets(self, file: Path) -> dict[str, list[dict[str, Any]]]:
        columns = [column for column in self._columns if column.facet]
        longest = FACET_BUDGET // (FACET_VALUES * len(columns) or 1)
        found = {}
        for column in columns:
            stored = sql.name(column.stored)
            value = f"unnest(list_distinct({stored}))" if column.multi_valued else stored
            top = self._db.execute(f"""
                SELECT {sql.as_json(column, "v")}, count(*) AS n FROM (SELECT {value} AS v FROM {sql.parquet(file)})
                WHERE length(v::VARCHAR) <= {max(longest, 40)} GROUP BY v ORDER BY n DESC, v LIMIT {FACET_VALUES}
            """)
            found[column.name] = [{"value": value, "count": count} for value, count in top.fetchall()]
        return found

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

    def _nothing(self) -> str:
        """No rows, with every column's name and type."""
        columns = [f"NULL::{sql.type_of(column)} AS {sql.name(column.stored)}" for column in self._columns]
        return f"SELECT {', '.join(['NULL::VARCHAR AS _id', *columns, 'NULL::VARCHAR AS _op'])} WHERE false"

    def _carried(self) -> str:
        """The last version's row `o`, in the new columns."""
        had = {_shape(column): column.stored for column in self._base.columns} if self._base else {}
        values = (f"o.{sql.name(had[_shape(c)])}" if _shape(c) in had else "NULL" for c in self._columns)
        return ", ".join(["o._id", *values])

    def _copy(self, query: str, file: Path) -> None:
        row_group = max(1, min(ROW_GROUP_BYTES // self._width, 100_000))
        self._db.execute(f"COPY ({query}) TO {sql.text(file)} (FORMAT parquet, ROW_GROUP_SIZE {row_group})")


def _as_fetched(value: Any, stored_as: FieldType, inferred: bool) -> Any:
    if stored_as == "JSON" and value is not None:
        return read_json(value.encode())
    # An inferred DOUBLE may have come as an integer, whose text has no ".0".
    was_whole = inferred and type(value) is float and value.is_integer() and abs(value) <= EXACT_IN_DOUBLE
    return int(value) if was_whole else value


def _shape(column: Column) -> tuple[str, str, bool]:
    return column.name, "STRING" if column.type == "TEXT" else column.type, column.multi_valued
