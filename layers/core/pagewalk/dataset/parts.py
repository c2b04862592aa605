"""SQL for the rows in a version's parts: `_id`, the columns under their stored names, then each row's place."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from pagewalk.dataset import sql
from pagewalk.dataset.files import Files
from pagewalk.dataset.versions import ID_FIELD, File, Part, Version
from pagewalk.rows.columns import Column

# No stored name has a control character.
PART, POSITION = sql.name("\tpart"), sql.name("\tposition")
PLACE = f"{PART}, {POSITION}"


class Rows:
    """In the columns of `version`. Columns are found by field id, so one that a part lacks is null there."""

    def __init__(self, path: Callable[[File], Path | str], version: Version, only: Iterable[Column] | None = None):
        self._path, self._version = path, version
        stored = [column.stored for column in version.columns]
        self._fields = dict(zip(stored, map(str, version.fields), strict=True)) if version.fields else {}
        self._columns = version.columns if only is None else list(only)

    def live(self, parts: Sequence[Part] | None = None) -> str:
        parts = self._version.parts if parts is None else parts
        deletes = [(part.number, self._path(file)) for part in parts for file in part.deletes]
        if not deletes:
            return self.stored(parts)
        numbers, paths = zip(*deletes, strict=True)
        gone = f"SELECT {list(numbers)}[file_index::INT + 1] AS {PART}, pos AS {POSITION} FROM {sql.parquet(*paths)}"
        return f"(FROM {self.stored(parts)} ANTI JOIN ({gone}) USING ({PLACE}))"

    def stored(self, parts: Sequence[Part], where: str = "true") -> str:
        """Those that have left as well. `where` may name `file_row_number`, which passes over row groups."""
        if not parts:
            return f"(SELECT *, 0 AS {PART}, 0::BIGINT AS {POSITION} FROM {nothing(self._columns)})"
        by_name = not parts[0].data.version  # before format 3, files had no field ids
        found = [(sql.text("_id") if by_name else str(ID_FIELD), "VARCHAR", "_id")]
        for column in self._columns:
            field = sql.text(column.stored) if by_name else self._fields[column.stored]
            found.append((field, sql.type_of(column), sql.name(column.stored)))
        # Under numbers, since a column may be called file_row_number.
        schema = (
            f"{field}: {{name: 'c{at}', type: '{kind}', default_value: NULL}}"
            for at, (field, kind, _) in enumerate(found)
        )
        scan = sql.parquet(*(self._path(part.data) for part in parts), options=f"schema = MAP {{{', '.join(schema)}}}")
        values = ", ".join(f"c{at} AS {name}" for at, (_, _, name) in enumerate(found))
        place = f"{[part.number for part in parts]}[file_index::INT + 1] AS {PART}, file_row_number AS {POSITION}"
        return f"(SELECT {values}, {place} FROM {scan} WHERE {where})"

    def at(self, files: Files, places: str, parts: Sequence[Part] | None = None) -> str:
        """The rows at `places`, a query for parts and positions. Only the row groups that hold them are read."""
        places = f"(FROM ({places}) AS places({PLACE}) WHERE {PART} IS NOT NULL)"
        by_number = {part.number: part for part in (self._version.parts if parts is None else parts)}
        found = files.db.execute(f"""
            SELECT {PART}, min({POSITION}), max({POSITION}), min({POSITION}, {sql.MAX_LITERALS})
            FROM {places} GROUP BY ALL ORDER BY ALL
        """)
        scans = []
        for number, first, last, lowest in found.fetchall():
            are_all = lowest[-1] == last
            where = f"IN ({', '.join(map(str, lowest))})" if are_all else f"BETWEEN {first} AND {last}"
            scans.append(self.stored([by_number[number]], f"file_row_number {where}"))
        return f"(FROM {sql.union(scans or [self.stored([])])} SEMI JOIN {places} USING ({PLACE}))"

    def with_id(self, files: Files, row_id: str) -> str:
        """The row that has this id, if any. Only ids are searched, in the row groups whose bounds allow it."""
        query = f"CREATE OR REPLACE TABLE with_id AS SELECT {PLACE} FROM {self.live()} WHERE _id = $1"
        files.db.execute(query, [row_id])
        return self.at(files, "FROM with_id")


def nothing(columns: Iterable[Column]) -> str:
    """No rows, with every column's name and type."""
    values = [f"NULL::{sql.type_of(column)} AS {sql.name(column.stored)}" for column in columns]
    return f"(SELECT {', '.join(['NULL::VARCHAR AS _id', *values])} WHERE false)"


def values_of(rows: str) -> str:
    """Without their places."""
    return f"SELECT * EXCLUDE ({PLACE}) FROM {rows}"


def shape(column: Column) -> tuple[str, str, str, bool]:
    """A column of another shape is another column, even under the same name."""
    return column.name, column.stored, "STRING" if column.type == "TEXT" else column.type, column.multi_valued


def lacking(columns: Iterable[Column], others: Iterable[Column]) -> list[Column]:
    """The columns whose shape none of the others has."""
    shapes = set(map(shape, others))
    return [column for column in columns if shape(column) not in shapes]


def holding(columns: Iterable[Column]) -> str:
    """Whether a row has a value in any of them."""
    return " OR ".join(f"{sql.name(column.stored)} IS NOT NULL" for column in columns) or "false"
