from itertools import count

import pytest

from pagewalk.errors import Refused
from pagewalk.http import cookies
from pagewalk.http.wire import HttpResponse
from tests.support.api import Answer
from tests.support.engine import single

NOW = 1_772_355_600


def setting(*lines, body=b"[1]", status=200, **headers):
    return Answer(body, status, {"Set-Cookie": "\r\nSet-Cookie: ".join(lines), **headers})


def auth(url, **keys):
    return {"type": "cookie", "request": {"method": "POST", "url": url + "/in", "body": {"p": "{secret:p}"}, **keys}}


@pytest.fixture
def session(serve, client):
    """By default each login sets sid=Zq7-login-N."""

    def start(answer, login=None, request=None, **keys):
        numbers = count(1)
        login = login or (lambda call: setting(f"sid=Zq7-login-{next(numbers)}; HttpOnly"))
        api = serve(lambda call: (login if call.path.startswith("/in") else answer)(call))
        caller = client(api.url + "/list", request, {"p": "hunter2"}, auth=auth(api.url, **keys))
        caller.sent = lambda: [call.headers["Cookie"] for call in api.calls if not call.path.startswith("/in")]
        return caller

    return start


@pytest.mark.parametrize(
    ("said", "header"),
    [
        ("b=x==; Path=/; Secure; SameSite=Lax; Partitioned", "a=1; b=x=="),
        ('a="q,r"; Expires=Wed, 09-Jun-2100 10:18:14 GMT', 'a="q,r"'),
        ("a=deleted; expires=Thu, 01-Jan-1970 00:00:01 GMT", ""),
        ("a=x; Max-Age=0", ""),
        ("a=x; max-age=60; Expires=Thu, 01 Jan 1970 00:00:00 GMT", "a=x"),
        ("a=x; Max-Age=soon; Expires=never", "a=x"),
        ("a=", ""),
        ("a=2\na=; Max-Age=-1; Path=/old", "a=2"),
        ("a=2\na=; Max-Age=-1", ""),
        ("nameless\n=x", "a=1"),
    ],
)
def test_what_set_cookie_does(said, header):
    assert cookies.after("a=1", HttpResponse(200, {"set-cookie": said}, b""), NOW) == header


def test_several_cookies_join_those_of_the_manifest(session):
    login = setting("sid=1; Expires=Wed, 09 Jun 2100 10:18:14 GMT", "lb=b,c=d", "old=; Max-Age=0")
    caller = session(lambda call: [1], lambda call: login, {"headers": {"cookie": "lang=en; lb=mine"}})
    caller.fetch(), caller.fetch()
    assert caller.sent() == ["lang=en; sid=1; lb=b,c=d"] * 2 and caller.admitted == 2


def test_cookies_are_gathered_along_a_logins_redirects(session, serve):
    elsewhere = serve(lambda call: setting("sid=theirs"))

    def login(call):
        if call.path == "/in":
            return setting("step=1", status=303, Location="/in/2")
        return setting(f"sid=after-{call.headers['Cookie']}", "step=; Max-Age=0", status=302, Location=elsewhere.url)

    for follows, sent in ((True, "sid=after-step=1"), (False, "step=1")):
        caller = session(lambda call: [1], login, followRedirects=follows)
        caller.fetch()
        assert caller.sent() == [sent] and not elsewhere.calls


def test_another_origin_neither_gets_cookies_nor_sets_them(session, serve):
    elsewhere = serve(lambda call: setting("sid=theirs"))
    caller = session(lambda call: Answer(b"", 302, {"Location": elsewhere.url}))
    caller.fetch(), caller.fetch()
    assert caller.sent() == ["sid=Zq7-login-1"] * 2 and not any(call.headers["Cookie"] for call in elsewhere.calls)


def test_a_cookie_that_the_api_rotates_is_sent_and_masked(session):
    numbers = count()

    def answer(call):
        new = f"Zq7-turn-{next(numbers)}"
        if call.path == "/list":
            return setting(f"sid={new}", status=302, Location="/moved")
        return setting(f"sid={new}", body=[new, call.headers["Cookie"].partition("=")[2]])

    caller = session(answer)
    assert "Zq7" not in repr([caller.fetch() for _ in range(4)])
    assert caller.sent() == ["sid=Zq7-login-1", *(f"sid=Zq7-turn-{n}" for n in range(7))]


def test_a_cookie_that_the_api_deletes_is_not_sent_again(session):
    redirect = setting("flash=; Max-Age=0", status=302, Location="/moved")
    caller = session(lambda call: redirect if call.path == "/list" else [1], lambda call: setting("sid=1", "flash=hi"))
    caller.fetch(), caller.fetch()
    assert caller.sent() == ["sid=1; flash=hi", "sid=1", "sid=1", "sid=1"]


