"""What comes off before any format reads: gzip, another character set than UTF-8, and a guard line.

Each ValueError completes "The reply …".
"""

import codecs
import gzip
import re
import zlib
from io import BytesIO

from pagewalk.expressions.json5 import size_text
from pagewalk.formats.base import CutOff

UTF_8 = "utf-8"

_GUARD = re.compile(rb"(?:\xef\xbb\xbf)?\)\]\}',?")
_NO_CHARACTER_SETS = ("charmap", "idna", "punycode", "raw-unicode-escape", "unicode-escape")


def inflate(data: bytes, limit: int) -> bytes:
    """The content of a gzip file. Anything else stays as it is."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        content = gzip.GzipFile(fileobj=BytesIO(data)).read(limit + 1)
    except EOFError:
        raise CutOff("is a gzip file that was cut off") from None
    except (gzip.BadGzipFile, zlib.error):
        raise ValueError("is a damaged gzip file") from None
    if len(content) > limit:
        raise ValueError(f"is over the limit of {size_text(limit)} once it is inflated")
    return content


def without_guard(text: bytes) -> bytes:
    """Some servers start with )]}' so that no browser runs the reply. Its line break stays, and so do line numbers."""
    return text[guard.end() :] if (guard := _GUARD.match(text)) else text


def decode(data: bytes, encoding: str, errors: str = "strict") -> str:
    """Half a character at the end is dropped: the format then finds that the text was cut off."""
    return codecs.getincrementaldecoder(encoding)(errors).decode(data)


def codec_name(charset: str) -> str | None:
    """One spelling for each character set, or None if there is no such set."""
    try:
        "".encode(charset)  # refuses the codecs that are not for text, such as base64
        name = codecs.lookup(charset).name
    except (LookupError, ValueError):
        return None
    return None if name in _NO_CHARACTER_SETS else name
