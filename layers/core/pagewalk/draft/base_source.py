"""The source that a draft is made for. It may be half-written, so each part is read only when it is needed."""

from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import ValidationError

from pagewalk.backends.ports import Backend
from pagewalk.errors import Refused
from pagewalk.expressions.json5 import check_plain, parse_member
from pagewalk.manifest.loading import MAX_MANIFEST
from pagewalk.manifest.model import Budget
from pagewalk.problems import kind_of, problems_in, under
from pagewalk.settings.base import read_as
from pagewalk.settings.secrets import read_secrets
from pagewalk.sources import registry
from pagewalk.sources.project import is_whole_source
from pagewalk.sources.registry import SavedSource

Json = dict[str, Any]


class BaseSource(NamedTuple):
    name: str  # empty until it has one
    manifest: Json  # as it is written
    budget: Json
    typed: dict[str, str]  # the secrets that came with it
    forget: set[str]  # the stored ones that it gives as null
    secrets_arn: str | None
    stored: SavedSource | None
    destinations: Any

    @property
    def auth(self) -> Json | None:
        return None if self.part("auth").get("type", "none") == "none" else self.part("auth")

    def part(self, key: str) -> Json:
        """A member of the manifest that should be an object."""
        return value if isinstance(value := self.manifest.get(key), dict) else {}


def read(backend: Backend, given: Json) -> BaseSource:
    """Refuses only what would otherwise be lost or overdrawn: a manifest or a budget that cannot be read."""
    is_bare = not is_whole_source(given) and "request" in given
    source: Json = {"jsonApiManifest": given} if is_bare else given
    manifest = _manifest(source.get("jsonApiManifest"))
    try:
        read_as(Budget, budget := manifest.get("budget") or {})
    except ValidationError as error:
        raise Refused(under("source.jsonApiManifest.budget", problems_in(error))) from None
    secrets = source.get("jsonApiSecrets")
    typed: dict[str, str] = {}
    with suppress(Refused):  # they are then missing, which a note says
        typed = read_secrets(secrets)
    source_id = _text(source.get("id"))
    return BaseSource(
        name=_text(source.get("name")) or _text(manifest.get("name")),
        manifest=manifest,
        budget=budget,
        typed=typed,
        forget={name for name, value in secrets.items() if value is None} if isinstance(secrets, dict) else set(),
        secrets_arn=_text(source.get("secretsArn")) or None,
        stored=registry.get(backend.table, source_id) if source_id else None,
        destinations=source.get("destinations"),
    )


def _manifest(sent: Any) -> Json:
    try:
        value = (parse_member(sent) if _text(sent) else None) if isinstance(sent, str) else sent
        if not isinstance(value, dict | None):
            raise Refused(f"expected an object, or text that holds one, found {kind_of(value)}")
        check_plain(value, "manifest", MAX_MANIFEST)
    except Refused as refusal:
        raise Refused(under("source.jsonApiManifest", refusal.problems)) from None
    return value or {}


def _text(value: Any) -> str:
    return value if isinstance(value, str) and value.strip() else ""
