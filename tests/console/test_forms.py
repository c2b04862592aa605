"""The forms that come from the schema."""

import re

import pytest

from tests.console.driver import UNCALLED
from tests.support.api import Answer, numbered

pytestmark = pytest.mark.console


def test_every_key_of_every_variant_has_a_control(console, server):
    forms = server.call("GET", "/forms")
    keys = {each["key"]: each["forms"] for name in ("Source", "Manifest") for each in forms[name]["settings"]}
    console.open(server.add("s", {**UNCALLED, "fields": [{"name": "a"}]}))
    console.tab("Destinations")
    console.press("Add destination")

    def drawn(path):
        return console.page.locator(f'[data-path="{path}"], [data-path^="{path}."]').count() > 0

    for section, label, path, names in [
        ("Auth", "Auth type", "jsonApiManifest.auth", keys["auth"]),
        ("Paging", "Paging mode", "jsonApiManifest.paging", keys["paging"]),
        ("Destinations", "Destination 1", "destinations[0]", keys["destinations"]),
    ]:
        console.tab(section)
        for form in (forms[name] for name in names):
            console.field(label).select_option(form["word"])
            assert [each["key"] for each in form["settings"] if not drawn(f"{path}.{each['key']}")] == [
                each["key"] for each in form["settings"] if each["onlyWith"]
            ]
    undrawn = [each["key"] for each in forms["Manifest"]["settings"] if not drawn(f"jsonApiManifest.{each['key']}")]
    assert undrawn == ["name", "version", "file"]


def test_a_variant_that_the_console_has_never_met_gets_a_form(console, server, expect):
    forms = server.call("GET", "/forms")
    [token], [username, _] = forms["Bearer"]["settings"], forms["Basic"]["settings"]
    settings = [{**username, "key": "office", "label": "Office"}, {**token, "key": "pin", "label": "Pin"}]
    forms["Ticket"] = {"label": "Ticket", "description": "From an office.", "word": "ticket", "settings": settings}
    next(each for each in forms["Manifest"]["settings"] if each["key"] == "auth")["forms"].append("Ticket")
    console.page.route("**/forms", lambda route: route.fulfill(json=forms))
    console.go("/new")
    console.tab("Auth")
    console.field("Auth type").select_option("ticket")
    console.field("Office").fill("north")
    console.field("Pin").fill("hunter22")
    assert console.manifest()["auth"] == {"type": "ticket", "office": "north", "pin": "{secret:ticketPin}"}


def test_a_cookie_login_date_windows_and_a_grant_are_set_in_the_form(console, server, serve, expect):
    def answer(call):
        if call.path == "/login":
            return Answer({}, headers={"Set-Cookie": "sid=abc12345"})
        return numbered(2) if call.headers["Cookie"] == "sid=abc12345" else Answer({}, 401)

    api = serve(answer)
    console.open(server.add("s", {"request": {"url": api.url}, "id": "id"}))
    console.field("Request URL").fill(api.url + "/items?from={window.start}&to={window.end}")
    console.tab("Auth")
    console.field("Auth type").select_option("oauth2")
    expect(console.field("Refresh token")).to_have_count(0)
    console.field("Grant type").fill("refresh_token")
    expect(console.field("Refresh token")).to_be_visible()
    console.field("Auth type").select_option("cookie")
    console.field("Login URL").fill(api.url + "/login")
    console.tab("Paging")
    console.text("Walk by date windows").click()
    console.field("From").fill("P2D")
    console.field("Step").fill("P7D")
    console.save()
    assert server.source("s")["jsonApiManifest"]["windows"] == {"from": "P2D", "step": "P7D"}
    assert server.run(server.source("s")["id"])["records"] == 2


def test_destinations_are_added_refused_and_removed(console, server, expect):
    console.open(server.add("s", UNCALLED))
    console.tab("Destinations")
    for _ in range(3):
        console.press("Add destination")
    expect(console.field("Turing sites")).to_have_count(0)
    console.field("Destination 2").select_option("turing")
    first, turing, postgres = (console.region(f"Settings of destination {number}") for number in (1, 2, 3))
    turing.get_by_label("URL").fill("http://127.0.0.1:9")
    turing.get_by_label("Key").fill("hunter22")
    postgres.get_by_label("URL").fill("postgresql://a@127.0.0.1:9/b")
    postgres.get_by_label("Password").fill("hunter23")
    postgres.get_by_label("Schema").fill("raw")
    console.press("Save")
    expect(first.get_by_label("URL")).to_be_focused()
    console.press("Remove destination 1")
    console.press("Save")
    expect(console.field("Turing sites")).to_be_focused()
    console.page.keyboard.type("careers, intranet")
    console.field("Turing locale").fill("pt_BR")
    console.save()
    saved = server.source("s")
    assert saved["destinations"] == [
        {"type": "turing", "url": "http://127.0.0.1:9", "key": "{secret:turingKey}"},
        {
            "type": "postgres",
            "url": "postgresql://a@127.0.0.1:9/b",
            "password": "{secret:postgresPassword}",
            "schema": "raw",
        },
    ]
    assert saved["turSNSites"] == ["careers", "intranet"]


def test_a_parent_is_chosen_among_the_sources(console, server, expect):
    server.add("shops", UNCALLED)
    console.open(server.add("s", {"request": {"url": "http://127.0.0.1:9/{item.id}"}, "forEach": {"source": "shosp"}}))
    expect(console.text(re.compile("no source.*shosp|shosp.*no.* source", re.I))).to_be_visible()
    console.tab("Paging")
    expect(console.field("Source").get_by_role("option")).to_have_text(
        ["Choose a source", "shosp (no such source)", "shops"]
    )
    console.field("Source").select_option("shops")
    console.tab("Schedule")
    console.field("Runs").select_option("after")
    console.field("After").select_option("shops")
    console.save()
    saved = server.source("s")
    assert (saved["jsonApiManifest"]["forEach"], saved["schedule"]) == ({"source": "shops"}, {"after": "shops"})


def test_the_next_times_are_those_that_will_be(console, server, expect):
    console.go("/new")
    console.page.get_by_role("tab", name="Request").press("End")
    for _ in range(4):
        console.page.keyboard.press("ArrowUp")
    console.field("Runs").select_option("every")
    console.field("Every").fill("P7D")
    expect(console.text("Every 7 days")).to_be_visible()
    expect(console.text("Next: at once")).to_be_visible()
    console.field("Runs").select_option("cron")
    console.field("Time zone").fill("america/new_york ")
    expect(console.text(re.compile(r"Next: .* 1[01]:00"))).to_be_visible()

    console.page.once("dialog", lambda dialog: dialog.accept())
    console.page.reload()
    console.open(server.add("paused", UNCALLED, schedule={"every": "P7D"}, enabled=False))
    console.tab("Schedule")
    expect(console.text("It is paused")).to_be_visible()
    expect(console.text("Next:")).to_have_count(0)
