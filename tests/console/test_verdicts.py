"""What the console says of a run is so, and it says what to do."""

import re
from threading import Event
from typing import get_args

import pytest

from pagewalk.paging.walk import Reason
from tests.support.api import Answer, numbered

pytestmark = pytest.mark.console


def paged(api, **paging):
    return {"request": {"url": api.url + "?page={page}"}, "paging": {"mode": "page", **paging}, "id": "id"}


def test_a_complete_run_that_lost_something_is_not_green(console, server, serve, tmp_path, expect):
    fields = {"id": "id", "fields": [{"name": "title", "type": "LONG"}]}
    source = server.add("s", {"request": {"url": serve(lambda call: [*numbered(5), {}]).url}, **fields})
    assert server.run(source)["status"] == "complete"
    console.open()
    expect(console.page.get_by_role("cell", name="With losses")).to_contain_text("1 record skipped, 5 values dropped")
    console.open(source, "runs")
    expect(console.page.locator(".runs summary")).to_contain_text("With losses")
    expect(console.page.locator(".badge.good")).to_have_count(0)
    console.follow("Go to fields[0].type")
    expect(console.field("Type of field 1")).to_be_focused()

    (file := tmp_path / "a.json").write_text('[{"id": 1, "title": "words"}, {"id": 2, "title": "2"}, {}]')
    console.open(server.add("files", {"file": True, **fields}), "runs")
    console.choose_file("Upload files: files", file)
    expect(console.page.locator("#toasts .warn")).to_contain_text("1 record skipped, 1 value dropped")
    expect(console.page.locator(".runs summary")).to_contain_text("With losses")


def test_a_partial_run_links_to_the_setting_to_change(console, server, serve, expect):
    api = serve(lambda call: numbered(12)[5 * int(call.query["page"]) - 5 :][:5])
    source = server.add("s", paged(api, maxPages=1))
    server.run(source)
    console.open(source, "runs")
    expect(console.text("Raise paging.maxPages")).to_be_visible()
    console.follow("Go to paging.maxPages")
    expect(console.field("Max pages")).to_be_focused()
    expect(console.field("Max pages")).to_be_in_viewport()
    console.field("Max pages").fill("10")
    console.save()
    console.press("Run now: s")
    console.follow("Runs")
    expect(console.text("Reached the end")).to_be_visible()
    expect(console.text("Raise paging.maxPages")).to_have_count(0)


def test_a_spent_budget_shows_when_calls_renew(console, server, serve, expect):
    api = serve(lambda call: numbered(5, 5 * int(call.query["page"])))
    source = server.add("s", {**paged(api), "budget": {"callsPerMonth": 3}}, schedule={"every": "PT1S"})
    console.open(source, "runs")
    expect(console.text("3 of 3 used this month")).to_be_visible()
    expect(console.page.locator(".facts > div").filter(has_text="Next run")).to_contain_text(re.compile(" 1 .*00:00"))


def test_rows_held_for_an_empty_api_are_told_what_will_remove_them(console, server, serve, expect):
    records = numbered(5)
    source = server.add("s", {"request": {"url": serve(lambda call: records).url}, "id": "id"})
    server.run(source)
    records.clear()
    for _ in range(3):
        server.run(source)
    console.open(source, "runs")
    expect(console.text("no number of runs removes the held rows")).to_be_visible()
    expect(console.page.get_by_role("region", name="History")).not_to_contain_text("--force")
    console.follow("Go to sweep.allowEmpty")
    expect(console.field("Allow empty")).to_be_focused()


def test_a_run_that_is_cancelled_while_its_call_hangs_says_so(console, server, serve, expect):
    release = Event()
    api = serve(lambda call: numbered(5) if call.query["page"] == "1" else release.wait(60) and [])
    console.open(server.add("s", paged(api)), "runs")
    console.press("Run now: s")
    expect(console.text("5 fetched in 2 calls")).to_be_visible()
    console.press("Cancel the run")
    expect(console.page.get_by_role("region", name="Stopping")).to_contain_text(re.compile("[Ww]aiting for"))
    release.set()
    expect(console.page.get_by_role("region", name="History")).to_be_visible()


def test_a_run_that_is_throttled_says_so_and_stops_at_once(console, server, serve, expect):
    api = serve(lambda call: numbered(5) if call.query["page"] == "1" else Answer({}, 429, {"Retry-After": "50"}))
    console.open(server.add("s", paged(api)), "runs")
    console.press("Run now: s")
    expect(console.text("5 fetched in 2 calls")).to_be_visible()
    expect(console.text("429")).to_be_visible()
    console.press("Cancel the run")
    expect(console.page.get_by_role("region", name="History")).to_contain_text("Cancelled")


def test_a_backfill_shows_how_far_it_is_and_when_it_should_end(console, server, serve, expect):
    api = serve(lambda call: [{"id": call.query["from"]}])
    manifest = {
        "request": {"url": api.url + "?from={window.start}&to={window.end}"},
        "windows": {"from": "2024-01-01T00:00:00Z", "to": "2024-01-21T00:00:00Z", "step": "P1D"},
        "budget": {"callsPerDay": 5},
        "id": "id",
    }
    source = server.add("s", manifest, schedule={"every": "PT1H"})
    console.open(source, "runs")
    backfill = console.page.get_by_role("region", name="Backfill")
    expect(backfill).to_contain_text(re.compile("25% of the date range is done. It should end in [23] days"))
    console.open()
    expect(console.text("Backfill 25% done")).to_be_visible()


def test_every_reason_has_its_words(console):
    console.open()
    words = "async (all) => all.map((reason) => module.reason({ reason, calls: 1 }))"
    console.page.evaluate("async () => void (window.module = await import('/screens/status.js'))")
    assert not set(console.page.evaluate(words, list(get_args(Reason)))) & set(get_args(Reason))
