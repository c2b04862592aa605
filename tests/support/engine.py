"""The real engine with a clock that only moves when told, and an API that is a function."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import urlsplit

from pagewalk.backends.local import open_backend
from pagewalk.clock import Clock
from pagewalk.dataset import log, read, versions
from pagewalk.http.wire import HttpResponse
from pagewalk.run import worker
from pagewalk.service import history, saving
from pagewalk.sources import registry, state
from pagewalk.sources.loading import read_source
from pagewalk.sources.run_state import RunOptions
from pagewalk.sources.source import UnsavedSource
from tests.support.api import Answer, Call

URL = "https://api.test/list"


class ManualClock(Clock):
    def __init__(self, start=None):
        self.time = start or datetime(2026, 3, 4, 9, tzinfo=UTC).timestamp()

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += max(seconds, 0)


class Scripted:
    """A transport that answers with `answer(call)`, as tests.support.api.Api does over a socket."""

    def __init__(self, answer=None):
        self.answer = answer
        self.calls = []

    def send(self, request):
        url = urlsplit(request.url)
        self.calls.append(call := Call(request.method, f"{url.path}?{url.query}", request.headers, request.body))
        given = self.answer(call)
        given = given if isinstance(given, Answer) else Answer(given)
        body = given.body if isinstance(given.body, bytes) else json.dumps(given.body).encode()
        return HttpResponse(given.status, {name.lower(): str(value) for name, value in given.headers.items()}, body)


class Engine:
    def __init__(self, home):
        self.clock, self.api = ManualClock(), Scripted()
        self.backend = replace(open_backend(home), clock=self.clock, transport=self.api)

    def save(self, source, secrets=None):
        return saving.put(self.backend, UnsavedSource(read_source(source).source, secrets or {})).stored.id

    def run(self, source, secrets=None, force=False, force_held=None, full=False, **options):
        asked = RunOptions(force, force_held, full)
        return worker.run_now(self.backend, self.save(source, secrets), asked, **options)

    def restore(self, run, name="s"):
        history.restore(self.backend, source_id := self.state(name).id, run)
        return worker.work(self.backend, source_id)

    def forget(self, name="s"):
        history.forget(self.backend, source_id := self.state(name).id)
        return worker.work(self.backend, source_id)

    def state(self, name="s"):
        return state.load(self.backend.table, registry.id_of(self.backend.table, name))

    def version(self, name="s"):
        found = self.state(name)
        return versions.get(self.backend.table, found.id, found.head.version) if found.head.version else None

    def rows(self, name="s"):
        version = self.version(name)
        return {row["_id"]: row for row in read.rows(self.backend, version)} if version else {}

    def ids(self, name="s"):
        return sorted(map(int, self.rows(name)))

    def changes(self, name="s"):
        return sorted((change["op"], change["_id"]) for change in log.changes(self.backend, self.version(name)))


def single(**rest):
    return {"name": "s", "request": {"url": URL}, "id": "id", **rest}


def paged(mode="page", paging=None, **rest):
    query = {"page": "?page={page}", "offset": "?offset={offset}", "cursor": "?cursor={cursor}", "link": ""}[mode]
    paths = {"cursor": {"cursorPath": "next"}, "link": {"nextPath": "link"}}.get(mode, {})
    paging = {"mode": mode, "size": 10, **paths, **(paging or {})}
    return single(**{"request": {"url": URL + query}, "paging": paging, "records": "results", **rest})


def pages_of(records, size=10, total=True):
    """An honest API that answers in every paging mode."""

    def answer(call):
        query = call.query
        start = (
            (int(query["page"]) - 1) * size if "page" in query else int(query.get("offset") or query.get("cursor") or 0)
        )
        following = start + size if start + size < len(records) else None
        link = following and f"?cursor={following}"
        reply = {"results": records[start : start + size], "next": following, "link": link}
        return reply | {"total": len(records)} if total else reply

    return answer


def expect(report, **wanted):
    assert {key: getattr(report, key) for key in wanted} == wanted, report
