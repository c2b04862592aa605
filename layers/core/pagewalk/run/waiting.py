"""A run's clock and transport. They cut every wait into slices, so that a run is never deaf or silent for long."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from threading import get_ident
from typing import Any

from pagewalk.clock import Clock
from pagewalk.expressions.dates import iso
from pagewalk.http.addresses import origin
from pagewalk.http.threads import in_thread
from pagewalk.http.wire import HttpRequest, HttpResponse
from pagewalk.run.active import ActiveRun

SLICE = 1.0  # seconds


class Cancelled(Exception):
    """The run was cancelled, so this call was not made, or not waited for."""


class Waiter(Clock):
    """Thread-safe. `tell` is called after each slice, in the thread that made the waiter, with what is waited for."""

    def __init__(self, run: ActiveRun, tell: Callable[[str], None]) -> None:
        self._run, self._tell = run, tell
        self._clock = run.backend.clock
        self._owner = get_ident()
        self._waits: dict[int, str] = {}  # by thread, oldest first
        self._looked = self.now()

    def check(self) -> None:
        if self._run.cancelled:
            raise Cancelled

    def look(self) -> None:
        """Reads the state again. Raises Cancelled or LeaseLost."""
        self._looked = self.now()
        self._run.lock.refresh()
        self.check()

    def now(self) -> float:
        return self._clock.now()

    def sleep(self, seconds: float) -> None:
        self._clock.sleep(seconds)

    def wait(self, seconds: float, why: str) -> None:
        until = self.now() + seconds
        with self._waiting(waiting_until(until, why)):
            self._report()  # waits shorter than a slice may follow one another for long
            while until - self.now() > SLICE:
                self.sleep(SLICE)
                self._after_slice()
            self.sleep(until - self.now())

    def send(self, request: HttpRequest) -> HttpResponse:
        """A call that is given up runs out its time in a thread of its own."""
        transport = self._run.backend.transport
        if request.irreplaceable:  # nothing may come between it and its reply, not even a checkpoint that fails
            self.look()
            return transport.send(request)
        self.check()
        with self._waiting(f"Waiting for a reply from {origin(request.url)} since {iso(self.now())}."):
            response = in_thread(lambda: transport.send(request))
            while not wait([response], SLICE).done:
                self._after_slice()
            return response.result()

    def await_any(self, *futures: Future[Any]) -> None:
        """For work that gives up by itself after a cancel."""
        while not wait(futures, SLICE, FIRST_COMPLETED).done:
            self._report()

    def _after_slice(self) -> None:
        if self.now() - self._looked >= SLICE:
            self.look()
        self.check()
        self._report()

    def _report(self) -> None:
        if get_ident() == self._owner:
            self._tell(next(iter(self._waits.copy().values()), ""))

    @contextmanager
    def _waiting(self, what: str) -> Iterator[None]:
        self._waits[get_ident()] = what
        try:
            yield
        finally:
            del self._waits[get_ident()]


def waiting_until(until: float, why: str) -> str:
    return f"Waiting until {iso(until)}. {why}".strip()
