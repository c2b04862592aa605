import json
import re
from threading import Event

import pytest

from tests.console.driver import UNCALLED
from tests.support.api import numbered

pytestmark = pytest.mark.console


def test_held_removals_are_carried_out_after_a_confirmation(console, server, serve, expect):
    records = numbered(300)
    source = server.add("s", {"request": {"url": serve(lambda call: records).url}, "id": "id"})
    server.run(source)
    del records[20:]
    server.run(source)
    console.open(source, "runs")
    expect(console.text("The removal of 280 records is held")).to_be_visible()
    console.press("Remove them now")
    console.press("Cancel")
    assert len(server.call("GET", f"/{source}/runs")) == 2
    records.clear()  # the other 20 go missing too, which the user has not been shown
    console.press("Remove them now")
    console.press("Walk and remove")
    expect(console.text("280 removed")).to_be_visible()
    expect(console.text("The removal of 20 records is held")).to_be_visible()


def test_a_run_that_would_blank_a_column_can_be_forced(console, server, serve, expect):
    records = numbered(200)
    manifest = {"request": {"url": serve(lambda call: records).url}, "id": "id", "fields": [{"name": "title"}]}
    server.run(source := server.add("s", manifest))
    records[:] = [{"id": record["id"]} for record in records]
    assert server.run(source)["reason"] == "field_lost"
    console.open(source, "runs")
    console.press("More actions for s")
    console.press("Force a run")
    console.page.get_by_role("dialog").get_by_role("button", name="Force a run").click()
    expect(console.page.locator(".runs summary").first).to_contain_text("200 updated")


def test_a_run_is_watched_and_cancelled_by_keyboard(console, server, serve, expect):
    pause = Event()
    api = serve(lambda call: pause.wait(0.1) or numbered(5, 5 * int(call.query["page"])))
    source = server.add("s", {"request": {"url": api.url + "?page={page}"}, "paging": {"mode": "page"}, "id": "id"})
    console.open(source, "runs")
    console.button("Run now: s").press("Enter")
    expect(console.text(re.compile(r"[1-9]\d* fetched in \d+ calls"))).to_be_visible()
    expect(console.button("Run now: s")).to_be_focused()
    console.button("Cancel the run").press("Enter")
    expect(console.page.get_by_role("region", name="History")).to_contain_text("Cancelled")


