"""A source: a manifest or a catalog URL, with its schedule and destinations. It holds no secret.

Reading one from storage is cheap: its manifest stays as it was sent until someone asks for it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any

import pydantic
from pydantic import BeforeValidator, ConfigDict, TypeAdapter, WithJsonSchema, field_serializer, field_validator

from pagewalk.auth import AUTH_TYPES
from pagewalk.auth.base import Auth
from pagewalk.destinations import DESTINATIONS
from pagewalk.destinations.base import Destination
from pagewalk.expressions import json5
from pagewalk.expressions.durations import duration
from pagewalk.expressions.placeholders import secret_names
from pagewalk.importers.catalog import catalog_manifest
from pagewalk.manifest.model import Budget, Manifest
from pagewalk.problems import kind_of
from pagewalk.settings.base import DURATION_SCHEMA, Model, Name, as_list, by_type
from pagewalk.settings.request import HeaderName
from pagewalk.settings.schedule import After, Schedule
from pagewalk.settings.urls import check_url

MAX_DESTINATIONS = 10
_AUTH: TypeAdapter[Auth | None] = TypeAdapter(
    Annotated[Auth | None, by_type(*AUTH_TYPES, none=True)], config=ConfigDict(defer_build=True)
)


class Source(Model):
    ignores_strangers = True

    name: Name
    description: Annotated[str, pydantic.Field(max_length=10_000)] = ""
    locale: Annotated[str, pydantic.Field(max_length=100)] | None = None
    sites: Annotated[tuple[Name, ...], pydantic.Field(max_length=100), BeforeValidator(as_list)] = pydantic.Field(
        (), alias="turSNSites"
    )
    json_api_manifest: dict[str, Any] | str | None = None
    catalog_url: str | None = None
    auth_header_name: HeaderName | None = None
    trust_end: bool = False  # for a catalog URL, which has no paging to hold it
    secrets_arn: Annotated[str, pydantic.Field(max_length=2048)] | None = None
    schedule: Schedule | None = None
    enabled: bool = True
    keep_history: Annotated[str, WithJsonSchema(DURATION_SCHEMA)] = "P30D"
    """How long a version is kept after it is replaced, as an ISO 8601 duration. It stays for an hour at least."""
    parquet_file: bool = True
    """Whether to keep datasets/NAME/current/data.parquet, which is written whole after every change."""
    destinations: Annotated[
        tuple[Annotated[Destination, by_type(*DESTINATIONS)], ...],
        pydantic.Field(max_length=MAX_DESTINATIONS),
    ] = ()

    @cached_property
    def manifest(self) -> Manifest:
        if self.json_api_manifest is None:
            return catalog_manifest(self.name, self.catalog_url or "", self.auth_header_name, self.trust_end)
        return Manifest.model_validate(self.manifest_object)

    @property
    def manifest_object(self) -> Any:
        """The manifest as it was written, as an object even if it was sent as text. None for a catalog URL."""
        sent = self.json_api_manifest
        return json5.parse_text(sent) if isinstance(sent, str) else sent

    @cached_property
    def budget(self) -> Budget:
        """Without the cost of reading the whole manifest."""
        return Budget.model_validate((self.manifest_object or {}).get("budget") or {})

    @property
    def auth(self) -> Auth | None:
        """Without reading the rest of the manifest, which may be a newer release's."""
        return _AUTH.validate_python((self.manifest_object or {}).get("auth"))

    @property
    def parents(self) -> set[str]:
        """The sources that this one reads or follows."""
        for_each = (self.manifest_object or {}).get("forEach") or {}
        after = self.schedule.after if isinstance(self.schedule, After) else None
        return {name for name in (for_each.get("source"), after) if name}

    @property
    def history(self) -> timedelta:
        return duration(self.keep_history)

    def templates(self) -> Iterator[tuple[str, Any]]:
        """Everything that may name a secret, by its key's path."""
        yield from self.manifest.templates()
        for at, destination in enumerate(self.destinations):
            yield f"destinations[{at}]", destination.templates()

    def needed_secrets(self) -> set[str]:
        return secret_names([value for _, value in self.templates()])

    @field_validator("locale", "json_api_manifest", "catalog_url", "auth_header_name", "secrets_arn", mode="before")
    @classmethod
    def _blank_is_unset(cls, given: Any) -> Any:
        return None if isinstance(given, str) and not given.strip() else given

    @field_validator("json_api_manifest", mode="before")
    @classmethod
    def _object_or_text(cls, given: Any) -> Any:
        if not isinstance(given, dict | str):
            raise ValueError(f"expected an object, or text that holds one, found {kind_of(given)}")
        return given

    @field_validator("keep_history", mode="before")
    @classmethod
    def _duration(cls, given: Any) -> Any:
        duration(given)
        return given

    @field_validator("catalog_url")
    @classmethod
    def _url(cls, url: str | None) -> str | None:
        return url and check_url(url)

    @field_serializer("schedule")
    def _schedule_as_written(self, schedule: Schedule | None) -> dict[str, Any] | str | None:
        return schedule.model_dump(exclude_unset=True) if isinstance(schedule, Model) else schedule

    @field_serializer("destinations")
    def _destinations_as_written(self, destinations: tuple[Destination, ...]) -> list[dict[str, Any]]:
        return [destination.model_dump(mode="json", exclude_unset=True) for destination in destinations]


@dataclass(frozen=True)
class UnsavedSource:
    """A source that is not saved yet, with the secrets that came with it and what its author should be told."""

    source: Source
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    notes: tuple[str, ...] = ()
    may_lack_secrets: bool = False  # it is then saved, and waits for them
