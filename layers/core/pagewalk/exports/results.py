"""The result of a user's query, in the formats of a dataset and with values that read as a dataset's do."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from math import isfinite
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import orjson
from duckdb import DuckDBPyConnection, DuckDBPyRelation
from duckdb.sqltypes import DuckDBPyType

from pagewalk.backends import disk
from pagewalk.dataset import export, sql, tables
from pagewalk.dataset.read import Record
from pagewalk.rows.columns import Column

PLAIN = {"boolean", "tinyint", "smallint", "integer", "bigint", "utinyint", "usmallint", "uinteger", "ubigint"}
LONG_INTEGERS = {"hugeint", "uhugeint", "bignum"}
FRACTIONS = {"float", "double"}
NUMBERS = PLAIN | LONG_INTEGERS | FRACTIONS | {"decimal"}
NOT_FINITE = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}  # JSON has no such numbers
SEPARATOR = ";"

_QUOTED_OR_LONG_INTEGER = re.compile(
    r"""(?P<quoted>"[^"]*"|'[^']*')|\b(U?HUGEINT|BIGNUM)\b(?! )"""
)  # not a member's name


class Reading(NamedTuple):
    """How a value gets to Python: cast to a type that loses nothing on the way, and then converted."""

    cast: str
    convert: Callable[[Any], Any] | None = None

    def read(self, value: Any) -> Any:
        return value if value is None or self.convert is None else self.convert(value)


def names(result: DuckDBPyRelation) -> list[str]:
    """A join can give two columns one name."""
    return tables.distinct(result.columns)


def rows(db: DuckDBPyConnection, result: DuckDBPyRelation) -> Iterator[Record]:
    keys, readings = names(result), [_reading(type) for type in result.types]
    converted = [(key, reading) for key, reading in zip(keys, readings, strict=True) if reading.convert]
    cast = result.project(", ".join(f"#{place}::{reading.cast}" for place, reading in enumerate(readings, 1)))
    found = db.execute(cast.sql_query())  # a relation would hold all its rows before it gave the first
    while batch := found.fetchmany(500):
        for row in batch:
            record = dict(zip(keys, row, strict=True))
            for key, reading in converted:
                record[key] = reading.read(record[key])
            yield record


def texts(db: DuckDBPyConnection, result: DuckDBPyRelation) -> Iterator[Record]:
    """For a table on a terminal."""
    return ({key: _text(value) for key, value in record.items()} for record in rows(db, result))


def stream(
    db: DuckDBPyConnection, result: DuckDBPyRelation, format: str, exact: bool, on_mark: export.OnMark
) -> Iterator[bytes]:
    if format == "parquet":
        return _parquet_parts(result)
    if format == "jsonl":
        return (orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in rows(db, result))
    columns = [
        Column(name=name, stored=name, type="DOUBLE" if _is_numeric(type) else "STRING")
        for name, type in zip(names(result), result.types, strict=True)
    ]
    cells = ({key: _cell(value) for key, value in record.items()} for record in rows(db, result))
    return export.csv_parts(cells, columns, SEPARATOR, for_people=not exact, on_mark=on_mark)


def _reading(type: DuckDBPyType) -> Reading:
    if type.id in PLAIN:
        return Reading(str(type))
    if type.id in FRACTIONS:  # through text, or the FLOAT 4.7 would come out as 4.699999809265137
        return Reading("VARCHAR" if type.id == "float" else "DOUBLE", _fraction)
    if type.id in NUMBERS:
        return Reading("VARCHAR", lambda digits: orjson.Fragment(f"{Decimal(digits):f}"))
    if type.id.startswith("timestamp"):
        return Reading("VARCHAR", lambda text: text.replace(" ", "T", 1).replace("+00", "Z"))
    if type.id in ("list", "array"):
        (item,) = map(_reading, _parts(type).values())
        return Reading(f"{item.cast}[]", lambda items: [item.read(each) for each in items])
    if type.id == "map":
        item = _reading(_parts(type)["value"])
        return Reading(f"MAP(VARCHAR, {item.cast})", lambda items: {key: item.read(items[key]) for key in items})
    if type.id == "struct" and _parts(type):
        members = {key: _reading(part) for key, part in _parts(type).items()}
        cast = ", ".join(f"{sql.name(key)} {member.cast}" for key, member in members.items())
        return Reading(f"STRUCT({cast})", lambda value: {key: members[key].read(value[key]) for key in members})
    return Reading("VARCHAR")


def _parts(type: DuckDBPyType) -> dict[str, DuckDBPyType]:
    return {key: part for key, part in type.children if isinstance(part, DuckDBPyType)}


def _fraction(value: str | float) -> float | str:
    number = float(value)
    return number if isfinite(number) else NOT_FINITE[str(number)]


def _is_numeric(type: DuckDBPyType) -> bool:
    return _is_numeric(_parts(type)["child"]) if type.id in ("list", "array") else type.id in NUMBERS


def _text(value: Any) -> Any:
    return orjson.dumps(value).decode() if isinstance(value, list | dict | orjson.Fragment) else value


def _cell(value: Any) -> Any:
    """A list stays one, to be joined as a multi-valued field is. What is deeper becomes JSON text."""
    return [_text(item) for item in value] if isinstance(value, list) else _text(value)


def _parquet_parts(result: DuckDBPyRelation) -> Iterator[bytes]:
    selected = [
        f"#{place}::{_for_parquet(type)} AS {sql.name(name)}"
        for place, (name, type) in enumerate(zip(names(result), result.types, strict=True), 1)
    ]
    with TemporaryDirectory(prefix="pagewalk-") as folder:
        file = Path(folder, "result.parquet")
        with disk.writing(folder), sql.naming_full_disk(folder):
            result.project(", ".join(selected)).write_parquet(str(file))
        yield from export.file_parts(file)


def _for_parquet(type: DuckDBPyType) -> str:
    """A sum of integers is a HUGEINT, which DuckDB would round to a double in Parquet, at any depth."""
    return _QUOTED_OR_LONG_INTEGER.sub(lambda found: found["quoted"] or "DECIMAL(38, 0)", str(type))
