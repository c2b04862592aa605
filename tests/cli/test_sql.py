"""`sql`, and the exact CSV that it shares with `records`."""

import csv
import gc
import io
import json
import os
import pty
import signal
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import pyarrow.parquet
import pytest

from pagewalk.targets import query
from pagewalk.targets.local import Local
from pagewalk.targets.stack import Stack
from tests.support.api import numbered


@pytest.fixture
def feed(write):
    """feed(run, name, records, **manifest) publishes a dataset."""

    def publish(run, name, records=None, **manifest):
        assert run("import", write("p.json", [{"name": name, "file": True, "id": "id", **manifest}])).exit_code == 0
        if records is not None:
            assert run("upload", name, write("rows.json", records)).exit_code == 0

    return publish


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def lines(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_whole_dataset_prints_as_records_prints_it(either, feed):
    values = {"STRING": "=é", "INT": -5, "LONG": 2**63 - 1, "FLOAT": 4.7, "DOUBLE": -1e-7, "BOOL": False}
    values |= {"DATE": "2026-03-01T09:00:00.25+02:00", "JSON": {"a": [1, 2**70]}}
    fields = [{"name": type, "type": type} for type in values]
    fields += [{"name": f"{type}s", "type": type, "multiValued": True} for type in values if type != "JSON"]
    record = values | {f"{type}s": [value] * 2 for type, value in values.items()}
    odd = {"_op": 1, "a": {"b": 2}, 'q"\n': 3, "É": 4, "é": 5}
    feed(either, "s", [{"id": 1, **record, **odd}, {"id": 2}], fields=fields, keepOthers=True)
    for options in ([], ["--format", "csv"], ["--format", "csv", "--exact"]):
        assert either("sql", "FROM s", *options).output == either("records", "s", *options).output
    found = lines(either("sql", """SELECT "JSON".a[0]::INT AS n, "a.b" FROM s WHERE hour("DATE") = 7"""))
    assert found == [{"n": 1, "a.b": 2}]


def test_columns_that_differ_only_in_case_are_numbered(either, feed):
    feed(either, "s", [{"id": 1, "Name": "a", "name": "b", "name_2": "c", "_ID": "d"}])
    (row,) = lines(either("sql", "SELECT * EXCLUDE (id, _file) FROM s"))
    assert row == {"_id": "1", "Name": "a", "name_3": "b", "name_2": "c", "_ID_2": "d"}
    assert lines(either("sql", "SELECT a.id, b.id FROM s a, s b")) == [{"id": 1, "id_2": 1}]


@pytest.mark.parametrize(
    ("value", "as_json", "as_csv"),
    [
        ("sum(9223372036854775807) * 4", "36893488147419103228", "36893488147419103228"),
        ("-123456789012345678901234.10", "-123456789012345678901234.10", "-123456789012345678901234.10"),
        ("0.5::DECIMAL(1, 1)", "0.5", "0.5"),
        ("['nan'::DOUBLE, '-inf', NULL]", '["NaN","-Infinity",null]', "NaN;-Infinity"),
        ("INTERVAL 14 MONTH", '"1 year 2 months"', "1 year 2 months"),
        ("'a\\xFF'::BLOB", '"a\\\\xFF"', "a\\xFF"),
        ("DATE '2026-03-01'", '"2026-03-01"', "2026-03-01"),
        ("TIMESTAMP '2026-03-01 09:00'", '"2026-03-01T09:00:00"', "2026-03-01T09:00:00"),
        ("'infinity'::TIMESTAMPTZ", '"infinity"', "infinity"),
        ("""[{'a "b': 4.7::FLOAT}, NULL]""", '[{"a \\"b":4.7},null]', '{"a \\"b":4.7}'),
        ("MAP {1: [1.5]::DECIMAL(2, 1)[1]}", '{"1":[1.5]}', '{"1":[1.5]}'),
        ("(1, 'a')", '"(1, a)"', "(1, a)"),
        ("['=1', 'b']", '["=1","b"]', "'=1;b"),
        ("{}", '"{}"', "{}"),
        ("NULL", "null", ""),
    ],
)
def test_values_that_only_a_query_can_make(cli, value, as_json, as_csv):
    assert cli("sql", f"SELECT {value} AS v").stdout == f'{{"v":{as_json}}}\n'
    table = cli("sql", f"SELECT {value} AS v", "--format", "csv").stdout
    assert list(csv.reader(io.StringIO(table))) == [["v"], [as_csv]]


def test_parquet_keeps_the_digits_of_a_sum_at_any_depth(cli):
    query = (
        "SELECT [sum(n)] AS a, {'HUGEINT': sum(n)} AS b, NULL AS c, '{}'::JSON AS d FROM (SELECT 9007199254740993 AS n)"
    )
    assert cli("sql", query, "-o", "sums.parquet").exit_code == 0
    sums = {"a": [2**53 + 1], "b": {"HUGEINT": 2**53 + 1}, "c": None, "d": "{}"}
    assert pyarrow.parquet.read_table("sums.parquet").to_pylist() == [sums]


def test_parquet_keeps_the_digits_of_a_sum(cli, temporary):
    cli("sql", "SELECT sum(9007199254740993) AS n, 1 AS n", "-o", "out.parquet")
    assert pyarrow.parquet.read_table("out.parquet").to_pylist() == [{"n": 9007199254740993, "n_2": 1}]
    assert not list(temporary.iterdir())


def test_only_the_datasets_that_a_query_reads_are_downloaded(cli, stack, feed, temporary):
    def run(*args):
        return cli("--stack", "dev", *args)

    def downloads(text):
        stack.aws.calls.clear()
        assert lines(run("sql", text))
        return sum(call.path.startswith("/download/") for call in stack.aws.calls)

    for name in ("a", "my b", "id", "rows.json"):
        feed(run, name, numbered(3))
    feed(run, "empty")
    assert downloads('SELECT id AS empty FROM A JOIN "my b" USING (id), a AS again') == 2
    assert downloads("WITH a AS (SELECT 1) FROM a") == downloads("SHOW TABLES") == 0
    assert downloads("DESCRIBE a") == downloads("/* é */ PIVOT a ON id") == downloads('FROM "rows.json"') == 1
    assert [row["name"] for row in lines(run("sql", "SHOW TABLES"))] == ["a", "empty", "id", "my b", "rows.json"]
    assert run("sql", "SELECT nothing FROM a").exit_code == 2
    gc.collect()
    assert not list(temporary.iterdir())


def test_a_run_that_publishes_during_a_download_does_not_mix_up_the_columns(cli, stack, feed, monkeypatch):
    def run(*args):
        return cli("--stack", "dev", *args)

    feed(run, "s", [{"id": 1, "a": "a", "b": "b"}], fields=[{"name": "a"}, {"name": "b"}])
    target = Stack("dev")
    page = target.page

    def page_then_publish(*args):
        monkeypatch.setattr(target, "page", page)
        before = page(*args)
        feed(run, "s", [{"id": 1, "a": "a", "b": "B"}], fields=[{"name": "b"}, {"name": "a"}])
        return before

    monkeypatch.setattr(target, "page", page_then_publish)
    assert query.dataset(target, "s").project("a, b").fetchall() == [("a", "B")]


@pytest.mark.parametrize("where", ["local", "stack"])
def test_a_relation_outlives_the_call(cli, stack, feed, temporary, where):
    options = ["--stack", "dev"] if where == "stack" else []
    for name in ("s", "S"):
        rows = [{"id": 1, "at": "2026-03-01T09:00:00Z", "of": name}, {"id": 2}]
        feed(lambda *args: cli(*options, *args), name, rows, fields=[{"name": "at", "type": "DATE"}, {"name": "of"}])
    target = Stack("dev") if options else Local(Path(".pagewalk"))
    relation = query.dataset(target, "S").filter("_id = '1'").project('"at", "of"')
    gc.collect()
    assert relation.fetchall() == [(datetime(2026, 3, 1, 9, tzinfo=UTC), "S")]
    del relation
    gc.collect()
    assert not list(temporary.iterdir())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("SELEC 1", "Parser Error"),
        ("SELECT nothing FROM s", "Binder Error"),
        ("SELECT title::INT FROM s", "Conversion Error"),
        ("FROM missing", "no source named 'missing'"),
        ("FROM target", "no source named 'target'"),
        ("FROM empty", "empty has no dataset"),
        ("FROM twin", "'Twin' and 'twin' apart"),
        ("SELECT error('Pagewalk has not opened dataset 99')", "dataset 99"),
        ("", "one query"),
        ("FROM s; FROM s", "one query"),
        ("DROP VIEW s", "one query"),
        ("CREATE TABLE t AS PIVOT s ON id", "one query"),
        ("LOAD json", "one query"),
        ("FROM sqlite_scan('.pagewalk/table.sqlite', 'items')", "sqlite_scanner"),
    ],
)
def test_a_bad_query_is_refused_and_leaves_the_file(cli, feed, text, cause):
    feed(cli, "s", [{"id": 1, "title": "t"}])
    for name in ("empty", "twin", "Twin"):
        feed(cli, name)
    Path("out.csv").write_text("earlier")
    result = cli("sql", text, "-o", "out.csv")
    assert (result.exit_code, cause in result.stderr, Path("out.csv").read_text()) == (2, True, "earlier"), (
        result.stderr
    )


