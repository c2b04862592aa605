"""The manifest. Each key is checked here on its own; checks.py has the rules that span keys."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

import pydantic
from pydantic import BeforeValidator, ValidationInfo, field_validator, model_validator

from pagewalk.manifest import dates
from pagewalk.manifest.auth import Auth, read_auth
from pagewalk.manifest.base import (
    AnyCase,
    DateFormat,
    Duration,
    Limit,
    Model,
    Name,
    NotSwitch,
    PagingPath,
    Path,
    Word,
    Zone,
    as_list,
    as_text,
    check_path,
)
from pagewalk.manifest.graphql import is_graphql
from pagewalk.manifest.id_replace import IdReplace
from pagewalk.manifest.placeholders import placeholders_in
from pagewalk.manifest.problems import quoted
from pagewalk.manifest.request import Request

MAX_CONCURRENCY = 32

FieldType = Literal["STRING", "TEXT", "INT", "LONG", "FLOAT", "DOUBLE", "BOOL", "DATE", "CURRENCY", "JSON"]
Role = Literal["TITLE", "SUMMARY", "BODY"]
Mode = Literal["none", "page", "offset", "cursor", "link"]
Status = Annotated[int, pydantic.Field(ge=201, le=599), NotSwitch]


def _one_or_more(given: Any) -> Any:
    return [check_path(given)] if isinstance(given, str) else given


Paths = Annotated[tuple[Path, ...], BeforeValidator(_one_or_more)]


class Paging(Model):
    mode: Annotated[Mode, AnyCase] = "none"
    start: Limit = pydantic.Field(default_factory=lambda keys: 0 if keys.get("mode") == "offset" else 1)
    size: Limit = 0
    max_pages: Limit = 10_000
    max_records: Limit = 0
    result_cap: Limit = 0
    cursor_path: PagingPath | None = None
    cursor_param: Word | None = None
    next_path: PagingPath | None = None
    total_path: PagingPath | None = None
    has_more_path: PagingPath | None = None
    end_status: Annotated[tuple[Status, ...], BeforeValidator(as_list)] = ()
    trust_short_page: bool = False
    end_on_empty: bool = False
    trust_end: bool = False
    resume: bool = False
    concurrency: Limit = 1

    @field_validator("concurrency")
    @classmethod
    def _capped(cls, calls: int) -> int:
        return min(calls or MAX_CONCURRENCY, MAX_CONCURRENCY)


class Budget(Model):
    max_calls_per_run: Limit = 0
    calls_per_minute: Limit = 0
    calls_per_day: Limit = 0
    calls_per_week: Limit = 0
    calls_per_month: Limit = 0
    key: Name | None = None


class Field(Model):
    name: Word
    path: Path = pydantic.Field(default_factory=lambda keys: keys.get("name", "$"), validate_default=True)
    type: Annotated[FieldType, AnyCase] = "STRING"
    multi_valued: bool = False
    facet: bool = False
    mandatory: bool = False
    role: Annotated[Role, AnyCase] | None = None
    format: DateFormat | None = None
    timezone: Zone | None = None

    @model_validator(mode="before")
    @classmethod
    def _beside_the_row_id(cls, given: Any) -> Any:
        """`_id` is taken, so a field of that name becomes `_id_`, as an inferred column does."""
        if isinstance(given, dict) and given.get("name") == "_id":
            return {**given, "name": "_id_", "path": given.get("path") or "_id"}
        return given

    @field_validator("format", "timezone")
    @classmethod
    def _of_a_date(cls, given: str | None, info: ValidationInfo) -> str | None:
        if (found := info.data.get("type", "DATE")) != "DATE":
            raise ValueError(f"expected a {info.field_name} only on a DATE, found it on a {found}; set the type")
        return given

    @field_validator("multi_valued")
    @classmethod
    def _not_of_json(cls, many: bool, info: ValidationInfo) -> bool:
        if many and info.data.get("type") == "JSON":
            raise ValueError("expected no multiValued on a JSON field, which holds a list as it is; remove it")
        return many


class Expand(Model):
    path: Path
    id: Paths = ()
    fields: tuple[Field, ...] | None = None
    expand: "Expand | None" = None
    keep_empty: bool = True
    has_more_path: Path | None = None


class Flatten(Model):
    depth: Limit = 3
    arrays: bool = True
    dates: bool = False


class Incremental(Model):
    expiry: Duration


class Changes(Model):
    path: Path
    format: DateFormat | None = None
    timezone: Zone = "UTC"
    initial: datetime = dates.EPOCH
    lookback: Duration = timedelta(0)
    full_every: Duration | None = None

    @field_validator("initial", mode="before")
    @classmethod
    def _instant(cls, given: Any, info: ValidationInfo) -> datetime:
        moment = given if isinstance(given, datetime) else dates.parser(None, info.data.get("timezone", "UTC"))(given)
        if moment is None:
            raise ValueError(f"expected an ISO 8601 time such as 2026-03-01T09:00:00Z, found {quoted(given)}")
        return moment

    @field_validator("full_every")
    @classmethod
    def _zero_is_never(cls, every: timedelta | None) -> timedelta | None:
        return every or None


class Sweep(Model):
    allow_empty: bool = False
    max_fraction: Annotated[float, pydantic.Field(ge=0, le=1), NotSwitch] = 0.5


class ForEach(Model):
    values: tuple[Any, ...] | None = None
    source: Name | None = None
    only_changed: bool = False

    @model_validator(mode="after")
    def _one_list(self) -> Self:
        if (self.values is None) == (self.source is None):
            raise ValueError(f"expected either values or source, found {'both' if self.source else 'neither'}")
        if None in (self.values or ()):
            raise ValueError("expected no null among the values, found one")
        return self


class Manifest(Model):
    trust_key: ClassVar[str] = "paging.trustEnd"  # as its author writes it

    name: Name
    description: str = ""
    version: Annotated[str, BeforeValidator(as_text)] = "1"
    request: Request | None = None
    file: bool = False
    auth: Annotated[Auth | None, BeforeValidator(read_auth)] = None
    paging: Paging = pydantic.Field(default_factory=Paging)
    budget: Budget = pydantic.Field(default_factory=Budget)
    error_path: Path | None = None
    records: Path = "$"
    record: Path | None = None
    columns_path: Path | None = None
    exclude: Paths = ()
    id: Paths = ()
    id_replace: IdReplace | None = None
    fields: tuple[Field, ...] | None = None
    keep_others: bool = False
    flatten: Flatten = pydantic.Field(default_factory=Flatten)
    expand: Expand | None = None
    separator: Word = ";"
    empty_as_null: bool = True
    object_values: bool = False
    join_lists: bool = False
    incremental: Incremental | None = None
    changes: Changes | None = None
    sweep: Sweep = pydantic.Field(default_factory=Sweep)
    for_each: ForEach | None = None

    @model_validator(mode="before")
    @classmethod
    def _no_fields_is_every_key(cls, given: Any) -> Any:
        """With `expand`, an empty list has a use: it leaves the parent's columns out."""
        if isinstance(given, dict) and given.get("fields") == [] and not given.get("expand"):
            return {key: value for key, value in given.items() if key != "fields"}
        return given

    @field_validator("records", "record", mode="before")
    @classmethod
    def _empty_is_whole(cls, given: Any) -> Any:
        """The empty JSON Pointer, and the empty box on a form."""
        return "$" if given == "" else given

    @cached_property
    def errors_at(self) -> str | None:
        """errorPath, or its default."""
        return self.error_path or ("errors" if self.request and is_graphql(self.request) else None)

    def records_in(self, reply: Any) -> str:
        """The path of the list in this reply."""
        return self.records

    def uses(self, name: str) -> bool:
        """Does the request hold this placeholder, such as "page" or "offset.timestamp"?"""
        return name in self._placeholder_names

    def templates(self) -> Iterator[tuple[str, Any]]:
        """Everything in the request and its auth that is filled in, by its key's path."""
        for key, part in (("request", self.request), ("auth", self.auth)):
            yield from ((f"{key}.{path}", value) for path, value in (part.templates() if part else ()))

    @cached_property
    def _placeholder_names(self) -> set[str]:
        return {found.name for found in placeholders_in(list(self.request.templates() if self.request else ()))}
