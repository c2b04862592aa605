"""A cursor is any JSON value. One that is neither text nor a whole number is kept as JSON text, digit for digit."""

from typing import NamedTuple


class JsonText(NamedTuple):
    text: str


Cursor = str | int | JsonText
