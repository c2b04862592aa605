"""Finding a record, seeing how it changed, and going back."""

import re

import pytest

pytestmark = pytest.mark.console

FIELDS = [{"name": "title"}, {"name": "city", "facet": True}, {"name": "pay", "type": "LONG"}, {"name": "note"}]


class Jobs:
    def __init__(self, server, serve):
        self.records = [{"id": n, "title": f"Job {n:03}", "city": f"City {n % 30}", "pay": n} for n in range(120)]
        self.records[7] |= {"title": "Night nurse, 100% remote", "note": "Urgent"}
        self.server = server
        self.id = server.add(
            "jobs", {"request": {"url": serve(lambda call: self.records).url}, "id": "id", "fields": FIELDS}
        )
        server.run(self.id)

    def change(self, pay):
        self.records[7]["pay"] = pay
        self.records.pop()
        return self.server.run(self.id)


@pytest.fixture
def jobs(server, serve):
    return Jobs(server, serve)


def test_records_are_searched_filtered_and_sorted_through_the_address(console, jobs, expect):
    page = console.page
    console.open(jobs.id, "records")
    console.field("Search the records").press_sequentially("NURSE 100%")
    expect(console.ids()).to_have_text(["7"])
    expect(console.text("1 of 120 records")).to_be_visible()
    expect(console.field("Search the records")).to_be_focused()
    console.field("Search the records").fill("")
    expect(console.text("The commonest 6 of 30 values")).to_be_visible()
    console.press("14 more")
    for city, rows in [("City 0", 4), ("City 1", 8)]:
        page.get_by_role("checkbox", name=f"{city} 4").press("Space")
        expect(console.ids()).to_have_count(rows)
        expect(page.get_by_role("checkbox", name=f"{city} 4")).to_be_focused()
    expect(console.text("The commonest 20 of 30 values")).to_be_visible()
    for _ in range(2):
        console.follow("Sort by pay")
    both = ["91", "90", "61", "60", "31", "30", "1", "0"]
    expect(console.ids()).to_have_text(both)
    expect(page.get_by_role("columnheader", name="pay")).to_have_attribute("aria-sort", "descending")
    page.reload()
    expect(console.ids()).to_have_text(both)
    console.follow("Stop filtering by city: City 1")
    expect(console.ids()).to_have_text(both[1::2])
    for _ in range(2):
        page.go_back()
    expect(console.ids()).to_have_text(both[::-1])


def test_a_link_that_no_longer_fits_has_a_way_out(console, jobs, expect):
    console.open(jobs.id, "records?sort=gone")
    expect(console.page.get_by_role("alert")).to_contain_text("gone")
    console.follow("Show all the latest records")
    expect(console.ids()).to_have_count(50)
    console.field("Search the records").fill("a b c d e f g h i j k")
    expect(console.page.get_by_role("alert")).to_contain_text("at most 10 words")
    expect(console.field("Search the records")).to_be_focused()


def test_a_column_shows_how_full_it_is(console, jobs, expect):
    console.open(jobs.id, "records")
    expect(console.page.get_by_role("columnheader", name="title")).to_contain_text("100% full")
    expect(console.page.get_by_role("columnheader", name="note")).to_contain_text("<1% full")


def test_a_long_id_leaves_room_for_the_other_columns(console, server, serve, expect):
    source = server.add("s", {"request": {"url": serve(lambda call: [{"id": "x" * 900, "n": 5}]).url}, "id": "id"})
    server.run(source)
    console.open(source, "records")
    expect(console.region("Records").get_by_role("cell", name="5", exact=True)).to_be_in_viewport()
    expect(console.ids()).to_have_text("x" * 900)


def test_a_record_is_looked_up_and_shows_its_history(console, jobs, expect):
    for pay in (70, 700):
        jobs.change(pay)
    console.open(jobs.id, "records")
    console.field("Open a record by its id").fill(" 7 ")
    console.page.keyboard.press("Enter")
    history = console.region("The record's history").locator("tbody tr")
    expect(history).to_have_text(
        [re.compile("was 70 → now 700Run 3"), re.compile("was 7 → now 70Run 2"), re.compile("^Added")]
    )
    console.page.keyboard.press("Escape")
    expect(console.field("Open a record by its id")).to_be_focused()
    console.field("Open a record by its id").fill("119")
    console.page.keyboard.press("Enter")
    expect(console.text("has no record with the id 119")).to_be_visible()
    expect(history).to_contain_text(["Removed", "Added"])
    console.page.go_back()
    expect(console.page.get_by_role("dialog")).to_have_count(0)


