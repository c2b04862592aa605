import json
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from pagewalk.api import app, data, resolver
from pagewalk.api.protocol import BASE
from pagewalk.run.worker import run_now
from pagewalk.service import records, views
from tests.support.api import Answer, numbered
from tests.support.files import gzipped
from tests.support.rest import keyed, source

SECRET = "hush-Zq9"


def harvested(rest, backend, url, **manifest):
    path = rest.create(source(url, manifest=manifest))
    run_now(backend, path[1:])
    return path


def pages(rest, path, member):
    found, cursor = [], ""
    while cursor is not None:
        page = rest("GET", f"{path}&cursor={cursor}").json
        found.append(page[member])
        cursor = page["next"]
    return found


def test_the_life_of_a_source_as_dumonts_clients_see_it(rest):
    sent = keyed(jsonApiSecrets={"k": SECRET}, leva=3, migrationState="x")
    sent |= {key: json.dumps(sent[key]) for key in ("jsonApiManifest", "jsonApiSecrets")}
    saved = rest("POST", "", sent).json
    path = "/" + saved["id"]
    assert (saved["jsonApiManifest"], saved["secretNames"]) == (sent["jsonApiManifest"], ["k"])
    assert rest("POST", "", sent).status == 409
    assert rest("PUT", path, saved | {"description": "new"}).json["secretNames"] == ["k"]
    assert rest("GET").json == rest("GET", "?name=s").json == [rest("GET", path).json]
    assert rest("GET", "?name=other").json == []
    (exported,) = rest("GET", "/export").json
    assert exported["jsonApiManifest"] == json.loads(sent["jsonApiManifest"])
    assert not {"id", "jsonApiSecrets", "authHeaderValue"} & exported.keys()
    assert SECRET not in str([saved, exported])
    run = rest("GET", path + "/indexAll").json["run"]
    assert rest("POST", path + "/indexAll?force=true").json == {"run": run}
    assert rest("GET", f"{path}/runs/{run}").json == rest("GET", path + "/runs").json[0]
    assert rest("POST", path + "/cancel").json == {"cancelled": True}
    assert rest("DELETE", path).json is True
    assert [rest(method, path, sent).status for method in ("GET", "PUT", "DELETE")] == [404] * 3


def test_a_start_that_cannot_be_what_was_asked_is_a_conflict(rest):
    path = rest.create(source())
    assert rest("POST", path + "/indexAll?forceHeld=another").status == 409
    assert rest("POST", path + "/indexAll").status == 200
    assert rest("POST", path + "/indexAll?full=true").status == 409


def test_if_match_refuses_to_overwrite_a_save_that_was_not_seen(rest):
    path = rest.create(source())
    seen = {"If-Match": rest("GET", path).json["revision"]}
    assert [rest("PUT", path, source(description=text), seen).status for text in "ab"] == [200, 409]


def test_null_removes_a_secret_unless_it_is_needed(rest):
    path = rest.create(keyed(jsonApiSecrets={"k": "1", "spare": "2"}))
    assert rest("PUT", path, keyed(jsonApiSecrets={"spare": None})).json["secretNames"] == ["k"]
    assert rest("PUT", path, keyed(jsonApiSecrets={"k": None})).status == 400


@pytest.mark.parametrize("path", ["", "/check", "/preview", "/import", "/draft", "/parse"])
@pytest.mark.parametrize(
    "body",
    [
        keyed(jsonApiSecrets={"k": [SECRET]}),
        keyed(jsonApiSecrets=f'{{"k": "{SECRET}'),
        keyed(jsonApiSecrets=SECRET),
        keyed(authHeaderValue={"a": SECRET}),
        source(manifest={"auth": {"type": "bearer", "token": SECRET}}),
        {"text": [SECRET], "readOnly": SECRET},
        f'{{"jsonApiSecrets": {{"k": {SECRET}}}}}'.encode(),
        f'"{SECRET}"'.encode(),
        b"\xff" + SECRET.encode(),
    ],
)
def test_a_refusal_never_repeats_a_secret(rest, path, body):
    reply = rest("POST", path, body)
    assert (reply.status, SECRET.encode() in reply.body) == (400, False)
    assert reply.json["message"] and reply.json["problems"]


