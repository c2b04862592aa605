"""When a source runs: by cron, at an interval, after another source, or only by hand."""

import contextlib
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from cronsim import CronSim, CronSimError
from pydantic import BeforeValidator, ValidationError, ValidationInfo, field_validator

from pagewalk.errors import Refused
from pagewalk.expressions import dates, json5
from pagewalk.expressions.date_patterns import zone_named
from pagewalk.expressions.durations import MAX_DURATION, duration
from pagewalk.problems import kind_of, nearest, problems_in, quoted
from pagewalk.settings.base import Model, Name, Zone, from_user, read_as, read_inner

_UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_NAMED = {"hourly": "PT1H", "daily": "P1D", "weekly": "P7D"}


class Cron(Model):
    cron: str
    timezone: Zone = "UTC"

    @field_validator("cron")
    @classmethod
    def _five_fields(cls, text: str, info: ValidationInfo) -> str:
        if not from_user(info):
            return text
        if len(text.split()) != 5:
            raise ValueError(f"expected five fields (minute, hour, day, month, weekday), found {quoted(text)}")
        try:
            next(CronSim(text, dates.EPOCH))
        except (CronSimError, ValueError) as error:
            raise ValueError(f"expected a cron expression, found {quoted(text)}: {str(error).lower()}") from None
        except StopIteration:
            raise ValueError(f"expected a cron expression that comes due, found {quoted(text)}") from None
        return text


class Every(Model):
    every: int | str  # milliseconds or a duration, as it was written

    @property
    def interval(self) -> timedelta:
        return _interval(self.every)

    @field_validator("every", mode="before")
    @classmethod
    def _a_second_or_more(cls, given: Any) -> Any:
        if _interval(given) < timedelta(seconds=1):
            raise ValueError(f"expected at least a second (1000 milliseconds, or PT1S), found {quoted(given)}")
        return given


class After(Model):
    after: Name


def _interval(given: Any) -> timedelta:
    if isinstance(given, str) and given.isdecimal() and len(given) < 20:
        given = int(given)
    if isinstance(given, bool) or not isinstance(given, int | float):
        return duration(given)
    if not 0 <= given <= MAX_DURATION / timedelta(milliseconds=1) or given != int(given):
        raise ValueError(f"expected a whole number of milliseconds, up to 100 years, found {quoted(given)}")
    return timedelta(milliseconds=given)


def _pick(given: Any, info: ValidationInfo) -> Any:
    if isinstance(given, Model):
        return given
    if isinstance(given, str) and given.strip().lower() == "manual":
        return "manual"
    models: dict[str, type[Model]] = {"cron": Cron, "every": Every, "after": After}
    keys = [key for key, value in given.items() if value is not None] if isinstance(given, dict) else []
    meant = [key for key in keys if key in models] or [near for key in keys if (near := nearest(key, models))]
    if len(meant) != 1:
        found = " and ".join(meant) or (quoted(given) if isinstance(given, str) else kind_of(given))
        raise ValueError(f'expected {{"cron": …}}, {{"every": …}}, {{"after": …}} or "manual", found {found}')
    return read_inner(models[meant[0]], given, info)


Schedule = Annotated[Cron | Every | After | Literal["manual"], BeforeValidator(_pick)]


class _Setting(Model):
    schedule: Schedule


def read_schedule(text: str) -> Schedule:
    """Reads a setting: "manual", "daily", a duration, milliseconds, a cron expression in UTC, or a schedule as JSON."""
    text = text.strip()
    given: Any = {"cron": text} if " " in text else {"every": _NAMED.get(text.lower(), text)}
    with contextlib.suppress(ValueError):
        given = json5.parse_text(text) if text.startswith(("{", '"')) else given
    return check_schedule(text if text.lower() == "manual" else given)


def check_schedule(given: Any) -> Schedule:
    """Reads a source's `schedule`. Raises Refused."""
    try:
        return read_as(_Setting, {"schedule": given}).schedule
    except ValidationError as error:
        raise Refused(problems_in(error)) from None


def next_time(schedule: Schedule, after: float) -> float | None:
    """The first time later than `after` that the clock makes a source due.

    As in Debian's cron, a fixed time that daylight saving skips runs at once, and one that it repeats runs once.
    """
    if isinstance(schedule, Every):
        return after + schedule.interval.total_seconds()
    if not isinstance(schedule, Cron):
        return None
    start = datetime.fromtimestamp(after, UTC).astimezone(zone_named(schedule.timezone))
    # In a repeated hour, the first match may be that hour's first pass.
    return next((moment.timestamp() for moment in CronSim(schedule.cron, start) if moment.timestamp() > after), None)


def describe(schedule: Schedule) -> str:
    if isinstance(schedule, Cron):
        return f"{CronSim(schedule.cron, dates.EPOCH).explain()} ({schedule.timezone})"
    if isinstance(schedule, After):
        return f"After each run of {schedule.after}"
    if not isinstance(schedule, Every):
        return "Only when started by hand"
    seconds = schedule.interval.total_seconds()
    unit = next((unit for unit, length in _UNITS.items() if seconds % length == 0), "second")
    count = seconds / _UNITS[unit]
    return f"Every {unit}" if count == 1 else f"Every {count:.13g} {unit}s"
