"""Sources that were given one refresh token, against a server that revokes the grant if a token is sent twice."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from hashlib import sha256
from itertools import count
from urllib.parse import parse_qsl

import pytest

from pagewalk.auth.sessions import SharedLogins
from pagewalk.backends import aws
from pagewalk.clock import Clock
from pagewalk.http.transport import Http
from pagewalk.run import worker
from pagewalk.service import runs, saving
from pagewalk.sources import state
from tests.simulation.cloud import SETTINGS, Cloud, Session
from tests.simulation.history import Killed
from tests.support.api import Answer, numbered
from tests.support.engine import Engine, expect, single

HOST = "https://api.test"
HOUR = 3600


class Strict:
    """Tokens are ACCOUNT-refresh-N and ACCOUNT-access-N. Only an account's newest work."""

    def __init__(self):
        self.serials, self.revoked, self.sent = {"ann": 0, "bob": 0}, set(), []
        self.lock, self.before_login = threading.Lock(), lambda: None
        self.refusal = Answer({}, 401)

    def __call__(self, call):
        if call.path.endswith("/token"):
            self.before_login()
            with self.lock:
                return self.log_in(dict(parse_qsl(call.body.decode()))["refresh_token"])
        account, _, serial = call.headers["Authorization"].removeprefix("Bearer ").split("-")
        works = account not in self.revoked and int(serial) == self.serials[account]
        return [{"id": account}] if works else self.refusal

    def log_in(self, token):
        self.sent.append(token)
        account, _, serial = token.split("-")
        if account in self.revoked or int(serial) != self.serials.get(account):
            self.revoked.add(account)
            return Answer({"error": "invalid_grant"}, 400)
        self.serials[account] = serial = int(serial) + 1
        tokens = {f"{kind}_token": f"{account}-{kind}-{serial}" for kind in ("access", "refresh")}
        return tokens | {"expires_in": HOUR}


class Sources(Engine):
    def __init__(self, home, on_aws):
        super().__init__(home)
        self.home, self.api.answer = home, Strict()
        self.server, self.cloud = self.api.answer, None
        if on_aws:
            self.cloud = Cloud(self.clock, lambda group, doc: None, self.holds_no_token)
            self.backend = self.machine("first")

    def machine(self, name, around=lambda name, send: send()):
        """On AWS, each invocation has its own scratch storage."""
        if not self.cloud:
            return self.backend
        backend = aws.open_backend(SETTINGS, Session(self.cloud, around), self.home / name, self.clock)
        return replace(backend, transport=self.api)

    def holds_no_token(self, data):
        assert b"-refresh-" not in data and b"-access-" not in data

    def add(self, name, given="ann-refresh-0", host=HOST, **keys):
        auth = {"type": "oauth2", "grantType": "refresh_token", "tokenUrl": host + "/token", "clientId": "c"}
        auth |= {"refreshToken": "{secret:r}", **keys}
        return self.save(single(name=name, request={"url": host + "/list"}, auth=auth), {"r": given})

    def account_of(self, source_id, **options):
        report = worker.run_now(self.backend, source_id, worker.RunOptions(force=True), **options)
        expect(report, status="complete", records=1)
        return next(iter(self.rows(report.source)))

    def token_secrets(self):
        names = self.cloud.secrets if self.cloud else [file.name for file in (self.home / "secrets").iterdir()]
        return [name for name in names if "-tokens" in name]


@pytest.fixture(params=["local", "aws"])
def sources(request, tmp_path):
    return Sources(tmp_path, request.param == "aws")


def test_each_source_goes_on_from_the_others_tokens(sources):
    a, b = sources.add("a"), sources.add("b")
    for turn in ([a, b], [b], [a, b, a]):
        assert {sources.account_of(each) for each in turn} == {"ann"}
        sources.clock.sleep(HOUR)
    assert sources.server.sent == ["ann-refresh-0", "ann-refresh-1", "ann-refresh-2"]
    assert len(sources.token_secrets()) == 1


