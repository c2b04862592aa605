"""Provisioning files: many sources at once, matched by name."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from pydantic import ValidationError
from typing_extensions import TypedDict

from pagewalk.backends.ports import Backend
from pagewalk.errors import Problem, Refused
from pagewalk.expressions.json5 import parse
from pagewalk.manifest import checks
from pagewalk.problems import path_of, refuse, under
from pagewalk.service import parents, saving, secrets
from pagewalk.service.shown import some
from pagewalk.settings.named_values import in_url
from pagewalk.sources import registry
from pagewalk.sources.loading import MAX_FILE, read_sources
from pagewalk.sources.registry import SavedSource
from pagewalk.sources.source import Source, UnsavedSource

MAX_CHANGED = 20


class Imported(TypedDict):
    name: str
    id: str | None  # None for a source that a dry run would create
    outcome: saving.Outcome
    changed: list[str]  # of an updated source: the paths of the keys, and never their values
    missingSecrets: list[str]


def import_file(backend: Backend, data: bytes, dry_run: bool = False) -> list[Imported]:
    return import_sources(backend, parse(data, "The provisioning file", MAX_FILE), dry_run)


def import_sources(backend: Backend, value: Any, dry_run: bool = False) -> list[Imported]:
    """Checks every entry before it saves any. Saving one that is already so changes nothing, so it can be repeated."""
    entries = [saving.trimmed(backend.table, entry) for entry in read_sources(value)]
    find = parents.finder(backend.table, {unsaved.source.name: unsaved.source for unsaved in entries})
    given: dict[str, UnsavedSource] = {}
    imported: dict[str, Imported] = {}
    problems: list[Problem] = []
    for at, entry in enumerate(entries):
        name = entry.source.name
        if name in given:  # the two differed in the spaces around them
            problems.append(Problem(f"[{at}].name", "expected each name once in the file, found this one again"))
        stored = registry.find(backend.table, name)
        given[name] = _as_imported(entry, stored)
        try:
            imported[name] = _foreseen(stored, secrets.merge(backend, given[name], stored))
            parents.check_after(entry.source.schedule, find)
        except Refused as refusal:
            whose = f" (in the source {name!r})"
            problems += under(f"[{at}]", (Problem(path, text + whose) for path, text in refusal.problems))
    refuse(problems)
    for name in parents.parents_first(list(given), find):
        if name in given and not dry_run:
            saved = saving.put(backend, given[name])
            imported[name].update({"id": saved.stored.id, "outcome": saved.outcome})
    return list(imported.values())


def export(backend: Backend) -> list[dict[str, Any]]:
    """Every source by name, with no ids and no secrets, and its manifest as an object."""
    found = sorted((stored.source for stored in registry.every(backend.table)), key=lambda source: source.name)
    return [_as_exported(source) for source in found]


def export_warning(exported: list[dict[str, Any]], most: int | None = None) -> str | None:
    """Names the sources, or the first `most` of them, in which a credential is written out and so exported."""
    names = [repr(entry["name"]) for entry in exported if _holds_a_credential(entry)]
    if not names:
        return None
    return (
        f"This export holds what looks like a credential, written out in {some(names, most or len(names))}. "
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


def _as_imported(entry: UnsavedSource, stored: SavedSource | None) -> UnsavedSource:
    """A file that is deployed again must not start a source that someone has paused."""
    source = entry.source
    if stored and "enabled" not in source.model_fields_set:
        source = source.model_copy(update={"enabled": stored.source.enabled})
    return replace(entry, source=source, may_lack_secrets=True)


def _foreseen(stored: SavedSource | None, merged: secrets.Merged) -> Imported:
    result = Imported(name=merged.source.name, id=None, outcome="created", changed=[], missingSecrets=merged.missing)
    if stored:
        old = _as_exported(stored.source) | {"jsonApiSecrets": merged.before}
        new = _as_exported(merged.source) | {"jsonApiSecrets": merged.own}
        result["id"], result["changed"] = stored.id, list(islice(_differences(old, new), MAX_CHANGED))
        result["outcome"] = "unchanged" if saving.changes_nothing(stored, merged) else "updated"
    return result


def _differences(old: Any, new: Any, keys: tuple[str, ...] = ()) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new | old:
            yield from _differences(old.get(key), new.get(key), (*keys, key))
    elif json.dumps(old) != json.dumps(new):
        yield path_of(keys)


def _as_exported(source: Source) -> dict[str, Any]:
    return source.model_dump(mode="json") | {"jsonApiManifest": source.manifest_object}
