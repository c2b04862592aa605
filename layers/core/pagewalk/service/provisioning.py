"""Provisioning files: many sources at once, matched by name."""

from typing import Any

from pydantic import ValidationError
from typing_extensions import TypedDict

from pagewalk.backends.ports import Backend
from pagewalk.errors import Problem, Refused
from pagewalk.expressions.json5 import parse
from pagewalk.manifest import checks
from pagewalk.service import parents, saving, secrets
from pagewalk.settings.named_values import in_url
from pagewalk.sources import registry
from pagewalk.sources.loading import read_sources
from pagewalk.sources.source import Source, UnsavedSource

MAX_BYTES = 32 * 2**20


class Imported(TypedDict):
    name: str
    id: str
    outcome: saving.Outcome


def import_file(backend: Backend, data: bytes) -> list[Imported]:
    """Checks every entry before it saves any. Saving one that is already so changes nothing, so it can be repeated."""
    given = {unsaved.source.name: unsaved for unsaved in read_sources(parse(data, "The provisioning file", MAX_BYTES))}
    find = parents.finder(backend.table, {name: unsaved.source for name, unsaved in given.items()})
    if problems := [
        found for at, unsaved in enumerate(given.values()) for found in _problems(backend, at, unsaved, find)
    ]:
        raise Refused(problems)
    order = parents.parents_first(list(given), find)
    saved = {name: saving.put(backend, given[name]) for name in order if name in given}
    return [Imported(name=name, id=saved[name].stored.id, outcome=saved[name].outcome) for name in given]


def export(backend: Backend) -> list[dict[str, Any]]:
    """Every source by name, with no ids and no secrets, and its manifest as an object."""
    found = sorted((stored.source for stored in registry.every(backend.table)), key=lambda source: source.name)
    return [source.model_dump(mode="json") | {"jsonApiManifest": source.manifest_object} for source in found]


def export_warning(exported: list[dict[str, Any]], most: int | None = None) -> str | None:
    """Names the sources, or the first `most` of them, in which a credential is written out and so exported."""
    names = [repr(entry["name"]) for entry in exported if _holds_a_credential(entry)]
    if not names:
        return None
    others = f" and {len(names) - most} more" if most and len(names) > most else ""
    return (
        f"This export holds what looks like a credential, written out in {', '.join(names[:most])}{others}. "
        "Write each as {secret:NAME} before you share the file: `pagewalk check` shows where they are."
    )


def _holds_a_credential(entry: dict[str, Any]) -> bool:
    try:
        source = Source.model_validate(entry)
        manifest = source.manifest
    except ValidationError:  # a newer release saved it, which must not stop the export
        return False
    urls = [url for destination in source.destinations for url in destination.urls()]
    in_destinations = checks.written_among(named for url in urls for named in in_url("url", url))
    return any(checks.written_credentials(manifest)) or any(in_destinations)


def _problems(backend: Backend, index: int, unsaved: UnsavedSource, find: parents.Find) -> list[Problem]:
    name = unsaved.source.name
    try:
        secrets.merge(backend, unsaved, registry.find(backend.table, name))
        parents.check_after(unsaved.source, find)
    except Refused as refusal:
        return [
            Problem(f"[{index}].{path}".rstrip("."), f"{text} (in the source {name!r})")
            for path, text in refusal.problems
        ]
    return []
