"""A project: a provisioning file that says once what its sources share. Nothing is kept of it but plain sources."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any

import pydantic
from pydantic import field_validator

from pagewalk.errors import Problem, Refused
from pagewalk.expressions.json5 import parse_member
from pagewalk.problems import kind_of
from pagewalk.settings.base import Model
from pagewalk.settings.urls import check_url
from pagewalk.sources.defaults import Json, merged, with_defaults
from pagewalk.sources.routes import secret_origins
from pagewalk.sources.source import Source

MAX_SOURCES = 1000
# In defaults too.
SOURCE_KEYS = (
    "schedule",
    "enabled",
    "destinations",
    "secretsArn",
    "locale",
    "turSNSites",
    "keepHistory",
    "parquetFile",
)
ENTRY_KEYS = (*SOURCE_KEYS, "jsonApiSecrets")
URLS = (("request", "url"), ("paging", "next", "url"), ("auth", "tokenUrl"), ("auth", "request", "url"))
WINDOWS = ("callsPerMinute", "callsPerDay", "callsPerWeek", "callsPerMonth")

_ABSOLUTE = re.compile(r"(\w+:)?//|https?:", re.IGNORECASE)  # also one that lacks a slash, to be refused


class Project(Model):
    base_url: str | None = None
    """What a URL with no scheme and host is appended to."""
    defaults: Json = {}
    """Manifest keys, merged member by member under each source's own; also a source's, such as schedule."""
    sources: Annotated[list[Any], pydantic.Field(max_length=MAX_SOURCES)]
    """Manifests or sources."""

    def source_object(self, entry: Any) -> Json:
        """An entry as a whole source. Raises Refused."""
        if not isinstance(entry, dict):
            raise Refused(f"expected a manifest or a source, which is an object, found {kind_of(entry)}")
        shared = {key: value for key, value in self.defaults.items() if key in SOURCE_KEYS}
        defaults = {key: value for key, value in self.defaults.items() if key not in SOURCE_KEYS}
        if is_whole_source(entry):
            source, manifest = entry, entry.get("jsonApiManifest")
            manifest = parse_member(manifest) if isinstance(manifest, str) and manifest.strip() else manifest
        else:
            source = {key: value for key, value in entry.items() if key in ("name", "description", *ENTRY_KEYS)}
            manifest = {key: value for key, value in entry.items() if key not in ENTRY_KEYS}
        if isinstance(manifest, dict):
            manifest = self._with_base_url(with_defaults({"name": source.get("name")} | manifest, defaults))
            return shared | source | {"jsonApiManifest": manifest}
        if defaults and entry.get("catalogUrl"):  # its budget would be passed over
            raise Refused([Problem("catalogUrl", "expected a manifest, for the project's defaults to apply to")])
        return shared | source

    def path_in_file(self, at: int, path: str) -> str:
        """Where the user wrote the key that has this path in the entry's whole source."""
        entry, inner = self.sources[at], path.removeprefix("jsonApiManifest").removeprefix(".")
        is_whole = isinstance(entry, dict) and is_whole_source(entry)
        if inner and _states(self.defaults, inner) and not _states(entry, path if is_whole else inner):
            return f"defaults.{inner}"
        return f"sources[{at}].{path if is_whole else inner}".removesuffix(".")

    def notes(self, sources: list[Source]) -> Iterator[str]:
        """Where a default budget does not do what it seems to."""
        budget = self.defaults.get("budget")
        if len(sources) < 2 or not isinstance(budget, dict):
            return
        if not budget.get("key") and budget.keys() & {*WINDOWS}:
            yield 'defaults.budget has no "key", so each source has that budget to itself. Add a key to share it.'
        sharing = [
            each.budget.model_dump() for each in sources if each.budget.key and each.budget.key == budget.get("key")
        ]
        if differing := [window for window in WINDOWS if len({each[window] for each in sharing}) > 1]:
            yield (
                f"The sources that share defaults.budget.key differ in {' and '.join(differing)}, so the lowest limit "
                'holds for all of them. To limit one alone, give it maxCallsPerRun or a "key" of its own.'
            )

    def crossing_secrets(self, sources: list[Source]) -> Iterator[Problem]:
        """The default secretsArn gives its values by name alone, so one API's key could reach another."""
        origins: dict[str, set[frozenset[str]]] = defaultdict(set)
        for entry, source in zip(self.sources, sources, strict=True):
            if source.secrets_arn and "secretsArn" not in entry:
                for name, found in secret_origins(source).items():
                    origins[name].add(found)
        for name in (name for name, found in origins.items() if len(found) > 1):
            places = " and ".join(sorted(set[str]().union(*origins[name]))[:3])
            advice = "Give each origin's secret a name of its own, or state secretsArn in each entry"
            yield Problem("defaults.secretsArn", f"the secret {name} would go to {places}. {advice}")

    def _with_base_url(self, manifest: Json) -> Json:
        if not self.base_url or manifest.get("file"):
            return manifest
        whole: Json = merged(manifest, {"request": {"url": ""}})
        for path in URLS:
            whole = self._with_whole_url(whole, path)
        return whole

    def _with_whole_url(self, value: Any, path: tuple[str, ...]) -> Any:
        if not path:
            return _joined(self.base_url or "", value) if isinstance(value, str) else value
        if isinstance(value, dict) and path[0] in value:
            return value | {path[0]: self._with_whole_url(value[path[0]], path[1:])}
        return value

    @field_validator("base_url")
    @classmethod
    def _base(cls, url: str) -> str:
        if re.search("[?#]", url):
            raise ValueError("expected a URL with no query; put its parameters in defaults.request.params")
        return check_url(url, in_host=("item",))


def is_project(value: Any) -> bool:
    if not isinstance(value, dict) or is_whole_source(value) or "apiURL" in value:
        return False
    return "sources" in value or "defaults" in value


def is_whole_source(value: Json) -> bool:
    """As against a manifest alone."""
    return "jsonApiManifest" in value or "catalogUrl" in value


def _joined(base: str, url: str) -> str:
    """Appended, since resolving it as a browser does would drop the /v1 of a base for /orders."""
    url = url.strip()
    if _ABSOLUTE.match(url):
        return url
    return base + url if url[:1] in ("", "?") else f"{base.rstrip('/')}/{url.lstrip('/')}"


def _states(value: Any, path: str) -> bool:
    """Whether the value has the key at this path, or a list on the way to it."""
    for key in path.partition("[")[0].split("."):
        if not isinstance(value, dict) or key not in value:
            return False
        value = value[key]
    return True
