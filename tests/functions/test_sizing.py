"""The two harvest functions, with the variables that Lambda and the template give each."""

import json

import duckdb
import pytest

from pagewalk.backends.ports import Nudge
from pagewalk.dataset import limits, sql
from pagewalk.run import publish
from pagewalk.schedule.tick import tick
from pagewalk.service import runs
from pagewalk.sources import state as states
from tests.support.api import numbered
from tests.support.aws import invoke, queue_event, sample_event

SMALL = {"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "1769", "PAGEWALK_LARGE_MEMORY": "3008"}
LARGE = {"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "3008", "PAGEWALK_LARGE_MEMORY": ""}


class Killed(BaseException):
    """Nothing catches it, as nothing catches a lack of memory."""


@pytest.fixture
def drain(stack, monkeypatch):
    """Lets one of the functions empty its queue. Until the first time, the process is the small one."""

    def become(function):
        for name, value in function.items():
            monkeypatch.setenv(name, value)

    def drain(function):
        become(function)
        return stack.drain("harvest", "large-harvest" if function is LARGE else "harvest")

    become(SMALL)
    return drain


def start(stack, url, **manifest):
    source_id = stack.add("jobs", {"request": {"url": url}, "id": "id", "budget": {"callsPerDay": 9}, **manifest})
    runs.request(stack.backend, source_id)
    return source_id


def outcome(stack):
    report = stack.reports("jobs")[0]
    return report.status, report.records, report.calls


def test_an_ordinary_run_never_reaches_the_large_function(stack, serve, drain):
    start(stack, serve(lambda call: numbered(3)).url)
    drain(SMALL)
    assert (outcome(stack), drain(LARGE)) == (("complete", 3, 1), 0)


@pytest.mark.parametrize(("limit", "items"), [("MAX_ROWS", 1), ("MAX_ITEMS", 9)])
def test_a_run_at_a_limit_is_walked_by_the_small_and_published_by_the_large(
    stack, serve, drain, monkeypatch, limit, items
):
    monkeypatch.setattr(limits, limit, 9)
    api = serve(lambda call: numbered(9 // items, first=int(call.path[1:])))
    start(stack, api.url + "/{item}", forEach={"values": list(range(items))})
    drain(SMALL)
    assert outcome(stack) == ("running", 0, items)
    drain(LARGE)
    assert (outcome(stack), len(api.calls)) == (("complete", 9, items), items)


def test_a_large_datasets_next_run_is_walked_by_the_small_function_again(stack, serve, drain, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    records = numbered(9)
    source_id = start(stack, serve(lambda call: records).url, incremental={"expiry": "P1D"})
    drain(SMALL), drain(LARGE)
    records[:] = numbered(1, first=9)
    runs.request(stack.backend, source_id)
    drain(SMALL)
    assert outcome(stack) == ("running", 9, 1)
    drain(LARGE)
    assert outcome(stack) == ("complete", 10, 1)


def test_a_dataset_near_the_limit_is_walked_by_the_large_function(stack, serve, drain, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 16)
    source_id = start(stack, serve(lambda call: numbered(9)).url)
    drain(SMALL), drain(LARGE)
    runs.request(stack.backend, source_id)
    assert (drain(SMALL), drain(LARGE), outcome(stack)) == (0, 1, ("complete", 9, 1))


def test_the_tick_makes_up_for_a_lost_hand_over_and_a_stray_nudge_is_passed_on(stack, serve, drain, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 9)
    source_id = start(stack, serve(lambda call: numbered(9)).url)
    drain(SMALL)
    assert len(stack.account.receive("large-harvest")) == 1
    tick(stack.backend)
    assert len(stack.account.receive("large-harvest")) == 1
    invoke("harvest", queue_event(Nudge(source=source_id).model_dump_json()))
    assert outcome(stack) == ("running", 0, 1)
    drain(LARGE)
    assert outcome(stack) == ("complete", 9, 1)


def test_a_source_whose_worker_died_keeps_to_the_large_function_until_its_manifest_changes(stack, serve, drain):
    def die(*_):
        raise Killed

    api = serve(lambda call: numbered(3))
    source_id = start(stack, api.url)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr("pagewalk.run.pipeline._take_page", die)
        drain(SMALL)
    stack.skip(1000)
    tick(stack.backend)
    drain(SMALL)
    assert len(api.calls) == 1
    drain(LARGE)
    assert (outcome(stack)[:2], len(api.calls)) == (("complete", 3), 2)
    assert json.loads(invoke("api", budget_event(source_id))["body"])["windows"][0]["used"] == 2

    stack.add("jobs", {"request": {"url": api.url}, "id": "id", "budget": {"callsPerDay": 9}}, description="Same")
    runs.request(stack.backend, source_id)
    assert (drain(SMALL), drain(LARGE), len(api.calls)) == (0, 1, 3)
    start(stack, api.url + "?size=1")
    assert (drain(LARGE), drain(SMALL), len(api.calls)) == (0, 1, 4)


def budget_event(source_id):
    path = f"/api/v2/catalog/source/{source_id}/budget"
    return sample_event("api-list") | {"path": path}


def test_a_publish_that_duckdb_cannot_fit_in_the_small_function_is_not_failed(stack, serve, drain, tmp_path):
    def overflow(run):
        with sql.connect(tmp_path):
            raise duckdb.OutOfMemoryException

    api = serve(lambda call: numbered(3))
    source_id = start(stack, api.url)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(publish, "compare", overflow)
        assert invoke("harvest", queue_event(*stack.account.receive("harvest")))["batchItemFailures"]
    stack.skip(60)
    tick(stack.backend)
    drain(SMALL)
    assert states.load(stack.backend.table, source_id).run
    drain(LARGE)
    assert (outcome(stack), len(api.calls)) == (("complete", 3, 1), 1)
