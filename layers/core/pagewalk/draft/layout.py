"""Guesses from a sample where the records are and what their id is. It lists no fields: inference keeps every key."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from pagewalk.expressions.paths import compile_path, keys_of, read_each, spell
from pagewalk.expressions.spelling import plain
from pagewalk.paging import objections
from pagewalk.paging.signs import Signs
from pagewalk.rows.ids import id_parts
from pagewalk.rows.items import lists_in
from pagewalk.rows.values import text_of

MAX_LISTS = 200
FEW = 10
MAX_NAMED = 5  # in a note

_USUAL = re.compile(
    "results?|items|data|records|rows|values?|edges|nodes|hits|entry|entries|content|docs|features|elements"
)
_NAMES = re.compile(".*(columns?|fields?|headers?)(names|info|definitions)?")
_ABOUT = re.compile(f"links?|errors|warnings|primarykeys|schemas|sort.*|.*facets?|facetresults|{_NAMES.pattern}")
_BESIDE = re.compile("included|includes|aggregations")
_NAMES_THE_ID = re.compile(
    "(primary|unique)keys?|(object|unique|row)?(id|key)(field|column|property|attribute)(name|s)?"
)
_IDS = ("id", "uuid", "guid", "pk", "rowid", "objectid", "sysid", "nodeid")


def layout_of(data: Any) -> dict[str, str]:
    """The manifest's `records`, `record` and `columnsPath`. Without `records`, the reply looks like one record."""
    if not (records := _records_path(data)):
        return {}
    items = compile_path(records)(data)
    keys = {"records": records, "record": _record_path(items), "columnsPath": _columns_path(data, records, items)}
    return {key: value for key, value in keys.items() if value}


def id_of(records: list[Any], data: Any, *nouns: str) -> list[str]:
    """Only a column that is named as an id: one that is unique here by chance would lose rows later."""
    if not all(type(record) is dict for record in records):
        return []
    for paths in _named_ids(data, records[0]):
        if not is_shared(paths, records):
            return paths
    wrapper = _wrapper(records)
    keys = [(*wrapper, key) for key in (records[0][wrapper[0]] if wrapper else records[0])]
    stems = (re.sub("^all(?=.{4})", "", plain(noun)) for noun in nouns)
    own = [f"{stem}id" for noun in stems for stem in (noun, noun.removesuffix("s"), re.sub("ies$", "y", noun))]
    named = [spell(each) for wanted in (*_IDS, *own) for each in keys if plain(each[-1]) == wanted]
    return [path for path in named if _is_unique(path, records)][:1]


def is_shared(paths: list[str], records: list[Any]) -> bool:
    """Whether records that differ have the same id."""
    ids = list(zip(*(id_parts(read_each(path, records)) for path in paths), strict=True))
    return 0 < len(set(ids)) < len(ids) and len(set(ids)) < len(set(map(text_of, records)))


def unique_paths(records: list[Any]) -> list[str]:
    keys = records[0] if type(records[0]) is dict else ()
    return list(islice((spell([key]) for key in keys if _is_unique(spell([key]), records)), MAX_NAMED))


def lists_left_out(data: Any, layout: dict[str, str]) -> list[str]:
    """The lists beside the records, which no row will hold."""
    taken = [keys_of(layout[key]) for key in ("records", "columnsPath") if key in layout]
    left = [
        f"{path} ({len(items)})"
        for path, items in islice(lists_in(data), MAX_LISTS)
        if items
        and not any(keys_of(path)[: len(keys)] == keys or keys[: len(keys_of(path))] == keys_of(path) for keys in taken)
        and not any(_ABOUT.fullmatch(plain(key)) for key in keys_of(path))
    ]
    return left if len(left) <= MAX_NAMED else [*left[:MAX_NAMED], "and others"]


def cut_lists(records: list[Any]) -> list[str]:
    """The lists inside the records that have signs of more items than they hold."""
    found = (
        path
        for record in records[:100]
        if type(record) is dict
        for path, items in islice(lists_in(record), 20)
        if _shows_more(record, path, items) or _has_own_link(record, path)
    )
    return list(dict.fromkeys(found))[:MAX_NAMED]


def _named_ids(data: Any, record: dict[str, Any]) -> Iterator[list[str]]:
    """The columns that the reply names as the key. They may stand a level down, as in ArcGIS's `attributes`."""
    around = [data, *islice(data.values(), MAX_LISTS)] if type(data) is dict else []
    holders = {(): record} | {(key,): value for key, value in record.items() if type(value) is dict}
    for key, value in (member for node in around if type(node) is dict for member in islice(node.items(), MAX_LISTS)):
        if value and _NAMES_THE_ID.fullmatch(plain(key)):
            names = [value.get("name")] if type(value) is dict else value if type(value) is list else [value]
            for keys, holder in holders.items():
                if all(type(name) is str and holder.get(name) is not None for name in names):
                    yield [spell([*keys, str(name)]) for name in names]


def _shows_more(data: Any, path: str, items: list[Any]) -> bool:
    """Signs among a record's own members may be about anything, unless they name the list."""
    signs, keys = Signs(data, {}, path, len(items)), keys_of(path)
    stem = plain(keys[-1]).removesuffix("s")
    signs.all = [sign for sign in signs.all if stem in sign.name or (keys[1:] and keys_of(sign.path)[0] == keys[0])]
    return objections.of_one_page(signs, len(items)) is not None