def test_keys_among_the_cookies_are_masked_and_data_is_not(session):
    login = setting("PHPSESSID=abcdefghijklmnop", "x=s%3AZq7abcdef9", "tz=Europe/Paris", "n=1")
    reply = session(lambda call: ["abcdefghijklmnop", "s:Zq7abcdef9", "Europe/Paris", 1], lambda call: login).fetch()
    assert [str(value).startswith("(secret:~token") for value in reply.data] == [True, True, False, False]
    assert reply.request.headers["Cookie"] == "(secret:~token)"


@pytest.mark.parametrize(
    "refusal",
    [
        Answer({}, 401),
        Answer({}, 403),
        Answer(b"", 302, {"Location": "https://sso.example/Account/LogIn.aspx?next=/list"}),
        Answer(b"", 302, {"Location": "/in"}),
        Answer(b"<html>Welcome"),
        setting("sid=; Max-Age=0", body=[0]),
    ],
)
def test_a_session_that_has_ended_gets_one_new_login(session, refusal):
    caller = session(lambda call: [1] if call.headers["Cookie"].endswith("2") else refusal)
    assert caller.fetch().data == [1]
    caller = session(lambda call: refusal)
    assert not caller.failure().passing
    assert caller.sent() == ["sid=Zq7-login-1", "sid=Zq7-login-2"]


def test_a_retry_is_never_made_as_a_visitor(session):
    answers = [setting("sid=; Max-Age=0", status=503), [1]]
    caller = session(lambda call: answers.pop(0))
    caller.fetch()
    assert caller.sent() == ["sid=Zq7-login-1"] * 2


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer({"token": "t"}), "The login set no cookie"),
        (setting("sid=Zq7abcdef", body=b"hunter2 for Zq7abcdef", status=401), "The login answered 401: (secret:p) for"),
        (setting("sid=1", status=404), "The login answered 404"),
        (setting("sid=" + "x" * 20_000), "more than 16 KB"),
    ],
)
def test_a_login_that_fails_is_explained(session, answer, cause):
    caller = session(lambda call: [1], lambda call: answer)
    failure = caller.failure()
    assert cause in str(failure) and "Zq7" not in str(failure) and failure.status is None and not caller.sent()


@pytest.mark.parametrize("change", [{"request": {"url": "https://b.example"}}, {"auth": auth("https://b.example")}])
def test_a_stored_password_buys_cookies_for_no_one_new(engine, change):
    engine.save(source := single(auth=auth("https://api.test")), {"p": "hunter2"})
    with pytest.raises(Refused, match=r"would now be sent to https://b\.example"):
        engine.save(source | change)


@pytest.mark.parametrize(
    "said",
    [
        {"success": False, "message": "Wrong password hunter2"},
        {"errors": ["Wrong password hunter2"]},
        {"result": "fail", "reason": "Locked out, hunter2"},
        {"message": "Wrong password hunter2"},
    ],
)
def test_a_login_that_reports_an_error_fails_whatever_cookie_it_sets(session, said):
    caller = session(lambda call: [1], lambda call: setting("sid=visitor", body={**said, "csrf": "Zq7"}))
    message = str(caller.failure())
    assert message.startswith("The login reported an error: ") and "(secret:p)" in message
    assert "hunter2" not in message and "Zq7" not in message and not caller.sent()


@pytest.mark.parametrize(
    "body",
    [
        {"success": True, "message": "Your last session has expired"},
        {"errors": [], "status": 200, "user": {"status": "failed"}},
        b"<p>Invalid password? Reset it here.",
    ],
)
def test_a_login_with_no_error_of_its_own_succeeds(session, body):
    assert session(lambda call: [1], lambda call: setting("sid=1", body=body)).fetch().data == [1]


def test_the_id_within_a_signed_cookie_is_masked(session):
    sid, user = "vY0G5pypFoMSnnJH1BQus4sXCQzhiQ8-", "550e8400-e29b-41d4-a716-446655440000"
    login = setting(f"connect.sid=s%3A{sid}.k9%2BTq2", f"auth={user}|4f")
    in_record, owner = session(lambda call: [sid, user], lambda call: login).fetch().data
    assert in_record.startswith("(secret:~token") and owner == user
    message = str(session(lambda call: Answer({"error": f"{sid} {user} is old"}, 400), lambda call: login).failure())
    assert "is old" in message and sid not in message and user not in message
