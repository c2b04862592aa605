"""A JSON Web Token that Pagewalk signs. It is the bearer token, or is exchanged for one as in RFC 7523."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Annotated, Any, Literal
from uuid import uuid4

import pydantic
from pydantic import ValidationInfo, field_validator

from pagewalk.auth.base import Auth
from pagewalk.auth.login import Login, no_token, read_reply, token_text
from pagewalk.auth.tokens import Token, before_the_end, renewal_time
from pagewalk.errors import CallFailed, Problem
from pagewalk.expressions.placeholders import Values, as_sent, fill, fill_json, placeholders_in
from pagewalk.http.keys import private_key
from pagewalk.http.redact import ASSERTION, Redactor
from pagewalk.http.requests import encode_form, fill_each, fill_url, with_headers
from pagewalk.http.wire import HttpRequest
from pagewalk.settings.base import AnyCase, Duration
from pagewalk.settings.named_values import Named, in_url, within
from pagewalk.settings.request import Request, Template
from pagewalk.settings.secrets import Secret
from pagewalk.settings.urls import Url

GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"

Algorithm = Literal[
    "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA", "HS256", "HS384", "HS512"
]
_SET_ELSEWHERE = {
    "claims": {"iat": "it is the time of signing", "exp": "set lifetime"},
    "headers": {"alg": "set algorithm", "b64": "a JWT's claims are always in base64"},
}


class Jwt(Auth):
    label = "Signed JWT"
    type: Literal["jwt"] = "jwt"
    key: Secret
    """A {secret:NAME}: a private key in PEM, or the shared secret of an HS algorithm."""
    algorithm: Annotated[Algorithm, AnyCase] = "RS256"
    """How the token is signed."""
    claims: dict[str, Any] = pydantic.Field(default_factory=dict)
    """Such as iss, sub, aud and scope. iat and exp are added."""
    headers: dict[str, Any] = pydantic.Field(default_factory=dict)
    """Of the token itself, such as kid."""
    lifetime: Duration = timedelta(minutes=5)
    """From iat to exp: an ISO 8601 duration."""
    token_url: Url | None = None
    """Where the JWT is exchanged for an access token. Without it, the JWT is the bearer token."""
    extra_body: dict[str, Template] = pydantic.Field(default_factory=dict)
    """More form fields for the exchange, such as scope or client_id."""
    never_sent = ("key",)

    def sign(self, request: HttpRequest, values: Values, redactor: Redactor) -> HttpRequest:
        return with_headers(request, {"Authorization": f"Bearer {values.token}"})

    @property
    def login_url(self) -> str | None:
        return self.token_url

    @property
    def has_token(self) -> bool:
        return True

    def log_in(self, login: Login, values: Values) -> Token:
        now, seconds = int(login.clock.now()), int(self.lifetime.total_seconds())
        claims = fill_json(self.claims, values) | {"iat": now, "exp": now + seconds}
        if not self.token_url:
            return Token(self._signed(claims, values), before_the_end(now, seconds))
        url = fill_url(self.token_url, values)
        assertion = self._signed({"aud": url, "jti": str(uuid4())} | claims, values)
        login.redactor.add(ASSERTION, assertion)
        form = {"grant_type": GRANT, "assertion": assertion} | fill_each(self.extra_body, values)
        reply = read_reply(login.send(replace(login.form_request(url, values), body=encode_form(form))))
        if not (value := token_text(reply.get("access_token") if isinstance(reply, dict) else None)):
            raise no_token("access_token", reply, login.redactor)
        return Token(value, renewal_time(reply, now))

    def problems(self, api: Request) -> Iterator[Problem]:
        if self.extra_body and not self.token_url:
            yield Problem("auth.extraBody", "expected it only with a tokenUrl, which was not found")

    def named_values(self) -> Iterator[Named]:
        yield from in_url("auth.tokenUrl", self.token_url or "")
        yield from within("auth.claims", "body", "", self.claims)
        yield from within("auth.extraBody", "body", "", self.extra_body)

    def _signed(self, claims: dict[str, Any], values: Values) -> str:
        import jwt  # slow to import

        warnings.filterwarnings("ignore", category=jwt.InsecureKeyLengthWarning)  # the provider chose the key
        text = fill(self.key, values)
        key: Any = text if self.algorithm.startswith("HS") else private_key(text, "auth.key")
        try:
            return jwt.PyJWS().encode(as_sent(claims).encode(), key, self.algorithm, fill_json(self.headers, values))
        except jwt.InvalidTokenError as error:
            raise CallFailed(f"auth.headers cannot be signed: {error}.") from None
        except (jwt.InvalidKeyError, TypeError, ValueError):
            raise CallFailed(
                f"The key in auth.key does not fit {self.algorithm}. Set auth.algorithm: RS256 for an RSA key, "
                "ES256 for a P-256 key, EdDSA for an Ed25519 key, or HS256 for a shared secret."
            ) from None

    @field_validator("claims", "headers")
    @classmethod
    def _own_members(cls, given: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        for name, advice in _SET_ELSEWHERE[str(info.field_name)].items():
            if name in given:
                raise ValueError(f"expected no {name}, found one; {advice}")
        list(placeholders_in(given))  # raises on one that cannot be read
        return given

    @field_validator("lifetime")
    @classmethod
    def _some_time(cls, lifetime: timedelta) -> timedelta:
        if lifetime < timedelta(seconds=1):
            raise ValueError("expected a second or more, such as PT5M, found less")
        return lifetime
