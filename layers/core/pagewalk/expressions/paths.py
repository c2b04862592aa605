"""The one path language: `a.b`, `a[0]`, `a[].b`, `a.*`, `["a.b"]`, `$` and JSON Pointers.

A path that spreads over a list gives one flat list, without the elements that lack the rest of the path. If every
element lacks it, the path is missing: a mistyped records path must not look like an empty page.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any, Literal, NamedTuple

MAX_STEPS = 100

Reader = Callable[[Any], Any]

_INDEX = re.compile(r"0|-?[1-9][0-9]{0,17}")
_BARE = re.compile(r"[^.\[\]]+")
_BRACKET = re.compile(
    r"""\[\s*+(?:(?P<index>-?[0-9]{1,18})|(?P<double>"(?:[^"\\]|\\.)*")|'(?P<single>[^']*)'|\*?)\s*\]"""
)


class Step(NamedTuple):
    """`key` reads an object. On a list, `position` picks one element; without one, a "key" step reads them all."""

    kind: Literal["key", "pointer", "elements", "values"]
    key: str = ""
    position: int | None = None


@lru_cache(maxsize=4096)
def compile_path(text: str) -> Reader:
    """A function from JSON data to the value at the path, or None. Raises ValueError if the path is malformed."""
    return _chain(steps_of(text), None)


def exists(text: str, data: Any) -> bool:
    """Unlike a reader, tells a null at the path from nothing there."""
    return _presence(text)(data) is not None


@lru_cache(maxsize=4096)
def states(text: str) -> Callable[[Any], bool]:
    """A test of whether the data says in so many words that there is nothing at the path: null, "" or []."""
    read = _chain(steps_of(text), lambda value: True if value in (None, "", []) else None)
    return lambda data: bool(read(data))


def keys_at(text: str, data: Any) -> list[str] | None:
    """For a path that ends in `*`: the keys of the one object whose values it reads."""
    holder = _holder(text)(data)
    return list(holder) if type(holder) is dict else None


@lru_cache(maxsize=4096)
def _holder(text: str) -> Reader:
    steps = steps_of(text)
    return _chain(steps[:-1], None) if steps and steps[-1].kind == "values" else lambda data: None


def read_each(text: str, records: list[Any]) -> list[Any]:
    """The path's value in each record. Takes a whole page one step at a time while the records share a shape."""
    values, steps = records, steps_of(text)
    try:
        for done, step in enumerate(steps):
            if step.kind in ("key", "pointer"):
                with suppress(KeyError, TypeError):  # only an object takes a text for an index
                    values = list(map(itemgetter(step.key), values))
                    continue
            shapes = set(map(type, values))
            if shapes == {dict} and step.kind in ("key", "pointer"):
                key = step.key
                last = done == len(steps) - 1
                values = [value.get(key) for value in values] if last else [value[key] for value in values]
            elif shapes == {list} and (position := step.position) is not None:
                values = [value[position] for value in values]
            elif shapes == {list} and (plucked := _pluck(steps[done:], values)):
                return plucked
            else:
                return list(map(_chain(steps[done:], None), values))
    except LookupError:
        return list(map(compile_path(text), records))
    return values


def _pluck(steps: Sequence[Step], lists: list[list[Any]]) -> list[list[Any]] | None:
    """The usual end of a path over lists, `.name` or `[].name`, if every element has one value there."""
    *before, last = steps
    if last.kind != "key" or before not in ([], [Step("elements")]):
        return None
    try:
        key = last.key
        plucked = [[element[key] for element in elements] for elements in lists]
    except (KeyError, TypeError):
        return None
    return plucked if {list, type(None)}.isdisjoint(map(type, chain.from_iterable(plucked))) else None


def header_name(text: str) -> str | None:
    """The header, in lower case, that a paging path such as `header:X-Total-Count` names."""
    prefix, colon, name = text.partition(":")
    return name.strip().lower() if colon and prefix.lower() == "header" else None


def spell(keys: Iterable[str]) -> str:
    """The path that reads these keys, one inside the other."""
    text = ""
    for key in keys:
        if (
            _BARE.fullmatch(key)
            and key not in ("*", "$", "@key")
            and not key.startswith("/")
            and header_name(key) is None
        ):
            text += f".{key}" if text else key
        else:
            text += f"[{json.dumps(key, ensure_ascii=False)}]"
    return text or "$"


def keys_of(text: str) -> list[str]:
    return [step.key for step in steps_of(text) if step.kind in ("key", "pointer")]


def without(text: str, data: Any) -> Any:
    """A copy of an object without the list that the path spreads over or ends on."""

    def prune(steps: Sequence[Step], node: Any) -> Any:
        if not steps or not isinstance(node, dict) or steps[0].key not in node:
            return node
        key, rest = steps[0].key, steps[1:]
        spreads = rest and (rest[0].kind == "values" or (type(node[key]) is list and rest[0].position is None))
        if rest and not spreads and (left := prune(rest, node[key])):
            return {**node, key: left}
        return {name: value for name, value in node.items() if name != key}

    return prune(steps_of(text), data)


