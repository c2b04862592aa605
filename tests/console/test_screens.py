"""Every screen, light on a laptop and dark on a phone: axe finds nothing serious, and nothing sticks out sideways."""

import json
import re
from pathlib import Path

import pytest

from tests.console.showcase import Showcase

pytestmark = pytest.mark.console

SHOTS = Path(__file__).parents[2] / ".tools/console-shots"
LOOKS = {"laptop": (1280, 800, "light"), "phone": (375, 740, "dark")}


@pytest.fixture
def inspect(console):
    from axe_playwright_python.sync_playwright import Axe

    page, axe, faults = console.page, Axe(), []

    def look_at(screen):
        for look, (width, height, scheme) in reversed(LOOKS.items()):
            page.set_viewport_size({"width": width, "height": height})
            page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            # As tall as the page, so that the save bar covers nothing.
            for _ in range(3):  # some parts grow with the window
                tall = page.evaluate("document.documentElement.scrollHeight")
                page.set_viewport_size({"width": width, "height": tall})
            page.screenshot(path=SHOTS / f"{screen}-{look}.png", caret="initial")
            faults.extend(
                f"{screen}, {look}: {violation['id']} at {[node['target'] for node in violation['nodes']]}"
                for violation in axe.run(page, options={"resultTypes": ["violations"]}).response["violations"]
                if violation["impact"] in ("serious", "critical")
            )
            if page.evaluate("document.documentElement.scrollWidth") > width:
                faults.append(f"{screen}, {look}: wider than the window")

    yield look_at
    assert faults == []


@pytest.fixture
def showcase(server, serve):
    made = Showcase(server, serve)
    yield made
    made.released.set()


def test_first_steps(console, server, inspect, expect):
    console.page.goto(server.url)
    expect(console.field("Key")).to_be_visible()
    inspect("key")
    console.field("Key").fill(server.key)
    console.press("Unlock")
    expect(console.text("No sources yet")).to_be_visible()
    inspect("no-sources")
    console.follow("New source")
    expect(console.field("Source name")).to_be_visible()
    inspect("new")
    console.press("Create source")
    expect(console.field("Source name")).to_be_focused()
    inspect("refused")
    for kind in ("Catalog URL", "File upload"):
        console.field(kind).check()
        inspect(kind.split()[0].lower())


def test_watching(console, showcase, inspect, expect):
    for screen, source, tab, sign in [
        ("running", showcase.running, "runs", "of 900 fetched"),
        ("sources", None, None, "Failing"),
        ("held", showcase.held, "runs", "Run 2"),
        ("lagging", showcase.lagging, "runs", "Run 1"),
        ("backfill", showcase.backfill, "runs", "Run 1"),
        ("failed", showcase.failed, "runs", "Run 1"),
        ("uploads", showcase.files, "runs", "Drop JSON files here"),
        ("no-records", showcase.files, "records", "No records yet"),
        ("missing", "0" * 32, "runs", "There is no such source"),
    ]:
        console.open(source, tab)
        expect(console.text(sign)).to_be_visible()
        inspect(screen)
    console.open(showcase.jobs, "runs")
    console.text("Run 9").click()
    inspect("runs")
    console.press("More actions for jobs")
    console.press("Delete")
    inspect("delete")


def test_browsing(console, showcase, inspect, expect):
    console.open(showcase.jobs, "records")
    console.page.get_by_role("checkbox", name="Recife").check()
    console.field("Search the records").fill("senior")
    console.follow("Sort by salary")
    expect(console.region("Records")).not_to_contain_text("Junior")
    expect(console.text("100% full")).to_be_visible()
    inspect("records")
    console.follow("Changes")
    expect(console.region("Changes")).to_be_visible()
    inspect("changes")
    console.follow("Updated")
    expect(console.region("Changes")).not_to_contain_text(re.compile("Added|Removed"))
    inspect("updates")
    console.follow("Open record")
    expect(console.region("The record's history")).to_be_visible()
    inspect("record")
    console.press("Close")
    console.field("Which changes").select_option(index=1)
    expect(console.text("Run 9 has changed")).to_be_visible()
    console.follow("Browse what it left")
    expect(console.text("100% full")).to_be_visible()
    inspect("past")
    console.press("Restore…")
    expect(console.region("What would change")).to_be_visible()
    inspect("restore")


def test_editing(console, showcase, inspect, expect):
    console.open(showcase.jobs)
    console.send()
    inspect("request")
    console.tab("Records")
    console.field("Type of field 5").select_option("LONG")
    console.send()
    inspect("finding")
    console.tab("Auth")
    for kind in ("oauth2", "token", "jwt"):
        console.field("Auth type").select_option(kind)
        inspect(f"auth-{kind}")
    console.field("Method").select_option("POST")
    console.tab("Request")
    console.field("Body type").select_option("json")
    console.tab("Destinations")
    for kind in ("postgres", "opensearch", "dataFair"):
        console.press("Add destination")
        console.page.locator(":focus").select_option(kind)
    console.page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    for section in (
        "Request",
        "Records",
        "Paging",
        "Budget",
        "Updates",
        "Schedule",
        "Destinations",
        "Secrets",
        "General",
    ):
        console.tab(section)
        inspect(f"all-{section.lower()}")
    console.type_manifest(json.dumps(console.manifest(), indent=2).replace('"POST",', '"POST"'))
    expect(console.button("Go back to the last valid text")).to_be_visible()
    inspect("manifest")
