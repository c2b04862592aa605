import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from pagewalk.api.protocol import BASE
from pagewalk.console import scheduler, server
from pagewalk.console.scheduler import Scheduler
from pagewalk.console.server import Server
from pagewalk.errors import PagewalkError
from pagewalk.sources import state
from tests.support.api import numbered
from tests.support.rest import KEY, source, until


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"Key": KEY + "x"}, 401),
        ({"Key": "é"}, 401),
        ({"Key": KEY, "Host": "rebound.example"}, 403),
        ({"Key": KEY, "Host": "localhost.rebound.example"}, 403),
        ({"Key": KEY, "Origin": "http://127.0.0.1:1"}, 403),
        ({"Key": KEY, "Origin": "null"}, 403),
    ],
)
def test_a_stranger_is_turned_away(rest, headers, status):
    reply = rest.send("POST", BASE, json.dumps(source()), headers)
    assert (reply.status, rest("GET").json) == (status, [])
    assert "Access-Control-Allow-Origin" not in reply.headers


def test_the_console_itself_is_let_in(rest):
    assert rest("POST", "", source(), {"Origin": rest.url}).status == 200


def test_the_consoles_files_need_no_key_and_no_other_file_is_served(rest):
    page = rest.send("GET", "/")
    assert (page.status, page.headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    for reply in (page, rest("GET"), rest("GET", "/nothing/here/at/all")):
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert {rest.send("GET", path).status for path in ("/%2e%2e%2fserver.py", "//etc/passwd", "/%00")} == {404}


def test_a_body_may_come_in_chunks(rest):
    text = json.dumps(source()).encode()
    assert rest("POST", "", iter([text[:10], text[10:]])).json["name"] == "s"


def test_a_body_past_the_limit_is_refused(rest, monkeypatch):
    assert "larger than the limit of 1 MB" in rest("POST", "", b" " * 2**21).json["message"]
    monkeypatch.setattr(server, "MAX_BODY", 2**17)
    assert rest("POST", "/import", b" " * (2**17 + 1)).status == 413
    assert rest("POST", "/import", iter([b" " * 2**16] * 3)).status == 413


def test_a_taken_port_is_named(rest):
    with pytest.raises(PagewalkError, match="Choose another with --port"):
        Server(rest.server.server_address[1], KEY, rest.server.upstream)


def test_requests_at_once_do_not_mix_and_a_slow_one_blocks_no_other(rest, serve):
    release = Event()
    slow = serve(lambda call: release.wait(60) and numbered(2))
    with ThreadPoolExecutor(6) as pool:
        preview = pool.submit(rest, "POST", "/preview", source(slow.url))
        until(lambda: slow.calls)
        names = [f"s{number}" for number in range(30)]
        assert list(pool.map(lambda name: rest("POST", "", source(name=name)).json["name"], names)) == names
        assert not preview.done()
        release.set()
        assert preview.result().json["fetched"] == 2


def test_the_scheduler_runs_follows_and_delivers_while_another_source_hangs(rest, backend, serve):
    release = Event()
    slow, quick = serve(lambda call: release.wait(60) and []), serve(lambda call: numbered(2))
    turing = serve(lambda call: True)
    hung = rest.create(source(slow.url, "hung"))
    rest("GET", hung + "/indexAll")
    rest.create(source(quick.url, "parent", schedule={"every": "PT1H"}))
    destination = {"type": "turing", "url": turing.url, "key": "{secret:k}"}
    members = {"turSNSites": ["site"], "locale": "en", "destinations": [destination], "jsonApiSecrets": {"k": "key"}}
    child = rest.create(source(quick.url, "child", schedule={"after": "parent"}, **members))
    with Scheduler(backend, print):
        until(lambda: turing.calls and rest("GET", child).json["status"]["destinations"][0]["status"] == "current")
        assert (len(slow.calls), rest("GET", hung).json["status"]["run"]["status"]) == (1, "running")
        release.set()
        until(lambda: rest("GET", hung).json["status"]["lastRun"])


def test_deleting_a_source_mid_run_leaves_nothing(rest, backend, serve):
    release, home = Event(), backend.scratch.parent
    api = serve(lambda call: release.wait(60) and numbered(2))
    path = rest.create(source(api.url, schedule={"every": "PT1H"}, jsonApiSecrets={"k": "key"}))
    with Scheduler(backend, print):
        until(lambda: api.calls)
        assert (rest("DELETE", path).json, rest("GET", path + "/runs").status) == (True, 404)
        release.set()
        until(lambda: not list(backend.table.list(state.GROUP)))
    assert [*backend.blobs.list(""), *(home / "secrets").glob("*.json")] == []


def test_the_scheduler_outlives_a_fault(rest, backend, serve, monkeypatch):
    path, said = rest.create(source(serve(lambda call: numbered(1)).url, schedule={"every": "PT1H"})), []
    faults, owed = [OSError(28, "No space left on device")], scheduler.owed

    def failing_once(*args):
        if faults:
            raise faults.pop()
        return owed(*args)

    monkeypatch.setattr(scheduler, "owed", failing_once)
    monkeypatch.setattr(scheduler, "PAUSE_AFTER_FAULT", 0)
    with Scheduler(backend, said.append):
        until(lambda: rest("GET", path).json["status"]["records"])
    assert said[0] == "Error: No space left on device."
