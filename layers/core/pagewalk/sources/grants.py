"""Which grant each source logs in with. Sources that were given the same refresh token have the same one."""

from contextlib import suppress

from pydantic import BaseModel

from pagewalk.auth.rotation import Grant
from pagewalk.backends.ports import Backend, Write
from pagewalk.errors import PagewalkError
from pagewalk.expressions.placeholders import Values
from pagewalk.sources import registry, token_secrets
from pagewalk.sources.registry import SavedSource

GRANTS = "grant"  # a grant's key -> its token_secrets.Place
HISTORIES = "grants-of"  # a source's id -> its History
ORIGINALS_KEPT = 20


class History(BaseModel):
    """The given tokens of a source that have been used up, as fingerprints, oldest first."""

    issuer: str = ""
    originals: list[str] = []

    @property
    def current(self) -> Grant | None:
        return Grant(self.issuer, self.originals[-1]) if self.originals else None

    def choose(self, given: Grant) -> Grant:
        """Importing an earlier token again changes nothing, while one that the source has never had wins."""
        is_known = given.issuer == self.issuer and given.original in self.originals
        return Grant(self.issuer, self.originals[-1]) if is_known else given

    def followed_by(self, grant: Grant) -> "History":
        earlier = self.originals if grant.issuer == self.issuer else []  # never send one server's token to another
        originals = [*(each for each in earlier if each != grant.original), grant.original]
        return History(issuer=grant.issuer, originals=originals[-ORIGINALS_KEPT:])


def leave(backend: Backend, source_id: str) -> None:
    """For a source that is deleted."""
    backend.table.write(Write(HISTORIES, source_id, None))
    drop_unused(backend)


def drop_unused(backend: Backend) -> None:
    """Deletes the tokens that no source logs in with, or will at its first run."""
    unused = {item.key for item in backend.table.list(GRANTS)}  # first, so that it has none of a source saved later
    for item in backend.table.list(HISTORIES) if unused else ():
        if grant := History.model_validate_json(item.doc).current:
            unused.discard(grant.key)
    for stored in registry.every(backend.table) if unused else ():
        if grant := _given(backend, stored):
            unused.discard(grant.key)
    for key in unused:
        token_secrets.delete(backend.secrets, key)
        backend.table.write(Write(GRANTS, key, None))


def _given(backend: Backend, stored: SavedSource) -> Grant | None:
    if (auth := stored.source.manifest.auth) and auth.has_token:
        with suppress(PagewalkError):  # its secrets are missing, so it has been given nothing yet
            return auth.grant(Values(secrets=registry.secrets_of(backend, stored)))
    return None
