"""One HTTP exchange, as values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

MAX_REPLY = 128 * 2**20


@dataclass(frozen=True, repr=False)  # a repr would show secrets
class HttpRequest:
    method: str
    url: str
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | Path | None = None  # a file is streamed
    timeout: float = 120
    proxy: str | None = None
    verify_tls: bool = True
    client_cert: str | None = None  # PEM, with its key
    ca_cert: str | None = None
    irreplaceable: bool = False  # it spends a one-time token, so its reply is waited for even after a cancel


@dataclass(frozen=True, repr=False)
class HttpResponse:
    status: int
    headers: Mapping[str, str]  # names in lower case; a repeated header is joined with ", ", Set-Cookie with "\n"
    body: bytes


class Transport(Protocol):
    def send(self, request: HttpRequest) -> HttpResponse:
        """Makes exactly one request: no retry, no redirect. Raises CallFailed if no whole reply came."""
