"""A state that cannot be read is named, and harms no other source."""

import json

import pytest

from pagewalk.backends.ports import Write
from pagewalk.console.scheduler import Scheduler
from pagewalk.errors import Unreadable
from pagewalk.run import worker
from pagewalk.schedule.tick import tick
from pagewalk.service import provisioning, saving, views
from pagewalk.sources import state
from tests.support.api import numbered
from tests.support.aws import invoke, mocked_account, printed_metrics, sample_event
from tests.support.engine import Engine, expect, single
from tests.support.rest import until

NEWER = json.dumps({"format": state.FORMAT + 1, "name": "bad", "head": "of another shape"})
DOCUMENTS = [(NEWER, "bad .* newer Pagewalk"), ('{"name": "bad", "fence": []}', "bad .* damaged"), ("{", "damaged")]


def save(engine, name, schedule):
    return engine.save({"name": name, "jsonApiManifest": single(), "schedule": schedule})


def spoil(engine, document, schedule=None):
    source_id = save(engine, "bad", schedule)
    engine.backend.table.write(Write(state.GROUP, source_id, document, due=0))
    return source_id


@pytest.mark.parametrize(("document", "said"), DOCUMENTS)
def test_the_others_are_nudged_listed_and_run(engine, document, said):
    engine.api.answer = lambda call: numbered(2)
    good = save(engine, "s", {"every": "PT1H"})
    bad = spoil(engine, document, {"after": "s"})
    with pytest.raises(Unreadable, match=said) as raised:
        worker.run_now(engine.backend, bad)
    assert bad in str(raised.value)
    found = tick(engine.backend)
    assert (found.nudges, found.unreadable) == (1, [str(raised.value)])
    expect(worker.work(engine.backend, good), status="complete")
    assert engine.state().chores_at is None
    listed = {each["name"]: each["status"] for each in views.every(engine.backend)}
    assert (listed["bad"]["error"], listed["s"]["error"], listed["s"]["records"]) == (str(raised.value), None, 2)


def test_the_local_scheduler_says_it_once_and_goes_on(engine):
    engine.api.answer, said = lambda call: numbered(2), []
    spoil(engine, NEWER)
    with Scheduler(engine.backend, said.append):
        until(lambda: said)
        save(engine, "s", {"every": "PT1H"})
        until(lambda: len(said) > 1)
    assert ["newer Pagewalk" in said[0], "s: complete" in said[1]] == [True, True]


def test_a_damaged_source_can_be_deleted_but_not_a_newer_one(engine):
    saving.delete(engine.backend, spoil(engine, "{"))
    assert list(engine.backend.table.list(state.GROUP)) == views.every(engine.backend) == []
    with pytest.raises(Unreadable, match="upgrade"):
        saving.delete(engine.backend, spoil(engine, NEWER))


def test_a_newer_manifest_does_not_stop_an_export():
    written = single(request={"url": "https://api.test/x?api_key=a7Zq9x"})
    entries = [{"name": "newer", "jsonApiManifest": single(unknown={})}, {"name": "s", "jsonApiManifest": written}]
    assert "written out in 's'." in provisioning.export_warning(entries)


def test_the_tick_function_logs_an_item_that_is_no_document(tmp_path, monkeypatch, capsys):
    with mocked_account() as account:
        for name, value in account.environment().items():
            monkeypatch.setenv(name, value)
        engine = Engine(tmp_path / "home")
        engine.backend = account.backend(tmp_path / "scratch")
        save(engine, "s", {"every": "PT1H"})
        bad = spoil(engine, "{}")
        account.client("dynamodb").update_item(
            TableName="table",
            Key={"pk": {"S": state.GROUP}, "sk": {"S": bad}},
            AttributeUpdates={"doc": {"Value": {"B": b"not compressed"}}},
        )
        assert invoke("tick", sample_event("tick"))["nudges"] == 1
    logged = capsys.readouterr().out
    assert bad in logged
    assert printed_metrics(logged)["Faults"] == 1
