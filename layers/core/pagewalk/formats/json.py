"""JSON, with no digit lost. An uploaded file may be JSON5."""

import codecs
import gc
import json
import re
from contextlib import suppress
from typing import Any

import orjson
from pydantic_core import from_json

from pagewalk.expressions import json5
from pagewalk.expressions.numbers import read_fraction, widest_number
from pagewalk.formats.base import CutOff, Format

MAX_DEPTH = 200
QUICK_BYTES = 8 * 2**20  # orjson is the faster parser, but works in a buffer of many times the text's size

# An escaped backslash and a whole pair are matched only to step over them.
SURROGATE = re.compile(rb"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)


class Json(Format):
    media_types = ("application/json",)
    endings = (".json",)

    def read(self, body: bytes) -> Any:
        return read_json(body)

    def read_file(self, data: bytes) -> Any:
        try:
            return json5.parse_bytes(data, settings=False)
        except ValueError as error:
            if f"line 2, column 1: {json5.MORE}" not in str(error):
                raise
            raise ValueError(f'{error}. If it has one on each line, name it .jsonl, or set "format": "jsonl"') from None


def read_json(body: bytes) -> Any:
    """None for an empty body. A number that a float would change comes as a Decimal.

    Raises ValueError, whose message completes "The reply …".
    """
    body = body.removeprefix(codecs.BOM_UTF8)
    if not body or body.isspace():
        return None
    widest = widest_number(body)
    if widest == "64 bits" and len(body) <= QUICK_BYTES:
        with suppress(ValueError):  # the other parser takes more, and says better what is wrong
            if _is_shallow(value := orjson.loads(body)):
                return value
    try:
        value = _parse(body)
    except ValueError:
        body = SURROGATE.sub(lambda found: found[1] or rb"\ufffd", body)
        value = _parse(body)
    if widest != "decimal":
        return value
    del value  # two copies of a large reply might not fit
    return json.loads(body, parse_float=read_fraction)


def _is_shallow(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = gc.get_referents(*level)  # the members of its lists and objects, gathered in C
        if not level:
            return True
    return False


def _parse(body: bytes) -> Any:
    try:
        return from_json(body, cache_strings="keys")  # cached values would scatter the next pages through memory
    except ValueError as error:
        if str(error).startswith("EOF"):
            raise CutOff("is not valid JSON: it was cut off") from None
        if str(error).startswith("recursion limit"):
            raise ValueError(f"is nested deeper than the limit of {MAX_DEPTH} levels") from None
        if str(error).startswith("invalid unicode"):
            raise ValueError(f"is not JSON in UTF-8 ({error})") from None
        raise ValueError(f"is not valid JSON ({error})") from None
