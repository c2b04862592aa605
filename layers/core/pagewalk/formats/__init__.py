"""Turns the bytes of a reply or an uploaded file into a value. One file a format; unpacking.py serves them all."""

from typing import Annotated

from pydantic import AfterValidator, WithJsonSchema

from pagewalk.formats.base import Format
from pagewalk.formats.unpacking import codec_name
from pagewalk.problems import quoted
from pagewalk.variants import variants

# The first is for whatever no other claims.
FORMATS: list[type[Format]] = variants(
    __name__,
    "json:Json",
    "jsonl:Jsonl",
)
_NAMED = {each.__name__.lower(): each for each in FORMATS}


def choose(name: str | None, content_type: str, *files: str) -> Format:
    """By the manifest's `format`, or else the content type, or else the ending of a file's name or a URL's path."""
    media_type = content_type.partition(";")[0].strip().lower()
    by_type = [each for each in FORMATS if media_type in each.media_types]
    by_ending = [each for file in files for each in FORMATS if file.lower().removesuffix(".gz").endswith(each.endings)]
    return _NAMED[name]() if name else [*by_type, *by_ending, *FORMATS][0]()


def _format_name(given: str) -> str:
    if (name := given.strip().lower()) not in _NAMED:
        raise ValueError(f"expected one of {', '.join(_NAMED)}, found {quoted(given)}")
    return name


def _encoding(given: str) -> str:
    if not (name := codec_name(given)):
        raise ValueError(f"expected a character set such as utf-8, windows-1252 or shift_jis, found {quoted(given)}")
    return name


FormatName = Annotated[str, AfterValidator(_format_name), WithJsonSchema({"type": "string", "enum": [*_NAMED]})]
Encoding = Annotated[str, AfterValidator(_encoding)]
