import json
from dataclasses import replace
from urllib.parse import parse_qs

import pytest

from pagewalk.errors import CallFailed, Conflict, Refused
from pagewalk.preview import MAX_SHOWN, preview
from pagewalk.sources import registry
from pagewalk.sources.loading import read_source
from pagewalk.sources.lock import locked
from pagewalk.sources.source import UnsavedSource
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, paged, pages_of, single

TOTAL = {"totalPath": "total"}


def look(engine, manifest, answer=None, secrets=None, saved=None):
    engine.api.answer = answer or engine.api.answer
    stored = saved and registry.get(engine.backend.table, saved)
    return preview(engine.backend, UnsavedSource(read_source(manifest).source, secrets or {}), stored)


def said(result):
    return " ".join(f"{finding.level}: {finding.message}" for finding in result.findings)


def test_two_pages_count_against_the_budget_and_publish_nothing(engine):
    manifest = paged(paging=TOTAL, budget={"callsPerDay": 3})
    result = look(engine, manifest, pages_of(numbered(95)), saved=engine.save(manifest))
    assert [(page.url, page.items) for page in result.pages] == [(f"{URL}?page=1", 10), (f"{URL}?page=2", 10)]
    assert result.rows[0] == {"_id": "0", "id": 0, "title": "record 0"}
    assert (result.calls, result.fetched, result.findings) == (2, 20, [])
    assert json.loads(result.reply)["total"] == 95
    assert engine.rows() == {}
    assert "Only one page" in said(look(engine, manifest))
    assert "error: The day's 3 calls are spent" in said(look(engine, manifest))
    expect(engine.run(manifest), reason="budget", calls=0)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "412 calls."),
        ({"budget": {"callsPerDay": 250}}, "412 calls; at 250 a day that is 2 days; set paging.resume."),
        ({"budget": {"callsPerDay": 413}}, "412 calls; the day's budget has only 411 left."),
        ({"budget": {"callsPerMonth": 500}}, "412 calls; that is within the budget."),
        ({"budget": {"callsPerMinute": 60}}, "412 calls; at 60 a minute that is 7 minutes."),
        ({"paging": {"maxPages": 100, "resume": True}}, "412 calls; at 100 a run that is 5 runs."),
        ({"paging": {"maxRecords": 50}}, "5 calls."),
        ({"forEach": {"values": [1, 2, 3]}}, "1,236 calls, if all 3 items are like the first."),
    ],
)
def test_estimate(engine, keys, message):
    manifest = paged(**keys | {"paging": TOTAL | keys.get("paging", {})})
    assert look(engine, manifest, pages_of(numbered(4115))).estimate.message == message


def test_no_estimate_without_a_total(engine):
    assert look(engine, paged(), pages_of(numbered(95))).estimate.calls is None


@pytest.mark.parametrize(
    ("manifest", "answer", "finding"),
    [
        (paged(), lambda call: {"results": numbered(10)}, "warning: The second page repeats the first"),
        (paged(), lambda call: {"results": numbered(4)}, "warning: The second page repeats the first"),
        (paged(paging={"size": 50}), pages_of(numbered(95)), "warning: The server caps the size"),
        (paged(), pages_of(numbered(15) * 2), "warning: Ids repeat"),
        (single(records="r"), lambda call: {"r": numbered(2), "next": "?p=2"}, "warning: The reply has a next link"),
        (single(records="r"), lambda call: {"r": numbered(2), "has_more": True}, "has_more that there are more"),
        (paged(id="typo"), pages_of(numbered(95)), "error: 20 of 20 records have no id"),
        (paged(fields=[{"name": "typo"}]), pages_of(numbered(95)), "warning: The field 'typo' has no value"),
        (paged(fields=[{"name": "title", "type": "INT"}]), pages_of(numbered(95)), "'title' dropped 20"),
        (paged(), lambda call: Answer({"error": "no"}, 403), "error: The API answered 403"),
        (paged(), lambda call: Answer({}, 429, {"Retry-After": 600}), "error: No call is allowed until"),
    ],
)
def test_findings(engine, manifest, answer, finding):
    assert finding in said(look(engine, manifest, answer))


