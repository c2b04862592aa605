"""The cookies of one origin, kept as the text of a Cookie header. Their Domain, Path and Secure do not limit them."""

import re

from pagewalk.http.rate_limits import instant
from pagewalk.http.wire import HttpResponse


def cookies_in(header: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in header.split(";"))
    return {name.strip(): value.strip() for name, equals, value in pairs if equals and name.strip()}


def header_of(cookies: dict[str, str]) -> str:
    return "; ".join(f"{name}={value}" for name, value in cookies.items())


def after(header: str, response: HttpResponse, now: float) -> str:
    """The header once the reply has set and deleted its cookies."""
    said: dict[tuple[str, str | None, str | None], str] = {}
    for line in response.headers.get("set-cookie", "").split("\n"):
        pair, _, rest = line.partition(";")
        attributes = {name.lower(): value for name, value in cookies_in(rest).items()}
        for name, value in cookies_in(pair).items():
            said[name, attributes.get("domain"), attributes.get("path")] = "" if _is_over(attributes, now) else value
    # A reply may delete a name at one path and set it at another, in either order.
    deleted = {name: "" for name, _, _ in said}
    cookies = cookies_in(header) | deleted | {name: value for (name, _, _), value in said.items() if value}
    return header_of({name: value for name, value in cookies.items() if value})


def _is_over(attributes: dict[str, str], now: float) -> bool:
    if re.fullmatch("-?[0-9]+", seconds := attributes.get("max-age", "")):
        return float(seconds) <= 0
    expires = instant(attributes.get("expires", ""))
    return expires is not None and expires <= now
