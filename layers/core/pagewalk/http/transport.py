"""The Transport: exactly one request, bounded in time and size, whose errors never hold a URL."""

import logging
import re
import socket
import ssl
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from urllib3 import BaseHTTPResponse, PoolManager, ProxyManager, exceptions
from urllib3.util import make_headers, parse_url

from pagewalk.errors import CallFailed
from pagewalk.http.addresses import Network, origin
from pagewalk.http.connections import POOLS, CallSocket
from pagewalk.http.keys import tls_context
from pagewalk.http.wire import MAX_REPLY, HttpRequest, HttpResponse
from pagewalk.settings.request import MAX_CONCURRENCY

CHUNK = 2**20
DEFAULT_HEADERS = {"Accept": "application/json, */*;q=0.5", "Accept-Encoding": "gzip", "User-Agent": "pagewalk"}


class Http:
    """With `allowed`, calls only public addresses and those ranges. Thread-safe."""

    def __init__(self, allowed: Sequence[Network] | None = None, allow_proxy: bool = True) -> None:
        self._allowed = allowed
        self._allow_proxy = allow_proxy
        self._managers: dict[tuple[object, ...], PoolManager] = {}
        self._lock = threading.Lock()
        for module in ("connection", "connectionpool", "poolmanager", "response"):
            logging.getLogger(f"urllib3.{module}").disabled = True  # they log URLs, and so keys

    def send(self, request: HttpRequest) -> HttpResponse:
        peer = str(origin(request.url))
        manager = self._manager(request)
        with CallSocket(request.timeout, self._allowed) as call:
            try:
                try:
                    return _exchange(manager, request, peer)
                finally:
                    call.left()  # a socket that was cut looks like a dropped connection, or even like the body's end
            except (exceptions.HTTPError, HTTPException, OSError, ValueError) as error:
                failure = _explain(error, request, peer)
        raise failure  # out here it has no context: urllib3's errors hold the URL

    def _manager(self, request: HttpRequest) -> PoolManager:
        """One for each way to connect, so that no request goes over a connection that has another's certificate."""
        if request.proxy and not self._allow_proxy:
            message = "This stack allows no proxy: remove request.proxy, or deploy with proxies allowed."
            raise CallFailed(message).about("request.proxy")
        # For a plain http URL, the only TLS would be with the proxy.
        client_cert = request.client_cert if request.url.lower().startswith("https:") else None
        way = request.proxy, request.verify_tls, client_cert, request.ca_cert
        with self._lock:
            if way not in self._managers:
                self._managers[way] = _new_manager(*way)
            return self._managers[way]


def _new_manager(proxy: str | None, verify_tls: bool, client_cert: str | None, ca_cert: str | None) -> PoolManager:
    options: dict[str, Any] = {"maxsize": MAX_CONCURRENCY, "cert_reqs": "CERT_REQUIRED" if verify_tls else "CERT_NONE"}
    if client_cert or ca_cert:
        options["ssl_context"] = tls_context(verify_tls, client_cert, ca_cert)
    manager: PoolManager
    if proxy:
        address = str(origin(proxy))
        login = unquote(parse_url(proxy).auth or "", "latin-1") or None  # as make_headers encodes it
        manager = ProxyManager(address, proxy_headers=make_headers(proxy_basic_auth=login), **options)
    else:
        manager = PoolManager(**options)
    manager.pool_classes_by_scheme = POOLS
    return manager


def _exchange(manager: PoolManager, request: HttpRequest, peer: str) -> HttpResponse:
    given = {name.lower() for name in request.headers}
    headers = {name: value for name, value in DEFAULT_HEADERS.items() if name.lower() not in given}
    # http.client writes and reads headers as Latin-1, and APIs mean UTF-8.
    headers |= {name: value.encode().decode("latin-1") for name, value in request.headers.items()}
    with ExitStack() as stack:
        body: bytes | IO[bytes] | None
        if isinstance(request.body, Path):
            body = stack.enter_context(request.body.open("rb"))
            if "content-length" not in given:
                headers["Content-Length"] = str(request.body.stat().st_size)
        else:
            body = request.body
        response = manager.urlopen(
            request.method,
            request.url,
            body=body,
            headers=headers,
            timeout=request.timeout,
            retries=False,
            redirect=False,
            preload_content=False,
        )
        stack.callback(response.release_conn)
        stack.callback(response.close)  # drops the connection only if the reply was not read to its end
        merged = {name.lower(): value for name, value in response.headers.itermerged()}
        if "set-cookie" in merged:  # a comma also stands inside one, in its date
            merged["set-cookie"] = "\n".join(response.headers.getlist("set-cookie"))
        received = {name: value.encode("latin-1").decode(errors="replace") for name, value in merged.items()}
        return HttpResponse(response.status, received, _read(response, peer))


def _read(response: BaseHTTPResponse, peer: str) -> bytes:
    chunks: list[bytes] = []
    size = 0
    while size + (response.length_remaining or 0) <= MAX_REPLY:
        if not (chunk := response.read(CHUNK)):
            return b"".join(chunks)
        chunks.append(chunk)
        size += len(chunk)
    message = f"The reply from {peer} is over the limit of {MAX_REPLY >> 20} MB. Ask for smaller pages."
    raise CallFailed(message).about("paging.size")


def _explain(error: BaseException, request: HttpRequest, peer: str) -> CallFailed:
    """Says what happened in our own words, since a library's may quote the URL or a header."""
    while isinstance(error, exceptions.HTTPError) and (
        inner := next((arg for arg in error.args if isinstance(arg, BaseException)), None)
    ):
        if isinstance(error, exceptions.DecodeError):
            break
        error = inner
    if request.proxy:
        peer += f" (through the proxy {origin(request.proxy)})"
    match error:
        case ssl.SSLCertVerificationError():
            return CallFailed(
                f"The TLS certificate of {peer} is not trusted: {error.verify_message.rstrip('.')}. "
                "Give its authority in request.caCert or SSL_CERT_FILE, or set request.verifyTls to false."
            ).about("request.caCert")
        case ssl.SSLError(reason=str(reason)) if re.search("ALERT_.*(CERTIFICATE|UNKNOWN_CA)", reason):
            fault = "refused the client certificate" if request.client_cert else "asks for a client certificate"
            message = f"{peer} {fault} ({reason}). Give one that it accepts in request.clientCert."
            return CallFailed(message).about("request.clientCert")
        case TimeoutError() | exceptions.TimeoutError():
            message = f"The call to {peer} timed out: no whole reply came in {round(request.timeout, 1):g} s."
            return CallFailed(message, passing=True).about("request.timeout")
        case socket.gaierror():
            cause = "failed: the host name could not be resolved"
        case ConnectionRefusedError():
            cause = "failed: the connection was refused"
        case ssl.SSLError():
            cause = f"failed in TLS ({getattr(error, 'reason', None) or 'the connection was dropped'})"
        case IncompleteRead() | exceptions.ProtocolError():
            cause = "failed: the reply was cut off"
        case exceptions.DecodeError():
            cause = "failed: the reply could not be decompressed"
        case ConnectionError():
            cause = "failed: the connection was dropped"
        case OSError():
            cause = f"failed: {error.strerror or error}"
        case ValueError():
            return CallFailed(f"The request to {peer} cannot be sent: its URL or a header is not valid.")
        case _:
            cause = "failed: the reply is not valid HTTP"
    return CallFailed(f"The call to {peer} {cause}.", passing=True)
