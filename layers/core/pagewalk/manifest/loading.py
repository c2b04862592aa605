"""From what a user wrote to checked sources. Every function here gives its result or raises Refused, with all the
problems that it can find.

A problem's path starts at the value that was given: `request.url` in a manifest, `jsonApiManifest.request.url` in a
source, `[2].jsonApiManifest.request.url` in a provisioning file.
"""

import contextlib
import json
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from pydantic import ValidationError

from pagewalk.errors import Problem, Refused
from pagewalk.manifest import checks, json5
from pagewalk.manifest.base import as_text, read_as
from pagewalk.manifest.catalog import AUTH_HEADER_SECRET
from pagewalk.manifest.destinations import Turing
from pagewalk.manifest.json5 import parse as parse
from pagewalk.manifest.model import Manifest
from pagewalk.manifest.placeholders import secret_names
from pagewalk.manifest.problems import MAX_PROBLEMS, kind_of, nearest, path_of, problems_in, quoted, slip_for, under
from pagewalk.manifest.routes import secret_routes as secret_routes
from pagewalk.manifest.source import Draft, Source

MAX_MANIFEST = 256 * 1024
MAX_SECRETS = 48 * 1024  # Secrets Manager holds 64 KB, and rotated tokens need room
MAX_NESTING = 64

_SOURCE_KEYS = ("jsonApiManifest", "catalogUrl", "jsonApiSecrets", "turSNSites")


def read_source(value: Any, default_name: str | None = None) -> Draft:
    """Reads a manifest, a source object or a data-fair config. `default_name` names a config."""
    if not isinstance(value, dict):
        advice = "; a list of sources is for import" if isinstance(value, list) else ""
        raise Refused(f"Expected a manifest or a source, which is an object, found {kind_of(value)}{advice}.")
    if "apiURL" in value:
        return _read_config(value, default_name)
    if any(slip_for(key, _SOURCE_KEYS) for key in islice(value, MAX_PROBLEMS)):
        return _read_source_object(value)
    advice = 'expected this key in a whole source, as in {"name", "jsonApiManifest", "%s"}, found no jsonApiManifest'
    _refuse([Problem(key, advice % key) for key in ("schedule", "destinations", "enabled") if key in value])
    manifest = read_manifest(value)
    return Draft(Source(name=manifest.name, description=manifest.description[:10_000], json_api_manifest=value))


def read_sources(value: Any) -> list[Draft]:
    """Reads a provisioning file: a list of sources, or one alone."""
    if not isinstance(value, list):
        return [read_source(value)]
    drafts: dict[str, Draft] = {}
    problems: list[Problem] = []
    for at, entry in enumerate(value):
        try:
            draft = read_source(entry)
            if drafts.setdefault(draft.source.name, draft) is not draft:
                raise Refused([Problem("name", "expected each name once in the file, found this one again")])
        except Refused as refusal:
            name = entry.get("name") if isinstance(entry, dict) else None
            whose = f" (in the source {quoted(name)})" if isinstance(name, str) else ""
            problems += under(f"[{at}]", (Problem(path, message + whose) for path, message in refusal.problems))
        if len(problems) >= MAX_PROBLEMS:
            break
    _refuse(problems)
    return list(drafts.values())


def read_manifest(value: Any) -> Manifest:
    _check_plain(value, "manifest")
    try:
        manifest = read_as(Manifest, value)
    except ValidationError as error:
        raise Refused(problems_in(error) + _refusals_of_the_rest(value, error)) from None
    _refuse(checks.refusals(manifest))
    return manifest


def read_secrets(value: Any) -> dict[str, str]:
    """Reads an object of names and values, or text that holds one. An empty value is one that was left out."""
    if isinstance(value, str):
        value = _parse_text(value) if value.strip() else None
    if not isinstance(value, dict | None):
        raise Refused(f'expected secrets as an object such as {{"appKey": "…"}}, found {kind_of(value)}')
    # A fraction is refused, since 1.10 would not be sent as it was written.
    given = {name: secret for name, secret in (value or {}).items() if secret not in (None, "")}
    _refuse(
        [
            Problem(path_of([name]), f"expected the secret as text in quotes, found {kind_of(secret)}")
            for name, secret in given.items()
            if type(secret) not in (str, int)
        ]
    )
    _check_plain(given, "set of secrets", MAX_SECRETS)
    return {name: as_text(secret) for name, secret in given.items()}


