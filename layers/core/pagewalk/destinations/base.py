"""What a destination declares, in its settings, and does, in its sink.

Its secrets are found wherever its keys hold a {secret:NAME}, and its origins in every key that holds a URL. It can call
no other origin, and a save that would send a stored secret to a new one is refused.
"""

import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any, ClassVar

from pagewalk.backends.ports import Backend
from pagewalk.dataset.versions import Version
from pagewalk.destinations.context import Context, SourceSettings
from pagewalk.errors import CallFailed, Problem
from pagewalk.settings.base import Model
from pagewalk.settings.urls import origin

Change = dict[str, Any]  # {"op", "_id", "record"}


class Refusal(CallFailed):
    """A batch was not taken whole, and the destination does not say reliably which rows were to blame."""


class Undone(CallFailed):
    """A replacement was taken, but came to nothing: it must be sent again."""


class Sink:
    """Takes either changes, by `send`, or whole versions, by `replace`. Failures raise CallFailed."""

    whole = False  # may be decided by `begin`
    batch_size = 500

    def begin(self, version: Version) -> None:
        """Makes the destination ready for the version's columns."""

    def send(self, changes: list[Change]) -> dict[str, str]:
        """Applies changes to distinct rows. Returns the reason for each id that it names as unacceptable."""
        raise NotImplementedError

    def replace(self, version: Version) -> dict[str, str]:
        """Makes the destination hold this version. Returns the reason for each id that had to be left out."""
        raise NotImplementedError

    def confirm(self, rows: int) -> None:
        """Returns once the last replacement, of this many rows, is in place. Only Undone has it sent again."""

    def synced(self) -> None:
        """A full sync has ended."""


class Destination(Model):
    type: str
    harm_if_shared: ClassVar[str] = (
        "Rows with the same id overwrite and remove each other: give one source's ids a prefix with idReplace."
    )

    @abstractmethod
    def open(self, context: Context) -> Sink: ...

    @abstractmethod
    def place(self) -> Sequence[str | None]:
        """The settings that, with its URLs, say where the rows go. Another place is another destination."""

    def problems(self, source: SourceSettings) -> Iterable[Problem]:
        """What it needs of the source, and lacks."""
        return ()

    def resend_if_changed(self, source: SourceSettings) -> object:
        """The other settings that, once changed, make what was already delivered wrong."""
        return None

    def targets(self, source: SourceSettings) -> set[object]:
        """Two sources that have one of these in common are warned of `harm_if_shared`."""
        return {self.identity}

    def clean_up(self, backend: Backend, source_name: str) -> None:
        """Called once no source of that name delivers here."""

    @property
    def identity(self) -> str:
        """Its progress is stored under this, so it must be the same in every release."""
        parts = [*(url.rstrip("/") for url in self.urls()), *(part or "" for part in self.place())]
        text = "\n".join(parts)
        return f"{self.type}-{sha256(text.encode()).hexdigest()[:10]}"

    def urls(self) -> list[str]:
        return [value for _, value in self if isinstance(value, str) and re.match(r"\w+://", value)]

    def origins(self) -> set[str]:
        return set(map(origin, self.urls()))


def is_removal(change: Change) -> bool:
    return bool(change["op"] == "removed")
