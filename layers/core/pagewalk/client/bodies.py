"""A reply's body: unpacked, read in the manifest's format, and quoted in errors."""

import json
from contextlib import suppress
from dataclasses import replace
from email.message import Message
from typing import Any
from urllib.parse import urlsplit

from pagewalk import formats
from pagewalk.errors import CallFailed, Misread
from pagewalk.formats.base import CutOff
from pagewalk.formats.unpacking import UTF_8, codec_name, decode, inflate, without_guard
from pagewalk.http.redact import EXCERPT_WINDOW, Redactor
from pagewalk.http.wire import MAX_REPLY, HttpResponse
from pagewalk.manifest.model import Manifest


def read(manifest: Manifest, response: HttpResponse, urls: list[str], redactor: Redactor) -> tuple[Any, bytes]:
    """The value, and the UTF-8 text that it was read from, which is where to look for secrets. Raises CallFailed."""
    content_type, encoding = response.headers.get("content-type", ""), manifest.encoding
    if response.status in (200, 201, 203, 206):
        format = formats.choose(manifest.format, content_type, *(urlsplit(url).path for url in urls))
    else:  # a notice, or no content: as JSON Lines, either would pass for a list of records
        format = formats.choose(None, content_type if response.body else "")
    body = b""
    try:
        body = inflate(response.body, MAX_REPLY)
        text = _text(body, encoding)
        return format.read(text), text
    except ValueError as error:
        failure = error
    marked = _charset_of_bom(body, encoding)
    starts = f" It starts: {redactor.excerpt(_quotable(body, marked or encoding, redactor))}" if body else ""
    if marked or _is_miscoded(body, encoding):
        raise _wrong_encoding(response, encoding, marked, starts)
    if "(trailing characters at line 2 column 1)" in str(failure):
        advice = 'If it has one value on each line, set "format": "jsonl".'
        raise Misread(f"The reply {failure}. {advice}{starts}", response.status, {"format": "jsonl"})
    raise CallFailed(f"The reply {failure}.{starts}", response.status, passing=isinstance(failure, CutOff))


def may_hold_a_secret(manifest: Manifest, response: HttpResponse, redactor: Redactor) -> bool:
    """For a body that `read` has taken before."""
    return redactor.may_be_in(_text(inflate(response.body, MAX_REPLY), manifest.encoding))


def _text(body: bytes, encoding: str) -> bytes:
    return without_guard(body if encoding == UTF_8 else decode(body, encoding).encode())


def quotable(manifest: Manifest, response: HttpResponse, redactor: Redactor) -> HttpResponse:
    """With a body that an error can quote."""
    with suppress(ValueError):
        return replace(response, body=_quotable(inflate(response.body, MAX_REPLY), manifest.encoding, redactor))
    return replace(response, body=b"")


def _quotable(body: bytes, encoding: str, redactor: Redactor) -> bytes:
    """A gateway answers in UTF-8 whatever the API uses, and decoding that otherwise could disguise a secret in it."""
    start = body[:EXCERPT_WINDOW]
    as_utf_8 = start.decode(errors="replace")
    if encoding == UTF_8 or redactor.text(as_utf_8) != as_utf_8:
        return start
    return start.decode(encoding, "replace").encode(errors="replace")


def _charset_of_bom(body: bytes, encoding: str) -> str | None:
    """If a byte order mark shows that the manifest's is the wrong one."""
    charset = json.detect_encoding(body)
    return charset if charset in ("utf-16", "utf-32") and not encoding.startswith(charset) else None


def _is_miscoded(body: bytes, encoding: str) -> bool:
    """Of a body that could not be read. A web page would be of no use in any character set."""
    try:
        return "\0" in decode(body, encoding)[:2]  # UTF-16 with no BOM is valid UTF-8
    except UnicodeError:
        return not body[:100].lstrip().startswith(b"<")


def _wrong_encoding(response: HttpResponse, encoding: str, marked: str | None, starts: str) -> Misread:
    header = Message()
    header["Content-Type"] = response.headers.get("content-type", "")
    declared = header.get_content_charset("")
    expected = "UTF-8" if encoding == UTF_8 else f"{encoding}, the manifest's encoding"
    if charset := marked:
        advice = f'It has the byte order mark of {charset}: set "encoding": "{charset}".'
    elif (charset := codec_name(declared)) in (None, encoding):
        charset, advice = None, 'Set "encoding" to its character set, such as "windows-1252".'
    else:
        advice = f'It declares the charset {declared[:40]}: set "encoding": "{declared[:40]}".'
    return Misread(
        f"The reply is not in {expected}. {advice}{starts}", response.status, {"encoding": charset} if charset else {}
    )
