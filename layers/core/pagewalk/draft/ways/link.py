"""A next link, in the Link header or the body. It may have a method and a body of its own."""

from collections.abc import Iterator

from pagewalk.draft.ways.base import Clues, Proposal
from pagewalk.paging.signs import LINK_HEADER


def tried(clues: Clues) -> Iterator[Proposal]:
    for sign in clues.signs.of("link")[:2]:
        paging = {"mode": "link"} if sign.path == LINK_HEADER else {"mode": "link", "nextPath": sign.path}
        if smaller := clues.as_granted:
            found = clues.chained(smaller, paging, clues.probe.start(smaller, paging))
            yield from (each for each in found if len(each.pages) > 1)
        if failure := clues.probe.after(clues.request, paging, clues.first).failure:
            clues.notes.append(f"The next link at {sign.path!r} did not work. {failure}")
        yield from clues.chained(clues.request, paging, clues.first)
