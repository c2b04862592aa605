import csv
import io
import json
from dataclasses import replace
from datetime import UTC, datetime

import pyarrow
import pyarrow.parquet
import pytest

from pagewalk.dataset import export
from pagewalk.errors import NotFound, Refused, TooLarge
from pagewalk.exports import download, files
from pagewalk.run.worker import work
from pagewalk.service import history, saving
from tests.support.api import numbered

TYPED = {
    "STRING": ("é", pyarrow.string(), "é", "é"),
    "TEXT": ('a,"b"\r\nc', pyarrow.string(), 'a,"b"\r\nc', 'a,"b"\r\nc'),
    "INT": (-5, pyarrow.int32(), -5, "-5"),
    "LONG": (2**63 - 1, pyarrow.int64(), 2**63 - 1, "9223372036854775807"),
    "FLOAT": (4.7, pyarrow.float32(), pytest.approx(4.7), "4.7"),
    "DOUBLE": (-1e-7, pyarrow.float64(), -1e-7, "-1e-07"),
    "BOOL": (False, pyarrow.bool_(), False, "false"),
    "CURRENCY": ("-19.90,BRL", pyarrow.string(), "-19.90,BRL", "-19.90,BRL"),
    "DATE": (
        "2026-03-01T09:00:00Z",
        pyarrow.timestamp("us", "UTC"),
        datetime(2026, 3, 1, 9, tzinfo=UTC),
        "2026-03-01T09:00:00Z",
    ),
}
FORMULAS = ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\n=1", "\uff1d1", "-5\n=1"]


@pytest.fixture
def exported(world):
    return lambda format: b"".join(export.stream(world.backend, world.version(), format))


def table(data):
    return list(csv.reader(io.StringIO(data.decode(), newline=""), strict=True))


def test_every_type_in_every_format(world, exported):
    lists = [{"name": f"{type}s", "type": type, "multiValued": True} for type in TYPED]
    world.manifest |= {"fields": [{"name": type, "type": type} for type in TYPED] + lists, "separator": "|"}
    record = {type: case[0] for type, case in TYPED.items()} | {
        f"{type}s": [case[0]] * 2 for type, case in TYPED.items()
    }
    world.harvest([{"id": 1, **record}, {"id": 2}])

    lines = sorted(map(json.loads, exported("jsonl").splitlines()), key=lambda line: line["_id"])
    assert lines == [{"_id": "1", **record}, {"_id": "2", **dict.fromkeys(record)}]

    parquet = pyarrow.parquet.read_table(pyarrow.BufferReader(exported("parquet"))).sort_by("_id")
    assert parquet.column_names == ["_id", *record]
    for type, (_, arrow, value, _) in TYPED.items():
        assert (parquet[type].type, parquet[f"{type}s"].type.value_type) == (arrow, arrow)
        assert (parquet[type].to_pylist(), parquet[f"{type}s"].to_pylist()) == ([value, None], [[value] * 2, None])

    header, *rows = table(exported("csv"))
    cells = [case[3] for case in TYPED.values()]
    assert header == ["_id", *record] and exported("csv").endswith(b"\r\n")
    assert sorted(rows) == [["1", *cells, *(f"{cell}|{cell}" for cell in cells)], ["2", *[""] * len(record)]]


def test_formulas_are_neutralised(world, exported):
    texts = [*FORMULAS, "-5", "-0.5", "a=b"]
    world.harvest([{"id": f"={n:02}", "@text": text} for n, text in enumerate(texts)])
    header, *rows = table(exported("csv"))
    assert header == ["_id", "id", "'@text"] and all(row[0].startswith("'=") for row in rows)
    assert [row[2] for row in sorted(rows)] == [*(f"'{text}" for text in FORMULAS), "-5", "-0.5", "a=b"]


def test_a_csv_comes_in_parts(world):
    world.harvest(numbered(10_000))
    parts = list(export.stream(world.backend, world.version(), "csv"))
    assert len(parts) > 2 and len(table(b"".join(parts))) == 10_001


@pytest.mark.parametrize("format", export.FORMATS)
def test_a_version_that_is_gone_says_so(world, exported, format):
    world.harvest(numbered(1))
    world.backend.blobs.delete(world.version().file_keys())
    with pytest.raises(NotFound, match="no longer kept"):
        exported(format)


def downloaded(world, format="csv", as_of=None):
    ready = download.prepare(world.backend, world.stored, format, as_of=as_of)
    return ready and world.backend.blobs.fetch(ready.key).read_bytes()


