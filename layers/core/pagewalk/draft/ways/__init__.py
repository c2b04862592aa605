"""The ways to page that a draft tries. One file a way; each function yields only what the API turned out to follow."""

from collections.abc import Iterator

from pagewalk.draft.ways import blanks, continuation, cursor, keyset, link, offset, page, relay, sort_values
from pagewalk.draft.ways.base import Clues, Proposal

# The likeliest first: what the reply offers, then what the request has, then guesses.
SHOWN = (
    relay.tried,
    link.tried,
    continuation.tried,
    cursor.tried,
    sort_values.tried,
    page.pasted,
    offset.pasted,
    offset.in_graphql,
    keyset.pasted,
    blanks.untried,
)
GUESSED = (page.hinted, offset.hinted, cursor.unsigned, keyset.flagged, page.usual, offset.usual, keyset.usual)


def proposals(clues: Clues) -> Iterator[Proposal]:
    """Makes its calls as it is read. Raises GaveUp."""
    for way in SHOWN if clues.is_graphql else SHOWN + GUESSED:
        yield from way(clues)
