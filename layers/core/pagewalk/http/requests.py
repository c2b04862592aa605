"""Turns a manifest's request into bytes, with each value escaped for where it lands."""

import html
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from urllib3 import encode_multipart_formdata

from pagewalk.errors import CallFailed
from pagewalk.expressions.placeholders import (
    Values,
    as_sent,
    fill,
    fill_json,
    fill_member,
    fill_quoted,
    is_left_out,
    split_outside_placeholders,
)
from pagewalk.http.wire import HttpRequest
from pagewalk.settings.graphql import is_document, is_graphql, item_brings_mutation
from pagewalk.settings.request import CONTROL, Request
from pagewalk.settings.urls import drop_query

Pairs = list[tuple[str, str]]

FORM = "application/x-www-form-urlencoded"


def build(request: Request, values: Values, cursor_param: str | None = None) -> HttpRequest:
    """The request without its auth."""
    if values.item is not None and item_brings_mutation(request, values.item):
        raise CallFailed("The item holds a GraphQL mutation, and Pagewalk only reads.")
    url = add_query(fill_url(_without_left_out(request.url, values), values), _params(request, values))
    built = HttpRequest(
        request.method, url, {}, None, request.timeout, fill_proxy(request, values), *request.tls(values)
    )
    built = with_headers(built, fill_each(request.headers, values))
    declared = fill(request.content_type or "", values) or _header(built, "content-type")
    if isinstance(request.body, str):
        body = _fill_raw(request.body, values, declared)
    else:
        body = fill_json(request.body, values, in_json=request.body_type == "json")
    if cursor_param and values.cursor is not None:
        built, body = _with_cursor(built, body, is_graphql(request), cursor_param, values.cursor)
    if body is None:
        return built
    content, content_type = _encode(body, request, declared)
    return replace(with_headers(built, {"Content-Type": content_type}), body=content)


def fill_url(template: str, values: Values) -> str:
    url = fill(template, values, _for_url)
    if _dot_segments(url) > _dot_segments(template):
        raise CallFailed('A value for the URL\'s path is "." or "..", which would call another address.')
    return url


def fill_each(templates: Mapping[str, str], values: Values) -> dict[str, str]:
    kept = (name for name in templates if not is_left_out(templates[name], values))
    return {name: fill_member(name, templates[name], values) for name in kept}


def fill_proxy(request: Request, values: Values) -> str | None:
    return fill_url(request.proxy, values) if request.proxy else None


def encode_form(members: Mapping[str, Any], list_format: str = "repeat") -> bytes:
    return urlencode(list(_form_pairs(members.items(), list_format))).encode()


def params_with_token(request: Request, values: Values) -> Pairs:
    """The query parameters that the manifest fills with {token}. They are auth, so a next link gets them too."""
    given = [(name, param.value) for name, param in request.params.items() if param.enabled]
    templates = [*query(request.url), *given]
    return [(name, fill(value, values)) for name, value in templates if isinstance(value, str) and "{token}" in value]


def with_headers(request: HttpRequest, headers: Mapping[str, str]) -> HttpRequest:
    """Replaces those of the same names. Line breaks are escaped, so that a value cannot start another header."""
    names = {name.lower() for name in headers}
    kept = {name: value for name, value in request.headers.items() if name.lower() not in names}
    escaped = {name: CONTROL.sub(lambda found: quote(found[0]), value.strip()) for name, value in headers.items()}
    return replace(request, headers=kept | escaped)


def query(url: str) -> Pairs:
    return parse_qsl(url.partition("#")[0].partition("?")[2], keep_blank_values=True)


def add_query(url: str, pairs: Pairs) -> str:
    if not pairs:
        return url
    base, _, existing = url.partition("#")[0].partition("?")
    return f"{base}?{existing}{'&' if existing else ''}{urlencode(pairs, quote_via=quote, safe=',')}"


def set_query(request: HttpRequest, pairs: Pairs) -> HttpRequest:
    """Replaces the parameters of the same names."""
    if [pair for pair in query(request.url) if pair[0] in dict(pairs)] == pairs:
        return request
    return replace(request, url=add_query(drop_query(request.url, dict(pairs)), pairs))


