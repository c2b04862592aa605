"""Tells a new record from one that has only changed since the last call, as a quote's time and price do."""

from typing import Any

from pagewalk.expressions.paths import read_each
from pagewalk.manifest.model import Flatten
from pagewalk.rows.flatten import flatten
from pagewalk.rows.items import Records
from pagewalk.rows.values import text_of

SAMPLE = 2000

Row = dict[str, str]


class Marker:
    def __init__(self) -> None:
        self.id: list[str] = []
        self._changing: set[str] = set()  # the columns that differed between two like calls

    def marks(self, records: Records) -> frozenset[str]:
        """Each record's id, or else what is steady in it."""
        if self.id == ["@key"]:
            return frozenset(records.keys or ())
        if self.id:
            parts = [read_each(path, records.values) for path in self.id]
            return frozenset(text_of(list(own)) for own in zip(*parts, strict=True))
        steady = ({name: row[name] for name in row.keys() - self._changing} for row in map(row_of, records.values))
        return frozenset(map(text_of, steady))

    def learn(self, first: Records, again: Records) -> None:
        """From two replies to one request. An id that changed while its record stayed is no id."""
        if not (key := shared_column(first, again)):
            return
        before = {row.get(key): row for row in map(row_of, first.values)}
        for row in map(row_of, again.values):
            if old := before.get(row.get(key)):
                self._changing.update(name for name in row.keys() | old.keys() if row.get(name) != old.get(name))
        if self.marks(first).isdisjoint(self.marks(again)):
            self.id = []


def shared_column(one: Records, other: Records) -> str | None:
    """A column that tells the records apart, and by which most of them are in both."""
    ours, theirs = ([row_of(record) for record in records.values[:SAMPLE]] for records in (one, other))
    for name in ours[0] if ours else ():
        values = {row.get(name) for row in ours}
        if len(values) == len(ours) and len(values & {row.get(name) for row in theirs}) * 2 > len(values):
            return name
    return None


def row_of(record: Any) -> Row:
    return {name: text_of(value) for name, value in flatten(record, Flatten(depth=0)).items()}
