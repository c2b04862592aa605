"""The commands, on the local folder and through --stack."""

import json
import stat
from pathlib import Path

import pytest

from pagewalk.api import remote
from pagewalk.api.protocol import BASE
from pagewalk.console.upstream import StackApi
from tests.support.api import Answer, numbered
from tests.support.rest import Rest, keyed, source


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_life_of_a_source(either, serve, write):
    rows, name = numbered(3), "São Paulo/a+b"
    api = serve(lambda call: rows)
    manifest = keyed(api.url)["jsonApiManifest"] | {"name": name, "budget": {"callsPerDay": 2}}
    first = either("run", write("m.json", manifest), "--secrets", write("k.json", {"k": "hush"}), "--json")
    assert (first.exit_code, lines(first)[0]["added"], api.calls[0].headers["X-Key"]) == (0, 3, "hush")
    del rows[0]
    second = either("run", name)
    assert (second.exit_code, second.stdout, "1 removed" in second.stderr) == (0, "", True)
    assert [row["_id"] for row in lines(either("records", name))] == ["1", "2"]
    assert [(change["op"], change["_id"]) for change in lines(either("changes", name))] == [("removed", "0")]
    spent = either("run", name)
    assert (spent.exit_code, "calls are spent" in spent.stderr.splitlines()[-1]) == (3, True)
    assert len(lines(either("changes", name, "--since", lines(first)[0]["run"]))) == 1

    either("records", name, "--output", "out.CSV")
    either("records", name, "--format", "parquet", "--output", "out")
    assert (Path("out.CSV").read_bytes()[:4], Path("out").read_bytes()[:4]) == (b"_id,", b"PAR1")
    assert [run["status"] for run in lines(either("runs", name, "--json"))[0]] == ["partial", "complete", "complete"]
    assert lines(either("budget", name, "--json"))[0]["windows"][0]["left"] == 0
    assert lines(either("sources", "--json"))[0][0]["status"]["records"] == 2
    assert "partial (budget)" in either("runs", name).stdout and name in either("sources").stdout
    assert either("budget", name).stdout.splitlines()[2].split()[:4] == ["day", "2", "2", "0"]
    assert lines(either("cancel", name, "--json")) == [{"cancelled": False}]

    Path("all.json").write_text(exported := either("export").stdout, encoding="utf-8")
    assert ("hush" in exported, either("import", "all.json").stdout) == (False, f"{name}: unchanged\n")
    assert lines(either("delete", name, "--json")) == [{"deleted": name}]
    assert (lines(either("sources", "--json")), either("records", name).exit_code) == ([[]], 2)


def test_force_held_removes_only_what_that_run_held_and_full_walks_every_item(either, serve, write):
    rows = numbered(300)
    request = {"url": serve(lambda call: rows).url + "?of={item}"}
    manifest = {"name": "s", "request": request, "id": "id", "forEach": {"values": [1], "onlyChanged": True}}
    first = lines(either("run", write("m.json", manifest), "--json"))[0]
    del rows[20:]
    held = lines(either("run", "s", "--full", "--json"))[0]
    del rows[10:]
    assert held["run"] in either("run", "s", "--force-held", first["run"]).stderr
    forced = lines(either("run", "s", "--force-held", held["run"], "--json"))[0]
    assert (held["held"], forced["removed"], forced["held"]) == (280, 280, 10)


def test_an_export_names_the_sources_whose_credentials_it_shows(either, write):
    requests = {
        "in a URL": {"url": "http://127.0.0.1:1/x?page_access_token=EAAB7x9Qk"},
        "in a header": {"url": "http://127.0.0.1:1/x", "headers": {"Authorization": "Bearer gl7x9Qk"}},
    }
    safe = keyed(name="safe", jsonApiSecrets={"k": "hush"})
    either("import", write("p.json", [safe]))
    assert either("export").stderr == ""
    either(
        "import", write("p.json", [source(name=name, manifest={"request": each}) for name, each in requests.items()])
    )
    exported = either("export")
    assert "written out in 'in a URL', 'in a header'." in exported.stderr
    assert "7x9Qk" not in exported.stderr and len(json.loads(exported.stdout)) == 3


def test_a_refused_source_exits_with_2_and_a_failed_run_with_1(either, serve, write):
    api = serve(lambda call: Answer({}, 403))
    refused = either("run", write("s.json", keyed(api.url)), "--json")
    assert (refused.exit_code, refused.stdout, "secret k is not set" in refused.stderr, api.calls) == (2, "", True, [])
    assert either("run", write("s.json", source(api.url))).exit_code == 1
    assert (either("records", "s").stdout, either("records", "s", "-o", "s.parquet").exit_code) == ("", 2)


