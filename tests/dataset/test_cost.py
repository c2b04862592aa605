"""A publish writes and reads in step with its changes, and its files stay few."""

import random

import pytest

from pagewalk.dataset import compaction, files, keys
from pagewalk.dataset.versions import File, Part
from tests.support.engine import URL, expect, single

FEED = single(request={"url": URL + "?since={offset.timestamp:epoch}"}, changes={"path": "at", "format": "epoch"})


def sizes(engine):
    blobs = engine.backend.blobs
    return {blob.key: blobs.fetch(blob.key).stat().st_size for blob in blobs.list(keys.root(engine.state().id))}


def test_a_few_changes_write_little_and_read_little(engine, monkeypatch):
    text = random.Random(1).randbytes
    records = [{"id": n, "text": text(100).hex(), "at": 1_600_000_000 + n} for n in range(40_000)]
    engine.api.answer = lambda call: [each for each in records if each["at"] > int(call.query["since"])]
    source = {"name": "s", "parquetFile": False, "jsonApiManifest": FEED}
    engine.run(source)
    before, blobs, ranges = sizes(engine), engine.backend.blobs, []
    monkeypatch.setattr(files, "FETCHED_WHOLE", 100_000)
    monkeypatch.setattr(blobs, "is_at_hand", lambda key: False)
    monkeypatch.setattr(blobs, "read", lambda *asked, read=blobs.read: ranges.append(asked[2]) or read(*asked))
    for each in records[::20_000]:
        each.update(text="new", at=1_700_000_000)
    expect(engine.run(source), updated=2, records=40_000)
    assert sum(size for key, size in sizes(engine).items() if key not in before) < 30_000
    [ledger] = (size for key, size in before.items() if key.endswith("ledger.parquet"))
    assert 0 < sum(ranges) < ledger / 2


def test_a_walk_that_changes_nothing_writes_no_line(engine):
    engine.api.answer = lambda call: [{"id": n} for n in range(50)]
    engine.run(single())
    segments = engine.state().head.ledger.segments
    expect(engine.run(single()), unchanged=50)
    assert engine.state().head.ledger.segments == segments


def test_rows_that_such_a_walk_saw_expire_from_then(engine):
    records = [{"id": 1}, {"id": 2}]
    engine.api.answer = lambda call: records
    manifest = single(incremental={"expiry": "P10D"})
    for days, kept, removed in ((0, 2, 0), (8, 2, 0), (8, 1, 0), (3, 1, 1)):
        engine.clock.sleep(days * 86400)
        del records[kept:]
        expect(engine.run(manifest), removed=removed)


@pytest.mark.parametrize("ratio", [1, 4])
def test_merging_keeps_files_and_rewrites_to_a_logarithm(ratio):
    kept, written = [], 0
    for _ in range(4096):
        first = len(kept) - compaction.newest_to_merge(kept, 1, ratio)
        kept[first:] = [sum(kept[first:]) + 1]
        written += kept[-1]
        assert len(kept) <= 12
    assert written <= 4096 * 16


def test_a_run_moves_only_so_much_and_drops_dead_parts_for_nothing():
    whole = File(key="", rows=100, size=compaction.PART_BYTES)
    parts = [Part(number=number, data=whole) for number in range(20)]
    leaving = dict.fromkeys(range(10), 50) | {10: 100, 11: 100, 12: 10}
    assert [part.number for part in compaction.parts_to_rewrite(parts, leaving, 1)] == [10, 11, 0, 1, 2, 3]