def test_another_scope_gets_its_own_access_token(sources):
    sources.account_of(sources.add("a"))
    sources.account_of(sources.add("b", scope="more"))
    assert sources.server.sent == ["ann-refresh-0", "ann-refresh-1"]


def test_another_token_is_another_account(sources):
    a, b = sources.add("a"), sources.add("b", "bob-refresh-0")
    assert [sources.account_of(each) for each in (a, b, a)] == ["ann", "bob", "ann"]


@pytest.mark.parametrize("other", [{"clientId": "d"}, {"tokenUrl": HOST + "/other/token"}])
def test_another_issuer_is_sent_only_the_given_token(sources, other):
    sources.account_of(sources.add("a"))
    worker.run_now(sources.backend, sources.add("a", **other))
    assert sources.server.sent == ["ann-refresh-0"] * 2


def test_a_new_token_wins_and_an_old_file_does_not_undo_that(sources):
    assert [sources.account_of(sources.add("a", f"{name}-refresh-0")) for name in ("ann", "bob")] == ["ann", "bob"]
    assert len(sources.token_secrets()) == 1
    sources.clock.sleep(HOUR)
    assert sources.account_of(sources.add("a", "ann-refresh-0")) == "bob"


def test_a_new_token_for_one_source_leaves_the_other_its_account(sources):
    a, b, logins = sources.add("a"), sources.add("b"), SharedLogins()
    sources.account_of(a)
    sources.account_of(sources.add("a", "bob-refresh-0"))
    assert [sources.account_of(each, logins=logins) for each in (sources.add("a"), b)] == ["bob", "ann"]


def test_a_mistyped_token_does_not_cost_the_one_before(sources):
    sources.account_of(sources.add("a"))
    expect(worker.run_now(sources.backend, sources.add("a", "typo-refresh-0")), status="failed")
    sources.clock.sleep(HOUR)
    assert sources.account_of(sources.add("a")) == "ann"


def test_tokens_go_with_the_last_source_that_was_given_theirs(sources):
    a, never_run, other = sources.add("a"), sources.add("b"), sources.add("c", "bob-refresh-0")
    sources.account_of(a), sources.account_of(other)
    saving.delete(sources.backend, a)
    sources.clock.sleep(HOUR)
    assert sources.account_of(never_run) == "ann"
    saving.delete(sources.backend, never_run)
    assert len(sources.token_secrets()) == 1
    saving.delete(sources.backend, other)
    assert sources.token_secrets() == []
    assert [item for group in ("grant", "grants-of", "claim") for item in sources.backend.table.list(group)] == []


@pytest.mark.parametrize("has_sibling", [True, False])
def test_a_source_that_is_deleted_during_its_login_keeps_the_token_only_for_a_sibling(sources, has_sibling):
    a, b = sources.add("a"), has_sibling and sources.add("b")
    runs.request(sources.backend, a)
    sources.server.before_login = lambda: saving.delete(sources.backend, a)
    worker.work(sources.backend, a, sources.clock.now() + 900)
    sources.server.before_login = lambda: None
    sources.clock.sleep(60)
    worker.work(sources.backend, a)  # finishes the purge
    assert len(sources.token_secrets()) == has_sibling
    assert not b or sources.account_of(b) == "ann"


def test_a_handed_down_token_that_is_refused_is_not_taken_from_the_store_again(sources):
    a, b, logins = sources.add("a"), sources.add("b"), SharedLogins()
    sources.account_of(a, logins=logins)
    answers = [Answer({}, 401)]
    sources.api.answer = lambda call: answers.pop() if answers else sources.server(call)
    expect(worker.run_now(sources.backend, b, logins=logins), status="complete", calls=2)
    assert sources.server.sent == ["ann-refresh-0", "ann-refresh-1"]


@pytest.mark.parametrize("refusal", [Answer({}, 401), Answer({})], ids=["401", "blank"])
def test_a_siblings_token_does_not_count_as_the_new_login(sources, refusal):
    a, b, logins = sources.add("a"), sources.add("b"), SharedLogins()
    sources.account_of(a, logins=logins)
    sources.account_of(sources.add("c", scope="other")), sources.account_of(a)
    sources.server.refusal = refusal
    sources.api.answer = lambda call: refusal if "access-3" in str(call.headers) else sources.server(call)
    expect(worker.run_now(sources.backend, b, logins=logins), status="complete", records=1, calls=3)


