"""The files in which a source's known pages are kept from run to run.

A run writes one, with the pages that it fetched. The newest file that names an item has all that is known of it, so a
run forgets an item's pages by naming it, and never rewrites another run's file.

A file is its pages, then an index of 64-bit words, then the index's length and hash.
"""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from os import SEEK_END
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from pagewalk.backends.ports import Blobs
from pagewalk.dataset.scratch import Scratch

MAX_FILES = 8
TRAILER = 16  # bytes


class Page(NamedTuple):
    item: str
    slot: int  # which of the source's pages it is
    content: bytes


class _Place(NamedTuple):
    """One entry of an index. With no length, it only names its item."""

    item: int
    slot: int = 0
    start: int = 0
    length: int = 0
    checksum: int = 0


class PageFiles:
    def __init__(self, blobs: Blobs, keys: Sequence[str]) -> None:
        """`keys` has the newest first. A file that is gone or damaged takes the older ones with it."""
        self._blobs = blobs
        self._files: dict[str, set[int]] = {}  # the items that each has the last word on
        self._places: dict[int, tuple[str, _Place]] = {}  # by slot
        named: set[int] = set()
        for key in keys:
            if (index := self._index(key)) is None:
                break
            places = [place for place in index if place.item not in named]
            self._places |= {place.slot: (key, place) for place in places if place.length}
            self._files[key] = {place.item for place in places}
            named |= self._files[key]

    def read(self, slot: int) -> bytes | None:
        if slot not in self._places:
            return None
        key, place = self._places[slot]
        content = self._bytes(key, place.start, place.length)
        return content if xxh3_64_intdigest(content) == place.checksum else None

    def replace(self, scratch: Scratch, key: str, items: Iterable[str], pages: Iterable[Page]) -> list[str]:
        """Forgets what is known of the items, and stores the pages. Returns the keys to keep, newest first."""
        index, named = array("Q"), set(map(_hash, items))
        with scratch.writing(), (file := scratch.file()).open("wb") as out:
            for page in pages:
                place = _Place(_hash(page.item), page.slot, out.tell(), len(page.content))
                index.extend(place._replace(checksum=xxh3_64_intdigest(page.content)))
                out.write(page.content)
            with_pages = set(index[:: len(_Place._fields)])
            for item in named - with_pages:
                index.extend(_Place(item))
            out.write(words := index.tobytes())
            out.write(array("Q", [len(words), xxh3_64_intdigest(words)]).tobytes())
        named |= with_pages
        older = [each for each, its_items in self._files.items() if not its_items <= named]
        kept = [key, *older][:MAX_FILES] if named else older
        useful = {each for each, place in self._places.values() if place.item not in named}
        useful |= {key} if with_pages else set()
        while kept and kept[-1] not in useful:  # the oldest has nothing left to forget
            kept.pop()
        if key in kept:
            self._blobs.put(key, file)
        return kept

    def _index(self, key: str) -> Iterator[_Place] | None:
        if len(trailer := self._bytes(key, -TRAILER, TRAILER)) < TRAILER:
            return None
        length, checksum = array("Q", trailer)
        words = self._bytes(key, -TRAILER - length, length)
        if xxh3_64_intdigest(words) != checksum:
            return None
        each_word = iter(array("Q", words))
        return map(_Place, *[each_word] * len(_Place._fields))

    def _bytes(self, key: str, start: int, length: int) -> bytes:
        """Nothing if the file does not have them. A negative start counts from the end."""
        try:
            with self._blobs.fetch(key).open("rb") as file:
                size = file.seek(0, SEEK_END)
                if -start > size:
                    return b""
                file.seek(start if start >= 0 else size + start)
                return file.read(length)
        except FileNotFoundError:
            return b""


def _hash(item: str) -> int:
    return xxh3_64_intdigest(item.encode())
