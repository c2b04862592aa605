import pytest

from pagewalk.client.caller import Caller
from pagewalk.clock import Clock
from pagewalk.errors import CallFailed
from pagewalk.expressions.placeholders import Values
from pagewalk.http.retry import Tries
from pagewalk.http.transport import Http
from pagewalk.manifest.loading import read_manifest


class StillClock(Clock):
    """Moves only when slept on."""

    def __init__(self):
        self.time, self.slept = 1_772_355_600.0, []  # 2026-03-01T09:00:00Z

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.slept.append(seconds)
        self.time += seconds


class Client:
    """A Caller over real HTTP that counts what it asks to have admitted."""

    def __init__(self, clock, url, request=None, secrets=None, vault=None, **keys):
        manifest = read_manifest({"name": "s", "request": {"url": url, **(request or {})}, **keys})
        self.closed = []
        self.caller = Caller(manifest, secrets or {}, Http(), clock, vault, self.closed.append)
        self.admitted = 0

    def admit(self):
        self.admitted += 1

    def fetch(self, link=None, tries=None, **values):
        return self.caller.fetch(Values(**values), link, self.admit, tries or Tries())

    def failure(self, link=None, **values):
        with pytest.raises(CallFailed) as caught:
            self.fetch(link, **values)
        return caught.value


@pytest.fixture
def clock():
    return StillClock()


@pytest.fixture
def client(clock):
    return lambda *args, **keys: Client(clock, *args, **keys)
