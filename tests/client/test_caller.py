import traceback
from urllib.parse import quote

import pytest

from pagewalk.errors import CallFailed
from pagewalk.expressions.placeholders import Values
from pagewalk.http.retry import Tries, Wait
from pagewalk.paging.modes.link import next_link
from tests.support.api import Answer

KEY = "k3y/with+signs"
SECRETS = {"k": KEY}
IN_QUERY = {"type": "apiKey", "name": "key", "value": "{secret:k}", "in": "query"}
GRAPHQL = {"method": "POST", "body": {"query": "{ orders { id } }"}}


@pytest.fixture
def script(serve):
    """An API that gives these answers in turn, and the last one from then on."""

    def start(*answers):
        left = list(answers)
        return serve(lambda call: left.pop(0) if len(left) > 1 else left[0])

    return start


def told(wait, status=429):
    return Answer({}, status, {"Retry-After": wait})


def throttled(requested=100, available=40, rate=20):
    cost = {"requestedQueryCost": requested, "throttleStatus": {"currentlyAvailable": available, "restoreRate": rate}}
    return {"errors": [{"extensions": {"code": "THROTTLED"}}], "extensions": {"cost": cost}}


@pytest.mark.parametrize(
    "bad",
    [
        Answer(b"", 429),
        Answer(b"", 408),
        Answer(b"", 403, {"X-RateLimit-Remaining": 0}),
        Answer(b"<h1>Bad gateway</h1>", 502),
        Answer(b"[1,", headers={"Content-Length": 99}),
        Answer(b"[1,"),
        throttled(rate=0),
        throttled(requested=None),
        *(told(wait) for wait in ("-5", "soon", "nan", "inf", "Sun, 01 Mar 2020 09:00:00 GMT")),
    ],
)
def test_a_passing_failure_is_tried_three_more_times_and_each_is_admitted(script, client, clock, bad):
    calling = client(script(bad).url)
    assert calling.failure().passing
    assert (calling.admitted, clock.slept) == (4, pytest.approx([0.5, 1, 2], rel=0.25))
    assert client(script(bad, bad, bad, [7]).url).fetch().data == [7]


@pytest.mark.parametrize(
    ("answer", "wait"),
    [
        (told("2"), 2),
        (told("0"), 0.5),
        (told("1.3", 503), 1.3),
        (told("Sun, 01 Mar 2026 09:00:07 GMT"), 7),
        (told("4", 403), 4),
        (told("1772355606"), 6),
        (throttled(), 3),
        (Answer(throttled(), 429), 3),
    ],
)
def test_a_told_wait_is_obeyed(script, client, clock, answer, wait):
    assert client(script(answer, [7]).url).fetch().data == [7]
    assert clock.slept == [wait]


def test_calls_that_failed_together_do_not_come_back_together(script, client, clock):
    for _ in range(3):
        client(script(Answer(b"", 503), [7]).url).fetch()
    assert len(set(clock.slept)) == 3


def test_told_waits_use_up_no_tries_but_stop_after_ten_in_a_row(script, client):
    assert client(script(*[*[told(1)] * 10, Answer(b"", 500)] * 3, [7]).url).fetch().data == [7]
    calling = client(script(told(1)).url)
    assert "10 times" in str(calling.failure()) and calling.admitted == 11


def test_a_long_wait_is_handed_back_and_an_absurd_one_fails(script, client, clock):
    tries = Tries()
    with pytest.raises(Wait) as caught:
        client(script(Answer(b"", 500), told(600)).url).fetch(tries=tries)
    assert (caught.value.until, tries, clock.slept) == (
        clock.now() + 600,
        Tries(failed=1, waited=1),
        [pytest.approx(0.5, rel=0.25)],
    )
    assert "more than a day" in str(client(script(told(10**8)).url).failure())


