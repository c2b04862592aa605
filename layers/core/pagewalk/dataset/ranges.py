"""Lets DuckDB read a part of a stored file, where fetching all of it would cost far more."""

from datetime import UTC, datetime
from threading import local
from typing import Any

from fsspec import AbstractFileSystem

from pagewalk.backends.ports import Blobs


class Ranges(AbstractFileSystem):  # type: ignore[misc]
    protocol = "blob"
    cachable = False

    def __init__(self, blobs: Blobs) -> None:
        super().__init__()
        self.blobs = blobs
        self.sizes: dict[str, int] = {}  # by key
        self.error: BaseException | None = None  # of which DuckDB passes on only the text

    def path(self, key: str, size: int) -> str:
        self.sizes[key] = size
        return f"{self.protocol}://{key}"

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        return {"name": path, "size": self.sizes[self._strip_protocol(path)], "type": "file"}

    def glob(self, path: str, **options: Any) -> list[str]:
        return [path]

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(0, UTC)  # a key's content never changes

    def _open(self, path: str, **options: Any) -> "_Handle":
        return _Handle(self, self._strip_protocol(path))


class _Handle(local):
    """DuckDB's threads share one handle, and seek before each read, so each has a position of its own."""

    def __init__(self, ranges: Ranges, key: str) -> None:
        self._ranges, self._key, self._position = ranges, key, 0

    def seek(self, position: int) -> None:
        self._position = position

    def tell(self) -> int:
        return self._position

    def read(self, length: int) -> bytes:
        try:
            data = self._ranges.blobs.read(self._key, self._position, length) if length else b""
        except BaseException as error:
            self._ranges.error = error
            raise
        self._position += len(data)
        return data

    def close(self) -> None:
        pass