def _has_own_link(record: dict[str, Any], path: str) -> bool:
    return bool(record.get(f"{path}@odata.nextLink"))


def _records_path(data: Any) -> str | None:
    def rank(found: tuple[str, list[Any]]) -> tuple[bool, bool, bool, int]:
        names = [plain(key) for key in keys_of(found[0])] or ["data"]
        central = not any(_ABOUT.fullmatch(name) or _BESIDE.fullmatch(name) for name in names)
        objects = any(type(item) in (dict, list) for item in found[1])
        return central, bool(_USUAL.fullmatch(names[-1])), objects, len(found[1])

    match data:
        case [dict() as counts, list() as rows] if Signs(data, {}, "[1]", len(rows)).all and "id" not in counts:
            return "[1]"
        case [int() as total, [dict(), *_] as rows] | [[dict(), *_] as rows, int() as total] if total >= len(rows):
            return f"[{data.index(rows)}]"
    lists = list(islice(lists_in(data), MAX_LISTS))
    table = None if type(data) is not dict or "id" in data else next(_tables(data, ()), None)
    if not (best := max(lists, key=rank, default=None)):
        return table
    path, items = best
    central, usual, objects, _ = rank(best)
    if table and (keys_of(path)[: len(keys_of(table))] == keys_of(table) or not (usual or (central and objects))):
        return table
    if usual or (central and objections.of_one_page(Signs(data, {}, path, len(items)), len(items))):
        return path
    return path if central and not _is_part_of_a_record(data, path, lists) else None


def _is_part_of_a_record(data: Any, path: str, lists: list[tuple[str, list[Any]]]) -> bool:
    """For a list with no usual name. Taking the whole reply as one record loses nothing."""
    keys, items = keys_of(path), dict(lists)[path]
    holders = [compile_path(spell(keys[:depth]))(data) for depth in range(len(keys))]
    if any("id" in holder for holder in holders):
        return True
    if any(type(item) in (dict, list) for item in items) or Signs(data, {}, path, len(items)).all:
        return False
    in_columns = sum(len(other) == len(items) for _, other in lists) > 1  # a list for each column
    return in_columns or (0 < len(items) < FEW and len(holders[-1]) > 1)


def _tables(node: dict[str, Any], keys: tuple[str, ...]) -> Iterator[str]:
    """The paths of the values of objects whose values are records of one kind."""
    values = [value for value in node.values() if value is not None]
    if len(values) > 1 and all(type(value) is dict and value for value in values):
        shared = set.intersection(*map(set, values))
        # Two connections side by side, as in {"users": {"nodes": […]}, "teams": {"nodes": […]}}, are no records.
        lists_of_records = any(_USUAL.fullmatch(plain(key)) and type(values[0][key]) is list for key in shared)
        if len(shared) * 2 > min(map(len, values)) and not lists_of_records:
            yield f"{spell(keys)}.*"
    elif len(values) > MAX_NAMED and all(type(value) is list and value and type(value[0]) is dict for value in values):
        shapes = [set(value[0]) for value in values]
        if len(set.intersection(*shapes)) * 2 > max(map(len, shapes)):  # groups of one kind, by key
            yield f"{spell(keys)}.*"
    for key, value in islice(node.items(), MAX_LISTS) if len(keys) < 2 else ():
        if type(value) is dict and not _ABOUT.fullmatch(plain(key)):
            yield from _tables(value, (*keys, key))


def _record_path(items: list[Any]) -> str | None:
    """Only GraphQL's wrapper is taken off. Any other may gain a member further on, which would be lost."""
    edges = all(
        type(item) is dict and type(item.get("node")) is dict and item.keys() <= {"node", "cursor"} for item in items
    )
    return "node" if items and edges else None


def _wrapper(records: list[dict[str, Any]]) -> tuple[str, ...]:
    """The key under which every item has the record proper, if there is one."""
    for key in records[0]:
        if all(type(record.get(key)) is dict and (key == "node" or len(record) == 1) for record in records):
            return (key,)
    return ()


def _columns_path(data: Any, records: str, items: list[Any]) -> str | None:
    if not items or not all(type(item) is list for item in items):
        return None
    width = max(map(len, items))
    for path, _ in islice(lists_in(data), MAX_LISTS):
        if path not in (records, "$") and _NAMES.fullmatch(plain(keys_of(path)[-1])):
            for candidate in (path, f"{path}[].name", f"{path}[].id", f"{path}[].label"):
                if _are_names(compile_path(candidate)(data), width):
                    return candidate
    # A row is only taken for names if it has no figure, and some column has a word there and figures all the way below.
    first, rows = items[0], items[1:100]
    if records.endswith("*") or not _are_names(first, width) or any(map(_is_figure, first)):
        return None
    for at, name in enumerate(first):
        cells = [row[at] for row in rows if at < len(row) and row[at] not in (None, "")]
        if cells and any(map(str.isalpha, name)) and all(map(_is_figure, cells)):
            return f"{records}[0]".removeprefix("$")
    return None


def _are_names(names: Any, width: int) -> bool:
    return type(names) is list and len(names) == width and all(type(name) is str for name in names)


def _is_figure(cell: Any) -> bool:
    return type(cell) is not str or bool(re.match(r"[-+$€£]?\.?\d", cell))


def _is_unique(path: str, records: list[Any]) -> bool:
    ids = id_parts(read_each(path, records))
    return None not in ids and len(set(ids)) == len(ids)
