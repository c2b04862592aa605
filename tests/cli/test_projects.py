"""Several sources in one file, and secrets from the environment."""

import json
import signal
from pathlib import Path

import pytest

from pagewalk.backends.local import open_backend
from pagewalk.clock import Clock
from pagewalk.sources import registry
from pagewalk.sources.lock import locked
from tests.support.api import Answer, numbered

BEARER = {"type": "bearer", "token": "{secret:api-token}"}
VARIABLE = "PAGEWALK_SECRET_API_TOKEN"


def entry(name, **keys):
    return {"name": name, "request": {"url": name}, **keys}


def child(name, parent):
    return entry(name, request={"url": f"{name}/{{item.id}}"}, forEach={"source": parent})


def project(api, *sources, **defaults):
    return {"baseUrl": api.url, "defaults": {"id": "id", **defaults}, "sources": list(sources)}


def verdicts(result):
    return [(each["source"], each["status"], each["reason"]) for each in json.loads(result.stdout)]


def saved(run):
    return {each["name"]: each for each in json.loads(run("sources", "--json").stdout)}


def stored_bytes():
    return b"".join(file.read_bytes() for file in Path(".pagewalk").rglob("*") if file.is_file())


@pytest.fixture
def api(serve):
    return serve(lambda call: Answer({}, 404) if call.path == "/broken" else numbered(2))


def test_a_failure_skips_only_what_follows_it_and_the_exit_code_is_the_worst(either, api, write):
    later = entry("later", schedule={"after": "broken"})
    short = entry("short", paging={"mode": "page", "maxPages": 1}, request={"url": "short?p={page}"})
    sources = child("c", "b"), child("b", "broken"), entry("broken"), later, child("kid", "short"), short
    file = write("p.json", project(api, *sources, {"name": "uploads", "file": True}))
    result = either("run", file, "--json")
    assert (result.exit_code, sorted(verdicts(result))) == (
        1,
        [
            ("b", "failed", "parent_failed"),
            ("broken", "failed", "call_failed"),
            ("c", "failed", "parent_failed"),
            ("kid", "complete", "end"),
            ("later", "failed", "parent_failed"),
            ("short", "partial", "max_pages"),
        ],
    )
    assert sorted(call.path for call in api.calls) == ["/broken", "/kid/0", "/kid/1", "/short"]
    assert result.stderr.splitlines()[-1].startswith("1 of 6 sources complete; failed: broken, ")
    assert "pagewalk upload uploads FILE" in result.stderr
    assert either("run", file, "--only", "kid", "--only", "short").exit_code == 3
    assert verdicts(either("run", file, "--only", "kid", "--json")) == [("kid", "complete", "end")]


def test_a_url_can_lead_above_the_base(cli, api, write):
    above = project(api, entry("a", request={"url": "../v2/a"})) | {"baseUrl": f"{api.url}/api/v1"}
    assert (cli("run", write("p.json", above)).exit_code, api.calls[0].path) == (0, "/api/v2/a")


def test_only_saves_only_what_it_picks_and_needs_only_its_secrets(cli, api, write):
    file = write("p.json", project(api, entry("open"), entry("closed", auth=BEARER)))
    assert "Did you mean open?" in cli("run", file, "--only", "opne").stderr
    assert "--only NAME" in cli("preview", file).stderr
    assert (cli("preview", file, "--only", "open").exit_code, saved(cli)) == (0, {})
    assert (cli("run", file, "--only", "open").exit_code, list(saved(cli))) == (0, ["open"])


