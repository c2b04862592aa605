"""From a project to plain sources, and {env:NAME}."""

import json
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from jsonschema import Draft202012Validator

from pagewalk.errors import Refused
from pagewalk.expressions.placeholders import Values
from pagewalk.http.requests import build
from pagewalk.sources.loading import read_source, read_sources
from pagewalk.sources.variables import fill

SCHEMA = Draft202012Validator(json.loads((Path(__file__).parents[2] / "manifest.schema.json").read_text()))
BASE = "https://a.example/v1"
BEARER = {"type": "bearer", "token": "{secret:t}"}
PAGED = {"request": {"params": {"page": "{page}"}}, "paging": {"mode": "page", "size": 50}}
GLUE = [{"type": "glue"}]


def expanded(defaults, entry, base=BASE):
    """The one source of a project, which the schema must accept too."""
    project = {"baseUrl": base, "defaults": defaults, "sources": [{"name": "s", **entry}]}
    (unsaved,) = read_sources(project)
    SCHEMA.validate(project)
    return unsaved.source


def problems(project):
    with pytest.raises(Refused) as refusal:
        read_sources(project)
    return refusal.value.problems


@pytest.mark.parametrize(
    ("base", "url", "whole"),
    [
        (BASE, "orders", f"{BASE}/orders"),
        (f"{BASE}/", "orders", f"{BASE}/orders"),
        (f"{BASE}/", "/orders/", f"{BASE}/orders/"),
        (BASE, "orders:search?to=https://b.example", f"{BASE}/orders:search?to=https://b.example"),
        (BASE, "?kind=a", f"{BASE}?kind=a"),
        (f"{BASE}/", None, f"{BASE}/"),
        (BASE, " HTTP://b.example/x", "HTTP://b.example/x"),
    ],
)
def test_a_url_is_appended_to_the_base(base, url, whole):
    assert expanded({}, {"request": {"url": url}} if url else {}, base).manifest.request.url == whole


def test_a_logins_url_and_a_later_calls_are_appended_too():
    login = {"type": "cookie", "request": {"url": "login"}}
    paging = {"mode": "cursor", "cursorPath": "next", "next": {"url": "more?c={cursor}"}}
    manifest = expanded({"auth": login}, {"paging": paging}).manifest
    assert (manifest.auth.login_url, manifest.later_request.url) == (f"{BASE}/login", f"{BASE}/more?c={{cursor}}")
    assert expanded({"auth": {"type": "oauth2", "tokenUrl": "t"}}, {}).manifest.auth.login_url == f"{BASE}/t"


@pytest.mark.parametrize(
    ("defaults", "own", "merged"),
    [
        (PAGED, {"paging": {"size": 10}}, {"paging": {"mode": "page", "size": 10}}),
        (PAGED, {"paging": {"mode": "PAGE"}}, {"paging": {"mode": "PAGE", "size": 50}}),
        (PAGED, {"paging": {"mode": "link"}, "request": {"params": None}}, {"paging": {"mode": "link"}}),
        ({"auth": BEARER}, {"auth": {"type": "none"}}, {"auth": {"type": "none"}}),
        ({"auth": BEARER}, {"auth": {"token": "{secret:u}"}}, {"auth": {"type": "bearer", "token": "{secret:u}"}}),
        ({"auth": BEARER}, {"auth": None}, {"auth": "absent"}),
        ({"exclude": ["a", "b"]}, {"exclude": ["c"]}, {"exclude": ["c"]}),
        ({"auth": BEARER, "id": "id", **PAGED}, {"file": True}, {"id": "id", "auth": "absent", "request": "absent"}),
    ],
)
def test_defaults_go_under_a_sources_own_keys(defaults, own, merged):
    manifest = expanded(defaults, own).manifest_object
    assert {key: manifest.get(key, "absent") for key in merged} == merged


def test_a_requests_members_are_merged_whatever_they_are_called():
    defaults = {"method": "POST", "headers": {"Accept": "a", "X-A": "1"}, "body": {"type": "a", "n": 1, "x": None}}
    own = {"headers": {"accept": "b", "x-a": None}, "body": {"type": "b", "y": None}}
    request = expanded({"request": defaults}, {"request": own}).manifest.request
    assert (request.headers, request.body) == ({"accept": "b"}, {"type": "b", "n": 1, "x": None, "y": None})


@pytest.mark.parametrize(
    ("default", "own"),
    [
        ({"params": {"status": "open", "n": 1}}, {"url": "x?status=closed"}),
        ({"params": "status=open&n=1"}, {"url": "x?st%61tus=closed"}),
        ({"url": "x?status=open&n=1"}, {"params": {"status": "closed"}}),
        ({"params": "status=open&n=1"}, {"params": {"status": "closed"}}),
        ({"params": {"status": "open", "n": 1}}, {"params": "status=closed"}),
    ],
)
def test_a_parameter_is_sent_once_however_each_side_writes_it(default, own):
    sent = build(expanded({"request": default}, {"request": own}).manifest.request, Values())
    assert sorted(parse_qsl(sent.url.partition("?")[2])) == [("n", "1"), ("status", "closed")]


