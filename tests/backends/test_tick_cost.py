"""A tick reads only the sources that are due. Requests alone do not show that: one request can read them all."""

from dataclasses import replace
from uuid import uuid4

import pytest

from pagewalk.backends import local
from pagewalk.schedule.tick import tick
from pagewalk.service import saving
from pagewalk.sources.loading import read_source
from tests.support.engine import ManualClock, single


def add(backend, count, schedule):
    for _ in range(count):
        saving.create(backend, read_source({"name": uuid4().hex, "jsonApiManifest": single(), "schedule": schedule}))


@pytest.fixture
def sqlite(tmp_path):
    """The work is the steps of SQLite's virtual machine, so a row that is read and filtered out counts."""
    backend, work = local.open_backend(tmp_path), []
    backend.table._db.set_progress_handler(lambda: work.append(1), 1)
    return backend, work


@pytest.fixture
def dynamodb(account, tmp_path):
    """The work is the items that DynamoDB reads before any filter, which is what it bills for."""
    backend, work = account.backend(tmp_path), []

    def note(parsed, **_):
        work.append(parsed.get("ScannedCount", 1))

    backend.aws().events.register("after-call.dynamodb", note)
    return backend, work


@pytest.mark.parametrize("table", ["sqlite", "dynamodb"])
def test_a_ticks_cost_does_not_grow_with_sources_that_are_not_due(table, request):
    backend, work = request.getfixturevalue(table)
    backend, at_midnight = replace(backend, clock=ManualClock()), {"cron": "0 0 * * *"}

    def cost():
        work.clear()
        assert tick(backend).nudges == 3
        return sum(work)

    add(backend, 3, {"every": "PT1H"})
    add(backend, 1, at_midnight)
    cost()  # the first prepares the statement
    few = cost()
    add(backend, 10, "manual")
    add(backend, 10, at_midnight)
    assert cost() == few > 0
