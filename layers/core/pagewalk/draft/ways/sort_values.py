"""The last hit's sort values as `search_after`, as in Elasticsearch and OpenSearch.

The next page starts after every hit with those values, so ties at a page's end would be skipped. The sort gets the id
as its last key. Where the server refuses that, only an exact total can show a run what it skipped.
"""

from collections.abc import Iterator
from dataclasses import replace

from pagewalk.draft import slots
from pagewalk.draft.probe import Answer
from pagewalk.draft.ways.base import Clues, Proposal
from pagewalk.expressions.paths import read_each
from pagewalk.rows.values import text_of

TIES = "search_after was not used, since it would skip records that tie in the sort. End the sort with a unique field."
UNSURE = "Check that the sort ends with a unique field: search_after skips records that tie."


def tried(clues: Clues) -> Iterator[Proposal]:
    if not slots.has_json_body(clues.request):
        return
    if not (sort := clues.request["body"].get("sort")):
        if clues.signs.of("bound") and clues.probe.marker.id == ["_id"]:
            clues.notes.append("Add a sort to the search and draft it again, to get past its cap with search_after.")
        return
    if not all(type(values) is list for values in read_each("sort", clues.first.items)):
        return
    request = slots.put_each(clues.request, {("body", "from"): None, ("body", "search_after"): "{cursor}"})
    if any(member.name == "relation" for member in clues.signs.members):  # it stops counting at 10,000
        request = slots.put(request, ("body", "track_total_hits"), True)
    paging = {"mode": "cursor", "cursorPath": f"{clues.probe.records}[-1].sort"}

    keys = sort if type(sort) is list else [sort]
    if "_id" in clues.first.items[0]:
        has_id = any(key == "_id" or (type(key) is dict and "_id" in key) for key in keys)
        untied = request if has_id else slots.put(request, ("body", "sort"), [*keys, {"_id": "asc"}])
        for found in clues.chained(untied, paging, first := clues.probe.start(untied, paging)):
            added = [] if has_id else ["_id was added to the sort, so that search_after skips no record that ties."]
            is_heeded = text_of(first.items[0].get("_id")) in map(text_of, first.items[0].get("sort", ()))
            yield replace(found, notes=added if is_heeded else [UNSURE], flaw=_ties)
        if first.items:
            return
    for found in clues.chained(request, paging, first := clues.probe.start(request, paging)):
        if clues.probe.signs(first).of("total"):
            yield replace(found, notes=[f"{UNSURE} A run would then fall short of the total, and say so."], flaw=_ties)
        else:
            clues.notes.append(TIES)


def _ties(pages: list[Answer]) -> str | None:
    tied = any(len(set(map(text_of, read_each("sort", page.items)))) < len(page.items) for page in pages)
    return TIES if tied else None
