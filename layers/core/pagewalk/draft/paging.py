"""Keeps the first way to page that the API follows, and makes sure that a draft with none cannot pass for whole."""

from contextlib import suppress

from pagewalk.draft import changes, ends, size, ways
from pagewalk.draft.probe import GaveUp
from pagewalk.draft.ways.base import Clues, Proposal
from pagewalk.service.shown import count

CONCURRENCY = 4
NO_WAY = "The API seems to have more records than it sent, but no way to page worked. Fill in paging from its docs."


def propose(clues: Clues) -> Proposal:
    found, tried_all = None, True
    try:
        found = _first_sound(clues)
    except GaveUp as reason:
        clues.notes.append(f"Not every way to page was tried. {reason}")
        tried_all = False
    proposal = found or Proposal(clues.request, {"mode": "none"}, [clues.first])
    proposal.notes[:0] = clues.notes
    if found:  # with no paging, a count of one page would pass for the total and silence the other signs
        found.paging |= ends.declared(clues.probe, found.pages)
        _set_concurrency(clues, found)
    with suppress(GaveUp):  # its calls too may see more
        proposal.notes += filter(None, [changes.suggestion(clues, proposal)])
    if not found and clues.objection:
        proposal.notes.append(f"{NO_WAY} {clues.objection.ending.message}")
    elif len(proposal.pages) == 1 and (clues.probe.saw_more() or (clues.has_usual_length and not tried_all)):
        proposal.paging["resultCap"] = clues.length
        proposal.notes.append(f"{NO_WAY} resultCap keeps runs partial: take it out once paging works.")
    elif not found:
        everything = f"everything ({count(clues.length, 'record')})"
        proposal.notes.append(f"No sign of paging was found, so one call is taken to give {everything}. Check that.")
    return proposal


def _first_sound(clues: Clues) -> Proposal | None:
    for proposal in ways.proposals(clues):
        if not proposal.flaw(proposal.pages):
            proposal = size.largest(clues, proposal)
        if not (flaw := proposal.flaw(proposal.pages)):
            return proposal
        clues.notes.append(flaw)
    return None


def _set_concurrency(clues: Clues, found: Proposal) -> None:
    is_counted = found.paging["mode"] in ("page", "offset") and found.paging.keys() & {"totalPath", "pageCountPath"}
    if is_counted and not clues.probe.is_metered:
        found.paging["concurrency"] = CONCURRENCY
        found.notes.append(f"The API shows no rate limit, so up to {CONCURRENCY} calls are made at once.")
