"""Keeps the first way to page that the API follows, and makes sure that a draft with none cannot pass for whole."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, islice

from pagewalk.draft import changes, ends, size, slots, start, ways
from pagewalk.draft.probe import GaveUp
from pagewalk.draft.ways.base import Clues, Proposal
from pagewalk.paging import objections
from pagewalk.service.shown import count

CONCURRENCY = 4
AT_ONCE = f"The API shows no rate limit, so up to {CONCURRENCY} calls are made at once."
NO_WAY = "The API seems to have more records than it sent, but no way to page worked. Fill in paging from its docs."
CAPPED = (
    "paging.resultCap only keeps runs partial until then: it is not the API's cap, so narrowing the query, "
    "as a run will advise, does not help. Take it out once paging works."
)
STOPGAP = f"{NO_WAY} {CAPPED}"


def propose(clues: Clues) -> Proposal:
    found, tried_all = None, True
    try:
        proposals = ways.proposals(clues)
        likeliest = list(islice(proposals, 1))
        if likeliest and (from_the_top := start.by_trial(clues, likeliest[0])):
            clues, likeliest, proposals = from_the_top, [], ways.proposals(from_the_top)
        found = _first_sound(clues, chain(likeliest, proposals))
    except GaveUp as reason:
        clues.notes.append(f"Not every way to page was tried. {reason}")
        tried_all = False
    proposal = found or Proposal(clues.request, {"mode": "none"}, [clues.first])
    proposal.notes[:0] = clues.notes
    proposal.notes += start.doubts(clues, proposal)
    if found:  # with no paging, a count of one page would pass for the total and silence the other signs
        found.paging |= ends.declared(clues.probe, found.pages)
        _set_concurrency(clues, found)
    with suppress(GaveUp):  # its calls too may see more
        proposal.notes += filter(None, [changes.suggestion(clues, proposal)])
    if not found and clues.objection:
        proposal.notes.append(f"{NO_WAY} {clues.objection.ending.message}")
    elif len(proposal.pages) == 1 and (
        clues.probe.saw_more() or (clues.has_usual_length and not tried_all) or _is_held_back(clues, proposal)
    ):
        proposal.paging["resultCap"] = clues.length
        proposal.notes.append(STOPGAP)
    elif not found:
        everything = f"everything ({count(clues.length, 'record')})"
        proposal.notes.append(f"No sign of paging was found, so one call is taken to give {everything}. Check that.")
    return proposal


def _first_sound(clues: Clues, proposals: Iterable[Proposal]) -> Proposal | None:
    for proposal in proposals:
        if not proposal.flaw(proposal.pages):
            proposal = size.largest(clues, proposal)
        if not (flaw := proposal.flaw(proposal.pages)):
            return proposal
        clues.notes.append(flaw)
    return None


def _is_held_back(clues: Clues, proposal: Proposal) -> bool:
    """Whether a number in the request is what ends the list. Then an empty second page proves nothing."""
    if proposal.paging["mode"] not in ("none", "page", "offset") or objections.says_all(clues.signs, clues.length):
        return False
    try:
        raised = (
            slots.put(clues.request, slot, number + 1) for slot, number in slots.bounds(clues.request, clues.length)
        )
        return any(clues.probe.aside(request).marks > clues.first.marks for request in raised)
    except GaveUp:
        return True


def _set_concurrency(clues: Clues, found: Proposal) -> None:
    is_counted = found.paging["mode"] in ("page", "offset") and found.paging.keys() & {"totalPath", "pageCountPath"}
    if is_counted and not clues.probe.is_metered:
        found.paging["concurrency"] = CONCURRENCY
        found.notes.append(AT_ONCE)
