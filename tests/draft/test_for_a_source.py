"""A draft for a source that is already written, or half-written."""

import pytest

from pagewalk.draft import draft
from pagewalk.errors import CallFailed, Refused
from pagewalk.service import views
from pagewalk.sources import registry
from tests.draft.drafting import said
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, pages_of, single

KEY = "a-stored-key-Zq"
PASTED = URL + "?page=1"
BEARER = {"auth": {"type": "bearer", "token": "{secret:k}"}}
LOGIN = {"auth": {"type": "oauth2", "tokenUrl": "https://api.test/token", "clientSecret": "{secret:k}"}}
WAYS = {
    "auth": BEARER,
    "login": LOGIN,
    "header": {"request": {"url": URL, "headers": "X-Key: {secret:k}, X-Old: 1"}},
    "parameter": {"request": {"url": URL, "params": {"k": {"value": "{secret:k}"}}}},
    "url": {"request": {"url": URL + "?k={secret:k}"}},
}


def has_key(call):
    return KEY in f"{call.target} {call.headers} {call.body}"


def guarded(call):
    if call.path == "/token":
        return {"access_token": KEY + "-token"} if has_key(call) else Answer({}, 401)
    return pages_of(numbered(35))(call) | {"echo": str(call.headers)} if has_key(call) else Answer({}, 401)


def for_source(engine, manifest, text=PASTED, **members):
    return draft(engine.backend, text, source={"jsonApiManifest": manifest, **members})


@pytest.mark.parametrize("keys", WAYS.values(), ids=WAYS)
@pytest.mark.parametrize("is_stored", [True, False])
def test_its_credential_is_used_at_its_own_origin_and_never_shown(engine, keys, is_stored):
    engine.api.answer, manifest = guarded, single(**keys)
    members = {"id": engine.save(manifest, {"k": KEY})} if is_stored else {"jsonApiSecrets": {"k": KEY}}
    drafted = for_source(engine, manifest, **members)
    assert "Zq" not in drafted.model_dump_json()
    assert sum(call.path == "/token" for call in engine.api.calls) <= 1
    expect(engine.run(drafted.manifest, {"k": KEY}), status="complete", records=35)


@pytest.mark.parametrize("keys", WAYS.values(), ids=WAYS)
@pytest.mark.parametrize("is_stored", [True, False])
@pytest.mark.parametrize("text", ["https://other.test/list", "http://api.test/list", f"curl -k {URL}"])
def test_its_credential_goes_nowhere_new(engine, keys, is_stored, text):
    engine.api.answer, manifest = guarded, single(**keys)
    members = {"id": engine.save(manifest, {"k": KEY})} if is_stored else {"jsonApiSecrets": {"k": KEY}}
    with pytest.raises(CallFailed, match=r"401.*credentials were not used"):
        for_source(engine, manifest, text, **members)
    assert not any(map(has_key, engine.api.calls))


def test_a_stored_secret_does_not_follow_an_edited_url_or_a_pasted_placeholder(engine):
    engine.api.answer, other = guarded, "https://other.test/list"
    source_id = engine.save(single(**BEARER), {"k": KEY})
    for manifest, text in [(single(request={"url": other}, **BEARER), other), ({}, other + "/x{secret:k}")]:
        with pytest.raises(CallFailed):
            for_source(engine, manifest, text, id=source_id)
    assert not any(map(has_key, engine.api.calls))


def test_a_pasted_credential_wins_and_takes_no_name_that_stays_in_use(engine):
    engine.api.answer = pages_of(numbered(5))
    destinations = [{"type": "opensearch", "password": "{secret:token}"}]
    text = f"curl {URL} -H 'Authorization: Bearer pasted-one'"
    drafted = for_source(engine, single(**BEARER), text, jsonApiSecrets={"k": KEY}, destinations=destinations)
    assert not any(map(has_key, engine.api.calls))
    assert drafted.secrets == {"token2": "pasted-one"}
    assert "auth.token" in drafted.replaced