def test_a_fault_is_a_500_that_repeats_no_value(rest, monkeypatch, caplog):
    monkeypatch.setattr(views, "every", lambda backend: int(SECRET))
    reply = rest("GET")
    assert (reply.status, "ValueError" in caplog.text) == (500, True)
    assert SECRET not in caplog.text + reply.body.decode()


def test_import_reads_a_file_as_people_save_it(rest):
    typed = "\ufeff[ // ours\r\n" + json.dumps(source(name="é"), ensure_ascii=False) + ",\r\n]"
    assert rest("POST", "/import", file=("p.json", typed.encode())).json[0]["outcome"] == "created"
    assert rest("POST", "/import", [source(name="é")]).json[0]["outcome"] == "unchanged"
    for kind in ("multipart/form-data", "multipart/form-data; boundary=b"):
        assert rest("POST", "/import", b"--b\r\nbroken", {"Content-Type": kind}).status == 400


def test_check_refuses_what_a_save_would_and_gives_the_next_times(rest):
    path = rest.create(keyed(jsonApiSecrets={"k": "1"}))
    checked = rest("POST", "/check", keyed(id=path[1:], schedule={"cron": "0 9 * * *", "timezone": "Asia/Tokyo"})).json
    assert [time[10:] for time in checked["schedule"]["next"]] == ["T00:00:00Z"] * 3
    assert rest("POST", "/check", keyed(name="new")).json["problems"][0]["path"].startswith("request.headers")
    assert rest("POST", "/check", source()).status == 409
    assert len(rest("GET").json) == 1


def test_parse_keeps_every_digit(rest):
    assert rest("POST", "/parse", {"text": f"{{a: {10**30},}}"}).json == {"value": {"a": 10**30}}
    assert rest("POST", "/parse", {"text": "NaN"}).status == 400


def test_preview_uses_stored_secrets_only_where_they_already_go(rest, serve):
    api, other = serve(lambda call: numbered(2)), serve(lambda call: [])
    source_id = rest.create(keyed(api.url, jsonApiSecrets={"k": SECRET}))[1:]
    reply = rest("POST", "/preview", keyed(api.url, id=source_id))
    assert (reply.json["fetched"], api.calls[0].headers["X-Key"], SECRET.encode() in reply.body) == (2, SECRET, False)
    assert (rest("POST", "/preview", keyed(other.url, id=source_id)).status, other.calls) == (400, [])


def test_draft_gives_a_manifest_or_says_that_the_api_failed(rest, serve):
    api = serve(lambda call: {"jobs": numbered(3)} if call.path == "/jobs" else Answer({}, 404))
    assert rest("POST", "/draft", {"text": api.url + "/jobs"}).json["manifest"]["records"] == "jobs"
    assert rest("POST", "/draft", {"text": api.url + "/gone"}).status == 424


def test_a_cursor_stays_on_its_version(rest, backend, serve):
    rows = numbered(5)
    path = harvested(rest, backend, serve(lambda call: rows).url, fields=[{"name": "title", "facet": True}])
    first = rest("GET", path + "/records?limit=2").json
    assert (first["total"], first["columns"][0]["name"], len(first["facets"]["title"])) == (5, "title", 5)
    del rows[:3]
    run_now(backend, path[1:])
    others = rest("GET", f"{path}/records?cursor={first['next']}").json
    assert (sorted(row["_id"] for row in first["records"] + others["records"]), others["next"]) == (list("01234"), None)
    assert rest("GET", path + "/records").json["total"] == 2


def test_a_page_ends_at_its_size_in_bytes_but_holds_at_least_one(rest, backend, serve, monkeypatch):
    path = harvested(rest, backend, serve(lambda call: numbered(3)).url)
    monkeypatch.setattr(records, "PAGE_BYTES", 10)
    for member in ("records", "changes"):
        assert [len(page) for page in pages(rest, f"{path}/{member}?limit=50", member)] == [1, 1, 1]


