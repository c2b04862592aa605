"""A cursor of any shape, in the reply's body or headers, that goes back in the query, the body or a header."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pagewalk.draft import slots
from pagewalk.draft.marks import row_of
from pagewalk.draft.names import Speller, words
from pagewalk.draft.probe import Answer
from pagewalk.draft.slots import Slot
from pagewalk.draft.ways.base import Clues, Proposal
from pagewalk.expressions.paths import compile_path, header_name, keys_of
from pagewalk.paging.signs import Sign
from pagewalk.rows.values import text_of

NAMED = re.compile(r"next|after|bookmark|scrollid|.*(cursor|cursormark|marker|token|continuation|pagekey)")
MAX_PLACES = 6
# Too common as names to be signs, so only a call can show that they are cursors: Matrix's, and CouchDB's.
_SENT_BACK_AS = {"end": "from", "lastseq": "since"}


def tried(clues: Clues) -> Iterator[Proposal]:
    cursors = [sign for sign in clues.signs.of("cursor") if not _is_better_counted(clues, sign)]
    cursors.sort(key=lambda sign: type(sign.value) is not str or sign.value.isdecimal())
    for sign in cursors[:2]:
        for slot in places(clues, sign)[:MAX_PLACES]:
            for found in clues.followed(*clues.with_cursor(slot, {"cursorPath": sign.path})):
                yield _guarded(clues, sign, found)
                if found.pages[1:]:  # it was turned down, and would be no sounder under another name
                    return


def unsigned(clues: Clues) -> Iterator[Proposal]:
    for member in clues.signs.members:
        may_be_a_time = member.name == "end" and str(member.value)[:1].isdecimal()
        if member.name not in _SENT_BACK_AS or type(member.value) not in (str, int) or may_be_a_time:
            continue
        slot = slots.new_slot(clues.request, _SENT_BACK_AS[member.name])
        for found in clues.followed(*clues.with_cursor(slot, {"cursorPath": member.path})):
            if found.pages[1:]:
                yield _guarded(clues, Sign("cursor", member.path, member.value), found)


def places(clues: Clues, sign: Sign) -> list[Slot]:
    """Where APIs usually take a cursor of this name back."""
    header = header_name(sign.path)
    key = header or next(key for key in reversed(keys_of(sign.path)) if not key.isdecimal())
    stem = [word for word in words(key) if word not in ("x", "next", "end")]
    speller = clues.speller if header else Speller([key])
    own, *other = speller.each(stem) if stem else ["cursor"]
    if sign.name == "lastevaluatedkey":
        own = speller.one(["exclusive", "start", "key"])
    rarer = "pagination_token" if "token" in stem else "start_cursor" if "cursor" in stem else "_next"
    names = [own, *[key] * (not header), *other, *stem[-1:], "cursor", "after", rarer]
    found = [slots.new_slot(clues.request, name) for name in names]
    if header:
        found[1:1] = [("headers", header.replace("next-", "")), ("headers", header)]
    if found[0][0] == "body":  # some take it in the query all the same
        is_nested = not header and len(keys_of(sign.path)) > 2  # then it may go back nested, as Intercom's does
        if is_nested and "pagination" not in clues.request.get("body", ()):
            found.insert(1, ("body", "pagination", own))
        found.insert(MAX_PLACES - 1, ("params", own))
    return list(dict.fromkeys([*clues.taken_out, *found]))


def _guarded(clues: Clues, sign: Sign, found: Proposal) -> Proposal:
    """A cursor that only repeats a column of the last record, such as its time, skips the records that tie with it."""
    ends = [(row_of(page.items[-1]), page.reply.read(sign.path)) for page in found.pages if page.reply]
    columns = [name for name in ends[0][0] if all(_is_same(row.get(name), cursor) for row, cursor in ends if cursor)]
    if not columns or set(columns) & set(clues.probe.marker.id):
        return found
    if any(page.marks & clues.first.marks for page in found.pages[1:]):  # the next page starts with them again
        return found
    risk = f"The cursor at {sign.path} is the last record's {columns[0]}, so it may skip records that have the same."
    if clues.signs.of("total"):
        return replace(found, notes=[f"{risk} A run would then fall short of the total, and say so."])

    def flaw(pages: list[Answer]) -> str | None:
        samples = [[row_of(record) for record in page.items] for page in pages]
        is_unique = any(all(len({row.get(name) for row in rows}) == len(rows) for rows in samples) for name in columns)
        return None if is_unique else f"{risk} Some do, so it was not used. Ask the API for an order with no ties."

    return replace(found, notes=[f"{risk} The sample has none: check that it is unique."], flaw=flaw)


def _is_same(cell: str | None, cursor: Any) -> bool:
    return cell is not None and cell.strip('"') == text_of(cursor).strip('"')


def _is_better_counted(clues: Clues, sign: Sign) -> bool:
    """The next page's number or offset is. But counting would go wrong at a gap in the ids, if it is the next id."""
    if NAMED.fullmatch(sign.name) or str(sign.value) not in map(str, (1, 2, clues.length, clues.length + 1)):
        return False
    last_id = [compile_path(path)(clues.first.items[-1]) for path in clues.probe.marker.id if path != "@key"]
    return last_id != [int(sign.value) - 1] or bool(clues.signs.of("total"))
