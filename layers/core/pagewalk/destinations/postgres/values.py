"""The dataset's types as PostgreSQL's, and its values as the text that PostgreSQL reads."""

import re
from hashlib import sha256
from typing import Any, NamedTuple, Self

from pagewalk.destinations.base import Refusal
from pagewalk.rows.columns import Column

DOUBLE = "double precision"
TYPES = {
    "INT": "integer",
    "LONG": "bigint",
    "FLOAT": "real",
    "DOUBLE": DOUBLE,
    "BOOL": "boolean",
    "DATE": "timestamp with time zone",
    "JSON": "jsonb",
}
# The types that hold every value of another, narrowest first. Text holds anything.
WIDER = {
    "integer": ["bigint", DOUBLE, "numeric"],
    "bigint": ["numeric"],
    "real": [DOUBLE, "numeric"],
    DOUBLE: ["numeric"],
    "jsonb": ["json"],
}
MAX_ID_BYTES = 2000  # an entry of an index takes 2,704 at most
NUL, REPLACEMENT = "\0", "\ufffd"
_NUL_IN_JSON = re.compile(r"(\\\\)|\\u0000")  # an escaped backslash does not start an escape


class Type(NamedTuple):
    element: str
    array: bool

    @classmethod
    def of(cls, column: Column) -> Self:
        return cls(TYPES.get(column.type, "text"), column.multi_valued)

    @classmethod
    def named(cls, name: str) -> Self:
        """A value that is too long for a varchar is a rejected row."""
        element = re.sub(r"^character varying(\(\d+\))?$", "text", name.removesuffix("[]"))
        return cls(element.replace("timestamp(6)", "timestamp"), name.endswith("[]"))

    def __str__(self) -> str:
        return self.element + "[]" * self.array


def holders(element: str, small: bool) -> list[str]:
    """The type and those that are wider. `small` says that a double would round none of its integers."""
    if element == "bigint" and small:
        return WIDER["integer"] + ["text"]
    return [element, *WIDER.get(element, ()), "text"]


def key(row_id: str) -> str:
    """A row's `_id` in the table. One that PostgreSQL cannot index is still told apart from every other."""
    if NUL not in row_id and len(row_id.encode()) <= MAX_ID_BYTES:
        return row_id
    return f"{row_id[:100].replace(NUL, '')}#{sha256(row_id.encode()).hexdigest()}"


def check_length(values: list[Any], name: str, limit: int | None) -> None:
    """A varchar would cut a value without an error, if what is too much is spaces."""
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    if limit and any(item is not None and len(str(item)) > limit for item in items):
        raise Refusal(f"A value is too long for the column {name}, which is varchar({limit}).")


def as_text(values: list[Any], column: Column, into: Type) -> tuple[list[str | None], bool]:
    """One column's values, and whether any had a NUL, which PostgreSQL cannot store."""
    given = values
    if column.type == "JSON":
        values = list(map(_without_escaped_nul, values))
    spell = _boolean if column.type == "BOOL" else str
    if into.array:
        lists = values if column.multi_valued else [None if value is None else [value] for value in values]
        texts = [None if items is None else _array(list(map(spell, items))) for items in lists]
    else:
        texts = [None if value is None else spell(value) for value in values]
    if NUL in "".join(filter(None, texts)):
        return [text and text.replace(NUL, REPLACEMENT) for text in texts], True
    return texts, values != given


def _boolean(value: object) -> str:
    return "true" if value else "false"


def _array(items: list[str]) -> str:
    if '"' in (together := "".join(items)) or "\\" in together:
        items = [item.replace("\\", "\\\\").replace('"', '\\"') for item in items]
    return '{"' + '","'.join(items) + '"}' if items else "{}"


def _without_escaped_nul(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_escaped_nul, value))
    return value and _NUL_IN_JSON.sub(lambda found: found[1] or REPLACEMENT, value)
