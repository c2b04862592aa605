import json
import re
from base64 import b64encode

import pytest

from tests.console.driver import UNCALLED
from tests.support.api import Answer, numbered

pytestmark = pytest.mark.console


def test_the_form_and_the_text_follow_each_other_and_keep_what_is_not_shown(console, server, expect):
    params = {"a": {"value": ["1", "2"], "description": "Both", "enabled": False}, "n": 5}
    manifest = {"$schema": "x", "version": 3, "request": {**UNCALLED["request"], "params": params}}
    console.open(server.add("s", {**manifest, "fields": [{"name": "t", "type": "text", "description": "Kept"}]}))
    before = console.manifest()
    expect(console.field("Send parameter 1")).not_to_be_checked()
    console.field("Send parameter 1").check()
    console.field("Value 2 of parameter 1").fill("3")
    console.tab("Records")
    expect(console.field("Type of field 1")).to_have_value("TEXT")
    console.field("Name of field 1").fill("title")
    before["request"]["params"]["a"] = {"value": ["1", "3"], "description": "Both"}
    before["fields"][0]["name"] = "title"
    assert console.manifest() == before

    console.type_manifest(json.dumps({**before, "records": "data.rows"}))
    console.tab("Records")
    expect(console.field("Records path")).to_have_value("data.rows")
    console.save()
    assert server.source("s")["jsonApiManifest"] == {**before, "records": "data.rows"}


def test_json5_opens_and_keeps_its_comments(console, server, expect):
    text = "{\n  // Why we ask\n  name: 's', request: {url: 'http://127.0.0.1:9/items'},\n}"
    console.open(server.add("s", text))
    expect(console.field("Request URL")).to_have_value("http://127.0.0.1:9/items")
    console.tab("General")
    console.field("Description").fill("Changed")
    console.save()
    assert server.source("s")["jsonApiManifest"] == text

    console.type_manifest(text.replace("items", "things"))
    console.press("Save")  # before the text has been read
    expect(console.text("Saved s.")).to_be_visible()
    expect(console.field("Request URL")).to_have_value("http://127.0.0.1:9/things")
    expect(console.text("All changes are saved")).to_be_visible()
    assert server.source("s")["jsonApiManifest"] == text.replace("items", "things")


def test_text_that_cannot_be_read_is_neither_saved_nor_overwritten(console, server, expect):
    console.open(server.add("s", UNCALLED))
    console.type_manifest('{"name": "s", "request": ')
    expect(console.field("Request URL")).to_be_disabled()
    console.press("Save")
    expect(console.field("Manifest text")).to_be_focused()
    console.follow("Runs")
    console.follow("Sources")
    console.press("Keep editing")
    console.follow("Settings")
    expect(console.field("Manifest text")).to_have_value('{"name": "s", "request": ')
    console.press("Go back to the last valid text")
    expect(console.text("All changes are saved")).to_be_visible()


def test_two_rows_of_one_name_stop_a_save(console, server, expect):
    console.open(server.add("s", {"request": {**UNCALLED["request"], "params": {"a": "1"}}}))
    console.press("Add parameter")
    console.page.keyboard.type("a")
    console.field("Value of parameter 2").fill("2")
    console.tab("Budget")
    expect(console.page.get_by_role("tab", name="Request")).to_contain_text("needs a look")
    console.press("Save")
    expect(console.text("One setting needs a fix")).to_be_visible()
    expect(console.text("Two rows are named “a”")).to_be_visible()
    console.field("Name of parameter 2").fill("b")
    console.save()
    assert server.source("s")["jsonApiManifest"]["request"]["params"] == {"a": "1", "b": "2"}


def test_credentials_become_secrets_and_go_with_their_auth_type(console, server, serve, expect):
    api = serve(lambda call: numbered(2))
    console.open(server.add("s", {"request": {"url": api.url}}))
    console.tab("Auth")
    console.field("Auth type").select_option("basic")
    header = "Basic " + b64encode("zoë:pä:ss-word".encode()).decode()
    console.text("Paste a Basic header").click()
    console.field("Basic header").fill(f"Authorization: {header}")
    console.press("Decode")
    assert console.manifest()["auth"] == {"type": "basic", "username": "zoë", "password": "{secret:basicPassword}"}
    console.save()
    expect(console.field("Password")).to_have_value("")
    console.press("Send")
    expect(console.text("record 1")).to_be_visible()
    assert api.calls[0].headers["Authorization"] == header
    assert "ss-word" not in console.page.content() + json.dumps(server.call("GET"))

    console.field("Auth type").select_option("bearer")
    assert console.manifest()["auth"] == {"type": "bearer"}
    console.field("Token").press_sequentially("tok-123")
    console.save()
    assert server.source("s")["secretNames"] == ["bearerToken"]
    server.run(server.source("s")["id"])
    assert api.calls[-1].headers["Authorization"] == "Bearer tok-123"


