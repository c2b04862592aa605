from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from urllib.parse import parse_qsl

import pytest

from tests.support.api import Answer

SECRETS = {"s": "p:é ss", "r": "refresh-0"}


class Provider:
    """An API and its token endpoint. Only the newest access token works, and each refresh token works once."""

    def __init__(self, serve):
        self.forms, self.access, self.refresh, self.faults = [], None, "refresh-0", []
        self.extra = {"expires_in": 3600}
        self.api = serve(self.answer)

    def answer(self, call):
        if call.path != "/token":
            given = call.headers["Authorization"]
            return [7] if given == f"Bearer {self.access}" else Answer({"refused": given}, 401)
        if self.faults:
            return self.faults.pop(0)
        form = dict(parse_qsl(call.body.decode()))
        if form.get("refresh_token", self.refresh) != self.refresh:
            return Answer({"error": "invalid_grant", "token": form["refresh_token"]}, 400)
        self.forms.append(form)
        self.access, self.refresh = f"access-{len(self.forms)}", f"refresh-{len(self.forms)}"
        return {"access_token": self.access, "refresh_token": self.refresh, **self.extra}


class TokenStore:
    grant = None

    def __init__(self):
        self.versions = []

    def claim(self, clock):
        return nullcontext()

    def load(self):
        return self.versions[-1] if self.versions else {}

    def store(self, values):
        self.versions.append(values)


@pytest.fixture
def provider(serve):
    return Provider(serve)


@pytest.fixture
def oauth(provider, client):
    def start(secrets=SECRETS, vault=None, **keys):
        auth = {
            "type": "oauth2",
            "tokenUrl": provider.api.url + "/token",
            "clientId": "c",
            "clientSecret": "{secret:s}",
        }
        return client(provider.api.url, secrets=secrets, vault=vault, auth=auth | keys)

    return start


@pytest.fixture
def vault():
    return TokenStore()


@pytest.fixture
def refreshing(oauth, vault):
    """Each call is a new run of one source."""
    grant = {"grantType": "refresh_token", "refreshToken": "{secret:r}"}
    return lambda: oauth(SECRETS, vault, **grant)


def basic(call):
    return b64decode(call.headers["Authorization"].removeprefix("Basic ")).decode()


def test_fixed_credentials_are_sent_and_shown_masked(serve, client):
    api = serve(lambda call: [])
    shown = [
        client(api.url, {"headers": {"authorization": "old"}}, {"s": "abc1"}, auth=auth).fetch().request.headers
        for auth in (
            {"type": "basic", "username": "u", "password": "{secret:s}"},
            {"type": "bearer", "token": "{secret:s}"},
            {"type": "apiKey", "name": "X-Key", "value": "{secret:s}"},
        )
    ]
    assert basic(api.calls[0]) == "u:abc1"
    assert (api.calls[1].headers.get_all("Authorization"), api.calls[2].headers["X-Key"]) == (["Bearer abc1"], "abc1")
    assert shown == [
        {"Authorization": "Basic (secret:~basic)"},
        {"Authorization": "Bearer (secret:s)"},
        {"authorization": "old", "X-Key": "(secret:s)"},
    ]


def test_what_a_token_request_holds(oauth, provider):
    oauth(scope="a b", extraBody={"audience": "x"}, extraHeaders={"Accept-Charset": "UTF-8"}).fetch()
    oauth(grantType="password", username="me", password="{secret:s}", credentialsIn="header").fetch()
    oauth(grantType="Account_Credentials").fetch()
    in_body = {"client_id": "c", "client_secret": "p:é ss"}
    assert provider.forms == [
        {"grant_type": "client_credentials", "scope": "a b", "audience": "x", **in_body},
        {"grant_type": "password", "username": "me", "password": "p:é ss"},
        {"grant_type": "Account_Credentials", **in_body},
    ]
    assert (provider.api.calls[0].headers["Accept-Charset"], basic(provider.api.calls[2])) == ("UTF-8", "c:p:é ss")


def test_a_token_is_kept_and_renewed_before_it_expires(oauth, clock):
    calling, labels = oauth(), []
    for pause in (0, 3500, 50):
        clock.sleep(pause)
        labels.append(calling.fetch().token)
    assert (labels, calling.admitted) == (["new", "cached", "new"], 3)


