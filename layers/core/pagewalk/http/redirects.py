"""Redirects are followed here, not by urllib3, so that each is counted and none carries credentials away."""

from collections.abc import Callable
from dataclasses import replace

from pagewalk.errors import CallFailed
from pagewalk.http.addresses import origin
from pagewalk.http.redact import Redactor
from pagewalk.http.requests import query
from pagewalk.http.wire import HttpRequest, HttpResponse
from pagewalk.settings.urls import drop_query, resolve

MAX_REDIRECTS = 10
KEEP_METHOD = (307, 308)
REDIRECTS = (301, 302, 303, *KEEP_METHOD)

Send = Callable[[HttpRequest], HttpResponse]
Sign = Callable[[HttpRequest], HttpRequest]


def follow(first: HttpRequest, send: Send, sign: Sign, redactor: Redactor) -> tuple[HttpRequest, HttpResponse]:
    """The last request and its reply. `sign` applies the auth, until a redirect leaves the origin."""
    request, at_home = sign(first), True
    for _ in range(MAX_REDIRECTS + 1):
        response = send(request)
        if not (url := target(request, response)):
            return request, response
        at_home = at_home and origin(url) == origin(first.url)
        if at_home:
            request = sign(_same_origin(request, url, response.status))
        elif first.method == "GET":
            request = replace(request, url=_without_secrets(url, redactor), headers={}, client_cert=None)
        else:
            raise CallFailed(
                f"A {first.method} was redirected to another origin, {origin(url)}, which is followed only for GET. "
                "If that is the right address, put it in the manifest."
            )
    raise CallFailed(f"The call to {origin(first.url)} was redirected more than {MAX_REDIRECTS} times.")


def target(request: HttpRequest, response: HttpResponse) -> str | None:
    """Where the reply redirects to, if it does."""
    location = response.headers.get("location")
    return resolve(request.url, location) if location and response.status in REDIRECTS else None


def _same_origin(request: HttpRequest, url: str, status: int) -> HttpRequest:
    if request.method != "POST" or status in KEEP_METHOD:
        return replace(request, url=url)
    headers = {name: value for name, value in request.headers.items() if not name.lower().startswith("content-")}
    return replace(request, method="GET", url=url, headers=headers, body=None)


def _without_secrets(url: str, redactor: Redactor) -> str:
    """A server that redirects often repeats the query, key and all."""
    bare = drop_query(url, [name for name, value in query(url) if redactor.found_in(value)])
    if redactor.found_in(bare):
        raise CallFailed(f"A redirect to another origin, {origin(url)}, was not followed: its address holds a secret.")
    return bare
