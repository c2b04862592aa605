"""One journey in the console, through `pagewalk serve --stack`."""

import re

import pytest

from tests.console.driver import looking_at, serving
from tests.support.api import Answer, numbered

pytestmark = pytest.mark.stack


def test_a_source_is_drafted_run_searched_and_restored(stack, browser, serve, expect):
    records = numbered(60)
    api = serve(lambda call: {"items": records} if call.headers["X-Api-Key"] == "hunter22" else Answer({}, 401))
    with (
        serving(stack.operator_environment(), "--stack", stack.name) as server,
        looking_at(browser, server, stack.environment["AWS_ENDPOINT_URL"]) as console,
    ):
        console.page.set_default_timeout(90_000)

        def sees(text):
            console.text(text).wait_for()

        console.go("/new")
        console.field("Source name").fill("from the console")
        console.field("URL or curl command").fill(f"curl {api.url} -H 'X-Api-Key: hunter22'")
        console.press("Draft")
        sees("Drafted.")
        console.tab("Schedule")
        console.field("Runs").select_option("manual")
        console.send()
        expect(console.region("Preview rows")).to_contain_text("record 2")
        console.press("Create source")
        console.press("Run now: from the console")
        sees("60 added")
        records[7]["title"] = "Revised, a & b = 100%+"
        console.press("Run now: from the console")
        sees("1 updated")

        console.follow("Records")
        console.field("Search the records").fill("revised")
        sees("1 of 60 records")
        console.follow("Open record 7")
        sees("was record 7")
        console.follow("Show the records with this title")
        console.field("Search the records").fill("")
        console.page.wait_for_url(lambda url: "q=" not in url)
        console.page.reload()
        expect(console.ids()).to_have_text(["7"])
        console.press("Download all")
        assert len(console.download("JSON Lines").splitlines()) == 60

        console.follow("Runs")
        console.text("Run 1").click()
        console.follow("Browse or restore what it left")
        console.press("Restore…")
        sees("was Revised")
        console.press("Restore")
        sees(re.compile("^Run 3$"))
        source = server.source("from the console")
        assert server.call("GET", f"/{source['id']}/records?recordId=7")["records"][0]["title"] == "record 7"
        assert "hunter22" not in console.page.content() + str(source)