@pytest.mark.parametrize("lifetime", [None, 0, "soon", -1, 10**400])
def test_a_token_with_no_usable_lifetime_serves_until_it_is_refused(oauth, provider, clock, lifetime):
    provider.extra, calling = {"expires_in": lifetime}, oauth()
    calling.fetch()
    clock.sleep(10**6)
    assert calling.fetch().token == "cached"
    provider.access = "revoked"
    assert (calling.fetch().token, calling.admitted) == ("new", 4)


def test_a_second_401_is_final_and_shows_no_token(oauth, provider):
    provider.extra, calling = {"access_token": "never-good"}, oauth()
    error = calling.failure()
    assert (error.status, calling.admitted, len(provider.forms)) == (401, 2, 2)
    assert "never-good" not in str(error)


def test_threads_share_one_token_and_one_renewal(oauth, provider):
    calling = oauth()
    with ThreadPoolExecutor(8) as pool:
        for issued in (1, 2):
            assert list(pool.map(lambda _: calling.fetch().data, range(8))) == [[7]] * 8
            assert len(provider.forms) == issued
            provider.access = "revoked"


def test_a_token_request_is_retried_but_never_admitted(oauth, provider, clock):
    provider.faults, calling = [Answer(b"", 503), Answer(b"", 429, {"Retry-After": 3})], oauth()
    assert (calling.fetch().data, calling.admitted, clock.slept) == ([7], 1, pytest.approx([0.5, 3], abs=0.125))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Answer({"error": "bad p:é ss"}, 400), "token endpoint answered 400"),
        ({"error": "bad_client"}, "bad_client"),
        ({"jwt": "hidden"}, "keys are: jwt"),
        (Answer(b"access_token=hidden"), "not valid JSON"),
    ],
)
def test_a_failed_token_request_is_not_the_apis_answer(oauth, provider, fault, words):
    provider.faults, calling = [fault], oauth()
    error = calling.failure()
    assert words in str(error) and "hidden" not in str(error) and "p:" not in str(error)
    assert (error.status, calling.admitted) == (None, 0)


def test_an_hour_of_runs_rotates_once_and_the_original_is_not_used_again(refreshing, provider, vault, clock):
    for _ in range(29):
        refreshing().fetch()
        clock.sleep(120)
    assert len(vault.versions) == 1
    clock.sleep(120)
    assert refreshing().fetch().token == "new"
    provider.access = "revoked"
    assert refreshing().fetch().data == [7]
    assert [form["refresh_token"] for form in provider.forms] == ["refresh-0", "refresh-1", "refresh-2"]


def test_a_rotation_is_stored_before_anything_else_is_sent(refreshing, provider, vault, monkeypatch):
    def broken(values):
        raise OSError

    calling = refreshing()
    with monkeypatch.context() as patch:
        patch.setattr(vault, "store", broken)
        for _ in range(2):
            with pytest.raises(OSError):
                calling.fetch()
    assert len(provider.api.calls) == 1
    assert calling.fetch().data == [7]
    assert vault.versions[0]["refreshToken"] == "refresh-1"


def test_a_refused_rotated_token_is_masked(refreshing, provider):
    refreshing().fetch()
    provider.access = provider.refresh = "revoked"
    message = str(refreshing().failure())
    assert "invalid_grant" in message and "refresh-1" not in message


@pytest.mark.parametrize("body", [b"t0ken\n", b'"t0ken"'])
def test_a_whole_reply_as_the_token_is_sent_on_next_links_too(serve, client, body):
    api = serve(lambda call: Answer(body) if call.path == "/login" else [])
    calling = client(api.url + "/x?t=${token}", auth={"type": "token", "request": {"url": api.url + "/login"}})
    calling.fetch()
    calling.fetch(api.url + "/x?p=2")
    assert [call.target for call in api.calls] == ["/login", "/x?t=t0ken", "/x?p=2&t=t0ken"]


def test_a_glpi_session(serve, client):
    api = serve(lambda call: {"session_token": "t0ken"} if call.path == "/initSession" else [])
    login = {"request": {"url": api.url + "/initSession"}, "auth": {"username": "u", "password": "{secret:s}"}}
    auth = {"type": "token", "header": "Session-Token", **login}
    client(api.url, secrets=SECRETS, auth={**auth, "tokenPath": "session_token"}).fetch()
    assert basic(api.calls[0]) == "u:p:é ss"
    assert (api.calls[1].headers["Session-Token"], api.calls[1].headers["Authorization"]) == ("t0ken", None)
    for path in (None, "wrong"):
        message = str(client(api.url, secrets=SECRETS, auth={**auth, "tokenPath": path}).failure())
        assert "auth.tokenPath" in message and "t0ken" not in message
