"""JSON Lines: a list, with one value on each line."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from pagewalk.expressions.numbers import may_lose_digits
from pagewalk.formats.base import CutOff, Format
from pagewalk.formats.json import read_json

SLICE = 2**18  # bytes: only this much is ever held as separate lines

_LINE_END = re.compile(rb"\r\n?|\n")
_SPREAD = re.compile(rb"\s*+[\[{] *+[\r\n]")
_NEXT_VALUE = re.compile(rb"[\r\n][\]}]\s*+[\[{]")  # within one value, a comma would come between


class Jsonl(Format):
    media_types = (
        "application/jsonl",
        "application/jsonlines",
        "application/json-lines",
        "application/ndjson",
        "application/fhir+ndjson",
        "application/stream+json",
        "application/x-jsonl",
        "application/x-jsonlines",
        "application/x-ndjson",
    )
    endings = (".jsonl", ".ndjson", ".jsonlines")

    def read(self, body: bytes) -> list[Any]:
        """An empty body is an empty list, which has no other spelling."""
        if _SPREAD.match(body) and _NEXT_VALUE.search(body):
            raise ValueError("has values that each take several lines. JSON Lines has one on each, as jq -c writes")
        values: list[Any] = []
        before = 0
        for text in _slices(body):
            values += _quickly(text) or _line_by_line(text, before)
            before += text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")
        return values

    def read_file(self, data: bytes) -> list[Any]:
        if (encoding := json.detect_encoding(data)) not in ("utf-8", "utf-8-sig"):
            data = data.decode(encoding).encode()
        if _SPREAD.match(data) and not _NEXT_VALUE.search(data):
            raise ValueError('is JSON over several lines, not JSON Lines. Name it .json, or set "format": "json"')
        if not (values := self.read(data)):  # more likely an export that failed than a wish to remove rows
            raise ValueError("is empty. To empty a file's rows, send []")
        is_one_list = len(values) == 1 and type(values[0]) is list and all(type(each) is dict for each in values[0])
        return values[0] if is_one_list else values  # plain JSON under this ending


def _slices(body: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(body):
        end = found.end() if (found := _LINE_END.search(body, start + SLICE)) else len(body)
        yield body[start:end]
        start = end


def _quickly(text: bytes) -> list[Any] | None:
    """None if some line needs more care."""
    with suppress(ValueError):
        if not may_lose_digits(text):
            return [from_json(line, cache_strings="keys") for line in text.splitlines() if line]
    return None


def _line_by_line(text: bytes, before: int) -> Iterator[Any]:
    for number, line in enumerate(text.splitlines(keepends=True), before + 1):
        if not (content := line.removeprefix(codecs.BOM_UTF8).rstrip()):  # files that were joined have several BOMs
            continue
        try:
            yield read_json(content)
        except CutOff:
            if line.endswith((b"\n", b"\r")):
                raise ValueError(f"is not valid JSON Lines: line {number} does not hold a whole value") from None
            raise CutOff(f"is not valid JSON Lines: it was cut off in line {number}") from None
        except ValueError as error:
            cause = str(error).replace("at line 1 column", "at column")
            if content.lstrip().startswith((b"#", b"//", b"/*", b"```")):
                cause = "is a comment or a Markdown fence; remove it"
            raise ValueError(f"is not valid JSON Lines: line {number} {cause}") from None
