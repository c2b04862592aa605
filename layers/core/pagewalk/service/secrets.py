"""Which secrets a source has after a save. One that is not given again may go only where it has been going."""

from collections.abc import Collection
from dataclasses import dataclass

from pagewalk.backends.ports import Backend
from pagewalk.errors import Problem, Refused
from pagewalk.importers.catalog import AUTH_HEADER_SECRET
from pagewalk.settings.secrets import read_secrets
from pagewalk.settings.urls import origin_of_template
from pagewalk.sources.loading import check_secrets
from pagewalk.sources.registry import SavedSource
from pagewalk.sources.routes import secret_routes
from pagewalk.sources.source import Source, UnsavedSource


@dataclass(frozen=True, repr=False)  # a repr would show secrets
class Merged:
    source: Source  # with the stored secretsArn, if the save omits it and still needs it
    before: dict[str, str]  # what is stored now
    own: dict[str, str]  # what is to be stored
    external: dict[str, str]  # what secretsArn holds
    routes: dict[str, list[str]]  # where each may go from now on

    @property
    def missing(self) -> list[str]:
        return sorted(self.source.needed_secrets() - {*self.own, *self.external})


def merge(backend: Backend, unsaved: UnsavedSource, stored: SavedSource | None, forget: Collection[str] = ()) -> Merged:
    """Raises Refused if a secret is missing, or if one that is not given again would go somewhere new."""
    source = unsaved.source
    before = backend.secrets.get(stored.id, stored.secret_version) if stored and stored.secret_version else {}
    kept = {name: value for name, value in before.items() if name not in forget and name not in unsaved.secrets}
    old_arn, allowed = (stored.source.secrets_arn, stored.secret_routes) if stored else (None, {})
    if old_arn and not source.secrets_arn and source.needed_secrets() - {*kept, *unsaved.secrets}:
        source = source.model_copy(update={"secrets_arn": old_arn})
    external = backend.secrets.external(source.secrets_arn) if source.secrets_arn else {}
    if source.secrets_arn == old_arn:
        inherited = {*kept, *(name for name in external if name in allowed and name not in unsaved.secrets)}
    else:  # naming another secret gives its values anew
        kept = {name: value for name, value in kept.items() if name not in external}
        inherited = set(kept)
    own = read_secrets(kept | unsaved.secrets)  # together they may be past the limit
    if source.secrets_arn or not unsaved.may_lack_secrets:  # nothing would tell us when the user's own secret has them
        check_secrets(source, {*own, *external, *backend.unstored_secrets.get(source.name, ())})

    used = secret_routes(source)
    moved = {name: used.get(name, set()).difference(allowed.get(name, ())) for name in sorted(inherited)}
    if problems := [_moved(name, routes, name in own) for name, routes in moved.items() if routes]:
        raise Refused(problems)
    # A secret that is not in use keeps its bounds, or else waits for the API that it was given with.
    api = [origin_of_template(source.manifest.request.url)] if source.manifest.request else []
    idle = dict.fromkeys(unsaved.secrets, api) | {name: allowed.get(name, []) for name in inherited}
    return Merged(source, before, own, external, idle | {name: sorted(routes) for name, routes in used.items()})


def usable(backend: Backend, unsaved: UnsavedSource, stored: SavedSource | None) -> dict[str, str]:
    """The values that an unsaved source may be tried with."""
    merged = merge(backend, unsaved, stored)
    return backend.unstored_secrets.get(unsaved.source.name, {}) | merged.external | merged.own


def _moved(name: str, routes: set[str], own: bool) -> Problem:
    fix = "Give its value again" if own else "Give its value, or name another secret in secretsArn,"
    message = f"the stored secret {name} would now be sent to {max(routes, key=len)}. {fix} to allow that."
    return Problem(name if name == AUTH_HEADER_SECRET else f"jsonApiSecrets.{name}", message)
