"""The request for one page, without its auth."""

from dataclasses import replace
from typing import Any

from pagewalk.errors import CallFailed
from pagewalk.expressions.placeholders import Values, as_sent
from pagewalk.formats.json import read_json
from pagewalk.http.addresses import origin
from pagewalk.http.redact import Redactor
from pagewalk.http.requests import build, with_headers
from pagewalk.http.wire import HttpRequest
from pagewalk.manifest.model import Manifest
from pagewalk.paging.cursors import Cursor, value_of
from pagewalk.settings.graphql import holds_mutation
from pagewalk.settings.request import Request
from pagewalk.settings.writing import method_override

_OF_THE_CONNECTION = ("host", "content-length", "transfer-encoding", "connection")


def page_request(manifest: Manifest, values: Values, link: Cursor | None, redactor: Redactor) -> HttpRequest:
    """The cursor, the sync token and the link come sealed."""
    settings = manifest.later_request if values.later else manifest.request
    assert settings
    cursor, token = value_of(values.cursor, redactor.unseal), value_of(values.sync_token, redactor.unseal)
    if manifest.paging.cursor_param == "*" and cursor is not None:
        if not isinstance(cursor, dict):  # only a sync token can get here
            raise CallFailed("A cursorParam of * needs an object at changes.tokenPath. Send it as {offset.token}.")
        _check_only_reads(cursor, "cursor")
    request = build(settings, replace(values, cursor=cursor, sync_token=token), manifest.paging.cursor_param)
    if link is None:
        return request
    given = value_of(link, redactor.unseal)
    return _followed(request, settings, given if isinstance(given, dict) else {"href": str(given)})


def _followed(request: HttpRequest, settings: Request, link: dict[str, Any]) -> HttpRequest:
    """What the link does not say stays as it is in the manifest."""
    if origin(link["href"]) != origin(request.url):
        raise CallFailed(
            f"The next link leads to another origin, {origin(link['href'])}, and was not followed: "
            f"credentials and headers go only to {origin(request.url)}."
        )
    method = str(link.get("method", request.method)).upper()
    if method not in ("GET", request.method):
        advice = ' If that POST only reads, set paging.next to {"method": "POST"}.' if method == "POST" else ""
        raise CallFailed(f"The next link asks for a {method[:20]}, and Pagewalk only reads.{advice}")
    headers = link.get("headers", {})
    if not isinstance(headers, dict):
        raise CallFailed("The next link's headers are not an object.")
    _check_only_reads(headers, "next link")
    added = {name: _header_text(value) for name, value in headers.items() if name.lower() not in _OF_THE_CONNECTION}
    request = with_headers(replace(request, method=method, url=link["href"]), added)
    if method == "GET":
        kept = {name: value for name, value in request.headers.items() if name.lower() != "content-type"}
        return replace(request, headers=kept, body=None) if request.body else request
    return _with_body(request, settings, link["body"], bool(link.get("merge"))) if "body" in link else request


def _with_body(request: HttpRequest, settings: Request, body: Any, merge: bool) -> HttpRequest:
    _check_only_reads(body, "next link")
    is_json = settings.body_type == "json" and isinstance(request.body, bytes)
    if merge and isinstance(request.body, bytes):
        own = read_json(request.body) if is_json else None
        if not (isinstance(own, dict) and isinstance(body, dict)):
            raise CallFailed("The next link's body is to be merged into the request's, and both must be JSON objects.")
        body = own | body
    request = replace(request, body=as_sent(body).encode())
    return request if is_json else with_headers(request, {"Content-Type": "application/json"})


def _check_only_reads(given: Any, what: str) -> None:
    """The manifest's own request was checked when it was saved."""
    if holds_mutation(given) or method_override(given):
        raise CallFailed(f"The {what} asks for a call that could write, and Pagewalk only reads.")


def _header_text(value: Any) -> str:
    return ", ".join(map(as_sent, value if isinstance(value, list) else [value]))
