"""A full disk or a spent quota is named wherever it is met, and what was published stays."""

import json
import os
import shlex
import sqlite3
import subprocess
import sys
from errno import EDQUOT, ENOSPC
from pathlib import Path
from uuid import uuid4

import duckdb
import pytest

from pagewalk.backends import disk
from pagewalk.backends.local import open_backend
from pagewalk.backends.ports import Write
from pagewalk.console.upstream import LocalApi
from pagewalk.dataset import sql
from pagewalk.dataset.merge import Merge
from pagewalk.dataset.scratch import Scratch
from pagewalk.dataset.staging import Series
from tests.support.api import numbered
from tests.support.rest import Rest, keyed

FULL = Path("/dev/full")
STATES = {ENOSPC: "is full", EDQUOT: "has no room left in your quota"}

pytestmark = pytest.mark.skipif(not FULL.exists(), reason="needs a device that is always full")
either_cause = pytest.mark.parametrize("number", STATES, ids=["ENOSPC", "EDQUOT"])


def words(place, number=ENOSPC):
    return f"The disk that holds {place} {STATES[number]}. Free some space there"


def failing(error):
    def fail(*args, **options):
        raise error

    return fail


def full_file(scratch):
    (file := scratch.folder / uuid4().hex).symlink_to(FULL)
    return file


@pytest.fixture
def home(cli, serve, write, folder):
    """Source s has published 3 records, and its API now has 5. File source f has published 3."""
    records = numbered(3)
    write("s.json", keyed(serve(lambda call: records).url, jsonApiSecrets={"k": "hunter2"}))
    cli("run", "s.json")
    cli("run", write("f.json", {"name": "f", "file": True}))
    cli("upload", "f", write("a.json", records))
    records[:] = numbered(5)
    write("a.json", records)
    yield folder / ".pagewalk"
    assert [len(cli("records", name).stdout.splitlines()) for name in "sf"] == [3, 3]


@pytest.mark.parametrize("command", [["run", "s"], ["upload", "f", "a.json"]], ids=["run", "upload"])
def test_staging(cli, home, monkeypatch, command):
    def append(series, data, usual=Series.append):
        series._open = full_file(series._scratch)
        usual(series, data)

    monkeypatch.setattr(Series, "append", append)
    result = cli(*command)
    assert (result.exit_code, words(home / "scratch") in result.output) == (1, True), result.output
    assert [each["status"]["run"] for each in json.loads(cli("sources", "--json").stdout)] == [None, None]


@either_cause
def test_duckdb(cli, home, monkeypatch, number):
    error = duckdb.IOException(f'IO Error: Could not write file "x": {os.strerror(number)}')
    monkeypatch.setattr(Merge, "content", failing(error))
    report = json.loads(cli("run", "s", "--json").stdout)
    assert (report["status"], report["reason"]) == ("failed", "too_large")
    assert report["message"].startswith(words(home / "scratch", number))


def test_duckdb_with_no_room_to_spill(folder):
    with pytest.raises(disk.DiskFull, match="is full"), disk.writing(folder), sql.connect(folder, 30 * sql.MB) as db:
        db.execute("SET max_temp_directory_size = '1MB'")
        db.execute("CREATE TABLE large AS SELECT md5(n::VARCHAR) FROM range(3000000) AS numbers(n)")


@either_cause
def test_blobs(cli, home, monkeypatch, number):
    monkeypatch.setattr(os, "fsync", failing(OSError(number, os.strerror(number))))
    result = cli("run", "s")
    assert (result.exit_code, words(home / "data", number) in result.output) == (1, True), result.output


@either_cause
def test_secrets_leave_no_half_file(cli, home, write, monkeypatch, number):
    before = {file: file.read_bytes() for file in (home / "secrets").iterdir()}
    monkeypatch.setattr(os, "fsync", failing(OSError(number, os.strerror(number))))
    result = cli("run", "s", "--secrets", write("k.json", {"k": "another"}))
    assert (result.exit_code, words(home / "secrets", number) in result.stderr) == (1, True), result.stderr
    assert {file: file.read_bytes() for file in (home / "secrets").iterdir()} == before


