"""The sources that FILE|NAME stands for, as a target takes them."""

import os
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pagewalk.errors import NotFound, Refused
from pagewalk.problems import nearest, refuse
from pagewalk.service import parents
from pagewalk.sources import variables
from pagewalk.sources.loading import holds_several, read_sources
from pagewalk.sources.project import is_project, is_whole_source
from pagewalk.sources.source import Source, UnsavedSource
from pagewalk.targets import Json, Tell, reading
from pagewalk.targets.secrets import Giving


class Settings:
    """What a file holds, with its {env:NAME} filled in. `default_name` is for a data-fair config."""

    def __init__(self, value: Any, default_name: str | None = None) -> None:
        self.value, self._filled = variables.fill(value, os.environ)
        self._default_name = default_name
        self.has_several = holds_several(value)

    @cached_property
    def checked(self) -> list[UnsavedSource]:
        """In the file's order. Refuses a bad entry or a cycle."""
        entries = read_sources(self.value, self._default_name)
        refuse(list(variables.credentials(self._filled, [entry.source for entry in entries])))
        by_name = {entry.source.name: entry.source for entry in entries}
        parents.parents_first(list(by_name), by_name.get)
        return entries

    def entries(self, tell: Tell) -> list[UnsavedSource]:
        """As `checked`, and tells their author what there is to know."""
        if is_project(self.value):
            by_name = {entry.source.name: entry.source for entry in self.checked}
            for name, source in by_name.items():
                for parent in sorted(source.parents - by_name.keys()):
                    tell(f"Warning: {name} follows {parent}, which is not in this file, and so does not run with it.")
        for note in (note for entry in self.checked for note in entry.notes):
            tell(f"Note: {note}")
        return self.checked


def in_file(path: Path) -> Settings:
    return Settings(reading.read_settings(path), path.stem)


def named(file_or_name: str) -> Settings | str:
    """A file's settings if there is such a file, or else the name of a saved source."""
    return in_file(Path(file_or_name)) if reading.is_file(file_or_name) else file_or_name


def picked(entries: Sequence[UnsavedSource], only: Collection[str]) -> list[UnsavedSource]:
    """All of them, if none is named."""
    names = [entry.source.name for entry in entries]
    for name in only:
        if name not in names:
            advice = f"Did you mean {near}?" if (near := nearest(name, names)) else f"It has {', '.join(names[:20])}."
            raise Refused(f"The file has no source named {name!r}. {advice}")
    return [entry for entry in entries if not only or entry.source.name in only]


def one(giving: Giving, what: Settings | str, only: Collection[str] = ()) -> Json:
    """One source with the secrets that are to be stored, and with its `id` if it is saved."""
    if isinstance(what, str):
        if not (stored := giving.target.find(what)):
            raise NotFound(f"There is no file or source named {what!r}. `pagewalk sources` lists the sources.")
        if set(only) - {what}:
            raise Refused(f"--only picks among the sources of a file, and {what} is a saved source.")
        (entry,) = giving.to([UnsavedSource(source_in(stored))])
        return stored | {"jsonApiSecrets": entry.secrets}
    entries = what.entries(giving.tell)
    if len(chosen := picked(entries, only)) != 1:
        raise Refused(f"The file holds {len(chosen)} sources. Pick one with --only NAME.")
    (entry,) = giving.to(chosen, entries)
    source = as_sent(entry)
    if stored := giving.target.find(entry.source.name):
        if not (what.has_several or is_whole_source(what.value)):
            # A manifest or a config is only part of a source: what it does not state, such as the schedule, stays.
            stated = entry.source.model_dump(mode="json", by_alias=True, exclude_unset=True)
            source = stored | {key: given for key, given in stated.items() if given or given is False}
            source["jsonApiSecrets"] = entry.secrets
            source["trustEnd"] = False  # a catalog URL's, which the manifest replaces
        source["id"] = stored["id"]
    return source


def source_in(view: Json) -> Source:
    return Source.model_validate({key: view[key] for key in Source.known_keys() if key in view})


def as_sent(entry: UnsavedSource) -> Json:
    unstated = {"enabled"} - entry.source.model_fields_set
    return entry.source.model_dump(mode="json", by_alias=True, exclude=unstated) | {"jsonApiSecrets": entry.secrets}


def changed_keys(imported: Json) -> str:
    return ", ".join(path.removeprefix("jsonApiManifest.") for path in imported["changed"])
