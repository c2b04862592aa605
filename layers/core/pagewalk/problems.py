"""Words for what is wrong with an input: the key's path, what was expected and what was found.

A value is quoted only where a number, a switch or a keyword belongs. Anywhere else it may be a credential.
"""

import json
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from pagewalk.errors import Problem, Refused

MAX_PROBLEMS = 100

_SCALARS = {
    "int_": "a whole number",
    "float_": "a number",
    "finite_number": "a number",
    "bool_": "true or false",
    "greater_than_equal": "at least {ge}",
    "less_than_equal": "at most {le}",
}
_SHAPES = {
    "string_too_short": "text",
    "string_too_long": "at most {max_length} characters",
    "string_": "text",
    "too_long": "at most {max_length} entries",
    "tuple_": "a list",
    "list_": "a list",
    "dict_": "an object",
    "model_": "an object",
}


def kind_of(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, str):
        return "text" if value else "empty text"
    if isinstance(value, list | tuple):
        return f"a list of {len(value)}"
    return "a number" if isinstance(value, int | float) else "an object"


def quoted(value: Any) -> str:
    """A scalar as it was written, shortened."""
    if not isinstance(value, str | int | float):
        return kind_of(value)
    text = json.dumps(value, ensure_ascii=isinstance(value, str) and not value.isprintable())
    return text if len(text) <= 60 else text[:59] + "…"


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    folded = {name.lower(): name for name in known}
    close = get_close_matches(word[:100].lower(), folded, n=1, cutoff=cutoff)
    return folded[close[0]] if close else None


def slip_for(word: str, known: Iterable[str]) -> str | None:
    """The known word that this one misses by only a letter or two."""
    return nearest(word, (name for name in known if abs(len(name) - len(word)) <= 2), 0.85)


def path_of(keys: Sequence[str | int]) -> str:
    path = ""
    for key in keys:
        if isinstance(key, int) or not key.isprintable() or not 0 < len(key) <= 60:
            path += f"[{quoted(key)}]"
        else:
            path += f".{key}" if path else key
    return path


def under(parent: str, problems: Iterable[Problem]) -> list[Problem]:
    """The same problems, seen from the object that holds `parent`."""
    return [
        Problem(parent + ("." if parent and path[:1] not in ("", "[") else "") + path, message)
        for path, message in problems
    ]


def problems_in(error: ValidationError) -> list[Problem]:
    # A default that depends on a refused key is no problem of its own.
    found = [each for each in error.errors(include_url=False) if each["type"] != "default_factory_not_called"]
    return [Problem(path_of(each["loc"]), _message(each)) for each in found[:MAX_PROBLEMS]]


def _message(error: ErrorDetails) -> str:
    kind, value, context = error["type"], error["input"], error.get("ctx", {})
    if kind == "value_error":
        return str(context["error"])
    if kind == "missing":
        return "this key is required, and was not found"
    if kind == "extra_forbidden":  # Model put the keys that it knows in place of the value
        meant = nearest(str(error["loc"][-1]), value)
        return f"unknown key; did you mean {meant}?" if meant else f"unknown key; expected one of {', '.join(value)}"
    for wording, show in ((_SCALARS, quoted), (_SHAPES, kind_of)):
        for prefix, expected in wording.items():
            if kind.startswith(prefix):
                return f"expected {expected.format_map(context)}, found {show(value)}"
    return error["msg"]


def refuse(problems: list[Problem]) -> None:
    if problems:
        raise Refused(problems[:MAX_PROBLEMS])