def test_a_worker_parks_while_another_logs_in(sources):
    a, b, parked = sources.add("a"), sources.add("b"), []
    runs.request(sources.backend, a), runs.request(sources.backend, b)

    def work(source_id):
        return worker.work(sources.machine(source_id), source_id, sources.clock.now() + 900)

    sources.server.before_login = lambda: parked.append(work(b))
    expect(work(a), status="complete")
    assert parked[0].calls == 0 and "same refresh token" in parked[0].message
    sources.clock.sleep(10)
    expect(work(b), status="complete")
    assert sources.server.sent == ["ann-refresh-0"]


def test_a_dead_workers_claim_ends_with_its_lease(tmp_path):
    sources, dead = Sources(tmp_path, on_aws=True), []
    a, b = sources.add("a"), sources.add("b")

    def around(name, send):
        if dead or (name == "get_secret_value" and list(sources.backend.table.list("claim"))):
            dead.append(name)
            raise Killed
        return send()

    runs.request(sources.backend, a)
    with pytest.raises(Killed):
        worker.work(sources.machine("dying", around), a, deadline := sources.clock.now() + 60)
    assert sources.account_of(b) == "ann" and sources.clock.now() > deadline


def test_workers_at_once_log_in_once(tmp_path, serve):
    sources = Sources(tmp_path, on_aws=False)
    sources.backend = replace(sources.backend, clock=Clock(), transport=Http())
    host = serve(sources.server).url
    ids = [sources.add(name, host=host) for name in "abcdef"]
    sources.server.before_login = lambda: threading.Event().wait(0.3)  # so that the others come upon the claim
    with ThreadPoolExecutor(len(ids)) as pool:
        assert set(pool.map(sources.account_of, ids)) == {"ann"}
    assert sources.server.sent == ["ann-refresh-0"]


def test_a_token_that_the_server_never_replaces_is_not_stored(sources):
    serials = count()
    sources.api.answer = lambda call: {"access_token": f"t{next(serials)}"} if call.path == "/token" else numbered(1)
    logins = SharedLogins()
    for name in "ab":
        sources.account_of(sources.add(name), logins=logins)
    assert (next(serials), sources.token_secrets()) == (1, [])


@pytest.mark.parametrize("suffix", ["-tokens", "-tokens.b"])
@pytest.mark.parametrize("order", ["abc", "cba"])
def test_what_an_earlier_release_stored_with_one_source_serves_its_siblings(sources, suffix, order):
    def digest(text):
        return sha256(text.encode()).hexdigest()[:32]

    ids = {"a": sources.add("a", "old-refresh-0"), "b": sources.add("b"), "c": sources.add("c", "bob-refresh-0")}
    stored = {
        "issuer": digest(f'["{HOST}/token", "c"]'),
        "scope": digest("[null, {}]"),
        "originals": digest('"old-refresh-0"') + " " + digest('"ann-refresh-0"'),
        "refreshToken": "ann-refresh-57",
        "accessToken": "ann-access-57",
        "renewAt": str(sources.clock.now() + 60),
        "serial": "57",
    }
    version = sources.backend.secrets.put(ids["a"] + suffix, stored)

    def note(now):
        now.token_secret, now.token_version = (ids["a"] + suffix if "." in suffix else None), version

    state.change(sources.backend, ids["a"], note)
    sources.server.serials["ann"] = 57
    for _ in range(2):
        assert {name: sources.account_of(ids[name]) for name in order} == {"a": "ann", "b": "ann", "c": "bob"}
        sources.clock.sleep(HOUR)
    assert sources.server.sent.count("ann-refresh-57") == 1 and sources.server.serials["ann"] == 58
    assert not [name for name in sources.token_secrets() if ids["a"] in name]
