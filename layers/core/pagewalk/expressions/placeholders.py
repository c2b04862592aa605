"""`{page}`, `{secret:NAME}`, `${now?long}` and the like: finding them, and filling them in.

A template is parsed once into text and placeholders, so a value that looks like a placeholder is never expanded.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from pagewalk.errors import CallFailed
from pagewalk.expressions import dates, paths
from pagewalk.expressions.durations import duration
from pagewalk.expressions.numbers import exact
from pagewalk.problems import nearest, quoted

PAGE_ENDS = {"offset+size": 0, "offset+size-1": -1}
POSITIONS = ("page", "offset", "size", "cursor", *PAGE_ENDS)
DAYS = {"dayBeforeYesterday": -2, "yesterday": -1, "today": 0, "tomorrow": 1, "dayAfterTomorrow": 2}
MOVING = ("now", *DAYS)
WINDOW = ("window.start", "window.end")
INSTANTS = ("offset.timestamp", *WINDOW, *MOVING)
NAMES = (*POSITIONS, "secret", "token", "item", "offset.token", *INSTANTS)

# Whatever has the look of a placeholder, known or not.
_NAME_IN_PARTS = r"offset(?:\.timestamp|\.token|\+size(?:-1)?)|window\.(?:start|end)"
_NAME = rf"{_NAME_IN_PARTS}|(?:{'|'.join(MOVING)})(?=-[Pp][0-9Tt])|[A-Za-z_][\w-]*+"
CANDIDATE = re.compile(rf"\$?\{{(?P<name>{_NAME})(?P<rest>(?:[.\[:?]|[+-][Pp][0-9Tt])[^{{}}]*+)?\}}")
_SHIFTED = re.compile(r"(?P<shift>[+-][^:?]*+)?(?P<format>.*)", re.DOTALL)

_SECRET = re.compile(r":[\w.@/-]+")
_JAVA_FORMAT = re.compile(r"""\?string[\[(](['"])(?P<format>.+)\1[\])]""")
_BUILT_INS = {"?long": "epochMillis", "?long?c": "epochMillis", "?iso_utc": "", "?string.iso": "", "?datetime": ""}
_JSON_START = re.compile(r'\s*+(?:[\[{]\s*+)++"')
_GRAPHQL_START = re.compile(r"\s*+(#|query\b|fragment\b|\{[^{}]*[({])")


@dataclass(frozen=True)
class Values:
    page: int = 1
    offset: int = 0
    size: int = 0
    cursor: Any = field(default=None, repr=False)
    later: bool = False  # it is not the call that a list begins with, so `paging.next` applies
    now: datetime = dates.EPOCH
    since: datetime | None = None
    zone: str = "UTC"  # of `since`, in a pattern that names none
    omits_since: bool = False
    sync_token: Any = field(default=None, repr=False)
    window: tuple[datetime, datetime] = (dates.EPOCH, dates.EPOCH)
    item: Any = None
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    token: str | None = field(default=None, repr=False)


class Fillable(str):
    """The value of a key that is declared to take placeholders, by which the guards find it."""


class Placeholder(NamedTuple):
    """`detail` is a secret's name, a path into the item or the cursor, or an instant's format."""

    name: str
    detail: str = ""
    shift: timedelta = timedelta()  # of an instant


@lru_cache(maxsize=1024)
def parse(template: str) -> tuple[str | Placeholder, ...]:
    """Braces around anything but a known name stay text. Raises ValueError on a bad format or path."""
    parts: list[str | Placeholder] = []
    at = 0
    for found in CANDIDATE.finditer(template):
        if placeholder := _recognise(found):
            parts += [template[at : found.start()], placeholder]
            at = found.end()
    return tuple(part for part in (*parts, template[at:]) if part)


def unknown(template: str) -> Iterator[str]:
    """A complaint for each thing in braces that looks like a placeholder and is not one."""
    for found in CANDIDATE.finditer(template):
        if _recognise(found):
            continue
        name = found["name"]
        meant = nearest(name + (found["rest"] or ""), NAMES, 0.8) or nearest(name, NAMES)
        if name == "window":
            advice = "expected {window.start} or {window.end}, each with any duration and format, as in {now-P7D:yyyy}"
        elif name.partition("-")[0] in MOVING and "-" in name:
            advice = "a duration is written as in {now-P7D}"
        elif meant == "secret":
            advice = "a secret is written {secret:NAME}, with no space"
        elif meant:
            advice = f"did you mean {{{meant}}}?"
        else:
            advice = "expected {page}, {offset}, {size}, {cursor}, {secret:NAME}, {token}, {item} or an instant"
        written = "{" + name + ("…" if found["rest"] else "") + "}"  # the rest may be a mistyped secret
        yield f"unknown placeholder {quoted(written)}; {advice}"


def fill(template: str, values: Values, escape: Callable[[str], str] = str) -> str:
    """Raises CallFailed if a secret is not set, or the item or the cursor has nothing at a path."""
    return "".join(part if isinstance(part, str) else escape(as_sent(_value(part, values))) for part in parse(template))


def split_outside_placeholders(text: str, separator: str) -> list[str]:
    """`separator` is a pattern."""
    masked = CANDIDATE.sub(lambda found: "{" * len(found[0]), text)
    cuts = [edge for found in re.finditer(separator, masked) for edge in found.span()]
    edges = [0, *cuts, len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def is_left_out(template: Any, values: Values, in_json: bool = False) -> bool:
    """Whether a parameter, a header or a member stands for something that this call does not have."""
    if isinstance(template, dict | list):
        inner = template.values() if isinstance(template, dict) else template
        is_list = isinstance(template, list)
        return bool(inner) and all(
            is_left_out(each, values, in_json) or (is_list and _is_omitted(each, values)) for each in inner
        )
    match parse(template) if isinstance(template, str) else ():
        case (Placeholder("cursor", path),):
            return values.cursor is None and (in_json or bool(path))  # some APIs start from an empty parameter
        case (Placeholder("offset.token"),):
            return values.sync_token is None
    return _is_omitted(template, values)


def _is_omitted(template: Any, values: Values) -> bool:
    """Whether a text, or an object around it, filters by a time that this call omits.

    In a list such an object goes whole: its field and operator are no use without a value.
    """
    if not values.omits_since or isinstance(template, list):
        return False
    if isinstance(template, dict):
        return any(_is_omitted(member, values) for member in template.values())
    return any(found.name == "offset.timestamp" for found in placeholders_in(template))


def fill_json(body: Any, values: Values, in_json: bool = True, name: str = "") -> Any:
    """A placeholder that is a whole string keeps its value's type: "{page}" becomes a number."""
    if isinstance(body, dict):
        kept = ((key, value) for key, value in body.items() if not is_left_out(value, values, in_json))
        return {fill(key, values): fill_json(value, values, in_json, key) for key, value in kept}
    if isinstance(body, list):
        # A lone value keeps its place among others, since they may go by position.
        elements = (value for value in body if isinstance(value, str) or not is_left_out([value], values, in_json))
        return [fill_json(value, values, in_json) for value in elements]
    if not isinstance(body, str):
        return body
    match parse(body):
        case (Placeholder() as only,):
            return _value(only, values)
    return fill_member(name, body, values)


def fill_member(name: str, template: str, values: Values) -> str:
    """A parameter, a header or a string in a body. Each may itself be JSON text or a GraphQL document."""
    has_strings = _JSON_START.match(template) or (name == "query" and _GRAPHQL_START.match(template))
    return fill_quoted(template, values) if has_strings else fill(template, values)


def fill_quoted(template: str, values: Values) -> str:
    """For GraphQL or JSON text: a value that lands inside a quoted string cannot close it."""
    filled, inside = [], False
    for part in parse(template):
        if isinstance(part, str):
            inside ^= re.findall(r'\\.|"', part).count('"') % 2 == 1
            filled.append(part)
        else:
            text = as_sent(_value(part, values))
            filled.append(json.dumps(text, ensure_ascii=False)[1:-1] if inside else text)
    return "".join(filled)


def placeholders_in(value: Any) -> Iterator[Placeholder]:
    """Every placeholder in the keys and strings of a JSON value."""
    if isinstance(value, str):
        yield from (part for part in parse(value) if isinstance(part, Placeholder))
    elif isinstance(value, dict | list | tuple):
        for inner in value.items() if isinstance(value, dict) else value:
            yield from placeholders_in(inner)


def secret_names(value: Any) -> set[str]:
    return {found.detail for found in placeholders_in(value) if found.name == "secret"}


def as_sent(value: Any) -> str:
    """Text as it is, and anything else as compact JSON."""
    return value if isinstance(value, str) else orjson.dumps(exact(value)).decode()


def write_instant(moment: datetime, format: str, zone: str = "UTC") -> str | int:
    text = dates.formatter(format, zone)(moment) if format else dates.iso_text(moment.replace(microsecond=0))
    return int(text) if format.lower() in ("epoch", "epochmillis") else text


def _recognise(found: re.Match[str]) -> Placeholder | None:
    name, rest = found["name"], found["rest"] or ""
    if name == "secret":
        return Placeholder(name, rest[1:]) if _SECRET.fullmatch(rest) else None
    if name not in NAMES:
        return None
    if not rest:
        return Placeholder(name)
    try:
        if name in ("item", "cursor") and rest[0] in ".[":
            paths.compile_path("$" + rest)
            return Placeholder(name, "$" + rest)
        if name in INSTANTS and rest[0] in ":?+-" and not rest[1:2].isspace():
            return _instant(name, rest)
    except ValueError as error:
        raise ValueError(f"the placeholder {quoted(found[0])} cannot be read: {error}") from None
    return None


def _instant(name: str, rest: str) -> Placeholder:
    parts = _SHIFTED.match(rest)
    assert parts
    if name in WINDOW and re.match("[^Tt]*[MmYy]", parts["shift"] or ""):
        raise ValueError("a month is 30 days here, so windows would not meet; -P1D gives the last day, month or year")
    shift = duration(parts["shift"][1:]) if parts["shift"] else timedelta()
    return Placeholder(name, _format(parts["format"]) if parts["format"] else "", -shift if rest[0] == "-" else shift)


def _format(rest: str) -> str:
    if rest in _BUILT_INS:
        return _BUILT_INS[rest]
    java = _JAVA_FORMAT.fullmatch(rest)
    if not java and (rest[0] == "?" or rest == ":"):
        raise ValueError("expected :FORMAT, ?long or ?string['FORMAT'] after its name")
    format = java["format"] if java else rest[1:]
    dates.formatter(format)
    return format


def _value(placeholder: Placeholder, values: Values) -> Any:
    name, detail, shift = placeholder
    if name == "secret":
        if detail not in values.secrets:
            raise CallFailed(f"The secret {detail} is not set.")
        return values.secrets[detail]
    if name == "item":
        value = paths.compile_path(detail or "$")(values.item)
        if value is None:
            raise CallFailed(f"The item has no value for {{item{detail[1:]}}}.")
        return value
    if name in PAGE_ENDS:
        return values.offset + values.size + PAGE_ENDS[name]
    if name == "cursor" and detail and values.cursor is not None:
        if not paths.exists(detail, values.cursor):
            raise CallFailed(f"The cursor has nothing for {{cursor{detail[1:]}}}. Check it against paging.cursorPath.")
        return paths.compile_path(detail)(values.cursor)
    if name in INSTANTS:
        try:
            moment = _moment(name, values).astimezone(UTC) + shift
        except OverflowError:
            raise CallFailed(f"{{{name}}} with its duration is off the calendar.") from None
        return write_instant(moment, detail, values.zone if name == "offset.timestamp" else "UTC")
    value = values.sync_token if name == "offset.token" else getattr(values, name)
    return "" if value is None else value


def _moment(name: str, values: Values) -> datetime:
    if name in DAYS:
        midnight = values.now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        return midnight + timedelta(days=DAYS[name])
    if name in WINDOW:
        return values.window[WINDOW.index(name)]
    return values.now if name == "now" else values.since or dates.EPOCH
