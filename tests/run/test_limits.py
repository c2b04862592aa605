"""Past a limit a run fails by name, and the dataset stays."""

from pathlib import Path

import pytest

from pagewalk.dataset import limits, sql
from pagewalk.dataset.scratch import Scratch
from pagewalk.rows import shape
from tests.support.api import numbered
from tests.support.engine import URL, expect, paged, pages_of, single

MEMORY = "AWS_LAMBDA_FUNCTION_MEMORY_SIZE"


@pytest.fixture
def records(engine):
    records = numbered(3)
    engine.api.answer = lambda call: records
    engine.run(single())
    return records


def fails(engine, manifest, cause):
    report = engine.run(manifest)
    expect(report, status="failed", reason="too_large", records=3, version=1)
    assert cause in report.message
    assert engine.ids() == [0, 1, 2]


def test_too_many_rows_in_a_run_or_in_the_dataset(engine, records, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 4)
    records[:] = numbered(5)
    fails(engine, single(), "limit of 4 rows")
    records[:] = numbered(2, first=10)
    monkeypatch.setattr(limits, "MAX_DATASET_ROWS", 4)
    fails(engine, single(incremental={"expiry": "P1D"}), "limit of 4 rows")


def test_too_many_items(engine, records, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ITEMS", 2)
    fails(engine, single(request={"url": URL + "/{item}"}, forEach={"values": [1, 2, 3]}), "limit of 2 items")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_functions_full_scratch_storage(engine, records, monkeypatch):
    monkeypatch.setenv(MEMORY, "3008")
    monkeypatch.setattr(Scratch, "store", lambda self, key, parts: Path("/dev/full").write_bytes(b"".join(parts)))
    fails(engine, single(), "scratch storage")


def test_less_memory_lowers_the_limits_and_more_does_not_raise_them(engine, records, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 8)
    monkeypatch.setattr(limits, "MAX_ITEMS", 4)
    monkeypatch.setenv(MEMORY, "1632")
    fails(engine, single(request={"url": URL + "/{item}"}, forEach={"values": [1, 2, 3]}), "limit of 2 items")
    records[:] = numbered(9)
    fails(engine, single(), "limit of 4 rows. Split it by windows or forEach, or raise the stack's FunctionMemory.")
    monkeypatch.setenv(MEMORY, "6016")
    fails(engine, single(), "limit of 8 rows. Split it by windows or forEach.")


@pytest.mark.parametrize(("memory", "limit"), [("512", "186.0 MiB"), ("3008", "1.9 GiB"), ("6016", "4.0 GiB")])
def test_duckdbs_limit_follows_the_functions_memory(tmp_path, monkeypatch, memory, limit):
    monkeypatch.setenv(MEMORY, memory)
    with sql.connect(tmp_path, 10**12) as db:
        assert db.execute("SELECT current_setting('memory_limit')").fetchall() == [(limit,)]


def test_column_names_too_long_to_store(engine, records):
    records[0] |= {f"{n}" * 10_000: 1 for n in range(9)}
    fails(engine, single(), "names take more than")
    assert engine.state().last.calls == 1


@pytest.mark.parametrize("identified", [True, False])
def test_a_page_taken_in_slices_gives_the_same_dataset(engine, monkeypatch, identified):
    engine.api.answer = lambda call: [{"id": n % 5 or None, "n": n % 2 or n / 2} for n in range(11)]
    manifest = single() if identified else {"name": "s", "request": {"url": URL}}
    whole = engine.run(manifest)
    monkeypatch.setattr(shape, "SLICE", 2)
    expect(
        engine.run(manifest | {"name": "sliced"}), **{k: v for k, v in whole if k not in ("source", "run", "started")}
    )
    assert engine.rows("sliced") == engine.rows()


def test_too_many_rows_in_a_walk_of_several_runs(engine, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 150)
    engine.api.answer = pages_of(numbered(300), size=50)
    manifest = paged(paging={"resume": True, "size": 50}, budget={"maxCallsPerRun": 2})
    expect(engine.run(manifest), status="partial", records=100)
    expect(engine.run(manifest), reason="too_large", records=100)
