"""Finds the list of items in a reply, and the record in each."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from pagewalk.errors import CallFailed
from pagewalk.expressions.paths import compile_path, exists, keys_at, read_each, remove, spell
from pagewalk.manifest.model import Manifest
from pagewalk.rows.columns import MAX_COLUMNS
from pagewalk.rows.values import text_of


class NoRecords(CallFailed):
    """The reply has nothing at the records path."""

    setting = "records"


class Records(NamedTuple):
    values: list[Any]
    keys: list[str] | None = None  # if they are an object's values

    def part(self, start: int, end: int) -> "Records":
        return Records(self.values[start:end], self.keys and self.keys[start:end])

    def only(self, positions: Sequence[int]) -> "Records":
        return Records([self.values[at] for at in positions], self.keys and [self.keys[at] for at in positions])

    def present(self) -> "Records":
        """Without the nulls."""
        if None not in self.values:
            return self
        return self.only([at for at, value in enumerate(self.values) if value is not None])


class Found(NamedTuple):
    items: list[Any] | None  # None is a blank page
    records: Records = Records([])  # one for each item
    warning: str | None = None
    lone: bool = False  # the path leads to one value, where a list belongs
    names: Sequence[str] = ()  # of the columns, for records that are lists
    excluded: frozenset[str] = frozenset()  # the paths of `exclude` that some record had


def find_records(manifest: Manifest, data: Any, names: Sequence[str] = ()) -> Found:
    """`data` is None for an empty body. What the manifest excludes is taken out of it. Raises NoRecords, CallFailed.

    `names` are those of the walk's earlier pages, since some APIs name their columns only once.
    """
    path = manifest.records_in(data)
    if data is None or data == {}:
        return Found(None, names=names)
    value = compile_path(path)(data)
    if value is None and not exists(path, data):
        raise NoRecords(f"The reply has nothing at the records path {path!r}. {what_it_holds(data)}")
    if value is None or value == {}:
        return Found(None, names=names)
    items, keys = items_at(manifest, path, data)
    lone, warning = bool(items) and items[0] is value, None
    if lone:
        what = "an object" if type(value) is dict else "a single value"
        warning = f"The records path {path!r} leads to {what}, read as one record. {what_it_holds(data)}"
    if manifest.columns_path and items:
        names, has_header = _column_names(manifest.columns_path, data, items[0], names)
        items, keys = Records(items, keys).part(has_header, len(items))
    cells = read_each(manifest.record, items) if manifest.record else items
    records = _named(cells, names) if manifest.columns_path else cells
    excluded = frozenset(path for path in manifest.exclude if remove(path, records))
    if excluded and manifest.columns_path:
        _blank_excluded_cells(cells, records, names)
    return Found(items, Records(records, keys), warning, lone, names, excluded)


def items_at(manifest: Manifest, path: str, data: Any) -> Records:
    """The items that the value at the path stands for."""
    value = compile_path(path)(data)
    if type(value) is list:
        return Records(value, keys_at(path, data))
    if type(value) is dict and (path.startswith("/") or (manifest.object_values and path != "$")):
        return Records(list(value.values()), list(value))
    return Records([] if value is None or value == {} else [value])


def lists_in(data: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[str, list[Any]]]:
    """The lists near the top of a reply, with their paths."""
    if type(data) is list:
        yield spell(keys), data
    elif type(data) is dict and len(keys) < 6:
        for key, value in data.items():
            yield from lists_in(value, (*keys, key))


def _column_names(path: str, data: Any, first: Any, earlier: Sequence[str]) -> tuple[Sequence[str], bool]:
    """The names, and whether the first item is their row."""
    given = compile_path(path)(data)
    if type(given) is not list or not given or any(type(name) in (dict, list) for name in given):
        if earlier or type(first) is not list:
            return earlier, False
        raise CallFailed(f"The reply has no list of names at columnsPath ({path}). {what_it_holds(data)}").about(
            "columnsPath"
        )
    if len(given) > MAX_COLUMNS:
        message = f"The reply names more than {MAX_COLUMNS:,} columns at columnsPath ({path})."
        raise CallFailed(message).about("columnsPath")
    names: dict[str, None] = {}
    for name in ("" if name is None else text_of(name) for name in given):
        while not name or name in names:
            name += "_"
        names[name] = None
    if given is first and len(names.keys() & earlier) * 2 < len(earlier):
        return earlier, False  # only the first page had the row of names
    return list(names), given is first


def _named(records: list[Any], names: Sequence[str]) -> list[Any]:
    """Cells past the last name are called after their place, as in column4."""
    names, taken = list(names), set(names)
    for at in range(len(names), max((len(record) for record in records if type(record) is list), default=0)):
        name = f"column{at + 1}"
        while name in taken:
            name += "_"
        names.append(name)
    return [dict(zip(names, record, strict=False)) if type(record) is list else record for record in records]


def _blank_excluded_cells(cells: list[Any], records: list[Any], names: Sequence[str]) -> None:
    """The reply itself is hashed, and shown by a preview."""
    for row, record in zip(cells, records, strict=True):
        for at, name in enumerate(names[: len(row)] if type(row) is list else ()):
            if name not in record:
                row[at] = None


def what_it_holds(data: Any) -> str:
    lists = sorted(islice(lists_in(data), 100), key=lambda found: -len(found[1]))[:8]
    if lists:
        return "The reply holds lists at: " + ", ".join(f"{path[:120]} ({len(found)})" for path, found in lists) + "."
    if type(data) is dict:
        return "The reply holds no list; its keys are: " + ", ".join(key[:120] for key in islice(data, 8)) + "."
    return "The reply holds no list."
