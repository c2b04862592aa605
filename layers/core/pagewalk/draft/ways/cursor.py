"""A cursor of any shape, in the reply's body or headers, that goes back in the query, the body or a header."""

import re
from collections.abc import Iterator

from pagewalk.draft import slots
from pagewalk.draft.names import Speller, words
from pagewalk.draft.slots import Slot
from pagewalk.draft.ways.base import Clues, Proposal
from pagewalk.expressions.paths import compile_path, header_name, keys_of
from pagewalk.paging.signs import Sign

NAMED = re.compile(r"next|after|bookmark|scrollid|.*(cursor|cursormark|marker|token|continuation|pagekey)")
MAX_PLACES = 6


def tried(clues: Clues) -> Iterator[Proposal]:
    cursors = [sign for sign in clues.signs.of("cursor") if not _is_better_counted(clues, sign)]
    cursors.sort(key=lambda sign: type(sign.value) is not str or sign.value.isdecimal())
    for sign in cursors[:2]:
        for slot in places(clues, sign)[:MAX_PLACES]:
            yield from clues.followed(*clues.with_cursor(slot, {"cursorPath": sign.path}))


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
        found.insert(MAX_PLACES - 1, ("params", own))
    return list(dict.fromkeys([*clues.taken_out, *found]))


def _is_better_counted(clues: Clues, sign: Sign) -> bool:
    """The next page's number or offset is. But counting would go wrong at a gap in the ids, if it is the next id."""
    if NAMED.fullmatch(sign.name) or str(sign.value) not in map(str, (1, 2, clues.length, clues.length + 1)):
        return False
    last_id = [compile_path(path)(clues.first.items[-1]) for path in clues.probe.marker.id if path != "@key"]
    return last_id != [int(sign.value) - 1] or bool(clues.signs.of("total"))
