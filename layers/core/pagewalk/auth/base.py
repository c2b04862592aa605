"""What an auth type declares and does. Its secrets are found wherever its keys hold a {secret:NAME}."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

from pydantic.alias_generators import to_camel

from pagewalk.auth.login import Login
from pagewalk.auth.rotation import Grant
from pagewalk.auth.tokens import Token
from pagewalk.errors import Problem
from pagewalk.expressions.placeholders import Values
from pagewalk.http.redact import Redactor
from pagewalk.http.wire import HttpRequest, HttpResponse
from pagewalk.settings.base import Model
from pagewalk.settings.named_values import Named
from pagewalk.settings.request import Request


class Auth(Model):
    type: str
    """The kind of authentication."""
    never_sent: ClassVar[tuple[str, ...]] = ()  # keys whose secrets only sign: no cursor or link may ask for one
    doubtful_statuses: ClassVar[tuple[int, ...]] = ()  # besides 401, those that may mean that the token is old

    @abstractmethod
    def sign(self, request: HttpRequest, values: Values, redactor: Redactor) -> HttpRequest:
        """Signing twice must be the same as signing once: a next link or a redirect may already carry the key."""

    @property
    def login_url(self) -> str | None:
        """For a type that trades its secrets for a token: where they go. The API then gets only the token."""
        return None

    @property
    def has_token(self) -> bool:
        return bool(self.login_url)

    def log_in(self, login: Login, values: Values) -> Token:
        """Called if it `has_token`, whenever the token is missing, old or refused."""
        raise NotImplementedError

    def hear(self, login: Login, token: str, sent: str, request: HttpRequest, response: HttpResponse) -> str:
        """The token after a reply from the API's origin. `sent` is what it was for the request. May raise LoggedOut."""
        return token

    @property
    def has_grant(self) -> bool:
        """Whether a login may use up a secret, so that its successor must be stored."""
        return False

    def grant(self, values: Values) -> Grant | None:
        """That secret, if it `has_grant`."""
        return None

    def problems(self, api: Request) -> Iterable[Problem]:
        """What is wrong with these settings for this request."""
        return ()

    def templates(self) -> Iterable[tuple[str, Any]]:
        """Everything that is filled in, by its key's path."""
        return self.model_dump().items()

    def named_values(self) -> Iterable[Named]:
        """What it sends under names that the user chose, for masking and for the warning about credentials."""
        return ()

    def requests(self) -> dict[str, Request]:
        """Those of its keys that hold a request, which is checked like the API's."""
        return {f"auth.{to_camel(name)}": value for name, value in self if isinstance(value, Request)}
