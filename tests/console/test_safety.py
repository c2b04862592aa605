import pytest

from tests.console.driver import BASE
from tests.support.api import Answer

pytestmark = pytest.mark.console

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
LONG = 123456789012345678901234567890
INT64 = 9007199254740993


def test_text_from_an_api_stays_text(console, server, serve, expect):
    record = {"id": MARKUP, MARKUP: MARKUP, "link": "javascript:alert(1)", "__proto__": "own", "constructor": None}
    replies = [[record], [record], Answer(MARKUP.encode(), 400)]
    fields = [{"name": name, "path": f'["{name}"]', "facet": True} for name in record]
    manifest = {"request": {"url": serve(lambda call: replies.pop(0)).url}, "id": "id", "fields": fields}
    source = server.add("s", manifest, description=MARKUP)
    server.run(source)
    page = console.page
    injected = page.locator("main img, main b, dialog img, dialog b, a[href^=javascript]")

    console.open(source)
    console.press("Send")
    for pane in ("Reply", "Preview rows"):
        expect(page.get_by_role("group", name=pane)).to_contain_text(MARKUP)
    expect(injected).to_have_count(0)
    console.follow("Changes")
    expect(console.region("Changes")).to_contain_text("javascript:alert(1)")
    expect(injected).to_have_count(0)
    console.follow("Records")
    expect(console.region("Records").get_by_role("cell")).to_contain_text(
        [MARKUP, MARKUP, "javascript:alert(1)", "own"]
    )
    console.region("__proto__").get_by_role("checkbox").check()
    console.follow("Sort by constructor")
    expect(console.text("__proto__: own")).to_be_visible()
    expect(injected).to_have_count(0)
    console.follow(f"Open record {MARKUP}")
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    expect(injected).to_have_count(0)
    console.press("Close")
    server.run(source)
    console.follow("Runs")
    expect(page.get_by_role("region", name="History")).to_contain_text("<b>bold</b>")
    expect(injected).to_have_count(0)


def test_the_page_refuses_inline_script(browser, server):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(server.address)
        with pytest.raises(Exception, match="Content Security Policy"):
            page.add_script_tag(content="window.ran = true")
        assert page.evaluate("window.ran") is None


def test_long_numbers_keep_every_digit(console, server, serve, expect):
    api = serve(lambda call: [{"id": LONG, "count": INT64}])
    request = {"method": "POST", "url": api.url, "body": {"shop": LONG}}
    source = server.add("s", {"request": request, "id": "id"})
    page = console.page
    console.open(source)
    assert str(LONG) in page.get_by_role("textbox", name="Body").input_value()
    page.get_by_role("textbox", name="Body").fill(f'{{"shop": {LONG}, "after": {INT64}}}')
    console.press("Send")
    for pane in ("Reply", "Preview rows"):
        for number in (LONG, INT64):
            expect(page.get_by_role("group", name=pane)).to_contain_text(str(number))
    console.save()
    sent = {"shop": LONG, "after": INT64}
    assert api.calls[0].json == console.manifest()["request"]["body"] == sent
    assert server.source("s")["jsonApiManifest"]["request"]["body"] == sent

    server.run(source)
    for tab in ("Records", "Changes"):
        console.follow(tab)
        expect(page.get_by_role("group", name=tab).get_by_role("rowheader")).to_have_text(str(LONG))
        expect(page.get_by_role("group", name=tab)).to_contain_text(str(INT64))
    console.follow("Records")
    console.field("Open a record by its id").fill(str(LONG))
    page.keyboard.press("Enter")
    console.follow("Show the records with this count")
    expect(console.text(f"count: {INT64}")).to_be_visible()
    expect(console.ids()).to_have_text(str(LONG))


def test_another_site_cannot_call_the_server(browser, server, serve):
    source = server.add("s", {"request": {"url": serve(lambda call: []).url}})
    elsewhere = serve(lambda call: Answer(b"<title>Another site</title>", headers={"Content-Type": "text/html"}))
    attempt = "([url, options]) => fetch(url, options).then((reply) => reply.status, () => 'blocked')"
    keyed = {"headers": {"Key": server.key}}
    with browser.new_context() as context:
        own, other = context.new_page(), context.new_page()
        own.goto(server.address)
        assert own.evaluate(attempt, [server.url + BASE, keyed]) == 200
        other.goto(elsewhere.url)
        for path, options in [
            ("", {}),
            ("", keyed),
            (f"/{source}", {"method": "DELETE", **keyed}),
            (f"/{source}/indexAll", {"method": "POST", "mode": "no-cors", **keyed}),
            (f"/{source}/indexAll", {"mode": "no-cors", "credentials": "include"}),
        ]:
            assert other.evaluate(attempt, [server.url + BASE + path, options]) == "blocked"
    assert server.call("GET", f"/{source}/runs") == []


def test_the_key_leaves_the_address_and_stays_with_the_tab(console, server, expect):
    page = console.page
    page.goto(server.address)
    expect(console.text("No sources yet")).to_be_visible()
    assert server.key not in page.url
    page.reload()
    expect(console.text("No sources yet")).to_be_visible()

    other = page.context.new_page()
    other.goto(f"{server.url}/#/new")
    for wrong in ("wrong", "clé"):
        other.get_by_label("Key", exact=True).fill(wrong)
        other.keyboard.press("Enter")
        expect(other.get_by_role("alert")).to_have_text("The server did not accept that key.")
    other.get_by_label("Key", exact=True).fill(server.address)
    other.keyboard.press("Enter")
    expect(other.get_by_label("Source name")).to_be_visible()
