"""Which grant each source logs in with. Sources that were given the same refresh token have the same one."""

from collections.abc import Mapping
from contextlib import suppress

from pydantic import BaseModel

from pagewalk.auth.base import Auth
from pagewalk.auth.rotation import Grant, endpoint_of
from pagewalk.backends.ports import Backend, Item, Stale, Write
from pagewalk.errors import CallFailed, PagewalkError
from pagewalk.expressions.placeholders import Values
from pagewalk.sources import registry, token_secrets
from pagewalk.sources.token_secrets import Place, TokenSecrets

GRANTS = "grant"  # a grant's key -> its SavedGrant
HISTORIES = "grants-of"  # a source's id -> its History
ORIGINALS_KEPT = 20


class SavedGrant(Place):
    endpoint: str = ""  # blank if it is not known
    inherited_from: str = ""  # a source's id, if the tokens are in the secrets that an earlier release made for it

    @property
    def has_tokens(self) -> bool:
        return bool(self.version or self.inherited_from)


class History(BaseModel):
    """The given tokens of a source that have been used up, as fingerprints, oldest first."""

    issuer: str = ""
    originals: list[str] = []
    tried: str = ""  # the key of the grant that it last set out to log in with, which may have no tokens

    @property
    def current(self) -> str | None:
        """The key of the last grant that had tokens for it."""
        return Grant(self.issuer, self.originals[-1]).key if self.originals else None

    def choose(self, given: Grant) -> Grant:
        """Importing an earlier token again changes nothing, while one that the source has never had wins."""
        is_known = given.issuer == self.issuer and given.original in self.originals
        return given._replace(original=self.originals[-1]) if is_known else given

    def followed_by(self, grant: Grant) -> "History":
        earlier = self.originals if grant.issuer == self.issuer else []  # never send one server's token to another
        originals = [*(each for each in earlier if each != grant.original), grant.original]
        return History(issuer=grant.issuer, originals=originals[-ORIGINALS_KEPT:], tried=grant.key)


def given_grant(auth: Auth | None, secrets: Mapping[str, str]) -> Grant | None:
    return auth.grant(Values(secrets=secrets)) if auth else None


def given_to(backend: Backend, source_id: str) -> Grant | None:
    """The one that the source was saved with."""
    with suppress(PagewalkError, ValueError):  # a secret cannot be had, or a newer release saved it
        stored = registry.get(backend.table, source_id)
        return given_grant(stored.source.auth, registry.secrets_of(backend, stored))
    return None


def saved_grant(item: Item | None) -> SavedGrant:
    return SavedGrant.model_validate_json(item.doc) if item else SavedGrant()


def history_in(item: Item | None) -> History:
    return History.model_validate_json(item.doc) if item else History()


def leave(backend: Backend, source_id: str) -> None:
    """For a source that is deleted."""
    backend.table.write(Write(HISTORIES, source_id, None))
    if not _heirs(backend, source_id):
        token_secrets.delete(backend.secrets, source_id)
    drop_unused(backend)


def drop_unused(backend: Backend) -> None:
    """Deletes the tokens that no source logs in with, or may at its next run."""
    items = list(backend.table.list(GRANTS))  # first: a source notes a grant in its history before the grant is saved
    histories = {item.key: history_in(item) for item in backend.table.list(HISTORIES)} if items else {}
    in_use = {key for history in histories.values() for key in (history.current, history.tried)}
    for item in items:
        if item.key in in_use:
            continue
        saved = saved_grant(item)
        owner = saved.inherited_from or item.key
        if saved.has_tokens or TokenSecrets(backend.secrets, owner, saved).newest:  # a worker may not have noted them
            sources = backend.table.list(registry.GROUP)
            if any(_may_use(backend, each, histories.get(each.key, History()), item) for each in sources):
                continue
            if _heirs(backend, owner) <= {item.key}:  # a mistyped client id makes a second one
                token_secrets.delete(backend.secrets, owner)
        with suppress(Stale):
            backend.table.write(Write(GRANTS, item.key, None, expect=item.revision))


def _heirs(backend: Backend, source_id: str) -> set[str]:
    return {item.key for item in backend.table.list(GRANTS) if saved_grant(item).inherited_from == source_id}


def _may_use(backend: Backend, source: Item, history: History, grant: Item) -> bool:
    """True when in doubt: to lose a live token is far worse than to keep a dead one."""
    try:
        stored = registry.from_item(source)
        if not (auth := stored.source.auth) or not auth.has_grant:
            return False
        with suppress(CallFailed):  # its URL has a secret in it
            if saved_grant(grant).endpoint not in ("", endpoint_of(auth.login_url or "", Values())):
                return False
        given = given_grant(auth, registry.secrets_of(backend, stored))
    except Exception:  # a newer release saved it, its secrets come with each command, or their store has failed
        return True
    return given is not None and history.choose(given).key == grant.key
