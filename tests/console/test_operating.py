import json
import re
from threading import Event

import pytest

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


def test_a_run_is_watched_and_cancelled_by_keyboard(console, server, serve, expect):
    pause = Event()
    api = serve(lambda call: pause.wait(0.1) or numbered(5, 5 * int(call.query["page"])))
    source = server.add("s", {"request": {"url": api.url + "?page={page}"}, "paging": {"mode": "page"}, "id": "id"})
    console.open(source, "runs")
    console.button("Index All: s").press("Enter")
    expect(console.text(re.compile(r"[1-9]\d* fetched in \d+ calls"))).to_be_visible()
    expect(console.button("Cancel run: s")).to_be_focused()
    console.page.keyboard.press("Enter")
    expect(console.page.get_by_role("region", name="History")).to_contain_text("Cancelled")


def test_files_are_uploaded_or_refused_with_the_reason(console, tmp_path, expect):
    (good := tmp_path / "people.json").write_text("[{name: 'Pete', age: 25}, {name: 'Julia', age: 37}]")
    (bad := tmp_path / "clash.json").write_text("[{name: 'Ann', age: '41'}]")
    console.go("/new")
    console.field("Name").fill("people")
    console.field("File upload").check()
    console.press("Create source")
    console.choose_file("Upload files: people", good)
    expect(console.text("people.json: 2 added")).to_be_visible()
    console.choose_file("Upload files: people", bad)
    expect(console.page.get_by_role("dialog", name="clash.json was not added")).to_contain_text("age")
    console.press("Close")
    console.follow("Records")
    expect(console.text("1 to 2 of 2")).to_be_visible()
    expect(console.text("Julia")).to_be_visible()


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


def test_a_server_that_has_stopped_is_said_to_have(console, server, expect):
    server.add("kept-on-show", {"file": True})
    console.open()
    expect(console.text("kept-on-show")).to_be_visible()
    server.process.kill()
    expect(console.page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(console.text("kept-on-show")).to_be_visible()
