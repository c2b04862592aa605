"""What a destination declares, in its settings, and does, in its sink.

Its secrets are found in every key declared as a Secret or a Template, and its origins in every key declared as a URL.
It can call no other origin, and a save that would send a stored secret to a new one is refused.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

import orjson

from pagewalk.backends.ports import Backend
from pagewalk.client.call_log import LoggedCalls
from pagewalk.dataset.versions import Version
from pagewalk.destinations.progress import Delivery
from pagewalk.errors import CallFailed, Problem
from pagewalk.expressions.placeholders import Fillable, Values, fill
from pagewalk.http.redact import Redactor
from pagewalk.http.requests import with_headers
from pagewalk.http.retry import refusal
from pagewalk.http.wire import HttpRequest, HttpResponse
from pagewalk.settings.base import Model
from pagewalk.settings.urls import Address, origin

TIMEOUT = 30  # at first: it grows with each failure, in case the destination is only slow
LONGEST_TIMEOUT = 120
UPLOAD_TIMEOUT = 600
TIME_TO_SAVE = 3
MAX_WARNINGS = 5
MAX_TEXT = 500
MAX_STATEMENTS = 4000  # characters more, for an error with statements that the user is to run
Change = dict[str, Any]  # {"op", "_id", "record"}


class SourceSettings(Protocol):
    """What a destination may read of its source."""

    @property
    def name(self) -> str: ...
    @property
    def sites(self) -> tuple[str, ...]: ...
    @property
    def locale(self) -> str | None: ...


@dataclass(repr=False)
class Context:
    """What a sink is given for one attempt: guarded calls, secrets, notes that outlast the attempt, and warnings."""

    backend: Backend
    source: SourceSettings
    origins: set[str]  # those that may be called
    values: Values  # with the source's secrets
    redactor: Redactor
    delivery: Delivery
    latest: int  # the version to reach
    save: Callable[[], None]  # the delivery
    deadline: float | None
    _warned: dict[str, None] = field(default_factory=dict, init=False)

    def fill(self, template: str) -> str:
        return fill(template, self.values)

    def recall(self, name: str) -> Any:
        return self.delivery.notes.get(name)

    def remember(self, name: str, value: Any) -> None:
        """Saved at once."""
        if value != self.recall(name):
            self.delivery.notes[name] = value
            self.save()

    def start_over(self) -> None:
        """The destination needs every row. Saved at once."""
        self.delivery.start_over(self.latest)
        self.save()

    def warn(self, warning: str) -> None:
        self._warned[self.safe(warning)] = None
        shown = list(self._warned)
        if len(shown) > MAX_WARNINGS:
            shown[MAX_WARNINGS - 1 :] = [f"And {len(shown) - MAX_WARNINGS + 1:,} more warnings."]
        self.delivery.warnings = shown

    def safe(self, text: str) -> str:
        """Redacted, and short enough for the state."""
        return shorten(self.redactor.text(text))

    def time_left(self) -> float:
        return math.inf if self.deadline is None else self.deadline - self.backend.clock.now()

    def send(
        self, who: str, method: str, url: str, headers: Mapping[str, str], body: bytes | Path | None = None
    ) -> HttpResponse:
        """A 2xx reply. A redirect is a failure: it would carry the key away."""
        if origin(url) not in self.origins:
            raise CallFailed(f"{who} was not called at {origin(url)}, which none of its settings names.")
        timeout = self.timeout(isinstance(body, Path))
        calls = LoggedCalls(self.backend.transport, self.backend.clock, self.redactor)
        response = calls.send(with_headers(HttpRequest(method, url, {}, body, timeout), headers))
        if not 200 <= response.status < 300:
            raise self._failure(who, response)
        return response

    def call(
        self, who: str, method: str, url: str, headers: Mapping[str, str], body: bytes | Path | None = None
    ) -> Any:
        """As `send`, but gives the reply's JSON, or None if it is empty."""
        said = self.send(who, method, url, headers, body).body
        try:
            return orjson.loads(said) if said.strip() else None
        except ValueError:
            excerpt = self.redactor.excerpt(said)
            raise CallFailed(f"{who} did not answer with JSON. Check its url. It said: {excerpt}") from None

    def _failure(self, who: str, response: HttpResponse) -> CallFailed:
        if 300 <= response.status < 400:
            place = self.redactor.excerpt(response.headers.get("location", ""))
            return CallFailed(f"{who} answered {response.status}, a redirect to {place}. Correct its url.")
        return refusal(who, response, self.redactor, self.backend.clock.now())

    def timeout(self, upload: bool = False) -> float:
        """Seconds for one call."""
        timeout = UPLOAD_TIMEOUT if upload else min(TIMEOUT * (1 + self.delivery.failures), LONGEST_TIMEOUT)
        left = self.time_left()
        if left <= 0:  # the lease may be another's by now
            raise CallFailed("The delivery ran out of time.")
        return min(timeout, max(left - TIME_TO_SAVE, left / 2))


def shorten(text: str, length: int = MAX_TEXT) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


class Refusal(CallFailed):
    """A batch was not taken whole, and the destination does not say reliably which rows were to blame."""


class Undone(CallFailed):
    """A replacement was taken, but came to nothing: it must be sent again."""


class NeedsStatement(CallFailed):
    """Ends in what the user is to run, which is of no use if it is cut."""


class Found(NamedTuple):
    """How an atomic sink finds its destination."""

    first: int  # the first version whose rows it may hold, or 0 if it holds none
    intact: bool  # whether it is as the last transaction left it
    reloaded: bool  # whether, even so, its rows may have been put back from a copy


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


class AtomicSink(Sink):
    """Takes each version in one transaction, within which come `begin`, `load` or each `send`, and `finish`.

    `send` applies all of a batch, or none of it and raises Refusal.
    """

    def transaction(self) -> AbstractContextManager[Found]:
        """Keeps other senders out until it ends, and commits unless the block raises."""
        raise NotImplementedError

    def unwitnessed(self, refused: list[str]) -> str | None:
        """One of these ids, if the destination takes no write of the kind that it refused for that row."""
        raise NotImplementedError

    def load(self, version: Version) -> bool:
        """A quicker way to take all of a version, where there is one. False if it must be sent as changes."""
        return False

    def finish(self) -> None:
        """Everything is sent. Raises whatever would make the commit fail."""


class Destination(Model):
    type: str
    # Its sink looks at what the destination holds, and knows its place again under any address. It is opened after
    # every run, and is given the notes of a destination that it replaces.
    inspects: ClassVar[bool] = False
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
        return list(_values(self, Address))

    def templates(self) -> list[str]:
        """Its values that may name a secret."""
        return list(_values(self, Fillable))

    def origins(self) -> set[str]:
        return set(map(origin, self.urls()))

    def exposures(self) -> set[str]:
        """Where its secrets go, in words. A save that adds one must give them again."""
        return self.origins() or {self.identity}


def is_removal(change: Change) -> bool:
    return bool(change["op"] == "removed")


def _values(value: Any, kind: type[str]) -> Iterator[str]:
    if isinstance(value, kind):
        yield value
    elif isinstance(value, Model | dict | list | tuple):
        for inner in dict(value).values() if isinstance(value, Model | dict) else value:
            yield from _values(inner, kind)
