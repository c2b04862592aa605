"""Proposes ways to page, the likeliest first, and keeps the first that the API turns out to follow."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pagewalk.draft import slots
from pagewalk.draft.probe import Answer, GaveUp, Probe
from pagewalk.draft.slots import Request, Slot
from pagewalk.errors import CallFailed
from pagewalk.expressions.paths import compile_path, header_name, keys_of, spell
from pagewalk.expressions.spelling import plain
from pagewalk.paging import objections
from pagewalk.paging.modes.link import next_link
from pagewalk.paging.signs import LINK_HEADER, Sign, Signs
from pagewalk.paging.vocabulary import HAS_MORE

FAR_PAGE = 100_000
PAST_THE_END = (404, 416)
OFFSET_NAMES = (
    "offset",
    "skip",
    "start",
    "$offset",
    "$skip",
    "startIndex",
    "startAt",
    "from",
    "_start",
    "resultOffset",
)
NO_WAY = "The API seems to have more records than it sent, but no way to page worked. Fill in paging from its docs."

_LINK = re.compile(r"next(page|records)?(url|uri|link|href)")
_CURSOR = re.compile(r"next|after|bookmark|scrollid|.*(cursor|cursormark|marker|token|continuation|pagekey)")


@dataclass
class Proposal:
    request: Request
    paging: dict[str, Any]
    pages: list[Answer]  # two if a second page brought new records
    notes: list[str] = field(default_factory=list)


Trial = Callable[[], Proposal | None]


class Pager:
    def __init__(self, probe: Probe, request: Request, cursor_names: list[str]) -> None:
        self._probe, self._request, self._first, self._given_names = probe, request, probe.first, cursor_names
        assert self._first.reply
        self._reply, self._signs, length = self._first.reply, probe.signs(self._first), len(self._first.items)
        self._is_more = objections.more(self._signs, length, pages=1) is not None
        self._objection = objections.of_one_page(self._signs, length)
        # A round number of records is more often a server's default limit than the length of the list.
        self._is_round = length % objections.ROUND == 0 and not objections.says_all(self._signs, length)
        self._notes: list[str] = []

    def propose(self) -> Proposal:
        found, tried_all = None, True
        try:
            found = next(filter(None, (trial() for trial in self._trials())), None)
        except GaveUp as reason:
            self._notes.append(f"Not every way to page was tried. {reason}")
            tried_all = False
        proposal = found or Proposal(self._request, {"mode": "none"}, [self._first], self._notes)
        if found:  # with no paging, a count of one page would pass for the total and silence the other signs
            found.paging |= self._declared(found.pages)
        count = len(self._first.items)
        if not found and self._objection:
            proposal.notes.append(f"{NO_WAY} {self._objection.ending.message}")
        elif len(proposal.pages) == 1 and (self._probe.saw_more() or (self._is_round and not tried_all)):
            proposal.paging["resultCap"] = count
            proposal.notes.append(f"{NO_WAY} resultCap keeps runs partial: take it out once paging works.")
        elif not found:
            proposal.notes.append(
                f"No sign of paging was found, so one call is taken to give everything ({count} records). Check that."
            )
        return proposal

    def _declared(self, pages: list[Answer]) -> dict[str, str]:
        """The total and the flag, which will steer the walk. An estimate or a lower bound must not."""
        reply, signs = pages[0].reply, self._probe.signs(pages[0])
        assert reply
        seen = len({mark for page in pages for mark in page.marks})
        totals = [sign for sign in signs.of("total", "count") if str(reply.read(sign.path)) == str(sign.value)]
        totals.sort(key=lambda sign: (sign.kind != "total", len(sign.path)))
        found = {
            "totalPath": next((sign.path for sign in totals if sign.value >= seen), None),
            "hasMorePath": flag.path if (flag := _has_more(signs)) and reply.read(flag.path) is not None else None,
        }
        return {key: path for key, path in found.items() if path}

    def _trials(self) -> Iterator[Trial]:
        request, signs = self._request, self._signs
        if self._probe.is_graphql(request):
            yield self._relay
        yield from (partial(self._link, sign.path) for sign in signs.of("link")[:2])
        # A next page number or offset is better counted than followed.
        tokens = [sign for sign in signs.of("cursor") if type(sign.value) is str and not sign.value.isdecimal()]
        numbers = [
            sign for sign in signs.of("cursor") if type(sign.value) in (str, int) and _CURSOR.fullmatch(sign.name)
        ]
        for sign in list(dict.fromkeys([*tokens, *numbers]))[:2]:
            yield from (partial(self._cursor, sign.path, name) for name in self._cursor_names(sign)[:5])
        yield from (partial(self._page, slot) for slot, _ in slots.numbered(request, slots.PAGE))
        yield from (partial(self._offset, slot) for slot, _ in slots.numbered(request, slots.OFFSET))
        if not self._is_more:
            yield self._from_blanks
        if not self._probe.is_graphql(request):
            yield from self._guesses()

    def _guesses(self) -> Iterator[Trial]:
        """Parameters that the request does not have: those that the reply echoes, then the usual ones."""
        request, members, id_paths = self._request, self._signs.members, self._probe.marker.id
        given = " ".join(request.get("params", ()))
        numbers = [member for member in members if type(member.value) is int]
        pages = [member.keys[-1] for member in numbers if slots.PAGE.fullmatch(member.name)]
        offsets = [member.keys[-1] for member in numbers if slots.OFFSET.fullmatch(member.name)]
        if "$" in given or self._probe.records == "value" or any("odata" in member.keys[-1] for member in members):
            offsets.append("$offset" if "$limit" in given else "$skip")
        if "page[" in given:
            pages.append("page[number]")
            offsets.append("page[offset]")
        if "_limit" in given or "_end" in given:
            pages.append("_page")
        named = [*((self._page, name) for name in pages), *((self._offset, name) for name in offsets)]
        if _has_more(self._signs) and self._is_more and len(id_paths) == 1 and id_paths != ["@key"] and not named:
            last = [f"{self._probe.records}[-1]", self._probe.layout.get("record"), id_paths[0]]
            last_id = ".".join(filter(None, last))
            yield from (partial(self._cursor, last_id, name) for name in ("starting_after", "after", "after_id"))
        in_doubt = self._objection or self._is_round
        named += [(self._page, "page"), *((self._offset, name) for name in OFFSET_NAMES[: None if in_doubt else 1])]
        named += [(self._longer, "limit")] if self._is_round and not self._objection else []
        for trial, name in dict.fromkeys(named):
            slot = slots.new_slot(request, name)
            if name not in request.get(slot[0], ()):
                yield partial(trial, slot)

    def _longer(self, slot: Slot) -> Proposal | None:
        """No way to page, but it shows whether there is more."""
        self._probe.fetch(slots.put(self._request, slot, len(self._first.items) + 1), {})
        return None

    def _link(self, path: str) -> Proposal | None:
        paging = {"mode": "link"} if path == LINK_HEADER else {"mode": "link", "nextPath": path}
        try:
            link = next_link(self._reply, path)
        except CallFailed:  # a form of link that link mode cannot follow
            return None
        second = self._probe.fetch(self._request, paging, link=link)
        if second.failure:
            self._notes.append(f"The next link at {path!r} did not work. {second.failure}")
        return self._chained(self._request, paging, self._first, second)

    def _cursor(self, path: str, name: str) -> Proposal | None:
        request, first = self._request, self._first
        paging = {"mode": "cursor", "cursorPath": path}
        if isinstance(request.get("body"), dict) and not self._probe.is_graphql(request):
            request = slots.put(request, ("body", name), "{cursor}")
            first = self._probe.fetch(request, paging)
        else:
            paging["cursorParam"] = name
        return self._chained(request, paging, first, self._after(request, paging, first))

    def _relay(self) -> Proposal | None:
        from pagewalk.draft.relay import paged

        *keys, last = keys_of(self._probe.records) or [""]
        query = compile_path("body.query")(self._request)
        found = paged(query, keys[1:]) if query and last in ("edges", "nodes") else None
        if not found:
            return None
        request = slots.put(self._request, ("body", "query"), found.query)
        if isinstance(request["body"].get("variables"), dict):
            request = slots.put(request, ("body", "variables", found.variable), None)
        paging = {
            "mode": "cursor",
            "cursorPath": spell([*keys, "pageInfo", "endCursor"]),
            "cursorParam": found.variable,
        }
        first = self._probe.fetch(request, paging)
        more = first.reply and _has_more(self._probe.signs(first))
        if first.items and more and not more.value:
            return Proposal(request, paging, [first])
        return self._chained(request, paging, first, self._after(request, paging, first))

    def _after(self, request: Request, paging: dict[str, str], first: Answer) -> Answer:
        if not first.reply:
            return first
        cursor = first.reply.read(paging["cursorPath"])
        return self._probe.fetch(request, paging, cursor=cursor) if type(cursor) in (str, int) else first

    def _chained(self, request: Request, paging: dict[str, str], first: Answer, second: Answer) -> Proposal | None:
        if second.follows(first):
            return Proposal(request, paging, [first, second])
        ended = first.items and second.reply and not second.items and not self._is_more
        return Proposal(request, paging, [first]) if ended else None

    def _page(self, slot: Slot) -> Proposal | None:
        request, paging = slots.put(self._request, slot, "{page}"), {"mode": "page"}

        def page(number: int) -> Answer:
            return self._probe.fetch(request, paging, page=number)

        if self._is_no_step(page(2)):
            return None
        # An API that counts from 1 answers 0 with an error, with its first page or with everything.
        from_zero = (
            page(0).items and page(0).marks.isdisjoint(page(1).marks) and len(page(0).items) >= len(page(1).items)
        )
        if from_zero and page(1).items and slot != slots.IN_PATH:
            # Or with its last page. With no number at all, it gives its first.
            unnumbered = self._probe.fetch(slots.put(self._request, slot, None), {})
            from_zero = not unnumbered.items or unnumbered.follows(page(1))
        start = 0 if from_zero else 1
        return self._numbered(request, {**paging, "start": start}, page(start), page(start + 1), page)

    def _offset(self, slot: Slot) -> Proposal | None:
        request, size = slots.put(self._request, slot, "{offset}"), len(self._first.items)

        def page(offset: int) -> Answer:
            return self._probe.fetch(request, {"mode": "offset", "size": size}, offset=offset)

        if self._is_no_step(page(size)):
            return None
        if size > 1 and not page(1).items:
            return None  # it means something else, such as a filter
        start = 1 if page(1).marks == self._first.marks else 0
        if size > 1 and page(1).marks.isdisjoint(self._first.marks):
            return self._page(slot)  # it counts pages, whatever its name
        paging = {"mode": "offset", "start": start, "size": size}
        return self._numbered(request, paging, page(start), page(start + size), page)

    def _is_no_step(self, second: Answer) -> bool:
        """Whether the parameter was refused, or changed nothing that time alone might not have."""
        ignored = len(second.items) >= len(self._first.items) and not second.follows(self._first)
        return ignored or second.refused_with not in (None, *PAST_THE_END) or self._probe.unsteady

    def _numbered(
        self, request: Request, paging: dict[str, Any], first: Answer, second: Answer, page: Callable[[int], Answer]
    ) -> Proposal | None:
        if not first.items:
            return None
        if not second.follows(first):
            ended = second.refused_with in PAST_THE_END if second.failure else not second.items
            if not ended or self._is_more:
                return None
            return Proposal(request, paging | ({"endStatus": [second.refused_with]} if second.failure else {}), [first])
        paging["size"] = len(first.items)
        if asked := [slot for slot, size in slots.numbered(request, slots.SIZE) if size >= len(first.items)]:
            request = slots.put(request, asked[0], "{size}")
        if not self._is_more:  # nothing will announce the last page, so see what comes after it
            with suppress(GaveUp):
                if (status := page(FAR_PAGE).refused_with) in PAST_THE_END:
                    paging["endStatus"] = [status]
        return Proposal(request, paging, [first, second])

    def _from_blanks(self) -> Proposal | None:
        """Everything fits in one page, but the reply has a place for what would come next."""
        blanks = [sign for sign in self._signs.of("blank") if self._reply.read(sign.path) in (None, "")]
        backward = any(member.name in ("previous", "prev") for member in self._signs.members)
        paging = None
        if links := [sign for sign in blanks if _LINK.fullmatch(sign.name) or (backward and sign.name == "next")]:
            paging = {"mode": "link", "nextPath": links[0].path}
        elif cursors := [sign for sign in blanks if _CURSOR.fullmatch(sign.name)]:
            paging = {"mode": "cursor", "cursorPath": cursors[0].path, "cursorParam": self._cursor_names(cursors[0])[0]}
        return Proposal(self._request, paging, [self._first]) if paging else None

    def _cursor_names(self, sign: Sign) -> list[str]:
        key = header_name(sign.path) or keys_of(sign.path)[-1]
        stem = re.sub(r"^(x-)?(next|end)[_-]?", "", key, flags=re.IGNORECASE)
        names = [*self._given_names, stem[:1].lower() + stem[1:], key, "cursor", "after"]
        names += ["pagination_token"] if "token" in plain(key) else ["start_cursor"] if stem else ["_next"]
        return [name for name in dict.fromkeys(names) if name]


def _has_more(signs: Signs) -> Sign | None:
    """A flag that hasMorePath can name, since true means more."""
    return next((sign for sign in signs.of("flag") if HAS_MORE.fullmatch(sign.name)), None)
