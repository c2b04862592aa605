"""The same seeded history, with pages replayed and with every page parsed, gives the same reports and rows."""

import json
import os
import random
from collections import Counter
from copy import deepcopy
from hashlib import sha256

import pytest

from pagewalk.client.page_reader import PageReader
from pagewalk.partitions import orders
from pagewalk.partitions import state as partition_states
from pagewalk.run import known_pages
from tests.support.api import Answer
from tests.support.engine import URL, Engine

SIZE = 4
RUNS = 6
SEEDS = range(int(os.environ.get("REPLAY_HISTORIES", "8")))


class World:
    """A source and its API. A reply depends only on the call and the world, so both engines meet the same."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        pick = self.random.choice
        self.mode = pick(["page", "offset", "cursor", "link"])
        self.total_in = pick(["body", "header", "sign", "header sign", None, None])
        self.etags = pick(["strong", "weak", "constant", None])
        self.wider = pick(["many", 2.5])
        self.last_id, self.broken, self.extra = 0, None, {}
        self.lists = {name: [self.record() for _ in range(self.random.randint(9, 18))] for name in pick(["a", "ab"])}
        self.manifest = self.invent_manifest()

    def invent_manifest(self):
        pick, mode = self.random.choice, self.mode
        paging = {"mode": mode, "size": SIZE, "maxPages": pick([100, 100, 100, 3]), "resume": pick([True, False])}
        paging |= {"cursor": {"cursorPath": "next"}, "link": {"nextPath": pick(["link", None])}}.get(mode, {})
        paging["totalPath"] = {"body": "total", "header": "header:X-Total"}.get(self.total_in)
        fields = [{"name": "title", "mandatory": True}, {"name": "n", "type": "LONG"}, {"name": "rare"}]
        many = len(self.lists) > 1
        return {
            "name": "s",
            "request": {"url": f"{URL}?list={'{item}' if many else 'a'}" + f"&{mode}={{{mode}}}" * (mode != "link")},
            "paging": paging,
            "records": "results",
            "id": "id",
            "fields": pick([fields, None]),
            "expand": pick([None, None, {"path": "parts", "id": "id", "append": pick([True, False])}]),
            "deleted": pick([None, None, {"path": "gone"}]),
            "incremental": pick([None, None, None, {"expiry": "PT3H"}]),
            "forEach": {"values": list(self.lists)} if many else None,
        }

    def record(self):
        self.last_id += 1
        parts = [{"id": n, "size": n} for n in range(self.random.randint(0, 2))]
        return {"id": self.last_id, "title": "new", "n": 1, "parts": parts}

    def change(self):
        pick = self.random.choice
        records = self.lists[pick(list(self.lists))]
        record, word = pick(records), f"w{self.random.randint(0, 2)}"
        changes = [
            lambda: records.append(self.record()),
            lambda: records.insert(0, self.record()),
            lambda: records.remove(record),
            lambda: records.pop(),
            lambda: records.append(deepcopy(record) | {"title": word}),
            lambda: record.update(title=pick([word, None])),
            lambda: record.update(rare=word),
            lambda: [each.pop("rare", None) for each in records],
            lambda: record.update(n=self.wider),
            lambda: record.update(id=pick([None, pick(records)["id"]])),
            lambda: record.update(gone=not record.get("gone")),
            lambda: record.update(parts=record["parts"][1:]),
            lambda: self.extra.update(pick([{"has_more": True}, {"incomplete": True}, {"next_token": word}])),
            lambda: self.extra.clear(),
            lambda: self.manifest.update(emptyAsNull=not self.manifest.get("emptyAsNull", True)),
            lambda: self.manifest["paging"].update(trustEnd=not self.manifest["paging"].get("trustEnd")),
            lambda: self.manifest["forEach"] and self.manifest["forEach"].update(values=pick([["a"], ["a", "b"]])),
        ]
        pick(changes)()

    def between_runs(self):
        for _ in range(self.random.choice([0, 1, 1, 2])):
            self.change()
        self.broken = self.random.choice([None] * 8 + [0, 2 * SIZE])

    def answer(self, call):
        query = call.query
        records = self.lists[query["list"]]
        start = SIZE * (int(query.get("page", 1)) - 1) + int(query.get("offset") or query.get("cursor") or 0)
        if start == self.broken:
            return Answer({}, 403)
        body, headers = {"results": records[start : start + SIZE], **self.extra}, {}
        if start + SIZE < len(records) and self.mode in ("cursor", "link"):
            body |= {"next": start + SIZE, "link": f"?list={query['list']}&cursor={start + SIZE}"}
            headers |= {"Link": f'<{body["link"]}>; rel="next"'} if not self.manifest["paging"].get("nextPath") else {}
        if self.total_in:
            (headers if "header" in self.total_in else body)["X-Total" if "header" in self.total_in else "total"] = len(
                records
            )
        content = sha256(json.dumps(body).encode()).hexdigest()
        etag = {"strong": f'"{content}"', "weak": f'W/"{content}"', "constant": '"1"'}.get(self.etags)
        if etag and call.headers.get("If-None-Match") == etag:
            return Answer(status=304)
        return Answer(body, headers=headers | ({"ETag": etag} if etag else {}))


def outcome(engine, world, options):
    engine.clock.sleep(3600)
    report = engine.run(deepcopy(world.manifest), **options)
    head = engine.state().head
    partitions = partition_states.load(engine.backend, head.partitions)
    return {
        "report": report.model_dump(),
        "rows": engine.rows(),
        "columns": engine.version() and engine.version().columns,
        "partitions": partitions,
        "orders": [orders.read(engine.backend.blobs, head.orders, each) for each in partitions.values()],
    }


def test_a_replayed_page_gives_what_parsing_it_would(tmp_path, monkeypatch):
    replayed, recall = Counter(), PageReader.recall

    def counting(reader, reply, known):
        replayed[reply.status] += 1
        return recall(reader, reply, known)

    monkeypatch.setattr(PageReader, "recall", counting)
    for seed in SEEDS:
        world = World(seed)
        replaying, parsing = Engine(tmp_path / f"{seed}-on"), Engine(tmp_path / f"{seed}-off")
        replaying.api.answer = parsing.api.answer = world.answer
        for run in range(RUNS):
            options = world.random.choice([{}] * 10 + [{"force": True}, {"full": True}])
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(known_pages, "can_replay", lambda manifest: False)
                expected = outcome(parsing, world, options)
            assert outcome(replaying, world, options) == expected, (seed, run)
            world.between_runs()
    assert min(replayed[200], replayed[304]) > len(SEEDS)