def test_files_queue_and_a_refusal_stays_in_the_history(console, server, tmp_path, expect):
    files = {
        "people.json": "[{name: 'Pete', age: 25}, {name: 'Julia', age: 37}]",
        "clash.json": "[{name: 'Ann', age: '41'}]",
        "more.json": "[{name: 'Omar', age: 52}]",
        "late.json": "[{name: 'Li', age: 19}]",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    console.go("/new")
    console.field("Source name").fill("people")
    console.field("File upload").check()
    console.press("Create source")
    held_back = []
    console.page.route("**/files", lambda route: held_back.append(route), times=1)
    console.choose_file("Upload files: people", [tmp_path / name for name in list(files)[:3]])
    console.choose_file("Upload files: people", tmp_path / "late.json")
    uploads = console.page.get_by_role("list", name="Uploads").get_by_role("listitem")
    expect(uploads).to_contain_text(["Sending", "Waiting", "Waiting", "Waiting"])
    held_back[0].fulfill(status=409, json={"message": "Someone else is uploading.", "problems": []})
    expect(uploads).to_contain_text(["2 added", re.compile("Refused.*age"), "1 added", "1 added"])
    history = console.page.get_by_role("region", name="History")
    expect(history.locator("summary").filter(has_text="Failed")).to_contain_text("clash.json")
    console.follow("Records")
    expect(console.text("1 to 4 of 4")).to_be_visible()


def test_sources_are_paused_exported_deleted_and_imported(console, server, tmp_path, expect):
    request = {"url": "http://127.0.0.1:9/items", "params": {"shop": 2**64 + 1}}
    server.add("s", {"request": request}, schedule={"cron": "0 0 1 1 *"}, jsonApiSecrets={"spare": "hunter22"})
    console.open()
    console.press("More actions for s")
    console.press("Pause the schedule")
    expect(console.page.get_by_role("cell", name="Paused")).to_be_visible()
    (exported := tmp_path / "sources.json").write_bytes(console.download("Export"))
    assert json.loads(exported.read_text()) == server.call("GET", "/export")
    assert "hunter22" not in exported.read_text()

    console.press("More actions for s")
    console.press("Delete")
    console.page.keyboard.press("Enter")  # the harmless answer has the focus
    console.follow(re.compile("^s$"))
    console.press("More actions for s")
    console.press("Delete")
    console.press("Delete source")
    expect(console.text("No sources yet")).to_be_visible()

    (bad := tmp_path / "bad.json").write_text('[{"name": "b", "jsonApiManifest": {"name": "b", "reqest": {}}}]')
    console.choose_file("Import", bad)
    expect(console.page.get_by_role("dialog", name="bad.json was not imported")).to_contain_text("reqest")
    console.press("Close")
    console.choose_file("Import", exported)
    expect(console.page.get_by_role("cell", name="Paused")).to_be_visible()
    assert server.source("s")["jsonApiManifest"]["request"] == request


def test_an_export_that_shows_a_credential_says_so(console, server, expect):
    server.add("café", {"request": {"url": "http://127.0.0.1:9/items?api_key=a7Zq9x"}})
    console.open()
    console.download("Export")
    expect(console.page.get_by_role("dialog")).to_contain_text("written out in 'café'")


def test_a_screen_that_has_gone_asks_for_nothing_more(console, server, expect):
    source = server.add("s", UNCALLED)
    console.open(source, "runs")
    console.press("More actions for s")
    console.press("Delete")
    console.press("Delete source")
    expect(console.text("No sources yet")).to_be_visible()
    asked = []
    console.page.on("request", lambda request: asked.append(request.url))
    with console.page.expect_response("**/catalog/source"):  # the list's next poll
        pass
    assert not any(source in url for url in asked)


def test_a_server_that_has_stopped_is_said_to_have(console, server, expect):
    server.add("kept-on-show", {"file": True})
    console.open()
    expect(console.text("kept-on-show")).to_be_visible()
    server.process.kill()
    expect(console.page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(console.text("kept-on-show")).to_be_visible()


def test_the_word_that_the_server_does_not_answer_goes_once_it_does(console, server, serve, expect):
    source = server.add("s", {"request": {"url": serve(lambda call: numbered(2)).url}, "id": "id"})
    server.run(source)
    console.page.route("**/records?*", lambda route: route.abort())
    console.open(source, "records")
    expect(console.page.get_by_role("alert")).to_contain_text("The server does not answer")
    console.page.unroute("**/records?*")
    expect(console.ids()).to_have_text(["0", "1"])
    expect(console.page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize("tab", ["runs", None])
def test_a_double_click_starts_one_run(console, server, serve, expect, tab):
    release = Event()
    source = server.add("s", {"request": {"url": serve(lambda call: release.wait(30) and numbered(2)).url}})
    console.open(tab and source, tab)
    button = console.page.get_by_role("button", name="Run now: s").last
    button.hover()
    for clicks in (1, 2):
        console.page.mouse.down(click_count=clicks)
        console.page.mouse.up(click_count=clicks)
        expect(console.text("Running")).to_be_visible()
    release.set()
    expect(console.text("Complete")).to_be_visible()
    assert [run["reason"] for run in server.call("GET", f"/{source}/runs")] == ["end"]


def test_an_export_is_imported_elsewhere_and_asks_for_its_secrets(console, server, serve, tmp_path, expect):
    api = serve(lambda call: numbered(2))
    manifest = {"request": {"url": api.url}, "auth": {"type": "bearer", "token": "{secret:token}"}}
    source = server.add("s", manifest, jsonApiSecrets={"token": "hunter22"})
    (exported := tmp_path / "sources.json").write_text(json.dumps(server.call("GET", "/export")))
    server.call("DELETE", f"/{source}")
    console.open()
    held_back = []
    console.page.route("**/import", lambda route: held_back.append(route))
    with console.page.expect_request("**/import"):
        console.choose_file("Import", exported)
    expect(console.button("Importing 1 source…")).to_be_visible()
    held_back[0].continue_()
    console.follow("Give token")
    expect(console.field("Value of token")).to_be_focused()
    console.page.keyboard.type("hunter23")
    console.save()
    assert server.run(server.source("s")["id"])["records"] == 2
    assert api.calls[0].headers["Authorization"] == "Bearer hunter23"


def test_an_import_says_what_it_would_change_first(console, server, tmp_path, expect):
    server.add("s", UNCALLED)
    [exported] = server.call("GET", "/export")
    (file := tmp_path / "sources.json").write_text(json.dumps([{**exported, "description": "New"}]))
    console.open()
    console.choose_file("Import", file)
    expect(console.page.get_by_role("dialog")).to_contain_text("s: description")
    assert server.source("s")["description"] == ""
    console.page.get_by_role("dialog").get_by_role("button", name="Import").click()
    expect(console.text("1 updated")).to_be_visible()


def test_a_long_refusal_opens_at_its_start(console, tmp_path, expect):
    wrong = {f"key{n}": 1 for n in range(8)}
    entries = [{"name": f"s{n}", "jsonApiManifest": {"name": "s", **UNCALLED, **wrong}} for n in range(8)]
    (file := tmp_path / "bad.json").write_text(json.dumps(entries))
    console.page.set_viewport_size({"width": 600, "height": 400})
    console.open()
    console.choose_file("Import", file)
    problems = console.page.get_by_role("dialog").get_by_role("listitem")
    expect(problems.first).to_be_in_viewport()
    expect(problems.last).not_to_be_in_viewport()
    expect(console.button("Close")).to_be_in_viewport()
