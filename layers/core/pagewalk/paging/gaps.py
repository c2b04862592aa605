"""Where the records that a walk missed stood in the walk before, and which pages would show them if they had moved.

A reply is one look at the list, so a record that stood between two rows of one page has left its place. One that stood
between two pages may only have slipped through while the list shifted. An edit may also have sent it to either end.
"""

from array import array
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from pagewalk.paging.seen import SeenPage

EXTRA_PAGES = 2  # beside one for each missing record


class Gaps:
    def __init__(self, before: list[SeenPage], pages: list[SeenPage], known: set[int]) -> None:
        """`known` has the ids of `pages`."""
        self._before, self._pages, self._known = before, pages, known
        self._filled = [number for number, page in enumerate(pages) if page.ids]
        lacking = [page for page in before if not known.issuperset(page.ids)]
        self.missing = array("Q", (id_ for id_ in _ids(lacking) if id_ not in known))
        self.allowance = len(self.missing) + EXTRA_PAGES

    def is_reordered(self) -> bool:
        """Whether the records that both walks have came in another order."""
        rest = _ids(self._pages)
        return not all(id_ in rest for id_ in _ids(self._before) if id_ in self._known)

    def has_moves_inside(self) -> bool:
        """Whether the order changed though both ends stayed, as in a list that is sorted by a name or a price."""
        for direction in (_ids, _ids_backwards):
            end = next((id_ for id_ in direction(self._before) if id_ in self._known), None)
            nearer_now = set(takewhile(end.__ne__, direction(self._pages))) if end is not None else set()
            if nearer_now and not nearer_now.isdisjoint(_ids(self._before)):
                return False
        return self.is_reordered()

    def edges(self) -> list[int]:
        """The pages, by their place in the walk, that end where a missing record stood, among any new ones there."""
        gaps = list(self._gaps())
        page_of = self._pages_of({id_ for gap in gaps for id_ in gap})
        found: set[int] = set()
        for previous, following in gaps:
            if following is None:  # and so does the page that ended the walk
                found |= {page_of.get(previous, 0), len(self._pages) - 1}
            else:  # at the front, new records come before it
                found.update(range(page_of.get(previous, max(page_of[following] - 1, 0)), page_of[following]))
        return sorted(found)

    def to_prove(self) -> list[int] | None:
        """The pages that must read as before, to show that the missing records are gone. None, if too many must."""
        filled, pages, edges = self._filled, self._pages, self.edges()
        wanted = edges + filled[:1] if len(filled) > 1 else list(edges)  # an edit sends a record to the front
        if len(set(wanted)) > self.allowance:
            return None
        # An edit may also have sent one to the back, beyond the last record that both walks have.
        last_known = next((id_ for id_ in _ids_backwards(self._before) if id_ in self._known), None)
        last = self._pages_of({last_known}).get(last_known, 0)
        if [last] != filled[-1:] or len(pages[last].ids) == max(len(page.ids) for page in (*self._before, *pages)):
            wanted += [len(pages) - 1, last]
        if edges:  # a second shift can undo the first at an edge, but shows at the back
            wanted += filled[-1:]
        return sorted(islice(dict.fromkeys(wanted), self.allowance))

    def _gaps(self) -> Iterator[tuple[int | None, int | None]]:
        """The records on either side of each run of missing ones. None is an end of the list."""
        previous, in_gap = None, False
        for id_ in _ids(self._before):
            if id_ in self._known:
                if in_gap:
                    yield previous, id_
                previous = id_
            in_gap = id_ not in self._known
        if in_gap:
            yield previous, None

    def _pages_of(self, ids: set[int | None]) -> dict[int | None, int]:
        return {id_: number for number in self._filled for id_ in ids.intersection(self._pages[number].ids)}


def _ids(pages: list[SeenPage]) -> Iterator[int]:
    return chain.from_iterable(page.ids for page in pages)


def _ids_backwards(pages: list[SeenPage]) -> Iterator[int]:
    return chain.from_iterable(reversed(page.ids) for page in reversed(pages))
