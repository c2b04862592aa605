"""The preview beside the settings, and what a click in its reply does."""

import re
from threading import Event

import pytest

from tests.support.api import Answer, numbered

pytestmark = pytest.mark.console


def test_clicks_in_the_reply_set_the_records_path_fields_and_paging(console, server, serve, expect):
    node = {"a.b": 1.5, "owner": {"name": "Ann"}, "tags": [{"label": "x, z"}, {"label": "y"}]}
    api = serve(lambda call: {"data": {"edges": [{"node": node}], "total": 1}})
    console.open(server.add("s", {"request": {"url": api.url}, "records": "wrong", "record": "node"}))
    console.send()
    console.press("Use as the records")
    for value in ("1.5", '"Ann"', '"x, z"', '"Ann"', "total: 1"):
        console.pick(value)
    console.press("Use it")
    expect(console.field("Total path")).to_have_value("data.total")
    assert console.manifest()["fields"] == [
        {"name": "a.b", "path": '["a.b"]', "type": "DOUBLE"},
        {"name": "owner_name", "path": "owner.name", "type": "STRING"},
        {"name": "tags_label", "path": "tags[].label", "type": "STRING", "multiValued": True},
    ]
    console.send()
    expect(console.region("Preview rows").get_by_role("cell")).to_contain_text(["1.5", "Ann", "y"])
    expect(console.region("Preview rows").locator(".element")).to_have_text(["x, z", "y"])


def test_a_clicked_value_gets_a_type_that_fits_every_page(console, server, serve):
    pages = {"1": [{"id": 1, "price": 20, "code": 7}], "2": [{"id": 2, "price": 2.5, "code": "7b"}]}
    api = serve(lambda call: pages.get(call.query["page"], []))
    console.open(server.add("s", {"request": {"url": api.url + "?page={page}"}, "paging": {"mode": "page"}}))
    console.send()
    for name in ("id", "price", "code"):
        console.pick(f"0.{name}:")
    assert [field["type"] for field in console.manifest()["fields"]] == ["LONG", "DOUBLE", "STRING"]


@pytest.mark.parametrize("list_first", [True, False])
@pytest.mark.parametrize(
    ("reply", "names"),
    [
        ({"data": [{"id": 7, "title": "Emma", "year": 1815}]}, ["id", "title", "year"]),
        ({"columns": ["id", "the title", "year"], "rows": [[7, "Emma", 1815]]}, ["id", "the title", "year"]),
        ({"rows": [[7, "Emma", 1815]]}, ["column1", "column2", "column3"]),
    ],
    ids=["objects", "named cells", "bare cells"],
)
def test_clicked_values_are_columns_whenever_the_list_is_chosen(
    console, server, serve, expect, reply, names, list_first
):
    console.open(server.add("s", {"request": {"url": serve(lambda call: reply).url}}))
    console.send()
    clicks = [": 7", '"Emma"', ": 1815"]
    for name in ["Use as the records", *clicks] if list_first else [*clicks, "Use as the records"]:
        console.pick(name)
    console.send()
    expect(console.region("Preview rows").get_by_role("cell")).to_have_text(["7", "Emma", "1815"])
    assert [field["name"] for field in console.manifest()["fields"]] == names
    assert not any(field.get("multiValued") for field in console.manifest()["fields"])


def test_with_no_records_path_the_preview_says_to_choose_the_list(console, server, serve, expect):
    api = serve(lambda call: {"items": numbered(5, 5 * int(call.query["page"]))})
    paged = {"request": {"url": api.url + "?page={page}"}, "paging": {"mode": "page", "size": 5}}
    console.open(server.add("s", paged))
    console.send()
    expect(console.field("Records path")).to_have_accessible_description(re.compile("Choose the list"))
    expect(console.region("Findings")).not_to_contain_text("caps the size")


def test_a_finding_stands_beside_its_cause_and_the_preview_beside_both(console, server, serve, expect):
    api = serve(lambda call: {"items": numbered(3)})
    fields = [{"name": "title", "type": "LONG"}, {"name": "gone"}]
    console.open(server.add("s", {"request": {"url": api.url}, "id": "id", "fields": fields}))
    console.tab("Records")
    console.field("Records path").fill("itmes")
    console.tab("Budget")
    console.send()
    expect(console.field("Records path")).to_have_accessible_description(re.compile("itmes"))
    for part in (console.field("Records path"), console.region("Findings")):
        expect(part).to_be_in_viewport()
    console.press("Save")
    expect(console.page.get_by_role("dialog")).to_contain_text("The preview failed")
    console.press("Cancel")
    assert "records" not in server.source("s")["jsonApiManifest"]

    console.field("Records path").fill("items")
    expect(console.field("Records path")).not_to_have_accessible_description(re.compile("itmes"))
    console.send()
    expect(console.field("Type of field 1")).to_have_accessible_description(re.compile("dropped 3"))
    expect(console.region("Findings")).not_to_contain_text("Nothing looks wrong")
    console.tab("Auth")
    console.press("Go to fields[1].path")
    expect(console.field("Path of field 2")).to_be_focused()


def test_a_refused_call_marks_the_auth(console, server, serve, expect):
    api = serve(lambda call: Answer({}, 401))
    console.open(server.add("s", {"request": {"url": api.url + "/items"}}))
    console.send()
    expect(console.page.get_by_role("tabpanel", name="Auth")).to_contain_text("401")
    expect(console.page.locator("details.call summary")).to_have_text(f"401GET {api.url}/items")


@pytest.mark.parametrize("button", ["Send", "Draft"])
def test_a_call_that_hangs_can_be_given_up(console, serve, expect, button):
    hanging = Event()
    api = serve(lambda call: hanging.wait(60) if call.path == "/hangs" else numbered(2))
    console.go("/new")
    for label in ("Request URL", "URL or curl command"):
        console.field(label).fill(api.url + "/hangs")
    console.press(button)
    console.press("Stop waiting")
    console.field("Request URL").fill(api.url)
    console.send()
    expect(console.region("Preview rows")).to_contain_text("record 1")
    expect(console.button("Draft")).to_be_enabled()
    hanging.set()


def test_a_refusal_of_the_preview_outlasts_a_check_that_passes(console, server, expect):
    server.add("shops", {"request": {"url": "http://127.0.0.1:9/"}})
    console.open(server.add("s", {"request": {"url": "http://127.0.0.1:9/{item}"}, "forEach": {"source": "shops"}}))
    with console.page.expect_response(lambda reply: reply.url.endswith("/check") and "/a/" in reply.request.post_data):
        console.field("Request URL").fill("http://127.0.0.1:9/a/{item}")
        console.page.keyboard.press("Enter")
    console.tab("Budget")
    console.tab("Paging")
    expect(console.text(re.compile("^forEach.source names"))).to_be_visible()


def test_a_list_that_was_shortened_says_so(console, server, serve, expect):
    console.open(server.add("s", {"request": {"url": serve(lambda call: {"a": numbered(99), "b": [1]}).url}}))
    console.send()
    expect(console.region("Reply")).to_contain_text(re.compile(r"a: \[at least 50 items\].*b: \[1 item\]"))
