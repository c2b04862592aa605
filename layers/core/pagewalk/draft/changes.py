"""Suggests a `changes` block. It is never applied: it decides when deletions are noticed, which is the user's call."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from pagewalk.draft import slots
from pagewalk.draft.probe import Answer
from pagewalk.draft.slots import Slot
from pagewalk.draft.ways.base import Clues, Proposal
from pagewalk.expressions.dates import parser
from pagewalk.expressions.paths import keys_of, read_each, spell
from pagewalk.expressions.placeholders import write_instant
from pagewalk.expressions.spelling import plain

MAX_ALONE = 3  # filters tried one by one

_CHANGED = "(last|date|time)?(updated?|modified|modify|changed|edited)"
_COLUMN = re.compile(f"{_CHANGED}(at|on|date|time|datetime|timestamp|utc)?")
_FILTER = re.compile(
    f"(filter)?({_COLUMN.pattern}(since|after|from|min|gte?|ge|start)|(since|min|from){_COLUMN.pattern})"
)
_USUAL = (["updated", "since"], ["updated", "after"], ["modified", "since"], ["modified", "after"])
_EPOCHS = {10: "epoch", 13: "epochMillis"}  # by the number of digits


class Column(NamedTuple):
    path: str
    format: str | None

    def times(self, page: Answer) -> list[datetime]:
        return list(filter(None, map(parser(self.format), read_each(self.path, page.items))))


def suggestion(clues: Clues, proposal: Proposal) -> str | None:
    """Raises GaveUp."""
    if not clues.probe.marker.id or not (column := next(_columns(clues.first), None)):
        return None
    found = next(_filters(clues, column, proposal.pages[:2][-1]), None)
    if not found:
        return None
    slot, format = found
    placeholder = f"{{offset.timestamp:{format}}}" if format else "{offset.timestamp}"
    path = ".".join(filter(None, [clues.probe.layout.get("record"), column.path]))
    block = {"path": path, **({"format": column.format} if column.format else {}), "fullEvery": "P7D"}
    return (
        f'To fetch only what has changed, set {spell(("request", *slot))} to "{placeholder}" and add '
        f'"changes": {json.dumps(block, ensure_ascii=False)}. Deletions are then noticed once a week.'
    )


def _columns(first: Answer) -> Iterator[Column]:
    record = first.items[0] if type(first.items[0]) is dict else {}
    # In a member such as `owner`, the time would be another thing's.
    holders = [(), *((key,) for key in ("attributes", "properties", "meta", "sys") if type(record.get(key)) is dict)]
    for keys in holders:
        for name, value in (record[keys[0]] if keys else record).items():
            column = Column(spell([*keys, name]), _format_of(value))
            if _COLUMN.fullmatch(plain(name)) and len(column.times(first)) == len(first.items):
                yield column


def _format_of(value: Any) -> str | None:
    if str(value).isdecimal():
        return _EPOCHS.get(len(str(value)))
    return "yyyy-MM-dd" if re.fullmatch(r"\d{4}-\d\d-\d\d", str(value)) else None


def _filters(clues: Clues, column: Column, later: Answer) -> Iterator[tuple[Slot, str | None]]:
    """With the format that each takes. One whose name leaves a doubt must be seen to filter by that column."""
    yield from ((slot, _format_of(value)) for slot, value in slots.named(clues.request, _FILTER))
    times = sorted(set(column.times(clues.first)))
    if len(times) < 2 or clues.is_graphql:
        return
    middle = times[0] + (times[-1] - times[0]) / 2

    def filters(slot: Slot, format: str | None) -> bool:
        value = write_instant(middle, format or "")
        since = parser(format)(value)
        came = column.times(clues.probe.fetch(slots.put(clues.request, slot, value), {}))
        return bool(since and came and times[0] < since <= min(came) and times[-1] in came)

    name = keys_of(column.path)[-1]
    signs = {sent[:1] for sent, _ in later.query}  # APIs that mark their own parameters mark these too
    names = [*["_since"] * ("_" in signs), *[f"{name}[$gte]"] * ("$" in signs), *map(clues.speller.one, _USUAL)]
    names += ["since", "_since", f"{name}_min", f"{name}__gte", f"{name}_gte"]
    pasted = [(slot, _format_of(value)) for slot, value in slots.named(clues.request, re.compile("since|after|from"))]
    yield from (each for each in pasted if filters(*each))
    tried = islice(clues.heeded(clues.guesses(names), write_instant(middle, column.format or "")), MAX_ALONE)
    yield from ((slot, column.format) for slot in tried if filters(slot, column.format))
