"""A page number, from 0 or 1."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from pagewalk.draft import slots
from pagewalk.draft.probe import Answer, GaveUp
from pagewalk.draft.slots import Request, Slot
from pagewalk.draft.ways import numbered
from pagewalk.draft.ways.base import Clues, Keys, Proposal

_RARER = (["page", "number"], ["page", "no"], ["page", "index"], ["page", "num"])


def pasted(clues: Clues) -> Iterator[Proposal]:
    for slot, _ in slots.numbered(clues.request, slots.PAGE):
        yield from tried(clues, slot)


def hinted(clues: Clues) -> Iterator[Proposal]:
    """Under a name that the reply echoes, or that goes with the request's other names."""
    given, names = " ".join(slots.names(clues.request)), numbered.echoed(clues, slots.PAGE)
    names += ["page[number]"] * ("page[" in given) + ["_page"] * ("_limit" in given or "_end" in given)
    for slot in clues.guesses(names):
        yield from tried(clues, slot)


def usual(clues: Clues) -> Iterator[Proposal]:
    rarer = map(clues.speller.one, _RARER if clues.signs.of("pages") else ())
    for names in (["page"], list(rarer)):
        for slot in clues.heeded(clues.guesses(names), 2):
            yield from tried(clues, slot)


def tried(clues: Clues, slot: Slot) -> Iterator[Proposal]:
    if smaller := clues.as_granted:
        yield from (found for found in _tried(clues, smaller, slot) if len(found.pages) > 1)
    yield from _tried(clues, clues.request, slot)


def _tried(clues: Clues, given: Request, slot: Slot) -> Iterator[Proposal]:
    request = slots.put(given, slot, "{page}")

    def page(number: int) -> Answer:
        return clues.probe.fetch(request, {"mode": "page"}, page=number)

    if numbered.is_no_step(clues, page(2)) or (clues.is_more and not (page(2).items or page(1).items)):
        return
    # An API that counts from 1 answers 0 with an error, with its first page or with everything.
    from_zero = page(0).items and page(0).marks.isdisjoint(page(1).marks) and len(page(0).items) >= len(page(1).items)
    if from_zero and page(1).items and slot != slots.IN_PATH:
        # Or with its last page. With no number at all, it gives its first.
        unnumbered = clues.probe.fetch(slots.put(given, slot, None), {})
        from_zero = not unnumbered.items or unnumbered.follows(page(1))
    start = 0 if from_zero else 1
    for found in numbered.proposed(
        clues, request, {"mode": "page", "start": start}, page(start), page(start + 1), page
    ):
        with suppress(GaveUp):
            found.paging |= _page_count(clues, start, page)
        yield found


def _page_count(clues: Clues, start: int, page: Callable[[int], Answer]) -> Keys:
    """It will end the walk, so nothing may lie beyond it: it could be the last page's index, or rounded down."""
    for sign in [] if clues.signs.of("total") else clues.signs.of("pages")[:1]:
        if str(clues.reply.read(sign.path)) == str(sign.value) and not page(start + sign.value).items:
            return {"pageCountPath": sign.path}
    return {}
