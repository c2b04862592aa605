"""A source's way to the rotated tokens of its grant. They belong to no source, so deleting one takes none from another.

Earlier releases kept them with each source. Those are read until the grant has tokens of its own.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from random import uniform

from pagewalk.auth.rotation import Grant
from pagewalk.backends.claims import claimed
from pagewalk.backends.ports import Stale, Write
from pagewalk.clock import Clock
from pagewalk.errors import Conflict
from pagewalk.expressions.placeholders import Values
from pagewalk.http.retry import Wait
from pagewalk.manifest.model import Manifest
from pagewalk.sources import grants, token_secrets
from pagewalk.sources import state as states
from pagewalk.sources.grants import GRANTS, HISTORIES, History
from pagewalk.sources.lock import SourceLock
from pagewalk.sources.state import State
from pagewalk.sources.token_secrets import Place, TokenSecrets

PATIENCE = 5  # seconds to wait for another source's login, before the run is parked for as long
BUSY = "Another source with the same refresh token is logging in."


def given_grant(manifest: Manifest, secrets: Mapping[str, str]) -> Grant | None:
    return manifest.auth.grant(Values(secrets=secrets)) if manifest.auth else None


class SecretTokenStore:
    def __init__(self, lock: SourceLock, given: Grant) -> None:
        self._lock, self._backend = lock, lock.backend
        self._secrets: TokenSecrets | None = None  # as last loaded
        item = self._backend.table.get(HISTORIES, lock.state.id)
        self._history = History.model_validate_json(item.doc) if item else _history_in(self._old_tokens(lock.state))
        self.grant = self._history.choose(given)
        self._has_joined = bool(item) and self._history.current == self.grant
        if not self._has_joined and (place := self._place()) and place.version:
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
        if (place := self._place()) is None:  # before any secret is written, so that a deletion can find it
            place = Place()
            with suppress(Stale):
                self._backend.table.write(Write(GRANTS, self.grant.key, place.model_dump_json(), expect=None))
        self._secrets = TokenSecrets(self._backend.secrets, self.grant.key, place)
        return self._secrets.newest or self._left_by_an_earlier_release()

    def store(self, values: dict[str, str]) -> None:
        assert self._secrets
        place = self._secrets.put(values)
        # Under the lease, and first, so that a worker which has lost it deletes nothing.
        self._lock.change(lambda state: [Write(GRANTS, self.grant.key, place.model_dump_json())])
        self._secrets.keep_only(place)
        if not self._has_joined:
            self._join()

    def _place(self) -> Place | None:
        item = self._backend.table.get(GRANTS, self.grant.key)
        return Place.model_validate_json(item.doc) if item else None

    def _join(self) -> None:
        """Only once the grant has tokens, so that a mistyped refresh token does not cost the one before it."""
        history = self._history.followed_by(self.grant)

        def note(state: State) -> list[Write]:
            state.token_secret = state.token_version = None
            return [Write(HISTORIES, state.id, history.model_dump_json())]

        self._lock.change(note)
        self._has_joined = True
        if self._history.current:
            token_secrets.delete(self._backend.secrets, self._lock.state.id)
            grants.drop_unused(self._backend)

    def _left_by_an_earlier_release(self) -> dict[str, str]:
        """The source's own, or else another's that began with the same token."""
        others, _ = states.from_items(self._backend.table.list(states.GROUP))
        found = map(self._old_tokens, [self._lock.state, *(state for state in others if state.token_version)])
        return next((tokens for tokens in found if _history_in(tokens).current == self.grant), {})

    def _old_tokens(self, state: State) -> dict[str, str]:
        place = Place(secret=state.token_secret, version=state.token_version)
        return TokenSecrets(self._backend.secrets, state.id, place).newest


def _history_in(old_tokens: dict[str, str]) -> History:
    return History(issuer=old_tokens.get("issuer", ""), originals=old_tokens.get("originals", "").split())
