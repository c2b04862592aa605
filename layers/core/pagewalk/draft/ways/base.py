"""What the first reply gives a way to go on, and what a way hands back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

from pagewalk.draft import slots
from pagewalk.draft.names import Speller
from pagewalk.draft.probe import Answer, Probe
from pagewalk.draft.slots import Request, Slot
from pagewalk.paging import objections

SIZES = ("limit", "per_page", "page_size", "pageSize", "size", "count", "take")

Keys = dict[str, Any]  # of a manifest's paging


@dataclass
class Proposal:
    request: Request
    paging: Keys
    pages: list[Answer]  # more than one if a second page brought new records
    notes: list[str] = field(default_factory=list)
    # Why this paging would skip records, by the pages seen in the end, which may be larger than those that it tried.
    flaw: Callable[[list[Answer]], str | None] = lambda pages: None
    resized: Callable[[int], Request] | None = None  # where the size is no parameter

    @property
    def length(self) -> int:
        return len(self.pages[0].items)


class Clues:
    def __init__(self, probe: Probe, request: Request, taken_out: list[Slot]) -> None:
        """`taken_out` is where the pasted request had a cursor."""
        self.probe, self.request, self.taken_out, self.first = probe, request, taken_out, probe.first
        assert self.first.reply
        self.reply, self.signs, self.length = self.first.reply, probe.signs(self.first), len(self.first.items)
        self.is_graphql = probe.is_graphql(request)
        self.is_more = objections.more(self.signs, self.length, pages=1) is not None
        self.objection = objections.of_one_page(self.signs, self.length)
        # A round number of records is more often a server's default limit than the length of the list.
        self.has_usual_length = self.length % 5 == 0 and not objections.says_all(self.signs, self.length)
        self.is_round = self.has_usual_length and self.length % objections.ROUND == 0
        self.speller = Speller([*slots.names(request), *(member.keys[-1] for member in self.signs.members)])
        self.notes: list[str] = []  # on what did not work
        self._guessed: set[Slot] = set()

    @cached_property
    def may_be_cut(self) -> bool:
        """Whether rarer names are worth their calls. A server's default limit may leave no sign but the page's length.

        Asking for one record more is no way to page, but whatever it brings keeps the draft from passing for whole.
        """
        if self.objection or not self.has_usual_length:
            return bool(self.objection)
        for names in (SIZES, SIZES[:1]):
            longer = dict.fromkeys(slots.new_slots(self.request, names), self.length + 1)
            if (answer := self.probe.fetch(slots.put_each(self.request, longer), {})).items:
                return names is SIZES or bool(answer.marks - self.first.marks)  # unknown names ignored cost little
        return False

    @property
    def as_granted(self) -> Request | None:
        """The request for just as many records as came, if it asks for more.

        A server that cuts pages short may still step by the size asked for, and so pass over records.
        """
        asked = slots.size_of(self.request, self.length + 1)
        return slots.put(self.request, asked, self.length) if asked and self.has_usual_length else None

    def guesses(self, names: Sequence[str]) -> list[Slot]:
        """The slots for those that the request does not have, and that no way has been given yet."""
        found = [slot for slot in slots.new_slots(self.request, names) if slot not in self._guessed]
        self._guessed.update(found)
        return found

    def heeded(self, guesses: list[Slot], value: Any) -> Iterator[Slot]:
        """Those worth a call of their own. Most servers ignore what they do not know, so one call rules out many."""
        if len({slot[0] for slot in guesses}) > 1:  # a strict body does not make the query strict
            for _, together in groupby(guesses, key=lambda slot: slot[0]):
                yield from self.heeded(list(together), value)
            return
        if len(guesses) > 1:
            answer = self.probe.fetch(slots.put_each(self.request, dict.fromkeys(guesses, value)), {})
            if answer.items and answer.marks == self.first.marks:
                return
            if answer.items:
                yield from self.heeded(guesses[: len(guesses) // 2], value)
                yield from self.heeded(guesses[len(guesses) // 2 :], value)
                return
        yield from guesses

    def chained(self, request: Request, paging: Keys, first: Answer) -> Iterator[Proposal]:
        """The proposal, if the cursor or the link in `first` leads on, or to a believable end."""
        second = self.probe.after(request, paging, first)
        if second.follows(first):
            yield Proposal(request, paging, [first, second])
        elif first.items and second.reply and not second.items and not self.is_more:
            yield Proposal(request, paging, [first])

    def with_cursor(self, slot: Slot, paging: Keys, template: str = "{cursor}") -> tuple[Request, Keys]:
        """The request and the paging that send the cursor there, from the second call on."""
        request, paging = slots.put(self.request, slot, template), {"mode": "cursor", **paging}
        if slot[0] == "params" or self.is_graphql:
            return self.request, paging | {"cursorParam": slot[-1]}
        if slot[0] == "headers":
            return self.request, paging | {"next": {"headers": request["headers"]}}
        return request, paging

    def followed(self, request: Request, paging: Keys) -> Iterator[Proposal]:
        """As `chained`, from the first reply. A form sends an empty cursor at first, which must change nothing."""
        for found in self.chained(request, paging, self.first):
            is_form = request.get("bodyType") and request != self.request
            if not is_form or self.probe.start(request, paging).marks & self.first.marks:
                yield found
