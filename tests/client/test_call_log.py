import logging
import re

import pytest

from pagewalk.errors import CallFailed
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, single

LOGIN = "https://api.test/login"
SECRETS = {"p": "pass Zq/word"}
POST = {"method": "POST", "url": URL + "?k={secret:p}", "body": {"filter": "oops", "p": "{secret:p}"}}


@pytest.fixture
def logged(caplog):
    """Gives each entry so far, without its time."""
    caplog.set_level(logging.DEBUG, "pagewalk.calls")

    def entries():
        assert "Zq" not in caplog.text
        return [re.sub(r" \(\d+ ms\)", "", message) for message in caplog.messages]

    return entries


def in_turn(engine, *answers):
    left = list(answers)

    def answer(call):
        if isinstance(given := left.pop(0), Exception):
            raise given
        return given

    engine.api.answer = answer


def test_logins_retries_and_redirects_are_logged_and_only_failures_in_full(engine, logged):
    dropped, moved = CallFailed("It was dropped.", passing=True), Answer({}, 302, {"Location": "/new"})
    in_turn(engine, Answer({}, 503), {"access_token": "token-Zq"}, dropped, moved, numbered(1))
    auth = {"type": "oauth2", "tokenUrl": LOGIN + "?k={secret:p}", "clientId": "c", "clientSecret": "{secret:p}"}
    expect(engine.run(single(auth=auth), SECRETS), status="complete")
    assert logged() == [
        f"POST {LOGIN}?k=(secret:p:url) -> 503\n  Content-Type: application/x-www-form-urlencoded\n"
        "  Accept: application/json\n  grant_type=client_credentials&client_id=c&client_secret=(secret:p:url)",
        f"POST {LOGIN}?k=(secret:p:url) -> 200",
        f"GET {URL} -> It was dropped\n  Authorization: Bearer (secret:~token)",
        f"GET {URL} -> 302",
        "GET https://api.test/new -> 200",
    ]


def test_the_time_is_the_calls_own(engine, logged, caplog):
    engine.api.answer = lambda call: engine.clock.sleep(0.25) or numbered(1)
    engine.run(single())
    assert caplog.messages == [f"GET {URL} -> 200 (250 ms)"]


@pytest.mark.parametrize("reply", [Answer({}, 400), Answer(b"<html>"), {"errors": [{"message": "bad"}], "data": None}])
def test_a_call_that_fails_under_any_status_shows_its_body_once(engine, logged, reply):
    in_turn(engine, reply)
    expect(engine.run(single(request=POST, records="data"), SECRETS), status="failed")
    assert "".join(logged()).count('{"filter":"oops","p":"(secret:p)"}') == 1


def test_a_logins_redirect_does_not_show_a_token_that_is_not_known_yet(engine, logged):
    moved = Answer({}, 302, {"Location": "/done/token-Zq?t=token-Zq"})
    in_turn(engine, moved, Answer(b"token-Zq"), Answer({}, 401), Answer(b"other-Zq"), numbered(1))
    auth = {"type": "token", "request": {"url": LOGIN}}
    expect(engine.run(single(auth=auth, request={"url": URL + "?t={token}"})), status="complete")
    assert logged()[:4] == [
        f"GET {LOGIN} -> 302",
        "GET https://api.test/(hidden) -> 200",
        f"GET {URL}?t=(secret:~token) -> 401",
        f"GET {LOGIN} -> 200",
    ]


def test_a_credential_that_is_no_secret_of_the_source_is_hidden(engine, logged):
    link = "https://files.test/a?page_token=abcdef&X-Amz-Signature=signed-Zq"
    in_turn(engine, Answer({}, 503), Answer({}, 302, {"Location": link}), numbered(1))
    engine.run(single(request={"url": URL, "headers": {"X-Thing": "Bearer Zq", "X-Api-Key": "written-Zq"}}))
    assert logged()[0].endswith("X-Api-Key: (hidden)")
    assert logged()[2] == "GET https://files.test/a?page_token=abcdef&X-Amz-Signature=(hidden) -> 200"


@pytest.mark.parametrize("above", ["", "pagewalk"])
def test_nothing_is_logged_unless_the_logger_is_asked_by_name(engine, caplog, above):
    """A Lambda's logger is named after its stack, and its runtime may set the root's level."""
    caplog.set_level(logging.DEBUG, above)
    in_turn(engine, Answer({}, 400))
    engine.run(single())
    assert "api.test" not in caplog.text
