"""What mapping says of a record, for staging. `key` is the record's id, and `id` a row's `_id`."""

from dataclasses import dataclass
from typing import Any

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
    """It lacks a mandatory field, or its list to expand is empty."""

    key: str
    whole: bool


Entry = Row | KeptRow | RowlessRecord