def test_changes_are_the_last_runs_or_all_since_a_run(rest, backend, serve):
    rows = numbered(3)
    path = harvested(rest, backend, serve(lambda call: rows).url)
    first = rest("GET", path + "/runs").json[0]["run"]

    def changes(query=""):
        found = pages(rest, f"{path}/changes?limit=1{query}", "changes")
        return [(change["op"], change["_id"]) for page in found for change in page]

    rows += numbered(2, 3)
    run_now(backend, path[1:])
    del rows[0]
    run_now(backend, path[1:])
    assert changes() == [("removed", "0")]
    assert changes(f"&since={first}") == [("added", "3"), ("added", "4"), ("removed", "0")]
    run_now(backend, path[1:])
    assert changes() == []
    assert rest("GET", path + "/changes?since=nothing").status == 404


@pytest.mark.parametrize("query", ["cursor=x", "cursor=1-2-3-4", f"cursor=1-{10**30}", "limit=0", "limit=many"])
def test_bad_paging_is_refused_by_name(rest, query):
    reply = rest("GET", f"{rest.create(source())}/records?{query}")
    assert (reply.status, reply.json["problems"][0]["path"]) == (400, query.partition("=")[0])


def test_a_source_that_has_not_run_has_empty_pages(rest):
    path = rest.create(source())
    assert rest("GET", path + "/records").json["records"] == rest("GET", path + "/changes").json["changes"] == []
    assert rest("GET", path + "/download").status == 404


@pytest.mark.parametrize(("format", "start"), [("csv", b"_id,"), ("jsonl", b'{"_id"'), ("parquet", b"PAR1")])
def test_a_download_is_inline_if_small_or_a_link_that_needs_no_key(rest, backend, serve, monkeypatch, format, start):
    path = harvested(rest, backend, serve(lambda call: [{"id": "é"}]).url) + f"/download?format={format}"
    inline = rest("GET", path)
    assert (inline.status, inline.body[: len(start)]) == (200, start)
    monkeypatch.setattr(data, "INLINE_BYTES", 10)
    redirect = rest("GET", path)
    assert redirect.status == 303
    for link in (redirect.headers["Location"], rest("GET", path + "&link=true").json["url"]):
        followed = rest.send("GET", link)
        assert followed.body == inline.body and followed.headers["Content-Disposition"].endswith(f"s.{format}")
    assert rest.send("GET", "/download/guess").status == 404


def test_a_file_source_takes_files_and_an_api_source_does_not(rest):
    path = rest.create({"name": "f", "file": True})
    assert rest("POST", path + "/files", file=("é.json", b"[{a: 1}]")).json["added"] == 1
    assert rest("GET", path + "/records").json["records"][0]["_file"] == "é.json"
    assert rest("POST", path + "/files", file=("b.json", b"[{a: 'x'}]")).status == 400
    assert rest("POST", path + "/files", [{"a": 1}]).status == rest("GET", path + "/indexAll").status == 400
    assert rest("POST", rest.create(source()) + "/files", file=("a.json", b"[]")).status == 400


def test_json_lines_are_known_by_their_ending_or_their_content_type(rest):
    path, lines = rest.create({"name": "f", "file": True}) + "/files", b'{"a": 1}\n{"a": 2}\n'
    for file in (("a.jsonl.gz", gzipped(lines)), ("export", lines, "application/x-ndjson")):
        assert rest("POST", path, file=file).json["added"] == 2


def test_a_reply_too_large_for_lambda_goes_through_a_link(rest, backend, monkeypatch):
    rest.create(source())
    monkeypatch.setattr(resolver, "MAX_REPLY_BYTES", 100)
    event = {"httpMethod": "GET", "path": BASE, "requestContext": {}}
    context = SimpleNamespace(get_remaining_time_in_millis=lambda: 29_000)
    reply = app.create(backend, behind_gateway=True).resolve(event, context)
    assert reply["statusCode"] == 303
    assert rest.send("GET", reply["multiValueHeaders"]["Location"][0]).json == rest("GET").json


def test_an_export_warns_in_a_header_of_credentials_that_are_written_out(rest):
    assert "Pagewalk-Warning" not in rest("GET", "/export").headers
    for n in range(10):
        rest.create(source(name=f"東京 {n}", manifest={"request": {"url": "http://127.0.0.1:1/x?api_key=a7Zq9x"}}))
    assert "'東京 7' and 2 more." in unquote(rest("GET", "/export").headers["Pagewalk-Warning"])
