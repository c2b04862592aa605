import json

import pytest

from pagewalk.backends.aws.invocation import InvocationFailed
from pagewalk.backends.aws.table import DynamoTable
from pagewalk.dataset import log, versions
from pagewalk.service import runs
from tests.support.api import numbered
from tests.support.aws import invoke, printed_metrics, queue_event, sample_event
from tests.support.servers import books_database, datasette, edit_database


def single(url):
    return {"request": {"url": url}, "id": "id"}


@pytest.mark.parametrize("event", ["harvest-direct", "harvest-envelope"])
def test_an_event_that_names_a_source_runs_it_once(stack, serve, event, capsys):
    api = serve(lambda call: numbered(3))
    stack.add("jobs", single(api.url + "?key={secret:key}"), jsonApiSecrets={"key": "hunter2"})
    stack.account.listen()
    report = invoke("harvest", sample_event(event))
    stack.drain("harvest")
    assert (report["status"], report["added"]) == ("complete", 3)
    assert [call.query for call in api.calls] == [{"key": "hunter2"}]
    assert stack.backend.blobs.fetch("datasets/jobs/current/data.parquet").read_bytes().startswith(b"PAR1")
    assert [json.loads(body)["detail"] for body in stack.account.receive("events")] == [report]
    metrics = printed_metrics(capsys.readouterr().out)
    assert (metrics["RunsComplete"], metrics["RunsFailed"], metrics["RecordsChanged"]) == (1, 0, 3)


def test_an_event_leaves_a_paused_source_alone(stack, serve):
    api = serve(lambda call: [])
    stack.add("jobs", single(api.url), enabled=False)
    assert "paused" in invoke("harvest", sample_event("harvest-direct"))["message"]
    assert (api.calls, stack.reports("jobs")) == ([], [])


@pytest.mark.parametrize(
    ("event", "cause"), [("harvest-direct", "no source named 'jobs'"), ("tick", 'Expected {"source": NAME}')]
)
def test_an_event_that_names_no_source_fails_with_the_cause(stack, event, cause):
    with pytest.raises(InvocationFailed, match=cause):
        invoke("harvest", sample_event(event))


def test_a_nudge_for_a_source_that_is_gone_is_dropped(stack):
    assert invoke("harvest", sample_event("harvest-queue")) == {"batchItemFailures": []}


def test_only_the_messages_that_failed_are_delivered_again(stack, serve, capsys):
    runs.request(stack.backend, stack.add("jobs", single(serve(lambda call: numbered(1)).url)))
    reply = invoke("harvest", queue_event("not a nudge", *stack.account.receive("harvest")))
    assert reply == {"batchItemFailures": [{"itemIdentifier": "message-0"}]}
    assert stack.reports("jobs")[0].status == "complete"
    assert printed_metrics(capsys.readouterr().out)["Faults"] == 1


def test_the_message_of_an_unforeseen_error_is_not_shown(stack, monkeypatch, capsys):
    secret = "hunter2"

    def fail(*_):
        raise KeyError(secret)

    monkeypatch.setattr(DynamoTable, "get", fail)
    with pytest.raises(InvocationFailed, match=r"^KeyError$") as failure:
        invoke("harvest", sample_event("harvest-direct"))
    assert failure.value.__context__ is None
    logged = capsys.readouterr().out
    assert "in fail" in logged
    assert secret not in logged


def test_a_private_address_is_not_called_by_default(stack, serve, monkeypatch):
    monkeypatch.setenv("PAGEWALK_ALLOWED_RANGES", "")
    api = serve(lambda call: numbered(1))
    stack.add("jobs", single(api.url))
    report = invoke("harvest", sample_event("harvest-direct"))
    assert (report["status"], api.calls) == ("failed", [])
    assert "public" in report["message"]


def test_the_guard_of_a_stack_covers_a_database_too(stack, serve, monkeypatch):
    api = serve(lambda call: numbered(1))
    url = api.url.replace("http://", "postgresql://loader@") + "/shop"
    stack.add("jobs", single(api.url), destinations=[{"type": "postgres", "url": url}])
    invoke("harvest", sample_event("harvest-direct"))
    monkeypatch.setenv("PAGEWALK_ALLOWED_RANGES", "")
    stack.drain("deliver")
    assert "not a public address" in stack.reports("jobs")[0].destinations[0]["error"]


def test_a_long_walk_is_one_run_over_several_invocations(stack, serve):
    def slow(call):
        stack.skip(100)
        page = int(call.query["page"])
        return numbered(10, first=page * 10) if page < 30 else []

    api = serve(slow)
    stack.add("jobs", single(api.url + "?page={page}") | {"paging": {"mode": "page", "start": 0}})
    first = invoke("harvest", sample_event("harvest-direct"))
    assert (first["finished"], first["records"]) == (None, 0)
    assert stack.drain("harvest") >= 3
    [report] = stack.reports("jobs")
    assert (report.run, report.status, report.records) == (first["run"], "complete", 300)
    assert [int(call.query["page"]) for call in api.calls] == list(range(31))


def test_the_changes_in_a_real_datasette_are_reported_exactly(stack, tmp_path):
    database = books_database(tmp_path, 10_000)
    with datasette(database) as url:
        paging = {"mode": "link", "nextPath": "next_url"}
        manifest = single(url + "/shop/books.json?_shape=objects&_size=1000") | {"records": "rows", "paging": paging}
        source_id = stack.add("jobs", manifest)
        first = invoke("harvest", sample_event("harvest-direct"))
        edit_database(
            database,
            "update books set price = 99 where id in (7, 9000); delete from books where id in (1, 5000, 10000);"
            "insert into books values (20000, 'New', 'crime', 1.5);",
        )
        second = invoke("harvest", sample_event("harvest-direct"))
    assert (first["status"], first["added"]) == ("complete", 10_000)
    counts = [second[name] for name in ("status", "added", "updated", "removed", "unchanged", "records")]
    assert counts == ["complete", 1, 2, 3, 9995, 9998]
    changes = log.changes(stack.backend, versions.get(stack.backend.table, source_id, second["version"]))
    assert {change["_id"]: change["op"] for change in changes} == {
        "20000": "added",
        **dict.fromkeys(["7", "9000"], "updated"),
        **dict.fromkeys(["1", "5000", "10000"], "removed"),
    }
