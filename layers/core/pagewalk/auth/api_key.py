"""A key in a header or a query parameter."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import model_validator

from pagewalk.auth.base import Auth
from pagewalk.expressions.placeholders import Values, fill
from pagewalk.http.redact import Redactor
from pagewalk.http.requests import set_query, with_headers
from pagewalk.http.wire import HttpRequest
from pagewalk.settings.base import AnyCase, Word
from pagewalk.settings.named_values import Named
from pagewalk.settings.secrets import Secret


class ApiKey(Auth):
    type: Literal["apiKey"] = "apiKey"
    name: Word
    """The header or parameter."""
    value: Secret
    """A {secret:NAME}."""
    where: Annotated[Literal["header", "query"], AnyCase] = pydantic.Field("header", alias="in")
    """Where the key is sent."""

    def sign(self, request: HttpRequest, values: Values, redactor: Redactor) -> HttpRequest:
        key = fill(self.value, values)
        if self.where == "query":
            return set_query(request, [(self.name, key)])
        return with_headers(request, {self.name: key})

    def templates(self) -> Iterator[tuple[str, Any]]:
        yield "value", self.value

    def named_values(self) -> Iterator[Named]:
        yield Named("auth.value", self.where, self.name, self.value)

    @model_validator(mode="after")
    def _header_name(self) -> Self:
        if self.where == "header" and any(character in self.name for character in " :\r\n"):
            raise ValueError("expected name to be a header's name, such as X-Api-Key, with no space or colon")
        return self
