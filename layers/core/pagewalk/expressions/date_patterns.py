"""Java's date patterns, written and read in English.

Two letters are read as people mean them, not as Java does: `DD` is the day of the month and `Y` is the year.
"""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

MAX_LENGTH = 200

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_TOKEN = re.compile(r"'(?P<quoted>(?:[^']|'')*+)'|(?P<letters>([A-Za-z])\3*)|.", re.DOTALL)
_OFFSET = r"[+-]\d\d(?::?[0-5]\d)?"
_ZONE_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}  # RFC 2822's
_NUMBERS: dict[str, tuple[str, Callable[[datetime], int]]] = {
    "M": ("month", lambda moment: moment.month),
    "L": ("month", lambda moment: moment.month),
    "d": ("day", lambda moment: moment.day),
    "H": ("hour", lambda moment: moment.hour),
    "k": ("hour from 1", lambda moment: moment.hour or 24),
    "h": ("hour of 12", lambda moment: moment.hour % 12 or 12),
    "K": ("hour of 12", lambda moment: moment.hour % 12),
    "m": ("minute", lambda moment: moment.minute),
    "s": ("second", lambda moment: moment.second),
}


class _Part(NamedTuple):
    """A run of one letter: what it stands for, the text it matches, and how it is written for a time in UTC."""

    meaning: str
    regex: str
    write: Callable[[datetime], str]


class DatePattern:
    def __init__(self, text: str) -> None:
        """Raises ValueError if the text is no pattern."""
        if len(text) > MAX_LENGTH:
            raise ValueError(f"a date pattern has at most {MAX_LENGTH} characters")
        if re.search("%[A-Za-z]", text):
            raise ValueError("expected a Java date pattern such as yyyy-MM-dd, found one for strftime")
        self._pieces: list[str | _Part] = []
        regex, depth = "", 0
        # Every group is atomic. Java does not backtrack either, and so no pattern can make reading slow.
        for token in _TOKEN.finditer(text):
            if token["letters"]:
                self._pieces.append(part := _part(token[0][0], len(token[0])))
                regex += f"((?>{part.regex}))"
            elif token[0] == "[":
                regex, depth = regex + "(?>", depth + 1
            elif token[0] == "]" and depth:
                regex, depth = regex + "|)", depth - 1
            elif token[0] in ("]", "'"):
                raise ValueError(f"the {token[0]} in the date pattern has no partner")
            else:
                literal = token[0] if token["quoted"] is None else token["quoted"].replace("''", "'") or "'"
                self._pieces.append(literal)
                regex += re.escape(literal)
        self._meanings = [piece.meaning for piece in self._pieces if isinstance(piece, _Part)]
        if depth:
            raise ValueError("the [ in the date pattern has no partner")
        if not self._meanings:
            raise ValueError("expected epoch, epochMillis or a Java date pattern such as yyyy-MM-dd")
        self._regex = re.compile(regex, re.ASCII | re.IGNORECASE)

    @property
    def has_zone(self) -> bool:
        """By a letter for it, or in plain text such as 'Z'."""
        text = "".join(piece if isinstance(piece, str) else " " for piece in self._pieces)
        return "zone" in self._meanings or bool(re.search(r"(?<![A-Za-z])(Z|UTC|GMT)(?![A-Za-z])|\+00", text))

    def write(self, moment: datetime) -> str:
        """Optional parts are written too."""
        return "".join(piece if isinstance(piece, str) else piece.write(moment) for piece in self._pieces)

    def read(self, text: str, zone: tzinfo) -> datetime | None:
        """None if the text has another shape or no year. Raises ValueError if there is no such time."""
        match = self._regex.fullmatch(text)
        if not match:
            return None
        found = {meaning: value for meaning, value in zip(self._meanings, match.groups(), strict=True) if value}
        if "year" not in found and "short year" not in found:
            return None
        named_month = found.get("month name", "Jan")[:3].title()
        moment = datetime(
            int(found["year"]) if "year" in found else 2000 + int(found["short year"]),
            int(found.get("month", [month[:3] for month in _MONTHS].index(named_month) + 1)),
            int(found.get("day", 1)),
            _hour(found),
            int(found.get("minute", 0)),
            int(found.get("second", 0)),
            int(found.get("fraction", "")[:6].ljust(6, "0")),
            zone_named(found["zone"]) if "zone" in found else zone,
        )
        if "day of year" in found:
            day = moment.replace(month=1, day=1) + timedelta(days=int(found["day of year"]) - 1)
            return day if day.year == moment.year else None
        return moment


