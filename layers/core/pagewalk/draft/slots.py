"""The places in a request where a page number, an offset, a size or a cursor can go."""

import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from pagewalk.expressions.spelling import plain

Request = dict[str, Any]
Slot = tuple[str, ...]  # keys into the request

IN_PATH: Slot = ("url",)  # the last segment, as in /search/1
PAGE = re.compile(r"(current)?page(number|num|no|index)?|p|paged|pg|pagina")
OFFSET = re.compile(r"(page|result)?offset|skip|start(at|index|row|record)?|from")
SIZE = re.compile(r"(page)?(limit|size)|(results|items|hits)?perpage|maxresults|top|take|rows|count")
CURSOR = re.compile(r".*cursor|(next)?(page|pagination|continuation|skip)token|next(token)?|startingafter|pageinfo")

_YEARS = range(1900, 2100)
_LAST_SEGMENT = re.compile(r"(?<=[^/]/)[01](?=/?$)")


def numbered(request: Request, names: re.Pattern[str]) -> list[tuple[Slot, int]]:
    """The slots of these names that hold a small number, with that number."""
    found = [
        (slot, int(value))
        for slot, value in _slots(request)
        if names.fullmatch(plain(slot[-1]))
        and re.fullmatch("[0-9]{1,6}", str(value))
        and not (slot[-1] in ("start", "from") and int(value) in _YEARS)
    ]
    if names is PAGE and (segment := _LAST_SEGMENT.search(request["url"])):
        found.append((IN_PATH, int(segment[0])))
    return found


def cursors(request: Request) -> list[Slot]:
    """`after` is a cursor too, unless it holds a date or a number, by which it may filter."""
    return [
        slot
        for slot, value in _slots(request)
        if CURSOR.fullmatch(plain(slot[-1])) or (slot[-1] == "after" and not re.match(r"\d+$|\d{4}-", str(value)))
    ]


def new_slot(request: Request, name: str) -> Slot:
    return ("body" if isinstance(request.get("body"), dict) else "params", name)


def put(request: Request, slot: Slot, value: Any) -> Request:
    """A copy with the value in the slot, or without the slot if the value is None."""
    if slot == IN_PATH:
        return {**request, "url": _LAST_SEGMENT.sub(value, request["url"])}
    copy = holder = deepcopy(request)
    for key in slot[:-1]:
        holder = holder.setdefault(key, {})
    holder[slot[-1]] = value
    if value is None:
        del holder[slot[-1]]
    return {key: part for key, part in copy.items() if part or key != "params"}


def _slots(request: Request) -> Iterator[tuple[Slot, Any]]:
    def within(node: Any, slot: Slot) -> Iterator[tuple[Slot, Any]]:
        if isinstance(node, dict):
            for key, value in node.items():
                yield from within(value, (*slot, key))
        elif len(slot) in (2, 3):  # deeper, a name such as "from" belongs to a filter
            yield slot, node

    for part in ("params", "body"):
        yield from within(request.get(part), (part,))
