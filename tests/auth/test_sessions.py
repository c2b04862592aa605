"""Sources that one command runs in turn, with one login."""

from base64 import b64encode

import pytest

from pagewalk.auth.sessions import SharedLogins
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, paged, single

LOGIN = "https://api.test/login"
SECRETS = {"p": "password-Zq-0123456789-0123456789"}
OAUTH = {"type": "oauth2", "tokenUrl": LOGIN, "clientId": "c", "clientSecret": "{secret:p}", "credentialsIn": "header"}
REQUEST = {"method": "POST", "url": LOGIN, "body": {"password": "{secret:p}"}}
AUTHS = {
    "oauth2": OAUTH,
    "token": {"type": "token", "request": REQUEST, "tokenPath": "access_token", "header": "Authorization"},
    "cookie": {"type": "cookie", "request": REQUEST},
    "jwt": {"type": "jwt", "key": "{secret:p}", "algorithm": "HS256", "tokenUrl": LOGIN},
}
every_type = pytest.mark.parametrize("auth", AUTHS.values(), ids=AUTHS)


class Command:
    """With an API that takes only the newest token."""

    def __init__(self, engine):
        self.engine, engine.api.answer = engine, self.answer
        self.shared, self.logins, self.token = SharedLogins(), [], None
        self.login_fails, self.refusal, self.page = None, Answer({}, 401), lambda call: numbered(3)

    def answer(self, call):
        if call.path != "/login":
            return self.page(call) if self.token and self.token in str(call.headers) else self.refusal
        self.logins.append(call)
        self.token = f"token-Zq-{len(self.logins)}"
        reply = {"access_token": self.token, "expires_in": 3600}
        return self.login_fails or Answer(reply, headers={"Set-Cookie": f"sid={self.token}"})

    def run(self, name, auth=OAUTH, secrets=SECRETS, manifest=single, **keys):
        return self.engine.run(manifest(name=name, auth=auth, **keys), secrets, logins=self.shared)


@pytest.fixture
def command(engine):
    return Command(engine)


@every_type
def test_one_login_serves_all_and_so_does_a_renewal(command, auth):
    calls = [command.run(name, auth).calls for name in "ab"]
    command.token = None
    calls += [command.run(name, auth).calls for name in "cd"]
    assert (calls, len(command.logins)) == ([1, 1, 2, 1], 2)


def test_an_old_token_is_not_handed_down(command, engine):
    command.run("a")
    engine.clock.sleep(3600)
    assert (command.run("b").calls, len(command.logins)) == (1, 2)


@pytest.mark.parametrize(
    "other",
    [
        {"auth": OAUTH | {"scope": "more"}},
        {"secrets": {"p": "another-password"}},
        {"request": {"url": "https://other.test/list"}},
        {"request": {"url": "http://api.test/list"}},
        {"request": {"url": URL, "proxy": "http://proxy.test"}},
        {"request": {"url": URL, "verifyTls": False}},
    ],
)
def test_any_difference_gets_a_login_of_its_own(command, other):
    command.run("a")
    expect(command.run("b", **other), status="complete", calls=1)
    assert len(command.logins) == 2


def test_a_secret_that_the_login_does_not_use_makes_no_difference(command):
    command.run("a")
    command.run("b", secrets=SECRETS | {"k": "key"}, request={"url": URL + "/other?k={secret:k}"})
    assert len(command.logins) == 1


@every_type
def test_what_the_login_sent_and_got_is_masked_for_later_sources(command, engine, auth):
    command.run("a", auth)
    [login] = command.logins
    basic = login.headers.get("Authorization", "").removeprefix("Basic ")
    assertion = login.body.decode().partition("assertion=")[2]
    echo = f"{command.token} {basic} {assertion}"
    command.page = lambda call: [{"id": 1, "echo": echo}]
    command.run("b", auth)
    command.page = lambda call: Answer({"error": echo}, 400)
    shown = engine.rows("b")["1"]["echo"] + command.run("c", auth).message
    assert shown.count("(secret:~token") == 2 and not any(part[:8] in shown for part in echo.split())
    assert b64encode(b"c:pass").decode() not in shown


@every_type
def test_a_refused_login_is_not_tried_by_later_sources(command, auth):
    command.login_fails = Answer({"error": "wrong password"}, 401)
    reports = [command.run(name, auth) for name in "abc"]
    assert len({(each.status, each.reason, each.message) for each in reports}) == 1
    assert "wrong password" in reports[2].message and len(command.logins) == 1


def test_a_refused_login_is_not_tried_for_each_item(command):
    command.login_fails = Answer({}, 401)
    expect(command.run("a", request={"url": URL + "/{item}"}, forEach={"values": [1, 2, 3]}), status="failed")
    assert len(command.logins) == 1


def test_a_login_that_failed_for_a_passing_cause_is_tried_again(command):
    command.login_fails = Answer({}, 503)
    expect(command.run("a"), status="failed")
    command.login_fails = None
    expect(command.run("b"), status="complete")


@pytest.mark.parametrize("refusal", [Answer({}, 302, {"Location": "/login"}), Answer({"error": "Not logged in"})])
def test_a_wrong_password_that_gets_a_visitors_cookie_is_tried_only_twice(command, refusal):
    command.login_fails, command.refusal = Answer(b"<form>", headers={"Set-Cookie": "csrf=visitor"}), refusal
    assert {command.run(name, AUTHS["cookie"]).status for name in "abcde"} == {"failed"}
    assert len(command.logins) == 2


def test_a_forbidden_first_source_does_not_stop_the_others_or_their_renewals(command):
    command.page = lambda call: Answer({}, 401) if "forbidden" in call.path else numbered(3)
    expect(command.run("a", request={"url": URL + "/forbidden"}), status="failed")
    command.page = lambda call: numbered(10) if call.query["page"] == "1" else setattr(command, "token", None) or []
    expect(command.run("b", manifest=paged, records=None), status="complete")
    command.page = lambda call: numbered(3)
    expect(command.run("c"), status="complete", calls=2)


@pytest.mark.parametrize(("end", "logins"), [({"results": []}, 1), ({}, 6)], ids=["empty", "blank"])
def test_only_a_blank_end_costs_each_source_a_login(command, end, logins):
    command.page = lambda call: {"results": numbered(10)} if call.query["page"] == "1" else end
    assert {command.run(name, manifest=paged).records for name in "abcde"} == {10}
    assert len(command.logins) == logins


def test_a_blank_end_of_one_source_does_not_excuse_a_blank_page_of_the_next(command):
    command.page = lambda call: {"results": numbered(10)} if call.query["page"] == "1" else {}
    command.run("a", manifest=paged)
    command.token, command.refusal = None, {}
    expect(command.run("b", manifest=paged), status="complete", records=10)
