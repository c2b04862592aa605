"""Which rows someone is looking for and in what order, and the SQL for that. Values reach it only as parameters."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

from pagewalk.dataset import sql
from pagewalk.rows.columns import Column

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FOLDED = 20  # characters in which a sort ignores case and accents; over all of a long text it takes five times as long

# The words that a value of each type can hold. Writing out a million numbers to look for "nurse" would be slow.
WHOLE, FRACTION = r"-?[0-9]*", r"[0-9.e+-]+"
SPELLINGS = {
    "INT": WHOLE,
    "LONG": WHOLE,
    "FLOAT": FRACTION,
    "DOUBLE": FRACTION,
    "DATE": r"[0-9.:tz-]+",
    "BOOL": r"[truefals]{1,5}",
}


class Criteria(NamedTuple):
    words: Sequence[str] = ()
    chosen: Mapping[Column, Sequence[Any]] = {}  # a row has any of each column's values; None stands for no value
    row_id: str | None = None
    sort: Column | None = None
    descending: bool = False

    @property
    def narrows(self) -> bool:
        return bool(self.words or self.chosen) or self.row_id is not None


def bind(db: "DuckDBPyConnection", value: Any, expression: str = "$1") -> str:
    """SQL for a constant made of the value, which any later query of the connection can use."""
    name = f"v{uuid4().hex}"
    db.execute(f"SET VARIABLE {name} = {expression}", [value])
    return f"getvariable('{name}')"


def bind_values(db: "DuckDBPyConnection", column: Column, values: Sequence[Any]) -> str:
    """As a list of the column's type. Through text, so that no number passes through another type."""
    texts = [None if value is None else str(value) for value in values]
    return bind(db, texts, f"$1::VARCHAR[]::{sql.TYPES[column.type]}[]")


def has_word(db: "DuckDBPyConnection", columns: Sequence[Column], word: str) -> str:
    """No word has a blank in it, so none is found across two values."""
    pattern = bind(db, word, "regexp_escape($1)")
    able = (column for column in columns if re.fullmatch(SPELLINGS.get(column.type, ".*"), word, re.IGNORECASE))
    return f"regexp_matches(concat_ws(' ', {', '.join(map(_shown, able))}), {pattern}, 'i')"


def has_any(db: "DuckDBPyConnection", column: Column, values: Sequence[Any]) -> str:
    stored, listed = sql.name(column.stored), bind_values(db, column, [each for each in values if each is not None])
    found = f"list_has_any({stored}, {listed})" if column.multi_valued else f"list_contains({listed}, {stored})"
    return f"({found} OR {value_of(column)} IS NULL)" if None in values else found


def value_of(column: Column) -> str:
    """Null for an empty list too."""
    stored = sql.name(column.stored)
    return f"if(len({stored}) > 0, {stored}, NULL)" if column.multi_valued else stored


def sort_key(column: Column) -> str:
    def key(value: str) -> str:
        if column.type == "CURRENCY":
            return f"try_cast(split_part({value}, ',', 1) AS DOUBLE)"
        if sql.TYPES[column.type] == "VARCHAR":
            return f"strip_accents(lower(left({value}, {FOLDED}))) || substr({value}, {FOLDED + 1})"
        return value

    return f"[{key('_op')} FOR _op IN {value_of(column)}]" if column.multi_valued else key(value_of(column))


def _shown(column: Column) -> str:
    stored = sql.name(column.stored)
    if column.multi_valued:
        return f"array_to_string([({sql.as_json(column, '_op')})::VARCHAR FOR _op IN {stored}], ' ')"
    return f"({sql.as_json(column, stored)})::VARCHAR"
