"""What an API echoes: secrets are masked where they stand as credentials, and honest data is left as it is."""

import json
from base64 import b64encode

import pytest

from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, paged, single

BASIC = {"auth": {"type": "basic", "username": "u", "password": "{secret:k}"}}
BEARER = {"auth": {"type": "bearer", "token": "{secret:k}"}}
IN_QUERY = {"auth": {"type": "apiKey", "name": "k", "in": "query", "value": "{secret:k}"}}


def sent_as(**request):
    return {"request": {"url": URL, **request}}


def published(engine, keys, secret, value):
    engine.api.answer = lambda call: [{"id": 1, "v": value}]
    expect(engine.run(single(**keys, fields=[{"name": "v", "type": "JSON"}]), {"k": secret}), status="complete")
    return json.loads(engine.rows()["1"]["v"])


@pytest.mark.parametrize(
    ("secret", "value"),
    [
        ("postgres", ["postgres-16", "postgres", "Basic postgres", "the token postgres", "/x?q=postgres"]),
        ("postgres", [{"key": "postgres", "user": "postgres"}, "password=postgres-16", "mysql://postgres@db"]),
        ("postgres", b64encode(b"Database:postgres").decode()),
        ("Donaudampfer", "Der Donaudampfer"),
        ("x", ["x", "a:x", "token=xyz", "password: x.y", {"x": "x"}]),
        ("1234", [1234, {"port": 1234}, "page=1234"]),
    ],
)
def test_honest_data_that_happens_to_hold_a_secret_is_left_alone(engine, secret, value):
    assert published(engine, BASIC, secret, value) == value


@pytest.mark.parametrize("secret", ["a7Zq9x", "q7", "postgres"])
@pytest.mark.parametrize(
    ("keys", "echo"),
    [
        (IN_QUERY, "/x/1?a=1&k=@&b=2"),
        (IN_QUERY, "/login?to=%2Fx%3Fk%3D@%26b%3D2"),
        (IN_QUERY, "<a href='/x?a=1&amp;k=@'>"),
        (IN_QUERY, {"args": {"k": ["@"]}}),
        (IN_QUERY, '{"k": "@"}'),
        (BEARER, "Authorization: Bearer @"),
        (BEARER, "/x?access_token=@"),
        (BASIC, "https://u:@@api.test/"),
        (BASIC, {"password": "@"}),
        (BASIC, "<password>@</password>"),
        (sent_as(headers={"Authorization": "SSWS {secret:k}"}), "sent SSWS @."),
        (sent_as(headers={"X-Tenant-Pin": "{secret:k}"}), {"headers": {"x-tenant-pin": "@"}}),
        (sent_as(headers={"Cookie": "lang=en; s={secret:k}"}), "lang=en; s=@"),
        (sent_as(url=URL + "/v6/{secret:k}/all"), "https://api.test/v6/@/1"),
        (sent_as(method="POST", body={"login": {"pin": "{secret:k}"}}), {"pin": "@"}),
    ],
)
def test_a_secret_of_any_length_is_masked_where_it_stands_as_a_credential(engine, keys, secret, echo):
    def filled(value):
        return json.loads(json.dumps(echo).replace("@", value, 1))

    assert published(engine, keys, secret, filled(secret)) == filled("(secret:k)")


@pytest.mark.parametrize("secret", ["postgres1", "thirteenchars", "pass word"])
def test_a_long_secret_that_is_no_word_is_masked_anywhere(engine, secret):
    assert published(engine, BASIC, secret, f"saw {secret}-16") == "saw (secret:k)-16"


@pytest.mark.parametrize("secret", ["Token token=@", "JSESSIONID=@; lang=en", "ApiKey me:@", 'A key=a1, secret="@"'])
def test_the_key_within_a_compound_secret_is_masked_too(engine, secret):
    key, keys = "Zq81ksl0PPa7Hd93kqLm20xx", sent_as(headers={"Authorization": "{secret:k}"})
    assert key not in published(engine, keys, secret.replace("@", key), f"saw {key}")


def test_the_other_pieces_of_a_cookie_are_masked_in_errors_and_left_in_data(engine):
    org, keys = "7d3f9a52-1c4e-4b8a-9f60-2e5d8c7b1a34", sent_as(headers={"Cookie": "{secret:k}"})
    assert published(engine, keys, f"lang=en; org={org}", {"org": org}) == {"org": org}
    engine.api.answer = lambda call: Answer({"error": f"{org} has expired"}, 401)
    assert org not in engine.run(single(**keys)).message


def test_an_item_that_looks_like_a_broken_placeholder_is_only_data(engine):
    engine.api.answer = lambda call: numbered(1)
    expect(engine.run(single(**sent_as(params="q={item}"), forEach={"values": ["{now:Q}"]})), status="complete")
    assert engine.api.calls[0].query == {"q": "{now:Q}"}


def test_numbers_and_encoded_basic_credentials(engine):
    assert published(engine, IN_QUERY, "1234", {"k": 1234, "n": 1234}) == {"k": "(secret:k)", "n": 1234}
    assert published(engine, BASIC, "p", "Basic dTpw") == "Basic (secret:~basic)"


def test_a_very_short_key_in_a_next_link_is_not_saved_and_is_still_sent(engine, tmp_path):
    def answer(call):
        assert call.query["k"] == "q7Z"
        at = int(call.query.get("at", 0))
        return Answer({"results": numbered(10, at)}, headers={"Link": "<?at=10&k=q7Z>; rel=next"} if not at else {})

    engine.api.answer = answer
    manifest = paged("link", {"resume": True, "maxPages": 1, "nextPath": None}, **sent_as(params={"k": "{secret:k}"}))
    engine.run(manifest, {"k": "q7Z"})
    assert not [file for file in tmp_path.rglob("*.jsonl") if b"k=q7Z" in file.read_bytes()]
    expect(engine.run(manifest), records=20)


def test_a_client_id_that_is_kept_as_a_secret_does_not_break_a_next_link(engine):
    def answer(call):
        if call.path == "/token":
            return {"access_token": "access-token"}
        return {"results": numbered(1, len(call.query)), "link": None if call.query else "?client_id=app-12345"}

    engine.api.answer = answer
    auth = {"type": "oauth2", "tokenUrl": "https://login.test/token", "clientId": "{secret:id}"}
    engine.run(paged("link", auth=auth), {"id": "app-12345"})
    assert engine.api.calls[-1].query == {"client_id": "app-12345"}


@pytest.mark.parametrize("status", [200, 401])
@pytest.mark.parametrize(
    ("encoding", "declared"),
    [
        ("utf-16", "utf-16"),
        ("utf-16-be", ""),
        ("utf-32", "nonsense"),
        ("latin-1", "iso-8859-1"),
        ("latin-1", ""),
        ("utf-8", "iso-8859-1"),
        ("utf-8", "utf-16"),
    ],
)
def test_an_error_in_any_charset_is_masked_before_it_is_cut(engine, status, encoding, declared):
    key = "sk_Zq81ksl0PPa7Hd93kéqLm20xx41bb"
    for padding in (0, 275):
        body = ("x" * padding + f" {key} is refused").encode(encoding)
        answer = Answer(body, status, {"Content-Type": f"text/plain; charset={declared}"})
        engine.api.answer = lambda call, answer=answer: answer
        message = engine.run(single(**BEARER), {"k": key}).message
        assert "Zq81" not in message and "(secret:k" in message