def test_headers_are_merged_as_text_and_in_a_login_too():
    auth = {"type": "oauth2", "tokenUrl": "t", "extraHeaders": {"X-A": "1"}}
    own = {"auth": {"extraHeaders": {"x-a": "2"}}, "request": {"headers": "x-a: 2"}}
    manifest = expanded({"auth": auth, "request": {"headers": "X-A: 1, X-B: 1"}}, own).manifest
    assert (manifest.auth.extra_headers, manifest.request.headers) == ({"x-a": "2"}, {"x-a": "2", "X-B": "1"})


def test_a_default_secrets_arn_does_not_give_one_name_to_two_origins():
    other = {"name": "b", "request": {"url": "https://b.example"}}
    project = {"baseUrl": BASE, "defaults": {"auth": BEARER, "secretsArn": "dev/shop"}}
    assert [each.path for each in problems(project | {"sources": [{"name": "a"}, other]})] == ["defaults.secretsArn"]
    for mended in ({"auth": {"token": "{secret:b}"}}, {"auth": None}, {"secretsArn": "dev/b"}):
        assert len(read_sources(project | {"sources": [{"name": "a"}, other | mended]})) == 2


@pytest.mark.parametrize("form", ["flat", "object", "text"])
def test_an_entry_is_a_manifest_or_a_source_and_a_sources_keys_are_replaced_whole(form):
    manifest = {"request": {"url": "x"}}
    own = {"flat": manifest, "object": {"jsonApiManifest": manifest}, "text": {"jsonApiManifest": json.dumps(manifest)}}
    defaults = {"id": "id", "schedule": {"every": "PT1H"}, "destinations": GLUE}
    source = expanded(defaults, own[form] | {"schedule": {"cron": "0 1 * * *"}})
    assert source.manifest_object == {"name": "s", "id": "id", "request": {"url": f"{BASE}/x"}}
    assert (source.schedule.cron, len(source.destinations)) == ("0 1 * * *", 1)
    assert expanded(defaults, own[form] | {"destinations": None}).destinations == ()


def test_a_problem_is_told_once_at_the_place_where_it_was_written():
    sources = [{"name": "a"}, {"name": "b", "record": 7}, {"name": "c", "jsonApiManifest": {"record": 7}}, 7]
    project = {"baseUrl": BASE, "defaults": {"budget": {"callsPerDy": 1}}, "sources": sources}
    found = problems(project)
    paths = ["defaults.budget.callsPerDy", "sources[1].record", "sources[2].jsonApiManifest.record", "sources[3]"]
    assert [problem.path for problem in found] == paths
    assert 'in the source "b"' in found[1].message
    assert not SCHEMA.is_valid(project | {"sources": sources[:1]})


@pytest.mark.parametrize(
    ("project", "path"),
    [
        ({"baseURL": BASE, "sources": []}, "baseURL"),
        ({"defaults": {}}, "sources"),
        ({"sources": {"a": {}}}, "sources"),
        ({"sources": [{}] * 1001}, "sources"),
        ({"baseUrl": "a.example", "sources": []}, "baseUrl"),
        ({"baseUrl": f"{BASE}?key=1", "sources": []}, "baseUrl"),
        ({"baseUrl": "{env:SHOP}", "sources": []}, "baseUrl"),
        ({"sources": [{"name": "a", "request": {"url": "orders"}}]}, "sources[0].request.url"),
        ({"baseUrl": BASE, "sources": [{"name": "a"}, {"name": "a"}]}, "sources[1].name"),
        (
            {"baseUrl": BASE, "sources": [{"name": "a", "request": {"url": "https:/b.example"}}]},
            "sources[0].request.url",
        ),
        ({"baseUrl": BASE, "sources": [{}]}, "sources[0].name"),
        ({"defaults": {"id": "id"}, "sources": [{"name": "a", "catalogUrl": BASE}]}, "sources[0].catalogUrl"),
    ],
)
def test_a_bad_project_is_refused(project, path):
    assert {problem.path for problem in problems(project)} == {path}


