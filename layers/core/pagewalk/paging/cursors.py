"""A cursor is any JSON value. One that is neither text nor a whole number is kept as JSON text, digit for digit."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from pagewalk.expressions.paths import Step, steps_of
from pagewalk.expressions.placeholders import as_sent
from pagewalk.formats.json import read_json


class JsonText(NamedTuple):
    text: str


Cursor = str | int | JsonText


def cursor_of(value: Any) -> Cursor:
    return value if type(value) in (str, int) else JsonText(as_sent(value))


def is_nothing(value: Any) -> bool:
    return value is False or value in (None, "", [], {})


def value_of(cursor: Cursor | None, change: Callable[[str], str] = str) -> Any:
    """With `change` applied to each text in it, as to seal or unseal its secrets."""

    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return {change(key): changed(member) for key, member in value.items()}
        if isinstance(value, list):
            return list(map(changed, value))
        return change(value) if isinstance(value, str) else value

    return changed(read_json(cursor.text.encode()) if isinstance(cursor, JsonText) else cursor)


def only_what_is_read(value: Any, paths: Collection[str]) -> Any:
    """A cursor is stored. Where it is a whole record, the rest may be long, or excluded from the dataset."""

    def pruned(node: Any, wanted: Sequence[Sequence[Step]]) -> Any:
        if type(node) is not dict or not all(steps and steps[0].kind == "key" for steps in wanted):
            return node
        kept = {}
        for key, member in node.items():
            if any(key == ".".join(step.key for step in steps) for steps in wanted):
                kept[key] = member
            elif inner := [steps[1:] for steps in wanted if steps[0].key == key]:
                kept[key] = pruned(member, inner)
        return kept

    return pruned(value, list(map(steps_of, paths))) if paths else value
