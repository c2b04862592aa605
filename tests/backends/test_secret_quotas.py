"""Secrets Manager's quota of versions and its slow deletions, on a stand-in that has both."""

import re
from dataclasses import replace
from urllib.parse import parse_qsl

import pytest

from pagewalk.auth.rotation import Grant
from pagewalk.backends.aws import open_backend
from pagewalk.run.worker import run_now
from pagewalk.service import saving
from pagewalk.sources.loading import read_source
from pagewalk.sources.lock import locked
from pagewalk.sources.token_store import SecretTokenStore
from tests.simulation.cloud import SETTINGS, Cloud, Session
from tests.simulation.history import Killed
from tests.support.api import numbered
from tests.support.engine import ManualClock, Scripted, paged, pages_of, single

GRANT = Grant("issuer", "original")


@pytest.fixture
def cloud():
    return Cloud(ManualClock(), lambda group, doc: None, lambda data: None)


@pytest.fixture
def backend(cloud, tmp_path):
    return open_backend(SETTINGS, Session(cloud, lambda name, send: send()), tmp_path, cloud.clock)


def save(backend, manifest, **secrets):
    return saving.put(
        backend, read_source({"name": "s", "jsonApiManifest": manifest, "jsonApiSecrets": secrets})
    ).stored.id


def test_a_token_that_rotates_every_minute_goes_on_for_ever_and_leaves_nothing(backend, cloud):
    issued = ["refresh-0"]

    def answer(call):
        if call.path != "/token":
            cloud.clock.sleep(60)
            return pages_of(numbered(400))(call)
        assert dict(parse_qsl(call.body.decode()))["refresh_token"] == issued[-1]
        issued.append(f"refresh-{len(issued)}")
        return {"access_token": f"access-{len(issued)}", "refresh_token": issued[-1], "expires_in": 60}

    backend = replace(backend, transport=Scripted(answer))
    auth = {"type": "oauth2", "grantType": "refresh_token", "tokenUrl": "https://api.test/token"}
    source_id = save(backend, paged(auth=auth | {"refreshToken": "{secret:r}"}), r=issued[0])
    assert [run_now(backend, source_id).status for _ in range(6)] == ["complete"] * 6
    assert (len(issued) > 240, len(cloud.secrets)) == (True, 2)
    assert not [name for name in cloud.written if re.search(r"-[A-Za-z0-9]{6}$", name)]
    saving.delete(backend, source_id)
    assert cloud.secrets == {}


@pytest.mark.parametrize("last_request", ["create_secret", "put_item", "delete_secret"])
def test_a_worker_that_dies_as_the_secrets_change_turns_loses_no_token(backend, cloud, tmp_path, last_request):
    source_id = save(backend, single())
    backend.secrets.put(f"{GRANT.key}-tokens.a", {"refreshToken": "old", "serial": "49"})
    fatal = []

    def around(name, send):
        reply = send()
        if name in fatal:
            raise Killed
        return reply

    dying = open_backend(SETTINGS, Session(cloud, around), tmp_path, cloud.clock)
    with pytest.raises(Killed), locked(dying, source_id, None) as hold:
        (vault := SecretTokenStore(hold, GRANT)).load()
        fatal.append(last_request)
        vault.store({"refreshToken": "new"})
    with locked(backend, source_id, None) as hold:
        vault = SecretTokenStore(hold, GRANT)
        assert vault.load() == {"refreshToken": "new"}
        vault.store({"refreshToken": "newer"})
    assert list(cloud.secrets) == [f"s.source/{GRANT.key}-tokens.b"]


def test_a_secret_can_be_saved_just_after_a_sources_last_one_was_removed(backend, cloud):
    secured = single(auth={"type": "bearer", "token": "{secret:k}"})
    source_id = save(backend, secured, k="first")
    saving.update(backend, source_id, read_source(single()), forget=["k"])
    assert cloud.secrets == {}
    save(backend, secured, k="second")
    assert backend.secrets.get(source_id) == {"k": "second"}
