"""What the engine needs from a backend. Every rule lives above these interfaces, so both backends share it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from uuid import uuid4

from pydantic import BaseModel

from pagewalk.clock import Clock
from pagewalk.http.addresses import Network
from pagewalk.http.wire import Transport

ANY = "*"


class Stale(Exception):
    """A conditional write found another revision, and nothing was written: read again and retry."""


class Item(NamedTuple):
    group: str
    key: str
    doc: str  # JSON
    revision: str


@dataclass(frozen=True)
class Write:
    """Puts `doc`, or deletes the item if that is None, provided that the item's revision is `expect`.

    `expect` is a revision, None for "must not exist", or ANY. Each write names its own new revision, so a
    write that was applied and then sent again is recognised, and succeeds.
    """

    group: str
    key: str
    doc: str | None
    expect: str | None = ANY
    due: float | None = None
    revision: str = field(default_factory=lambda: uuid4().hex)


class Table(Protocol):
    """JSON documents in groups, ordered by key. Reads are consistent, except `due`."""

    def get(self, group: str, key: str) -> Item | None: ...

    def list(self, group: str, after: str = "", descending: bool = False, limit: int | None = None) -> Iterator[Item]:
        """The group's items that come after the key `after` in the chosen order."""

    def write(self, *writes: Write) -> None:
        """Applies up to 100 writes, all or none. Raises Stale."""

    def scrub(self) -> None:
        """Leaves no copy of what was deleted or replaced, where that is ours to decide."""

    def due(self, until: float) -> Iterator[Item]:
        """Items last written with `due` at or before this time. May lag behind writes."""


class Blob(NamedTuple):
    key: str
    modified: float


class Blobs(Protocol):
    """Files by key. Each appears whole or not at all."""

    def put(self, key: str, file: Path) -> None:
        """Stores a file from the scratch folder, and takes it away."""

    def fetch(self, key: str) -> Path:
        """A local file to read, for a key whose content never changes. Raises FileNotFoundError."""

    def is_at_hand(self, key: str) -> bool:
        """Whether `fetch` would cost nothing."""

    def read(self, key: str, start: int, length: int) -> bytes:
        """A part of the file. Raises FileNotFoundError."""

    def copy(self, source: str, target: str) -> None: ...

    def overwrite(self, source: str, target: str, confirm: Callable[[], object]) -> None:
        """Copies, unless `confirm` raises. What another worker writes there after that call is not overwritten."""

    def list(self, prefix: str) -> Iterator[Blob]:
        """In key order."""

    def delete(self, keys: Iterable[str]) -> None:
        """A missing key is no error."""

    def address(self, key: str) -> str:
        """Where other programs find the key: an s3:// address or a path."""

    def link(self, key: str, filename: str) -> str:
        """A URL that downloads the file for 15 minutes with no other credentials."""


class Secrets(Protocol):
    def put(self, name: str, values: Mapping[str, str]) -> str:
        """Stores a new version and returns its id. Earlier versions stay readable for a while."""

    def get(self, name: str, version: str | None = None) -> dict[str, str]:
        """That version, or else the newest (which may lag), or nothing if there is no such secret."""

    def delete(self, name: str) -> None:
        """Every version, at once. A missing secret is no error."""

    def external(self, arn: str) -> dict[str, str]:
        """A secret that the user keeps. Raises Refused if it cannot be used."""


class Nudge(BaseModel, frozen=True):
    """Says only where to look: the table says what is to be done, so a lost or doubled nudge is harmless."""

    source: str  # the id
    destination: str | None = None
    export: str | None = None  # a format. With neither, the nudge is for the harvester
    version: int = 0  # to export, or 0 for the latest
    large: bool = False  # for the large harvester, where there are two
    delay: float = 0
    hops: int = 0


class Signals(Protocol):
    def nudge(self, nudges: Sequence[Nudge]) -> None: ...

    def finished(self, report: Mapping[str, Any]) -> None:
        """Tells the outside world that a run has ended."""


class Workers(Protocol):
    """Tells a dead worker from a live one where that can be known before its lease lapses."""

    def enter(self) -> AbstractContextManager[str]:
        """A new worker's id."""

    def alive(self, worker: str) -> bool:
        """True only if the worker is known to be running."""


class Inbox(Protocol):
    """Takes uploads that are too large for a request."""

    def link(self, key: str) -> str:
        """A URL that accepts one PUT of the key for 15 minutes."""

    def result(self, key: str) -> dict[str, Any] | None:
        """The outcome written for the key, once there is one."""


@dataclass(frozen=True)
class Backend:
    table: Table
    blobs: Blobs
    secrets: Secrets
    signals: Signals
    workers: Workers
    transport: Transport
    scratch: Path  # on the same disk as fetched files
    clock: Clock = field(default_factory=Clock)
    default_schedule: str = "P1D"  # a duration, a cron line or "manual"
    allowed_ranges: Sequence[Network] | None = None  # the transport's address guard, for what is not HTTP
    inbox: Inbox | None = None
    aws: Callable[[], Any] | None = None  # a boto3 session, for destinations that are AWS services
    glue_database: str | None = None
    has_queue: bool = False  # a nudge reaches another worker, so long work can be left to it
    preview_seconds: int = 120  # for a preview or a draft, which someone waits for
    # By source's name: secrets that serve one command, and are not to be stored.
    unstored_secrets: dict[str, dict[str, str]] = field(default_factory=dict, repr=False, compare=False)
