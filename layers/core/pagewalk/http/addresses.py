"""Which hosts may be called, and what counts as the same origin."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from typing import NamedTuple

from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

from pagewalk.errors import CallFailed
from pagewalk.settings.urls import PORTS

Network = IPv4Network | IPv6Network

NAT64 = IPv6Network("64:ff9b::/96")
GLOBAL_UNICAST = IPv6Network("2000::/3")
# Not public, although some versions of Python say that they are.
RESERVED = (IPv4Network("192.0.0.0/24"), IPv4Network("192.88.99.0/24"), IPv6Network("2002::/16"))


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}" + ("" if self.port == PORTS[self.scheme] else f":{self.port}")


def origin(url: str) -> Origin:
    """Read by the parser that makes the connection, so that the two cannot disagree about the host."""
    try:
        parts = parse_url(url)
    except LocationParseError:
        raise CallFailed("The address to call is not a valid URL.") from None
    if parts.scheme not in PORTS or not parts.host:
        raise CallFailed("The address to call is not an http:// or https:// URL.")
    return Origin(parts.scheme, parts.host, parts.port or PORTS[parts.scheme])


def permitted(text: str, allowed: Sequence[Network]) -> bool:
    """Whether an IP address is public, or within one of the allowed ranges."""
    address = ip_address(text)
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in NAT64):
        address = IPv4Address(address.packed[-4:])
    if any(address in network for network in allowed):
        return True
    if isinstance(address, IPv6Address) and address not in GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in network for network in RESERVED)
