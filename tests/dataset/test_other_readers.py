"""Iceberg readers that are not ours find the rows that `records` gives."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from pagewalk.backends.local import open_backend
from pagewalk.dataset import compaction, store
from pagewalk.run import worker
from pagewalk.service import history
from tests.support.engine import expect, single
from tests.upgrade import archive
from tests.upgrade.world import SOURCES, World

pytestmark = pytest.mark.readers
ROOT = Path(__file__).parents[2]
FIELDS = [
    {"name": "Full Name", "path": "name"},
    {"name": "at", "type": "DATE"},
    {"name": "small", "path": "id", "type": "INT"},
    {"name": "half", "type": "FLOAT"},
    {"name": "tags", "multiValued": True},
    {"name": "days", "type": "DATE", "multiValued": True},
    {"name": "raw", "path": "tags", "type": "JSON"},
]
MANIFEST = single(fields=FIELDS, keepOthers=True, sweep={"allowEmpty": True})


@pytest.fixture(scope="module")
def readers():
    command = [ROOT / ".tools/readers/bin/python", "-I", ROOT / "tests/support/iceberg_readers.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def read(metadata, snapshot=None):
            print(json.dumps([metadata, snapshot]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield read


def in_table_names(engine, name="s"):
    names = ["_id", *engine.version(name).names]
    return {key: dict(zip(names, row.values(), strict=True)) for key, row in engine.rows(name).items()}


def assert_agree(readers, engine, name="s", snapshot=None, wanted=None):
    source_id = engine.state(name).id
    if not (address := history.table_address(engine.backend, source_id)):
        worker.work(engine.backend, source_id)
        address = history.table_address(engine.backend, source_id)
    wanted = wanted or in_table_names(engine, name)
    for reader, rows in readers(address, snapshot).items():
        assert len(rows) == len(wanted) and {row["_id"]: row for row in rows} == wanted, reader


def record(n):
    at = f"2024-05-{n % 28 + 1:02}T09:00:00Z"
    return {
        "id": n,
        "name": f"né {n}",
        "at": at,
        "half": n / 2,
        "tags": ["a", str(n)],
        "days": [at],
        "n": n,
        "o": {"B": True},
    }


def test_after_every_kind_of_change(readers, engine, monkeypatch, tmp_path):
    monkeypatch.setattr(store, "SMALLEST_DELETES", 1)
    records = [record(n) for n in range(300)]
    engine.api.answer = lambda call: records

    def publish(**counts):
        expect(report := engine.run(MANIFEST, force=True), **counts)
        assert_agree(readers, engine)
        return report.run

    first, at_first = publish(added=300), in_table_names(engine)
    for count in (20, 5, 1):
        for each in records[-count:]:
            each["name"] += "!"
        del records[:count]
        publish(updated=count, removed=count)
    assert len(engine.version().parts[0].deletes) > 1

    records[0] |= {"new": 1}
    publish(updated=1)
    records[1] |= {"new": 1.5}
    publish(updated=2)
    assert engine.version().parts[0].data.version == 1, "its rows lack the column, before and after it widened"
    assert_agree(readers, engine, snapshot=1, wanted=at_first)

    del records[100:200]
    publish(removed=100)
    assert all(part.data.version > 1 for part in engine.version().parts), "the first part was compacted"
    records[2] |= {"n": "many"}
    publish(updated=len(records))

    expect(engine.restore(first), status="complete", records=300)
    assert_agree(readers, engine, wanted=at_first)
    records[:] = [record(n) for n in range(1, 301)]
    publish(added=1, removed=1, updated=0)

    moved = (tmp_path / "home").rename(tmp_path / "a new home")
    engine.backend = replace(open_backend(moved), clock=engine.clock, transport=engine.api)
    assert_agree(readers, engine)
    expect(engine.forget(), status="complete")
    assert_agree(readers, engine)
    records.clear()
    publish(records=0)


def test_a_table_of_many_parts(readers, engine, monkeypatch):
    monkeypatch.setattr(compaction, "PART_BYTES", 20_000)
    monkeypatch.setattr(store, "ROW_GROUP_BYTES", 1)
    records = [record(n) for n in range(9000)]
    engine.api.answer = lambda call: records
    engine.run(MANIFEST)
    del records[::100]
    expect(engine.run(MANIFEST), removed=90)
    assert sum(bool(part.deletes) for part in engine.version().parts) > 1
    assert_agree(readers, engine)


def test_what_the_first_release_stored(readers, tmp_path):
    archive.unpack_folder(ROOT / "tests/upgrade/format-1/local.zip", tmp_path)
    world = World(open_backend(tmp_path))
    for name in SOURCES.keys() - {"parked"}:
        assert_agree(readers, world, name)