def test_a_wrong_records_path_still_shows_the_reply(engine):
    result = look(engine, paged(records="typo"), pages_of(numbered(95)))
    assert [(finding.level, finding.path) for finding in result.findings] == [("error", "records")]
    assert len(json.loads(result.reply)["results"]) == 10


def test_a_large_reply_is_cut_and_long_integers_are_not(engine):
    result = look(engine, single(), lambda call: [{"id": 10**25 + n, "text": "x" * 50_000} for n in range(100)])
    assert result.reply_cut
    assert json.loads(result.reply)[1]["id"] == 10**25 + 1
    assert len(result.model_dump_json()) < 2 * MAX_SHOWN


def test_secrets_are_masked_wherever_they_are_echoed(engine):
    manifest = single(request={"url": URL + "?k={secret:k}", "headers": {"X-Key": "{secret:k}"}})
    result = look(engine, manifest, lambda call: [{"id": 1, "self": call.target}], {"k": "s3/cr+t &=Zq"})
    assert "Zq" not in result.model_dump_json()
    assert result.pages[0].headers["X-Key"] == "(secret:k)"


def test_on_aws_a_slow_api_is_given_up_before_the_gateway_hangs_up(engine):
    class Silent:
        def send(self, request):
            engine.clock.sleep(request.timeout)
            raise CallFailed("timed out", passing=True)

    engine.backend, started = replace(engine.backend, preview_seconds=22, transport=Silent()), engine.clock.now()
    assert "error: The API gave no usable answer" in said(look(engine, single()))
    assert engine.clock.now() - started < 25


def test_a_rotated_refresh_token_is_kept_under_the_lease(engine):
    valid = ["refresh-token-0"]

    def answer(call):
        if call.path != "/token":
            return pages_of(numbered(25))(call)
        if parse_qs(call.body.decode())["refresh_token"] != valid[-1:]:
            return Answer({"error": "invalid_grant"}, 400)
        valid.append(f"refresh-token-{len(valid)}")
        return {"access_token": f"access-token-{len(valid)}", "refresh_token": valid[-1], "expires_in": 3600}

    grant = {"grantType": "refresh_token", "refreshToken": "{secret:r}", "tokenUrl": "https://api.test/token"}
    manifest, secrets = paged(auth={"type": "oauth2", **grant}), {"r": valid[0]}
    with pytest.raises(Refused, match="Save this source"):
        look(engine, manifest, answer, secrets)
    saved = engine.save(manifest, secrets)
    with locked(engine.backend, saved, None), pytest.raises(Conflict):
        look(engine, manifest, saved=saved)
    assert [page.token for page in look(engine, manifest, saved=saved).pages] == ["new", "cached"]
    calls = len(engine.api.calls)
    for keys, given in [({}, {"r": "another-account"}), ({"clientId": "mistyped"}, {})]:
        with pytest.raises(Refused, match="Save this source"):
            look(engine, paged(auth={"type": "oauth2", **grant, **keys}), secrets=given, saved=saved)
    assert len(engine.api.calls) == calls
    assert "credentials themselves were not tried" in said(look(engine, manifest, saved=saved))
    engine.clock.sleep(7200)
    expect(engine.run(manifest, secrets), status="complete", records=25)


@pytest.mark.parametrize(
    ("keys", "path"),
    [
        ({"expand": {"path": "line"}}, "expand.path"),
        ({"changes": {"path": "at"}}, "changes"),
        ({"expand": {"path": "lines"}}, None),
    ],
)
def test_a_setting_that_has_no_effect_is_pointed_at(engine, keys, path):
    records = [{"id": 1, "at": "2026-01-01T00:00:00Z", "lines": [{"n": 1}]}, {"id": 2, "at": "2026-01-01T00:00:00Z"}]
    findings = look(engine, single(**keys), lambda call: records).findings
    assert [finding.path for finding in findings if finding.level == "warning"] == ([path] if path else [])


def test_a_child_is_previewed_with_its_parents_first_record(engine):
    child = single(request={"url": URL + "/{item._id}"}, forEach={"source": "p"})
    engine.api.answer = lambda call: numbered(3)
    with pytest.raises(Refused, match="no such source"):
        look(engine, child)
    engine.run(single(name="p"))
    result = look(engine, child)
    assert (result.pages[0].url, result.estimate.calls) == (URL + "/0", 3)


