"""An API that refuses an old token under status 200."""

import pytest

from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, paged, pages_of, single

AUTH = {"type": "oauth2", "tokenUrl": "https://api.test/token"}
EXPIRED = {"error": "token expired"}
LOGGED_OUT = [
    {"code": 10002, "message": "token expired", "results": None},
    {"message": "Session expired. Please log in again.", "results": []},
    {"result": "error", "results": []},
    {"reason": "session timeout", "results": []},
    {"authenticated": False, "results": []},
    {"user": {"logged_in": False}, "results": []},
    {"code": "INVALID_ACCESS_TOKEN", "results": [], "has_more": False},
    {"status": {"msg": "The API key 'k' is not valid"}, "results": [], "total": 0},
    {"message": "Unauthorized"},
]


def api(engine, answer):
    """`answer` is also given the number of the call's token. Returns the list of logins."""
    logins = []

    def route(call):
        if call.path != "/token":
            return answer(call, int(call.headers["Authorization"].rpartition("-")[2]))
        logins.append(call)
        return {"access_token": f"access-{len(logins)}"}

    engine.api.answer = route
    return logins


@pytest.mark.parametrize(
    ("refusal", "keys"),
    [
        ({"fault": "E17"}, {"errorPath": "fault"}),
        ({"ok": False, "results": []}, {}),
        (EXPIRED, {}),
        ({"results": [EXPIRED]}, {}),
        (Answer(b"Invalid token"), {}),
        *((refusal, {}) for refusal in LOGGED_OUT),
        (Answer(b""), {}),
        ({"code": 10002, "results": None}, {"errorPath": "fault"}),
    ],
)
def test_each_expiry_gets_one_login(engine, refusal, keys):
    pages = pages_of(numbered(60))
    logins = api(engine, lambda call, token: pages(call) if int(call.query["page"]) <= 2 * token else refusal)
    expect(engine.run(paged(auth=AUTH, **keys)), status="complete", records=60, calls=7 + 3)
    assert len(logins) == 1 + 3


@pytest.mark.parametrize("keys", [{}, {"errorPath": "error"}])
def test_an_error_that_stays_is_no_loop(engine, keys):
    logins = api(engine, lambda call, token: EXPIRED)
    report = engine.run(paged(auth=AUTH, **keys))
    expect(report, status="failed", calls=2)
    assert len(logins) == 2 and "token expired" in report.message


@pytest.mark.parametrize("keys", [{}, {"errorPath": "error"}])
def test_unrelated_errors_share_one_login_and_a_later_expiry_still_gets_its_own(engine, keys):
    def answer(call, token):
        item = int(call.query["item"])
        return {"error": f"no shop {item}"} if item % 2 else EXPIRED if item > 15 and token < 3 else numbered(1)

    logins = api(engine, answer)
    manifest = single(request={"url": URL + "?item={item}"}, forEach={"values": list(range(20))}, auth=AUTH, **keys)
    expect(engine.run(manifest), status="partial", records=10, calls=22)
    assert len(logins) == 3


@pytest.mark.parametrize(
    "reply", [{"results": []}, {"results": [], "total": 0, "error": "no match"}, {"results": [{"id": 1, "error": "x"}]}]
)
def test_an_honest_page_costs_no_login(engine, reply):
    logins = api(engine, lambda call, token: reply)
    expect(engine.run(single(records="results", auth=AUTH)), status="complete", calls=1)
    assert len(logins) == 1


@pytest.mark.parametrize("refusal", LOGGED_OUT)
def test_with_no_login_to_repeat_an_ended_session_fails_the_call(engine, refusal):
    pages = pages_of(numbered(60))
    engine.api.answer = lambda call: pages(call) if int(call.query["page"]) <= 2 else refusal
    report = engine.run(paged())
    expect(report, status="partial", reason="call_failed", records=20)
    assert "The API reported an error" in report.message


@pytest.mark.parametrize(
    "envelope",
    [
        {"message": "No results"},
        {"code": 200, "message": "ok"},
        {"result": "success", "authenticated": True},
        {"result": 500},
        {"message": "No expired session found"},
        {"message": "Your session expires in 5 minutes"},
        {"message": "Nothing matches 'invalid token'"},
        {"query": "session expired"},
        {"id": 7, "message": "Invalid token at login", "result": "failed"},
    ],
)
def test_an_honest_empty_page_ends_a_walk_at_once(engine, envelope):
    logins = api(engine, lambda call, token: {**envelope, "results": numbered(10 * (call.query["page"] == "1"))})
    expect(engine.run(paged(auth=AUTH)), status="complete", records=10, calls=2)
    assert len(logins) == 1


def test_walks_that_always_end_blank_share_one_login(engine):
    logins = api(engine, lambda call, token: {"results": numbered(10) if call.query["page"] == "1" else None})
    manifest = paged(request={"url": URL + "?item={item}&page={page}"}, forEach={"values": [1, 2, 3]}, auth=AUTH)
    expect(engine.run(manifest), status="complete", records=30, calls=6 + 1)
    assert len(logins) == 2


def test_a_blank_page_under_a_new_token_is_believed(engine):
    logins = api(engine, lambda call, token: Answer(b""))
    expect(engine.run(paged(auth=AUTH)), status="complete", calls=1)
    assert len(logins) == 1


def test_a_guests_token_from_a_login_that_failed_is_not_used(engine):
    engine.api.answer = lambda call: {"success": False, "token": "guest"} if call.path == "/in" else numbered(3)
    auth = {"type": "token", "request": {"url": "https://api.test/in"}, "tokenPath": "token", "header": "X-Token"}
    report = engine.run(single(auth=auth))
    expect(report, status="failed", calls=0)
    assert report.message == 'The login reported an error: {"success":false}'
