"""A token that is fetched once, shared by all threads, and renewed when it is old or refused."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pagewalk.clock import Clock
from pagewalk.errors import CallFailed
from pagewalk.expressions.placeholders import Values
from pagewalk.http.redact import TOKEN, Redactor

EARLY = 60  # seconds: a call may wait for its turn after its token was chosen


class LoggedOut(CallFailed):
    """The API has ended the session by other means than a 401."""


@dataclass(eq=False)
class Token:
    value: str = field(repr=False)  # changed only by TokenCache.revise
    renew_at: float = math.inf
    new: bool = True  # not one that an earlier run or another source has stored


def renewal_time(reply: Any, now: float) -> float:
    """Shortly before the reply's `expires_in`. Without one, a token serves until it is refused."""
    try:
        lifetime = float(reply["expires_in"])
    except (LookupError, TypeError, ValueError, OverflowError):
        return math.inf
    return before_the_end(now, lifetime) if 0 < lifetime < math.inf else math.inf


def before_the_end(now: float, lifetime: float) -> float:
    return now + lifetime - min(EARLY, lifetime / 4)


@dataclass(repr=False)
class Session:
    """What one source's logins leave to the next source."""

    token: Token | None = None
    redactor: Redactor | None = None  # the last source's, which knows every token so far
    refusal: str | None = None  # why a login failed for good
    refused: set[str] = field(default_factory=set)  # tokens, by the API
    has_worked: bool = False  # the API has accepted a token


class TokenCache:
    def __init__(self, issue: Callable[[Values], Token], clock: Clock, redactor: Redactor, session: Session) -> None:
        self._issue, self._clock, self._redactor, self._session = issue, clock, redactor, session
        self._lock = threading.Lock()
        self._revising = threading.Lock()  # a reply need not wait for another thread's login
        self._earlier_renewal = session.token if session.refused else None
        if session.redactor:
            redactor.learn_from(session.redactor)
        session.redactor = redactor

    def get(self, values: Values) -> tuple[Token, bool]:
        """The token, and whether it was fetched just now."""
        session = self._session
        with self._lock:
            if session.token and self._clock.now() < session.token.renew_at:
                return session.token, False
            if session.refusal:  # a wrong password, tried by each source or item, would lock the account
                raise CallFailed(session.refusal)
            try:
                token = self._issue(values)
            except CallFailed as failure:
                session.refusal = None if failure.passing else str(failure)
                raise
            self._redactor.add(TOKEN, token.value)
            session.token = token
            return token, token.new

    def revise(self, token: Token, change: Callable[[str], str]) -> None:
        """For a token that the API itself replaces, as it may a cookie."""
        with self._revising:
            token.value = change(token.value)

    def reject(self, token: Token) -> None:
        """Threads that were refused together cause one renewal."""
        with self._lock:
            if self._session.token is token:
                self._session.token = None
                self._session.refused.add(token.value)

    def accept(self) -> None:
        self._session.has_worked = True

    def is_hopeless(self, token: Token) -> bool:
        """An earlier source logged in twice, and no call has worked yet. Some logins answer a wrong password so."""
        return token is self._earlier_renewal and not self._session.has_worked
