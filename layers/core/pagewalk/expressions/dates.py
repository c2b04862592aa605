"""Instants to text and back: ISO 8601, RFC 2822, `epoch`, `epochMillis` and Java's patterns."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from email.utils import parsedate_to_datetime
from typing import Any

from pagewalk.expressions.date_patterns import DatePattern, zone_named

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_UNITS = {"epoch": timedelta(seconds=1), "epochmillis": timedelta(milliseconds=1)}
_COUNT = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")
# The library's parsers take more than the standards do, and misread some of it: 1701011212345, or the zone CEST.
_ISO = re.compile(r"\d{4}-?(\d\d-?\d\d|W\d\d-?\d)([T ]\d\d(:?\d\d(:?\d\d([.,]\d+)?)?)? ?(Z|[+-][\d:]+)?)?")
_RFC = re.compile(
    r"([A-Z]{3},\s*)?\d\d?\s+[A-Z]{3}\s+(\d\d){1,2}\s+\d\d?:\d\d(:\d\d)?\s+([+-]\d{4}|UTC?|GMT|Z|[ECMP][SD]T)(\s+\(.*\))?"
)
_DOTNET = re.compile(r"/DATE\((-?[0-9]{1,15})([+-][0-9]{4})?\)/")  # milliseconds in UTC, whatever offset follows
_INSTANT = re.compile(
    r"\d{4}-\d\d-\d\d[T ]([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6}0{0,3})?(Z|[+-]\d\d(:?[0-5]\d)?)", re.ASCII
)


def is_instant(text: str) -> bool:
    """Whether this is ISO 8601 with a zone, which a DATE holds without loss of anything but that zone."""
    try:
        return bool(_INSTANT.fullmatch(text) and datetime.fromisoformat(text).astimezone(UTC))
    except (ValueError, OverflowError):
        return False


def iso(seconds: float) -> str:
    return iso_text(datetime.fromtimestamp(int(seconds), UTC))


def iso_text(moment: datetime) -> str:
    """An aware time in UTC, with its fraction of a second if it has one."""
    return moment.astimezone(UTC).isoformat().removesuffix("+00:00") + "Z"


def formatter(format: str, timezone: str = "UTC") -> Callable[[datetime], str]:
    """Writes an aware time: in UTC if the format says so, and otherwise in `timezone`. Raises ValueError."""
    if unit := _UNITS.get(format.lower()):
        return lambda moment: str((moment - EPOCH) // unit)
    pattern = DatePattern(format)
    zone = UTC if pattern.has_zone else zone_named(timezone)
    return lambda moment: pattern.write(wall_time(moment, zone))


def names_a_zone(format: str) -> bool:
    """Whether what the format writes means the same in every zone. No format is ISO 8601."""
    return not format or format.lower() in _UNITS or DatePattern(format).has_zone


def wall_time(moment: datetime, zone: tzinfo) -> datetime:
    """A time that the clock shows twice, as summer time ends, is set back so that neither reading of it is too late."""
    try:
        local = moment.astimezone(zone)
        first, second = (local.replace(fold=fold).utcoffset() or timedelta() for fold in (0, 1))
        return local - (first - second)
    except OverflowError:  # the first or last day of the calendar
        return moment


def parser(format: str | None, timezone: str = "UTC") -> Callable[[Any], datetime | None]:
    """Reads a value in the format, or else as ISO 8601, RFC 2822 or /Date(…)/, and gives a time in UTC or None.

    `timezone` applies to values that name none. Raises ValueError on a bad format or zone.
    """
    zone = zone_named(timezone)
    unit = _UNITS.get(format.lower()) if format else None
    pattern = DatePattern(format) if format and not unit else None

    def parse(value: Any) -> datetime | None:
        if type(value) not in (str, int, float, Decimal):
            return None
        try:
            text = str(value).strip()
            if unit and _COUNT.fullmatch(text):
                return EPOCH + timedelta(microseconds=round(Decimal(text) * (unit // timedelta(microseconds=1))))
            moment = pattern.read(text, zone) if pattern else None
            if moment is None and type(value) is str:
                moment = _standard(text.upper(), zone)
            return moment.astimezone(UTC) if moment else None
        except (ValueError, OverflowError):
            return None

    return parse


def _standard(text: str, zone: tzinfo) -> datetime | None:
    if _ISO.fullmatch(text):
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=zone)
    if _RFC.fullmatch(text):
        moment = parsedate_to_datetime(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)  # -0000
    if found := _DOTNET.fullmatch(text):
        return EPOCH + timedelta(milliseconds=int(found[1]))
    return None
