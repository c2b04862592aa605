"""Refresh tokens that the server replaces on each use. Losing the newest one locks out every source that shares it."""

import hashlib
import json
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple, Protocol

from pagewalk.auth.tokens import Token
from pagewalk.clock import Clock
from pagewalk.expressions.placeholders import Values
from pagewalk.http.requests import fill_url


class Grant(NamedTuple):
    """A refresh token that the user gave, and so all that have replaced it. The members are fingerprints."""

    issuer: str  # the token URL and the client's id
    original: str
    endpoint: str = ""  # the token URL alone, which can mostly be known without a source's secrets
    issuer_as_written: str = ""  # what earlier releases stored: the client's id was not filled in

    @property
    def key(self) -> str:
        return fingerprint([self.issuer, self.original])


class TokenStore(Protocol):
    """One grant's newest tokens, in the secret store."""

    grant: Grant

    def claim(self, clock: Clock, /) -> AbstractContextManager[None]:
        """For one worker at a time, which alone may load and store. May raise Wait."""

    def load(self) -> dict[str, str]: ...

    def store(self, values: dict[str, str], /) -> None: ...


class Rotation:
    """The newest refresh token of a grant, whichever source was given it by the server.

    The access token is kept with it: a source that runs every two minutes would otherwise rotate each time, and exhaust
    the secret store's quota of versions.
    """

    def __init__(self, store: TokenStore, given: str, scope: object) -> None:
        self._store, self._given, self._scope = store, given, fingerprint(scope)
        self._kept: dict[str, str] = {}
        self._is_unsaved = False

    @contextmanager
    def turn(self, clock: Clock) -> Iterator[None]:
        """Around a login. A server may answer a token that is sent twice by revoking the whole grant."""
        with self._store.claim(clock):
            stored = self._store.load()
            if self._is_unsaved:
                self._save()
            else:
                self._kept = stored
            yield

    @property
    def refresh_token(self) -> str:
        return self._kept.get("refreshToken", self._given)

    def access_token(self, now: float, refused: Collection[str]) -> Token | None:
        """The one that an earlier run or another source left, if it may still be good."""
        value = self._kept.get("accessToken")
        if not value or value in refused or self._kept["scope"] != self._scope:
            return None
        token = Token(value, float(self._kept["renewAt"]), new=False)
        return token if now < token.renew_at else None

    def rotate(self, refresh_token: str, access: Token) -> None:
        if refresh_token != self.refresh_token:
            self._kept = {
                "refreshToken": refresh_token,
                "accessToken": access.value,
                "renewAt": str(access.renew_at),
                "scope": self._scope,
            }
            self._is_unsaved = True
            self._save()

    def _save(self) -> None:
        self._store.store(self._kept)
        self._is_unsaved = False


def endpoint_of(token_url: str, values: Values) -> str:
    return fingerprint(fill_url(token_url, values))


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