def test_a_token_request_keeps_its_password_secret_and_the_preview_tells_of_the_token(console, server, serve, expect):
    def answer(call):
        return {"token": "t0ken"} if call.path == "/login" else numbered(2, 2 * int(call.query["page"]))

    api = serve(answer)
    paged = {"request": {"url": api.url + "/items?page={page}"}, "paging": {"mode": "page", "size": 2}}
    console.open(server.add("s", paged))
    console.tab("Auth")
    console.field("Auth type").select_option("token")
    console.field("Login method").select_option("POST")
    console.field("Login URL").fill(f"{api.url}/login")
    console.field("Token path").fill("token")
    console.field("Header").fill("Session")
    console.field("Body type").select_option("json")
    console.press("Add body field")
    console.page.keyboard.type("password")
    console.field("Value of body field 1").press_sequentially("hunter22")
    console.press("Add login header")
    console.field("Value of login header 1").fill("hunter23")
    console.field("Name of login header 1").fill("App-Token")
    console.page.keyboard.press("Tab")
    for number, (name, value) in enumerate([("senha", "hunter24"), ("username", "ann")], start=2):
        console.press("Add body field")
        console.page.keyboard.type(name)
        console.field(f"Value of body field {number}").fill(value)
        console.page.keyboard.press("Tab")
    assert "hunter" not in json.dumps(console.manifest())
    assert console.manifest()["auth"]["request"]["body"]["username"] == "ann"
    console.press("Send")
    expect(console.text("New token")).to_be_visible()
    expect(console.text("Token cached")).to_be_visible()
    assert api.calls[0].json == {"password": "hunter22", "senha": "hunter24", "username": "ann"}
    assert api.calls[0].headers["App-Token"] == "hunter23"


def test_the_preview_shows_a_call_that_failed(console, server, serve, expect):
    api = serve(lambda call: Answer({}, 403))
    console.open(server.add("s", {"request": {"url": api.url + "/items"}}))
    console.press("Send")
    expect(console.page.locator("details.call summary")).to_have_text(f"403GET {api.url}/items")


def test_a_post_is_sent_only_once_it_is_said_to_read(console, server, serve, expect):
    api = serve(lambda call: numbered(2))
    console.open(server.add("s", {"request": {"url": api.url}}))
    console.field("Method").select_option("POST")
    console.press("Send")
    expect(console.field("This POST only reads")).to_be_focused()
    assert api.calls == []
    console.page.keyboard.press("Space")
    console.press("Send")
    expect(console.text("record 1")).to_be_visible()
    assert [call.method for call in api.calls] == ["POST"]


def test_a_curl_command_is_drafted_with_its_key_as_a_secret(console, server, serve, expect):
    api = serve(lambda call: {"items": numbered(3)})
    console.go("/new")
    command = f"""curl {api.url}/search -H 'Authorization: Bearer abc123def' --json '{{"q": "all"}}'"""
    console.field("URL or curl command").fill(command)
    console.press("Draft")
    expect(console.text("Does this POST only read?")).to_be_visible()
    assert api.calls == []
    console.press("It only reads")
    expect(console.text("Drafted.")).to_be_visible()
    assert "abc123def" not in json.dumps(console.manifest())
    console.tab("Schedule")
    console.field("Runs").select_option("manual")
    console.press("Create source")
    expect(console.text("No runs yet")).to_be_visible()
    assert server.run(server.call("GET")[0]["id"])["records"] == 3
    assert api.calls[-1].headers["Authorization"] == "Bearer abc123def"


def test_each_refusal_stands_beside_its_setting(console, server, expect):
    server.add("taken", UNCALLED)
    console.open(server.add("s", UNCALLED))
    console.tab("Schedule")
    console.field("Runs").select_option("cron")
    console.field("Cron expression").fill("30 7 * * 1")
    expect(console.text(re.compile("Next: Mon.*07:30"))).to_be_visible()
    for label, wrong, right, complaint in [
        ("Cron expression", "often", "0 0 1 1 *", "often"),
        ("Request URL", "http://127.0.0.1:9/{pgae}", "http://127.0.0.1:9/", "page"),
        ("Request URL", "http://127.0.0.1:9/?k={secret:k}", "http://127.0.0.1:9/", "not set"),
        ("Source name", "taken", "free", "already"),
    ]:
        console.field(label).fill(wrong)
        console.press("Save")
        expect(console.field(label)).to_have_accessible_description(re.compile(complaint))
        console.field(label).fill(right)
    console.save()


