"""urllib3 connections with two additions: a deadline for the whole call, and the address guard."""

import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Self

from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection

from pagewalk.errors import CallFailed
from pagewalk.http.addresses import Network, permitted
from pagewalk.http.threads import in_thread


class CallSocket:
    """The socket of one call, which is cut when its time is up.

    A socket's own timeout starts again with every byte, so it never stops a reply that drips.
    """

    def __init__(self, seconds: float, allowed: Sequence[Network] | None) -> None:
        self._allowed = allowed
        self._end = time.monotonic() + seconds
        self._over = threading.Event()
        self._lock = threading.Lock()
        self._twin: socket.socket | None = None

    def __enter__(self) -> Self:
        self._entered = _current.set(self)
        in_thread(self._cut_when_late)
        return self

    def __exit__(self, *error: object) -> None:
        self._over.set()
        _current.reset(self._entered)
        with self._lock:
            if self._twin:
                self._twin.close()

    def left(self) -> float:
        """Seconds until the deadline. Raises TimeoutError after it."""
        if (seconds := self._end - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds

    def watch(self, descriptor: int) -> None:
        with self._lock:
            self.left()
            # A descriptor of our own stays valid when TLS takes the socket over, or urllib3 closes it.
            self._twin = self._twin or socket.socket(fileno=socket.dup(descriptor))

    def _cut_when_late(self) -> None:
        if self._over.wait(self._end - time.monotonic()):
            return
        with self._lock, suppress(OSError):
            if self._twin:
                self._twin.shutdown(socket.SHUT_RDWR)

    def resolve(self, host: str, port: int) -> list[str]:
        """The host's addresses that may be called."""
        # The resolver takes no time limit, and cannot be interrupted.
        lookup = in_thread(lambda: socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM))
        found = [str(entry[4][0]) for entry in lookup.result(self.left())]
        usable = [address for address in found if self._allowed is None or permitted(address, self._allowed)]
        if not usable:
            raise CallFailed(
                f"{host} is not a public address, and a deployed stack calls only those. "
                "To call it, add its range to the stack's allowed private ranges."
            )
        return usable

    def connect(self, host: str, port: int) -> socket.socket:
        """Resolves once and connects to an address that was checked, so DNS cannot change its answer in between."""
        usable = self.resolve(host, port)
        for tried, address in enumerate(usable[:-1]):
            with suppress(OSError):
                return socket.create_connection((address, port), self.left() / (len(usable) - tried))
        return socket.create_connection((usable[-1], port), self.left())


# urllib3 has no way to hand a value from a request to the connection that serves it.
_current: ContextVar[CallSocket] = ContextVar("line")


class _Connection(HTTPConnection):
    def _new_conn(self) -> socket.socket:
        call = _current.get()
        self.sock = sock = call.connect(self._dns_host, self.port)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.settimeout(call.left())
        call.watch(sock.fileno())
        return sock

    def request(self, *args: Any, **kwargs: Any) -> None:
        if self.sock:  # kept alive from an earlier call
            _current.get().watch(self.sock.fileno())
        super().request(*args, **kwargs)


class _TlsConnection(_Connection, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Connection


class _TlsPool(HTTPSConnectionPool):
    ConnectionCls = _TlsConnection

    def _validate_conn(self, conn: Any) -> None:
        """Connects without urllib3's warning on standard error: skipping TLS checks is the manifest's own choice."""
        if conn.is_closed:
            conn.connect()


POOLS = {"http": _Pool, "https": _TlsPool}
