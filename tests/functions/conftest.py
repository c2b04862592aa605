import json
import time

import pytest

from pagewalk.clock import Clock
from pagewalk.service import runs
from pagewalk.service.provisioning import import_file
from pagewalk.sources import registry
from tests.support.aws import invoke, mocked_account, queue_event


class Stack:
    """The functions over moto, with the test in the place of the queues' triggers and of the clock."""

    def __init__(self, account, scratch):
        self.account = account
        self.backend = account.backend(scratch)
        self.skipped = 0  # seconds by which every clock is ahead

    def skip(self, seconds):
        self.skipped += max(seconds, 0)

    def add(self, name, manifest, **source):
        entry = {"name": name, "schedule": "manual", "jsonApiManifest": {"name": name, **manifest}, **source}
        return import_file(self.backend, json.dumps([entry]).encode())[0]["id"]

    def drain(self, function, queue=None):
        """Hands the function its queue's messages until there are none, and returns how many there were."""
        count = 0
        while bodies := self.account.receive(queue or function):
            for body in bodies:
                assert invoke(function, queue_event(body)) == {"batchItemFailures": []}
            count += len(bodies)
            assert count < 100
        return count

    def reports(self, name):
        return runs.reports(self.backend, registry.named(self.backend.table, name).id)


@pytest.fixture
def stack(tmp_path, monkeypatch):
    with mocked_account() as account:
        for name, value in account.environment().items():
            monkeypatch.setenv(name, value)
        stack = Stack(account, tmp_path / "scratch")
        monkeypatch.setattr(Clock, "now", lambda _: time.time() + stack.skipped)
        monkeypatch.setattr(Clock, "sleep", lambda _, seconds: stack.skip(seconds))
        yield stack
