"""Past versions, restore, forget and the table's address, on the local folder and through --stack."""

import json
import os
import pty
import signal
import time
from pathlib import Path
from threading import Event, Timer
from types import SimpleNamespace

import duckdb
import pytest

from pagewalk.backends.local import open_backend
from pagewalk.dataset import retention
from pagewalk.service import records
from pagewalk.sources import registry, state
from pagewalk.sources.lock import locked
from pagewalk.targets.home import home
from tests.support.api import numbered
from tests.support.destinations import TuringStandIn
from tests.support.rest import keyed, source, until

FIRST = [("0", "record 0"), ("1", "record 1"), ("2", "record 2")]
SECOND = [("0", "new"), ("2", "record 2")]


def lines(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def titles(result):
    return sorted((row["_id"], row["title"]) for row in lines(result))


@pytest.fixture
def twice(serve, write):
    """twice(cli) runs the source s, which then changes one row and loses another, and runs it again."""

    def run(cli, **members):
        rows = numbered(3)
        api = serve(lambda call: rows)
        (first,) = lines(cli("run", write("s.json", source(api.url, **members)), "--json"))
        rows[:2] = [{"id": 0, "title": "new"}]
        (second,) = lines(cli("run", "s", "--json"))
        return SimpleNamespace(first=first["run"], second=second["run"], api=api, rows=rows)

    return run


def test_every_format_and_sql_give_an_earlier_version(either, twice):
    runs = twice(either)
    runs.rows[0] |= {"title": "newest", "more": 1}
    either("run", "s")
    for run, rows in ((runs.first, FIRST), (runs.second, SECOND)):
        assert titles(either("records", "s", "--as-of", run)) == rows
        assert titles(either("sql", "FROM s", "--as-of", run)) == rows
        for file in ("out.csv", "out.parquet"):
            either("records", "s", "--as-of", run, "-o", file)
            assert duckdb.sql(f"SELECT _id::VARCHAR, title FROM '{file}' ORDER BY 1").fetchall() == rows
    assert titles(either("records", "s"))[0] == ("0", "newest")


def test_an_empty_first_version_can_be_read_and_restored(either, serve, write):
    rows = []
    (first,) = lines(either("run", write("s.json", source(serve(lambda call: rows).url)), "--json"))
    rows += numbered(2)
    either("run", "s")
    assert lines(either("sql", "SELECT count(*) AS n FROM s", "--as-of", first["run"])) == [{"n": 0}]
    assert lines(either("restore", "s", first["run"], "--json"))[0]["removed"] == 2
    assert lines(either("sql", "SELECT count(*) AS n FROM s")) == [{"n": 0}]


def test_a_terminal_gets_an_earlier_version_as_a_table(cli, twice, start):
    runs = twice(cli)
    ours, theirs = pty.openpty()
    assert start("records", "s", "--as-of", runs.first, stdout=theirs).communicate()[1] == b"3 records.\n"
    assert b"record 1" in os.read(ours, 10_000)
    os.close(ours)
    os.close(theirs)


def test_sql_reads_other_sources_as_they_stood_when_the_run_finished(either, serve, write):
    rows = numbered(1)
    url = serve(lambda call: rows).url

    def run(name):
        time.sleep(1.01 - time.time() % 1)  # times count in whole seconds
        rows.extend(numbered(1, len(rows)))
        return lines(either("run", write("m.json", source(url, name)), "--json"))[0]

    a, b, _, _ = run("a"), run("b"), run("a"), run("b")
    counts = "SELECT (SELECT count(*) FROM a) AS a, (SELECT count(*) FROM b) AS b"
    assert lines(either("sql", counts)) == [{"a": 4, "b": 5}]
    for when in (b["run"], b["finished"]):
        assert lines(either("sql", counts, "--as-of", when)) == [{"a": 2, "b": 3}]
    assert "b had published nothing as of" in either("sql", counts, "--as-of", a["run"]).stderr
    assert "a has no run" in either("records", "a", "--as-of", b["run"]).stderr


def test_a_wrong_run_is_refused_with_the_way_to_find_the_right_one(either, twice):
    first = twice(either).first
    for command in (("records", "s", "--as-of"), ("sql", "FROM s", "--as-of"), ("restore", "s")):
        for wrong, cause in (
            ("9" + first[1:], "run '9"),
            (first[:8], "whole id"),
            (first[9:], "whole id"),
            (" ", "whole id"),
            ("2026-13-01", "whole id"),
            ("2001-01-01", "had published nothing"),
        ):
            result = either(*command, wrong)
            assert (result.exit_code, result.stdout) == (2, "")
            assert cause in result.stderr and "pagewalk runs" in result.stderr


def test_an_unset_variable_does_not_stand_for_the_latest(either, twice):
    twice(either)
    assert [either(*command, "--as-of", "").exit_code for command in (("records", "s"), ("sql", "FROM s"))] == [2, 2]


def test_a_stack_that_knows_no_history_is_not_believed(cli, stack, twice, monkeypatch):
    first = twice(lambda *args: cli("--stack", "dev", *args)).first
    answer = stack.routes.answer

    def as_released(call):
        reply = answer(call)
        return type(reply)(reply.status, reply.headers, reply.body.replace(b'"run"', b'"other"'))

    monkeypatch.setattr(stack.routes, "answer", as_released)
    assert "before history" in cli("--stack", "dev", "records", "s", "--as-of", first).stderr


def test_restore_makes_no_call_and_is_a_change(either, twice):
    runs = twice(either)
    (report,) = lines(either("restore", "s", runs.first, "--json"))
    assert (report["status"], report["added"], report["updated"], len(runs.api.calls)) == ("complete", 1, 1, 2)
    assert titles(either("records", "s")) == FIRST
    (update,) = (change for change in lines(either("changes", "s")) if change["op"] == "updated")
    assert (update["run"], update["before"]) == (report["run"], {"title": "new"})
    assert report["started"] <= update["time"] <= report["finished"]


def test_a_run_that_makes_no_call_does_not_speak_of_fetching(cli, twice, write):
    first = twice(cli).first
    assert cli("restore", "s", first).stderr.startswith("Rows: 1 added, 1 updated, 1 unchanged, 0 removed.")
    assert cli("forget", "s").stderr.startswith("Rows: 0 added, 0 updated, 3 unchanged, 0 removed.")
    cli("import", write("f.json", [{"name": "files", "file": True}]))
    assert cli("upload", "files", write("rows.json", numbered(2))).stdout.startswith("Read 2 records: 2 added,")


def test_restore_delivers_with_a_secret_from_the_environment(cli, twice, serve, monkeypatch):
    monkeypatch.setenv("PAGEWALK_SECRET_KEY", "the-key-0123456789")
    turing = TuringStandIn("the-key-0123456789")
    destination = {"type": "turing", "url": serve(turing).url, "key": "{secret:key}"}
    runs = twice(cli, destinations=[destination], turSNSites=["a"], locale="en_US")
    (report,) = lines(cli("restore", "s", runs.first, "--json"))
    assert (report["destinations"][0]["status"], len(turing.ids())) == ("current", 3)


def test_restore_and_forget_need_no_secret_of_the_api(cli, serve, write, monkeypatch):
    monkeypatch.setenv("PAGEWALK_SECRET_K", "the-key-0123456789")
    (first,) = lines(cli("run", write("s.json", keyed(serve(lambda call: numbered(1)).url)), "--json"))
    monkeypatch.delenv("PAGEWALK_SECRET_K")
    for command in (("restore", "s", first["run"]), ("forget", "s")):
        assert lines(cli(*command, "--json"))[0]["status"] == "complete"


def test_forget_returns_once_the_past_is_gone(either, twice, monkeypatch, folder):
    runs, erase = twice(either), retention.erase_before
    monkeypatch.setattr(retention, "erase_before", lambda *args: (time.sleep(0.5), erase(*args)))
    assert either("forget", "s").exit_code == 0
    held = [str(duckdb.read_parquet(str(file)).fetchall()) for file in folder.rglob("*.parquet")]
    assert held and not any("record 1" in text or "record 0" in text for text in held)
    assert titles(either("records", "s")) == SECOND
    assert "no longer kept" in either("restore", "s", runs.first).stderr


@pytest.mark.parametrize(("typed", "options", "code"), [(b"\n", (), 1), (b"y\n", (), 0), (b"", ("--yes",), 0)])
def test_forget_asks_on_a_terminal(cli, twice, start, typed, options, code):
    first = twice(cli).first
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    process = start("forget", "s", *options, stdin=theirs)
    said = process.communicate(timeout=120)[1]
    os.close(ours)
    os.close(theirs)
    assert (process.returncode, b"cannot be undone" in said) == (code, not options)
    assert cli("records", "s", "--as-of", first).exit_code == (0 if code else 2)


def test_a_killed_run_is_named_and_can_be_ended(cli, serve, write, start):
    hang, over = Event(), Event()
    api = serve(lambda call: (hang.is_set() and over.wait(60)) or numbered(3))
    (first,) = lines(cli("run", write("s.json", source(api.url)), "--json"))
    hang.set()
    process = start("run", "s")
    until(lambda: len(api.calls) == 2)
    running = lines(cli("runs", "s", "--json"))[0][0]["run"]
    assert "is not over yet" in cli("records", "s", "--as-of", running).stderr
    assert "has a run under way" in cli("forget", "s").stderr
    process.send_signal(signal.SIGKILL)
    process.wait()
    over.set()
    refused = cli("restore", "s", first["run"])
    assert (refused.exit_code, "pagewalk cancel" in refused.stderr) == (1, True)
    cli("cancel", "s")
    assert cli("restore", "s", first["run"]).exit_code == 0


def test_restore_waits_for_a_worker_that_has_the_lease(cli, twice):
    first, backend = twice(cli).first, open_backend(home())
    holding = locked(backend, registry.id_of(backend.table, "s"), None)
    lock = holding.__enter__()
    Timer(0.5, lock.end).start()
    assert lines(cli("restore", "s", first, "--json"))[0]["added"] == 1
    holding.__exit__(None, None, None)


def test_table_prints_only_the_address(either, twice, write):
    either("import", write("f.json", [{"name": "files", "file": True}]))
    assert [either(command, "files").exit_code for command in ("table", "forget")] == [2, 2]
    second = twice(either).second
    result = either("table", "s")
    metadata = json.loads(Path(result.stdout.removesuffix("\n")).read_text())
    assert (metadata["snapshots"][-1]["summary"]["pagewalk.run"], result.stderr) == (second, "")


def test_table_follows_a_moved_folder_and_starts_no_run_that_is_due(cli, twice, folder, monkeypatch):
    runs = twice(cli, schedule={"every": "P1D"})
    monkeypatch.setenv("PAGEWALK_HOME", str(moved := home().rename(folder / "moved")))
    backend = open_backend(moved)
    source_id = registry.id_of(backend.table, "s")
    state.change(backend, source_id, lambda now: setattr(now, "next_run", 1))
    address = cli("table", "s").stdout.strip()
    assert json.loads(Path(address).read_text())["location"].startswith(str(moved))
    assert (len(runs.api.calls), records.version_of(backend, source_id).number) == (2, 2)


@pytest.mark.parametrize("form", ["source", "list", "entry", "defaults", "config"])
def test_the_history_keys_are_read_from_every_form_and_outlast_a_manifest(cli, serve, write, form):
    url, keys = serve(lambda call: numbered(1)).url, {"keepHistory": "P7D", "parquetFile": False}
    manifest = source(url)["jsonApiManifest"]
    file = {
        "source": source(url, **keys),
        "list": [source(url, **keys)],
        "entry": {"sources": [manifest | keys]},
        "defaults": {"defaults": keys, "sources": [manifest]},
        "config": {"apiURL": url, "name": "s", "block": {"mapping": [{"key": "id", "path": "id"}]}, **keys},
    }[form]

    def stored():
        return {key: json.loads(cli("export").stdout)[0][key] for key in keys}

    for given in (file, manifest):
        result = cli("run", write("s.json", given))
        assert (result.exit_code, stored()) == (0, keys), result.stderr
    assert not list(home().glob("data/datasets/**/*.parquet"))
    Path("all.json").write_text(cli("export").stdout)
    cli("delete", "s")
    cli("import", "all.json")
    assert stored() == keys


@pytest.mark.parametrize(
    ("file", "said"),
    [
        (source(keepHistory="30 days"), "keepHistory: expected an ISO 8601 duration such as P7D"),
        (source(keepHistory=30), "keepHistory: expected an ISO 8601 duration"),
        (source(keepHistory=False), "keepHistory: expected an ISO 8601 duration"),
        (source(keephistory="P1D"), "keepHistory"),
        (source(parquetFile="out.parquet"), "parquetFile: expected true or false"),
        (source()["jsonApiManifest"] | {"keepHistory": "P1D"}, "keepHistory: expected this key in a whole source"),
        ({"defaults": {"keepHistory": "-P1D"}, "sources": [source()]}, "defaults.keepHistory: expected"),
    ],
)
def test_a_bad_history_key_is_named(cli, write, file, said):
    result = cli("check", write("s.json", file))
    assert (result.exit_code, said in result.stderr) == (2, True), result.stderr
