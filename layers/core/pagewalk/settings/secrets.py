"""Secrets as users name them in settings, and as they give their values."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

from pagewalk.errors import Problem, Refused
from pagewalk.expressions.json5 import check_plain, parse_member
from pagewalk.expressions.placeholders import Fillable, Placeholder, parse
from pagewalk.problems import kind_of, path_of, refuse
from pagewalk.settings import pem
from pagewalk.settings.base import as_text

MAX_SECRETS = 48 * 1024  # Secrets Manager holds 64 KB, and rotated tokens need room
_SCHEMA = {"type": "string", "pattern": r"^\$?\{secret:[^\s{}]+\}$"}


def is_secret(given: Any) -> bool:
    """Is it one {secret:NAME} and nothing else?"""
    match parse(given) if isinstance(given, str) else None:
        case (Placeholder(name="secret"),):
            return True
    return False


def _secret(given: Any) -> Any:
    if is_secret(given):
        return given
    raise ValueError(
        f"expected {{secret:NAME}} and nothing else, found {kind_of(given)}; put the value in the source's secrets"
    )


def _password(given: Any) -> Any:
    """Some APIs take their key as the user name, with an empty password."""
    return given if given == "" else _secret(given)


def _authorities(text: str | None) -> str | None:
    if not text or is_secret(text):
        return Fillable(text) if text else None
    if "PRIVATE KEY" in text:
        raise ValueError("expected only certificates, found a private key; that belongs in clientCert's secret")
    try:
        return pem.certificates(text)
    except ValueError as error:
        raise ValueError(f"expected the PEM text itself or {{secret:NAME}}, found text that {error}") from None


Authorities = Annotated[str | None, AfterValidator(_authorities)]  # PEM text, or a secret that holds it
Secret = Annotated[str, BeforeValidator(_secret), AfterValidator(Fillable), WithJsonSchema(_SCHEMA)]
Password = Annotated[
    str, BeforeValidator(_password), AfterValidator(Fillable), WithJsonSchema({"anyOf": [_SCHEMA, {"const": ""}]})
]


def read_secrets(value: Any, limit: int = MAX_SECRETS) -> dict[str, str]:
    """Reads an object of names and values, or text that holds one. An empty value is one that was left out."""
    if isinstance(value, str):
        value = parse_member(value) if value.strip() else None
    if not isinstance(value, dict | None):
        raise Refused(f'expected secrets as an object such as {{"appKey": "…"}}, found {kind_of(value)}')
    # A fraction is refused, since 1.10 would not be sent as it was written.
    given = {name: secret for name, secret in (value or {}).items() if secret not in (None, "")}
    refuse(
        [
            Problem(path_of([name]), f"expected the secret as text in quotes, found {kind_of(secret)}")
            for name, secret in given.items()
            if type(secret) not in (str, int)
        ]
    )
    check_plain(given, "set of secrets", limit)
    return {name: as_text(secret) for name, secret in given.items()}
