"""A token that the user gives."""

from typing import Literal

from pagewalk.auth.base import Auth
from pagewalk.expressions.placeholders import Values, fill
from pagewalk.http.redact import Redactor
from pagewalk.http.requests import with_headers
from pagewalk.http.wire import HttpRequest
from pagewalk.settings.secrets import Secret


class Bearer(Auth):
    type: Literal["bearer"] = "bearer"
    token: Secret
    """A {secret:NAME}."""

    def sign(self, request: HttpRequest, values: Values, redactor: Redactor) -> HttpRequest:
        return with_headers(request, {"Authorization": f"Bearer {fill(self.token, values)}"})
