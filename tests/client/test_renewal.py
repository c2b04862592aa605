"""An API that refuses an old token under status 200."""

import pytest

from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, paged, pages_of, single

AUTH = {"type": "oauth2", "tokenUrl": "https://api.test/token"}
EXPIRED = {"error": "token expired"}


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
