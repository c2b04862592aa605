"""Row ids. An id of several parts is joined by ":", with "%" and ":" escaped, so that two ids never collide."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import xxhash

from pagewalk.errors import TooLarge
from pagewalk.rows.columns import EXACT_IN_DOUBLE
from pagewalk.rows.values import canonical, not_finite, text_of

if TYPE_CHECKING:
    import regex

REPLACE_SECONDS = 2  # for a page, plus a millisecond an id
LIKENESS_ROWS, LIKENESS_COLUMNS = 500, 10
_OF_CONTENT = re.compile(r"([0-9a-f]{16})-[0-9]+$")


def id_parts(values: list[Any]) -> list[str | None]:
    """Each value as the text of an id, or None if it cannot be one."""
    if set(map(type, values)) == {int}:
        return list(map(str, values))
    return [value or None if type(value) is str else _id_part(value) for value in values]


def _id_part(value: Any) -> str | None:
    if type(value) is list and len(value) == 1:
        return _id_part(value[0])
    if value is None or type(value) in (list, dict) or not_finite(value):
        return None
    if type(value) is float and value.is_integer() and abs(value) < EXACT_IN_DOUBLE:
        return str(int(value))
    return text_of(value) or None


def join(parts: Iterable[str]) -> str:
    return ":".join([part.replace("%", "%25").replace(":", "%3A") for part in parts])


def content_hash(row: Mapping[str, Any]) -> int:
    """Ignores the order of columns, and those without a value."""
    content = {name: value for name, value in row.items() if value is not None}
    return xxhash.xxh3_64_intdigest(canonical(content))


def digests(keys: Iterable[str], has_id: bool) -> list[int]:
    """What a walk knows records by: a hash of the id or, with no id, the hash of the content that the key holds."""
    if has_id:
        return [xxhash.xxh3_64_intdigest(key.encode()) for key in keys]
    # A published key may be from when the manifest had an id.
    return [int(found[1], 16) if (found := _OF_CONTENT.search(key)) else digests([key], True)[0] for key in keys]


def likeness(rows: Sequence[Mapping[Any, Any]]) -> list[int]:
    """A hash for each column that tells these rows apart, as an id would. The order of the rows does not count.

    Two pages with a hash in common seem to hold the same records, whatever a clock or a price in them says.
    """
    found: list[int] = []
    for name, first in rows[0].items() if rows else ():
        if type(first) in (str, int, float) and len(found) < LIKENESS_COLUMNS:
            values = {value for row in rows if type(value := row.get(name)) is type(first)}
            if len(values) * 2 > len(rows):
                found.append(xxhash.xxh32_intdigest(canonical([name, sorted(values)])))
    return found


def replace_each(
    parts: Sequence[str | None], pattern: "regex.Pattern[str]", template: str, now: Callable[[], float]
) -> list[str | None]:
    """Applies idReplace to a page of ids. One that ends up empty is no id."""
    deadline = now() + REPLACE_SECONDS + len(parts) / 1000
    try:
        return [part and (pattern.sub(template, part, timeout=max(deadline - now(), 0.001)) or None) for part in parts]
    except (TimeoutError, MemoryError):
        raise TooLarge(
            f"idReplace.pattern took more than {REPLACE_SECONDS} seconds over one page of ids. "
            "Simplify it: a repetition inside a repetition is the usual cause."
        ) from None
