from dataclasses import replace

import pytest

from pagewalk.backends.local import open_backend
from pagewalk.clock import Clock
from pagewalk.dataset import read, versions
from pagewalk.delivery import loop
from pagewalk.run import worker
from pagewalk.service import saving
from pagewalk.sources import state
from pagewalk.sources.loading import read_source
from pagewalk.sources.run_state import RunOptions
from tests.support.destinations import TuringStandIn

KEY = "the-key/of+the=destination"


class SkippingClock(Clock):
    """Real time, but sleeping only moves it forward."""

    skipped = 0

    def now(self):
        return super().now() + self.skipped

    def sleep(self, seconds):
        self.skipped += max(seconds, 0)


class Listener:
    def __init__(self):
        self.nudges = []

    def nudge(self, nudges):
        self.nudges += nudges

    def finished(self, report):
        pass


class World:
    """One source on the local backend, whose API answers with `data`."""

    key = KEY

    def __init__(self, backend, serve, name="jobs"):
        self.backend, self.name, self.data = backend, name, []
        self.api = serve(lambda call: self.data)
        self.source = {"name": name, "locale": "pt_BR", "turSNSites": ["careers"], "jsonApiSecrets": {"key": KEY}}
        self.manifest = {"name": name, "request": {"url": self.api.url}, "id": "id", "sweep": {"allowEmpty": True}}

    def save(self, **members):
        self.source |= members
        self.stored = saving.put(self.backend, read_source({**self.source, "jsonApiManifest": self.manifest})).stored
        self.id = self.stored.id

    def harvest(self, data=None):
        self.data = self.data if data is None else data
        self.save()
        report = worker.run_now(self.backend, self.id, RunOptions(force=True))
        assert report.status == "complete", report.message

    def deliver(self):
        """The first destination's entry in a report."""
        return loop.deliver_all(self.backend, self.id)[0]

    def run(self, data=None):
        self.harvest(data)
        return self.deliver()

    @property
    def state(self):
        return state.load(self.backend.table, self.id)

    @property
    def delivery(self):
        return next(iter(self.state.deliveries.values()))

    def version(self, number=None):
        return versions.get(self.backend.table, self.id, number or self.state.head.version)

    def records(self):
        return {record.pop("_id"): record for record in read.rows(self.backend, self.version())}


@pytest.fixture
def world(tmp_path, serve):
    return World(replace(open_backend(tmp_path / "home"), clock=SkippingClock(), signals=Listener()), serve)


@pytest.fixture
def neighbour(world, serve):
    return World(world.backend, serve, "courses")


@pytest.fixture
def turing(world, serve):
    stand_in = TuringStandIn(KEY)
    stand_in.api = serve(stand_in)
    world.source["destinations"] = [{"type": "turing", "url": stand_in.api.url, "key": "{secret:key}"}]
    yield stand_in
    assert not stand_in.faults
