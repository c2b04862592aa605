"""A source's way to the rotated tokens of its grant, which belong to no source."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from random import uniform

from pagewalk.auth.rotation import Grant
from pagewalk.backends.claims import claimed
from pagewalk.backends.ports import Write
from pagewalk.clock import Clock
from pagewalk.errors import Conflict
from pagewalk.http.retry import Wait
from pagewalk.sources import grants
from pagewalk.sources.grants import GRANTS, HISTORIES, History, SavedGrant, history_in, saved_grant
from pagewalk.sources.lock import SourceLock
from pagewalk.sources.old_tokens import old_tokens, save_grant
from pagewalk.sources.token_secrets import TokenSecrets

PATIENCE = 5  # seconds to wait for another source's login, before the run is parked for as long
BUSY = "Another source with the same refresh token is logging in."


class SecretTokenStore:
    def __init__(self, lock: SourceLock, given: Grant) -> None:
        self._lock, self._backend = lock, lock.backend
        self._loaded: tuple[SavedGrant, TokenSecrets] | None = None
        # Before the history is read: a sibling that inherits them writes that, and then replaces them.
        own = None if self._noted_history().originals else old_tokens(self._backend, lock.state)
        self._history = history = self._noted_history()
        if own and (grant := own.grant_like(given)):
            history = History(issuer=grant.issuer, originals=own.originals)
            save_grant(self._backend, grant, own)
        self.grant = history.choose(given)
        self._note(history.model_copy(update={"tried": self.grant.key}))  # first, so that no deletion drops the grant
        save_grant(self._backend, self.grant)
        if self._history.current != self.grant.key and self._saved().has_tokens:
            self._join()  # it may be handed a token, and so never log in

    @contextmanager
    def claim(self, clock: Clock) -> Iterator[None]:
        give_up_at = clock.now() + PATIENCE
        with ExitStack() as stack:
            while True:
                lease = self._lock.refresh().lease  # a worker that has lost it must not spend a one-time token
                assert lease
                with suppress(Conflict):
                    stack.enter_context(claimed(self._backend, self.grant.key, lease, BUSY))
                    break
                if clock.now() >= give_up_at:
                    raise Wait(clock.now() + PATIENCE, BUSY)
                clock.wait(uniform(0.1, 0.4), BUSY)
            yield

    def load(self) -> dict[str, str]:
        saved = self._saved()
        secrets = TokenSecrets(self._backend.secrets, saved.inherited_from or self.grant.key, saved)
        self._loaded = saved, secrets
        return secrets.newest

    def store(self, values: dict[str, str]) -> None:
        assert self._loaded
        saved, secrets = self._loaded
        place = secrets.put(values)
        saved = saved.model_copy(update={**place.model_dump(), "endpoint": self.grant.endpoint})
        # Under the lease, and first, so that a worker which has lost it deletes nothing.
        self._lock.change(lambda state: [Write(GRANTS, self.grant.key, saved.model_dump_json())])
        secrets.keep_only(place)
        if self._history.current != self.grant.key:
            self._join()

    def _saved(self) -> SavedGrant:
        return saved_grant(self._backend.table.get(GRANTS, self.grant.key))

    def _noted_history(self) -> History:
        return history_in(self._backend.table.get(HISTORIES, self._lock.state.id))

    def _note(self, history: History) -> None:
        if history != self._history:
            self._lock.change(lambda state: [Write(HISTORIES, state.id, history.model_dump_json())])
            self._history = history

    def _join(self) -> None:
        """Only once the grant has tokens, so that a mistyped refresh token does not cost the one before it."""
        had_another = self._history.current
        self._note(self._history.followed_by(self.grant))
        if had_another:
            grants.drop_unused(self._backend)
