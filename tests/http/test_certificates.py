"""Mutual TLS, with real handshakes."""

import json
import socket
import ssl
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
import trustme
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from pagewalk.errors import Refused
from pagewalk.http import keys
from pagewalk.http.transport import Http
from tests.support.api import Answer, numbered
from tests.support.engine import expect, single
from tests.support.keys import private_pem

SERVERS, CLIENTS = trustme.CA(), trustme.CA()
ME = CLIENTS.create_child_ca().issue_cert("me.example")
CA, IDENTITY = SERVERS.cert_pem.bytes().decode(), ME.private_key_and_cert_chain_pem.bytes().decode()
KEY = ME.private_key_pem.bytes().decode()
CHAIN = IDENTITY.removeprefix(KEY)
MUTUAL = {"clientCert": "{secret:me}", "caCert": CA}


@pytest.fixture
def secure(serve):
    """secure(answer) is an Api over TLS. Its `peers` has each connection's client certificate, or None."""

    def start(answer, asks=ssl.CERT_REQUIRED):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        SERVERS.issue_cert("127.0.0.1").configure_cert(context)
        CLIENTS.configure_trust(context)
        context.verify_mode = asks
        api = serve(answer)

        def accept():
            plain, address = api.server.socket.accept()
            with plain:
                try:
                    connection = context.wrap_socket(plain.dup(), server_side=True)
                except ssl.SSLError:
                    with suppress(OSError):  # closing on unread bytes would reset the connection, and lose the alert
                        plain.shutdown(socket.SHUT_WR)
                        while plain.recv(4096):
                            pass
                    raise
            api.peers.append(connection.getpeercert())
            return connection, address

        api.peers, api.url, api.server.get_request = [], api.url.replace("http:", "https:"), accept
        return api

    return start


def test_the_example_runs(engine, secure):
    api = secure(lambda call: {"payments": numbered(3)})
    manifest = json.loads((Path(__file__).parents[2] / "examples/mutual-tls.json").read_text())
    manifest["request"]["url"] = api.url
    engine.backend = replace(engine.backend, transport=Http())
    expect(engine.run(manifest, {"certificateAndKey": IDENTITY, "authority": CA}), status="complete", records=3)
    assert api.peers[0]["subjectAltName"] == (("DNS", "me.example"),)


@pytest.mark.parametrize(
    "paste",
    [
        lambda text: json.dumps(text)[1:-1],
        lambda text: json.dumps(text.replace("\n", "\r\n")).replace("/", "\\/").replace("=", "\\u003d"),
        lambda text: text.replace("\n", " "),
        lambda text: text.replace("\n", ""),
        lambda text: "Bag Attributes\n    friendlyName: Zoë\n" + text.replace("\n", "\r\n    "),
    ],
)
def test_pem_as_people_paste_it(client, secure, paste):
    request = MUTUAL | {"caCert": paste(CA)}
    assert client(secure(lambda call: [1]).url, request, {"me": paste(CHAIN + KEY)}).fetch().data == [1]


def locked(format):
    return private_pem(load_pem_private_key(KEY.encode(), None), format, b"phrase") + CHAIN


@pytest.mark.parametrize(
    ("identity", "cause"),
    [
        ("/home/me/client.pem", "no certificate"),
        (KEY, "no certificate"),
        (CHAIN, "no private key"),
        (locked("PKCS8"), "encrypted key"),
        (locked("TraditionalOpenSSL"), "encrypted key"),
        (KEY[:50] + KEY[60:] + CHAIN, "key in clientCert is damaged"),
        (KEY + CHAIN[:50] + CHAIN[61:], "cannot be used"),
        (CLIENTS.issue_cert("you.example").private_key_pem.bytes().decode() + CHAIN, "the key that belongs to it"),
        (SERVERS.issue_cert("me.example").private_key_and_cert_chain_pem.bytes().decode(), "refused the client cert"),
    ],
    ids=lambda given: given if len(given) < 40 else "pem",
)
def test_a_bad_identity_is_explained_and_not_retried(client, secure, identity, cause):
    failure = client(secure(lambda call: [1]).url, MUTUAL, {"me": identity}).failure()
    assert cause in str(failure) and not failure.passing


