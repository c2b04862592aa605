"""Sources that were given one refresh token, against a server that revokes the grant if a token is sent twice."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from hashlib import sha256
from itertools import count
from unittest.mock import Mock
from urllib.parse import parse_qsl

import pytest

from pagewalk.auth.rotation import Grant
from pagewalk.auth.sessions import SharedLogins
from pagewalk.backends import aws
from pagewalk.backends.lease import LeaseLost
from pagewalk.backends.ports import Write
from pagewalk.clock import Clock
from pagewalk.errors import Refused
from pagewalk.http.transport import Http
from pagewalk.run import worker
from pagewalk.service import provisioning, runs, saving
from pagewalk.sources import grants, registry, state
from pagewalk.sources.lock import locked
from pagewalk.sources.token_store import SecretTokenStore
from tests.simulation.cloud import SETTINGS, Cloud, Session
from tests.simulation.history import Killed
from tests.support.api import Answer, numbered
from tests.support.engine import Engine, expect, single

HOST = "https://api.test"
HOUR = 3600
SECRET_ID = {"clientId": "{secret:id}"}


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

    def add(self, name, given="ann-refresh-0", host=HOST, client="c", **keys):
        auth = {"type": "oauth2", "grantType": "refresh_token", "tokenUrl": host + "/token", "clientId": "c"}
        auth |= {"refreshToken": "{secret:r}", **keys}
        manifest = single(name=name, request={"url": host + "/list"}, auth=auth)
        if given is None:
            return provisioning.import_sources(self.backend, [manifest])[0]["id"]
        return self.save(manifest, {"r": given} | ({"id": client} if "{secret:id}" in keys.values() else {}))

    def account_of(self, source_id, given=None, **options):
        """`given` is a refresh token for this command only."""
        name = registry.get(self.backend.table, source_id).source.name
        backend = replace(self.backend, unstored_secrets={name: {"r": given}} if given else {})
        report = worker.run_now(backend, source_id, worker.RunOptions(force=True), **options)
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


def test_a_worker_that_has_lost_its_lease_spends_no_token(sources):
    a = sources.add("a")
    with pytest.raises(LeaseLost), locked(sources.backend, a, None) as lock:
        store = SecretTokenStore(lock, Grant("issuer", "original"))
        state.change(sources.backend, a, lambda now: setattr(now, "lease", None))
        with store.claim(sources.clock):
            pytest.fail("It may log in.")


@pytest.mark.parametrize("spelling", [SECRET_ID, {"clientId": None, "extraBody": {"client_id": "c"}}])
def test_a_client_is_known_by_its_id_however_that_is_written(sources, spelling):
    for source_id in (sources.add("a"), sources.add("b", **spelling)):
        assert sources.account_of(source_id) == "ann"
        sources.clock.sleep(HOUR)


def test_a_sibling_whose_token_comes_with_each_command_keeps_the_grant(sources):
    a, b = sources.add("a", None), sources.add("b", None)
    sources.add("elsewhere", None, host="https://other.test")
    sources.account_of(a, given="ann-refresh-0")
    saving.delete(sources.backend, a)
    sources.clock.sleep(HOUR)
    assert sources.account_of(b, given="ann-refresh-0") == "ann"
    saving.delete(sources.backend, b)
    assert sources.token_secrets() == []


@pytest.mark.parametrize("failure", [Refused("denied"), TimeoutError()])
def test_a_sibling_whose_secrets_cannot_be_read_just_now_keeps_the_grant(sources, monkeypatch, failure):
    a, b = sources.add("a"), sources.add("b")
    sources.account_of(a)
    with monkeypatch.context() as patch:
        patch.setattr(registry, "secrets_of", Mock(side_effect=failure))
        saving.delete(sources.backend, a)
    assert sources.account_of(b) == "ann"


@pytest.mark.parametrize(("part", "is_kept"), [("manifest", False), ("auth", True), ("source", True)])
def test_a_newer_releases_source_keeps_a_grant_only_if_it_may_use_it(sources, part, is_kept):
    a, newer = sources.add("a"), sources.add("newer", "cat-refresh-0")
    saved = json.loads(sources.backend.table.get("source", newer).doc)
    manifest = next(value for key, value in saved["source"].items() if "anifest" in key)
    if part == "source":
        saved["source"]["destinations"] = [{"type": "future"}]
    else:
        (manifest if part == "manifest" else manifest["auth"])["future"] = 1
    sources.backend.table.write(Write("source", newer, json.dumps(saved)))
    assert [sources.account_of(sources.add("a", f"{name}-refresh-0")) for name in ("ann", "bob")] == ["ann", "bob"]
    saving.delete(sources.backend, a)
    assert bool(sources.token_secrets()) == is_kept


def test_a_deletion_at_any_moment_of_a_first_login_leaves_its_token(sources, monkeypatch):
    a, write = sources.add("a", "bob-refresh-0"), sources.backend.table.write

    def then_delete(*writes):
        write(*writes)
        if any(each.group == "grant" and each.doc for each in writes):
            grants.drop_unused(sources.backend)

    monkeypatch.setattr(sources.backend.table, "write", then_delete)
    monkeypatch.setattr(grants, "_may_use", lambda *_: False)  # as for a preview with a token that is not saved
    for _ in range(2):
        assert sources.account_of(a) == "bob"
        sources.clock.sleep(HOUR)


def test_a_token_that_is_never_replaced_costs_no_search_of_the_sources(sources, monkeypatch):
    sources.api.answer = lambda call: {"access_token": "tttttttt"} if call.path == "/token" else numbered(1)
    a, _ = sources.add("a"), sources.add("b", "bob-refresh-0")
    sources.account_of(a)
    monkeypatch.setattr(sources.backend.table, "list", listing := Mock(wraps=sources.backend.table.list))
    worker.run_now(sources.backend, a)
    saving.delete(sources.backend, a)
    assert not {"state", "source"} & {call.args[0] for call in listing.call_args_list}
    assert list(sources.backend.table.list("grant")) == []


def store_as_an_earlier_release(sources, source_id, suffix="-tokens.b", client_id="c", serial=57):
    def digest(text):
        return sha256(text.encode()).hexdigest()[:32]

    stored = {
        "issuer": digest(f'["{HOST}/token", "{client_id}"]'),
        "scope": digest("[null, {}]"),
        "originals": digest('"old-refresh-0"') + " " + digest('"ann-refresh-0"'),
        "refreshToken": f"ann-refresh-{serial}",
        "accessToken": f"ann-access-{serial}",
        "renewAt": str(sources.clock.now() + serial),
        "serial": str(serial),
    }
    version = sources.backend.secrets.put(source_id + suffix, stored)

    def note(now):
        now.token_secret, now.token_version = (source_id + suffix if "." in suffix else None), version

    state.change(sources.backend, source_id, note)
    sources.server.serials["ann"] = 57


@pytest.mark.parametrize(("suffix", "client_id"), [("-tokens", "c"), ("-tokens.b", "{secret:id}")])
@pytest.mark.parametrize("order", ["abc", "cba"])
def test_what_an_earlier_release_stored_with_one_source_serves_its_siblings(sources, suffix, client_id, order):
    a = sources.add("a", "old-refresh-0", clientId=client_id)
    ids = {"a": a, "b": sources.add("b"), "c": sources.add("c", "bob-refresh-0")}
    store_as_an_earlier_release(sources, a, suffix, client_id)
    for _ in range(2):
        assert {name: sources.account_of(ids[name]) for name in order} == {"a": "ann", "b": "ann", "c": "bob"}
        sources.clock.sleep(HOUR)
    assert sources.server.sent.count("ann-refresh-57") == 1 and sources.server.serials["ann"] == 58
    assert len(sources.token_secrets()) == 2


@pytest.mark.parametrize("client_id", ["c", "{secret:id}"])
@pytest.mark.parametrize("have_run", ["", "a", "b"])
def test_an_earlier_releases_tokens_outlast_their_source_until_the_last_sibling_goes(sources, client_id, have_run):
    ids = {"a": sources.add("a", clientId=client_id), "b": sources.add("b")}
    store_as_an_earlier_release(sources, ids["a"], client_id=client_id)
    for name in have_run:
        sources.account_of(ids[name])
    saving.delete(sources.backend, ids["a"])
    sources.clock.sleep(HOUR)
    assert sources.account_of(ids["b"]) == "ann"
    saving.delete(sources.backend, ids["b"])
    assert sources.token_secrets() == []


def test_an_earlier_releases_tokens_go_with_a_source_that_has_no_sibling(sources):
    store_as_an_earlier_release(sources, a := sources.add("a"))
    saving.delete(sources.backend, a)
    assert sources.token_secrets() == []


def test_a_source_that_a_sibling_inherited_from_still_knows_its_earlier_tokens(sources):
    store_as_an_earlier_release(sources, a := sources.add("a", "old-refresh-0"))
    sources.clock.sleep(HOUR)
    assert [sources.account_of(each) for each in (sources.add("b"), a)] == ["ann", "ann"]


def test_of_two_sources_that_an_earlier_release_kept_apart_the_later_tokens_win(sources):
    stale, live = sources.add("a"), sources.add("b")
    store_as_an_earlier_release(sources, stale, serial=3), store_as_an_earlier_release(sources, live)
    sources.clock.sleep(HOUR)
    assert sources.account_of(stale) == "ann"
    saving.delete(sources.backend, stale), saving.delete(sources.backend, live)
    assert sources.token_secrets() == []


def test_a_mistyped_client_id_does_not_cost_an_earlier_releases_tokens(sources):
    a = sources.add("a", client="typo", **SECRET_ID)
    store_as_an_earlier_release(sources, a, client_id="{secret:id}")
    sources.account_of(a)
    sources.clock.sleep(HOUR)
    assert sources.account_of(sources.add("a", **SECRET_ID)) == "ann"
