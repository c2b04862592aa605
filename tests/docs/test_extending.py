"""docs/extending.md, followed in a copy of the package: each variant is one new file and one new line."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.api import Answer, numbered

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples/extending"
TOKEN = "hook-7c1d9e44ab"
LAST_ID = """
from typing import Literal

from pagewalk.paging.modes.base import Chained
from pagewalk.settings.base import Path


class LastIdPaging(Chained):
    mode: Literal["lastId"] = "lastId"
    ids_path: Path

    def cursor_in(self, reply):
        ids = reply.read(self.ids_path)
        return ids[-1] if ids else None
"""
TICKET = """
from typing import Literal

from pagewalk.auth.base import Auth
from pagewalk.auth.tokens import Token
from pagewalk.expressions.placeholders import fill
from pagewalk.http.requests import with_headers
from pagewalk.http.wire import HttpRequest
from pagewalk.settings.secrets import Secret
from pagewalk.settings.urls import PlainUrl


class Ticket(Auth):
    type: Literal["ticket"] = "ticket"
    office: PlainUrl
    pin: Secret

    @property
    def login_url(self):
        return self.office

    def log_in(self, login, values):
        return Token(login.send(HttpRequest("POST", self.office, {"Pin": fill(self.pin, values)})).decode())

    def sign(self, request, values, redactor):
        return with_headers(request, {"Ticket": values.token})
