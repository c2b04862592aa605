"""Names of tables and columns. A name reaches SQL only through `quote`."""

import re
import unicodedata
from collections.abc import Iterator
from hashlib import sha256
from itertools import count

from pagewalk.problems import quoted

MAX_BYTES = 63  # PostgreSQL cuts a longer name, and says so only in a notice
RESERVED = {"_id", "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def quote(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def check(name: str) -> str:
    if not (name and name.isprintable() and len(name.encode()) <= MAX_BYTES):
        raise ValueError(f"expected a name of printable text, of 1 to {MAX_BYTES} bytes, found {quoted(name)}")
    return name


def plain(name: str) -> str:
    """In snake_case, so that a query needs no quotes."""
    words = "".join(letter if _in_word(letter) else " " for letter in _WORD_START.sub("_", name).lower()).split()
    spelled = "_".join(words)
    if not spelled or spelled[0].isdigit():
        spelled = f"_{spelled}"
    return spelled if len(spelled.encode()) <= MAX_BYTES else _with_ending(spelled, digest(name)[:8])


def choices(name: str) -> Iterator[str]:
    """The names that a column may get, best first."""
    first = plain(name)
    if first not in RESERVED:
        yield first
    for number in count(2):
        yield _with_ending(first, str(number))


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:10]


def short_digest(name: str) -> str:
    return digest(name)[:6]


def _in_word(letter: str) -> bool:
    """Many scripts write their vowels as marks."""
    return letter == "_" or unicodedata.category(letter)[0] in "LMN"


def _with_ending(name: str, ending: str) -> str:
    return f"{name.encode()[: MAX_BYTES - len(ending) - 1].decode(errors='ignore')}_{ending}"