def test_upload(either, write, monkeypatch):
    either("import", write("p.json", [{"name": "f", "file": True}]))
    assert "1 added" in either("upload", "f", write("small.json", [{"a": 1}])).stdout
    monkeypatch.setattr(remote, "INLINE_BYTES", 10)
    assert lines(either("upload", "f", write("large.json", [{"a": 2}, {"a": 3}]), "--json"))[0]["records"] == 3
    assert {row["_file"] for row in lines(either("records", "f"))} == {"small.json", "large.json"}
    assert either("upload", "f", write("clash.json", [{"a": "some text"}])).exit_code == 2


def test_init_then_preview_then_run(either, serve):
    api = serve(lambda call: {"jobs": numbered(3)})
    drafted = either("init", f"curl {api.url}/jobs -H 'Authorization: Bearer hush'")
    assert "pagewalk run jobs.json --secrets jobs.secrets.json" in drafted.stderr
    assert "hush" not in drafted.output + Path("jobs.json").read_text()
    assert stat.S_IMODE(Path("jobs.secrets.json").stat().st_mode) == 0o600
    previewed = either("preview", "jobs.json", "--secrets", "jobs.secrets.json")
    assert (previewed.exit_code, "record 2" in previewed.stdout, "hush" in previewed.output) == (0, True, False)
    assert lines(either("sources", "--json")) == [[]]
    assert either("run", "jobs.json", "--secrets", "jobs.secrets.json").exit_code == 0
    assert lines(either("preview", "jobs", "--json"))[0]["fetched"] == 3


def test_stack_may_follow_the_command_and_leaves_the_local_folder_alone(cli, stack, write):
    cli("import", write("p.json", [source()]), "--stack", "dev")
    assert (len(lines(cli("sources", "--json", "--stack", "dev"))[0]), Path(".pagewalk").exists()) == (1, False)
    assert cli("delete", "s", "--stack", "").exit_code == 2


def test_an_unknown_stack_or_wrong_credentials_are_named(cli, stack, monkeypatch):
    assert "Cannot read the stack 'prod'" in cli("sources", "--stack", "prod").stderr
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    denied = cli("sources", "--stack", "dev")
    assert (denied.exit_code, "execute-api:Invoke" in denied.stderr) == (1, True)


@pytest.mark.parametrize(
    ("url", "code", "said"),
    [
        ("{}/base/path", 0, "[]"),
        ("{}/base/path" + BASE + "/", 0, "[]"),
        ("{}/other", 1, "Check the base path in PAGEWALK_API_URL"),
        ("127.0.0.1:1/base/path", 2, "must start with https://"),
    ],
)
def test_a_custom_domain_replaces_the_stacks_address(cli, stack, monkeypatch, url, code, said):
    monkeypatch.setenv("PAGEWALK_API_URL", url.format(stack.aws.url))
    result = cli("sources", "--json", "--stack", "dev")
    assert (result.exit_code, said in result.output) == (code, True)
    assert not any(call.path.startswith("/dev") for call in stack.aws.calls)


def test_serve_passes_calls_on_to_a_stack_and_takes_large_files_to_s3(stack, monkeypatch):
    monkeypatch.setattr(remote, "INLINE_BYTES", 1)
    rest = Rest(StackApi("dev"))
    path = rest.create({"name": "f", "file": True})
    assert rest("POST", path + "/files", file=("a.json", b"[{a: 1}]")).json["added"] == len(stack.results) == 1
    assert rest("GET", "?name=f").json[0]["status"]["records"] == 1
    assert rest("POST", path + "/files", file=("b.json", b"[")).status == 400
    assert rest("GET", "/unknown").status == 404
    assert not any("Key" in call.headers for call in stack.aws.calls)
    rest.close()


def test_running_a_bare_manifest_keeps_the_rest_of_the_source_and_delivers(cli, serve, write):
    api, turing = serve(lambda call: numbered(1)), serve(lambda call: True)
    destinations = [{"type": "turing", "url": turing.url, "key": "{secret:t}"}]
    whole = source(api.url, turSNSites=["a"], locale="en", destinations=destinations, enabled=False)
    cli("import", write("p.json", [whole | {"jsonApiSecrets": {"t": "key"}}]))
    (report,) = lines(cli("run", write("m.json", whole["jsonApiManifest"] | {"separator": "|"}), "--json"))
    (saved,) = json.loads(cli("export").stdout)
    assert (saved["schedule"], saved["enabled"], saved["jsonApiManifest"]["separator"]) == ("manual", False, "|")
    assert (report["destinations"][0]["status"], len(turing.calls)) == ("current", 1)
    assert (cli("resync", "s").exit_code, len(turing.calls)) == (0, 2)


