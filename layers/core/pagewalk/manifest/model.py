"""The manifest. Each key is checked here on its own; checks.py has the rules that span keys."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

import pydantic
from pydantic import BeforeValidator, SerializeAsAny, ValidationError, ValidationInfo, field_validator, model_validator

from pagewalk.auth import AUTH_TYPES
from pagewalk.auth.base import Auth
from pagewalk.expressions.placeholders import WINDOW, Placeholder, placeholders_in, secret_names
from pagewalk.formats import Encoding, FormatName
from pagewalk.manifest.changes import Changes, Deleted
from pagewalk.manifest.id_replace import IdReplace
from pagewalk.manifest.windows import Calendar, Windows
from pagewalk.paging.later_calls import later_request
from pagewalk.paging.modes import EVERY_MODE, read_paging
from pagewalk.paging.modes.base import Paging
from pagewalk.paging.modes.none import NoPaging
from pagewalk.settings.base import (
    AnyCase,
    DateFormat,
    Duration,
    Limit,
    Model,
    Name,
    NotSwitch,
    Path,
    Period,
    Text,
    Word,
    Zone,
    by_type,
    check_path,
)
from pagewalk.settings.graphql import is_graphql
from pagewalk.settings.named_values import Named, in_request
from pagewalk.settings.request import Request

FieldType = Literal["STRING", "TEXT", "INT", "LONG", "FLOAT", "DOUBLE", "BOOL", "DATE", "CURRENCY", "JSON"]
Role = Literal["TITLE", "SUMMARY", "BODY"]


def _one_or_more(given: Any) -> Any:
    return [check_path(given)] if isinstance(given, str) else given


Paths = Annotated[tuple[Path, ...], BeforeValidator(_one_or_more, json_schema_input_type=str | list[str])]
AnyPaging = Annotated[SerializeAsAny[Paging], BeforeValidator(read_paging, json_schema_input_type=EVERY_MODE)]


class Budget(Model):
    max_calls_per_run: Limit = 0
    """The most calls in one run."""
    calls_per_minute: Limit = 0
    """The pace. Calls are evenly spaced."""
    calls_per_day: Limit = 0
    """The most calls in a UTC day."""
    calls_per_week: Limit = 0
    """The most calls from Monday to Sunday, UTC."""
    calls_per_month: Limit = 0
    """The most calls in a calendar month, UTC."""
    key: Name | None = None
    """Sources with the same key share their counters, under the strictest limits that any gives."""


class Field(Model):
    name: Word
    """The column's name."""
    path: Path = pydantic.Field(default_factory=lambda keys: keys.get("name", "$"), validate_default=True)
    """Where the value is in the record; the name by default. @item is the forEach item, @key the record's key."""
    type: Annotated[FieldType, AnyCase] = "STRING"
    """A value that does not fit is dropped and counted."""
    multi_valued: bool = False
    """The column holds a list."""
    facet: bool = False
    """Count the top values, and index the column as a facet."""
    mandatory: bool = False
    """A record without this value is not published."""
    role: Annotated[Role, AnyCase] | None = None
    """What the column is to a search index."""
    format: DateFormat | None = None
    """For a DATE: epoch, epochMillis or a Java pattern."""
    timezone: Zone | None = None
    """For a DATE: the zone of values that name none. By default, UTC."""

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
    """Path of the list in the record."""
    id: Paths = ()
    """Path of an item's own id, or a list of paths. By default, its position."""
    fields: tuple[Field, ...] | None = None
    """The item's columns. Without it they are named PATH.key."""
    expand: "Expand | None" = None
    """Unnests a list inside each item."""
    keep_empty: bool = True
    """A parent with no items keeps one row."""
    has_more_path: Path | None = None
    """Path of a boolean that shows the list to be cut short."""
    append: bool = False
    """Rows stay when their record no longer lists them, as for a time series. Needs id."""


class Flatten(Model):
    depth: Limit = 3
    """The most parts in a dotted column name."""
    arrays: bool = True
    """Keep lists as JSON text, or drop them."""
    dates: bool = False
    """A column of ISO 8601 instants with a zone is a DATE."""


class Incremental(Model):
    expiry: Duration
    """How long a record may go unseen: an ISO 8601 duration such as P7D."""


