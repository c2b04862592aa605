"""One level of a manifest, the record or an expanded list, and how its items become values by column name."""

from collections.abc import Collection, Sequence
from decimal import Decimal
from itertools import islice
from math import isfinite
from typing import Any, NamedTuple

from pagewalk.expressions.numbers import holds
from pagewalk.expressions.paths import compile_path, exists, keys_of, read_each, states, without, without_key
from pagewalk.manifest.model import Expand, Field, Flatten, Manifest
from pagewalk.rows.columns import Columns
from pagewalk.rows.flatten import as_rows, flatten, flatten_each, objects_in
from pagewalk.rows.items import Records
from pagewalk.rows.results import Cells, Coverage
from pagewalk.rows.values import Converter

SLICE = 5000  # records that are mapped at once
SLICE_CELLS = 1_000_000
KEYS_NOTED = 40


class Misfit(NamedTuple):
    """A value that was dropped."""

    column: str
    at: int  # the position of its record
    value: Any


class Mapped(NamedTuple):
    rows: list[Cells]
    misfits: list[Misfit]
    warnings: list[str]


class Shape:
    def __init__(self, manifest: Manifest, level: Manifest | Expand, prefix: str = "", depth: int = 0) -> None:
        self._manifest = manifest
        self._prefix = prefix
        self.depth = depth
        self.id = level.id
        self.inferred = level.fields is None or manifest.keep_others
        self.fields: Sequence[Field] = level.fields or ()
        self.mandatory = [field.name for field in self.fields if field.mandatory]
        self.slice = min(SLICE, SLICE_CELLS // (len(self.fields) + 1))
        self._converters = [Converter(field, manifest) for field in self.fields]
        self.inner: tuple[Expand, Shape] | None = None
        if expand := level.expand:
            prefix += "".join(f"{key}." for key in keys_of(expand.path))
            self.inner = expand, Shape(manifest, expand, prefix, depth + 1)

    def levels(self) -> list["Shape"]:
        return [self, *self.inner[1].levels()] if self.inner else [self]

    def read(self, path: str, records: Records, item: Any) -> list[Any]:
        """The path's value for each record. `item` is the forEach item."""
        if self._reads_item(path):
            return [compile_path(path)({"@item": item})] * len(records.values)
        if path == "@key" and records.keys is not None:
            return records.keys
        if path == "value":  # the one column of a record that is not an object
            return [record.get("value") if type(record) is dict else record for record in records.values]
        return read_each(path, records.values)

    def values(self, records: Records, item: Any, taken: Collection[str], columns: Columns) -> Mapped:
        """`taken` are the names that an inferred column cannot have."""
        declared = self._declared(records, item)
        if not self.inferred:
            return declared
        others = self._flattened(records.values, taken, columns)
        rows = (
            [own | rest for own, rest in zip(declared.rows, others.rows, strict=True)] if self.fields else others.rows
        )
        return Mapped(rows, declared.misfits + others.misfits, others.warnings)

    def note(self, coverage: Coverage, records: list[Any], rows: list[Cells]) -> None:
        """Adds what these records have. Each path is looked for only until it is found."""
        if records and self.depth not in coverage.keys:
            names = dict.fromkeys(name[:80] for record in records[:10] for name in flatten(record, Flatten(depth=2)))
            coverage.keys[self.depth] = list(islice(names, KEYS_NOTED))
        for field in self.fields:
            if field.name not in coverage.fields and (
                self._reads_item(field.path)
                or any(row[field.name] is not None for row in rows)
                or any(map(states(field.path), records))
            ):
                coverage.fields.add(field.name)
        if self.inner and self.depth not in coverage.lists:
            path = self.inner[0].path
            coverage.lists.update(self.depth for record in records if exists(path, record))

    def _reads_item(self, path: str) -> bool:
        return bool(self._manifest.for_each) and path.startswith("@item") and keys_of(path)[0] == "@item"

    def _declared(self, records: Records, item: Any) -> Mapped:
        columns: dict[str, list[Any]] = {}
        misfits: list[Misfit] = []
        for field, converter in zip(self.fields, self._converters, strict=True):
            name, given = field.name, self.read(field.path, records, item)
            if self._reads_item(field.path):  # converted once, so that the rows share one copy
                column, dropped = converter.convert(given[:1])
                column, dropped = column * len(given), [(at, value) for at in range(len(given)) for _, value in dropped]
            else:
                column, dropped = converter.convert(given)
            columns[name] = column
            misfits += [Misfit(name, at, value) for at, value in dropped]
        return Mapped(as_rows(columns, len(records.values)) if columns or not self.inferred else [], misfits, [])

    def _flattened(self, records: list[Any], taken: Collection[str], columns: Columns) -> Mapped:
        how, prefix, unsplit = self._manifest.flatten, self._prefix, columns.unsplit
        records = list(map(self._unread, records)) if self.inner or self.fields else records
        rows = flatten_each(records, how, prefix, taken, unsplit)
        names, warnings = set[str]().union(*rows), []
        if not columns.make_room(names):
            warnings = columns.keep_whole(objects_in(records, how, prefix, unsplit), names)
            rows = flatten_each(records, how, prefix, taken, unsplit)
        misfits = []
        empty_as_null = self._manifest.empty_as_null
        for at, row in enumerate(rows):
            for name, value in row.items():
                kind = type(value)
                if kind is str:
                    if not value and empty_as_null:
                        row[name] = None
                elif kind is Decimal and holds(float(value), value):
                    row[name] = float(value)
                elif kind is float and not isfinite(value):
                    row[name] = None
                    misfits.append(Misfit(name, at, value))
        return Mapped(rows, misfits, warnings)

    def _unread(self, record: Any) -> Any:
        """The record without the list that is expanded, and the keys whose whole value a field reads."""
        for field in self.fields:
            record = {} if field.path == "value" and type(record) is not dict else without_key(field.path, record)
        return without(self.inner[0].path, record) if self.inner else record