def test_changes_show_old_beside_new_with_the_run(console, jobs, expect):
    for pay in (70, 700):
        jobs.change(pay)
    console.open(jobs.id, "changes")
    changes = console.region("Changes")
    updated = changes.get_by_role("row").filter(has_text="Updated")
    expect(updated).to_contain_text("Run 3")
    expect(updated.get_by_role("term")).to_have_text(["pay"])
    expect(updated.locator("del, ins")).to_have_text(["was 70", "now 700"])
    console.field("Which changes").select_option(index=4)  # all after the first run
    expect(console.ids("Changes")).to_have_count(4)
    console.follow("Removed 2")
    expect(console.ids("Changes")).to_have_text(["119", "118"])


@pytest.mark.parametrize(("tab", "news"), [("Changes", "Run 2 has changed"), ("Records", "A run has changed")])
def test_the_place_stays_while_a_run_ends_and_after_a_look_elsewhere(console, jobs, expect, tab, news):
    console.open(jobs.id, tab.lower())
    console.follow("Next")
    expect(console.text("51 to 100 of 120")).to_be_visible()
    table, shown = console.region(tab), console.ids(tab).all_inner_texts()
    table.evaluate("table => table.scrollTo(0, 300)")
    jobs.change(70)
    expect(console.text(news)).to_be_visible()
    assert table.evaluate("table => table.scrollTop") == 300
    console.follow("Runs")
    expect(console.text("Reached the end")).to_be_visible()
    console.follow(tab)
    expect(console.ids(tab)).to_have_text(shown)
    assert table.evaluate("table => table.scrollTop") == 300


def test_a_past_run_is_browsed_and_restored_after_a_look(console, server, jobs, expect):
    jobs.change(70)
    console.open(jobs.id, "runs")
    console.text("Run 1").click()
    console.follow("Browse or restore what it left")
    expect(console.text("as run 1 left them")).to_be_visible()
    console.field("Search the records").fill("nurse")
    expect(console.region("Records").get_by_role("cell")).to_contain_text(["nurse", "City 7", re.compile("^7$")])
    console.press("Restore…")
    question = console.page.get_by_role("dialog")
    expect(question).to_contain_text("1 added1 updated")
    expect(question).to_contain_text("was 70 → now 7")

    # What was looked at no longer holds.
    jobs.change(700)
    console.press("Restore")
    expect(console.page.get_by_role("dialog", name="That did not work")).to_be_visible()
    console.press("Close")
    assert len(server.call("GET", f"/{jobs.id}/runs")) == 3

    console.press("Restore…")
    expect(question).to_contain_text("2 added1 updated")
    console.press("Restore")
    expect(console.page.locator(".runs summary").first).to_contain_text("2 added1 updated")
    assert server.call("GET", f"/{jobs.id}/records?recordId=7")["records"][0]["pay"] == 7


def test_an_element_of_a_list_is_filtered_by_and_a_change_of_blanks_shows(console, server, serve, expect):
    records = [{"id": 1, "tags": ["a, b", "c"], "text": "x\ny"}, {"id": 2, "tags": ["c"]}]
    fields = {"fields": [{"name": "tags", "path": "tags[]", "multiValued": True}], "keepOthers": True}
    source = server.add("s", {"request": {"url": serve(lambda call: records).url}, "id": "id", **fields})
    server.run(source)
    records[0]["text"] = "x y"
    server.run(source)
    console.open(source, "records?record=1")
    expect(console.region("The record's history").locator("del")).to_be_visible()
    assert console.region("The record's history").locator("del").inner_text().endswith("x\ny")
    console.follow("Show the records with a, b in tags")
    expect(console.ids()).to_have_text(["1"])
