"""An uploaded file gives each key one JSON type, the same as in the files before it."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from pagewalk.errors import Refused
from pagewalk.expressions.paths import spell
from pagewalk.manifest.model import Manifest
from pagewalk.rows.columns import MAX_COLUMNS

MAX_KEYS = 3 * MAX_COLUMNS  # objects are keys too, but not columns

_KINDS = dict.fromkeys((int, float, Decimal), "number") | {
    bool: "boolean",
    str: "string",
    list: "array",
    dict: "object",
}


def kinds(manifest: Manifest, records: list[Any], known: Mapping[str, str]) -> dict[str, str]:
    """The JSON type of each key in the records. Raises Refused if a key has two, or another in `known`.

    Keys are compared as deep as they become columns; with fields and no keepOthers, at the top level only.
    """
    depth = manifest.flatten.depth if manifest.fields is None or manifest.keep_others else 1
    found: dict[str, str] = {}
    first_seen: dict[str, int] = {}
    agreed: set[tuple[tuple[str, ...], type]] = set()
    for number, record in enumerate(records, 1):
        for keys, value in _members(record if type(record) is dict else {"value": record}, (), depth):
            if (keys, type(value)) in agreed or value is None or (value == "" and manifest.empty_as_null):
                continue
            key, kind = spell(keys), _KINDS[type(value)]
            if key not in found:
                found[key], first_seen[key] = known.get(key, kind), number
            if found[key] != kind:
                where = "the files already uploaded" if key in known else f"record {first_seen[key]}"
                raise Refused(
                    f"The key {key!r} has the JSON type {kind} in record {number}, but {found[key]} in {where}. "
                    "Give it one type and upload the file again."
                )
            if len(found) > MAX_KEYS:
                raise Refused(f"The records have more than {MAX_KEYS:,} different keys; check the records path.")
            agreed.add((keys, type(value)))
    return found


def _members(node: dict[str, Any], above: tuple[str, ...], depth: int) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in node.items():
        keys = (*above, key)
        yield keys, value
        if type(value) is dict and depth != 1:
            yield from _members(value, keys, depth - 1)