def check_secrets(source: Source, names: Collection[str]) -> None:
    """Refuses a source that uses a secret that is not among `names`."""
    given = set(names)
    unset = [(path, name) for path, value in source.templates() for name in sorted(secret_names(value) - given)]
    problems = []
    for path, name in unset[:MAX_PROBLEMS]:
        near = nearest(name, names)
        advice = f"did you mean {near}?" if near else "add it to the source's secrets"
        if source.json_api_manifest is None and path.startswith("request."):
            path = AUTH_HEADER_SECRET if name == AUTH_HEADER_SECRET else "catalogUrl"
        problems.append(Problem(path, f"the secret {name} is not set; {advice}"))
    _refuse(problems)


def _read_source_object(value: dict[str, Any]) -> Draft:
    problems = list(_misplaced_members(value))
    source: Source | None = None
    secrets: dict[str, str] = {}
    with _collecting(problems):
        _check_plain(
            {key: value.get(key) for key in Source.known_keys() if key != "jsonApiManifest"}, "source", 64 * 1024
        )
        source = read_as(Source, value)
        problems += _source_refusals(source, value)
    sent = value.get("jsonApiManifest")
    if isinstance(sent, dict) or (isinstance(sent, str) and sent.strip()):
        with _collecting(problems, "jsonApiManifest"):
            _check_plain(sent, "manifest")
            read_manifest(_parse_text(sent) if isinstance(sent, str) else sent)
    with _collecting(problems, "jsonApiSecrets"):
        secrets |= read_secrets(value.get("jsonApiSecrets"))
    with _collecting(problems):
        secrets |= read_secrets({AUTH_HEADER_SECRET: value.get(AUTH_HEADER_SECRET)})
    if problems or source is None:
        raise Refused(problems)
    return Draft(source, secrets)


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
    if any(isinstance(destination, Turing) for destination in source.destinations):
        for key, given in (("turSNSites", source.sites), ("locale", source.locale)):
            if not given:
                yield Problem(key, "a Turing destination needs this key, which was not found")


def _read_config(value: dict[str, Any], default_name: str | None) -> Draft:
    from pagewalk.manifest.data_fair import Config, Conversion

    _check_plain(value, "config")
    try:
        config = read_as(Config, value)
    except ValidationError as error:
        raise Refused(problems_in(error)) from None
    name = value.get("name") or default_name or config.dataset.title or config.dataset.id or None
    converted = Conversion(config, name)
    ours: dict[str, Any] = {
        key: value[key] for key in ("description", "schedule", "enabled", "secretsArn") if key in value
    }
    source: dict[str, Any] = {
        "name": name,
        "jsonApiManifest": converted.manifest,
        "destinations": converted.destinations,
        **ours,
    }
    draft = _read_source_object({**source, "jsonApiSecrets": converted.secrets})
    note = (
        'The config names no Data Fair server, so nothing is sent to one. To deliver, add "dataFair": {"url", "key"}.'
    )
    return Draft(draft.source, draft.secrets, () if config.data_fair else (note,))


def _refusals_of_the_rest(value: Any, error: ValidationError) -> list[Problem]:
    """What the rules that span keys say of the keys that could be read."""
    if not isinstance(value, dict):
        return []
    unread: set[str] = {str(each["loc"][0]) for each in error.errors() if each["loc"]}
    unread |= {meant for key in sorted(unread)[:MAX_PROBLEMS] if (meant := nearest(key, Manifest.known_keys()))}
    rest: dict[str, Any] = {key: inner for key, inner in value.items() if key not in unread}
    return checks.refusals(read_as(Manifest, {**rest, "name": "rest"}), unread)[:MAX_PROBLEMS]


def _check_plain(value: Any, what: str, limit: int = MAX_MANIFEST) -> None:
    """Is this something that can be stored and sent as JSON?"""
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
        ]
        level = [inner for container in containers for inner in container]
    if containers:
        raise Refused(f"The {what} is nested more than {MAX_NESTING} deep.")
    try:
        text = (
            value
            if isinstance(value, str)
            else json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        )
        size = len(text.encode())
    except ValueError:
        raise Refused(f"The {what} holds NaN, Infinity or broken Unicode, which JSON cannot carry.") from None
    if size > limit:
        raise Refused(f"The {what} is larger than the limit of {json5.size_text(limit)}.")


def _parse_text(text: str) -> Any:
    try:
        return json5.parse_text(text)
    except ValueError as error:
        raise Refused(f"the text {error}") from None


@contextlib.contextmanager
def _collecting(problems: list[Problem], parent: str = "") -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        problems += under(parent, problems_in(error))
    except Refused as refusal:
        problems += under(parent, refusal.problems)


def _refuse(problems: list[Problem]) -> None:
    if problems:
        raise Refused(problems[:MAX_PROBLEMS])
