"""A preview or a draft is waited for, so it has a deadline."""

from dataclasses import replace

from pagewalk.backends.ports import Backend
from pagewalk.clock import Clock
from pagewalk.errors import CallFailed
from pagewalk.http.wire import HttpRequest, HttpResponse


class Deadline(Clock):
    """A backend's clock and transport, which raise CallFailed instead of running past the deadline."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.at = self.now() + backend.preview_seconds

    def now(self) -> float:
        return self._backend.clock.now()

    def sleep(self, seconds: float) -> None:
        self._left(after=seconds)
        self._backend.clock.sleep(seconds)

    def send(self, request: HttpRequest) -> HttpResponse:
        return self._backend.transport.send(replace(request, timeout=min(request.timeout, self._left())))

    def _left(self, after: float = 0) -> float:
        left = self.at - self.now() - after
        if left <= 0:
            allowed = self._backend.preview_seconds
            raise CallFailed(f"The API gave no usable answer within the {allowed} seconds allowed. A run waits longer.")
        return left
