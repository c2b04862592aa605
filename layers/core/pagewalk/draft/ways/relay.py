"""A GraphQL Relay connection."""

from collections.abc import Iterator
from dataclasses import replace

from pagewalk.draft import slots
from pagewalk.draft.ends import has_more
from pagewalk.draft.slots import Request
from pagewalk.draft.ways.base import Clues, Proposal
from pagewalk.expressions.paths import compile_path, keys_of, spell

QUERY = ("body", "query")


def tried(clues: Clues) -> Iterator[Proposal]:
    probe, query = clues.probe, compile_path(spell(QUERY))(clues.request)
    *keys, last = keys_of(probe.records) or [""]
    if not (clues.is_graphql and query and last in ("edges", "nodes")):
        return
    from pagewalk.draft import queries

    if not (paged := queries.paged(query, keys[1:])):
        return
    request = slots.put(clues.request, QUERY, paged.query)
    if isinstance(request["body"].get("variables"), dict):
        request = slots.put(request, ("body", "variables", paged.variable), None)

    def resized(size: int) -> Request:
        query, variable = queries.sized(paged.query, keys[1:], size)
        if variable and isinstance(request["body"].get("variables", {}), dict):
            return slots.put(request, ("body", "variables", variable), size)
        return slots.put(request, QUERY, query)

    paging = {"mode": "cursor", "cursorPath": spell([*keys, "pageInfo", "endCursor"]), "cursorParam": paged.variable}
    first = probe.start(request, paging)
    more = first.reply and has_more(probe.signs(first))
    if first.items and more and not more.value:
        yield Proposal(request, paging, [first])
    else:
        yield from (replace(found, resized=resized) for found in clues.chained(request, paging, first))
