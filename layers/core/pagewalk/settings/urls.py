"""Addresses as users write them. A refusal never quotes one: it may hold a key."""

import re
from collections.abc import Collection, Sequence
from hashlib import sha256
from typing import Annotated, Any
from urllib.parse import quote, unquote_plus, urljoin, urlsplit

from pydantic import AfterValidator

from pagewalk.errors import CallFailed
from pagewalk.expressions.placeholders import Fillable, Placeholder, Values, fill, parse, placeholders_in

MAX_URL = 16_000

PORTS = {"http": 80, "https": 443}
_AUTHORITY = re.compile(r"https?://(?P<user>[^/?#]*@)?(?P<host>[^/?#]*)", re.IGNORECASE)


class Address(Fillable):
    """The value of a key that is declared as a URL, by which the guards find it."""


def origin(url: str) -> str:
    """Scheme, host and port, spelled one way."""
    parts = urlsplit(url)
    host = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname
    port = "" if parts.port in (None, PORTS.get(parts.scheme)) else f":{parts.port}"
    return f"{parts.scheme}://{host}{port}"


def trusting(ca_cert: str) -> str:
    """Words to follow an origin. Whoever holds an authority's key can pose as the server."""
    return f" trusting another caCert ({sha256(ca_cert.encode()).hexdigest()[:32]})"


def drop_query(url: str, names: Collection[str]) -> str:
    """The other parameters stay exactly as they were spelled: they may be signed."""
    base, _, existing = url.partition("#")[0].partition("?")
    kept = "&".join(part for part in existing.split("&") if unquote_plus(part.partition("=")[0]) not in names)
    return f"{base}?{kept}" if kept else base


def host_placeholders(template: str) -> list[Placeholder]:
    """Those that stand in the host or the port."""
    found = _AUTHORITY.match(_outline(template))
    if not found:
        return []
    before = found.string.count("\0", 0, found.start("host"))
    return list(placeholders_in(template))[before : before + found["host"].count("\0")]


def before_path(template: str) -> str:
    """The scheme, host and port, with their placeholders."""
    return re.sub(r"(?s)^(\w+://(?:\{[^{}]*\}|[^/?#])*+).*", r"\1", template)


def origin_of_template(template: str) -> str:
    return origin(_outline(template).replace("\0", "1"))


def has_password(template: str) -> bool:
    """Is a password written out before the host?"""
    return bool((urlsplit(_outline(template)).password or "").strip("\0"))


def check_url(template: str, in_host: tuple[str, ...] = (), with_user: bool = False) -> str:
    template = template.strip()
    if len(template) > MAX_URL:
        raise ValueError(f"expected a URL of at most {MAX_URL} characters, found {len(template)}")
    if re.search(r"[\x00-\x1f\x7f]", template):
        raise ValueError("expected a URL on one line, found a line break or another control character")
    found = _AUTHORITY.match(_outline(template))
    if not found:
        raise ValueError("expected a URL that starts with http:// or https://, found other text")
    if found["user"] and not with_user:
        raise ValueError("expected a URL with no user or password before the host; put them in auth")
    for placeholder in host_placeholders(template):
        if placeholder.name not in in_host:
            raise ValueError(
                f"expected the host and port written out, found {{{placeholder.name}}} there: "
                "a value must not decide where credentials are sent"
            )
    if not _is_address(found[0].replace("\0", "1")):
        raise ValueError("expected a host name, and a port from 1 to 65535 if any, after the //")
    return template


def _outline(template: str) -> str:
    """The URL with a NUL for each placeholder, whose own punctuation would confuse a URL parser."""
    return "".join(part if isinstance(part, str) else "\0" for part in parse(template))


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            bool(re.fullmatch(r"[^\s\\{}<>\"'|^`]{1,255}", parts.hostname or ""))
            and parts.port != 0
            and "\\" not in url
        )
    except ValueError:
        return False


def _plain(url: str) -> str:
    if any(placeholders_in(url)):
        raise ValueError("expected a URL with no placeholder, found one")
    return Address(check_url(url))


Url = Annotated[str, AfterValidator(lambda url: Address(check_url(url)))]
PlainUrl = Annotated[str, AfterValidator(_plain)]


def resolve(base: str, address: str) -> str:
    try:
        return urljoin(base, address.strip())
    except ValueError:
        raise CallFailed("The reply points to an address that is not a valid URL.") from None


def origins(template: str, items: Sequence[Any] | None) -> set[str]:
    """Raises ValueError or CallFailed if an item does not make a host."""
    if not host_placeholders(template):
        return {origin_of_template(template)}
    start = before_path(template)
    filled = (fill(start, Values(item=item), lambda text: quote(text, safe="")) for item in items or ())
    return {origin(check_url(url)) for url in filled}
