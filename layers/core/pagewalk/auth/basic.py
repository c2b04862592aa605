"""HTTP Basic authentication."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Literal

from pagewalk.auth.base import Auth
from pagewalk.expressions.placeholders import Values, fill, placeholders_in
from pagewalk.http.redact import BASIC, Redactor
from pagewalk.http.requests import with_headers
from pagewalk.http.wire import HttpRequest
from pagewalk.settings.named_values import Named
from pagewalk.settings.request import Template
from pagewalk.settings.secrets import Password


class Basic(Auth):
    type: Literal["basic"] = "basic"
    username: Template
    """Text or a {secret:NAME}."""
    password: Password = ""
    """A {secret:NAME}."""

    def sign(self, request: HttpRequest, values: Values, redactor: Redactor) -> HttpRequest:
        return with_headers(request, basic_header(self.username, self.password, values, redactor))

    def named_values(self) -> Iterator[Named]:
        if not any(placeholders_in(self.username)):  # with no password, the user's name is the key
            yield Named("auth.username", "header", "" if self.password else "key", self.username)


def basic_header(username: str, password: str, values: Values, redactor: Redactor) -> dict[str, str]:
    """From two templates. Its value is masked from now on."""
    encoded = b64encode(f"{fill(username, values)}:{fill(password, values)}".encode()).decode()
    redactor.add(BASIC, encoded)
    return {"Authorization": f"Basic {encoded}"}