def test_what_is_missing_is_named(client, secure):
    url = secure(lambda call: [1]).url
    assert "asks for a client certificate" in str(client(url, {"caCert": CA}).failure())
    assert "request.caCert" in str(client(url, {"caCert": CLIENTS.cert_pem.bytes().decode()}).failure())
    assert "caCert holds no certificate" in str(client(url, {"caCert": "{secret:ca}"}, {"ca": "ca.pem"}).failure())
    assert "caCert is damaged" in str(client(url, {"caCert": CA[:50] + "é" + CA[60:]}).failure())


def test_a_client_certificate_works_without_checking_the_servers(client, secure):
    request = {"clientCert": "{secret:me}", "verifyTls": False}
    assert client(secure(lambda call: [1]).url, request, {"me": IDENTITY}).fetch().data == [1]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"clientCert": IDENTITY}, "clientCert: expected {secret:NAME}"),
        ({"clientCert": "{secret:me}", "url": "http://a.example"}, "clientCert: expected an https URL"),
        ({"caCert": IDENTITY}, "caCert: expected only certificates"),
        ({"caCert": "ca.pem"}, "caCert: expected the PEM text itself"),
    ],
)
def test_refusals(client, keys, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        client("https://a.example", keys)
    assert KEY.splitlines()[1] not in str(refusal.value)


def test_a_redirect_to_another_origin_gets_no_certificate(client, secure):
    other = secure(lambda call: [1], ssl.CERT_OPTIONAL)
    api = secure(lambda call: Answer(b"", 302, {"Location": other.url if call.path == "/b" else "/b"}))
    assert client(api.url, MUTUAL, {"me": IDENTITY}).fetch().data == [1]
    assert (len(api.calls), other.peers) == (2, [None])


@pytest.mark.parametrize("kind", ["oauth2", "jwt", "token", "cookie"])
def test_a_login_has_the_apis_certificates(client, secure, kind):
    login = secure(lambda call: Answer({"access_token": "t"}, headers={"Set-Cookie": "sid=1"}))
    auth = {
        "oauth2": {"tokenUrl": login.url},
        "jwt": {"tokenUrl": login.url, "key": "{secret:me}", "algorithm": "ES256"},
        "token": {"request": {"url": login.url}, "tokenPath": "access_token", "header": "X-Token"},
        "cookie": {"request": {"url": login.url}},
    }[kind]
    assert client(secure(lambda call: [1]).url, MUTUAL, {"me": IDENTITY}, auth={"type": kind, **auth}).fetch().data
    assert login.peers[0]


def test_a_logins_own_certificate_stays_with_it(client, secure):
    login, api = secure(lambda call: "t"), secure(lambda call: [1], ssl.CERT_OPTIONAL)
    auth = {"type": "token", "request": {"url": login.url, **MUTUAL}, "header": "X-Token"}
    client(api.url, {"caCert": CA}, {"me": IDENTITY}, auth=auth).fetch()
    assert login.peers[0] and api.peers == [None]


def test_a_link_cannot_ask_for_the_key(client, secure):
    api = secure(lambda call: [1])
    client(api.url, MUTUAL, {"me": IDENTITY}).fetch(api.url + "/?k=(secret:me:url)")
    assert api.calls[0].query == {"k": "(secret:me:url)"}


def test_the_key_is_never_on_disk_in_the_clear(tmp_path, monkeypatch):
    written, load = [], ssl.SSLContext.load_cert_chain

    def watch(context, path, **options):
        written.append(Path(path).read_text())
        load(context, path, **options)

    monkeypatch.setattr(ssl.SSLContext, "load_cert_chain", watch)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    keys.tls_context(True, IDENTITY, None)
    assert written[0].count("PRIVATE KEY") == written[0].count("ENCRYPTED PRIVATE KEY") == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("request_keys", "keys"),
    [
        ({"url": "https://other.example"}, {}),
        ({"caCert": CLIENTS.cert_pem.bytes().decode()}, {}),
        ({}, {"auth": {"type": "oauth2", "tokenUrl": "https://other.example"}}),
    ],
)
def test_a_stored_certificate_is_shown_to_no_one_new(engine, request_keys, keys):
    request = {"url": "https://a.example", **MUTUAL}
    engine.save(single(request=request), {"me": IDENTITY})
    engine.save(single(request=request | {"url": "https://a.example/v2"}))
    with pytest.raises(Refused, match="the stored secret me would now be sent to"):
        engine.save(single(request=request | request_keys, **keys))
