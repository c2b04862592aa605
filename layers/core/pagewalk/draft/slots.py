"""The places in a request where a page number, an offset, a size or a cursor can go."""

import re
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import Any
from urllib.parse import urlsplit

from pagewalk.expressions.spelling import plain
from pagewalk.paging.vocabulary import ASKED_LIMIT

Request = dict[str, Any]
Slot = tuple[str, ...]  # keys into the request

IN_PATH: Slot = ("url",)  # the last segment, as in /search/1
PAGE = re.compile(r"(current)?page(number|num|no|index)?|p|paged|pg|pagina")
OFFSET = re.compile(r"(page|result)?offset|skip|(start|begin|from)(at|index|row|record)?")
END = re.compile(r"(end|stop|to)(at|index|row|record)?")  # of a range that starts at the offset
RANGE = re.compile(r"(?P<unit>(?!bytes)\w+=|)(?P<start>[0-9]{1,9})-(?P<end>[0-9]{1,9})")  # as in Range: items=0-24
SIZE = re.compile(r"(page)?(limit|size)|(results|items|hits)?perpage|maxresults|top|take|rows|count")
CURSOR = re.compile(
    r".*(cursor|continuation|[a-z]continue)|(next)?(page|pagination|continuation|skip)token|next(token)?"
    r"|(starting|search)after|exclusivestartkey|pageinfo"
)
KEYSET = re.compile(r"(after|since|before|last|min|max|from)id|id(gt|lt|after|greaterthan)|after|since|before")

_ANY = re.compile(".*")
_PAGING = re.compile("pag(e|ing|ination).*|options|params|kwargs")
_YEARS = range(1900, 2100)
_LAST_SEGMENT = re.compile(r"((?<=[^/]/)[01]|(?<=/page/)[0-9]{1,6})(?=/?$)")


def names(request: Request) -> list[str]:
    return [slot[-1] for slot, _ in _slots(request)]


def values(request: Request) -> dict[Slot, Any]:
    return dict(_slots(request, ("params", "body", "headers")))


def named(request: Request, names: re.Pattern[str]) -> list[tuple[Slot, Any]]:
    return [(slot, value) for slot, value in _slots(request) if names.fullmatch(plain(slot[-1]))]


def numbered(request: Request, names: re.Pattern[str]) -> list[tuple[Slot, int]]:
    """The slots of these names that hold a small number, with that number."""
    found = [
        (slot, int(value))
        for slot, value in named(request, names)
        if re.fullmatch("[0-9]{1,6}", str(value)) and not (slot[-1] in ("start", "from") and int(value) in _YEARS)
    ]
    if names is PAGE and (segment := _LAST_SEGMENT.search(request["url"])):
        found.append((IN_PATH, int(segment[0])))
    return found


def bounds(request: Request, length: int) -> list[tuple[Slot, int]]:
    """The numbers, under any name, that could be why just this many records came: a limit, or the end of a range."""
    return [(slot, number) for slot, number in numbered(request, _ANY) if number > 2 and length - number in (0, 1)]


def ranges(request: Request) -> list[tuple[Slot, re.Match[str]]]:
    headers = ((slot, RANGE.fullmatch(value)) for slot, value in _slots(request, ["headers"]))
    return [(slot, found) for slot, found in headers if found and slot[-1].lower() in ("range", "x-range")]


def size_of(request: Request, length: int) -> Slot | None:
    """Where the request asks for at least this many records. A rarer name counts only if it has just that number."""
    usual = [slot for slot, size in numbered(request, SIZE) if size >= length]
    rarer = [slot for slot, size in numbered(request, ASKED_LIMIT) if size == length]
    return next(iter(usual + rarer), None)


def cursors(request: Request) -> list[Slot]:
    """`after` is a cursor too, unless it holds a date or a number, by which it may filter."""
    return [
        slot
        for slot, value in values(request).items()
        if value != "*"  # which asks for the first page, and for a cursor with it
        and (CURSOR.fullmatch(plain(slot[-1])) or (slot[-1] == "after" and not re.match(r"\d+$|\d{4}-", str(value))))
    ]


def has_json_body(request: Request) -> bool:
    return isinstance(request.get("body"), dict) and "bodyType" not in request


def new_slot(request: Request, name: str) -> Slot:
    """Beside the page size, if the request has one."""
    for slot, _ in numbered(request, SIZE):
        if (slot[1:-1] and _PAGING.fullmatch(plain(slot[-2]))) or slot[0] == "params":
            return (*slot[:-1], name)
    return ("body" if isinstance(request.get("body"), dict) else "params", name)


def new_slots(request: Request, wanted: Iterable[str]) -> list[Slot]:
    """For those names that the request lacks. A POST may take them in its query or in its body, even if it has none."""
    absent = [name for name in dict.fromkeys(wanted) if name not in names(request)]
    takes_both = request.get("method") == "POST" and isinstance(request.get("body", {}), dict)
    others = [(part, name) for part in ("body", "params") for name in absent if takes_both]
    return list(dict.fromkeys([*(new_slot(request, name) for name in absent), *others]))


def put_each(request: Request, changes: Mapping[Slot, Any]) -> Request:
    for slot, value in changes.items():
        request = put(request, slot, value)
    return request


def put(request: Request, slot: Slot, value: Any) -> Request:
    """A copy with the value in the slot, or without the slot if the value is None."""
    if slot == IN_PATH:
        return {**request, "url": _LAST_SEGMENT.sub(str(value), request["url"])}
    if slot[0] == "url":  # a segment of the path, by its number
        url = urlsplit(request["url"])
        segments, at = url.path.split("/"), int(slot[1])
        segments[at : at + 1] = [] if value is None else [str(value)]
        return {**request, "url": url._replace(path="/".join(segments)).geturl()}
    copy = holder = deepcopy(request)
    for key in slot[:-1]:
        holder = holder.setdefault(key, {})
    holder[slot[-1]] = value
    if value is None:
        del holder[slot[-1]]
    return {key: part for key, part in copy.items() if part or key not in ("params", "headers")}


def _slots(request: Request, parts: Iterable[str] = ("params", "body")) -> Iterator[tuple[Slot, Any]]:
    def within(node: Any, slot: Slot) -> Iterator[tuple[Slot, Any]]:
        if isinstance(node, dict):
            for key, value in node.items():
                yield from within(value, (*slot, key))
        # Deeper, a name such as "from" belongs to a filter, unless it is under one such as "pagination".
        elif len(slot) in (2, 3) or (len(slot) > 3 and _PAGING.fullmatch(plain(slot[-2]))):
            yield slot, node

    for part in parts:
        yield from within(request.get(part), (part,))
