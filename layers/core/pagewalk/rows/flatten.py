"""A record with no declared fields, as dotted columns."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pagewalk.manifest.model import Flatten
from pagewalk.rows.columns import MAX_NAME_BYTES
from pagewalk.rows.values import canonical


class _Uneven(Exception):
    """The records differ in their keys, or in where they have objects."""


def flatten(
    record: Any, how: Flatten, prefix: str = "", taken: Collection[str] = (), unsplit: Collection[str] = ()
) -> dict[str, Any]:
    """Scalars by column name. A name that is empty, taken, or another key's too gets "_" added until it is free.

    The objects named in `unsplit` stay JSON text.
    """
    record = record if type(record) is dict else {"value": record}
    leaves = _leaves(record, prefix, how.depth, how.arrays, unsplit, in_order=False)
    row = dict(leaves)
    if len(row) == len(leaves) and "" not in row and row.keys().isdisjoint(taken):
        return row
    # Sorted, so that the order of the keys does not decide which one keeps the plain name.
    row = {}
    for name, value in _leaves(record, prefix, how.depth, how.arrays, unsplit, in_order=True):
        while not name or name in row or name in taken:
            name += "_"
        row[name] = value
    place = {name.rstrip("_"): at for at, (name, _) in enumerate(leaves)}
    return {name: row[name] for name in sorted(row, key=lambda name: place[name.rstrip("_")])}


def flatten_each(
    records: Sequence[Any], how: Flatten, prefix: str, taken: Collection[str], unsplit: Collection[str]
) -> list[dict[str, Any]]:
    """As `flatten` does. Takes a whole page one key at a time if its records share a shape."""
    with suppress(_Uneven):
        leaves = list(_columns(records, prefix, how.depth, how.arrays, unsplit))
        columns = dict(leaves)
        if 0 < len(columns) == len(leaves) and "" not in columns and columns.keys().isdisjoint(taken):
            return as_rows(columns, len(records))
    return [flatten(record, how, prefix, taken, unsplit) for record in records]


def as_rows(columns: Mapping[str, Sequence[Any]], count: int) -> list[dict[str, Any]]:
    blank = dict.fromkeys(columns)
    rows = [blank.copy() for _ in range(count)]  # filling copies takes half the time of building each
    for name, column in columns.items():
        for row, value in zip(rows, column, strict=True):
            row[name] = value
    return rows


def objects_in(records: Iterable[Any], how: Flatten, prefix: str, unsplit: Collection[str]) -> list[str]:
    """The names of the objects that `flatten` splits. Those with the most different keys come first."""
    keys: dict[str, set[str]] = defaultdict(set)

    def visit(node: dict[str, Any], prefix: str, depth: int) -> None:
        for key, value in node.items():
            if type(value) is dict and _splits(prefix + key, value, depth, unsplit):
                keys[prefix + key].update(value)
                visit(value, f"{prefix}{key}.", depth - 1)

    for record in records:
        visit(record if type(record) is dict else {}, prefix, how.depth)
    return sorted(keys, key=lambda name: (-len(keys[name]), name))


def _splits(name: str, value: dict[str, Any], depth: int, unsplit: Collection[str]) -> bool:
    """A depth of 0 has no limit. Names that could never be stored are not even spelled out."""
    return depth != 1 and name not in unsplit and 0 < (len(name) + 1) * len(value) <= MAX_NAME_BYTES


def _leaves(
    node: dict[str, Any], prefix: str, depth: int, arrays: bool, unsplit: Collection[str], in_order: bool
) -> list[tuple[str, Any]]:
    leaves = []
    members: Iterable[tuple[str, Any]] = sorted(node.items()) if in_order else node.items()
    for key, value in members:
        kind = type(value)
        if kind is not dict and kind is not list:
            leaves.append((prefix + key, value))
        elif kind is dict and _splits(prefix + key, value, depth, unsplit):
            leaves += _leaves(value, f"{prefix}{key}.", depth - 1, arrays, unsplit, in_order)
        elif kind is dict or arrays:
            leaves.append((prefix + key, canonical(value).decode()))
    return leaves


def _columns(
    nodes: Sequence[Any], prefix: str, depth: int, arrays: bool, unsplit: Collection[str]
) -> Iterator[tuple[str, Sequence[Any]]]:
    """The `_leaves` of all the nodes at once."""
    if set(map(type, nodes)) != {dict} or len(set(map(tuple, nodes))) != 1:
        raise _Uneven
    for key, values in zip(nodes[0], zip(*map(dict.values, nodes), strict=True), strict=True):
        name, kinds = prefix + key, set(map(type, values))
        if kinds.isdisjoint((dict, list)):
            yield name, values
        elif dict in kinds and any(type(each) is dict and _splits(name, each, depth, unsplit) for each in values):
            yield from _columns(values, f"{name}.", depth - 1, arrays, unsplit)
        elif arrays or list not in kinds:
            yield name, [canonical(each).decode() if type(each) in (dict, list) else each for each in values]
        elif kinds != {list}:
            raise _Uneven
