"""What mapping gives: entries to stage, and a tally. `key` is a record's id, and `id` a row's `_id`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

Cells = dict[str, Any]  # a row's values, by column


@dataclass(slots=True)
class Row:
    key: str
    id: str
    cells: Cells
    whole: bool = True  # all the record's rows came, so any other that it had is gone


@dataclass(slots=True)
class KeptRow:
    """An expanded item that lacks a mandatory field. Its row keeps what it had."""

    key: str
    id: str
    whole: bool


@dataclass(slots=True)
class RowlessRecord:
    """It is marked as deleted, or lacks a mandatory field, or its list to expand is empty."""

    key: str
    whole: bool


Entry = Row | KeptRow | RowlessRecord


@dataclass
class Tally:
    """Of one page or file."""

    keys: list[str] = field(default_factory=list)  # one for each record that has an identity, duplicates kept
    idless: int = 0
    usable: int = 0
    deleted: int = 0  # by their own mark
    skipped: int = 0  # records and expanded items
    duplicates: int = 0  # records that gave way to a different one with the same id
    items: int = 0  # expanded
    duplicate_items: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    lacking: Counter[str] = field(default_factory=Counter)  # by mandatory field, the records with no value in it
    settings: dict[str, str] = field(default_factory=dict)  # by warning, the path of the key that it concerns
    cut_short: bool = False
    times: list[float] = field(default_factory=list)  # of the records' last changes, in order
    likeness: list[int] = field(default_factory=list)  # see ids.likeness

    @property
    def warnings(self) -> list[str]:
        return list(self.settings)

    def warn(self, *warnings: str, about: str) -> None:
        self.settings |= dict.fromkeys(warnings, about)

    def mask(self, masked: Callable[[str], str]) -> None:
        self.settings = {masked(warning): setting for warning, setting in self.settings.items()}


class Coverage(BaseModel, defer_build=True):
    """Where a run's records have had what the manifest reads. Depth 0 is the record, and 1 its expanded items."""

    fields: set[str] = set()  # had a value that fits, or an explicit null
    lists: set[int] = set()  # the depths at which the list to expand was found
    keys: dict[int, list[str]] = {}  # for each depth that had any records, some of their keys

    def found(self) -> set[str]:
        """A name for each thing that need not be looked for again."""
        depths = [*(f"[{depth}]" for depth in self.lists), *(f"{{{depth}}}" for depth in self.keys)]
        return {*depths, *(f".{name}" for name in self.fields)}

    def add(self, other: "Coverage") -> None:
        self.fields |= other.fields
        self.lists |= other.lists
        self.keys = other.keys | self.keys
