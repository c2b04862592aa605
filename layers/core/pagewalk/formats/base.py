"""What a format declares and does."""

from abc import ABC, abstractmethod
from typing import Any


class CutOff(ValueError):
    """The text is sound as far as it goes, so the call is tried again."""


class Format(ABC):
    """Its name in a manifest is the class's, in lower case."""

    media_types: tuple[str, ...]  # of the replies that it reads
    endings: tuple[str, ...]  # of the files that it reads

    @abstractmethod
    def read(self, body: bytes) -> Any:
        """The value as JSON would give it, or None for a blank page. A ValueError completes "The reply …"."""

    def read_file(self, data: bytes) -> Any:
        """For a format that people type more loosely than servers do."""
        return self.read(data)
