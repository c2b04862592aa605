"""What a report tells its reader to change."""

import re
from typing import get_args

import pytest

from pagewalk.errors import CallFailed, Refused
from pagewalk.manifest.loading import read_manifest
from pagewalk.paging.walk import Ending, Reason
from pagewalk.run import advice
from pagewalk.run.upload import upload
from pagewalk.service import runs, views
from pagewalk.sources import registry
from pagewalk.sources.report import Report
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, paged, pages_of, single

LIST = pages_of(numbered(35))
PRICED = [{"id": n, "price": 20 if n else 2.5, "tags": ["a", "b"]} for n in range(3)]
BEARER = {"type": "bearer", "token": "{secret:k}"}
LOGIN = {"type": "oauth2", "tokenUrl": "https://api.test/token", "clientId": "c", "clientSecret": "{secret:k}"}


def status(engine):
    return views.view(engine.backend, registry.named(engine.backend.table, "s"))["status"]


def unreachable(call):
    raise CallFailed("The call failed.", passing=True)


def after_one_page(answer):
    return lambda call: LIST(call) if call.query["page"] == "1" else answer


@pytest.mark.parametrize("reason", [reason for reason in get_args(Reason) if reason != "end"])
@pytest.mark.parametrize("manifest", [single(), paged(paging={"resume": True})])
def test_every_reason_has_advice_that_names_no_option_of_the_command(reason, manifest):
    report = Report(source="s", run="1", started="", fetched=5)
    given = advice.for_run(report, Ending(reason=reason, message=""), read_manifest(manifest), "mass")
    assert 1 <= len(re.findall(r"\.( |$)", given.text)) <= 2
    assert "--" not in given.text


@pytest.mark.parametrize(
    ("manifest", "answer", "reason", "setting"),
    [
        (paged(paging={"maxPages": 2}), LIST, "max_pages", "paging.maxPages"),
        (paged(paging={"maxRecords": 2}), LIST, "max_records", "paging.maxRecords"),
        (paged(budget={"callsPerDay": 2}), LIST, "budget", "paging.resume"),
        (paged(budget={"callsPerWeek": 2}, paging={"resume": True}), LIST, "budget", "budget.callsPerWeek"),
        (paged(budget={"maxCallsPerRun": 2}, paging={"resume": True}), LIST, "budget", "budget.maxCallsPerRun"),
        (paged(records="nope"), LIST, "call_failed", "records"),
        (single(records="results"), LIST, "more_available", "paging.mode"),
        (paged(), lambda call: {"results": numbered(10)}, "stalled", "paging"),
        (paged(), lambda call: Answer({}, 401), "call_failed", "auth"),
        (paged(auth=BEARER), lambda call: Answer({}, 403), "call_failed", "auth"),
        (paged(auth=LOGIN), lambda call: Answer({}, 400), "call_failed", "auth"),
        (
            single(request={"url": URL, "headers": {"X-Key": "{secret:k}"}}),
            lambda call: Answer({}, 401),
            "call_failed",
            "request.headers.X-Key",
        ),
        (paged(), lambda call: Answer({}, 404), "call_failed", "request.url"),
        (paged(), lambda call: Answer(b"<html>"), "call_failed", "request.url"),
        (paged(), unreachable, "call_failed", "request.url"),
        (paged(), lambda call: Answer({}, 503), "call_failed", None),
        (paged(), lambda call: Answer({}, 429), "call_failed", "budget.callsPerMinute"),
        (paged(), after_one_page(Answer({}, 400)), "call_failed", "paging.endStatus"),
        (paged(id="nope"), LIST, "no_usable_records", "id"),
        (
            paged(fields=[{"name": "a"}, {"name": "b", "mandatory": True}]),
            LIST,
            "no_usable_records",
            "fields[1].mandatory",
        ),
        (single(forEach={"source": "absent"}), LIST, "no_parent", "forEach.source"),
        (paged(forEach={"values": [1]}, records="nope"), LIST, "call_failed", "records"),
        (single(), lambda call: [{"id": 1, "n": n} for n in range(30)], "bad_ids", "id"),
        (single(), lambda call: [{"id": 1, "n": n} for n in range(3)], "end", "id"),
        (single(), lambda call: [{"id": 1}, {"n": 2}], "end", "id"),
        (
            single(fields=[{"name": "id"}, {"name": "price", "type": "LONG"}]),
            lambda call: PRICED,
            "end",
            "fields[1].type",
        ),
        (single(fields=[{"name": "tags"}]), lambda call: PRICED, "end", "fields[0].multiValued"),
    ],
)
def test_the_advice_names_the_setting_at_fault(engine, manifest, answer, reason, setting):
    engine.api.answer = answer
    report = engine.run(manifest, {"k": "a-secret-value"})
    assert (report.reason, report.advice.setting) == (reason, setting)
    assert "--" not in report.advice.text
    assert ("paging.resume" in report.advice.text) <= (not manifest.get("paging", {}).get("resume"))


