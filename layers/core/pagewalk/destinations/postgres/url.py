"""A database's URL. It is read here and never by libpq, which would let it name files, sockets and other hosts.

A refusal quotes no more than a parameter's name: the URL may hold a password.
"""

import re
from ipaddress import IPv6Address
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from pagewalk.problems import quoted

FORM = "postgresql://USER@HOST:5432/DATABASE"
NO_PASSWORD = 'expected a URL with no password; take it out, and set "password": "{secret:NAME}"'
_URL = re.compile(
    r"postgres(?:ql)?://(?P<user>[^/?#]+)@(?:(?P<host>\w[\w.-]{0,252})|\[(?P<ipv6>[0-9a-f:.]+)\])"
    r"(?::(?P<port>[0-9]{1,5}))?/(?P<database>[^/?#]+)(?:\?(?P<query>[^#]*))?",
    re.IGNORECASE | re.ASCII,
)
# Each parameter's values, as a pattern and in words.
_PARAMETERS = {
    "sslmode": (
        "verify-full|verify-ca|require|prefer|allow|disable",
        "verify-full, verify-ca, require, prefer, allow or disable",
    ),
    "channel_binding": ("require|prefer|disable", "require, prefer or disable"),
    "sslrootcert": ("system", "system; give an authority of your own in caCert"),
    "options": ("endpoint=[a-z0-9-]{1,100}", "endpoint%3DID; to choose a schema, set schema"),
    "application_name": ("[ -~]{1,63}", "up to 63 ASCII characters"),
}


class Server(NamedTuple):
    user: str
    host: str
    port: int
    database: str
    sslmode: str = "verify-full"
    channel_binding: str = "prefer"
    options: str = ""
    application_name: str = "pagewalk"

    @property
    def origin(self) -> str:
        """Who receives the password. Behind a provider's proxy, the endpoint decides that too.

        It has no space, which in a secret's route is where the origin ends.
        """
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"postgresql://{host}:{self.port}" + (f"?{self.options}" if self.options else "")

    @property
    def verifies(self) -> bool:
        return self.sslmode.startswith("verify")

    @property
    def encrypts(self) -> bool:
        return self.verifies or self.sslmode == "require"


def check_url(url: str) -> str:
    read_url(url.strip())
    return url.strip()


def read_url(url: str) -> Server:
    if len(url) > 2000 or re.search(r"[\x00-\x1f\x7f]", unquote(url)):
        raise ValueError("expected a URL of at most 2000 characters, with no line break or other control character")
    if re.search(r"\{\w+[:.}]", url):
        raise ValueError("expected a URL with no placeholder, found one; a {secret:NAME} goes in password")
    if ":" in url.partition("://")[2].rpartition("@")[0] or re.search(r"(?i)password\s*=", url):
        raise ValueError(NO_PASSWORD)
    found = _URL.fullmatch(url)
    if not found or not 0 < (port := int(found["port"] or 5432)) < 2**16:
        raise ValueError(f"expected {FORM}, with a user, one host and a database, found other text")
    host = found["host"].lower() if found["host"] else _ipv6(found["ipv6"])
    return Server(unquote(found["user"]), host, port, unquote(found["database"]), **_parameters(found["query"] or ""))


def _ipv6(text: str) -> str:
    try:
        return str(IPv6Address(text))
    except ValueError:
        raise ValueError("expected an IPv6 address between [ and ], found other text") from None


def _parameters(query: str) -> dict[str, str]:
    given: dict[str, str] = {}
    for name, value in parse_qsl(query, keep_blank_values=True):
        if name not in _PARAMETERS:
            raise ValueError(f"expected only the parameters {', '.join(_PARAMETERS)}, found {quoted(name)}; remove it")
        pattern, words = _PARAMETERS[name]
        if name in given or not re.fullmatch(pattern, value):
            raise ValueError(f"expected {name} once, as {words}")
        given[name] = value
    if given.pop("sslrootcert", None) and given.get("sslmode", "verify-full") != "verify-full":
        raise ValueError("expected sslmode=verify-full with sslrootcert=system, found a weaker mode")
    return given