@pytest.mark.parametrize(
    ("answer", "keys", "words"),
    [
        (Answer({"detail": "gone"}, 404), {}, '404: {"detail": "gone"}'),
        (Answer(b"", 304), {}, "304"),
        (Answer(b"", 500), {"paging": {"endStatus": [500]}}, "endStatus"),
        (Answer(b"<html>Sign in"), {}, "not valid JSON"),
        ({"error": {"text": "quota"}}, {"errorPath": "error.text"}, "quota"),
        ({"data": [], "errors": [{"message": "denied"}]}, {"request": GRAPHQL}, "denied"),
        (Answer(b"", 302, {"Location": "/y"}), {"request": {"followRedirects": False}}, "followRedirects"),
    ],
)
def test_other_failures_are_final_and_say_why(script, client, answer, keys, words):
    calling = client(script(answer).url, **keys)
    error = calling.failure()
    assert words in str(error)
    assert (error.status, error.passing, calling.admitted) == (getattr(answer, "status", 200), False, 1)


@pytest.mark.parametrize("empty", [None, "", [], {}, False, 0])
def test_an_empty_error_is_none(script, client, empty):
    assert client(script({"error": empty}).url, errorPath="error").fetch().data == {"error": empty}


def test_a_call_that_is_not_admitted_is_not_sent(script, client):
    def refuse():
        raise LookupError

    api = script([])
    with pytest.raises(LookupError):
        client(api.url).caller.fetch(Values(), None, refuse, Tries())
    assert api.calls == []


@pytest.mark.parametrize("status", [200, 403, 500])
def test_an_error_never_shows_the_key(serve, client, status):
    api = serve(lambda call: Answer({"error": f"{call.target} has {call.query['key']}"}, status))
    error = client(api.url, secrets=SECRETS, auth=IN_QUERY, errorPath="error").failure()
    assert "(secret:k)" in str(error) and "k3y" not in "".join(traceback.format_exception(error))


def test_an_echoed_key_is_masked_and_the_link_and_cursor_still_work(serve, client):
    api = serve(lambda call: {"next": f"/x?key={quote(KEY, safe='')}&p=2", "cursor": f"2:{KEY}"})
    calling = client(api.url + "/x?c={cursor}", secrets=SECRETS, auth=IN_QUERY)
    reply = calling.fetch()
    assert reply.masked and "k3y" not in repr(reply)
    calling.fetch(calling.caller.redactor.seal(next_link(reply, "next")))
    calling.fetch(cursor=reply.data["cursor"])
    assert api.calls[1].target == "/x?key=k3y%2Fwith%2Bsigns&p=2"
    assert api.calls[2].query["c"] == f"2:{KEY}"


def test_a_secret_that_the_api_was_never_sent_is_neither_masked_nor_given(serve, client):
    api = serve(lambda call: {"next": "/administration?p=2"})
    calling = client(api.url + "/x?c={cursor}", secrets={"search": "administration"})
    reply = calling.fetch(cursor="(secret:search) {secret:search}")
    assert api.calls[0].query["c"] == "(secret:search) {secret:search}"
    assert not reply.masked and calling.caller.redactor.seal(next_link(reply, "next")).endswith("/administration?p=2")


def test_a_next_link_is_used_as_given_with_auth_and_headers(script, client):
    api, other = script([]), script([])
    calling = client(api.url, {"params": {"a": "1"}, "headers": {"X-Own": "1"}}, SECRETS, auth=IN_QUERY)
    calling.fetch(api.url + "/y?f=a,b+c&key=stale")
    assert (api.calls[0].target, api.calls[0].headers["X-Own"]) == ("/y?f=a,b+c&key=k3y%2Fwith%2Bsigns", "1")
    for link in (other.url, api.url.replace("http:", "https:"), f"{api.url}@{other.url[7:]}/"):
        assert "another origin" in str(calling.failure(link))
    assert (other.calls, calling.admitted) == ([], 1)


