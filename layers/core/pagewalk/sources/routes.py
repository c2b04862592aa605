"""Where each secret of a source is sent, so that a save cannot send a stored secret somewhere new."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pagewalk.expressions.placeholders import secret_names
from pagewalk.settings import urls
from pagewalk.settings.request import Request
from pagewalk.settings.urls import origins
from pagewalk.sources.source import Source


def secret_routes(source: Source) -> dict[str, set[str]]:
    """Each secret's exposures, in words: an origin, and that origin through a proxy or with other TLS checks.

    A save that adds none is safe, even if it takes some away. A credential that buys a token is exposed to the API
    too, since the token goes there.
    """
    routes: dict[str, set[str]] = defaultdict(set)
    manifest, request = source.manifest, source.manifest.request
    if request:
        api = _exposures(request.url, request, manifest.for_each.values if manifest.for_each else None)
        login: set[str] = set()
        if (auth := manifest.auth) and auth.login_url:
            login = _exposures(auth.login_url, next(iter(auth.requests().values()), request))
        by_auth = login | {f"{exposure} (as a token)" for exposure in api} if login else api
        for path, value in manifest.templates():
            for name in secret_names(value):
                routes[name] |= by_auth if path.startswith("auth.") else api
        for name in secret_names(request.client_cert):  # a login shows it too
            routes[name] |= login
    for destination in source.destinations:
        for name in secret_names(destination.templates()):
            routes[name] |= destination.exposures()
    return dict(routes)


def secret_origins(source: Source) -> dict[str, frozenset[str]]:
    routes = secret_routes(source)
    return {name: frozenset(route.partition(" ")[0] for route in routes[name]) for name in routes}


def _exposures(url: str, request: Request, items: Sequence[Any] | None = None) -> set[str]:
    ways = [""]
    if request.proxy:
        ways.append(f" through the proxy {urls.origin_of_template(request.proxy)}")
    if not request.verify_tls:
        ways.append(" without TLS checks")
    if request.ca_cert:
        ways.append(urls.trusting(request.ca_cert))
    return {origin + way for origin in origins(url, items) for way in ways}
