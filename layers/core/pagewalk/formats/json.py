"""JSON, with no digit lost. An uploaded file may be JSON5."""

import codecs
import json
import re
from typing import Any

from pydantic_core import from_json

from pagewalk.expressions import json5
from pagewalk.expressions.numbers import may_lose_digits, read_fraction
from pagewalk.formats.base import CutOff, Format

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
    try:
        value = _parse(body)
    except ValueError:
        body = SURROGATE.sub(lambda found: found[1] or rb"\ufffd", body)
        value = _parse(body)
    if not may_lose_digits(body):
        return value
    del value  # two copies of a large reply might not fit
    return json.loads(body, parse_float=read_fraction)


def _parse(body: bytes) -> Any:
    try:
        return from_json(body, cache_strings="keys")  # cached values would scatter the next pages through memory
    except ValueError as error:
        if str(error).startswith("EOF"):
            raise CutOff("is not valid JSON: it was cut off") from None
        if str(error).startswith("recursion limit"):
            raise ValueError("is nested deeper than the limit of 200 levels") from None
        if str(error).startswith("invalid unicode"):
            raise ValueError(f"is not JSON in UTF-8 ({error})") from None
        raise ValueError(f"is not valid JSON ({error})") from None
