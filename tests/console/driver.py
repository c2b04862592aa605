"""A real `pagewalk serve`, and Chromium looking at it.

Playwright is imported only once a fixture needs it, since `make test` collects these files without it.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import urllib3

BASE = "/api/v2/catalog/source"
PATIENCE = 20_000
UNCALLED = {"request": {"url": "http://127.0.0.1:9/items"}}
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on PATH; `make test-console` installs it."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture(scope="session")
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE)
    return expect


@contextmanager
def serving(environment, *options):
    command = [Path(sys.executable).with_name("pagewalk"), "serve", "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env={**os.environ, **environment}, text=True) as process:
        try:
            yield Server(process.stdout.readline().strip(), process)
        finally:
            process.kill()


@contextmanager
def looking_at(browser, server, *other_origins):
    """Fails the test on any script error, breach of the content security policy, or call to another host."""
    faults = []

    def on_message(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def on_request(request):
        if not any(origin in request.url for origin in (server.url, *other_origins)):
            faults.append(request.url)

    # The emulated stack has a certificate of its own making.
    settings = {"locale": "en-GB", "timezone_id": "UTC", "ignore_https_errors": True}
    with browser.new_context(viewport={"width": 1280, "height": 800}, **settings) as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", on_message)
        page.on("request", on_request)
        yield Console(page, server)
    assert faults == []


class Server:
    """Sets up and inspects through the REST API what a test then does, or has done, in the browser."""

    def __init__(self, address, process):
        self.address = address
        self.process = process
        self.url, self.key = address.split("/#key=")

    def call(self, method, path="", body=None):
        reply = urllib3.request(method, self.url + BASE + path, json=body, headers={"Key": self.key}, timeout=60)
        assert reply.status == 200, reply.data
        return json.loads(reply.data)

    def add(self, name, manifest, **members):
        """Saves a source that runs only by hand, and gives its id."""
        manifest = {"name": name, **manifest} if isinstance(manifest, dict) else manifest
        return self.call("POST", body={"name": name, "jsonApiManifest": manifest, "schedule": "manual", **members})[
            "id"
        ]

    def source(self, name):
        [found] = [source for source in self.call("GET") if source["name"] == name]
        return found

    def run(self, source_id):
        run = self.call("POST", f"/{source_id}/indexAll")["run"]
        deadline = time.monotonic() + 60
        while not (report := self.call("GET", f"/{source_id}/runs/{run}"))["finished"]:
            assert time.monotonic() < deadline, report
            time.sleep(0.05)
        return report


class Console:
    """One tab. Finds things as a person does, by label and role."""

    def __init__(self, page, server):
        self.page = page
        self.server = server

    def open(self, source_id=None, tab="settings"):
        self.go(f"/sources/{source_id}/{tab}" if source_id else "/")

    def go(self, route):
        if self.page.url == "about:blank":
            self.page.goto(self.server.address)
            self.page.wait_for_url(f"{self.server.url}/#/")
        self.page.goto(f"{self.server.url}/#{route}")
        if route.endswith(("/settings", "/new")):
            self.field("Source name").wait_for()

    def field(self, label):
        return self.page.get_by_label(label, exact=True).filter(visible=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True).first

    def press(self, name):
        self.button(name).click()

    def follow(self, name):
        self.page.get_by_role("link", name=name).first.click()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def text(self, text):
        return self.page.get_by_text(text).filter(visible=True).first

    def region(self, name):
        return self.page.get_by_role("group", name=name, exact=True)

    def ids(self, table="Records"):
        return self.region(table).get_by_role("rowheader")

    def pick(self, name):
        self.region("Reply").get_by_role("button", name=name).first.click()

    def manifest(self):
        return json.loads(self.page.get_by_label("Manifest text").input_value())

    def type_manifest(self, manifest):
        self.tab("Manifest")
        self.field("Manifest text").fill(manifest if isinstance(manifest, str) else json.dumps(manifest))

    def send(self):
        with self.page.expect_response("**/preview"):
            self.press("Send")
        self.page.get_by_role("button", name="Send again", disabled=False).wait_for()

    def save(self):
        self.press("Save")
        self.text("All changes are saved").wait_for()

    def choose_file(self, button, path):
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files(path)

    def download(self, button):
        with self.page.expect_download() as download:
            self.press(button)
        return Path(download.value.path()).read_bytes()