def _header(request: HttpRequest, name: str) -> str | None:
    return next((value for given, value in request.headers.items() if given.lower() == name), None)


def _for_url(value: str) -> str:
    return quote(value, safe="")


def _dot_segments(url: str) -> int:
    return sum(segment in (".", "..") for segment in url.partition("?")[0].split("/"))


def _without_left_out(template: str, values: Values) -> str:
    address, *rest = split_outside_placeholders(template, r"\?")
    pairs = split_outside_placeholders("?".join(rest), "&")
    kept = [pair for pair in pairs if not is_left_out(pair.partition("=")[2], values)]
    return template if kept == pairs else address + "?" * bool(kept) + "&".join(kept)


def _params(request: Request, values: Values) -> Pairs:
    pairs: Pairs = []
    for template, param in request.params.items():
        if not param.enabled or is_left_out(param.value, values):
            continue
        name = fill(template, values)
        if isinstance(param.value, str):
            pairs.append((name, fill_member(name, param.value, values)))
        else:
            filled = [fill_member(name, each, values) for each in param.value if not is_left_out(each, values)]
            pairs += _spell_list(name, filled, request.list_format)
    return pairs


def _spell_list(name: str, items: list[str], spelling: str) -> Pairs:
    if spelling == "comma":
        return [(name, ",".join(items))] if items else []
    if spelling == "json":
        return [(name, as_sent(items))]
    return [(name.removesuffix("[]") + "[]" if spelling == "brackets" else name, item) for item in items]


def _fill_raw(template: str, values: Values, content_type: str | None) -> str:
    kind = (content_type or "").lower()
    if "xml" in kind:
        return fill(template, values, html.escape)
    if FORM in kind:
        return fill(template, values, _for_url)
    if "json" in kind or "graphql" in kind or template.lstrip().startswith(("{", "[")) or is_document(template):
        return fill_quoted(template, values)
    return fill(template, values)


def _with_cursor(request: HttpRequest, body: Any, graphql: bool, name: str, cursor: Any) -> tuple[HttpRequest, Any]:
    if name == "*":
        return set_query(request, list(_form_pairs(cursor.items(), "repeat"))), body
    if graphql and isinstance(body, str):
        with suppress(ValueError):
            return request, as_sent(_with_variable(json.loads(body), name, cursor))
    elif graphql and body is not None:
        return request, _with_variable(body, name, cursor)
    pairs = [(name, as_sent(cursor))]
    if graphql:  # the document is in the URL, or is the whole body: servers then take its variables from the URL
        pairs.append(("variables", as_sent(_with_variable(dict(query(request.url)), name, cursor)["variables"])))
    return set_query(request, pairs), body


def _with_variable(operation: Any, name: str, value: Any) -> Any:
    if isinstance(operation, list):
        return [_with_variable(each, name, value) for each in operation]
    try:
        given = operation.get("variables") or {}
        return {**operation, "variables": {**(json.loads(given) if isinstance(given, str) else given), name: value}}
    except (AttributeError, TypeError, ValueError):
        raise CallFailed("The cursor cannot be sent: the request's GraphQL variables are not a JSON object.") from None


def _encode(body: Any, request: Request, declared: str | None) -> tuple[bytes, str]:
    match request.body_type:
        case "json":
            return as_sent(body).encode(), declared or "application/json"
        case "raw":
            return body.encode(), declared or "text/plain"
        case "form":
            return encode_form(body, request.list_format), declared or FORM
        case "multipart":  # its own type names the boundary
            return encode_multipart_formdata(list(_form_pairs(body.items(), request.list_format)))


def _form_pairs(members: Iterable[tuple[str, Any]], spelling: str) -> Iterator[tuple[str, str]]:
    for name, value in members:
        if isinstance(value, list):
            yield from _spell_list(name, list(map(_form_text, value)), spelling)
        else:
            yield name, _form_text(value)


def _form_text(value: Any) -> str:
    return "" if value is None else as_sent(value)