@pytest.mark.parametrize(
    ("count", "paging", "message"),
    [
        (0, {}, "about 7 calls, if all are like the latest; that is within the budget."),
        (25, TOTAL, "about 21 calls, if all are like the latest; at 20 a day that is 2 days."),
        (70, TOTAL, "about 56 calls, if all are like the latest; at 20 a day that is 3 days."),
        (70, {}, "more than 14 calls, if all are like the latest. Set paging.totalPath"),
    ],
)
def test_windows_are_estimated_from_the_latest(engine, count, paging, message):
    windows = {"from": "2026-01-01", "step": "P10D"}
    manifest = paged(paging=paging | {"resultCap": 30}, windows=windows, budget={"callsPerDay": 20})
    manifest["request"]["params"] = {"days": "{window.start:MM-dd},{window.end:MM-dd}"}
    result = look(engine, manifest, pages_of(numbered(count)))
    assert engine.api.calls[0].query["days"] == "02-23,03-05"
    assert result.estimate.message.startswith(f"7 windows from 2026-01-01 to 2026-03-05: {message}")


def test_a_failed_call_is_shown_masked(engine):
    request = {"method": "POST", "url": URL + "?page={page}&k={secret:k}", "body": {"filter": "oops"}}
    first = {"results": numbered(10)}
    result = look(
        engine,
        paged(request=request),
        lambda call: first if call.query["page"] == "1" else Answer({}, 403),
        {"k": "key-Zq-key"},
    )
    failed = result.failed_call
    assert (failed.url, failed.body, failed.status) == (f"{URL}?page=2&k=(secret:k)", '{"filter":"oops"}', 403)
    assert len(result.pages) == 1


def test_a_failed_login_is_the_failed_call(engine):
    def dropped(call):
        raise CallFailed("It was dropped.")

    auth = {"type": "oauth2", "tokenUrl": "https://api.test/token", "clientSecret": "{secret:k}"}
    failed = look(engine, single(auth=auth), dropped, {"k": "key-Zq-key"}).failed_call
    assert (failed.url, failed.status) == (auth["tokenUrl"], None) and failed.body.endswith("=(secret:k)")


@pytest.mark.parametrize(
    ("manifest", "second"),
    [
        (paged(paging={"endStatus": 404}), Answer({}, 404)),
        (paged(), {"error": "It is shown among the pages."}),
        (paged("link"), None),
    ],
    ids=["the end", "answered", "never sent"],
)
def test_what_is_no_failed_call(engine, manifest, second):
    answers = [second, {"results": numbered(10), "link": "https://other.test/"}]
    assert look(engine, manifest, lambda call: answers.pop()).failed_call is None


SINCE = {"request": {"url": URL + "?since={offset.timestamp}"}, "changes": {"path": "at", "fullEvery": "P7D"}}
SYNC = {"request": {"url": URL, "params": {"sync": "{offset.token}"}}, "changes": {"tokenPath": "sync"}}
WINDOWS = {
    "request": {"url": URL + "?from={window.start}&to={window.end}"},
    "windows": {"from": "2026-02-01", "step": "P7D"},
    "changes": {"path": "at"},
}
EACH = SINCE | {"request": {"url": URL + "/{item.id}?since={offset.timestamp}"}, "forEach": {"values": [{"id": 1}]}}


def changed(call):
    is_asked = call.query.get("from", "") <= "2026-02-10" < call.query.get("to", "3000")
    return {"results": [{"id": 1, "at": "2026-02-10T00:00:00Z"}] * is_asked, "sync": "token-1"}


@pytest.mark.parametrize("keys", [SINCE, SYNC, WINDOWS, EACH], ids=["time", "token", "windows", "forEach"])
def test_a_saved_source_is_asked_what_its_next_run_asks(engine, keys):
    manifest, engine.api.answer = single(records="results", **keys), changed
    expect(engine.run(manifest), status="complete", records=1)
    at_first, before = engine.api.calls[0].target, engine.state().head
    engine.api.calls.clear()
    result = look(engine, manifest, lambda call: {"results": [], "sync": "token-2"}, saved=engine.save(manifest))
    assert [(finding.level, finding.path) for finding in result.findings] == [("note", "changes")]
    assert "The API sent none" in said(result) and result.estimate is None and engine.state().head == before
    engine.run(manifest)
    assert engine.api.calls[0].target == engine.api.calls[1].target != at_first


