import json
import subprocess
import sys
from urllib.parse import parse_qsl

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from joserfc import jwk, jws

from pagewalk.errors import Refused
from tests.support.api import Answer
from tests.support.engine import single
from tests.support.keys import private_pem, public_pem, rsa_key

RSA, EC = rsa_key(), ec.generate_private_key(ec.SECP256R1())
PEM = private_pem(RSA)
AUTH = {"type": "jwt", "key": "{secret:k}"}


def parts(call):
    signed = jws.extract_compact(call.headers["Authorization"].removeprefix("Bearer ").encode())
    return signed.headers(), json.loads(signed.payload)


@pytest.fixture
def api(serve):
    return serve(lambda call: [call.headers["Authorization"]])


@pytest.mark.filterwarnings("ignore:EdDSA is deprecated")
@pytest.mark.parametrize(
    ("algorithm", "key", "kind"),
    [
        (None, RSA, "RSA"),
        ("ps384", RSA, "RSA"),
        ("ES256", EC, "EC"),
        ("eddsa", ed25519.Ed25519PrivateKey.generate(), "OKP"),
    ],
)
def test_another_library_accepts_the_signature(client, api, algorithm, key, kind):
    reply = client(api.url, secrets={"k": private_pem(key)}, auth=AUTH | {"algorithm": algorithm}).fetch()
    token = api.calls[0].headers["Authorization"].removeprefix("Bearer ")
    checked = jws.deserialize_compact(
        token, jwk.import_key(public_pem(key), kind), ["RS256", "PS384", "ES256", "EdDSA"]
    )
    assert checked.headers()["alg"].lower() == (algorithm or "RS256").lower()
    assert reply.data == [reply.request.headers["Authorization"]] == ["Bearer (secret:~token)"]


def test_each_login_signs_by_the_clock_with_secrets_filled_in(client, api, clock):
    auth = AUTH | {
        "claims": {"iss": 7, "sub": "{secret:who}"},
        "headers": {"kid": "k-{secret:id}"},
        "lifetime": "PT10M",
    }
    caller, start = client(api.url, secrets={"k": PEM, "who": "Zoë", "id": "1"}, auth=auth), clock.now()
    for seconds in (0, 530, 20):
        clock.sleep(seconds)
        caller.fetch()
    assert parts(api.calls[0])[0] == {"alg": "RS256", "typ": "JWT", "kid": "k-1"}
    assert [parts(call)[1] for call in api.calls] == [
        {"iss": 7, "sub": "Zoë", "iat": start + at, "exp": start + at + 600} for at in (0, 0, 550)
    ]


def test_an_exchange_sends_an_assertion_that_is_masked(client, serve):
    login = serve(lambda call: Answer({"error": "invalid_grant", "got": call.body.decode()}, 400))
    auth = AUTH | {"tokenUrl": login.url, "extraBody": {"scope": "read"}}
    assert "assertion=(secret:~assertion)&scope=read" in str(client(login.url, secrets={"k": PEM}, auth=auth).failure())
    assert dict(parse_qsl(login.calls[0].body.decode()))["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"


@pytest.mark.parametrize(
    ("key", "keys", "cause"),
    [
        ("a shared secret", {}, "holds no private key"),
        (public_pem(RSA), {}, "holds no private key"),
        (private_pem(RSA, password=b"phrase"), {}, "encrypted key"),
        (PEM[:200] + PEM[300:], {}, "damaged"),
        (private_pem(EC), {}, "does not fit RS256"),
        (private_pem(EC), {"algorithm": "ES512"}, "does not fit ES512"),
        (PEM, {"algorithm": "EdDSA"}, "does not fit EdDSA"),
        (PEM, {"algorithm": "HS256"}, "does not fit HS256"),
        (PEM, {"headers": {"kid": 1}}, "auth.headers cannot be signed"),
    ],
    ids=lambda given: "pem" if len(given) > 40 else None,
)
def test_a_key_that_cannot_sign_is_explained(client, api, key, keys, cause):
    assert cause in str(client(api.url, secrets={"k": key}, auth=AUTH | keys).failure())
    assert not api.calls


@pytest.mark.parametrize(
    "keys",
    [
        {"algorithm": "none"},
        {"headers": {"alg": "none"}},
        {"claims": {"exp": 1}},
        {"claims": {"sub": "{page}"}},
        {"claims": {"sub": "{now:j}"}},
        {"lifetime": "PT0S"},
        {"key": "written out"},
        {"extraBody": {"scope": "read"}},
    ],
)
def test_refusals(client, keys):
    with pytest.raises(Refused, match=f"^auth.{next(iter(keys))}: "):
        client("https://a.example", auth=AUTH | keys)


def test_a_link_cannot_ask_for_the_key(client, api):
    client(api.url, secrets={"k": "k3y" * 12}, auth=AUTH | {"algorithm": "HS256"}).fetch(api.url + "/?k=(secret:k)")
    assert api.calls[0].query == {"k": "(secret:k)"}


@pytest.mark.parametrize(
    "change", [{"request": {"url": "https://b.example"}}, {"auth": AUTH | {"tokenUrl": "https://b.example"}}]
)
def test_a_stored_key_signs_for_no_one_new(engine, change):
    engine.save(single(auth=AUTH), {"k": PEM})
    with pytest.raises(Refused, match=r"would now be sent to https://(b\.example|api\.test)"):
        engine.save(single(auth=AUTH) | change)


def test_the_libraries_cost_nothing_until_they_are_used():
    script = (
        "import sys, pagewalk.client.caller, pagewalk.http.transport; print({'jwt', 'cryptography'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
