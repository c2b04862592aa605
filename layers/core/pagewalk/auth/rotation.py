"""Refresh tokens that the server replaces on each use. Losing the newest one locks the source out."""

import hashlib
import json
from typing import Protocol

from pagewalk.auth.tokens import Token

ORIGINALS_KEPT = 20


class TokenStore(Protocol):
    """One source's rotated tokens, in the secret store."""

    def load(self) -> dict[str, str]: ...

    def store(self, values: dict[str, str], /) -> None: ...


class Rotation:
    """Decides between the refresh token that the user gave and the one that has since replaced it.

    The store remembers which given tokens were used up, so importing one of those again changes nothing, while
    one never seen before wins. It also keeps the access token: a source that runs every two minutes would
    otherwise rotate each time, and exhaust the secret store's quota of versions.
    """

    def __init__(self, store: TokenStore | None, given: str, issuer: object, scope: object) -> None:
        self._store = store
        self._identity = {"issuer": _fingerprint(issuer), "scope": _fingerprint(scope)}
        kept = store.load() if store else {}
        if kept.get("issuer") != self._identity["issuer"]:
            kept = {}  # never send one server's token to another
        self._originals = kept.get("originals", "").split()
        self._unsaved: dict[str, str] | None = None
        self._access: Token | None = None
        if _fingerprint(given) in self._originals:
            self.refresh_token = kept["refreshToken"]
            if kept["accessToken"] and kept["scope"] == self._identity["scope"]:
                self._access = Token(kept["accessToken"], float(kept["renewAt"]), new=False)
        else:
            self.refresh_token = given
            self._originals.append(_fingerprint(given))

    def take_access_token(self, now: float) -> Token | None:
        """The access token that an earlier run left, once, if it is still good."""
        token, self._access = self._access, None
        return token if token and now < token.renew_at else None

    def rotate(self, refresh_token: str, access: Token) -> None:
        if refresh_token != self.refresh_token:
            self.refresh_token = refresh_token
            self._unsaved = {
                **self._identity,
                "originals": " ".join(self._originals[-ORIGINALS_KEPT:]),
                "refreshToken": refresh_token,
                "accessToken": access.value,
                "renewAt": str(access.renew_at),
            }
            self.save()

    def save(self) -> None:
        """Stores a rotation that is not stored yet."""
        if self._store and self._unsaved:
            self._store.store(self._unsaved)
        self._unsaved = None


def _fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