@pytest.mark.parametrize(("edit", "days"), [({"id": "at"}, 0), ({}, 8)], ids=["edited", "due"])
def test_a_preview_starts_from_the_beginning_when_the_next_run_would(engine, edit, days):
    manifest, engine.api.answer = single(records="results", **SINCE), changed
    engine.run(manifest)
    engine.clock.sleep(days * 86400)
    result = look(engine, manifest | edit, saved=engine.save(manifest))
    assert engine.api.calls[1].target == engine.api.calls[0].target
    assert "only for changes" not in said(result) and result.estimate.calls == 1


def test_changes_that_are_all_deletions_are_no_fault(engine):
    manifest, engine.api.answer = single(records="results", deleted={"path": "gone"}, **SYNC), changed
    engine.run(manifest)
    gone = {"results": [{"id": 1, "gone": True}], "sync": "token-2"}
    result = look(engine, manifest, lambda call: gone, saved=engine.save(manifest))
    assert [finding.level for finding in result.findings] == ["note"]


FIELDS = [{"name": "id"}, {"name": "a"}, {"name": "b"}, {"name": "title", "type": "INT"}]


@pytest.mark.parametrize(
    ("manifest", "answer", "paths"),
    [
        (paged(fields=FIELDS), None, ["fields[1].path", "fields[2].path", "fields[3].type"]),
        (paged(fields=[{"name": "id"}, {"name": "a", "mandatory": True}]), None, ["fields[1].path"]),
        (paged(paging={"totalPath": "typo", "cursorPath": "x"}), None, ["paging.cursorPath", "paging.totalPath"]),
        (paged(request={"url": URL + "?page={page}", "headers": {"Cookie": "a=b"}}), None, ["request.headers.Cookie"]),
        (paged(request={"url": URL + "?page={page}", "params": {"day": "{today}"}}), None, ["request.params.day"]),
        (paged(budget={"maxCallsPerRun": 1}), None, ["budget.maxCallsPerRun"]),
        (paged(), Answer({}, 401), ["auth"]),
        (paged(), Answer({}, 404), ["request.url"]),
    ],
)
def test_each_finding_names_its_own_setting(engine, manifest, answer, paths):
    result = look(engine, manifest, (lambda call: answer) if answer else pages_of(numbered(95)))
    assert [finding.path for finding in result.findings] == paths


@pytest.mark.parametrize("records", ["$", "", "typo", "total"])
@pytest.mark.parametrize("keys", [{}, {"id": []}, {"fields": [{"name": "n", "path": "results[].id"}]}])
def test_a_records_path_that_misses_the_list_is_the_one_finding(engine, records, keys):
    (finding,) = look(engine, paged(records=records, **keys), pages_of(numbered(95))).findings
    assert (finding.level, finding.path) == ("error", "records")
    assert finding.message.startswith("Choose the list") and "results (10)" in finding.message


def test_a_lone_record_with_a_list_in_it_is_no_envelope(engine):
    assert not look(engine, single(), lambda call: {"id": 1, "parts": numbered(2)}).failed


def test_the_types_fit_every_value_of_both_pages_uncut(engine):
    def record(n):
        late = n == 119
        return {
            "id": n,
            "price": 2.5 if late else 20,
            "big": 2**70 if late else 1,
            "mixed": True if late else 1,
            "at": "" if late else "2026-01-01T00:00:00Z",
            "later": False if late else None,
            "tags": [1, 2.5 if late else 2],
            "rows": [[1, "a"], [0.5 if late else 2, None]],
        }

    result = look(engine, paged(paging={"size": 60}), pages_of(list(map(record, range(200))), size=60))
    types = json.loads(result.reply_types)
    assert len(types["results"]) == len(json.loads(result.reply)["results"]) == 50
    assert types["total"] == "LONG"
    assert types["results"][0] == {
        "id": "LONG",
        "price": "DOUBLE",
        "big": "STRING",
        "mixed": "STRING",
        "at": "DATE",
        "later": "BOOL",
        "tags": ["DOUBLE", "DOUBLE"],
        "rows": [["DOUBLE", "STRING"]] * 2,
    }
