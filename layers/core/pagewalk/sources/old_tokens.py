"""Earlier releases kept rotated tokens with each source. A grant inherits those secrets where they are."""

from contextlib import suppress
from typing import NamedTuple

from pagewalk.auth.rotation import Grant
from pagewalk.backends.ports import Backend, Stale, Write
from pagewalk.errors import PagewalkError, Unreadable
from pagewalk.sources import state as states
from pagewalk.sources.grants import GRANTS, HISTORIES, History, SavedGrant, given_to, history_in, saved_grant
from pagewalk.sources.state import State
from pagewalk.sources.token_secrets import Place, TokenSecrets


class OldTokens(NamedTuple):
    source_id: str
    place: Place
    issuer: str  # as Grant.issuer_as_written
    originals: list[str]
    renew_at: float

    def grant_like(self, given: Grant | None) -> Grant | None:
        """Their grant, if `given` is of their issuer."""
        if given and self.issuer in (given.issuer, given.issuer_as_written):
            return given._replace(original=self.originals[-1])
        return None


def old_tokens(backend: Backend, state: State) -> OldTokens | None:
    """None too once their grant has replaced them."""
    place = Place(secret=state.token_secret, version=state.token_version)
    tokens = TokenSecrets(backend.secrets, state.id, place).newest
    if "originals" not in tokens:
        return None
    return OldTokens(state.id, place, tokens["issuer"], tokens["originals"].split(), float(tokens["renewAt"]))


def save_grant(backend: Backend, grant: Grant, own: OldTokens | None = None) -> None:
    """Unless it is saved. Only then are the sources searched for its tokens. `own` are known to be this grant's."""
    while True:
        item = backend.table.get(GRANTS, grant.key)
        if saved_grant(item).has_tokens or (item and not own):
            return None
        found = [own, *_others(backend, grant)] if own else _others(backend, grant)
        saved, writes = SavedGrant(endpoint=grant.endpoint), []
        if old := max(found, key=lambda each: each.renew_at, default=None):
            saved = SavedGrant(**old.place.model_dump(), endpoint=grant.endpoint, inherited_from=old.source_id)
            noted = backend.table.get(HISTORIES, old.source_id)
            if not history_in(noted).originals:  # the next rotation takes them out of the secret
                history = History(issuer=grant.issuer, originals=old.originals, tried=history_in(noted).tried)
                expect = noted.revision if noted else None
                writes.append(Write(HISTORIES, old.source_id, history.model_dump_json(), expect=expect))
        with suppress(Stale):
            expect = item.revision if item else None
            return backend.table.write(Write(GRANTS, grant.key, saved.model_dump_json(), expect=expect), *writes)


def bequeath(backend: Backend, source_id: str) -> None:
    """Before a source is deleted, while its secrets can still tell its issuer: a sibling may not have run yet."""
    with suppress(PagewalkError):  # it is gone already, or is being deleted because it cannot be read
        if own := old_tokens(backend, states.load(backend.table, source_id)):
            grant = own.grant_like(given_to(backend, source_id)) or Grant(own.issuer, own.originals[-1])
            save_grant(backend, grant, own)


def _others(backend: Backend, grant: Grant) -> list[OldTokens]:
    found = []
    for state in states.from_items(backend.table.list(states.GROUP))[0]:
        with suppress(Unreadable):
            old = old_tokens(backend, state) if state.token_version and state.purge_at is None else None
            if old and old.originals[-1] == grant.original:
                theirs = old.grant_like(given_to(backend, state.id)) or old.grant_like(grant)
                if theirs and theirs.key == grant.key:
                    found.append(old)
    return found
