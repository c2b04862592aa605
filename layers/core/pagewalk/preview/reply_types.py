"""For each value of the reply that is shown, the field type that fits every value at its place in the replies."""

from decimal import Decimal
from functools import cached_property
from itertools import chain
from typing import Any

from pagewalk.manifest.model import FieldType
from pagewalk.rows.columns import Columns


def types_of(shown: Any, replies: list[Any], empty_as_null: bool) -> Any:
    """Of the same shape as `shown`."""
    return _typed(shown, _Place(replies, empty_as_null), in_list=False)


class _Place:
    """The values that one path leads to. Only the places that are shown are gathered."""

    def __init__(self, values: list[Any], empty_as_null: bool) -> None:
        self._values, self._empty_as_null = values, empty_as_null
        self._inner: dict[str | int | None, _Place] = {}

    def at(self, step: str | int | None) -> "_Place":
        """A member, a cell, or with None every item."""
        if step not in self._inner:
            kind: type = dict if isinstance(step, str) else list
            holders: list[Any] = [value for value in self._values if type(value) is kind]
            if step is None:
                found = list(chain.from_iterable(holders))
            elif isinstance(step, str):
                found = [holder[step] for holder in holders if step in holder]
            else:
                found = [holder[step] for holder in holders if step < len(holder)]
            self._inner[step] = _Place(found, self._empty_as_null)
        return self._inner[step]

    @cached_property
    def field_type(self) -> FieldType:
        """As a column's is inferred."""
        values = [value for value in self._values if value is not None and not (self._empty_as_null and value == "")]
        if not values or not set(map(type, values)) <= {bool, int, float, Decimal, str}:
            return "STRING"
        columns = Columns([], [], inferring=True, dates=True)
        columns.infer({"value": value} for value in values)
        return columns.by_name["value"].type


def _typed(shown: Any, place: _Place, in_list: bool) -> Any:
    if type(shown) is dict:
        return {key: _typed(member, place.at(key), in_list=False) for key, member in shown.items()}
    if type(shown) is list:  # one that is directly inside another is a row, whose cells are columns
        return [_typed(item, place.at(at if in_list else None), in_list=True) for at, item in enumerate(shown)]
    return place.field_type