def without_key(text: str, data: Any) -> Any:
    """A copy of an object without the member whose whole value the path reads, if there is one."""

    def prune(keys: list[str], node: Any) -> Any:
        if type(node) is not dict or (key := keys[0] if keys[0] in node else ".".join(keys)) not in node:
            return node
        if keys[1:] and key == keys[0] and ((left := prune(keys[1:], node[key])) or left is node[key]):
            return {**node, key: left}
        return {name: value for name, value in node.items() if name != key}

    keys = keys_of(text)
    is_whole = all(step.kind == "elements" for step in steps_of(text)[len(keys) :])  # as in tags[]
    return prune(keys, data) if keys and is_whole else data


def remove(text: str, records: list[Any]) -> bool:
    """Takes out of each record, in place, whatever the path reaches. Returns whether there was any.

    An element that is named by its position becomes null, so that the others keep theirs.
    """

    def each(steps: Sequence[Step], nodes: Iterable[Any]) -> bool:
        return bool(sum(take(steps, node) for node in nodes))

    def take(steps: Sequence[Step], node: Any) -> bool:
        (kind, key, position), rest = steps[0], steps[1:]
        if kind in ("elements", "values") and (type(node) is list or (type(node) is dict and kind == "values")):
            if rest:
                return each(rest, node.values() if type(node) is dict else node)
            node.clear()
            return True
        if type(node) is list and position is None:
            return kind == "key" and each(steps, node)
        if type(node) is list and position is not None and -len(node) <= position < len(node):
            if rest:
                return take(rest, node[position])
            node[position] = None
            return True
        if type(node) is not dict or kind == "elements":
            return False
        spelled_out = ".".join(step.key for step in steps)
        found = spelled_out in node
        node.pop(spelled_out, None)
        return (bool(rest) and key in node and take(rest, node[key])) or found

    return each(steps_of(text), records)


@lru_cache(maxsize=4096)
def _presence(text: str) -> Reader:
    return _chain(steps_of(text), lambda value: True)


@lru_cache(maxsize=4096)
def steps_of(text: str) -> tuple[Step, ...]:
    steps = _pointer_steps(text) if text.startswith("/") else _dotted_steps(text)
    if len(steps) > MAX_STEPS:
        raise ValueError(f"a path has at most {MAX_STEPS} parts, and this one has {len(steps)}")
    return tuple(steps)


def _pointer_steps(text: str) -> list[Step]:
    if re.search(r"~(?![01])", text):
        raise ValueError("in a JSON Pointer, ~ is written ~0 and / is written ~1")
    keys = [part.replace("~1", "/").replace("~0", "~") for part in text.split("/")[1:]]
    return [Step("pointer", key, None if key.startswith("-") else _position(key)) for key in keys]


def _dotted_steps(text: str) -> list[Step]:
    if not text.strip():
        raise ValueError("the path is empty; $ is the whole value")
    steps: list[Step] = []
    at = 1 if text == "$" or text.startswith(("$.", "$[")) else 0
    while at < len(text):
        dot = at > 0 and text[at] == "."
        at += dot
        if found := _BRACKET.match(text, at):
            steps.append(_bracket_step(found))
        elif (dot or at == 0) and (found := _BARE.match(text, at)):
            steps.append(Step("values") if found[0] == "*" else Step("key", found[0], _position(found[0])))
        else:
            raise ValueError(f'character {at + 1} does not fit a path such as a.b, a[0], a[].b, a.* or ["a.b"]')
        at = found.end()
    return steps


def _bracket_step(found: re.Match[str]) -> Step:
    if found["index"]:
        return Step("key", found["index"], int(found["index"]))
    if found["double"]:
        try:
            return Step("key", json.loads(found["double"], strict=False))
        except ValueError:
            raise ValueError("a quoted key has the escapes of a JSON string") from None
    return Step("elements") if found["single"] is None else Step("key", found["single"])


def _position(key: str) -> int | None:
    return int(key) if _INDEX.fullmatch(key) else None


def _chain(steps: Sequence[Step], end: Reader | None) -> Reader:
    """`end`, if given, is applied to whatever the path reaches."""
    reader = end
    for at in reversed(range(len(steps))):
        if steps[at].kind in ("elements", "values"):
            reader = _spread_reader(steps[at], reader)
        else:
            # A flattened row, such as a forEach item, has the key "a.b" where its record had a.b.
            plain = all(step.kind == "key" for step in steps[at:])
            dotted = ".".join(step.key for step in steps[at:]) if plain else steps[at].key
            reader = _key_reader(steps[at], dotted, reader, end)
    return reader or (lambda data: data)


def _key_reader(step: Step, dotted: str, rest: Reader | None, end: Reader | None) -> Reader:
    kind, key, position = step

    def read(node: Any) -> Any:
        if type(node) is dict:
            if key in node:
                return rest(node[key]) if rest else node[key]
            if dotted in node:
                return end(node[dotted]) if end else node[dotted]
        elif type(node) is list:
            if position is None:
                return _gather(read, node) if kind == "key" else None
            if -len(node) <= position < len(node):
                return rest(node[position]) if rest else node[position]
        return None

    return read


def _spread_reader(step: Step, rest: Reader | None) -> Reader:
    def read(node: Any) -> Any:
        if type(node) is dict and step.kind == "values":
            node = list(node.values())
        if type(node) is not list:
            return None
        return _gather(rest, node) if rest else node

    return read


def _gather(read: Reader, elements: list[Any]) -> list[Any] | None:
    gathered: list[Any] = []
    found = not elements
    for element in elements:
        value = read(element)
        if value is not None:
            found = True
            if type(value) is list:
                gathered += value
            else:
                gathered.append(value)
    return gathered if found else None
