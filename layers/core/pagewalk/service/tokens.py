"""Where a preview or a draft keeps a refresh token that its login replaces."""

from collections.abc import Iterator
from contextlib import contextmanager

from pagewalk.auth.rotation import Grant, TokenStore
from pagewalk.backends.ports import Backend
from pagewalk.errors import Refused
from pagewalk.sources import grants
from pagewalk.sources.lock import locked
from pagewalk.sources.registry import SavedSource
from pagewalk.sources.token_store import SecretTokenStore


@contextmanager
def token_store(
    backend: Backend, grant: Grant | None, stored: SavedSource | None, deadline: float
) -> Iterator[TokenStore | None]:
    """Raises Conflict if a run holds the refresh token."""
    if grant is None:
        yield None
    elif stored is None or _replaces_its_grant(backend, stored, grant):
        raise Refused(
            "Save this source first, in the console or with `pagewalk import`: "
            "a call may replace its refresh token, which must be kept."
        )
    else:
        with locked(backend, stored.id, deadline) as lock:
            yield SecretTokenStore(lock, grant)


def _replaces_its_grant(backend: Backend, stored: SavedSource, grant: Grant) -> bool:
    """A login with another token would make that the source's own, and cost it the one that it was saved with."""
    saved = grants.given_to(backend, stored.id)
    history = grants.history_in(backend.table.get(grants.HISTORIES, stored.id))
    return saved is not None and history.choose(saved).key != history.choose(grant).key