@pytest.mark.parametrize(
    ("bad", "word"),
    [
        (child("bad", "bad"), "cycle"),
        (entry("bad", records="{env:NOT_SET_ANYWHERE}"), "NOT_SET_ANYWHERE"),
        (entry("bad", auth={"type": "basic", "username": "{env:HOME}"}), "saved in the clear"),
        (child("bad", "nobody"), "bad follows nobody"),
        (entry("bad", request={"method": "POST", "body": {"a": "{env:A:-x}"}}), "no default"),
        (entry("bad", request={"method": "POST", "body": {"a": "{env.A}"}}), "{env:NAME}"),
        (entry("bad", request={"method": "POST", "body": {"usr_pwd": "{env:HOME}"}}), "saved in the clear"),
        (entry("bad", pagin={}), '"bad"'),
        (entry("bad", auth=BEARER), VARIABLE),
        (entry("bad", schedule={"after": "nobody"}), "'bad'"),
    ],
)
def test_one_bad_entry_refuses_the_file_before_any_call(either, api, write, bad, word):
    result = either("run", write("p.json", project(api, entry("good"), bad)))
    assert (result.exit_code, word in result.stderr, api.calls, saved(either)) == (2, True, [], {})


def test_a_renamed_parent_and_a_changed_source_are_pointed_out(cli, api, write):
    cli("run", write("p.json", project(api, entry("a"), child("kid", "a"))))
    said = cli("run", write("p.json", project(api, entry("b"), child("kid", "a") | {"exclude": ["title"]}))).stderr
    assert "kid follows a, which is not in this file" in said and "kid has changed: exclude." in said


def test_a_child_waits_for_a_parent_that_the_budget_has_not_reached(cli, api, write):
    sources = entry("a"), entry("b"), child("kid", "b"), child("grandkid", "kid")
    result = cli("run", write("p.json", project(api, *sources, budget={"key": "k", "callsPerMonth": 1})), "--json")
    assert (result.exit_code, {verdict[1:] for verdict in verdicts(result)[1:]}) == (3, {("partial", "budget")})


def test_sources_take_turns_at_a_budget_that_is_too_small_for_all(cli, api, write, monkeypatch):
    file = write("p.json", project(api, *map(entry, "abc"), budget={"key": "k", "callsPerDay": 1}))
    for day in range(7):
        monkeypatch.setattr(Clock, "now", lambda _, day=day: 1.8e9 + day * 86400)
        cli("run", file)
    assert "".join(call.path[1:] for call in api.calls) == "abcabca"


def test_a_secret_in_place_of_its_file_is_not_repeated(cli, api, write):
    file = write("p.json", project(api, entry("a")))
    for given in ('{"k": "Zq.value"}', "k=Zq"):
        result = cli("run", file, "--secrets", given)
        assert (result.exit_code, "Zq" in result.stderr) == (2, False)


def test_a_home_with_a_line_end_is_the_same_home(cli, api, write, monkeypatch):
    file = write("p.json", project(api, entry("a"), budget={"callsPerMonth": 1}))
    for home in ("home", "home\r", " home "):
        monkeypatch.setenv("PAGEWALK_HOME", home)
        cli("run", file)
    assert len(api.calls) == 1


def test_a_source_that_is_running_does_not_stop_the_others(cli, api, write, monkeypatch):
    monkeypatch.setattr("pagewalk.sources.lock.CHORE_POLLS", 1)  # the lease below is never given up
    file = write("p.json", project(api, entry("a"), entry("b")))
    cli("import", file)
    backend = open_backend(Path(".pagewalk"))
    with locked(backend, registry.named(backend.table, "a").id, None):
        result = cli("run", file, "--json")
    assert (result.exit_code, verdicts(result)) == (1, [("a", "failed", "error"), ("b", "complete", "end")])


def test_ctrl_c_cancels_the_run_and_starts_no_other(start, serve, write):
    def answer(call):
        process.send_signal(signal.SIGINT)
        process.stderr.readline()  # until it has heard
        return numbered(2)

    api = serve(answer)
    process = start("run", write("p.json", project(api, entry("a"), entry("b"))), "--json")
    first, second = json.loads(process.stdout.read())
    assert (process.wait(), len(api.calls)) == (3, 1)
    assert (bool(first["run"]), second["run"], second["reason"]) == (True, "", "cancelled")


