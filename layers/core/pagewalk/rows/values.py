"""JSON values to a field's type. A value that would change on the way does not fit, and is dropped."""

import math
import re
import struct
from collections.abc import Callable, Iterator
from datetime import datetime
from decimal import Decimal
from itertools import chain
from typing import Any

import orjson

from pagewalk.expressions import dates
from pagewalk.expressions.numbers import exact, holds
from pagewalk.manifest.model import Field, Manifest
from pagewalk.rows.columns import EXACT_IN_DOUBLE, LONG_RANGE

_WHOLE = {"INT": range(-(2**31), 2**31), "LONG": LONG_RANGE}
_NUMBER = re.compile(r"[+-]?([0-9]++\.?[0-9]*+|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
_AMOUNT = re.compile(r"\+?(-?[0-9]+(?:\.[0-9]+)?)(?:(?:, ?| )([A-Za-z]{3}))?")
_PUBLISHED_DATE = re.compile(r"\d{4}-\d\d-\d\dT[0-2]\d(?<!24):\d\d:\d\dZ")


class Converter:
    """Converts one field's values, a page at a time."""

    def __init__(self, field: Field, manifest: Manifest) -> None:
        self._field = field
        self._missing = (None, "") if manifest.empty_as_null and field.type != "JSON" else (None,)
        self._separator = manifest.separator
        self._object_values = manifest.object_values
        self._takes_many = field.multi_valued or (manifest.join_lists and field.type in ("STRING", "TEXT"))
        self._fit = _fitter(field)

    def convert(self, values: list[Any]) -> tuple[list[Any], list[tuple[int, Any]]]:
        """The values to publish, and each that did not fit with its position."""
        if self._field.multi_valued:
            if set(map(type, values)) == {list} and self._ready(list(chain.from_iterable(values))):
                return [value or None for value in values], []
        elif self._ready(values):
            return values, []
        elif self._ready([value for value in values if value not in self._missing]):
            return [None if value in self._missing else value for value in values], []
        published: list[Any] = []
        misfits: list[tuple[int, Any]] = []
        for at, value in enumerate(values):
            given = self._given(value)
            if len(given) > 1 and not self._takes_many:
                published.append(None)
                misfits.append((at, value))
                continue
            fitted = list(map(self._fit, given))
            if None in fitted:
                misfits += [(at, each) for each, fit in zip(given, fitted, strict=True) if fit is None]
                fitted = [fit for fit in fitted if fit is not None]
            if not fitted or self._field.multi_valued:
                published.append(fitted or None)
            else:
                published.append(fitted[0] if len(fitted) == 1 else self._separator.join(fitted))
        return published, misfits

    def _given(self, value: Any) -> list[Any]:
        as_it_is = self._field.type == "JSON"
        if self._object_values and type(value) is dict and not as_it_is:
            value = list(value.values())
        if type(value) is not list or as_it_is:
            return [] if value in self._missing else [value]
        elements = list(_elements(value))
        if len(elements) > 1 and not self._takes_many:
            return elements
        return [element for element in elements if element not in self._missing]

    def _ready(self, values: list[Any]) -> bool:
        """Whether all of the values can be published as they are, which is usual and quick to see."""
        kinds, wanted = set(map(type, values)), self._field.type
        if wanted in ("STRING", "TEXT"):
            return kinds == {str} and ("" not in self._missing or all(values))
        if wanted in _WHOLE:
            return kinds == {int} and min(values) in _WHOLE[wanted] and max(values) in _WHOLE[wanted]
        if wanted == "DOUBLE":
            return kinds == {float} and math.isfinite(sum(values))
        if wanted == "DATE" and kinds == {str} and not self._field.format:
            try:
                return all(map(_PUBLISHED_DATE.fullmatch, values)) and all(map(datetime.fromisoformat, values))
            except ValueError:
                return False
        return wanted == "BOOL" and kinds == {bool}


def text_of(value: Any) -> str:
    """A string as it is, and anything else as JSON."""
    return value if type(value) is str else canonical(value).decode()


def canonical(value: Any) -> bytes:
    """JSON with sorted keys, so that equal content gives equal bytes."""
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:
        return orjson.dumps(exact(value), option=orjson.OPT_SORT_KEYS)


def not_finite(value: Any) -> bool:
    return type(value) is float and not math.isfinite(value)


def _elements(values: list[Any]) -> Iterator[Any]:
    for value in values:
        if type(value) is list:
            yield from _elements(value)
        else:
            yield value


def _fitter(field: Field) -> Callable[[Any], Any]:
    """A function from one value to what is published, or to None if it does not fit."""
    match field.type:
        case "INT" | "LONG":
            return lambda value: _whole(value, _WHOLE[field.type])
        case "FLOAT" | "DOUBLE":
            return _float if field.type == "FLOAT" else _double
        case "BOOL":
            return lambda value: {"true": True, "false": False}.get(text_of(value).strip().lower())
        case "DATE":
            parse = dates.parser(field.format, field.timezone or "UTC")
            return lambda value: dates.iso_text(moment) if (moment := parse(value)) else None
        case "CURRENCY":
            return _amount
        case "JSON":
            return lambda value: None if not_finite(value) else canonical(value).decode()
        case _:
            return lambda value: None if not_finite(value) else text_of(value)


def _decimal(value: Any) -> Decimal | None:
    if type(value) in (int, float, Decimal, str) and _NUMBER.fullmatch(text := str(value).strip()):
        return Decimal(text)
    return None


def _whole(value: Any, allowed: range) -> int | None:
    if type(value) is int:
        return value if value in allowed else None
    number = _decimal(value)
    if number is None or not allowed.start <= number < allowed.stop or number != int(number):
        return None
    # A float this large was already rounded when the JSON was read.
    return None if type(value) is float and abs(value) >= EXACT_IN_DOUBLE else int(number)


def _double(value: Any) -> float | None:
    if type(value) in (float, Decimal):  # JSON numbers are taken to be doubles, however many digits they show
        return float(value) if math.isfinite(value) else None
    if type(value) is int and abs(value) <= EXACT_IN_DOUBLE:
        return float(value)
    number = _decimal(value)
    return float(number) if number is not None and holds(float(number), number) else None


def _float(value: Any) -> float | None:
    number = _decimal(value)
    if number is None or not abs(float(number)) <= 3.4028235e38:
        return None
    return float(number) if holds(struct.unpack("f", struct.pack("f", float(number)))[0], number) else None


def _amount(value: Any) -> str | None:
    number = _decimal(value) if type(value) in (float, Decimal) else None
    match = _AMOUNT.fullmatch(text_of(value).strip() if number is None else f"{number:f}")
    if not match:
        return None
    return f"{match[1]},{match[2].upper()}" if match[2] else match[1]
