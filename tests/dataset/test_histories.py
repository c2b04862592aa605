"""Seeded histories against a model: whatever is compacted, widened or restored, every kept version reads true."""

import json
import random
from collections import Counter

import pyarrow.parquet as pq
import pytest

from pagewalk.dataset import files, keys, ledger, log, read, store, versions
from pagewalk.service import history
from tests.support.engine import URL, expect, single

ODD_IDS = ["a:b", "a", "it's", "nul\0", "é%3A"]
ODD_KEYS = ["file_row_number", "file_index", "part", "id_", "Name", "name"]


class Model:
    def __init__(self, engine, seed):
        self.engine, self.random = engine, random.Random(seed)
        self.items = self.random.choice([[None], ["x", "y:z"]])
        self.expands = self.random.random() < 0.4
        self.manifest = single(
            request={"url": URL + ("?item={item}" if self.items[0] else "")},
            forEach={"values": self.items} if self.items[0] else None,
            fields=[{"name": "kind", "facet": True}, {"name": "tags", "multiValued": True, "facet": True}],
            keepOthers=True,
            expand={"path": "lines", "id": "n", "fields": [{"name": "n"}]} if self.expands else None,
            sweep={"allowEmpty": True},
        )
        self.lists = {item: {key: self.record(key) for key in [*ODD_IDS, *map(str, range(30))]} for item in self.items}
        engine.api.answer = lambda call: list(self.lists[call.query.get("item")].values())
        self.left = {}  # by run: the rows
        self.rows = {}

    def record(self, key, sparse=None):
        pick = self.random.choice
        record = {"id": key, "kind": pick("abc"), "tags": self.random.sample("pqrs", 2), "v": pick(range(1000))}
        lines = {"lines": [{"n": n} for n in self.random.sample("123", pick([1, 2]))]} if self.expands else {}
        return record | lines | (sparse or {})

    def edit(self):
        pick = self.random.choice
        records = self.lists[pick(self.items)]
        for _ in range(pick([0, 1, 1, 3, 15])):
            key = pick([*ODD_IDS, *map(str, range(40))])
            if self.random.random() < 0.3:
                records.pop(key, None)
            else:
                records[key] = self.record(key, pick([None, None, {pick(ODD_KEYS): pick([1, 1, 2.5, "x", True])}]))

    def step(self):
        action = self.random.random()
        if action < 0.2 and self.left:
            run = self.random.choice(list(self.left))
            report = self.engine.restore(run)
            assert self.engine.rows() == self.left[run]
        elif action < 0.25 and self.left:
            report = self.engine.forget()
            assert not any(column.vacant for column in self.engine.version().columns)
            self.left.clear()
        else:
            self.edit()
            self.engine.clock.sleep(60)
            report = self.engine.run(self.manifest, force=True)
            self.check_equals_the_api()
        expect(report, status="complete", held=0)
        self.check_version(report)

    def check_equals_the_api(self):
        wanted = Counter()
        for records in self.lists.values():
            for each in records.values():
                wanted[each["id"], each["kind"], each["v"]] += len(each.get("lines", [1]))
        assert Counter((row["id"], row["kind"], row["v"]) for row in self.engine.rows().values()) == wanted

    def check_version(self, report):
        backend, version, before = self.engine.backend, self.engine.version(), self.rows
        self.left[report.run] = self.rows = rows = self.engine.rows()
        assert len(rows) == version.rows == report.records
        start = self.random.randrange(len(rows) + 1)
        assert list(read.rows(backend, version, start, 7)) == list(rows.values())[start : start + 7]
        for name in ("kind", "tags"):
            counted = Counter(value for row in rows.values() for value in row[name])
            assert {each["value"]: each["count"] for each in version.facets[name]} == counted
        for column in version.columns:
            assert column.vacant == (column.inferred and all(row[column.name] is None for row in rows.values()))
        if version.run == report.run:
            self.check_changes(list(log.told(backend, version)), before, rows)
        else:
            assert rows == before

    def check_changes(self, changes, before, rows):
        replayed = {key: filled(row) for key, row in before.items()}
        for change in changes:
            key, record = change["_id"], filled(change["record"])
            assert (change["op"] == "added") == (key not in replayed)
            if change["op"] == "updated":
                assert filled(change["record"] | change["before"]) == replayed[key]
            if change["op"] == "removed":
                assert record.items() <= replayed.pop(key).items()
            else:
                replayed[key] = record
        assert replayed == {key: filled(row) for key, row in rows.items()}

    def check_the_past(self):
        backend, source_id = self.engine.backend, self.engine.state().id
        for run, rows in self.left.items():
            assert list(read.rows(backend, history.as_of(backend, source_id, run))) == list(rows.values())
        stable = pq.read_table(backend.blobs.address(keys.current("s")))
        assert sorted(stable["_id"].to_pylist()) == sorted(self.rows)
        kept = (versions.from_item(source_id, item) for item in backend.table.list(versions.group(source_id)))
        named = {key for version in kept for key in version.file_keys()}
        assert {blob.key for blob in backend.blobs.list(keys.table(source_id))} == named


def filled(row):
    return {
        name: json.dumps(value) if type(value) is list else value for name, value in row.items() if value is not None
    }


@pytest.mark.parametrize("seed", range(6))
def test_every_version_reads_true(engine, seed, monkeypatch):
    monkeypatch.setattr(ledger, "GROUP_ROWS", 1)
    monkeypatch.setattr(store, "SMALLEST_DELETES", 1)
    if seed % 2:  # as on AWS, where a large file is read by ranges
        monkeypatch.setattr(files, "FETCHED_WHOLE", 0)
        monkeypatch.setattr(engine.backend.blobs, "is_at_hand", lambda key: False)
    model = Model(engine, seed)
    for _ in range(12):
        model.step()
    model.check_the_past()
