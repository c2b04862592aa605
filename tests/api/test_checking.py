"""What the routes say of a source that is still being written."""

import json
from urllib.parse import unquote

import pytest

from pagewalk.console.upstream import LocalApi
from pagewalk.service import saving
from tests.support.api import numbered
from tests.support.engine import URL, pages_of, single
from tests.support.rest import Rest, keyed, source

WEEKLY = {"every": "P7D"}


@pytest.fixture
def rest(engine):
    """The clock stands at 09:00 on 4 March."""
    engine.api.answer = lambda call: numbered(1)
    served = Rest(LocalApi(engine.backend))
    yield served
    served.close()


def scheduled(schedule, manifest=None, **members):
    return {"name": "s", "jsonApiManifest": manifest or single(), "schedule": schedule, **members}


def when(rest, body):
    """The same from both routes."""
    whole = rest("POST", "/check", body).json["schedule"]
    alone = {key: body[key] for key in ("id", "schedule", "enabled") if key in body}
    assert rest("POST", "/check/schedule", alone).json == whole
    return whole["atOnce"], [time[5:16] for time in whole["next"]]


def test_a_schedule_is_told_as_it_will_happen(rest, engine):
    assert when(rest, scheduled(WEEKLY)) == (True, ["03-11T09:00", "03-18T09:00", "03-25T09:00"])
    assert when(rest, scheduled(None)) == (False, ["03-05T09:00", "03-06T09:00", "03-07T09:00"])
    assert when(rest, scheduled(WEEKLY, enabled=False)) == when(rest, scheduled("manual")) == (False, [])
    engine.run(scheduled(WEEKLY))
    engine.clock.sleep(86400)
    saved = {"id": engine.state().id}
    assert when(rest, scheduled(WEEKLY, **saved)) == (False, ["03-11T09:00", "03-18T09:00", "03-25T09:00"])
    changed = scheduled({"every": "P1D"}, **saved)
    assert when(rest, changed) == (False, ["03-06T09:00", "03-07T09:00", "03-08T09:00"])
    assert rest("PUT", "/" + saved["id"], changed).json["status"]["nextRun"] == "2026-03-06T09:00:00Z"


def test_a_schedule_waits_for_calls_that_are_spent(rest, engine):
    engine.run(body := scheduled({"every": "PT1H"}, single(budget={"callsPerDay": 1})))
    assert when(rest, body | {"id": engine.state().id}) == (False, ["03-05T00:00", "03-05T01:00", "03-05T02:00"])


@pytest.mark.parametrize(("schedule", "path"), [({"cron": "x"}, "schedule.cron"), ({"after": "no"}, "schedule.after")])
def test_a_bad_schedule_is_refused_by_its_key(rest, schedule, path):
    reply = rest("POST", "/check/schedule", {"schedule": schedule})
    assert (reply.status, reply.json["problems"][0]["path"]) == (400, path)


@pytest.mark.parametrize("zone", ["america/new_york", " America/New_York ", "AMERICA/NEW_YORK"])
def test_a_zone_is_read_in_any_case(rest, zone):
    assert when(rest, scheduled({"cron": "0 12 * * *", "timezone": zone}))[1][0] == "03-04T17:00"
    dated = single(fields=[{"name": "at", "type": "DATE", "timezone": zone}])
    assert rest("POST", "/check", dated).status == 200


def test_a_parent_that_does_not_exist_gets_a_warning(rest):
    child = single(request={"url": URL + "/{item.id}"}, forEach={"source": "p"})
    (warning,) = rest("POST", "/check", child).json["warnings"]
    assert "forEach.source names 'p'" in warning
    rest.create(source(name="p"))
    assert rest("POST", "/check", child).json["warnings"] == []


def test_spaces_around_names_are_dropped(rest):
    parent = rest.create(source(name=" p "))
    manifest = single(
        request={"url": URL + "/{item.id}", "headers": {"X-Key ": "{secret:k}"}}, forEach={"source": "p "}
    )
    text = f"// mine\n{json.dumps(manifest)}"
    child = rest("GET", rest.create(scheduled({"after": "p "}, text, jsonApiSecrets={"k ": "value"}))).json
    assert (child["schedule"], child["secretNames"]) == ({"after": "p"}, ["k"])
    assert child["jsonApiManifest"] == text.replace('"p "', '"p"')
    assert rest("GET", parent).json["name"] == "p"
    assert rest("POST", "", source(name="p ")).status == 409
    assert "followed by" in rest("DELETE", parent).json["message"]


def test_a_name_that_was_stored_with_spaces_keeps_them(rest, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(saving, "trimmed", lambda table, unsaved: unsaved)
        old = rest.create(source(name="p "))
    assert rest("PUT", old, source(name="p ", description="new")).json["name"] == "p "
    assert rest("POST", "/import", [source(name="p ")]).json[0]["id"] == old[1:]
    assert rest("GET", rest.create(scheduled({"after": "p "}))).json["schedule"] == {"after": "p "}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"budget": {},\n "budget": {}}', "line 1, column 2 and line 2, column 2"),
        ('{"budget": {},\n "b\\u0075dget": {}}', "line 1, column 2 and line 2, column 2"),
        ('{"a": 1\n "b": 2}', "line 2, column 2: expected a comma"),
        ('{"from":\n {offset}}', 'needs quotes, as in "{offset}". One that is a whole string'),
        ('{"since": ${now?long}}', 'as in "{now}"'),
        ('{"key": {secret:k}}', 'as in "{secret:NAME}"'),
    ],
)
def test_a_fault_in_text_is_placed(rest, text, said):
    for reply in (rest("POST", "/parse", {"text": text}), rest("POST", "/check", scheduled("manual", text))):
        assert reply.status == 400 and said in reply.json["message"]


@pytest.mark.parametrize(
    "request_",
    [
        {"headers": {"Authorization": "Bearer abcdef123456"}},
        {"headers": {"Cookie": "sid=abcdef123456"}},
        {"headers": "X-Api-Key: abcdef123456"},
        {"url": URL + "?access_token=abcdef123456"},
    ],
)
def test_an_export_names_a_source_with_a_token_written_out(rest, request_):
    rest.create(single(name="open", request={"url": URL, **request_}))
    rest.create(keyed(jsonApiSecrets={"k": "value"}))
    assert "written out in 'open'." in unquote(rest("GET", "/export").headers["Pagewalk-Warning"])


def test_an_export_goes_into_an_empty_store_and_waits_for_its_secrets(rest):
    path = rest.create(keyed(jsonApiSecrets={"k": "value"}))
    exported = rest("GET", "/export").json
    rest("DELETE", path)
    (imported,) = rest("POST", "/import", exported).json
    assert (imported["outcome"], imported["missingSecrets"]) == ("created", ["k"])


def test_a_draft_for_a_source_names_what_it_replaces(rest, engine):
    engine.api.answer = pages_of(numbered(35))
    body = scheduled("manual", single(records="old", budget={"callsPerDay": 50}))
    drafted = rest("POST", "/draft", {"text": URL, "source": body}).json
    assert (drafted["replaced"], drafted["manifest"]["budget"]) == (["records"], {"callsPerDay": 50})