@pytest.mark.parametrize(
    ("key", "own", "words"),
    [
        (None, {}, ["to itself"]),
        ("shop", {}, []),
        ("shop", {"callsPerDay": 1}, ["lowest limit"]),
        ("shop", {"callsPerDay": 1, "key": "own"}, []),
        ("shop", {"maxCallsPerRun": 1}, []),
    ],
)
def test_a_default_budget_that_does_not_do_what_it_seems_to_is_pointed_out(key, own, words):
    defaults, sources = {"budget": {"callsPerDay": 5, "key": key}}, [{"name": "a"}, {"name": "b", "budget": own}]
    notes = read_sources({"baseUrl": BASE, "defaults": defaults, "sources": sources})[0].notes
    assert all(word in note for word, note in zip(words, notes, strict=True))


def test_variables_are_filled_in_once_and_stay_text():
    environment = {"SHOP": "https://a.example/\r", "Q": '"{env:SHOP}', "N": "20"}
    text = '{"request": {"url": "${env:SHOP}/x", "params": {"q": "{env:Q}"}}}'
    request = {"url": "https://a.example/x", "params": {"q": '"{env:SHOP}'}}
    assert fill([{"jsonApiManifest": text}], environment).value == [{"jsonApiManifest": {"request": request}}]
    manifest = {"name": "s", "request": {"url": "{env:SHOP}"}, "budget": {"callsPerDay": "{env:N}"}}
    SCHEMA.validate(manifest)
    assert read_source(fill(manifest, environment).value).source.budget.calls_per_day == 20


def test_every_variable_that_is_unset_or_empty_is_named():
    with pytest.raises(Refused) as refusal:
        fill({"baseUrl": "{env:A}", "sources": [{"name": "x{env:B}"}]}, {"B": " "})
    said = "baseUrl: the environment variable A is not set\nsources[0].name: the environment variable B is empty"
    assert str(refusal.value) == said


@pytest.mark.parametrize(
    ("value", "environment"),
    [
        ({"auth": {"token": "{env:X}"}}, {}),
        ({"auth": {"password": "{env:X}"}}, {}),
        ({"request": {"headers": {"Authorization": "Bearer {env:X}"}}}, {}),
        ({"request": {"headers": {"X-Key": "{env:X}"}}}, {}),
        ({"request": {"headers": "Accept: a, Authorization: Bearer {env:X}"}}, {}),
        ({"request": {"params": {"apikey": {"value": "{env:X}"}}}}, {}),
        ({"request": {"params": "a=b&access_token={env:X}"}}, {}),
        ({"request": {"url": "x?key={env:X}"}}, {}),
        ({"request": {"url": "/bot{env:BOT_TOKEN}/x"}}, {"BOT_TOKEN": "Zq-value"}),
        ({"request": {"url": "{env:X}"}}, {"X": "https://a.example/?api_key=Zq-value"}),
        ({"request": {"body": '{"password": "{env:X}"}'}}, {}),
        ({"request": {"proxy": "http://{env:U}:{env:X}@p.example"}}, {"U": "me"}),
        ({"destinations": [{"url": "{env:X}"}]}, {"X": "postgresql://me:Zq-value@db/x"}),
        ({"description": "{env:PAGEWALK_SECRET_a}"}, {"PAGEWALK_SECRET_a": "Zq"}),
        ({"description": "{env:X}"}, {"X": "ghp_Zq0123456789abcdef"}),
        ({"request": {"headers": {"X-Thing": "{env:X}"}}}, {"X": "Bearer Zq-value"}),
        ({"jsonApiSecrets": {"a": "{env:X}"}}, {}),
    ],
)
def test_a_variable_is_refused_where_a_credential_belongs(value, environment):
    with pytest.raises(Refused, match="saved in the clear") as refusal:
        fill(value, {"X": "Zq-value"} | environment)
    assert "Zq" not in str(refusal.value)


@pytest.mark.parametrize(
    "value",
    [
        {"auth": {"clientId": "{env:CLIENT_ID}", "username": "{env:X}", "tokenUrl": "{env:AUTH_URL}/token"}},
        {"budget": {"key": "shop-{env:X}"}},
        {"request": {"headers": {"X-Tenant": "{env:X}"}, "url": "x?key={secret:k}&region={env:X}"}},
        {"request": {"proxy": "http://{env:X}:{secret:p}@{env:X}:3128"}},
        {"destinations": [{"url": "postgresql://{env:X}@{env:X}:5432/db"}]},
    ],
)
def test_a_variable_beside_a_credential_is_filled_in(value):
    environment = {"X": "staging", "CLIENT_ID": "a1b2c3d4e5", "AUTH_URL": "https://a.example"}
    assert "{env:" not in json.dumps(fill(value, environment).value)


def test_a_variable_that_nobody_filled_in_is_refused_even_in_a_body():
    manifest = {"name": "s", "request": {"url": BASE, "method": "POST", "body": {"a": ["{env:HOME}"]}}}
    for sent in (manifest, {"name": "s", "jsonApiManifest": json.dumps(manifest)}):
        with pytest.raises(Refused, match="only the command line"):
            read_source(sent)
