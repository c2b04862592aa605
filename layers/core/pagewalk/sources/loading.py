"""From what a user wrote to checked sources. Each function gives its result, or raises Refused with every problem.

A problem's path starts at the value that was given: `request.url` in a manifest, `jsonApiManifest.request.url` in a
source, `[2].jsonApiManifest.request.url` in a provisioning file, `sources[2].request.url` in a project.
"""

import contextlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from pydantic import ValidationError

from pagewalk.errors import Problem, Refused
from pagewalk.expressions.json5 import check_plain, parse_member
from pagewalk.expressions.placeholders import secret_names
from pagewalk.importers.catalog import AUTH_HEADER_SECRET
from pagewalk.manifest import checks
from pagewalk.manifest.loading import MAX_MANIFEST, read_manifest
from pagewalk.problems import MAX_PROBLEMS, kind_of, nearest, problems_in, quoted, refuse, slip_for, under
from pagewalk.settings.base import read_as
from pagewalk.settings.secrets import read_secrets
from pagewalk.sources import variables
from pagewalk.sources.project import Project, is_project
from pagewalk.sources.source import Source, UnsavedSource

MAX_FILE = 32 * 2**20

_SOURCE_KEYS = ("jsonApiManifest", "catalogUrl", "jsonApiSecrets", "turSNSites")
_OWN_KEYS = ("schedule", "enabled", "keepHistory", "parquetFile")  # of a source, which a data-fair config may add


def read_source(value: Any, default_name: str | None = None) -> UnsavedSource:
    """Reads a manifest, a source object or a data-fair config. `default_name` names a config."""
    if is_project(value):
        raise Refused("Expected a manifest or a source, found a project, which is for import.")
    if not isinstance(value, dict):
        advice = "; a list of sources is for import" if isinstance(value, list) else ""
        raise Refused(f"Expected a manifest or a source, which is an object, found {kind_of(value)}{advice}.")
    refuse(list(islice(variables.unfilled(value), MAX_PROBLEMS)))
    if "apiURL" in value:
        return _read_config(value, default_name)
    if any(slip_for(key, _SOURCE_KEYS) for key in islice(value, MAX_PROBLEMS)):
        return _read_source_object(value)
    advice = 'expected this key in a whole source, as in {"name", "jsonApiManifest", "%s"}, found no jsonApiManifest'
    refuse([Problem(key, advice % key) for key in (*_OWN_KEYS, "destinations") if key in value])
    manifest = read_manifest(value)
    return UnsavedSource(Source(name=manifest.name, description=manifest.description[:10_000], json_api_manifest=value))


def holds_several(value: Any) -> bool:
    """Is it a provisioning file, in either form?"""
    return isinstance(value, list) or is_project(value)


def read_sources(value: Any, default_name: str | None = None) -> list[UnsavedSource]:
    """Reads a provisioning file: a project, a list of sources, or one alone."""
    if isinstance(value, list):
        return _read_entries(value, lambda entry: entry, lambda at, path: f"[{at}].{path}".removesuffix("."))
    if not is_project(value):
        return [read_source(value, default_name)]
    refuse(list(islice(variables.unfilled(value), MAX_PROBLEMS)))
    try:
        project = read_as(Project, value)
    except ValidationError as error:
        raise Refused(problems_in(error)) from None
    found = _read_entries(project.sources, project.source_object, project.path_in_file)
    sources = [unsaved.source for unsaved in found]
    refuse(list(project.crossing_secrets(sources)))
    return [*(replace(first, notes=tuple(project.notes(sources))) for first in found[:1]), *found[1:]]


def secret_advice(name: str) -> str:
    return f"on the command line, --secrets or {variables.for_secret(name).upper()}"


def _read_entries(
    entries: list[Any], whole: Callable[[Any], Any], path_in_file: Callable[[int, str], str]
) -> list[UnsavedSource]:
    by_name: dict[str, UnsavedSource] = {}
    problems: dict[Problem, str] = {}  # with whose it is; one in a project's defaults is told once
    for at, entry in enumerate(entries):
        try:
            unsaved = read_source(whole(entry))
            if by_name.setdefault(unsaved.source.name, unsaved) is not unsaved:
                raise Refused([Problem("name", "expected each name once in the file, found this one again")])
        except Refused as refusal:
            name = entry.get("name") if isinstance(entry, dict) else None
            whose = f" (in the source {quoted(name)})" if isinstance(name, str) else ""
            for path, message in refusal.problems:
                problems.setdefault(Problem(path_in_file(at, path), message), whose)
        if len(problems) >= MAX_PROBLEMS:
            break
    refuse([Problem(path, message + whose) for (path, message), whose in problems.items()])
    return list(by_name.values())


