"""The Python API, on the local folder."""

import json
import subprocess
import sys
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from types import MappingProxyType

import pytest

from pagewalk.errors import NotFound, Refused
from pagewalk.python_api import Incomplete, Pagewalk
from tests.support.api import Answer, numbered

BEARER = {"type": "bearer", "token": "{secret:t}"}


@pytest.fixture
def pw(tmp_path):
    return Pagewalk(tmp_path / "home")


@pytest.fixture
def api(serve):
    return serve(lambda call: Answer({}, 404) if call.path == "/broken" else numbered(3))


def manifest(api, name="s", **keys):
    return {"name": name, "request": {"url": f"{api.url}/{name}"}, "id": "id", **keys}


def test_a_source_is_a_dict_a_path_or_a_name(pw, api, tmp_path, monkeypatch):
    monkeypatch.setenv("API", api.url)
    given = manifest(api, request=MappingProxyType({"url": "{env:API}"}), exclude=("title",))
    assert pw.run(given).added == 3
    (file := tmp_path / "s.json").write_text(json.dumps(manifest(api)))
    assert [(report.updated, report.status) for report in map(pw.run, (file, str(file), "s"))] == [
        (3, "complete"),
        (0, "complete"),
        (0, "complete"),
    ]


def test_the_past_is_read_restored_and_forgotten(pw, serve):
    rows = numbered(2)
    first = pw.run(manifest(serve(lambda call: rows)))
    rows[:] = [{"id": 0, "title": "new"}]
    second = pw.run("s")
    assert [report.run for report in pw.runs("s")] == [second.run, first.run]
    assert [(each["op"], each["run"], each.get("before")) for each in pw.changes("s", since=first.run)] == [
        ("updated", second.run, {"title": "record 0"}),
        ("removed", second.run, None),
    ]
    assert [len(pw.dataset("s", as_of=first.run)), len(pw.sql("FROM s", as_of=first.run))] == [2, 2]
    assert (pw.restore("s", first.run, check=True).added, len(pw.dataset("s"))) == (1, 2)
    assert pw.forget("s", check=True).unchanged == 2
    assert len(json.loads(Path(pw.table("s")).read_text())["snapshots"]) == 1
    with pytest.raises(NotFound, match="no longer kept"):
        pw.dataset("s", as_of=first.run)


def test_a_time_is_a_datetime_with_a_zone(pw, api):
    finished = datetime.fromisoformat(pw.run(manifest(api)).finished).astimezone(timezone(timedelta(hours=-5)))
    earlier = finished - timedelta(hours=1, microseconds=1)
    assert [len(pw.dataset("s", as_of=finished)), len(pw.sql("FROM s", as_of=finished))] == [3, 3]
    assert [len(list(pw.changes("s", since=when))) for when in (earlier, finished)] == [3, 0]
    with pytest.raises(NotFound, match="had published nothing"):
        pw.dataset("s", as_of=earlier)
    assert pw.restore("s", finished).unchanged == 3
    for wrong, words in ((finished.replace(tzinfo=None), "with a time zone"), (finished.date(), "found a date")):
        with pytest.raises(Refused, match=words):
            pw.dataset("s", as_of=wrong)


def test_datasets_and_queries_become_frames(pw, api):
    reports = pw.run_project({"defaults": {"id": "id"}, "sources": [manifest(api, "a"), manifest(api, "my b")]})
    assert {name: report.records for name, report in reports.items()} == {"a": 3, "my b": 3}
    assert sorted(pw.dataset("my b").df()["title"]) == ["record 0", "record 1", "record 2"]
    assert pw.sql('SELECT count(*) AS n FROM a JOIN "my b" USING (id) WHERE id > 0').pl().to_dicts() == [{"n": 2}]


@pytest.mark.parametrize(("only", "ran"), [("ab", ["ab"]), (["b", "a"], ["a", "b"]), (None, ["a", "ab", "b"])])
def test_only_picks_sources(pw, api, only, ran):
    assert list(pw.run_project([manifest(api, name) for name in ("a", "ab", "b")], only=only)) == ran
    assert len(api.calls) == len(ran)


def test_a_run_that_is_not_complete_is_logged_or_raised(pw, api, caplog):
    assert pw.run(manifest(api, "broken")).status == "failed"
    assert "broken: failed (call_failed)" in caplog.text
    with pytest.raises(Incomplete, match="broken: failed") as raised:
        pw.run_project([manifest(api, "broken"), manifest(api, "sound")], check=True)
    assert [report.status for report in raised.value.reports] == ["failed", "complete"]
    assert pw.run("sound", check=True).status == "complete"


def test_secrets_are_stored_and_those_of_the_environment_serve_one_call(pw, api, monkeypatch):
    monkeypatch.setenv("PAGEWALK_SECRET_T", "passing")
    pw.run(manifest(api, auth=BEARER))
    monkeypatch.delenv("PAGEWALK_SECRET_T")
    with pytest.raises(Refused, match="t is not set"):
        pw.run("s")
    pw.run("s", secrets={"t": "kept"})
    pw.run("s")
    assert [call.headers["Authorization"].split()[1] for call in api.calls] == ["passing", "kept", "kept"]


def test_bad_input_is_refused_before_any_call(pw, api, tmp_path):
    for call, error, words in (
        (lambda: pw.run({"sources": [manifest(api)]}), Refused, "run_project"),
        (lambda: pw.run(manifest(api, version=date.max)), Refused, "found a date"),
        (lambda: pw.run(manifest(api, auth=BEARER), secrets={"t": b"Zq"}), Refused, "as text"),
        (lambda: pw.run(manifest(api), secrets="k.json"), Refused, "as a dict"),
        (lambda: pw.run({"name": "gone", "file": True}), Refused, "fed by files"),
        (lambda: pw.run_project([manifest(api)], only=""), Refused, "no source named"),
        (lambda: pw.run_project([manifest(api)], only=[]), Refused, "names no source"),
        (lambda: pw.run(tmp_path / "gone.json"), Refused, "gone.json"),
        (lambda: pw.run("gone.json"), NotFound, "no file or source"),
        (lambda: pw.dataset("gone"), NotFound, "no source named"),
        (lambda: Pagewalk("s3://bucket/x"), Refused, "URL"),
        (lambda: Pagewalk(stack=""), Refused, "name"),
        (lambda: Pagewalk("home", stack="dev"), Refused, "either"),
    ):
        with pytest.raises(error, match=words):
            call()
    assert not api.calls


def test_the_home_stays_where_it_was_when_the_working_directory_changes(api, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pw = Pagewalk()
    monkeypatch.chdir(Path(tmp_path).parent)
    pw.run(manifest(api))
    assert (tmp_path / ".pagewalk/table.sqlite").exists()


def test_importing_the_package_loads_nothing_else():
    program = "import sys; before = set(sys.modules); import pagewalk; print(*set(sys.modules) - before)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    others = {name for name in loaded if name.partition(".")[0] not in sys.stdlib_module_names}
    assert others == {"pagewalk", "pagewalk.errors"}
