"""OAuth 2.0, by any grant that takes one request."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal, Self

import pydantic
from pydantic import field_validator, model_validator

from pagewalk.auth.base import Auth
from pagewalk.auth.basic import basic_header
from pagewalk.auth.login import Login, no_token, read_reply, token_text
from pagewalk.auth.rotation import Grant, Rotation, endpoint_of, fingerprint
from pagewalk.auth.tokens import Token, renewal_time
from pagewalk.expressions.placeholders import Values, fill
from pagewalk.http.redact import REFRESH_TOKEN, Redactor
from pagewalk.http.requests import encode_form, fill_each, fill_url, with_headers
from pagewalk.http.wire import HttpRequest
from pagewalk.settings.base import AnyCase, only_with
from pagewalk.settings.named_values import Named, in_url, within
from pagewalk.settings.request import Headers, Template
from pagewalk.settings.secrets import Secret
from pagewalk.settings.urls import Url

_GRANTS = ("client_credentials", "password", "refresh_token")


class OAuth2(Auth):
    label = "OAuth 2.0"
    type: Literal["oauth2"] = "oauth2"
    token_url: Url
    """Where tokens are issued."""
    client_id: Template | None = None
    """Text or a {secret:NAME}."""
    client_secret: Secret | None = None
    """A {secret:NAME}."""
    scope: Template | None = None
    """Scopes, separated by spaces."""
    grant_type: Annotated[Template, pydantic.Field(min_length=1, examples=[*_GRANTS])] = "client_credentials"
    """client_credentials, password, refresh_token, or any other word, which is sent as written."""
    username: Annotated[Template | None, only_with(grantType="password")] = None
    """For the password grant."""
    password: Annotated[Secret | None, only_with(grantType="password")] = None
    """For the password grant: a {secret:NAME}."""
    refresh_token: Annotated[Secret | None, only_with(grantType="refresh_token")] = None
    """For the refresh_token grant: a {secret:NAME}. A rotated token is stored."""
    credentials_in: Annotated[Literal["body", "header"], AnyCase] = "body"
    """Where the client's id and secret are sent."""
    extra_body: dict[str, Template] = pydantic.Field(default_factory=dict)
    """More form fields for the token request."""
    extra_headers: Headers = pydantic.Field(default_factory=dict)
    """More headers for the token request."""

    def sign(self, request: HttpRequest, values: Values, redactor: Redactor) -> HttpRequest:
        return with_headers(request, {"Authorization": f"Bearer {values.token}"})

    @property
    def login_url(self) -> str:
        return self.token_url

    @property
    def has_grant(self) -> bool:
        return bool(self._given_token)

    @property
    def _given_token(self) -> str | None:
        return self.extra_body.get("refresh_token", self.refresh_token)

    def grant(self, values: Values) -> Grant | None:
        if not self._given_token:
            return None
        url, client = fill_url(self.token_url, values), self.client_id or self.extra_body.get("client_id")
        return Grant(
            issuer=fingerprint([url, client and fill(client, values)]),
            original=fingerprint(fill(self._given_token, values)),
            endpoint=endpoint_of(self.token_url, values),
            issuer_as_written=fingerprint([url, self.client_id]),
        )

    def log_in(self, login: Login, values: Values) -> Token:
        request, form = self._request(login, values)
        if not login.token_store:
            return _exchange(login, request, form, None)
        scope = [form.get("scope"), self.extra_body]
        rotation = login.rotation = login.rotation or Rotation(login.token_store, form["refresh_token"], scope)
        with rotation.turn(login.clock):
            login.redactor.add(REFRESH_TOKEN, rotation.refresh_token)
            if kept := rotation.access_token(login.clock.now(), login.refused):
                return kept
            return _exchange(login, request, form | {"refresh_token": rotation.refresh_token}, rotation)

    def named_values(self) -> Iterator[Named]:
        yield from in_url("auth.tokenUrl", self.token_url)
        yield from within("auth.extraHeaders", "header", "", self.extra_headers)
        yield from within("auth.extraBody", "body", "", self.extra_body)

    def _request(self, login: Login, values: Values) -> tuple[HttpRequest, dict[str, str]]:
        wanted = {"grant_type": self.grant_type, "scope": self.scope, "refresh_token": self.refresh_token}
        wanted |= {"username": self.username, "password": self.password}
        request = login.form_request(fill_url(self.token_url, values), values)
        if self.credentials_in == "header":
            basic = basic_header(self.client_id or "", self.client_secret or "", values, login.redactor)
            request = with_headers(request, basic)
        else:
            wanted |= {"client_id": self.client_id, "client_secret": self.client_secret}
        form = {name: fill(template, values) for name, template in wanted.items() if template}
        return with_headers(request, fill_each(self.extra_headers, values)), form | fill_each(self.extra_body, values)

    @field_validator("grant_type")
    @classmethod
    def _known_grant(cls, word: str) -> str:
        return word.lower() if word.lower() in _GRANTS else word

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needed = {
            "password": {"username": self.username, "password": self.password},
            "refresh_token": {"refreshToken": self.refresh_token},
        }.get(self.grant_type, {})
        if missing := [key for key, value in needed.items() if not value]:
            raise ValueError(f"expected {' and '.join(missing)} for the {self.grant_type} grant, found none")
        return self


def _exchange(login: Login, request: HttpRequest, form: dict[str, str], rotation: Rotation | None) -> Token:
    now = login.clock.now()
    reply = read_reply(login.send(replace(request, body=encode_form(form), irreplaceable=bool(rotation))))
    members = reply if isinstance(reply, dict) else {}
    token = Token(token_text(members.get("access_token")), renewal_time(reply, now))
    if rotation and (rotated := token_text(members.get("refresh_token"))):
        login.redactor.add(REFRESH_TOKEN, rotated)
        rotation.rotate(rotated, token)
    if not token.value:
        raise no_token("access_token", reply, login.redactor)
    return token