@pytest.mark.parametrize("format", export.FORMATS)
def test_a_download_is_the_latest_version(world, exported, format):
    for count in (1, 2):
        world.harvest(numbered(count))
        assert downloaded(world, format) == exported(format)
    assert download.prepare(world.backend, world.stored, format).filename == f"jobs.{format}"


def test_a_download_needs_a_format_and_a_dataset(world):
    world.save()
    with pytest.raises(Refused, match="jsonl, csv, parquet"):
        downloaded(world, "../csv")
    with pytest.raises(NotFound, match="Nothing is published"):
        downloaded(world)


@pytest.fixture
def large(world, monkeypatch):
    """Returns a function that does what the deliver function was asked to."""
    world.harvest(numbered(3))
    world.backend = replace(world.backend, has_queue=True)
    world.backend.signals.nudges.clear()
    monkeypatch.setattr(download, "AT_ONCE_ROWS", 2)

    def answer():
        (nudge,) = [nudge for nudge in world.backend.signals.nudges if nudge.export]
        world.backend.signals.nudges.clear()
        files.answer(world.backend, nudge.source, nudge.export, nudge.version)

    return answer


def test_a_large_download_is_made_once_by_the_deliver_function(world, large):
    assert [downloaded(world), downloaded(world)] == [None, None]
    large()
    world.harvest(numbered(4))
    assert len(table(downloaded(world))) == 4
    world.backend.clock.sleep(120)
    assert downloaded(world) is None
    assert downloaded(world, "parquet")


def test_an_export_that_was_just_finished_stands_in_only_for_the_latest(world, large):
    world.harvest(numbered(4))
    second = world.state.last.run
    downloaded(world)
    large()
    world.harvest(numbered(5))
    assert download.prepare(world.backend, world.stored, "csv").version.number == 2
    assert downloaded(world, as_of=world.state.last.run) is None
    assert len(table(downloaded(world, as_of=second))) == 5


def test_an_export_of_the_past_never_stands_in_for_the_latest(world, large):
    first = world.state.last.run
    world.harvest(numbered(4))
    assert downloaded(world, as_of=first) is None
    large()
    assert (len(table(downloaded(world, as_of=first))), downloaded(world)) == (4, None)
    large()
    assert len(table(downloaded(world))) == 5


def test_a_parquet_export_of_the_past_outlasts_a_run_before_it_is_fetched(world, large):
    world.harvest(numbered(3000))
    world.harvest(numbered(2999))
    third = world.state.last.run
    world.harvest(numbered(2998))
    assert downloaded(world, "parquet", third) is None
    large()
    world.harvest(numbered(2997))
    assert pyarrow.parquet.read_table(pyarrow.BufferReader(downloaded(world, "parquet", third))).num_rows == 2999


def test_an_export_that_overlaps_a_forget_is_not_kept(world, large, monkeypatch):
    def forgetting(*arguments):
        history.forget(world.backend, world.id)
        work(world.backend, world.id)
        yield b"rows"

    downloaded(world)
    monkeypatch.setattr(export, "stream", forgetting)
    large()
    assert world.state.head.version == 2
    assert not [blob for blob in world.backend.blobs.list("sources/") if blob.key.endswith(".csv")]


def test_a_lost_request_for_an_export_is_made_again(world, large):
    downloaded(world)
    world.backend.signals.nudges.clear()
    world.backend.clock.sleep(1300)
    downloaded(world)
    assert [nudge.export for nudge in world.backend.signals.nudges] == ["csv"]


def test_an_export_does_not_outlive_its_source(world, large, monkeypatch):
    def deleting(*arguments):
        saving.delete(world.backend, world.id)
        yield b"rows"

    monkeypatch.setattr(export, "stream", deleting)
    downloaded(world)
    large()
    assert not list(world.backend.blobs.list("sources/"))


def test_an_export_that_does_not_fit_says_so(world, large, monkeypatch):
    def full(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr(export, "stream", full)
    downloaded(world)
    large()
    with pytest.raises(TooLarge, match="Read its table"):
        downloaded(world)


def test_a_large_exact_csv_is_an_export_of_its_own(world, large):
    world.harvest([{"id": n, "text": "=1"} for n in range(3)])
    for exact, text in ((True, "=1"), (False, "'=1")):
        assert download.prepare(world.backend, world.stored, "csv", exact) is None
        large()
        ready = download.prepare(world.backend, world.stored, "csv", exact)
        assert text in table(world.backend.blobs.fetch(ready.key).read_bytes())[1]
        assert (ready.marked, ready.filename) == (not exact, "jobs.csv")
