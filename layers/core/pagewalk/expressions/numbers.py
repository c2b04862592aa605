"""Numbers in JSON text that a float would change, for replies and uploaded files alike."""

import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from itertools import islice
from typing import Any, Literal

import orjson

# Searching is several times faster once every digit is a 0, and a pattern can start with plain text.
_SHAPES = bytes.maketrans(b"123456789.E+", b"0000000000e-")
_LONG = re.compile(b"0" * 17 + b"0*(?:e-?0+)?")  # a float holds any 15 digits, so only a longer number can lose some
_FAR = re.compile(rb"0e-?000+(?=[\s,\]}]|$)")  # an exponent that may be out of a float's range


def widest_number(text: bytes) -> Literal["64 bits", "long integer", "decimal"]:
    """What it may take to hold the numbers in the text with no digit lost. Digits within strings count too."""
    shapes = text.translate(_SHAPES)
    if _FAR.search(shapes):
        return "decimal"
    has_long_integer = False
    runs = (text[found.start() : found.end()] for found in _LONG.finditer(shapes))
    while batch := list(islice(runs, 1000)):
        listed = b"[-%b]" % b",-".join(batch)  # a run has lost its sign, and fewer negative integers fit
        with suppress(ValueError):
            if orjson.dumps(orjson.loads(listed)) == listed:  # the usual case, at a tenth of the cost
                continue
        fractions = (run.decode() for run in batch if run.count(b".") <= 1 and not run.isdigit())
        if any(isinstance(read_fraction(run), Decimal) for run in fractions):
            return "decimal"
        has_long_integer = has_long_integer or any(map(bytes.isdigit, batch))
    return "long integer" if has_long_integer else "64 bits"


def may_lose_digits(text: bytes) -> bool:
    """False only if every number in the text can be read as an int or a float."""
    return widest_number(text) == "decimal"


def read_fraction(text: str) -> float | Decimal:
    """A float if it prints as the same number, and otherwise a Decimal."""
    near = float(text)
    with suppress(InvalidOperation):  # an exponent of more than 18 digits
        if repr(near) != text and Decimal(repr(near)) != Decimal(text):
            return Decimal(text)
    return near


def holds(stored: float, number: Decimal) -> bool:
    """Whether the binary number gives back every digit of the decimal one, as 0.1 does 0.10000000000000001."""
    digits = len("".join(map(str, number.as_tuple().digits)).strip("0"))
    return number in (Decimal(stored), Decimal(repr(stored)), Decimal(f"{stored:.{max(digits - 1, 0)}e}"))


def exact(value: Any) -> Any:
    """The value in a form that orjson can write: it takes neither a Decimal nor an integer beyond 64 bits."""
    if type(value) is dict:
        return {key: exact(member) for key, member in value.items()}
    if type(value) is list:
        return list(map(exact, value))
    return orjson.Fragment(str(value)) if type(value) in (int, Decimal) else value
