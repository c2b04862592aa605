"""The forms that users write are brought to one."""

from datetime import UTC, datetime, timedelta

import pytest

from pagewalk.manifest.digest import digest
from pagewalk.manifest.loading import read_manifest

URL = "https://api.example.com/x"


def read(request=None, **rest):
    return read_manifest({"name": "s", "request": {"url": URL, **(request or {})}, **rest})


def test_defaults():
    manifest = read(fields=[{"name": "a.b"}], paging=None, auth={"type": "None"}, records="")
    assert (manifest.request.method, manifest.request.timeout, manifest.auth) == ("GET", 120, None)
    assert (manifest.paging.mode, manifest.paging.max_pages, manifest.budget.calls_per_day) == ("none", 10_000, 0)
    assert (manifest.records, manifest.id, manifest.fields[0].path, manifest.fields[0].type) == (
        "$",
        (),
        "a.b",
        "STRING",
    )


@pytest.mark.parametrize(("mode", "given", "start"), [("PAGE", None, 1), ("Offset", None, 0), ("page", 0, 0)])
def test_start_follows_the_mode(mode, given, start):
    paging = read({"params": "p={page}&o={offset}"}, paging={"mode": mode, "size": "50", "start": given}).paging
    assert (paging.mode, paging.start, paging.size) == (mode.lower(), start, 50)


@pytest.mark.parametrize(("given", "timeout", "concurrency"), [(0, 600, 32), (8, 8, 8), (30_000, 600, 32)])
def test_more_than_can_be_had_is_the_most(given, timeout, concurrency):
    manifest = read({"timeout": given}, paging={"concurrency": given})
    assert (manifest.request.timeout, manifest.paging.concurrency) == (timeout, concurrency)


def test_what_does_no_harm_is_accepted():
    assert read(version="2.1.0").version == "2.1.0"
    assert read(paging={"endStatus": 204}).paging.end_status == (204,)
    assert (
        read(auth={"type": "oauth2", "tokenUrl": URL, "extraBody": {"assertion": "{secret:a}"}}).auth.client_id is None
    )
    assert read_manifest({"name": "s", "file": True, "budget": {"callsPerDay": 5}}).file


def test_keywords_in_any_case_and_remarks_anywhere():
    manifest = read(
        {"method": "post", "bodyType": "FORM", "listFormat": "Comma", "description": "why"},
        auth={"type": "APIKEY", "name": "k", "value": "{secret:k}", "in": "Query"},
        fields=[{"name": "a", "type": "date", "role": "title", "description": "when"}],
        **{"$schema": "manifest.schema.json"},
    )
    request, field = manifest.request, manifest.fields[0]
    assert (request.method, request.body_type, request.list_format) == ("POST", "form", "comma")
    assert (manifest.auth.type, manifest.auth.where, field.type, field.role) == ("apiKey", "query", "DATE", "TITLE")


@pytest.mark.parametrize("name", ["x" * 100, "a/b", "...", "東京\u3000求人", "50% <b> 'off'", "👩\u200d💻"])
def test_names_are_any_printable_text(name):
    assert read(name=name).name == name


@pytest.mark.parametrize(
    ("written", "headers"),
    [
        ("a: b, c: d", {"a": "b", "c": "d"}),
        ("a:b,c:d,", {"a": "b", "c": "d"}),
        ("a: b\r\nc: d", {"a": "b", "c": "d"}),
        ("Accept: a/b, c/d;q=0.5, X: https://a, https://b", {"Accept": "a/b, c/d;q=0.5", "X": "https://a, https://b"}),
        ("Since: Mon, 02 Mar 2026 10:00:00 GMT", {"Since": "Mon, 02 Mar 2026 10:00:00 GMT"}),
        ("At: ${now?string['EEE, HH:mm']}, b: c", {"At": "${now?string['EEE, HH:mm']}", "b": "c"}),
        ("a: 1, a: 2", {"a": "1, 2"}),
        ("", {}),
        ({"a": 2, "b": True, "c": None}, {"a": "2", "b": "true"}),
    ],
)
def test_headers(written, headers):
    assert read({"headers": written}).request.headers == headers


@pytest.mark.parametrize(
    ("written", "params"),
    [
        ("?a=b&c=d=e&f", {"a": "b", "c": "d=e", "f": ""}),
        ("a=1&a=2", {"a": ["1", "2"]}),
        ("q=a%26b+c&t={now:HH'+&%41'}", {"q": "a&b c", "t": "{now:HH'+&%41'}"}),
        ({"a": 10**22, "b": [1, False], "c": {"value": "x"}}, {"a": str(10**22), "b": ["1", "false"], "c": "x"}),
        ({"filter": '{"a":{"b":1}}', "spaced": "{ size }"}, {"filter": '{"a":{"b":1}}', "spaced": "{ size }"}),
    ],
)
def test_params(written, params):
    assert {name: param.value for name, param in read({"params": written}).request.params.items()} == params


@pytest.mark.parametrize(
    ("body_type", "written", "body"),
    [
        (
            "json",
            '{"p": {page}, "t": ${now?long}, "s": "a {page}"}',
            {"p": "{page}", "t": "${now?long}", "s": "a {page}"},
        ),
        ("json", "{a: {size: 1}, b: null}", {"a": {"size": 1}, "b": None}),
        ("json", "", None),
        ("form", "a=1&b={page}", {"a": "1", "b": "{page}"}),
        ("raw", "{unknown} text", "{unknown} text"),
    ],
)
def test_bodies(body_type, written, body):
    assert read({"method": "POST", "bodyType": body_type, "body": written}).request.body == body


def test_times():
    changes = {"path": "at", "timezone": "Europe/Paris", "initial": "2026-03-01T09:00:00", "lookback": "pt90m"}
    changes = read(id="id", changes={**changes, "fullEvery": "P0D"}).changes
    assert changes.initial == datetime(2026, 3, 1, 8, tzinfo=UTC)
    assert (changes.lookback, changes.full_every) == (timedelta(minutes=90), None)


def test_replacement_names_groups_as_java_does():
    replace = read(idReplace={"pattern": r"(?<a>\d{4})-(\d{2})", "with": r"$2\$${a}"}).id_replace
    pattern, template = replace.compiled()
    assert pattern.sub(template, "2026-03") == "03$2026"


def test_digest_follows_what_shapes_the_walk():
    plain = digest(read())
    tuned = {"budget": {"callsPerDay": 1}, "sweep": {"allowEmpty": True}, "paging": {"maxPages": 1, "concurrency": 2}}
    assert digest(read({"timeout": 5, "method": "get"}, name="other", description="d", **tuned)) == plain
    changed = [read({"params": "a=1"}), read(id="id"), read(fields=[{"name": "a"}]), read(paging={"size": 2})]
    assert len({plain, *map(digest, changed)}) == 5


def test_a_copy_forgets_what_was_cached():
    manifest = read({"params": "p={page}"})
    assert manifest.uses("page")
    assert not manifest.model_copy(update={"request": read().request}).uses("page")
