"""A login request of the manifest's own, whose reply holds a token."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import field_validator

from pagewalk.auth.base import Auth
from pagewalk.auth.basic import Basic
from pagewalk.auth.login import Login, no_token, read_reply, token_text
from pagewalk.auth.tokens import Token, renewal_time
from pagewalk.errors import CallFailed, Problem
from pagewalk.expressions.paths import compile_path
from pagewalk.expressions.placeholders import Values
from pagewalk.formats.json import read_json
from pagewalk.http.redact import Redactor
from pagewalk.http.requests import with_headers
from pagewalk.http.wire import HttpRequest
from pagewalk.settings.base import Path, by_type
from pagewalk.settings.named_values import Named, in_request
from pagewalk.settings.request import HeaderName, Request


class TokenExchange(Auth):
    label = "Token exchange"
    type: Literal["token"] = "token"
    request: Request
    """The call that gives a token."""
    auth: Annotated[Basic | None, by_type(Basic)] = None
    """Basic authentication for that call."""
    token_path: Path | None = None
    """Path of the token in the reply. Without it, the whole reply is the token."""
    header: HeaderName | None = None
    """The header that carries the token as it is. Without it, put {token} in the request."""

    def sign(self, request: HttpRequest, values: Values, redactor: Redactor) -> HttpRequest:
        return with_headers(request, {self.header: values.token or ""}) if self.header else request

    @property
    def login_url(self) -> str:
        return self.request.url

    def log_in(self, login: Login, values: Values) -> Token:
        now = login.clock.now()
        request = login.build(self.request, values)
        if self.auth:
            request = self.auth.sign(request, values, login.redactor)
        body = login.send(request, self.request.follow_redirects)
        login.check(body)
        if not self.token_path:
            return Token(_whole_reply(body))
        reply = read_reply(body)
        if not (value := token_text(compile_path(self.token_path)(reply))):
            raise no_token(f"token at {self.token_path} (auth.tokenPath)", reply, login.redactor)
        return Token(value, renewal_time(reply, now))

    def problems(self, api: Request) -> Iterator[Problem]:
        if not self.header and not api.uses("token"):
            yield Problem("auth.header", "expected a header for the token, or {token} in the request, found neither")

    def named_values(self) -> Iterator[Named]:
        return in_request("auth.request", self.request)

    def templates(self) -> Iterator[tuple[str, Any]]:
        yield from ((f"request.{path}", value) for path, value in self.request.templates())
        yield from ((f"auth.{path}", value) for path, value in (self.auth.templates() if self.auth else ()))

    @field_validator("auth", mode="before")
    @classmethod
    def _basic_by_default(cls, given: Any) -> Any:
        return {"type": "basic", **given} if isinstance(given, dict) else given


def _whole_reply(body: bytes) -> str:
    text = body.decode("utf-8-sig", "replace").strip()
    if text.startswith('"'):
        with suppress(ValueError):
            text = read_json(body)
    if text.startswith(("{", "<")) or not token_text(text):
        raise CallFailed("The token endpoint's reply is not a bare token. Say where the token is with auth.tokenPath.")
    return text
