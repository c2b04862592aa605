"""The last record's id as the cursor. No other column will do: the records that tie at a page's end would be lost."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

from pagewalk.draft import slots
from pagewalk.draft.ends import has_more
from pagewalk.draft.probe import Answer
from pagewalk.draft.slots import Slot
from pagewalk.draft.ways.base import Clues, Proposal
from pagewalk.expressions.paths import read_each

_USUAL = ("starting_after", "after", "after_id", "since_id", "before", "before_id", "max_id")


def pasted(clues: Clues) -> Iterator[Proposal]:
    for slot, value in slots.named(clues.request, slots.KEYSET):
        yield from _tried(clues, slot, value)
    for slot in clues.taken_out:
        yield from _tried(clues, slot)


def flagged(clues: Clues) -> Iterator[Proposal]:
    """A has-more flag with no cursor beside it is Stripe's style."""
    return _guessed(clues, _USUAL[:3]) if has_more(clues.signs) and clues.is_more else iter(())


def usual(clues: Clues) -> Iterator[Proposal]:
    return _guessed(clues, _USUAL) if clues.may_be_cut or has_more(clues.signs) else iter(())


def _guessed(clues: Clues, names: tuple[str, ...]) -> Iterator[Proposal]:
    if ids := _ids(clues, clues.first):
        guesses = clues.guesses([*(clues.speller.one(name.split("_")) for name in names), *names])
        for slot in clues.heeded(guesses, ids[0]):
            yield from _tried(clues, slot)


def _tried(clues: Clues, slot: Slot, given: Any = None) -> Iterator[Proposal]:
    if not (ids := _ids(clues, clues.first)):
        return
    probe = clues.probe
    path = ".".join(filter(None, [f"{probe.records}[-1]", probe.layout.get("record"), probe.marker.id[0]]))
    request, paging = clues.with_cursor(slot, {"cursorPath": path.replace(".[", "[")})
    if given is not None and slot[0] == "body":
        paging["first"] = given
    # After the first record must come the rest of the page. If not, this filters a list that is in another order.
    if _ids(clues, probe.fetch(request, paging, cursor=ids[0], later=True))[: len(ids) - 1] == ids[1:]:
        yield from (replace(found, flaw=partial(_flaw, clues, slot)) for found in clues.followed(request, paging))


def _ids(clues: Clues, page: Answer) -> list[Any]:
    paths = clues.probe.marker.id
    return read_each(paths[0], page.items) if len(paths) == 1 and paths != ["@key"] else []


def _flaw(clues: Clues, slot: Slot, pages: list[Answer]) -> str | None:
    """Ids that start out in order may be compared by the server, so they must stay in order."""
    lists = [_ids(clues, page) for page in pages]
    lists[1:2] = [lists[0] + second for second in lists[1:2]]
    steps = [{_step(*pair) for pair in pairwise(ids)} for ids in lists]
    if any(0 in each or len(steps[0]) == 1 < len(each) for each in steps):
        return f"{slot[-1]} was not used to page: the ids repeat or are out of order, so it could skip records."
    return None


def _step(one: Any, other: Any) -> int:
    before, after = ((len(text) if text.isdecimal() else 0, text) for text in (str(one), str(other)))
    return (after > before) - (after < before)
