"""A dataset's columns: the declared ones, and those inferred from the values seen.

An inferred type only widens, and never to a type that would change a value already seen.
"""

import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from decimal import Decimal
from itertools import islice
from typing import Any, Self

from pydantic import BaseModel

from pagewalk.errors import TooLarge
from pagewalk.expressions.dates import is_instant
from pagewalk.manifest.model import Field, FieldType, Role

MAX_COLUMNS = 1000
MAX_NAME_BYTES = 50_000  # of all the columns together, which are stored in the table
# An object may have filled the table before it was kept whole. This many of its columns then count as free.
SPARED_COLUMNS = 50
EXACT_IN_DOUBLE = 2**53
LONG_RANGE = range(-(2**63), 2**63)

_INFERRED: dict[type, FieldType] = {bool: "BOOL", int: "LONG", float: "DOUBLE", Decimal: "DOUBLE", str: "STRING"}


class Column(BaseModel, frozen=True):
    name: str
    stored: str  # the name in Parquet, whose readers fold case
    type: FieldType = "STRING"
    multi_valued: bool = False
    facet: bool = False
    mandatory: bool = False
    role: Role | None = None
    inferred: bool = False
    only_nulls: bool = False  # the first value will decide the type
    beyond_double: bool = False  # holds an integer that DOUBLE might round
    vacant: bool = False  # inferred, and no row has a value in it, so it may make room for another
    unsplit: bool = False  # an object of this name has too many keys for columns, and stays JSON text

    @classmethod
    def declared(cls, field: Field) -> Self:
        return cls(stored=field.name, **field.model_dump(by_alias=False, exclude={"path", "format", "timezone"}))


