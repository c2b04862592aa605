"""The provider's own meter, as the headers of a reply give it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from pagewalk.http.wire import HttpResponse

# A bare number is read by its size. A delay longer than any window, which is a month at most, is in milliseconds.
LONGEST_DELAY = 32 * 86400
FIRST_INSTANT = 10**9  # 2001, in seconds

_HEADER = re.compile(r"(?:.*-)?rate-?limit-(.+)")
_ROLES = {"remaining": "left", "left": "left", "r": "left", "reset": "reset", "t": "reset", "limit": "limit"}
_ROLES |= {"interval": "window", "window": "window"}
_MILLISECONDS = {"ms", "milliseconds"}
_FILLER = ("after", "at", "time", "in", "seconds", *_MILLISECONDS)
_WINDOW = re.compile(r"; *w=(\d{1,9})")
_NAMED_WINDOWS = {"second": "1s", "minute": "1m", "hour": "1h"}
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(r"(\d{1,12}(?:\.\d{1,12})?)(ms|s|m|h|d)")


class RateLimit(NamedTuple):
    """One of a provider's limits. None is what the reply does not say."""

    left: float | None
    reset: float | None  # in seconds from now

    @property
    def spent(self) -> bool:
        return self.left is not None and 0 <= self.left < 1  # -1 stands for no limit


def rate_limits(response: HttpResponse, now: float) -> list[RateLimit]:
    headers = response.headers
    stated: dict[str, dict[str, str]] = defaultdict(dict)  # by the name of the limit, then by role
    for name, role, text in (*_in_several_headers(headers), *_in_one_header(headers.get("ratelimit", ""))):
        stated[name].setdefault(role, text)
    if not stated or _number(headers.get("age", "")):  # a cache's copy speaks of an earlier call
        return []
    # An instant is by the server's clock, which may differ from ours.
    now = instant(headers.get("date", "")) or now
    main = stated.get("#0", {})
    if response.status < 400 and "left" in main:  # a named limit beside it may be on something else, such as writes
        stated = {name: roles for name, roles in stated.items() if name.startswith("#")}
    longest = max(map(float, _WINDOW.findall(headers.get("ratelimit-policy", ""))), default=LONGEST_DELAY)
    return [
        RateLimit(_number(roles.get("left", "")), _reset(_reset_text(name, roles, main), now, longest))
        for name, roles in stated.items()
        if _number(roles.get("limit", "")) != 0  # a limit of 0 stands for none
    ]


def calls_left(response: HttpResponse, now: float) -> int | None:
    stated = (limit.left for limit in rate_limits(response, now))
    return min((int(left) for left in stated if left is not None and left >= 0), default=None)


def instant(text: str) -> float | None:
    """From an HTTP date, or one in ISO 8601."""
    for parse in (parsedate_to_datetime, datetime.fromisoformat):
        with suppress(ValueError, OverflowError):
            date = parse(text.strip())
            return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
    return None


def _in_several_headers(headers: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """Such as `X-RateLimit-Remaining-Day: 0`. A list of values stands for as many limits."""
    for header, value in headers.items():
        words = found[1].split("-") if (found := _HEADER.fullmatch(header)) else []
        if role := next((_ROLES[word] for word in words if word in _ROLES), None):
            name = "-".join(word for word in words if word not in _ROLES and word not in _FILLER)
            for place, text in enumerate([value] if ":" in value else value.split(",")):  # a date has a comma too
                if window := _WINDOW.search(text):
                    yield f"{name}#{place}", "window", window[1]
                text = text.partition(";")[0].strip()
                is_delay_in_ms = not _MILLISECONDS.isdisjoint(words) and (_number(text) or 0) < FIRST_INSTANT
                yield f"{name}#{place}", role, text + "ms" * is_delay_in_ms


def _in_one_header(value: str) -> Iterator[tuple[str, str, str]]:
    """`limit=100, remaining=0, reset=5`, or `"burst";r=0;t=5, "day";r=80;t=900`."""
    for place, item in enumerate(value.split(",")):
        for word, text in re.findall(r"(?:^|;) *(\w+)=([\d.]+)", item.lower()):
            if word in _ROLES:
                yield f"#item {place}" if len(word) == 1 else "#item", _ROLES[word], text


def _reset_text(name: str, roles: Mapping[str, str], main: Mapping[str, str]) -> str:
    """With no reset, the length of the window is the longest that the wait can be."""
    shared = "" if _number(main.get("left", "")) else main.get("reset", "")  # not that of a limit with calls left
    return roles.get("reset") or roles.get("window") or shared or _NAMED_WINDOWS.get(name.partition("#")[0], "")


def seconds_until(number: float, now: float) -> float:
    """For an instant in seconds, or in thousandths of them, and so on."""
    while math.inf > number >= FIRST_INSTANT * 1000:
        number /= 1000
    return number - now


def _reset(text: str, now: float, longest: float) -> float | None:
    if (number := _number(text)) is not None:
        if number >= FIRST_INSTANT:
            return max(seconds_until(number, now), 0)
        return max(number / 1000 if number > longest + 1 else number, 0)
    if text and not _DURATION.sub("", text):  # 1m30s
        return sum(float(amount) * _UNITS[unit] for amount, unit in _DURATION.findall(text))
    return None if (moment := instant(text)) is None else max(moment - now, 0)


def _number(text: str) -> float | None:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    return None
