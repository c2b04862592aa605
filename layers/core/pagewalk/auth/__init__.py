"""The ways to authenticate. One file a type; login.py, tokens.py and rotation.py serve those that log in."""

from pagewalk.auth.base import Auth
from pagewalk.variants import variants

AUTH_TYPES: list[type[Auth]] = variants(
    __name__,
    "basic:Basic",
    "bearer:Bearer",
    "api_key:ApiKey",
    "oauth2:OAuth2",
    "token_exchange:TokenExchange",
    "cookie:Cookie",
    "jwt:Jwt",
)
