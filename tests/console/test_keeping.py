"""Nothing that was set or typed is lost or changed without a word."""

import json
import re

import pytest

from tests.console.driver import UNCALLED
from tests.support.api import Answer, numbered

pytestmark = pytest.mark.console

BEARER = {"type": "bearer", "token": "{secret:token}"}


def guarded(call):
    return {"items": numbered(3)} if call.headers["Authorization"] == "Bearer hunter22" else Answer({}, 401)


def test_drafting_again_uses_the_stored_token_and_keeps_the_other_settings(console, server, serve, expect):
    api = serve(guarded)
    kept = {"auth": BEARER, "budget": {"callsPerDay": 50}, "sweep": {"maxFraction": 0.1}, "forEach": {"values": [1]}}
    source = server.add("s", {"request": {"url": api.url + "/{item}"}, **kept}, jsonApiSecrets={"token": "hunter22"})
    console.open(source)
    console.text("Draft again").click()
    console.field("URL or curl command").fill(api.url + "/things")
    console.press("Draft")
    expect(console.page.get_by_role("dialog")).to_contain_text("request")
    console.press("Cancel")
    expect(console.text("All changes are saved")).to_be_visible()
    console.press("Draft")
    console.press("Use the draft")
    expect(console.text("Drafted.")).to_be_visible()
    drafted = console.manifest()
    assert (drafted["request"]["url"], drafted["records"]) == (api.url + "/things", "items")
    assert {key: drafted[key] for key in kept} == kept
    assert server.call("GET", f"/{source}/budget")["windows"][0]["used"] == len(api.calls)


def test_a_first_draft_uses_the_typed_token_and_keeps_the_budget(console, serve, expect):
    api = serve(guarded)
    console.go("/new")
    console.tab("Budget")
    console.field("Calls per day").fill("50")
    console.tab("Auth")
    console.field("Auth type").select_option("bearer")
    console.field("Token").fill("hunter22")
    console.field("URL or curl command").fill(api.url)
    console.press("Draft")
    expect(console.text("Drafted.")).to_be_visible()
    assert console.manifest()["budget"] == {"callsPerDay": 50}
    console.send()
    expect(console.region("Preview rows")).to_contain_text("record 2")


def test_a_key_given_twice_is_refused_with_both_lines(console, server, expect):
    source = server.add("s", {**UNCALLED, "budget": {"callsPerDay": 5}})
    console.open(source)
    lines = json.dumps(console.manifest(), indent=2).splitlines()
    console.type_manifest("\n".join([*lines[:-1], ', "budget": {"callsPerWeek": 9}', "}"]))
    console.press("Save")
    first = lines.index('  "budget": {') + 1
    expect(console.field("Manifest text")).to_have_accessible_description(
        re.compile(f"budget. twice.*line {first}\\b.*line {len(lines)}\\b")
    )
    expect(console.page.locator(".numbered mark")).to_have_text([str(first), str(len(lines))])
    console.press(f"Go to line {first}")
    console.page.keyboard.type('  "description": "x", "sweep": {')
    assert '"sweep": {\n    "callsPerDay"' in console.field("Manifest text").input_value()
    assert server.source("s")["jsonApiManifest"]["budget"] == {"callsPerDay": 5}


def test_the_last_valid_text_comes_back_with_its_comments(console, server, expect):
    text = "{\n  // Why we ask\n  name: 's', request: {url: 'http://127.0.0.1:9/items'},\n}"
    console.open(server.add("s", text))
    expect(console.text("without its comments")).to_be_visible()
    console.type_manifest(text[:-1])
    console.press("Go back to the last valid text")
    expect(console.field("Manifest text")).to_have_value(text)
    expect(console.text("All changes are saved")).to_be_visible()


def test_a_body_is_read_as_the_manifest_is(console, server, expect):
    console.open(server.add("s", {"request": {**UNCALLED["request"], "method": "POST", "body": {"a": 1}}}))
    for text, complaint in [('{"a": 1, "a": 2}', "twice"), ('{"from": {offset}}', "quotes")]:
        console.field("Body").fill(text)
        expect(console.field("Body")).to_have_accessible_description(re.compile(complaint))
    for kind in ("raw", "", "json"):
        console.field("Body type").select_option(kind)
    expect(console.field("Body")).to_have_value(text)
    console.field("Body").fill("{a: 2,}")
    console.save()
    assert server.source("s")["jsonApiManifest"]["request"]["body"] == {"a": 2}


def test_looking_at_another_kind_loses_nothing(console, server, expect):
    manifest = {
        "request": {**UNCALLED["request"], "method": "POST", "bodyType": "json", "body": {"after": "{cursor}"}},
        "auth": BEARER,
        "paging": {"mode": "cursor", "cursorPath": "next", "size": 7},
    }
    members = {
        "schedule": {"cron": "5 4 1 1 *", "timezone": "Asia/Tokyo"},
        "destinations": [{"type": "postgres", "url": "postgresql://a@127.0.0.1:9/b", "password": "{secret:db}"}],
        "jsonApiSecrets": {"token": "hunter22", "db": "hunter23"},
    }
    console.open(server.add("s", manifest, **members))
    before = server.source("s")
    for section, label, others in [
        ("Request", "Body type", ["raw", "", "json"]),
        ("Auth", "Auth type", ["jwt", "", "bearer"]),
        ("Paging", "Paging mode", ["link", "none", "cursor"]),
        ("Schedule", "Runs", ["every", "manual", "cron"]),
        ("Destinations", "Destination 1", ["glue", "postgres"]),
    ]:
        console.tab(section)
        for word in others:
            console.field(label).select_option(word)
    for kind in ("File upload", "Catalog URL", "API"):
        console.field(kind).check()
    console.save()
    after = server.source("s")
    assert all(after[key] == before[key] for key in ("jsonApiManifest", "schedule", "destinations", "secretNames"))