class Columns:
    """The columns so far, in the order in which they were declared or first seen."""

    def __init__(self, declared: Sequence[Column], known: Iterable[Column], inferring: bool, dates: bool) -> None:
        earlier = {column.name: column for column in known}
        names = {column.name for column in declared}
        kept = [column for column in earlier.values() if column.name in names or (inferring and column.inferred)]
        self.stored = {column.name: column.stored for column in kept}
        self.has_renamed = any(column.name != column.stored for column in kept)
        self.unsplit = {column.name for column in kept if column.unsplit}
        self._spared: set[str] = set()
        for whole in self.unsplit:
            self._spare(whole)
        self._taken = {"_id", "_op", *(stored.lower() for stored in self.stored.values())}
        self.by_name = {
            column.name: column.model_copy(update={"stored": self._store(column.name)}) for column in declared
        }
        self.by_name |= {column.name: column for column in kept if column.name not in names}
        self.is_crowded = False  # columns have had to make room, so the same record may now give another row
        self._infers_dates = dates
        self._fitting = defaultdict[str, set[type]](set)  # by column: any value of these kinds fits
        self._dated: set[str] = set()  # any instant fits these

    def infer(self, rows: Iterable[dict[str, Any]]) -> list[str]:
        """Adds and widens columns to hold the rows, which are keyed by name. Returns warnings.

        A number that neither LONG nor DOUBLE holds is replaced by its digits.
        """
        warnings = []
        fitting, dated = self._fitting, self._dated
        for row in rows:
            for name, value in row.items():
                kind = type(value)
                if kind in fitting[name] and not (kind is int and abs(value) > EXACT_IN_DOUBLE):
                    continue
                if kind is str and name in dated and is_instant(value):
                    continue
                if kind is Decimal or (kind is int and value not in LONG_RANGE):
                    row[name] = str(value)
                if warning := self._widen(name, value):
                    warnings.append(warning)
                self._note_fit(self.by_name[name], kind)
        return warnings

    def make_room(self, names: Set[str]) -> bool:
        """Whether there is room for these columns, once the vacant ones have given way if they must."""
        new = {name for name in names if name not in self.stored}
        if not new or self._fits(new):
            return True
        self.is_crowded = True
        for column in [column for column in self.by_name.values() if column.vacant and column.name not in names]:
            del self.by_name[column.name], self.stored[column.name]
            self._taken.discard(column.stored.lower())
        self._fitting.clear()
        return self._fits(new)

    def keep_whole(self, objects: Iterable[str], names: Set[str]) -> list[str]:
        """Stops splitting the first of these objects, until the rest of the names fit. Returns warnings."""
        new = {name for name in names if name not in self.stored}
        warnings = []
        listed = sorted(new)
        # One that brings no new column frees only those that are spared, so it comes last.
        for name in sorted(islice(objects, MAX_COLUMNS), key=lambda name: not _inside(name, listed)):
            if any(name.startswith(f"{whole}.") for whole in self.unsplit):
                continue
            self.unsplit.add(name)
            self._spare(name)
            if name in self.by_name:
                self.by_name[name] = self.by_name[name].model_copy(update={"unsplit": True})
            warnings.append(f"{name[:80]!r} has too many different keys for a column each, so it is kept as JSON text.")
            new.difference_update(_inside(name, listed))
            new.add(name)
            if self._fits(new):
                break
        return warnings

    def _note_fit(self, column: Column, kind: type) -> None:
        if column.inferred and column.type == "DATE" and kind is str:
            self._dated.add(column.name)
        elif kind is not Decimal:
            self._fitting[column.name].add(kind)

    def _widen(self, name: str, value: Any) -> str | None:
        if name not in self.by_name:
            self.by_name[name] = Column(
                name=name, stored=self._store(name), inferred=True, only_nulls=True, unsplit=name in self.unsplit
            )
        column = self.by_name[name]
        if value is None or not column.inferred:
            return None
        if column.vacant:
            column = self.by_name[name] = column.model_copy(update={"vacant": False})
        if column.type == "STRING" and not column.only_nulls:
            return None
        needed = "DATE" if self._infers_dates and type(value) is str and is_instant(value) else _INFERRED[type(value)]
        had = needed if column.only_nulls else column.type
        beyond_double = column.beyond_double or (needed == "LONG" and abs(value) > EXACT_IN_DOUBLE)
        wider: FieldType
        if needed == "LONG" and value not in LONG_RANGE:
            wider, why = "STRING", "an integer too long for LONG"
        elif type(value) is Decimal:
            wider, why = "STRING", "a number that DOUBLE would change"
        elif {had, needed} == {"LONG", "DOUBLE"}:
            wider, why = "STRING" if beyond_double else "DOUBLE", "fractions, and integers too long for DOUBLE"
        else:
            wider, why = had if had == needed else "STRING", f"both {had} and {needed} values"
        change = {"type": wider, "only_nulls": False, "beyond_double": beyond_double}
        self.by_name[name] = column.model_copy(update=change)
        return f"The column {name!r} widened to STRING: it holds {why}." if wider == "STRING" != had else None

    def _spare(self, whole: str) -> None:
        self._spared.update(_inside(whole, sorted(self.stored))[:SPARED_COLUMNS])

    def _fits(self, new: Set[str]) -> bool:
        if len(new) > MAX_COLUMNS:
            return False
        counted = list((self.stored.keys() - self._spared) | new)
        return len(counted) <= MAX_COLUMNS and len(json.dumps(counted)) <= MAX_NAME_BYTES

    def _store(self, name: str) -> str:
        if name not in self.stored:
            if len(self.stored.keys() - self._spared) >= MAX_COLUMNS:
                raise TooLarge(
                    f"The records have more than {MAX_COLUMNS:,} columns (the next is {name[:80]!r}). "
                    "List the ones you want in fields. If their keys are ids or dates, end records with .* instead."
                ).about("fields")
            if not self._fits({name}):
                raise TooLarge(
                    f"The columns' names take more than {MAX_NAME_BYTES:,} bytes (the next is {name[:80]!r}). "
                    "List the ones you want in fields, under shorter names."
                ).about("fields")
            stored = base = re.sub(r"[\x00-\x1f]", "_", name)
            number = 1
            while stored.lower() in self._taken:
                number += 1
                stored = f"{base}_{number}"
            self._taken.add(stored.lower())
            self.stored[name] = stored
            self.has_renamed |= stored != name
        return self.stored[name]


def _inside(whole: str, names: list[str]) -> list[str]:
    """Those of the sorted names that are the object's members. "/" is the character after the dot."""
    return names[bisect_left(names, f"{whole}.") : bisect_left(names, f"{whole}/")]
