import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from secrets import token_urlsafe
from shutil import copyfile
from time import time
from typing import NamedTuple

from pagewalk.backends import disk
from pagewalk.backends.ports import Blob

LINK_SECONDS = 900


class Link(NamedTuple):
    file: Path
    filename: str
    expires: float


class FolderBlobs:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._links: dict[str, Link] = {}

    def put(self, key: str, file: Path) -> None:
        target = self._root / key
        with disk.writing(self._root):
            # The table will name this file, so it must survive a power cut as the table does.
            with file.open("rb+") as handle:
                os.fsync(handle.fileno())
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)

    def fetch(self, key: str) -> Path:
        file = self._root / key
        file.stat()
        return file

    def is_at_hand(self, key: str) -> bool:
        return True

    def read(self, key: str, start: int, length: int) -> bytes:
        with self.fetch(key).open("rb") as file:
            file.seek(start)
            return file.read(length)

    def copy(self, source: str, target: str) -> None:
        spare = self._root / f".{token_urlsafe()}"
        try:
            with disk.writing(self._root):
                _duplicate(self.fetch(source), spare)
            self.put(target, spare)
        finally:
            spare.unlink(missing_ok=True)  # half a copy, or a link that was renamed onto the same file

    def overwrite(self, source: str, target: str, confirm: Callable[[], object]) -> None:
        confirm()  # enough here, where a lease lasts for as long as its process
        self.copy(source, target)

    def list(self, prefix: str) -> Iterator[Blob]:
        found = []
        for folder, _, names in os.walk(self._root / prefix.rpartition("/")[0]):
            for file in (Path(folder, name) for name in names):
                key = file.relative_to(self._root).as_posix()
                if key.startswith(prefix):
                    with suppress(FileNotFoundError):
                        found.append(Blob(key, file.stat().st_mtime))
        return iter(sorted(found))

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            (self._root / key).unlink(missing_ok=True)
            with suppress(OSError):  # stops at the first folder that is not empty
                for folder in Path(key).parents[:-2]:
                    (self._root / folder).rmdir()

    def address(self, key: str) -> str:
        return str(self._root / key)

    def link(self, key: str, filename: str) -> str:
        """A path on the local server, which answers it through `follow`."""
        token = token_urlsafe()
        self._links = {name: link for name, link in self._links.copy().items() if link.expires > time()}
        self._links[token] = Link(self._root / key, filename, time() + LINK_SECONDS)
        return f"/download/{token}"

    def follow(self, token: str) -> Link | None:
        link = self._links.get(token)
        return link if link and link.expires > time() else None


def _duplicate(file: Path, copy: Path) -> None:
    try:
        copy.hardlink_to(file)
    except OSError:  # not every file system has hard links
        copyfile(file, copy)
