"""The settings of a change feed: how to ask only for what changed, and how a record says that it is deleted."""

from datetime import datetime, timedelta
from typing import Any, Literal, Self

from pydantic import ValidationInfo, field_validator, model_validator

from pagewalk.expressions import dates
from pagewalk.expressions.placeholders import as_sent
from pagewalk.problems import quoted
from pagewalk.settings.base import DateFormat, Duration, Model, PagingPath, Path, Period, Text, Zone


class Changes(Model):
    path: Path | None = None
    """Path of the time of a record's last change. Required unless there is a tokenPath."""
    format: DateFormat | None = None
    """That time's format: epoch, epochMillis or a Java pattern. By default, ISO 8601."""
    timezone: Zone = "UTC"
    """The zone of times that name none: in records, and in the patterns of {offset.timestamp} and of windows."""
    initial: datetime | Literal["omit"] = dates.EPOCH
    """Where every full walk starts, in ISO 8601. With omit, it leaves out what holds {offset.timestamp}."""
    lookback: Duration = timedelta(0)
    """How far before the newest change to ask: an ISO 8601 duration."""
    full_every: Period = None
    """How often to walk everything and so notice deletions: an ISO 8601 duration."""
    newest_first: bool = False
    """The API lists the latest changes first, so a walk stops once it is past the offset."""
    token_path: PagingPath | None = None
    """Path of a token for the next walk, sent as {offset.token}, or header:NAME."""

    @property
    def earliest(self) -> datetime:
        return dates.EPOCH if self.initial == "omit" else self.initial

    @field_validator("initial", mode="before", json_schema_input_type=str)
    @classmethod
    def _instant(cls, given: Any, info: ValidationInfo) -> datetime | str:
        if str(given).strip().lower() == "omit":
            return "omit"
        moment = given if isinstance(given, datetime) else dates.parser(None, info.data.get("timezone", "UTC"))(given)
        if moment is None:
            raise ValueError(f"expected an ISO 8601 time such as 2026-03-01T09:00:00Z, or omit, found {quoted(given)}")
        return moment

    @model_validator(mode="after")
    def _one_offset(self) -> Self:
        if not (self.path or self.token_path):
            raise ValueError("expected a path, to the time of a record's last change, or a tokenPath, found neither")
        if self.newest_first and self.token_path:
            raise ValueError("expected either newestFirst or tokenPath, found both")
        return self


class Deleted(Model):
    path: Path
    """Path of what marks a record as deleted."""
    equals: Text | None = None
    """The value that does. By default, anything but null, false, 0 or empty text."""

    def marks(self, value: Any) -> bool:
        if value is None or isinstance(value, list):
            return any(map(self.marks, value or ()))
        if self.equals is not None:
            return as_sent(value) == self.equals
        return value != 0 and as_sent(value).strip().lower() not in ("", "null", "false", "0")