def test_check_stores_nothing_and_lists_the_secrets_that_it_was_not_given(cli, write):
    assert cli("check", write("s.json", keyed())).stdout == "s is valid. It needs these secrets: k.\n"
    assert cli("check", "s.json", "--secrets", write("k.json", {"other": "1"})).exit_code == 2
    mistyped = cli("check", write("p.json", [source(manifest={"pagin": {}})]))
    assert (mistyped.exit_code, "paging" in mistyped.stderr, Path(".pagewalk").exists()) == (2, True, False)


def test_init_overwrites_nothing(cli, serve, write):
    api = serve(lambda call: numbered(2))
    write("jobs.json", "mine")
    assert (cli("init", api.url + "/jobs", "-o", "jobs.json").exit_code, api.calls) == (2, [])
    assert "jobs-2.json" in cli("init", "-", input=f"\ufeff{api.url}/jobs\r\n").stderr
    assert Path("jobs.json").read_text() == '"mine"'


@pytest.mark.parametrize(("answer", "sent"), [("y\n", True), ("n\n", False), ("", False)])
def test_init_asks_before_a_post(cli, serve, answer, sent):
    api = serve(lambda call: numbered(2))
    result = cli("init", f"""curl {api.url}/jobs --json '{{"q": 1}}'""", input=answer)
    assert (bool(api.calls), result.exit_code) == (sent, 0 if sent else 2)
    assert json.loads(Path("jobs.json").read_text())["request"]["readOnly"] is sent


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["run", "missing.json"], "no file or source named 'missing.json'"),
        (["run", "x" * 5000], "no file or source named"),
        (["run", "a\udcff"], "not UTF-8"),
        (["run", "."], "no file or source named"),
        (["run", "s.json", "--secrets", "missing.json"], "No such file"),
        (["run", "/dev/zero"], "larger than the limit"),
        (["check", "."], "Is a directory"),
        (["import", "missing"], "No such file"),
        (["upload", "s", "s.json"], '"file": true'),
        (["records", "s", "-o", "no/folder"], "Cannot write no/folder"),
        (["records", "s", "-o", "."], "Is a directory"),
        (["changes", "s", "--since", "yesterday"], "no run 'yesterday'"),
        (["runs", ""], "no source named"),
        (["init", "not a url"], "URL"),
    ],
)
def test_bad_input_is_named(cli, write, args, cause):
    cli("import", write("s.json", source()))
    result = cli(*args)
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr


def test_a_damaged_table_is_named(cli, monkeypatch):
    monkeypatch.setenv("PAGEWALK_HOME", ".")
    Path("table.sqlite").write_text("not a database, " * 20)
    assert "The local database failed" in cli("sources").stderr


def test_a_draft_never_takes_the_name_of_a_saved_source(cli, serve):
    api = serve(lambda call: numbered(2))
    cli("init", api.url + "/old/jobs", "-o", "old.json")
    cli("run", "old.json")
    assert json.loads(cli("init", api.url + "/new/jobs", "-o", "new.json").stdout)["name"] == "jobs-2"


def test_a_secret_that_nothing_uses_is_named(cli, serve, write):
    manifest = {"name": "s", "request": {"url": serve(lambda call: numbered(1)).url + "?k={secret:token}"}}
    assert "Warning" not in cli("run", write("m.json", manifest), "--secrets", write("k.json", {"token": "a"})).stderr
    assert "for tokn" in cli("run", "s", "--secrets", write("k.json", {"tokn": "b"})).stderr


def test_running_a_file_sources_manifest_saves_it(cli, write):
    saved = cli("run", write("f.json", {"name": "f", "file": True}))
    assert (saved.exit_code, "pagewalk upload f FILE" in saved.stderr) == (0, True)
    assert cli("run", "f").exit_code == 2


@pytest.mark.parametrize(("file", "cause"), [("s.json", "--format"), ("earlier.csv", "published nothing")])
def test_an_export_does_not_destroy_a_file_by_mistake(cli, write, file, cause):
    cli("import", write(file, source()))
    result = cli("records", "s", "-o", file)
    assert (result.exit_code, cause in result.stderr, json.loads(Path(file).read_text())) == (2, True, source())
