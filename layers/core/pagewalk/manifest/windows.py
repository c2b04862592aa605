"""The settings of date windows, and the calendar on which a manifest's windows are laid out."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Annotated, Self

import pydantic
from pydantic import AfterValidator, field_validator, model_validator

from pagewalk.expressions import dates
from pagewalk.expressions.date_patterns import zone_named
from pagewalk.expressions.durations import duration
from pagewalk.expressions.placeholders import WINDOW, Placeholder
from pagewalk.expressions.time_units import DAY, MILLISECOND, SECOND, UNITS, moment_of, time_of, written_units
from pagewalk.problems import quoted
from pagewalk.settings.base import Duration, Model, Zone

NOW = "PT0S"
YEARS = range(1000, 9000)  # which leaves room for any step


def is_relative(bound: str) -> bool:
    return bound.startswith(("P", "p"))


def _bound(text: str) -> str:
    text = NOW if text.strip().lower() == "now" else text.strip()
    if is_relative(text):
        duration(text)
    elif (moment := dates.parser(None)(text)) is None or moment.year not in YEARS:
        expected = "an ISO 8601 time such as 2021-01-01, or a duration before now such as P90D"
        raise ValueError(f"expected {expected}, found {quoted(text)}")
    return text


def _moment(bound: str, now: datetime, zone: str = "UTC") -> datetime:
    return now - duration(bound) if is_relative(bound) else dates.parser(None, zone)(bound) or now


Bound = Annotated[str, AfterValidator(_bound)]


class Windows(Model):
    start: Bound = pydantic.Field(alias="from")
    """Where the range begins: an ISO 8601 time, or a duration before now such as P90D."""
    end: Bound = pydantic.Field(NOW, alias="to")
    """Where it ends, in the same forms. By default, now."""
    step: Duration
    """The longest window: an ISO 8601 duration."""
    timezone: Zone | None = None
    """The account's zone, for formats and bounds that name none. By default, changes.timezone or UTC."""

    @field_validator("step")
    @classmethod
    def _some_length(cls, step: Duration) -> Duration:
        if step < MILLISECOND:
            raise ValueError("expected a duration such as P30D, found one of no length")
        return step

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        alike = is_relative(self.start) == is_relative(self.end)
        if alike and _moment(self.start, dates.EPOCH) >= _moment(self.end, dates.EPOCH):
            raise ValueError(f"expected from to be before to, found {quoted(self.start)} and {quoted(self.end)}")
        return self


class Calendar:
    """Its times are milliseconds on the clock that the request is written by, so that windows meet exactly.

    That is the account's clock if no placeholder's format names a zone, and otherwise UTC.
    """

    def __init__(self, windows: Windows, used: Sequence[Placeholder], zone: str) -> None:
        formats = [[found.detail for found in used if found.name == name] for name in WINDOW]
        self._windows, self._account_zone = windows, zone
        self._zone = UTC if any(dates.names_a_zone(found.detail) for found in used) else zone_named(zone)
        self._used, self._units = used, [written_units(each) for each in formats if each]
        self.unit = max(units[0] for units in self._units)
        self.step = windows.step // MILLISECOND
        self.sends_end = bool(formats[1])

    def complaints(self) -> Iterator[str]:
        """How these placeholders would leave a part of the range out."""
        for unit in UNITS[UNITS.index(self.unit) : -1]:
            if not all(unit in units for units in self._units):
                advice = "MM is the month, and mm the minute"
                yield f"expected a window's format to show the {unit.name}, found one that does not; {advice}"
                break
        starts, ends = ([found.shift // MILLISECOND for found in self._used if found.name == name] for name in WINDOW)
        if ends and min(starts) - max(ends) > self.unit.length:
            yield f"expected {{window.end}} less at most one {self.unit.name}, or windows would not meet"

    def start(self, now: float, since: float | None = None) -> int:
        start = self._bound(self._windows.start, now)
        return self.unit.floor(self._time(start if since is None else max(start, datetime.fromtimestamp(since, UTC))))

    def end(self, now: float) -> int:
        """The hour or the day that has begun is taken whole: a record that changes now has moved there."""
        end = self._time(self._bound(self._windows.end, now))
        if not is_relative(self._windows.end):
            return self.unit.ceil(end)
        return self.unit.after(end) if self.unit > SECOND else self.unit.floor(end)

    def cut(self, start: int, width: int) -> int:
        """Where a window of at most this width ends, unless that is less than one unit."""
        return max(self.unit.floor(start + width), self.unit.after(start))

    def instant(self, time: int) -> float:
        return moment_of(time).replace(tzinfo=self._zone).timestamp()

    def shown(self, time: int) -> str:
        moment = moment_of(time)
        if self.unit.length >= DAY:
            return moment.date().isoformat()
        return dates.iso_text(moment) if self._zone is UTC else moment.replace(tzinfo=self._zone).isoformat()

    def _bound(self, bound: str, now: float) -> datetime:
        return _moment(bound, datetime.fromtimestamp(now, UTC), self._account_zone)

    def _time(self, moment: datetime) -> int:
        return time_of(dates.wall_time(moment, self._zone).replace(tzinfo=UTC))
