"""The examples of a cookie and a service account, against Django and Authlib."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from pagewalk.clock import Clock
from pagewalk.http.transport import Http
from tests.support.django_login import ISSUER, PASSWORD, USER, django_login
from tests.support.engine import expect
from tests.support.keys import private_pem, public_pem, rsa_key
from tests.support.servers import edit_database

EXAMPLES = Path(__file__).parents[2] / "examples"
KEY = rsa_key()
SESSION = {"password": PASSWORD, "csrf": "c" * 32}


class Watched(Http):
    def __init__(self):
        super().__init__()
        self.sent, self.before = [], lambda: None

    def send(self, request):
        self.sent.append(request)
        self.before()
        return super().send(request)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("django")
    with django_login(folder, 70, public_pem(KEY)) as url:
        yield url, folder / "shop.db"


@pytest.fixture
def wire(engine):
    engine.backend = replace(engine.backend, transport=Watched(), clock=Clock())
    return engine.backend.transport


def example(name, url, path):
    manifest = json.loads((EXAMPLES / name).read_text())
    manifest["request"]["url"] = url + path
    if "request" in (auth := manifest["auth"]):
        auth["request"]["url"], auth["request"]["body"]["username"] = url + "/login/", USER
    else:
        auth["tokenUrl"], auth["claims"]["iss"], auth["headers"]["kid"] = url + "/token/", ISSUER, "key-1"
    return manifest


def logins(wire):
    return sum(request.method == "POST" for request in wire.sent)


@pytest.mark.parametrize("path", ["/forbids/", "/redirects/"])
def test_a_session_that_ends_mid_walk_gets_one_new_login(engine, wire, server, path):
    url, database = server
    wire.before = lambda: len(wire.sent) == 5 and edit_database(database, "delete from django_session")
    report = engine.run(example("session-cookie.json", url, path), SESSION)
    expect(report, status="complete", records=70, calls=5)
    assert logins(wire) == 2


def test_a_wrong_password_is_named(engine, wire, server):
    report = engine.run(example("session-cookie.json", server[0], "/redirects/"), SESSION | {"password": "wrong"})
    assert report.status == "failed" and "the password" in report.message and logins(wire) <= 2


def test_a_service_accounts_key_buys_a_token(engine, wire, server):
    account = json.dumps({"type": "service_account", "private_key": private_pem(KEY)}, indent=2)
    report = engine.run(example("service-account.json", server[0], "/bearer/"), {"privateKey": account})
    expect(report, status="complete", records=70, calls=4)
    assert logins(wire) == 1


def test_another_key_is_refused_in_the_servers_words(engine, wire, server):
    report = engine.run(example("service-account.json", server[0], "/bearer/"), {"privateKey": private_pem(rsa_key())})
    expect(report, status="failed", calls=0)
    assert "invalid_grant" in report.message