def test_a_catalog_url_with_a_secret_header(console, server, serve, expect):
    api = serve(lambda call: {"courses": [{"id": 1, "title": "Algebra", "url": "https://example.com/1"}]})
    console.go("/new")
    console.field("Source name").fill("courses")
    console.tab("Schedule")
    console.field("Runs").select_option("manual")
    console.field("Catalog URL").check()
    console.tab("Request")
    console.field("Request URL").fill(api.url)
    console.field("Auth header name").fill("X-Key")
    console.field("Auth header value").fill("open-sesame")
    console.press("Create source")
    expect(console.text("No runs yet")).to_be_visible()
    console.follow("Settings")
    console.press("Send")
    expect(console.page.get_by_role("group", name="Preview rows")).to_contain_text("Algebra")
    expect(console.text("Nothing looks wrong")).to_be_visible()
    assert api.calls[0].headers["X-Key"] == "open-sesame"


def test_edits_are_not_lost_silently(console, server, expect):
    source = server.add("s", UNCALLED)
    console.open(source)
    console.tab("General")
    console.field("Description").press_sequentially("Mine")
    for _ in range(2):
        with console.page.expect_response(f"**/source/{source}"):
            pass
    expect(console.field("Description")).to_be_focused()
    console.page.go_back()
    console.press("Keep editing")
    expect(console.field("Description")).to_have_value("Mine")
    console.page.once("dialog", lambda dialog: dialog.dismiss())
    with console.page.expect_event("dialog") as asked:
        console.page.evaluate("location.reload()")
    assert asked.value.type == "beforeunload"

    server.call("PUT", f"/{source}", {**server.source("s"), "description": "Theirs", "enabled": False})
    console.press("Save")
    console.press("Overwrite")
    expect(console.text("All changes are saved")).to_be_visible()
    assert (server.source("s")["description"], server.source("s")["enabled"]) == ("Mine", False)


def test_a_header_becomes_a_secret_that_is_asked_for_again_at_a_new_origin(console, server, expect):
    console.open(server.add("s", UNCALLED))
    console.press("Add header")
    console.page.keyboard.type("Cookie")
    console.field("Value of header 1").fill("hunter22")
    console.press("Make the value of header 1 a secret")
    console.save()
    assert server.source("s")["jsonApiManifest"]["request"]["headers"] == {"Cookie": "{secret:Cookie}"}

    console.field("Request URL").fill("http://127.0.0.1:19/items")
    console.press("Save")
    expect(console.field("Value of Cookie")).to_be_focused()
    expect(console.field("Value of Cookie")).to_have_accessible_description(re.compile("value again"))
    console.page.keyboard.type("hunter23")
    console.save()


def test_a_save_keeps_the_history_keys(console, server):
    console.open(server.add("s", UNCALLED, keepHistory="P7D", parquetFile=False))
    console.tab("General")
    console.field("Description").fill("Changed")
    console.save()
    saved = server.source("s")
    assert (saved["description"], saved["keepHistory"], saved["parquetFile"]) == ("Changed", "P7D", False)


def test_values_of_the_wrong_kind_in_the_text_leave_the_form_usable(console, server, expect):
    console.open(server.add("s", UNCALLED))
    for odd in (5, "text", [None, 1], {"toString": {}}, None, True):
        request = dict.fromkeys(("method", "url", "params", "headers", "body", "bodyType"), odd)
        sections = ("request", "auth", "paging", "budget", "fields", "expand", "id", "records", "forEach")
        within = {"request": request, "auth": {"type": odd}, "paging": {"mode": odd}, "fields": [odd, {"name": odd}]}
        for manifest in (within, dict.fromkeys(sections, odd)):
            with console.page.expect_response("**/parse"):
                console.type_manifest({"name": "s", **manifest})
        console.field("Request URL").fill("http://127.0.0.1:9/mended")
        assert console.manifest()["request"]["url"] == "http://127.0.0.1:9/mended"
    console.press("Save")
    expect(console.text("Some settings need a fix")).to_be_visible()
