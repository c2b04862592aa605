"""Sets a pasted place in the list back, since a walk from there would pass for whole without the first records."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from pagewalk.draft import slots
from pagewalk.draft.probe import Answer
from pagewalk.draft.slots import Request, Slot
from pagewalk.draft.ways.base import Clues, Proposal
from pagewalk.errors import CallFailed
from pagewalk.expressions.placeholders import as_sent
from pagewalk.expressions.spelling import plain
from pagewalk.http.requests import query
from pagewalk.paging.cursors import value_of

_TOP = ("", "0", "-1", "*")
_TIME = re.compile(r"\d{4}-\d\d-\d\d.*|1\d{9}(\d{3}|\.\d+)?")
_LIKE_A_PLACE = re.compile(f"{slots.KEYSET.pattern}|marker|bookmark|continue|startkey|page(after|before)")


def by_name(request: Request, notes: list[str]) -> tuple[Request, list[Slot]]:
    """Before any call: the request without the places that their names give away, and where cursors were."""
    cursors = slots.cursors(request)
    changes: dict[Slot, Any] = dict.fromkeys(cursors)
    for names, first in ((slots.PAGE, 1), (slots.OFFSET, 0)):
        changes |= {slot: first for slot, number in slots.numbered(request, names) if number > 1}
    for slot, given in slots.ranges(request):
        if (offset := int(given["start"])) > 1:
            changes[slot] = f"{given['unit']}0-{abs(int(given['end']) - offset)}"
    notes += map(_was_set_back, changes)
    return slots.put_each(request, changes), cursors


def by_trial(clues: Clues, found: Proposal) -> Clues | None:
    """Whatever its name, a pasted value that paging changes is a place. The clues from the top, if it was not there."""
    moved = {slot: text for slot, value in _moved(clues, found).items() if (text := as_sent(value)) not in _TOP}
    times = [slot for slot, text in moved.items() if _TIME.fullmatch(text)]
    clues.notes += (_was_kept(slot, "is where paging starts, but a time may be meant as a filter") for slot in times)
    return _set_back(clues, found, {slot: text for slot, text in moved.items() if slot not in times})


def _set_back(clues: Clues, found: Proposal, moved: dict[Slot, str]) -> Clues | None:
    if not moved:
        return None
    in_path = any(slot[0] == "url" for slot in moved)
    for value in (None, 0, 1)[in_path:] if all(map(str.isdecimal, moved.values())) else (None,):
        request = slots.put_each(clues.request, dict.fromkeys(moved, value))
        top = clues.probe.fetch(request, {})
        if top.items and top.marks == clues.first.marks:
            return None
        if not _leads_on(clues, found, request, top):
            continue
        for link in _links(clues, found, [top]):
            if moved.keys() - link.keys():  # a place would be back in the link, so those were filters
                return _set_back(clues, found, {slot: text for slot, text in moved.items() if slot in link})
        clues.probe.start_over(request)
        taken_out = [slot for slot in moved if value is None and slot[0] != "url"]
        again = Clues(clues.probe, request, clues.taken_out + taken_out)
        again.notes += [*clues.notes, *map(_was_set_back, moved)]
        return again
    clues.notes += (_was_kept(slot, "changes from page to page, but could not be set back") for slot in moved)
    return None


def doubts(clues: Clues, proposal: Proposal) -> Iterator[str]:
    """A pasted last page has no next one to show which value is its place."""
    for slot, value in slots.named(clues.request, _LIKE_A_PLACE) if len(proposal.pages) == 1 else ():
        is_noted = any(note.startswith(f"{slot[-1]} ") for note in clues.notes)
        if not (is_noted or as_sent(value) in (*_TOP, "1") or _TIME.fullmatch(as_sent(value))):
            yield _was_kept(slot, "may be a place in the list")


def _was_set_back(slot: Slot) -> str:
    return f"{_name(slot)} was taken for a place in the list, and set back so that the walk starts at the top."


def _was_kept(slot: Slot, why: str) -> str:
    return f"{_name(slot)} {why}. It was kept, so runs leave out the records before it: for all, draft from the top."


def _name(slot: Slot) -> str:
    return "A part of the URL's path" if slot[0] == "url" else slot[-1]


def _leads_on(clues: Clues, found: Proposal, request: Request, top: Answer) -> bool:
    """With no place given, some APIs send their newest records, from which nothing follows."""
    if not top.items or top.marks > clues.first.marks:
        return bool(top.items)
    paged = request if found.request == clues.request else found.request  # which has {cursor} in that place
    return clues.probe.after(paged, found.paging, top).follows(top)


def _moved(clues: Clues, found: Proposal) -> dict[Slot, Any]:
    pasted = slots.values(clues.request)
    if found.paging["mode"] == "link":
        return _moved_by_links(clues, found, pasted)
    if found.paging["mode"] != "cursor":
        return {}
    names = [found.paging.get("cursorParam")]
    if names == ["*"]:
        names = list(clues.reply.read(found.paging["cursorPath"]))
    paged = slots.values(found.request) | slots.values(found.paging.get("next", {}))
    return {
        slot: value
        for slot, value in pasted.items()
        if str(paged.get(slot)).startswith("{cursor") or (slot[0] == "params" and slot[-1] in names)
    }


def _moved_by_links(clues: Clues, found: Proposal, pasted: dict[Slot, Any]) -> dict[Slot, Any]:
    """A link may only respell a filter, or lower the size. Then the link after it has the same."""
    if not (links := _links(clues, found, found.pages)):
        return {}
    if _segments(clues.request["url"]).keys() == {slot for slot in links[0] if slot[0] == "url"}:
        pasted = pasted | _segments(clues.request["url"])
    return {
        slot: value
        for slot, value in pasted.items()
        if all(slot in link and "(secret:" not in as_sent(link[slot]) for link in links)
        and len({as_sent(value), *(as_sent(link[slot]) for link in links)}) > len(links)
        and not slots.SIZE.fullmatch(plain(slot[-1]))
    }


def _links(clues: Clues, found: Proposal, pages: list[Answer]) -> list[dict[Slot, Any]]:
    """What the next link of each page would send."""
    mode = clues.probe.manifest(found.request, found.paging).paging
    links = []
    for page in pages if found.paging["mode"] == "link" else ():
        with suppress(CallFailed):
            if link := page.reply and value_of(mode.cursor_in(page.reply)):
                how = link if isinstance(link, dict) else {"href": link}
                links.append(slots.values({**how, "params": dict(query(how["href"]))}) | _segments(how["href"]))
    return links


def _segments(url: str) -> dict[Slot, Any]:
    return {("url", str(at)): part for at, part in enumerate(urlsplit(url).path.split("/")) if part}
