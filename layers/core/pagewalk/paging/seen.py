"""What a walk has met: its pages, with their ids in order, and its cursors. Ids are 64-bit hashes, so millions fit.

It is stored as a log of 64-bit words that only grows. A page is PAGE, two lengths, a JSON heading and its ids. Any
other word is a cursor or the content of a record with no id, or in format 1 an id.
"""

import json
from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from pagewalk.paging.cursors import Cursor
from pagewalk.paging.walk import Position

PAGE = int.from_bytes(b"\xffpage\x00\x01\xff")
WORD = 8


class SeenPage(NamedTuple):
    position: Position
    ids: Sequence[int]
    has_next: bool = False  # by a flag, a cursor or a link
    repeat: bool = False  # of the page before, so its ids are left out

    def encode(self) -> bytes:
        heading = json.dumps([self.position.model_dump(), self.has_next, self.repeat]).encode()
        heading += b" " * (-len(heading) % WORD)
        lengths = array("Q", [PAGE, len(heading) // WORD, len(self.ids)])
        return lengths.tobytes() + heading + array("Q", self.ids).tobytes()


class Seen:
    def __init__(self, saved: bytes = b"") -> None:
        self._log = bytearray()
        self.known: set[int] = set()
        self._repeats: dict[int, int] = {}
        for entry in _entries(saved):
            if isinstance(entry, SeenPage):
                self.add_page(entry)
            else:
                self.occurrence(entry)

    def add_page(self, page: SeenPage) -> None:
        self.known.update(page.ids)
        self._log += page.encode()

    def occurrence(self, digest: int) -> int:
        """Counts a row's content: 1 the first time that it is met, then 2, and so on."""
        self._log += array("Q", [digest])
        if digest not in self.known:
            self.known.add(digest)
            return 1
        self._repeats[digest] = self._repeats.get(digest, 1) + 1
        return self._repeats[digest]

    def met_cursor(self, cursor: Cursor) -> bool:
        """Notes the cursor, and says whether it had been met before."""
        return self.occurrence(xxh3_64_intdigest(b"\xff" + str(cursor).encode())) > 1  # no id's UTF-8 has this byte

    def digest_of_ids(self) -> int:
        """The same for the same records, in any order and under any cursors."""
        return sum(sum(page.ids) for page in pages_in(self.dump())) % 2**63

    def dump(self, skip: int = 0) -> bytes:
        """What __init__ takes, less its first `skip` bytes."""
        return bytes(self._log[skip:])


def pages_in(log: bytes) -> list[SeenPage]:
    return [entry for entry in _entries(log) if isinstance(entry, SeenPage)]


def last_places(pages: list[SeenPage]) -> list[SeenPage]:
    """With each id only where it came last, which is where it stands now."""
    later: set[int] = set()
    kept = []
    for page in reversed(pages):
        kept.append(page._replace(ids=[id_ for id_ in dict.fromkeys(page.ids) if id_ not in later]))
        later.update(page.ids)
    return kept[::-1]


def _entries(log: bytes) -> Iterator[SeenPage | int]:
    words, at = memoryview(log).cast("Q"), 0
    while at < len(words):
        if words[at] != PAGE:
            yield words[at]
            at += 1
            continue
        ids = at + 3 + words[at + 1]
        end = ids + words[at + 2]
        position, has_next, repeat = json.loads(words[at + 3 : ids].tobytes())
        yield SeenPage(Position(**position), words[ids:end], has_next, repeat)
        at = end