"""


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    package = tmp_path_factory.mktemp("extended") / "pagewalk"
    shutil.copytree(ROOT / "layers/core/pagewalk", package)
    for folder, line, code in [
        ("paging/modes", "last_id:LastIdPaging", LAST_ID),
        ("auth", "ticket:Ticket", TICKET),
        ("formats", "tsv:Tsv", (EXAMPLES / "tsv.py").read_text()),
        ("destinations", "webhook:Webhook", (EXAMPLES / "webhook.py").read_text()),
    ]:
        (package / folder / f"{line.partition(':')[0]}.py").write_text(code)
        listing = package / folder / "__init__.py"
        listing.write_text(listing.read_text().replace('",\n)', f'",\n    "{line}",\n)', 1))
    return package.parent


@pytest.fixture
def command(extended, tmp_path):
    def run(*arguments, **source):
        if source:
            (tmp_path / "s.json").write_text(json.dumps({"name": "s", **source}))
        program = [sys.executable, "-c", "from pagewalk.cli.main import main; main()", *arguments]
        environment = {**os.environ, "PYTHONPATH": str(extended)}
        return subprocess.run(program, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


def test_the_page_shows_real_files_as_they_are():
    page = (ROOT / "docs/extending.md").read_text()
    shown = re.findall(r"\]\(\.\./([\w/.]+)\):\n\n```python\n(.*?)```", page, re.DOTALL)
    assert len(shown) == page.count("```python") == 4
    assert [code for _, code in shown] == [(ROOT / path).read_text() for path, _ in shown]


def test_a_new_mode_walks_and_has_keys_of_its_own(command, serve):
    api = serve(lambda call: numbered(25)[int(call.query["after"] or -1) + 1 :][:10])
    manifest = {"request": {"url": api.url + "?after={cursor}"}, "id": "id"}
    report = json.loads(
        command("run", "s.json", "--json", **manifest, paging={"mode": "LASTID", "idsPath": "[].id"}).stdout
    )
    assert (report["status"], report["records"], report["calls"]) == ("complete", 25, 4)
    assert "paging.idsPath: unknown key" in command("check", "s.json", **manifest, paging={"idsPath": "id"}).stderr


def test_a_new_format_reads_replies_and_files(command, serve, tmp_path):
    table = b"id\tname\r\n1\tAda\r\n"
    api = serve(lambda call: Answer(table, headers={"Content-Type": "Text/Tab-Separated-Values; charset=utf-8"}))
    command("run", "s.json", request={"url": api.url}, id="id")
    assert json.loads(command("records", "s").stdout) == {"_id": "1", "id": "1", "name": "Ada"}

    command("run", "s.json", name="files", file=True)
    (tmp_path / "good.tsv").write_bytes(table)
    (tmp_path / "bad.tsv").write_bytes(table + b"2")
    assert "1 added" in command("upload", "files", "good.tsv").stdout
    assert "bad.tsv is not UTF-8 with the same number of tabs" in command("upload", "files", "bad.tsv").stderr


def test_a_new_auth_type_is_under_the_guards(command, serve):
    office = serve(lambda call: Answer(b"ticket-" + call.headers["Pin"][::-1].encode()))
    api = serve(lambda call: [{"id": 1, "echo": call.headers["Ticket"]}])

    def run(url, **members):
        auth = {"type": "ticket", "office": url, "pin": "{secret:pin}"}
        return command(
            "run", "s.json", jsonApiManifest={"name": "s", "request": {"url": api.url}, "auth": auth}, **members
        )

    assert "the secret pin is not set" in run(office.url).stderr
    assert run(office.url, jsonApiSecrets={"pin": TOKEN}).returncode == 0
    assert json.loads(command("records", "s").stdout)["echo"] == "(secret:~token)"
    other = serve(lambda call: Answer(b"ticket"))
    assert "the stored secret pin would now be sent to" in run(other.url).stderr
    assert not other.calls


def test_a_new_destination_is_under_the_guards(command, serve):
    records = numbered(3)
    api = serve(lambda call: records)
    hook = serve(lambda call: Answer(f"bad token {call.headers['X-Token']}", 401) if len(records) < 2 else {})

    def run(url, **members):
        destination = {"type": "webhook", "url": url, "topic": "jobs", "signingToken": "{secret:hook}"}
        manifest = {"name": "s", "request": {"url": api.url}, "id": "id"}
        return command("run", "s.json", jsonApiManifest=manifest, destinations=[destination], **members).stderr

    assert "the secret hook is not set" in run(hook.url)
    assert ": current." in run(hook.url, jsonApiSecrets={"hook": TOKEN})
    records.pop()
    run(hook.url)
    sent = [(change["op"], change["_id"]) for call in hook.calls for change in call.json["changes"]]
    assert sorted(sent[:3]) + sent[3:] == [("updated", "0"), ("updated", "1"), ("updated", "2"), ("removed", "2")]
    records.pop()
    assert "bad token (secret:hook)" in run(hook.url)
    other = serve(lambda call: {})
    assert f"the stored secret hook would now be sent to {other.url}" in run(other.url)
    assert not other.calls


def test_a_key_that_a_new_mode_requires_is_not_required_of_the_others(command, extended):
    refusal = command("check", "s.json", request={"url": "https://a.example"}, paging={"mode": "curser"}).stderr
    assert "paging.mode" in refusal and "idsPath" not in refusal
    program = [sys.executable, "-m", "pagewalk.sources.schema"]
    printed = subprocess.run(program, env={**os.environ, "PYTHONPATH": str(extended)}, capture_output=True).stdout
    paging = json.loads(printed)["$defs"]["Paging"]
    assert "idsPath" in paging["properties"] and "required" not in paging


def test_each_new_variant_brings_its_form(extended):
    program = [sys.executable, "-c", "import json, pagewalk.sources.forms as f; print(json.dumps(f.forms()))"]
    printed = subprocess.run(program, env={**os.environ, "PYTHONPATH": str(extended)}, capture_output=True).stdout
    forms = json.loads(printed)

    def usual(name):
        return {each["key"]: each["kind"] for each in forms[name]["settings"] if not each["rare"]}

    offered = {each["key"]: each["forms"][-1:] for each in forms["Manifest"]["settings"] + forms["Source"]["settings"]}
    assert [offered[key] for key in ("paging", "auth", "destinations")] == [["LastIdPaging"], ["Ticket"], ["Webhook"]]
    assert (forms["LastIdPaging"]["label"], forms["LastIdPaging"]["word"]) == ("Last id", "lastId")
    assert list(usual("LastIdPaging")) == ["idsPath", "size", "totalPath", "hasMorePath"]
    assert usual("Ticket") == {"office": "text", "pin": "secret"}
    assert usual("Webhook")["signingToken"] == "secret"
