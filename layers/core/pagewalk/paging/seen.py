"""The ids and cursors that a walk has met, kept as 64-bit hashes so that millions fit in memory."""

from array import array
from collections.abc import Iterable

from xxhash import xxh3_64_intdigest


class Seen:
    def __init__(self, saved: bytes = b"") -> None:
        self._log = array("Q")
        self._known: set[int] = set()
        self._repeats: dict[int, int] = {}
        for digest in array("Q", saved):
            self.occurrence(digest)

    def __len__(self) -> int:
        return len(self._known)

    def add_ids(self, ids: Iterable[str]) -> None:
        new = {xxh3_64_intdigest(id_.encode()) for id_ in ids} - self._known
        self._known |= new
        self._log.extend(new)

    def occurrence(self, digest: int) -> int:
        """Counts a row's content: 1 the first time that it is met, then 2, and so on."""
        self._log.append(digest)
        if digest not in self._known:
            self._known.add(digest)
            return 1
        self._repeats[digest] = self._repeats.get(digest, 1) + 1
        return self._repeats[digest]

    def met_cursor(self, cursor: str | int) -> bool:
        """Notes the cursor, and says whether it had been met before."""
        return self.occurrence(xxh3_64_intdigest(b"\xff" + str(cursor).encode())) > 1  # no id's UTF-8 has this byte

    def dump(self, skip: int = 0) -> bytes:
        """What __init__ takes, less its first `skip` bytes. It only ever grows at the end."""
        return self._log[skip // self._log.itemsize :].tobytes()