class Sweep(Model):
    allow_empty: bool = False
    """An API that returns nothing may empty the dataset."""
    max_fraction: Annotated[float, pydantic.Field(ge=0, le=1), NotSwitch] = 0.5
    """Removing more than this share of the rows, and more than 100, waits for a second walk."""


class ForEach(Model):
    values: tuple[Any, ...] | None = None
    """A list such as ["eu", "us"]: the items, for {item} and {item.PATH}."""
    source: Name | None = None
    """The source whose records are the items."""
    only_changed: bool = False
    """Walk only the items added or updated since their last complete walk."""
    full_every: Period = None
    """With onlyChanged: how often to walk each item in full all the same, as an ISO 8601 duration."""

    @model_validator(mode="after")
    def _one_list(self) -> Self:
        if (self.values is None) == (self.source is None):
            raise ValueError(f"expected either values or source, found {'both' if self.source else 'neither'}")
        if None in (self.values or ()):
            raise ValueError("expected no null among the values, found one")
        if self.full_every and not self.only_changed:
            raise ValueError("expected fullEvery only with onlyChanged, without which every run walks every item")
        return self


class Manifest(Model):
    trust_key: ClassVar[str] = "paging.trustEnd"  # as its author writes it

    name: Name
    """The source's name: printable text of up to 100 characters."""
    description: str = ""
    version: Text = "1"
    """Your own version number. It has no effect."""
    request: Request | None = None
    """The call to make. Required unless file is true."""
    file: bool = False
    """The source is fed by uploaded JSON files, in place of a request."""
    auth: Annotated[SerializeAsAny[Auth] | None, by_type(*AUTH_TYPES, none=True)] = None
    """How calls are authenticated."""
    paging: AnyPaging = pydantic.Field(default_factory=NoPaging)
    """How to get from one page to the next."""
    budget: Budget = pydantic.Field(default_factory=Budget)
    """Limits on calls. 0 is no limit."""
    format: FormatName | None = None
    """The format of replies and uploaded files. By default, the content type or the file's ending says."""
    encoding: Encoding = "utf-8"
    """The character set of replies, whatever their Content-Type says."""
    error_path: Path | None = None
    """Where a 2xx reply reports an error. For GraphQL it is errors by default."""
    records: Path = "$"
    """Path of the list in a reply. $ is the reply itself."""
    record: Path | None = None
    """Path of the record inside each item of the list, such as node."""
    columns_path: Path | None = None
    """Path of the column names, for records that are lists. [0] is a first row of names."""
    exclude: Paths = ()
    """Paths that are taken out of each record before anything is hashed, shown or stored."""
    id: Paths = ()
    """Path of a record's id, or a list of paths. Without it, a row is known by its content."""
    id_replace: IdReplace | None = None
    """A regular expression replacement, applied to the id."""
    fields: tuple[Field, ...] | None = None
    """The columns. Without it, every key becomes a column and types are inferred."""
    keep_others: bool = False
    """With fields: every key that no field reads becomes a column too."""
    flatten: Flatten = pydantic.Field(default_factory=Flatten)
    """How the keys that no field reads become columns."""
    expand: Expand | None = None
    """Unnests a list into rows that carry their parent's columns."""
    separator: Word = ";"
    """Joins several values in one CSV cell."""
    empty_as_null: bool = True
    """Empty text is a missing value."""
    object_values: bool = False
    """A records, expand or field path that ends on an object yields the object's values."""
    join_lists: bool = False
    """A single-valued STRING or TEXT field joins a list with the separator."""
    incremental: Incremental | None = None
    """Never sweep; remove only the records that go unseen for too long."""
    changes: Changes | None = None
    """Ask only for what changed: by a time, a token or the list's order. Needs id."""
    deleted: Deleted | None = None
    """How a record says that it is deleted, which removes its row. Needs id."""
    windows: Windows | None = None
    """Ask for a range of time piece by piece, through {window.start} and {window.end}."""
    sweep: Sweep = pydantic.Field(default_factory=Sweep)
    """Guards on removing the rows that a complete walk did not see."""
    for_each: ForEach | None = None
    """One walk for each value, or for each record of another source."""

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

    @field_validator("paging")
    @classmethod
    def _later_calls(cls, paging: Paging, info: ValidationInfo) -> Paging:
        if paging.next and (request := info.data.get("request")):
            try:
                later_request(request, paging.next)
            except ValidationError as error:
                lines: Any = [{**each, "loc": ("next", *each["loc"])} for each in error.errors()]
                raise ValidationError.from_exception_data("paging", lines) from None
        return paging

    @cached_property
    def errors_at(self) -> str | None:
        """errorPath, or its default."""
        return self.error_path or ("errors" if self.request and is_graphql(self.request) else None)

    @cached_property
    def calendar(self) -> Calendar:
        assert self.windows
        zone = self.windows.timezone or (self.changes.timezone if self.changes else "UTC")
        return Calendar(self.windows, self.placeholders(*WINDOW), zone)

    @property
    def sends_token(self) -> bool:
        """Whether the first call has a place for the sync token."""
        return self.request is not None and self.request.uses("offset.token")

    @property
    def is_newest_first(self) -> bool:
        return self.changes is not None and self.changes.newest_first

    @property
    def resumes(self) -> bool:
        """Whether the next run goes on with an unfinished walk."""
        return self.paging.resume or self.windows is not None

    @property
    def appends(self) -> bool:
        return any(level.append for level in self.expands)

    @property
    def expands(self) -> list[Expand]:
        """From the outermost in."""
        found, level = [], self.expand
        while level:
            found.append(level)
            level = level.expand
        return found

    @property
    def fields_by_key(self) -> dict[str, Field]:
        """The declared fields of every level, by their key's path."""
        levels = [self.fields, *(level.fields for level in self.expands)]
        return {
            f"{'expand.' * depth}fields[{at}]": field
            for depth, fields in enumerate(levels)
            for at, field in enumerate(fields or ())
        }

    def field_key(self, name: str) -> str | None:
        """The path of the field of this name, unless the column is inferred."""
        return next((key for key, field in self.fields_by_key.items() if field.name == name), None)

    def misfit_key(self, name: str) -> str | None:
        """The key to change if this field drops values. Text takes any one value, so it drops only lists."""
        if not (key := self.field_key(name)):
            return None
        field = self.fields_by_key[key]
        return f"{key}.multiValued" if field.type in ("STRING", "TEXT") and not field.multi_valued else f"{key}.type"

    @property
    def credential_key(self) -> str:
        """Where the credential is, or belongs: in `auth`, unless the request has a secret in its place."""
        with_secrets = (key for key, value in self.templates() if secret_names(value) and not self.auth)
        return next(with_secrets, "auth")

    def records_in(self, reply: Any) -> str:
        """The path of the list in this reply."""
        return self.records

    @cached_property
    def later_request(self) -> Request | None:
        """From the second call on."""
        return later_request(self.request, self.paging.next) if self.request and self.paging.next else self.request

    def api_requests(self) -> dict[str, Request]:
        """By their key's path."""
        found = {"request": self.request, "paging.next": self.later_request if self.paging.next else None}
        return {key: request for key, request in found.items() if request}

    def uses(self, name: str) -> bool:
        return any(request.uses(name) for request in self.api_requests().values())

    @cached_property
    def cursor_paths(self) -> list[str]:
        """What the requests read from the cursor."""
        whole = self.paging.cursor_param or "cursorPath" not in self.paging.reads
        return [] if whole else [found.detail or "$" for found in self.placeholders("cursor")]

    def placeholders(self, *names: str) -> list[Placeholder]:
        return [found for found in placeholders_in(list(self.templates())) if found.name in names]

    def templates(self) -> Iterator[tuple[str, Any]]:
        """Everything in the request and its auth that is filled in, by its key's path."""
        for key, part in (("request", self.request), ("auth", self.auth)):
            yield from ((f"{key}.{path}", value) for path, value in (part.templates() if part else ()))
        for path, value in self.later_request.templates() if self.later_request and self.paging.next else ():
            if path.partition(".")[0] in (self.paging.next or ()):
                yield f"paging.next.{path}", value

    def named_values(self) -> Iterator[Named]:
        """Every text that it sends, with the name that it goes under."""
        for key, request in self.api_requests().items():
            yield from in_request(key, request)
        yield from self.auth.named_values() if self.auth else ()