def test_a_stacks_schedules_and_the_command_do_not_get_in_each_others_way(stack, cli, api, write):
    sources = entry("a", schedule={"every": "PT1H"}), entry("b", schedule={"after": "a"})
    result = cli("run", write("p.json", project(api, *sources)), "--stack", "dev", "--json")
    assert verdicts(result) == [("a", "complete", "end"), ("b", "complete", "end")]


def test_a_secret_from_the_environment_serves_one_command_and_is_not_stored(cli, api, write, monkeypatch):
    monkeypatch.setenv(VARIABLE, "from-Zq-env\r\n")
    file = write("p.json", project(api, entry("a"), auth=BEARER, schedule={"every": "PT1H"}))
    assert cli("check", file).stdout == "a is valid.\n"
    assert [cli(*args).exit_code for args in (("run", file), ("run", "a"), ("preview", "a"))] == [0, 0, 0]
    assert [call.headers["Authorization"] for call in api.calls] == ["Bearer from-Zq-env"] * 3
    assert "never stored" in cli("import", file).stderr and b"from-Zq" not in stored_bytes()
    status = saved(cli)["a"]["status"]
    assert (status["missingSecrets"], status["nextRun"]) == (["api-token"], None)
    monkeypatch.setenv(VARIABLE, "")
    assert (cli("run", "a").exit_code, cli("run", file).exit_code, len(api.calls)) == (2, 2, 3)


def test_a_stored_secret_wins_on_the_folder_and_the_command_says_so(cli, api, write, monkeypatch):
    file = write("p.json", project(api, entry("a"), auth=BEARER))
    cli("import", file, "--secrets", write("k.json", {"api-token": "stored"}))
    monkeypatch.setenv(VARIABLE, "other")
    assert f"{VARIABLE} is not used for a" in cli("run", file).stderr
    assert api.calls[0].headers["Authorization"] == "Bearer stored"


def test_a_stack_stores_a_secret_from_the_environment(stack, cli, api, write, monkeypatch):
    file = write("p.json", project(api, entry("a"), auth=BEARER))
    for value in ("first", "second", ""):
        monkeypatch.setenv(VARIABLE, value)
        assert cli("run", file, "--stack", "dev").exit_code == 0
    assert [call.headers["Authorization"].split()[1] for call in api.calls] == ["first", "second", "second"]


def test_a_delivery_takes_its_secret_from_the_environment_and_can_be_required(cli, api, serve, write, monkeypatch):
    turing = serve(lambda call: Answer({}, 200 if call.headers["Key"] == "right" else 401))
    destination = {"type": "turing", "url": turing.url, "key": "{secret:k}"}
    file = write("p.json", project(api, entry("a"), destinations=[destination], turSNSites=["s"], locale="en"))
    monkeypatch.setenv("PAGEWALK_SECRET_k", "wrong")
    result = cli("run", file)
    assert (result.exit_code, result.stderr.splitlines()[-1]) == (0, "1 of 1 source complete; not delivered: a.")
    assert cli("run", file, "--require-delivery").exit_code == cli("resync", "a").exit_code == 1
    monkeypatch.setenv("PAGEWALK_SECRET_k", "right")
    assert json.loads(cli("resync", "a", "--json").stdout)["destinations"][0]["status"] == "current"
    assert cli("run", file, "--require-delivery").exit_code == 0