def zone_named(given: str) -> tzinfo:
    """An IANA zone or an offset, in any letter case. Raises ValueError if there is none of that name."""
    name = given.strip()
    if name.upper() in ("Z", "UT", "UTC", "GMT"):
        return UTC
    if name.upper() in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[name.upper()]))
    try:
        if match := re.fullmatch(f"(?:UTC|GMT)?({_OFFSET})", name.upper()):
            digits = match[1][1:].replace(":", "")
            offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:] or 0))
            return timezone(-offset if match[1][0] == "-" else offset)
        try:
            return ZoneInfo(name)
        except (KeyError, OSError):
            return ZoneInfo(_zones_by_lower_case()[name.lower()])
    except (KeyError, ValueError, OSError, TypeError):
        raise ValueError(f"{name!r} is not a time zone such as UTC, Europe/Paris or -03:00") from None


@cache
def _zones_by_lower_case() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def _hour(found: dict[str, str]) -> int:
    if "hour from 1" in found:
        return 0 if found["hour from 1"] == "24" else int(found["hour from 1"])
    hour = int(found.get("hour of 12", found.get("hour", 0)))
    if "hour of 12" in found and "half" in found and hour <= 12:
        return hour % 12 + (12 if found["half"].upper() == "PM" else 0)
    return hour


def _part(letter: str, count: int) -> _Part:
    if letter == "D" and count == 2:
        letter = "d"
    if letter in _NUMBERS and count <= 2:
        meaning, number = _NUMBERS[letter]
        return _Part(meaning, r"\d\d" if count == 2 else r"\d\d?", lambda moment: f"{number(moment):0{count}}")
    if letter in "yuY" and count == 2:
        return _Part("short year", r"\d\d", lambda moment: f"{moment.year % 100:02}")
    if letter in "yuY" and count <= 4:
        return _Part("year", r"\d{4}", lambda moment: f"{moment.year:04}")
    if letter in "ML" and count <= 4:
        return _named("month name", _MONTHS, count, lambda moment: moment.month - 1)
    if letter == "E" and count <= 4:
        return _named("weekday", _DAYS, count, datetime.weekday)
    if letter == "D" and count <= 3:
        return _Part("day of year", r"\d{1,3}", lambda moment: f"{moment.timetuple().tm_yday:0{count}}")
    if letter == "S" and count <= 9:
        return _Part("fraction", r"\d{1,9}", lambda moment: f"{moment.microsecond:06}000"[:count])
    if letter == "a":
        return _Part("half", "AM|PM", lambda moment: "AM" if moment.hour < 12 else "PM")
    if letter in "XxZzVO" and count <= 5:
        regex = rf"(?:UTC|GMT)?{_OFFSET}|[A-Z]+(?:/[\w+-]+)+|[A-Z]{{3,5}}\b|UTC?|GMT|Z"
        return _Part("zone", regex, lambda moment: _utc_as(letter, count))
    raise ValueError(f"{letter * count} is not part of a date pattern; put plain text in quotes, as in 'T'")


def _named(meaning: str, names: list[str], count: int, position: Callable[[datetime], int]) -> _Part:
    regex = "|".join([*names, *(name[:3] for name in names)])
    return _Part(meaning, regex, lambda moment: names[position(moment)][: None if count == 4 else 3])


def _utc_as(letter: str, count: int) -> str:
    if letter == "x":
        return ("+00", "+0000", "+00:00", "+0000", "+00:00")[count - 1]
    if letter == "Z":
        return ("+0000", "+0000", "+0000", "GMT", "Z")[count - 1]
    return {"X": "Z", "O": "GMT"}.get(letter, "UTC")
