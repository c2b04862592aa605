"""Asks for the largest page that the server grants, and keeps it only if paging still works at that size."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from pagewalk.draft import slots
from pagewalk.draft.probe import Answer, GaveUp
from pagewalk.draft.slots import Slot
from pagewalk.draft.ways.base import Clues, Proposal
from pagewalk.expressions.spelling import plain
from pagewalk.paging import objections
from pagewalk.paging.vocabulary import ASKED_LIMIT
from pagewalk.rows.values import text_of

SIZES = (1000, 500, 200, 100, 50)
USUAL_CAP = 100
MAX_CHARACTERS = 5_000_000  # of a page's records
MAX_ALONE = 4  # names tried one by one, where unknown names are refused
MAX_DEPTH = 20  # in pages: a call for the end of a longer list may be hard on the server

_USUAL = ("limit", "size", "per_page", "page_size", "max_results", "count", "rows", "take", "result_record_count")
_FAMILY = re.compile(r"([$_]|page\[|[a-z]{2,3}(?=continue|offset))\w+(\]?)")  # $skip, page[number], apcontinue

Sized = Callable[[int], Proposal]


def largest(clues: Clues, found: Proposal) -> Proposal:
    try:
        return _largest(clues, found)
    except GaveUp as reason:
        found.notes.append(f"A larger page may save calls, but was not tried in full. {reason}")
        return found


def _largest(clues: Clues, found: Proposal) -> Proposal:
    length = found.length
    most = MAX_CHARACTERS * length // len(text_of(found.pages[0].items))
    sizes = [size for size in SIZES if length < size <= most]
    sized = _sizer(clues, found) if sizes and len(found.pages) > 1 else None
    while sized and sizes:
        size = sizes.pop(0)
        first = _start(clues, sized(size))
        if found.flaw(seen := [*found.pages, first]):
            return replace(found, pages=seen)
        if cap := _cap_named(first, length, size):
            sizes = [each for each in dict.fromkeys([cap, *sizes]) if length < each <= cap]
        elif len(first.items) == length:  # that is its cap, or it takes a size above its cap for none
            sizes = [each for each in sizes if each == USUAL_CAP]
        elif length < len(first.items) <= size and not found.pages[0].follows(first):
            if larger := _checked(clues, found, sized, size):
                return larger
            sizes = [each for each in sizes if each < len(first.items)]
    return found


def _checked(clues: Clues, found: Proposal, sized: Sized, asked: int) -> Proposal | None:
    """A server may cut a page short and still step by the size asked for, so a draft asks for just what it got."""
    first = _start(clues, sized(asked))
    granted, signs = len(first.items), clues.probe.signs(first)

    def kept(size: int, pages: list[Answer], note: str) -> Proposal:
        return replace(sized(size), pages=[*found.pages, *pages], notes=[*found.notes, note])

    # A cap above the whole list cannot be seen: where it could skip records later, only a total would tell.
    may_ask_more = found.paging["mode"] in ("offset", "cursor") or signs.of("total")
    if not (may_ask_more and objections.says_all(signs, granted)):
        exact = sized(granted)
        first = _start(clues, exact)
        second = clues.probe.after(exact.request, exact.paging, first)
        if second.follows(first):
            note = f"The page size was raised from {found.length} to {granted}, and paging tried again."
            return kept(granted, [first, second], note) if _reaches_as_far(clues, found, exact) else None
        refused = second.failure and second.refused_with not in found.paging.get("endStatus", ())
        if (refused or second.items or granted == asked) and not _is_only_page(clues, found, first):
            return None
    if objections.more(signs, granted, pages=1) or any(page.follows(first) for page in found.pages):
        return None
    size = asked if may_ask_more else granted
    return kept(size, [first], f"The page size was raised to {size}, at which everything fits in one page for now.")


def _is_only_page(clues: Clues, found: Proposal, first: Answer) -> bool:
    if not first.reply:
        return False
    counts_one = str(first.reply.read(found.paging.get("pageCountPath"))) == "1"
    return counts_one or objections.says_all(clues.probe.signs(first), len(first.items))


def _reaches_as_far(clues: Clues, found: Proposal, larger: Proposal) -> bool:
    """A cap on offset plus size may refuse the last large page of a list that small pages get to the end of."""
    total = next((sign.value for sign in clues.signs.of("total")), 0)
    if "start" not in found.paging or not 2 < total / larger.paging["size"] <= MAX_DEPTH:
        return True

    def has_last_page(proposal: Proposal) -> bool:
        start, size = proposal.paging["start"], proposal.paging["size"]
        before = (total - 1) // size
        place = {"page": start + before, "offset": start + before * size, "size": size}
        return bool(clues.probe.fetch(proposal.request, proposal.paging, **place).items)

    return has_last_page(larger) or not has_last_page(found)


def _start(clues: Clues, proposal: Proposal) -> Answer:
    return clues.probe.start(proposal.request, proposal.paging)


def _cap_named(answer: Answer, length: int, asked: int) -> int:
    """A refusal often says what the most is."""
    numbers = map(int, re.findall(r"(?<![\w.-])[0-9]{1,3}[05](?![\w-])", str(answer.failure or "")))
    return max((number for number in numbers if length <= number < asked and number != answer.refused_with), default=0)


def _sizer(clues: Clues, found: Proposal) -> Sized | None:
    if resized := found.resized:
        return lambda size: replace(found, request=resized(size))
    if "{offset+size" in text_of(found.request):
        return lambda size: replace(found, paging=found.paging | {"size": size})
    slot = slots.size_of(clues.request, found.length) or (None if clues.is_graphql else _heeded(clues, found))
    if not slot:
        return None
    request = slots.put(found.request, slot, "{size}")
    return lambda size: replace(found, request=request, paging=found.paging | {"size": size})


def _heeded(clues: Clues, found: Proposal) -> Slot | None:
    """Each name asks for another number of records, so the reply's length tells which one the server knows."""
    guesses = slots.new_slots(found.request, _names(clues, found))
    length, known = found.length, sum(len(page.items) for page in found.pages)
    numbers = [*range(length + 1, known + 1), *range(length - 1, 0, -1)]
    for tried in (guesses, *([slot] for slot in guesses[:MAX_ALONE])):
        asked = dict(zip(tried, numbers, strict=False))
        came = len(clues.probe.start(slots.put_each(found.request, asked), found.paging).items)
        if slot := next((slot for slot, number in asked.items() if number == came), None):
            return slot
        if came == length and tried is guesses:
            break
    return None


def _names(clues: Clues, found: Proposal) -> Iterator[str]:
    """Those that the second page's address has or suggests, those that the reply echoes, and the usual ones."""
    sent = found.pages[1].query
    echoed = [(member.keys[-1], member.value) for member in clues.signs.members]
    sizes = [
        name for name, value in sent + echoed if str(value) == str(found.length) and ASKED_LIMIT.fullmatch(plain(name))
    ]
    families = [family for name, _ in sent if (family := _FAMILY.fullmatch(name))]
    yield from (name for name in sizes if name in dict(sent))
    yield from (f"{family[1]}{word}{family[2]}" for family in families for word in ("limit", "size", "top"))
    yield from sizes
    spellings = [clues.speller.each(name.split("_")) for name in _USUAL]
    yield from (each[0] for each in spellings)
    yield from (each[-1] for each in spellings)
    yield from (name for each in spellings for name in each)
