"""Everything fits in one page, but the reply has a place for what would come next."""

import re
from collections.abc import Iterator

from pagewalk.draft.ways import cursor
from pagewalk.draft.ways.base import Clues, Proposal

_LINK = re.compile(r"next(page|records)?(url|uri|link|href)")


def untried(clues: Clues) -> Iterator[Proposal]:
    if clues.is_more:
        return
    blanks = [sign for sign in clues.signs.of("blank") if clues.reply.read(sign.path) in (None, "")]
    backward = any(member.name in ("previous", "prev") for member in clues.signs.members)
    if links := [sign for sign in blanks if _LINK.fullmatch(sign.name) or (backward and sign.name == "next")]:
        yield Proposal(clues.request, {"mode": "link", "nextPath": links[0].path}, [clues.first])
    elif cursors := [sign for sign in blanks if cursor.NAMED.fullmatch(sign.name)]:
        slot = cursor.places(clues, cursors[0])[0]
        if clues.request.get("bodyType"):  # a form would send it empty at first, which was not tried
            slot = ("params", slot[-1])
        yield Proposal(*clues.with_cursor(slot, {"cursorPath": cursors[0].path}), [clues.first])
