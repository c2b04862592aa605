"""JSON as people type it."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from secrets import token_hex
from typing import Any

import pyjson5

from pagewalk.errors import Refused
from pagewalk.expressions.numbers import may_lose_digits, read_fraction
from pagewalk.expressions.placeholders import CANDIDATE, NAMES
from pagewalk.problems import quoted

MAX_DEPTH = 200
MAX_NESTING = 64  # of what is stored
MORE = "there is more after the end of the value"

_ESCAPE = re.compile(r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<lone>\\u[dD][89a-fA-F][0-9a-fA-F]{2})")
# One that is not closed runs to the end, or the rest of a broken file would be searched again from every opening mark.
_COMMENT_OR_STRING = r"""//[^\r\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?"""
# In text that has parsed: a comment, a string, a bare word, or a mark that matters to keys.
_TOKEN = re.compile(_COMMENT_OR_STRING + r"|[\w$]+|[{}:]", re.DOTALL)
_FRACTION = re.compile(
    _COMMENT_OR_STRING + r"|(?P<fraction>[+-]?(?:(?:\d++\.\d*|\.\d+)(?:[eE][+-]?\d+)?|\d++[eE][+-]?\d+))|[\w$]+",
    re.DOTALL,
)


def parse(data: bytes, what: str, limit: int, read: Callable[[bytes], Any] | None = None) -> Any:
    """The value in a file of at most `limit` bytes, by default of settings. `what` names the file in a refusal."""
    if len(data) > limit:
        raise Refused(f"{what} is larger than the limit of {size_text(limit)}.")
    try:
        return (read or parse_bytes)(data)
    except ValueError as error:
        raise Refused(f"{what} {error}.") from None


def parse_bytes(data: bytes, settings: bool = True) -> Any:
    """In settings a key given twice is refused, since the one that lost might be a budget. In data the later wins,
    and a number that a float would change comes as a Decimal, as in a reply.
    """
    try:
        return parse_text(data.decode(json.detect_encoding(data)), settings)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"is not UTF-8 (see line {line}). Save it as UTF-8") from None


def parse_text(text: str, settings: bool = True) -> Any:
    """Raises ValueError with the end of a sentence, which gives the place but quotes nothing: it may be a secret."""
    # JSON allows half a surrogate pair, and the parser does not.
    text = _ESCAPE.sub(lambda found: r"\ufffd" if found["lone"] else found[0], text)
    if not settings and may_lose_digits(text.encode(errors="replace")):
        with suppress(pyjson5.Json5DecoderException):  # the text as it is gives the place of a fault
            return _with_every_digit(text)
    try:
        value = pyjson5.decode(text, maxdepth=MAX_DEPTH)
    except pyjson5.Json5NestingTooDeep:
        raise ValueError(f"is nested more than {MAX_DEPTH} deep") from None
    except pyjson5.Json5DecoderException as error:
        raise ValueError(_complaint(error, text)) from None
    if settings:
        _refuse_repeated_keys(text)
    return value


def _with_every_digit(text: str) -> Any:
    """The parser has no hook for numbers, so those that it would round pass through it as marked strings."""
    mark = token_hex(16)

    def quote(found: re.Match[str]) -> str:
        rounded = found["fraction"] and isinstance(read_fraction(found[0]), Decimal)
        return f'"{mark}{found[0]}"' if rounded else found[0]

    def restore(node: Any) -> Any:
        if type(node) is str:
            return Decimal(node.removeprefix(mark)) if node.startswith(mark) else node
        for key in node if type(node) is dict else range(len(node)) if type(node) is list else ():
            node[key] = restore(node[key])
        return node

    return restore(pyjson5.decode(_FRACTION.sub(quote, text), maxdepth=MAX_DEPTH))


def _refuse_repeated_keys(text: str) -> None:
    objects: list[dict[str, int]] = []
    word, at = "", 0
    for token in _TOKEN.finditer(text):
        if token[0] == "{":
            objects.append({})
        elif token[0] == "}":
            objects.pop()
        elif token[0] == ":":
            if (first := objects[-1].setdefault(word, at)) != at:
                places = f"{_place(text, first)} and {_place(text, at)}"
                raise ValueError(f"has the key {quoted(word)} twice in one object, at {places}; keep one")
        elif token[0][0] != "/":
            word, at = token[0][1:-1] if token[0][0] in "\"'" else token[0], token.start()
            word = pyjson5.decode(token[0]) if "\\" in word else word


def size_text(size: int) -> str:
    return f"{size / 2**20:.3g} MB" if size >= 2**20 else f"{size / 2**10:.3g} KB"


def _complaint(error: pyjson5.Json5DecoderException, text: str) -> str:
    message = error.message or ""
    if message.startswith("No JSON data"):
        return "is empty"
    near = re.search(r"near (\d+)", message)
    extra = isinstance(error, pyjson5.Json5ExtraData)
    at = max(0, int(near[1]) - (not extra)) if near else 0
    if extra:
        at += len(text[at:]) - len(text[at:].lstrip())
        cause = f"{MORE}; several values go in one list"
    elif getattr(error, "character", None) in tuple("“”‘’„"):  # noqa: RUF001
        cause = 'expected a straight quote ("), found a curly one'
    elif text.startswith("```", at):
        cause = "expected JSON, found a Markdown fence (```); remove it"
    elif placeholder := _placeholder_at(text, at):
        cause = (
            f'a placeholder needs quotes, as in "{placeholder}". '
            "One that is a whole string and stands for a number is still sent as a number"
        )
    elif "NumericLiteral" in message:
        cause = "this number cannot be read"
    elif unclosed := re.match(r"Unclosed b'(\w+)'", message):
        cause = f"the {unclosed[1]} that starts here is not closed"
    elif wanted := re.match(r"Expected b'(comma|colon)'", message):
        cause = f"expected a {wanted[1]}"
    else:
        cause = "expected a key or a value; text needs quotes"
    return f"is not valid JSON at {_place(text, at)}: {cause}"


def _placeholder_at(text: str, at: int) -> str | None:
    """Only its name is repeated, since the rest could be a secret."""
    near = CANDIDATE.finditer(text, max(at - 200, 0), at + 200)
    name = next((found["name"] for found in near if found.start() <= at < found.end() and found["name"] in NAMES), None)
    return name and f"{{{name}{':NAME' * (name == 'secret')}}}"


def _place(text: str, at: int) -> str:
    lines = re.split(r"\r\n?|\n", text[:at])
    return f"line {len(lines)}, column {len(lines[-1]) + 1}"


def parse_member(text: str) -> Any:
    """For a manifest or secrets that were sent as text. Raises Refused."""
    try:
        return parse_text(text)
    except ValueError as error:
        raise Refused(f"the text {error}") from None


def check_plain(value: Any, what: str, limit: int) -> None:
    """Is this something that can be stored and sent as JSON?"""
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
        ]
        level = [inner for container in containers for inner in container]
    if containers:
        raise Refused(f"The {what} is nested more than {MAX_NESTING} deep.")
    try:
        text = (
            value
            if isinstance(value, str)
            else json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        )
        size = len(text.encode())
    except ValueError:
        raise Refused(f"The {what} holds NaN, Infinity or broken Unicode, which JSON cannot carry.") from None
    if size > limit:
        raise Refused(f"The {what} is larger than the limit of {size_text(limit)}.")