def test_a_run_that_lost_nothing_has_no_advice(engine):
    engine.api.answer = LIST
    expect(engine.run(paged()), status="complete", advice=None)


def test_a_lost_field_is_named(engine):
    engine.api.answer = lambda call: numbered(150)
    engine.run(single(fields=[{"name": "id"}, {"name": "title"}]))
    report = engine.run(single(fields=[{"name": "id"}, {"name": "title", "path": "name"}]))
    assert (report.reason, report.advice.setting) == ("field_lost", "fields[1].path")


def test_the_advice_on_held_rows_outlasts_its_run_and_follows_the_manifest(engine):
    engine.api.answer = lambda call: numbered(5)
    engine.run(single())
    assert status(engine)["heldAdvice"] is None
    engine.api.answer = lambda call: []
    for _ in range(3):
        report = engine.run(single())
        assert (report.held, report.advice.setting) == (5, "sweep.allowEmpty")
    engine.api.answer = lambda call: Answer({}, 404)
    engine.run(single())
    assert status(engine)["heldAdvice"] == report.advice
    engine.save(allowed := single(sweep={"allowEmpty": True}))
    assert "allowEmpty" not in status(engine)["heldAdvice"].text
    engine.api.answer = lambda call: []
    expect(engine.run(allowed), removed=5, held=0)
    assert status(engine)["heldAdvice"] is None


def test_confirming_a_hold_removes_no_more_when_the_api_has_gone_empty(engine):
    engine.api.answer = lambda call: numbered(1000)
    engine.run(single())
    engine.api.answer = lambda call: numbered(400)
    held = engine.run(single())
    assert (held.held, held.advice.setting) == (600, "sweep.maxFraction")
    engine.api.answer = lambda call: []
    report = engine.run(single(), force_held=held.run)
    expect(report, removed=600, records=400, held=400)
    assert report.advice.setting == "sweep.allowEmpty"
    assert "next walk agrees" not in report.message


@pytest.mark.parametrize(
    ("data", "cause", "setting"),
    [
        (b'{"data": [', "not valid JSON", None),
        (b'{"data": [{"id": "two"}]}', "JSON type string", None),
        (b'{"rows": [{"id": 2}]}', "nothing at the records path", "records"),
        (b'{"data": [{"n": 2}]}', "none had its id", "id"),
    ],
)
def test_a_refused_file_leaves_a_failed_report_and_changes_nothing(engine, data, cause, setting):
    source_id = engine.save({"name": "s", "file": True, "records": "data", "id": "id"})
    first = upload(engine.backend, source_id, "a.json", b'{"data": [{"id": 1}, {"n": 0}]}')
    assert (first.file, first.status, first.advice.setting) == ("a.json", "complete", "id")
    rows = engine.rows()
    with pytest.raises(Refused, match=cause) as refusal:
        upload(engine.backend, source_id, "b.json", data)
    report = runs.reports(engine.backend, source_id)[0]
    expect(report, status="failed", file="b.json", message=str(refusal.value), version=first.version)
    assert report.message.count("b.json") == 1
    assert (report.advice.setting, engine.rows(), engine.state().run) == (setting, rows, None)
