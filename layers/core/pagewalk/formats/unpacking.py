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
_ARCHIVES = {
    "zip": re.compile(rb"PK\x03\x04"),
    "bzip2": re.compile(rb"BZh[1-9]1AY&SY"),
    "xz": re.compile(rb"\xfd7zXZ\0"),
    "Zstandard": re.compile(rb"\x28\xb5\x2f\xfd"),
    "7z": re.compile(rb"7z\xbc\xaf\x27\x1c"),
    "tar": re.compile(rb".{257}ustar(\x0000|  \0)", re.DOTALL),
}
_NO_CHARACTER_SETS = ("charmap", "idna", "punycode", "raw-unicode-escape", "unicode-escape")


def inflate(data: bytes, limit: int) -> bytes:
    """The content of a gzip file. Other archives are refused by name, and anything else stays as it is."""
    if not data.startswith(b"\x1f\x8b"):
        return _unless_archive(data)
    try:
        content = gzip.GzipFile(fileobj=BytesIO(data)).read(limit + 1)
    except EOFError:
        raise CutOff("is a gzip file that was cut off") from None
    except (gzip.BadGzipFile, zlib.error):
        raise ValueError("is a damaged gzip file") from None
    if len(content) > limit:
        raise ValueError(f"is over the limit of {size_text(limit)} once it is inflated")
    return _unless_archive(content)


def _unless_archive(data: bytes) -> bytes:
    for name, start in _ARCHIVES.items():
        if start.match(data):
            raise ValueError(f"is in the {name} format, which must be unpacked first: only gzip is read as it is")
    return data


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
