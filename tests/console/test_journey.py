"""From a pasted URL to a download, against a real datasette."""

import csv
import io
import json
import re

import pytest

from tests.support.servers import books_database, datasette, edit_database

pytestmark = pytest.mark.console


@pytest.fixture
def shop(tmp_path):
    database = books_database(tmp_path, 260)
    with datasette(database) as url:
        yield database, f"{url}/shop/books.json?_shape=objects"


def test_a_url_becomes_a_dataset_that_stays_current(console, shop, expect):
    database, url = shop
    page = console.page
    console.open()
    console.follow("Add the first")
    console.field("URL or curl command").fill(url)
    page.keyboard.press("Enter")
    expect(console.text("Drafted.")).to_be_visible()
    assert console.manifest()["records"] == "rows"
    console.field("Source name").fill("books")
    console.tab("Schedule")
    console.field("Runs").select_option("manual")

    # The refusal leads back to the setting, although another section is open.
    console.tab("Budget")
    console.field("Calls per day").fill("plenty")
    console.tab("Records")
    console.press("Create source")
    expect(console.field("Calls per day")).to_be_focused()
    expect(console.field("Calls per day")).to_have_accessible_description(re.compile("plenty"))
    assert console.server.call("GET") == []
    page.keyboard.press("Control+A")
    page.keyboard.type("500")

    console.field("Request URL").press("Enter")
    expect(page.get_by_role("group", name="Preview rows")).to_contain_text("Book nº 2")
    expect(page.get_by_role("group", name="Reply")).to_contain_text('"Book nº 1"')
    expect(page.get_by_role("group", name="Findings")).to_contain_text("A full walk")

    console.tab("Records")
    console.press("Add field")
    console.field("Name of field 1").fill("genre")
    page.get_by_role("switch", name="Facet (field 1)").check()
    page.get_by_role("switch", name="Keep the other keys").check()
    console.press("Create source")
    expect(console.text("No runs yet")).to_be_visible()
    console.press("Run now: books")
    expect(console.text("260 added")).to_be_visible()
    expect(console.text("Reached the end")).to_be_visible()

    console.follow("Records")
    records = page.get_by_role("group", name="Records")
    expect(console.text("1 to 50 of 260")).to_be_visible()
    first_page = records.get_by_role("rowheader").all_inner_texts()
    console.follow("Next")
    expect(console.text("51 to 100 of 260")).to_be_visible()
    assert len({*first_page, *records.get_by_role("rowheader").all_inner_texts()}) == 100
    console.follow("Previous")
    expect(records.get_by_role("rowheader")).to_have_text(first_page)
    expect(page.get_by_role("listitem").filter(has_text="poetry")).to_have_text("poetry 86")

    console.press("Download all")
    rows = list(csv.DictReader(io.StringIO(console.download("CSV").decode("utf-8-sig"))))
    assert {row["title"] for row in rows} == {f"Book nº {n}" for n in range(1, 261)}
    console.press("Download all")
    assert len([json.loads(line) for line in console.download("JSON Lines").splitlines()]) == 260
    console.press("Download all")
    assert console.download("Parquet").startswith(b"PAR1")

    edit_database(database, "update books set title = 'Revised' where id = 7; delete from books where id = 9")
    console.press("Run now: books")
    console.press("Show the latest")
    expect(console.text("1 to 50 of 259")).to_be_visible()
    console.follow("Changes")
    changes = page.get_by_role("group", name="Changes").get_by_role("row")
    expect(changes).to_have_count(3)
    expect(changes.filter(has_text="Updated")).to_contain_text("Revised")
    expect(changes.filter(has_text="Removed")).to_contain_text("Book nº 9")