def check_secrets(source: Source, names: Collection[str]) -> None:
    """Refuses a source that uses a secret that is not among `names`."""
    given = set(names)
    unset = [(path, name) for path, value in source.templates() for name in sorted(secret_names(value) - given)]
    problems = []
    for path, name in unset[:MAX_PROBLEMS]:
        near = nearest(name, sorted(given - source.needed_secrets()))  # one that is in use is no slip
        advice = f"did you mean {near}?" if near else f"add it to the source's secrets ({secret_advice(name)})"
        if source.json_api_manifest is None and path.startswith("request."):
            path = AUTH_HEADER_SECRET if name == AUTH_HEADER_SECRET else "catalogUrl"
        problems.append(Problem(path, f"the secret {name} is not set; {advice}"))
    refuse(problems)


def _read_source_object(value: dict[str, Any]) -> UnsavedSource:
    problems = list(_misplaced_members(value))
    source: Source | None = None
    secrets: dict[str, str] = {}
    with _collecting(problems):
        check_plain(
            {key: value.get(key) for key in Source.known_keys() if key != "jsonApiManifest"}, "source", 64 * 1024
        )
        source = read_as(Source, value)
        problems += _source_refusals(source, value)
    sent = value.get("jsonApiManifest")
    if isinstance(sent, dict) or (isinstance(sent, str) and sent.strip()):
        with _collecting(problems, "jsonApiManifest"):
            check_plain(sent, "manifest", MAX_MANIFEST)
            read_manifest(parse_member(sent) if isinstance(sent, str) else sent)
    with _collecting(problems, "jsonApiSecrets"):
        secrets |= {name.strip(): secret for name, secret in read_secrets(value.get("jsonApiSecrets")).items()}
    with _collecting(problems):
        secrets |= read_secrets({AUTH_HEADER_SECRET: value.get(AUTH_HEADER_SECRET)})
    if problems or source is None:
        raise Refused(problems)
    return UnsavedSource(source, secrets)


def _misplaced_members(value: dict[str, Any]) -> Iterator[Problem]:
    """Dumont's other members are ignored, but not a budget or an auth that was meant for the manifest."""
    for key in ("request", "auth", "paging", "budget", "incremental", "changes", "sweep", "forEach", "expand"):
        if value.get(key) is not None:
            yield Problem(key, "expected this key inside jsonApiManifest, found it beside it")


def _source_refusals(source: Source, value: dict[str, Any]) -> Iterator[Problem]:
    if source.json_api_manifest is None:
        if source.catalog_url is None:
            yield Problem("jsonApiManifest", "expected a manifest or a catalogUrl, found neither")
            return
        yield from (Problem("catalogUrl", problem.message) for problem in checks.refusals(source.manifest))
        if value.get(AUTH_HEADER_SECRET) and not source.auth_header_name:
            yield Problem("authHeaderName", "expected the name of the header for authHeaderValue, found none")
    elif source.trust_end:
        yield Problem("trustEnd", "expected this key in the manifest's paging, found it beside jsonApiManifest")
    first: dict[str, int] = {}
    for at, destination in enumerate(source.destinations):
        if (earlier := first.setdefault(destination.identity, at)) != at:
            yield Problem(f"destinations[{at}]", f"expected each destination once, found destinations[{earlier}] again")
    yield from dict.fromkeys(problem for each in source.destinations for problem in each.problems(source))


def _read_config(value: dict[str, Any], default_name: str | None) -> UnsavedSource:
    from pagewalk.importers.data_fair import Config, Conversion

    check_plain(value, "config", MAX_MANIFEST)
    try:
        config = read_as(Config, value)
    except ValidationError as error:
        raise Refused(problems_in(error)) from None
    name = value.get("name") or default_name or config.dataset.title or config.dataset.id or None
    converted = Conversion(config, name)
    ours: dict[str, Any] = {key: value[key] for key in ("description", "secretsArn", *_OWN_KEYS) if key in value}
    source: dict[str, Any] = {
        "name": name,
        "jsonApiManifest": converted.manifest,
        "destinations": converted.destinations,
        **ours,
    }
    unsaved = _read_source_object({**source, "jsonApiSecrets": converted.secrets})
    note = (
        'The config names no Data Fair server, so nothing is sent to one. To deliver, add "dataFair": {"url", "key"}.'
    )
    return UnsavedSource(unsaved.source, unsaved.secrets, () if config.data_fair else (note,))


@contextlib.contextmanager
def _collecting(problems: list[Problem], parent: str = "") -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        problems += under(parent, problems_in(error))
    except Refused as refusal:
        problems += under(parent, refusal.problems)
