"""A request as a manifest describes it, with its shorthands brought to one form."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal
from urllib.parse import unquote_plus

import pydantic
from pydantic import AfterValidator, BeforeValidator, ValidationInfo, WithJsonSchema, field_validator

from pagewalk.expressions import json5
from pagewalk.expressions.placeholders import (
    CANDIDATE,
    NAMES,
    Fillable,
    Values,
    fill,
    parse,
    placeholders_in,
    split_outside_placeholders,
)
from pagewalk.problems import kind_of, quoted
from pagewalk.settings.base import AnyCase, Model, NotSwitch, Text, as_text, keyword
from pagewalk.settings.secrets import Authorities, Secret
from pagewalk.settings.urls import check_url

MAX_CONCURRENCY = 32
MAX_TIMEOUT = 600  # a call has to fit into one Lambda invocation
CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")  # what a header's value cannot hold

_HEADER_NAME = r"[!#$%&'*+.^_`|~0-9A-Za-z-]++"
_STRING_OR_CANDIDATE = re.compile(r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|""" + CANDIDATE.pattern, re.DOTALL)
_BODY_SHAPES: dict[str, tuple[tuple[type, ...], str]] = {
    "json": ((dict, list), "an object or a list"),
    "raw": ((str,), "text"),
    "form": ((dict,), "an object"),
    "multipart": ((dict,), "an object"),
}


def pairs_in(query: str) -> dict[str, Any]:
    """Reads `a=b&c=d`, leaving placeholders as they are. A repeated name gets a list."""
    values: dict[str, list[str]] = {}
    for pair in filter(None, split_outside_placeholders(query.strip().removeprefix("?"), "&")):
        name, _, value = pair.partition("=")
        values.setdefault(_unquote(name), []).append(_unquote(value))
    return {name: found if len(found) > 1 else found[0] for name, found in values.items()}


def json_in(template: str) -> Any:
    """Reads JSON text in which a placeholder may stand unquoted, as in {"page": {page}}. Raises ValueError."""

    def quote(found: re.Match[str]) -> str:
        return json.dumps(found[0]) if found["name"] and any(placeholders_in(found[0])) else found[0]

    return json5.parse_text(_STRING_OR_CANDIDATE.sub(quote, template))


def _unquote(text: str) -> str:
    pieces, at = [], 0
    for found in CANDIDATE.finditer(text):
        if found["name"] in NAMES:
            pieces += [unquote_plus(text[at : found.start()]), found[0]]
            at = found.end()
    return "".join(pieces) + unquote_plus(text[at:])


def _template(text: str) -> str:
    parse(text)
    return Fillable(text)


def _header_name(text: str) -> str:
    if not re.fullmatch(_HEADER_NAME, name := text.strip(" ")):
        raise ValueError("expected a header's name, such as X-Api-Key, with no space or colon")
    return name


def _header_value(text: str) -> str:
    if CONTROL.search(text):
        raise ValueError("expected a header's value on one line, found a line break or another control character")
    return Fillable(text.strip())


def headers_in(given: Any) -> Any:
    if isinstance(given, str):
        lines = [
            line.strip(" \t\r,")
            for line in split_outside_placeholders(given, rf"\n|,(?=[ \t]*+{_HEADER_NAME}[ \t]*+:(?!//))")
        ]
        if not all(":" in line for line in lines if line):
            raise ValueError('expected an object, or text such as "a: b, c: d", found text with no colon')
        given = {}
        for name, _, value in (line.partition(":") for line in lines if line):
            name = name.strip()
            given[name] = f"{given[name]},{value}" if name in given else value
    if not isinstance(given, dict):
        return given
    named = {_header_name(name): value for name, value in given.items()}
    if len(named) < len(given):
        raise ValueError("expected each header once, found two names that differ only in the spaces around them")
    return {name: value for name, value in named.items() if value is not None}


def _param_value(given: Any) -> str | list[str]:
    values = [as_text(value) for value in (given if isinstance(given, list) else [given])]
    for value in values:
        if not isinstance(value, str):
            raise ValueError(f"expected text, a number or a list of them, found {kind_of(value)}")
        parse(value)
    return values if isinstance(given, list) else values[0]


Template = Annotated[Text, AfterValidator(_template)]
HeaderName = Annotated[str, AfterValidator(_header_name)]
HeaderValue = Annotated[Template, AfterValidator(_header_value)]
Headers = Annotated[dict[str, HeaderValue], BeforeValidator(headers_in, json_schema_input_type=dict[str, Text] | str)]


class Param(Model):
    value: Annotated[str | list[str], BeforeValidator(_param_value, json_schema_input_type=Text | list[Text])]
    """A template, or a list of them."""
    enabled: bool = True
    """False leaves the parameter out."""