@pytest.mark.parametrize("way", ["file", "environment"])
def test_one_name_at_two_origins_is_given_for_each(cli, api, serve, write, monkeypatch, way):
    other = serve(lambda call: numbered(1))
    file = write("p.json", project(api, entry("a"), entry("b", request={"url": other.url}), auth=BEARER))

    def command(*args, **secrets):
        if way == "file":
            return cli(*args, "--secrets", write("k.json", secrets))
        for name, value in secrets.items():
            monkeypatch.setenv("PAGEWALK_SECRET_" + name.upper().replace("/", "_").replace("-", "_"), value)
        return cli(*args)

    for args in (("run", file), ("run", file, "--only", "b"), ("import", file), ("check", file)):
        refused = command(*args, **{"api-token": "Zq", "a/api-token": "Zq"})
        assert (refused.exit_code, "for each source" in refused.stderr, "Zq" in refused.stderr) == (2, True, False)
    assert (api.calls, other.calls, saved(cli)) == ([], [], {})
    assert command("run", file, **{"a/api-token": "one", "b/api-token": "two"}).exit_code == 0
    assert [each.calls[0].headers["Authorization"] for each in (api, other)] == ["Bearer one", "Bearer two"]


def test_the_list_of_sources_does_not_hide_a_rejected_row(cli, api, serve, write):
    turing = serve(lambda call: Answer({}, 400 if b"record 1" in call.body else 200))
    destination = {"type": "turing", "url": turing.url, "key": "{secret:k}"}
    file = write("p.json", project(api, entry("a"), destinations=[destination], turSNSites=["s"], locale="en"))
    assert cli("run", file, "--secrets", write("k.json", {"k": "key"}), "--require-delivery").exit_code == 1
    assert "1 row rejected" in cli("sources").stdout


def test_two_names_of_one_variable_do_not_cross_origins(cli, api, write, monkeypatch):
    elsewhere = entry("b", request={"url": "http://127.0.0.1:9/"}, auth={"token": "{secret:api_token}"})
    monkeypatch.setenv(VARIABLE, "Zq")
    result = cli("run", write("p.json", project(api, entry("a"), elsewhere, auth=BEARER)))
    assert (result.exit_code, "for each source" in result.stderr, api.calls) == (2, True, [])


def test_a_dry_run_names_what_would_change_and_changes_nothing(either, api, write):
    file = write("p.json", project(api, entry("a"), entry("b"), auth=BEARER))
    assert either("import", file, "--dry-run").stdout.startswith(
        "a: would be created; waits for the secrets: api-token"
    )
    assert saved(either) == {}
    either("import", file, "--secrets", write("k.json", {"api-token": "one"}))
    before = saved(either)
    write(file, project(api, entry("a", budget={"callsPerDay": 5}, schedule="manual"), entry("b"), auth=BEARER))
    result = either("import", file, "--dry-run", "--secrets", write("k.json", {"a/api-token": "two"}))
    assert result.stdout == "a: would be updated (budget, schedule, jsonApiSecrets.api-token)\nb: unchanged\n"
    assert saved(either) == before


def test_an_entry_that_does_not_state_enabled_leaves_it(either, api, write):
    for stated, enabled in (({}, True), ({"enabled": False}, False), ({}, False), ({"enabled": True}, True)):
        for command in ("import", "run"):
            either(command, write("p.json", project(api, entry("a", **stated))))
            assert saved(either)["a"]["enabled"] is enabled


def test_a_source_that_lacks_a_secret_is_not_woken_until_it_has_it(cli, api, write):
    waiting = entry("b", auth=BEARER, schedule={"after": "a"}), entry("c", auth=BEARER, schedule={"every": "PT1H"})
    cli("import", file := write("p.json", project(api, entry("a"), *waiting)))
    cli("run", "a")
    assert "secrets not stored: api-token" in cli("sources").stdout
    assert [saved(cli)[name]["status"]["nextRun"] for name in "bc"] == [None, None]
    cli("import", file, "--secrets", write("k.json", {"api-token": "one"}))
    status = saved(cli)["c"]["status"]
    assert (status["missingSecrets"], bool(status["nextRun"])) == ([], True)


def test_a_stack_refuses_to_start_a_source_that_lacks_a_secret(stack, cli, api, write):
    cli("import", write("p.json", project(api, entry("a"), auth=BEARER)), "--stack", "dev")
    result = cli("run", "a", "--stack", "dev")
    assert (result.exit_code, "api-token is not set" in result.stderr, api.calls) == (2, True, [])