def test_the_name_is_the_same_in_the_form_and_the_text(console, server, expect):
    console.open(server.add("s", UNCALLED))
    console.type_manifest({"name": "from the text", **UNCALLED})
    expect(console.field("Source name")).to_have_value("from the text")
    console.field("Source name").fill("from the form ")
    assert console.manifest()["name"] == "from the form"
    console.save()
    assert server.source("from the form")


def test_a_setting_that_is_hidden_does_not_stop_a_save(console, server, expect):
    console.go("/new")
    console.field("Source name").fill("files")
    console.tab("Schedule")
    console.field("Runs").select_option("cron")
    console.field("Cron expression").fill("often")
    console.field("File upload").check()
    console.press("Create source")
    expect(console.text("Drop JSON files here")).to_be_visible()


def test_a_new_source_keeps_its_count_of_calls_whatever_it_is_named(console, server, serve, expect):
    api = serve(lambda call: {"items": numbered(3)})
    console.go("/new")
    console.tab("Schedule")
    console.field("Runs").select_option("manual")
    console.tab("Budget")
    console.field("Calls per day").fill("30")
    console.field("URL or curl command").fill(api.url)
    console.press("Draft")
    expect(console.text("Drafted.")).to_be_visible()
    for name in ("one", "two"):
        console.send()
        console.field("Source name").fill(name)
    console.press("Create source")
    expect(console.text(f"{len(api.calls)} of 30 used today")).to_be_visible()


def held_back(console, pattern, action):
    """Starts the action, and gives its request, which waits until it is continued."""
    routes = []
    console.page.route(pattern, lambda route: routes.append(route), times=1)
    console.press(action)
    while not routes:
        console.page.wait_for_timeout(20)
    return routes[0]


def test_what_is_typed_while_a_request_is_on_its_way_is_not_lost(console, server, serve, expect):
    api = serve(lambda call: numbered(3))
    console.go("/new")
    console.field("Source name").fill("s")
    console.field("File upload").check()
    creating = held_back(console, "**/catalog/source", "Create source")
    expect(console.page.locator("[inert] #name")).to_have_count(1)
    creating.continue_()
    expect(console.text("Drop JSON files here")).to_be_visible()

    source = server.add("t", UNCALLED)
    console.open(source)
    console.tab("Manifest")
    console.field("Source name").fill("u")
    saving = held_back(console, lambda url: url.endswith(source), "Save")
    console.field("Manifest text").fill('{"name": "u", "unfinished')
    saving.continue_()
    expect(console.text("Saved u.")).to_be_visible()
    expect(console.field("Manifest text")).to_have_value('{"name": "u", "unfinished')

    console.press("Go back to the last valid text")
    console.text("Draft again").click()
    console.field("URL or curl command").fill(api.url)
    drafting = held_back(console, "**/draft", "Draft")
    console.field("Manifest text").fill("{")
    drafting.continue_()
    expect(console.page.get_by_role("dialog")).to_contain_text("It undoes what you changed")


def test_a_typed_token_does_not_follow_a_draft_to_another_origin(console, serve, expect):
    first, second = serve(guarded), serve(lambda call: numbered(2))
    console.go("/new")
    console.field("URL or curl command").fill(f"curl {first.url} -H 'Authorization: Bearer hunter22'")
    console.press("Draft")
    expect(console.text("Drafted.")).to_be_visible()
    console.field("URL or curl command").fill(second.url)
    console.press("Draft")
    expect(console.page.get_by_role("dialog")).to_contain_text(f"was {first.url} → now {second.url}")
    expect(console.page.get_by_role("dialog")).to_contain_text("must be typed again")
    console.press("Use the draft")
    console.press("Send")
    expect(console.text("is not set")).to_be_visible()
    assert not any("hunter22" in str(call.headers) for call in second.calls)


def test_a_run_or_a_change_of_kind_that_would_pass_over_settings_asks_first(console, server, expect):
    source = server.add("s", {**UNCALLED, "id": "id"})
    console.open(source)
    console.field("File upload").check()
    for button, question in [("Run now: s", "Run it as it was saved?"), ("Save", "Save it as another kind of source?")]:
        console.press(button)
        expect(console.page.get_by_role("dialog", name=question)).to_be_visible()
        console.press("Cancel")
    assert (server.call("GET", f"/{source}/runs"), server.source("s")["jsonApiManifest"]["id"]) == ([], "id")


def test_a_secret_that_someone_else_saved_is_not_overwritten_unasked(console, server, expect):
    source = server.add("s", {**UNCALLED, "auth": BEARER}, jsonApiSecrets={"token": "hunter22"})
    console.open(source)
    console.tab("Auth")
    console.field("Token").fill("mine-123")
    server.call("PUT", f"/{source}", {**server.source("s"), "jsonApiSecrets": {"token": "theirs-123"}})
    console.press("Save")
    expect(console.page.get_by_role("dialog", name="Overwrite their changes?")).to_be_visible()
