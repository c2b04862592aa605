import pytest

from tests.console.driver import UNCALLED
from tests.support.api import Answer, numbered

pytestmark = pytest.mark.console


def test_what_needs_attention_comes_first_and_the_list_is_filtered_and_sorted(console, server, serve, expect):
    api = serve(lambda call: Answer({}, 404) if call.path == "/gone" else numbered(int(call.path[1:])))
    server.run(server.add("a fine", {"request": {"url": api.url + "/9"}}))
    locked = {"name": "b", **UNCALLED, "auth": {"type": "bearer", "token": "{secret:t}"}}
    server.call("POST", "/import", [{"name": "b locked", "jsonApiManifest": locked}])
    limited = {"request": {"url": api.url + "/3?page={page}"}, "paging": {"mode": "page", "maxPages": 1}}
    server.run(server.add("c partial", limited))
    server.run(server.add("d failing", {"request": {"url": api.url + "/gone"}}))
    console.open()
    names = console.page.get_by_role("rowheader").get_by_role("link")
    expect(names).to_have_text(["d failing", "c partial", "b locked", "a fine"])
    console.field("Order").select_option("records")
    expect(names).to_have_text(["a fine", "c partial", "b locked", "d failing"])
    console.follow("Partial 1")
    expect(names).to_have_text(["c partial"])
    console.page.reload()
    expect(names).to_have_text(["c partial"])
    console.page.go_back()
    console.field("Find a source").fill("GONE")
    expect(names).to_have_text(["d failing"])


@pytest.mark.parametrize("way", ["Back", "link"])
def test_the_list_is_as_it_was_left(console, server, expect, way):
    entries = [
        {"name": f"{kind} {n:02}", **UNCALLED, "schedule": "manual"} for kind in ("shop", "other") for n in range(20)
    ]
    server.call("POST", "/import", {"sources": entries})
    console.open()
    console.field("Find a source").fill("shop")
    expect(console.page.get_by_role("rowheader")).to_have_count(20)
    link = console.page.get_by_role("link", name="shop 18")
    link.scroll_into_view_if_needed()
    scrolled = console.page.evaluate("scrollY")
    link.click()
    expect(console.text("No runs yet")).to_be_visible()
    console.page.go_back() if way == "Back" else console.follow("Sources")
    expect(console.field("Find a source")).to_have_value("shop")
    assert console.page.evaluate("scrollY") == scrolled > 0
