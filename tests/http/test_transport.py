import gzip
import logging
import select
import socket
import socketserver
import ssl
import threading
import time
import traceback
import zlib
from contextlib import suppress
from ipaddress import ip_network

import pytest
import trustme

from pagewalk.errors import CallFailed
from pagewalk.http import transport
from pagewalk.http.addresses import permitted
from pagewalk.http.transport import Http
from pagewalk.http.wire import HttpRequest
from tests.support.api import Answer
from tests.support.servers import free_port

OK = b"HTTP/1.1 200 OK\r\n"
WHOLE = OK + b"Content-Length: 2\r\n\r\n[]"


@pytest.fixture
def raw():
    """raw(talk) serves each connection with talk(socket) and gives the port."""
    servers = []

    def start(talk):
        def handle(connection, *_):
            with suppress(OSError):
                talk(connection)

        servers.append(server := socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle))
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server.server_address[1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """tls(talk) is `talk` behind a certificate for 127.0.0.1; tls.trust() makes its authority known."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def wrap(talk):
        def secured(connection):
            with context.wrap_socket(connection, server_side=True) as wrapped:
                talk(wrapped)

        return secured

    wrap.trust = lambda: monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    return wrap


def says(start, forever=b"", pause=0):
    def talk(connection):
        connection.recv(65536)
        connection.sendall(start)
        while forever:
            connection.sendall(forever)
            time.sleep(pause)

    return talk


def get(url, transport=None, **options):
    return (transport or Http()).send(HttpRequest("GET", url, **options))


def failure(url, transport=None, **options):
    with pytest.raises(CallFailed) as caught:
        get(url, transport, **options)
    return caught.value


@pytest.mark.parametrize("status", [302, 429, 503])
def test_one_send_is_one_request(serve, status):
    api = serve(lambda call: Answer(b"no", status, {"Location": "/other", "Retry-After": 0}))
    response = get(api.url)
    assert (response.status, response.headers["location"], response.body, len(api.calls)) == (
        status,
        "/other",
        b"no",
        1,
    )


def test_gzip_is_decoded_and_repeated_headers_are_joined(raw):
    port = raw(says(OK + b"Link: a\r\nLINK: \xc3\xa9\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(b"[1]")))
    response = get(f"http://127.0.0.1:{port}")
    assert (response.headers["link"], response.body) == ("a, é", b"[1]")


def test_a_file_is_sent_with_its_length_and_headers_as_utf8(serve, tmp_path):
    api = serve(lambda call: [])
    (tmp_path / "body").write_bytes(b"x" * 100_000)
    Http().send(HttpRequest("POST", api.url, {"X-City": "Łódź", "accept": "text/csv"}, tmp_path / "body"))
    assert api.calls[0].body == b"x" * 100_000
    assert api.calls[0].headers["X-City"].encode("latin-1").decode() == "Łódź"
    assert api.calls[0].headers.get_all("Accept") == ["text/csv"]


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("start", [OK + b"X-Slow: ", OK + b"\r\n", OK + b"Content-Length: 99999\r\n\r\n"])
def test_the_timeout_stops_a_reply_that_drips(raw, tls, scheme, start):
    talk = says(start, b"1", 0.02)
    port = raw(tls(talk) if scheme == "https" else talk)
    error = failure(f"{scheme}://127.0.0.1:{port}", timeout=0.3, verify_tls=False)
    assert "timed out" in str(error) and error.passing


def test_a_connection_is_kept_alive_and_each_call_has_its_own_deadline(raw):
    def talk(connection):
        says(WHOLE)(connection)
        says(OK + b"Content-Length: 3\r\n\r\n[2]")(connection)
        says(OK + b"\r\n", b"1", 0.02)(connection)

    url, transport = f"http://127.0.0.1:{raw(talk)}", Http()
    assert get(url, transport, timeout=2).body == b"[]"
    time.sleep(2.1)
    assert get(url, transport).body == b"[2]"
    assert "timed out" in str(failure(url, transport, timeout=0.2))


def test_replies_past_the_limit_are_refused(raw):
    packer = zlib.compressobj(wbits=31)
    start = packer.compress(b" " * 2**20) + packer.flush(zlib.Z_FULL_FLUSH)
    megabyte = packer.compress(b" " * 2**20) + packer.flush(zlib.Z_FULL_FLUSH)
    for talk in (
        says(OK + b"Content-Length: 9999999999\r\n\r\n", b"1", 0.02),
        says(OK + b"\r\n", b"1" * 2**20),
        says(OK + b"Content-Encoding: gzip\r\n\r\n" + start, megabyte),
    ):
        error = failure(f"http://127.0.0.1:{raw(talk)}")
        assert "128 MB" in str(error) and not error.passing


def test_a_reply_of_exactly_the_limit_is_read(serve, monkeypatch):
    monkeypatch.setattr(transport, "MAX_REPLY", 1000)
    api = serve(lambda call: Answer(b"1" * int(call.query["size"])))
    assert len(get(api.url + "?size=1000").body) == 1000
    assert "limit" in str(failure(api.url + "?size=1001"))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"", "dropped"),
        (OK + b"Content-Length: 10\r\n\r\n[1,", "cut off"),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n3\r\n[1,\r\n", "cut off"),
        (OK + b"Content-Encoding: gzip\r\n\r\nplain", "decompressed"),
        (b"what is key=hunter2?\r\n", "not valid HTTP"),
    ],
)
def test_a_broken_reply_is_a_passing_failure_that_hides_the_url(raw, caplog, reply, cause):
    caplog.set_level(logging.DEBUG)
    url = f"http://127.0.0.1:{raw(says(reply))}/?key=hunter2"
    error = failure(url)
    assert cause in str(error) and error.passing and error.__context__ is None
    assert "hunter2" not in "".join(traceback.format_exception(error)) + caplog.text


def test_malformed_headers_are_not_logged_with_the_url(raw, caplog):
    get(f"http://127.0.0.1:{raw(says(OK + b'no colon' + bytes([13, 10]) * 2))}/?key=hunter2")
    assert "hunter2" not in caplog.text


def test_dead_and_unknown_hosts_are_named(monkeypatch):
    port = free_port()
    assert f"127.0.0.1:{port} failed: the connection was refused" in str(failure(f"http://127.0.0.1:{port}/"))

    def unknown(*args, **options):
        raise socket.gaierror(socket.EAI_NONAME, "unknown")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    assert "api.test failed: the host name could not be resolved" in str(failure("https://api.test/"))


def test_a_resolver_that_hangs_is_under_the_calls_deadline(monkeypatch):
    released = threading.Event()

    def hang(*args, **options):
        released.wait(30)
        return []

    monkeypatch.setattr(socket, "getaddrinfo", hang)
    with pytest.raises(CallFailed, match="timed out") as caught:
        Http().send(HttpRequest("GET", "https://api.test/", timeout=0.1))
    released.set()
    assert caught.value.passing


@pytest.mark.parametrize("url", ["file:///etc/hosts", "ftp://127.0.0.1/", "http://", "http://127.0.0.1:99999/", "x"])
def test_only_http_urls_are_called(url):
    error = failure(url)
    assert "URL" in str(error) and not error.passing


@pytest.mark.filterwarnings("error")
def test_certificates_are_checked_unless_turned_off(raw, tls):
    port = raw(tls(says(WHOLE)))
    error = failure(f"https://127.0.0.1:{port}")
    assert "certificate" in str(error) and not error.passing
    assert get(f"https://127.0.0.1:{port}", verify_tls=False).body == b"[]"
    tls.trust()
    assert get(f"https://127.0.0.1:{port}").body == b"[]"
    assert "mismatch" in str(failure(f"https://localhost:{port}"))


def test_a_proxy_forwards_http_and_is_logged_in_to(serve):
    proxy = serve(lambda call: [])
    address = proxy.url.replace("//", "//me:p%40%C5%81@")
    get("http://api.test/list?a=1", proxy=address)
    assert proxy.calls[0].target == "http://api.test/list?a=1"
    assert proxy.calls[0].headers["Proxy-Authorization"] == "Basic bWU6cEDFgQ=="
    assert "allows no proxy" in str(failure("http://api.test/", Http(allow_proxy=False), proxy=address))
    assert len(proxy.calls) == 1


def test_a_proxy_tunnels_https_within_the_deadline(raw, tls):
    port, asked = raw(tls(says(WHOLE))), []

    def tunnel(client):
        asked.append(client.recv(65536))
        with socket.create_connection(("127.0.0.1", port)) as server:
            client.sendall(OK + b"\r\n")
            while data := (ready := select.select([client, server], [], [])[0][0]).recv(65536):
                (server if ready is client else client).sendall(data)

    tls.trust()
    url = f"https://127.0.0.1:{port}/?key=hunter2"
    assert get(url, proxy=f"http://127.0.0.1:{raw(tunnel)}").body == b"[]"
    assert asked[0].startswith(b"CONNECT") and b"hunter2" not in asked[0]
    slow = raw(says(OK + b"X-Slow: ", b"1", 0.02))
    assert "timed out" in str(failure(url, proxy=f"http://127.0.0.1:{slow}", timeout=0.2))
    denied = raw(says(b"HTTP/1.1 407 Log in\r\n\r\n"))
    assert "407" in str(failure(url, proxy=f"http://127.0.0.1:{denied}"))


NOT_PUBLIC = """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.0.9 172.16.0.1 192.0.0.9 192.168.1.1 198.18.0.1 224.0.0.1
    240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 ::ffff:100.64.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1
    2002:a00:1:: 2001::1 fc00::1 fd00::9 fe80::1%1 fec0::1 ff0e::1"""


def test_which_addresses_are_public():
    assert [address for address in NOT_PUBLIC.split() if permitted(address, [])] == []
    assert all(permitted(address, []) for address in ("11.0.0.1", "::ffff:11.0.0.1", "64:ff9b::11.0.0.1", "2600::1"))
    allowed = [ip_network("10.1.0.0/16"), ip_network("fd00::/8")]
    assert all(permitted(address, allowed) for address in ("10.1.2.3", "::ffff:10.1.2.3", "fd00::9"))
    assert not permitted("10.2.0.1", allowed)


def test_the_guard_holds_for_names_and_proxies(serve):
    api = serve(lambda call: [])
    for url in (api.url, api.url.replace("127.0.0.1", "localhost"), api.url.replace("127.0.0.1", "2130706433")):
        error = failure(url, Http(allowed=[]))
        assert "not a public address" in str(error) and not error.passing
    assert "not a public address" in str(failure("http://api.test/", Http(allowed=[]), proxy=api.url))
    assert api.calls == []
    assert get(api.url, Http(allowed=[ip_network("127.0.0.0/8")])).status == 200


def test_the_guard_connects_only_to_addresses_that_it_checked(monkeypatch):
    answers, dialled = iter([["10.0.0.1", "11.0.0.1", "11.0.0.2"], ["10.0.0.2"]]), []

    def dial(address, timeout):
        dialled.append(address[0])
        raise ConnectionRefusedError

    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (ip, 80)) for ip in next(answers)])
    monkeypatch.setattr(socket, "create_connection", dial)
    transport = Http(allowed=[])
    assert "refused" in str(failure("http://api.test/", transport))
    assert "not a public address" in str(failure("http://api.test/", transport))
    assert dialled == ["11.0.0.1", "11.0.0.2"]