def test_only_what_a_draft_decides_is_replaced(engine):
    engine.api.answer = pages_of(numbered(35))
    kept = {
        "name": "mine",
        "budget": {"callsPerDay": 100},
        "sweep": {"maxFraction": 0.1},
        "forEach": {"values": [1]},
        "changes": {"path": "at"},
        "exclude": ["email"],
    }
    limits = {"maxPages": 7, "resume": True, "concurrency": 2}
    old = {
        "request": {"url": URL + "/{item}", "timeout": 5},
        "paging": {"mode": "cursor", "cursorPath": "c", **limits},
        "fields": [{"name": "a"}],
        "id": "id",
    }
    drafted = for_source(engine, kept | old)
    assert drafted.manifest.items() >= kept.items() and drafted.manifest["paging"].items() >= limits.items()
    assert drafted.manifest["request"]["timeout"] == 5
    assert drafted.replaced == ["request.url", "paging.mode", "paging.cursorPath", "fields"]
    assert "never uses {item}" in said(drafted) and "changes is set" in said(drafted)


def test_what_is_kept_and_cannot_be_saved_is_told(engine):
    engine.api.answer = pages_of(numbered(5))
    drafted = for_source(engine, single(windows={"from": "2026-01-01", "step": "P1D"}))
    assert "windows" in drafted.manifest and "expected {window.start} in the request" in said(drafted)


@pytest.mark.parametrize(
    "manifest",
    [
        None,
        "",
        "{name: '', request: {url: ''}}",
        {"request": {"url": "", "headers": {"": "{secret:"}, "params": 3}, "auth": {"type": "bearer"}, "paging": 1},
        {"request": {"url": ""}, "auth": {"type": "none"}, "file": True},
    ],
)
def test_a_half_written_source_is_no_obstacle(engine, manifest):
    engine.api.answer = pages_of(numbered(35))
    drafted = for_source(engine, manifest, name="")
    assert (drafted.manifest["name"], drafted.manifest["records"]) == ("api-test", "results")
    assert "request.url" not in drafted.replaced


@pytest.mark.parametrize("manifest", ["{budget: ", {"budget": {"callsPerDay": "few"}}])
def test_a_budget_that_cannot_be_read_stops_the_draft(engine, manifest):
    with pytest.raises(Refused, match=r"source\.jsonApiManifest"):
        for_source(engine, manifest)
    assert not engine.api.calls


def test_its_calls_count_against_the_budget(engine):
    engine.api.answer = pages_of(numbered(35))
    source_id = engine.save(manifest := single(budget={"callsPerDay": 2}))
    assert "calls are spent" in said(for_source(engine, manifest, id=source_id))
    with pytest.raises(CallFailed, match="calls are spent"):
        for_source(engine, manifest, id=source_id)
    day = views.budget(engine.backend, registry.get(engine.backend.table, source_id))["windows"][0]
    assert day["used"] == len(engine.api.calls) == 2


def test_an_unconfirmed_post_changes_only_the_request(engine):
    drafted = for_source(engine, single(records="r", fields=[{"name": "a"}]), f"curl {URL}/new -d a=1")
    assert drafted.needs_confirmation and drafted.replaced == ["request.url"]


def test_a_spent_budget_holds_at_a_host_that_an_item_makes(engine):
    engine.api.answer = lambda call: numbered(3)
    keys = {"forEach": {"values": ["eu", "us"]}, "budget": {"callsPerDay": 2}}
    manifest = single(request={"url": "https://{item}.api.test/list"}, **keys)
    engine.run(manifest)
    with pytest.raises(CallFailed, match="spent"):
        for_source(engine, manifest, "https://eu.api.test/list", id=engine.state().id)
    assert len(engine.api.calls) == 2


def test_no_call_goes_around_the_proxy_of_a_source_that_lacks_its_secret(engine):
    manifest = single(request={"url": URL, "proxy": "http://proxy.test:3128"}, **BEARER)
    with pytest.raises(Refused, match="has a proxy and the secret k has no value"):
        for_source(engine, manifest)
    assert engine.api.calls == []


def test_what_a_draft_adds_to_a_saved_source_is_listed_too(engine):
    engine.api.answer = lambda call: numbered(30)
    manifest = {"name": "s", "request": {"url": URL}}
    drafted = for_source(engine, manifest, URL, id=engine.save(manifest))
    assert "id" in drafted.replaced
    assert "flatten" not in drafted.manifest
    assert for_source(engine, manifest, URL).replaced == []


def test_the_users_id_and_fields_stay_while_it_is_the_same_list(engine):
    engine.api.answer = lambda call: numbered(30)
    own = {"id": "title", "fields": [{"name": "title", "facet": True}]}
    manifest = {"name": "s", "request": {"url": URL}, **own}
    assert for_source(engine, manifest, URL + "?all=1").manifest.items() >= own.items()
    assert {"id", "fields"} <= set(for_source(engine, manifest, URL + "/other").replaced)
