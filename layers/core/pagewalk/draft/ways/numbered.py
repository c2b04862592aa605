"""What a page number and an offset have in common."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from pagewalk.draft import slots
from pagewalk.draft.probe import Answer, GaveUp
from pagewalk.draft.slots import Request
from pagewalk.draft.ways.base import Clues, Keys, Proposal

FAR_PAGE = 100_000
PAST_THE_END = (404, 416)


def echoed(clues: Clues, names: re.Pattern[str]) -> list[str]:
    numbers = (member for member in clues.signs.members if type(member.value) is int or member.value in ("0", "1"))
    return [member.keys[-1] for member in numbers if names.fullmatch(member.name)]


def is_no_step(clues: Clues, second: Answer) -> bool:
    """Whether the parameter was refused, or changed nothing that time alone might not have."""
    ignored = len(second.items) >= clues.length and not second.follows(clues.first)
    return ignored or second.refused_with not in (None, *PAST_THE_END) or clues.probe.unsteady


def proposed(
    clues: Clues, request: Request, paging: Keys, first: Answer, second: Answer, page: Callable[[int], Answer]
) -> Iterator[Proposal]:
    if not first.items:
        return
    if not second.follows(first):
        ended = second.refused_with in PAST_THE_END if second.failure else not second.items
        if ended and not clues.is_more:
            yield Proposal(request, paging | ({"endStatus": [second.refused_with]} if second.failure else {}), [first])
        return
    paging["size"] = len(first.items)
    if asked := slots.size_of(request, len(first.items)):
        request = slots.put(request, asked, "{size}")
    is_announced = clues.is_more and (paging["mode"] == "page" or clues.signs.of("flag", "cut", "total", "count"))
    if not is_announced:  # nothing will tell the last page, so see what comes after it
        with suppress(GaveUp):
            if (status := page(FAR_PAGE).refused_with) in PAST_THE_END:
                paging["endStatus"] = [status]
    yield Proposal(request, paging, [first, second])
