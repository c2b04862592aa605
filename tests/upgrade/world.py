"""Sources in every state that an upgrade must keep, and the API that they read. Any release can load this file."""

from dataclasses import replace

from tests.support.api import Answer, numbered
from tests.support.engine import URL, Engine, ManualClock, Scripted, paged, pages_of, single

KEY = "key-0123456789"
TURING = "https://turing.test"
FILE = b'[{"n": 1, "tags": ["a"]}, {"n": 1, "tags": ["a"]}, {"n": 2.5, "owner": {"name": null}}]'


def at(path):
    return {"url": f"{URL}/{path}"}


SOURCES = {
    "changes": single(
        request=at("changes?since={offset.timestamp}"),
        auth={"type": "bearer", "token": "{secret:key}"},
        changes={"path": "at"},
        budget={"callsPerMonth": 2},
    ),
    "suspended": paged("cursor", {"resume": True}, budget={"maxCallsPerRun": 4}),
    "parked": paged(request=at("parked?page={page}"), paging={"totalPath": "total"}, fields=[{"name": "title"}]),
    "held": single(request=at("held")),
    "parent": single(request=at("parent")),
    "child": single(request=at("child/{item.id}"), forEach={"source": "parent", "onlyChanged": True}),
    "delivered": single(request=at("delivered")),
    "files": {"file": True},
}


def source(name):
    delivery = {"destinations": [{"type": "turing", "url": TURING, "key": "{secret:key}"}]}
    rest = {"locale": "en_US", "turSNSites": ["a"], **delivery} if name == "delivered" else {}
    return {"name": name, "schedule": "manual", "jsonApiManifest": {**SOURCES[name], "name": name}, **rest}


class World(Engine):
    def __init__(self, backend, start=None):
        self.clock, self.api = ManualClock(start), Scripted(self.answer)
        self.backend = replace(backend, clock=self.clock, transport=self.api)
        self.throttled = False
        self.lists = {
            "changes": [{"id": 1, "at": "2024-05-01T00:00:00Z"}],
            "held": numbered(20),
            "parent": numbered(3),
            "child": numbered(2),
            "delivered": numbered(5),
        }

    def answer(self, call):
        if call.method == "POST":
            return True
        name = [*call.path.split("/"), ""][2]
        if self.throttled and call.query.get("page") == "3":
            return Answer({}, 429, {"Retry-After": 600})
        return self.lists[name] if name in self.lists else pages_of(numbered(55))(call)