class Request(Model):
    method: Literal["GET", "POST", "HEAD", "OPTIONS"] = "GET"
    """Only methods that read."""
    url: str
    """An http or https URL. Placeholder values are URL-encoded."""
    read_only: bool = True
    """Says that a POST changes nothing. A POST with false is refused."""
    headers: Headers = pydantic.Field(default_factory=dict)
    """An object, or text such as "a: b, c: d"."""
    params: dict[str, Param] = pydantic.Field(default_factory=dict)
    """Added to the URL's query: an object, or text such as "a=b&c=d"."""
    list_format: Annotated[Literal["repeat", "comma", "brackets", "json"], AnyCase] = "repeat"
    """How a list in params is spelled: k=a&k=b, k=a,b, k[]=a&k[]=b or k=["a","b"]."""
    body_type: Annotated[Literal["json", "raw", "form", "multipart"], AnyCase] = "json"
    """How the body is encoded."""
    content_type: HeaderValue | None = None
    """The body's Content-Type. A raw body is text/plain by default."""
    body: Annotated[Any, WithJsonSchema({"type": ["object", "array", "string"]})] = None
    """An object, a list, or text. A numeric placeholder that is a whole string is sent as a number."""
    timeout: Annotated[float, pydantic.Field(ge=0), NotSwitch] = 120
    """Seconds for the whole call, up to 600."""
    proxy: str | None = None
    """The URL of an HTTP proxy."""
    follow_redirects: bool = True
    """Follow redirects. Another origin gets no credentials."""
    verify_tls: bool = True
    """Check the server's certificate."""
    client_cert: Secret | None = None
    """For mutual TLS: a {secret:NAME} that holds the certificate and its key, in PEM."""
    ca_cert: Authorities = None
    """Authorities to trust besides the system's: PEM text, or a {secret:NAME} that holds it."""

    def tls(self, values: Values) -> tuple[bool, str | None, str | None]:
        """verifyTls, clientCert and caCert, filled in."""
        client_cert, ca_cert = (fill(each, values) if each else None for each in (self.client_cert, self.ca_cert))
        return self.verify_tls, client_cert, ca_cert

    def uses(self, name: str) -> bool:
        """Does it hold this placeholder, such as "page" or "offset.timestamp"?"""
        return name in self._placeholder_names

    @cached_property
    def _placeholder_names(self) -> set[str]:
        return {found.name for found in placeholders_in(list(self.templates()))}

    def templates(self) -> Iterator[tuple[str, Any]]:
        """Everything that is filled in and sent, by its key's path."""
        yield "url", self.url
        yield from ((f"params.{name}", [name, param.value]) for name, param in self.params.items() if param.enabled)
        yield from ((f"headers.{name}", value) for name, value in self.headers.items())
        yield "contentType", self.content_type
        yield "body", self.body
        yield "proxy", self.proxy
        yield "clientCert", self.client_cert
        yield "caCert", self.ca_cert

    @field_validator("method", mode="before")
    @classmethod
    def _reading_method(cls, given: Any) -> str:
        try:
            return keyword(given, ["GET", "POST", "HEAD", "OPTIONS"])
        except ValueError as error:
            raise ValueError(f"{error}; Pagewalk only reads") from None

    @field_validator("url")
    @classmethod
    def _url(cls, url: str) -> str:
        return check_url(url, in_host=("item",))

    @field_validator("proxy")
    @classmethod
    def _proxy(cls, url: str | None) -> str | None:
        return check_url(url, with_user=True) if url else None

    @field_validator("client_cert")
    @classmethod
    def _over_tls(cls, given: str | None, info: ValidationInfo) -> str | None:
        if given and info.data.get("url", "").lower().startswith("http:"):
            raise ValueError("expected an https URL with a client certificate, found http")
        return given

    @field_validator("timeout")
    @classmethod
    def _capped(cls, seconds: float) -> float:
        return min(seconds or MAX_TIMEOUT, MAX_TIMEOUT)

    @field_validator("params", mode="before", json_schema_input_type=dict[str, Text | list[Text] | Param] | str)
    @classmethod
    def _params(cls, given: Any) -> Any:
        given = pairs_in(given) if isinstance(given, str) else given
        if not isinstance(given, dict):
            return given
        return {
            _template(name): value if isinstance(value, dict | Param) else {"value": value}
            for name, value in given.items()
            if value is not None
        }

    @field_validator("body")
    @classmethod
    def _body(cls, body: Any, info: ValidationInfo) -> Any:
        if body == "" or "body_type" not in info.data:
            return None
        if info.data.get("method") in ("GET", "HEAD"):
            raise ValueError(f"expected no body on a {info.data['method']}, found one; remove it or use POST")
        body = _shaped(body, info.data["body_type"])
        list(placeholders_in(body))  # raises on one that cannot be read
        return body


def _shaped(body: Any, body_type: str) -> Any:
    if isinstance(body, str) and body_type == "json":
        try:
            body = json_in(body)
        except ValueError as error:
            raise ValueError(f'the text {error}. To send it as it is, set bodyType to "raw"') from None
    elif isinstance(body, str) and body_type != "raw":
        body = pairs_in(body)
    shapes, expected = _BODY_SHAPES[body_type]
    if not isinstance(body, shapes):
        raise ValueError(f"expected {expected} for the bodyType {quoted(body_type)}, found {kind_of(body)}")
    return body
