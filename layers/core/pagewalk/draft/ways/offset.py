"""The number of records to pass over, from 0 or 1."""

from collections.abc import Iterator
from dataclasses import replace

from pagewalk.draft import slots
from pagewalk.draft.names import words
from pagewalk.draft.probe import Answer
from pagewalk.draft.slots import Request, Slot
from pagewalk.draft.ways import numbered, page
from pagewalk.draft.ways.base import Clues, Proposal
from pagewalk.draft.ways.relay import QUERY
from pagewalk.expressions.paths import keys_of

NAMES = ("offset", "skip", "start", "$offset", "$skip", "startIndex", "startAt", "from", "_start", "resultOffset")
PAST, LAST = "{offset+size}", "{offset+size-1}"  # the end of a range
COUNTED = "The query's offset now counts from the top of the list. Raise its limit, and paging.size, to save calls."


def pasted(clues: Clues) -> Iterator[Proposal]:
    for slot, _ in slots.numbered(clues.request, slots.OFFSET):
        yield from _tried(clues, slot)
    for slot, given in slots.ranges(clues.request):
        yield from _walked(clues, None, slots.put(clues.request, slot, f"{given['unit']}{{offset}}-{LAST}"))


def in_graphql(clues: Clues) -> Iterator[Proposal]:
    query = slots.values(clues.request).get(QUERY)
    if not (clues.is_graphql and query):
        return
    from pagewalk.draft import queries

    if not (counted := queries.with_offset(query, keys_of(clues.probe.records)[1:])):
        return
    top = slots.put(clues.request, QUERY, counted.replace("{offset}", "0"))
    if (page := clues.probe.fetch(top, {})).items and page.marks != clues.first.marks:  # a later page was pasted
        clues.probe.start_over(top)
        clues = Clues(clues.probe, top, clues.taken_out)
    found = _walked(clues, None, slots.put(clues.request, QUERY, counted))
    yield from (replace(each, notes=[COUNTED]) for each in found)


def hinted(clues: Clues) -> Iterator[Proposal]:
    """Under a name that the reply echoes, or that goes with the request's other names."""
    given, names = " ".join(slots.names(clues.request)), numbered.echoed(clues, slots.OFFSET)
    is_odata = clues.probe.records == "value" or any("odata" in member.keys[-1] for member in clues.signs.members)
    names += [name for name in NAMES if name[1:] in names]  # the echo of $skip is skip
    if "$" in given or is_odata:
        names += ["$skip", "$offset"]
    for slot in clues.guesses(names + ["page[offset]"] * ("page[" in given)):
        yield from _tried(clues, slot)


def usual(clues: Clues) -> Iterator[Proposal]:
    for slot in clues.guesses(NAMES[:1]):
        yield from _tried(clues, slot)
    rarer = NAMES[1:] if clues.is_round or clues.may_be_cut else NAMES[1:3] if clues.has_usual_length else ()
    spelled = [name if name.islower() else clues.speller.one(words(name), name) for name in rarer]
    for slot in clues.heeded(clues.guesses(spelled), clues.length):
        yield from _tried(clues, slot)


def _tried(clues: Clues, slot: Slot) -> Iterator[Proposal]:
    request = slots.put(clues.request, slot, "{offset}")
    for end, _ in slots.numbered(request, slots.END):
        request = _as_range(clues, request, end) or request
    second = _at(clues, request, clues.length, clues.length)
    if len(second.items) <= 1 and second.marks <= clues.first.marks:  # as it would be past an end of any name
        for end, _ in slots.bounds(request, clues.length):
            request = _as_range(clues, request, end) or request
    yield from _walked(clues, slot, request)


def _as_range(clues: Clues, request: Request, end: Slot) -> Request | None:
    """From 2 to 3 is one record, or two if the end is included. A size would give three, and a filter any number."""
    came = _at(clues, slots.put(request, end, PAST), 2, 1)
    if came.failure or len(came.items) > 2 or (clues.length > 2 and not came.marks & clues.first.marks):
        return None
    return slots.put(request, end, LAST if len(came.items) == 2 else PAST)


def _at(clues: Clues, request: Request, offset: int, size: int) -> Answer:
    return clues.probe.fetch(request, {"mode": "offset", "size": size}, offset=offset, size=size)


def _walked(clues: Clues, slot: Slot | None, request: Request) -> Iterator[Proposal]:
    size = clues.length

    def at(offset: int) -> Answer:
        return _at(clues, request, offset, size)

    if numbered.is_no_step(clues, at(size)):
        return
    if size > 1 and not at(1).items:
        return  # it means something else, such as a filter
    if size > 1 and at(1).marks.isdisjoint(clues.first.marks):
        yield from page.tried(clues, slot) if slot else ()  # it counts pages, whatever its name
        return
    start = 1 if at(1).marks == clues.first.marks else 0
    paging = {"mode": "offset", "start": start, "size": size}
    yield from numbered.proposed(clues, request, paging, at(start), at(start + size), at)