def test_the_table(home):
    table = open_backend(home).table
    table._db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(disk.DiskFull) as raised:
        table.write(Write("g", "small", "1"), Write("g", "large", "1" * 100_000))
    assert str(raised.value).startswith(words(home))
    assert list(table.list("g")) == []


def test_the_tables_io_error_is_a_spent_quota_only_if_the_disk_says_so(cli, folder, monkeypatch):
    error = sqlite3.OperationalError("disk I/O error")
    error.sqlite_errorname = "SQLITE_IOERR_WRITE"
    monkeypatch.setattr(sqlite3, "connect", failing(error))
    assert "The local database failed: disk I/O error" in cli("sources").stderr
    monkeypatch.setattr(os, "fsync", failing(OSError(EDQUOT, os.strerror(EDQUOT))))
    result = cli("sources")
    assert (result.exit_code, words(folder / ".pagewalk", EDQUOT) in result.stderr) == (1, True)


def test_an_output_file(cli, home):
    result = cli("records", "s", "--format", "csv", "--output", str(FULL))
    assert (result.exit_code, words(FULL) in result.stderr) == (1, True)


@either_cause
def test_inits_file(cli, serve, monkeypatch, number):
    def create(name, *args, usual=os.open, **options):
        if str(name) == "new.json":
            os.close(usual(name, *args, **options))
            raise OSError(number, os.strerror(number))
        return usual(name, *args, **options)

    monkeypatch.setattr(os, "open", create)
    result = cli("init", serve(lambda call: numbered(2)).url, "--output", "new.json")
    assert (result.exit_code, words("new.json", number) in result.stderr) == (1, True)
    assert not Path("new.json").exists()


def test_the_rest_api_answers_507(cli, home, monkeypatch):
    ids = {each["name"]: each["id"] for each in json.loads(cli("sources", "--json").stdout)}
    rest = Rest(LocalApi(open_backend(home)))
    monkeypatch.setattr(Scratch, "file", full_file)
    replies = [rest("GET", f"/{ids['s']}/download"), rest("POST", f"/{ids['f']}/files", file=("a.json", b"[{a: 1}]"))]
    rest.close()
    assert [(reply.status, "is full. Free some" in reply.json["message"]) for reply in replies] == [(507, True)] * 2
    assert words(home / "scratch") in replies[0].json["message"]


def test_a_real_disk_that_fills(serve, write, folder):
    """The disk is a tmpfs that only the shell can see."""
    Path("disk").mkdir()
    mounted = "mount -t tmpfs -o size=1m none disk"
    if subprocess.run(f"unshare -Urm {mounted}", shell=True, capture_output=True).returncode:
        pytest.skip("this system lets no user mount a tmpfs")
    sizes = iter([3, 20_000, 5])
    api = serve(lambda call: [{"id": n, "text": "x" * 100} for n in range(next(sizes))])
    write("s.json", {"name": "s", "request": {"url": api.url}, "id": "id"})
    script = f"""
        {mounted}; export PAGEWALK_HOME=disk PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH
        pagewalk run s.json > first
        pagewalk run s --json > outgrown
        cat /dev/zero > disk/filler
        pagewalk run s 2> filled
        rm disk/filler
        cp disk/secrets/.gitignore ignored
        pagewalk records s > kept
        pagewalk run s --json > mended
    """
    subprocess.run(["unshare", "-Urm", "sh", "-c", script], check=True)
    assert json.loads(Path("outgrown").read_text())["message"].startswith(words(folder / "disk/scratch"))
    assert Path("filled").read_text().startswith(f"Error: {words(folder / 'disk')}")
    assert Path("ignored").read_text() == "*\n"
    assert len(Path("kept").read_text().splitlines()) == 3
    assert json.loads(Path("mended").read_text())["records"] == 5