@pytest.mark.parametrize(
    ("header", "data", "path", "wanted"),
    [
        ('</a>; rel="prev", </b?f=1,2;3>; title="x, y"; rel="next"', {}, None, "/b?f=1,2;3"),
        ("<?p=2>;REL=Next", {}, "header:Link", "/v1/list?p=2"),
        ('<b>; rel="last next"; type=application/json', {}, None, "/v1/b"),
        ('</a>; rel="last",', {}, None, None),
        ("</a> ; rel = \"prev\" ,\t</b>;\trel='next';", {}, None, "/b"),
        ("", {}, None, None),
        ("", {"next": ""}, "next", None),
        ("", {"next": False}, "next", None),
        ("", {"links": []}, "links", None),
        ("", {"links": [{"rel": "self", "href": "/a"}, {"rel": ["next"], "href": "/b"}]}, "links", "/b"),
        ("", {"links": [{"rel": "self", "href": "/a"}]}, "links", None),
        ("", {"next": {"href": "/b"}}, "next", "/b"),
        ("", {"links": [{"next": "/b"}]}, "links.next", "/b"),
    ],
)
def test_where_the_next_link_is(script, client, header, data, path, wanted):
    api = script(Answer(data, headers={"Link": header}))
    assert next_link(client(api.url + "/v1/list?p=1").fetch(), path) == (wanted and api.url + wanted)


@pytest.mark.parametrize("path", [None, "page", "links", "bad"])
def test_an_unreadable_link_is_not_taken_for_the_end(script, client, path):
    data = {"page": 2, "links": [{"rel": "next", "url": "/b"}], "bad": "http://[/"}
    reply = client(script(Answer(data, headers={"Link": "/b; rel=next"})).url).fetch()
    with pytest.raises(CallFailed):
        next_link(reply, path)


@pytest.mark.parametrize(("status", "method", "body"), [(307, "POST", b'{"a":1}'), (303, "GET", b"")])
def test_a_redirect_within_the_origin_is_admitted_and_signed(script, client, status, method, body):
    api = script(Answer(b"", status, {"Location": "/new/x"}), [7])
    calling = client(api.url, {"method": "POST", "body": {"a": 1}}, SECRETS, auth=IN_QUERY)
    assert calling.fetch().url.startswith(api.url + "/new/x")
    assert (api.calls[1].method, api.calls[1].body, api.calls[1].query, calling.admitted) == (
        method,
        body,
        {"key": KEY},
        2,
    )


def test_a_redirect_to_another_origin_is_followed_bare(serve, script, client):
    other = script(Answer(b"", 302, {"Location": "/again"}), [7])
    api = serve(lambda call: Answer(b"", 302, {"Location": other.url + call.target}))
    request = {"headers": {"X-Own": "1"}, "params": {"p": "2", "pin": "{secret:pin}"}}
    assert client(api.url + "/x", request, {**SECRETS, "pin": "77"}, auth=IN_QUERY).fetch().data == [7]
    assert [(call.target, call.headers["X-Own"]) for call in other.calls] == [("/x?p=2", None), ("/again", None)]


def test_a_refusal_after_a_bare_redirect_says_so(script, client):
    other = script(Answer(b"", 401))
    error = client(script(Answer(b"", 301, {"Location": other.url})).url).failure()
    assert f"without credentials, to {other.url}, which answered 401" in str(error)


def test_redirects_that_are_not_followed(serve, script, client):
    other = script([])
    api = serve(lambda call: Answer(b"", 307, {"Location": other.url + call.target}))
    assert "only for GET" in str(client(api.url, {"method": "POST", "body": {}}).failure())
    assert "holds a secret" in str(client(api.url + "/{secret:k}/x", secrets=SECRETS).failure())
    assert other.calls == []
    assert "more than 10" in str(client(script(Answer(b"", 302, {"Location": "/"})).url).failure())
    assert "http://" in str(client(script(Answer(b"", 302, {"Location": "file:///x"})).url).failure())
