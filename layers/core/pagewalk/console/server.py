"""The local server: the console's files, download links, and the REST API for those who have the key."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from hmac import compare_digest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from shutil import copyfileobj
from socketserver import TCPServer
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from pagewalk.api import bodies
from pagewalk.api.failures import Failure
from pagewalk.api.protocol import BASE
from pagewalk.backends.local.blobs import FolderBlobs
from pagewalk.console.upstream import SENT_HEADERS, Call, LocalApi, StackApi, json_reply
from pagewalk.errors import PagewalkError
from pagewalk.http.wire import HttpResponse
from pagewalk.run.upload import MAX_FILE
from pagewalk.service.faults import describe

STATIC = Path(__file__).parent / "static"
CONTENT_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
MAX_BODY = MAX_FILE + bodies.MAX_BYTES  # the largest file, with room for its multipart wrapping
SAFE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Rejected(Exception):
    """A request that goes no further."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port: int, key: str, upstream: LocalApi | StackApi) -> None:
        try:
            super().__init__(("127.0.0.1", port), Handler)
        except OSError as error:
            raise PagewalkError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
            ) from None
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.key = key
        self.upstream = upstream

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer would look the address up in DNS, which can take seconds

    def handle_error(self, request: Any, client_address: Any) -> None:
        if (error := sys.exception()) and not isinstance(error, ConnectionError):
            print(describe(error), file=sys.stderr)


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60

    def serve(self) -> None:
        path, _, query = self.path.partition("?")
        path = unquote(path)
        try:
            self._check_site()
            if path == BASE or path.startswith(f"{BASE}/"):
                self._send(self._call(path, query))
            elif self.command not in ("GET", "HEAD") or self.headers["Content-Length"] not in (None, "0"):
                raise Rejected(404, f"There is no such route. The API is under {BASE}.")
            elif path.startswith("/download/"):
                self._download(path.removeprefix("/download/"))
            else:
                self._send(_static(path))
        except Rejected as rejected:
            self.send_error(rejected.status, str(rejected))

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_PATCH = do_OPTIONS = serve

    def _check_site(self) -> None:
        """Another site can make a browser send requests here, by this address or by a name of its own."""
        host = (self.headers["Host"] or "").lower()
        if host.partition(":")[0] not in ("127.0.0.1", "localhost"):
            raise Rejected(403, "This server answers only as 127.0.0.1 or localhost.")
        if self.headers["Origin"] not in (None, f"http://{host}"):
            raise Rejected(403, "This server does not take calls from other sites.")

    def _call(self, path: str, query: str) -> HttpResponse:
        if not compare_digest(self.headers.get("Key", "").encode(), self.server.key.encode()):
            raise Rejected(401, "Send the header `Key`, with PAGEWALK_KEY or the key that `pagewalk serve` printed.")
        if {".", ".."} & set(path.split("/")):  # a signed call must stay under the base path
            raise Rejected(404, "There is no such route.")
        headers = {name: self.headers[name] for name in SENT_HEADERS if name in self.headers}
        return self.server.upstream.answer(Call(self.command, path, dict(parse_qsl(query)), headers, self._body()))

    def _body(self) -> bytes:
        if "Transfer-Encoding" in self.headers:
            return self._chunked_body()
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or len(length) > 18:
            raise Rejected(400, "Content-Length is not a number.")
        return self._read(int(length), MAX_BODY)

    def _chunked_body(self) -> bytes:
        """Java's clients, which Dumont's users have, send a body so."""
        body = bytearray()
        try:
            while size := int(self.rfile.readline(1024).partition(b";")[0], 16):
                body += self._read(size, MAX_BODY - len(body))
                self.rfile.readline(2)
        except ValueError:
            raise Rejected(400, "The chunked body is malformed.") from None
        while self.rfile.readline(1024).strip():  # trailers
            pass
        return bytes(body)

    def _read(self, size: int, room: int) -> bytes:
        if not 0 <= size <= room:
            raise Rejected(413, f"The body is larger than the limit of {MAX_FILE // 2**20} MB.")
        if len(data := self.rfile.read(size)) < size:
            raise Rejected(400, "The body was cut off.")
        return data

    def _download(self, token: str) -> None:
        """The token is the permission: a browser that follows a link cannot send the key."""
        upstream = self.server.upstream
        blobs = upstream.backend.blobs if isinstance(upstream, LocalApi) else None
        link = blobs.follow(token) if isinstance(blobs, FolderBlobs) else None
        if link is None or not link.file.exists():
            raise Rejected(404, "This link has expired. Ask for the download again.")
        with link.file.open("rb") as file:
            disposition = f"attachment; filename*=UTF-8''{quote(link.filename)}"
            headers = {"Content-Type": "application/octet-stream", "Content-Disposition": disposition}
            self._begin(200, headers, link.file.stat().st_size)
            if self.command != "HEAD":
                copyfileobj(file, self.wfile)

    def _send(self, reply: HttpResponse) -> None:
        self._begin(reply.status, reply.headers, len(reply.body))
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    def _begin(self, status: int, headers: Mapping[str, str], length: int) -> None:
        self.send_response_only(status)
        for name, value in {**headers, **SAFE_HEADERS, "Content-Length": str(length)}.items():
            self.send_header(name, value)
        self.end_headers()

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """Also answers what http.server itself turns away. The body may be unread, so the connection ends."""
        reply = json_reply(405 if code == 501 else code, Failure(message=message or "Bad request.", problems=[]))
        self._send(HttpResponse(reply.status, {**reply.headers, "Connection": "close"}, reply.body))
        # Closing on unread data would reset the connection before the client had read the answer.
        with suppress(OSError):
            self.connection.settimeout(0.5)
            for _ in range(MAX_BODY // 2**16):
                if not self.rfile.read(2**16):
                    break

    def log_message(self, format: str, *args: Any) -> None:
        """Addresses hold download tokens, so none is logged."""


def _static(path: str) -> HttpResponse:
    known = {
        f"/{file.relative_to(STATIC).as_posix()}": file for file in STATIC.rglob("*") if file.suffix in CONTENT_TYPES
    }
    if not (file := known.get("/index.html" if path == "/" else path)):
        raise Rejected(404, f"There is no such page. The console is at /, and the API under {BASE}.")
    return HttpResponse(200, {"Content-Type": f"{CONTENT_TYPES[file.suffix]}; charset=utf-8"}, file.read_bytes())