def test_no_extension_is_fetched_or_loaded_unasked(cli):
    settings = "current_setting('autoinstall_known_extensions') a, current_setting('autoload_known_extensions') b"
    assert lines(cli("sql", f"SELECT {settings}")) == [{"a": False, "b": False}]


def test_the_query_may_come_from_standard_input(cli):
    assert lines(cli("sql", "-", input="\ufeff-- a comment\nSELECT 'é' AS a;\n")) == [{"a": "é"}]
    assert "not UTF-8" in cli("sql", "-", input=b"\xff").stderr


def test_the_machines_zone_and_calendar_change_nothing(start):
    text = "SELECT t, year(t) AS y, t::DATE AS d FROM (SELECT TIMESTAMPTZ '2026-03-01 23:00' AS t)"
    printed, _ = start("sql", text, env={"TZ": "Asia/Bangkok", "LC_ALL": "th_TH.UTF-8"}).communicate()
    assert json.loads(printed) == {"t": "2026-03-01T23:00:00Z", "y": 2026, "d": "2026-03-01"}


def test_a_terminal_gets_the_first_rows_of_an_endless_result(start):
    ours, theirs = pty.openpty()
    process = start("sql", "SELECT range + 0.5 AS n, chr(27) || '[2J' AS t FROM range(1e15::BIGINT)", stdout=theirs)
    assert b"The first 20 rows" in process.communicate()[1]
    shown = os.read(ours, 2**16)
    os.close(ours), os.close(theirs)
    assert (b"19.5" in shown, b"20.5" in shown, b"\x1b[2J" in shown) == (True, False, False)


def test_ctrl_c_stops_an_endless_query_and_leaves_no_file(start, temporary):
    process = start("sql", "FROM range(1e15::BIGINT)", env={"TMPDIR": str(temporary)})
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=120)[1].strip(), list(temporary.iterdir())) == (b"Aborted!", [])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_output_is_not_blamed_on_the_temporary_folder(start):
    with Path("/dev/full").open("wb") as full:
        assert b"holds the output is full" in start("sql", "FROM range(10000)", stdout=full).communicate()[1]


@pytest.mark.parametrize("command", [("records", "s"), ("sql", "FROM s")])
def test_marked_cells_are_announced_and_exact_marks_none(either, feed, command):
    def phone(*options):
        result = either(*command, "--format", "csv", *options)
        return next(csv.DictReader(io.StringIO(result.stdout)))["phone"], "--exact" in result.stderr

    feed(either, "s", [{"id": 1, "phone": "+44 20"}])
    assert [phone(), phone("--exact"), phone()] == [("'+44 20", True), ("+44 20", False), ("'+44 20", True)]
    feed(either, "s", [{"id": 1, "phone": "'+44 20"}])
    assert phone() == ("'+44 20", False)
