"""What an auth type logs in with, and reads a token endpoint's reply with."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pagewalk.auth.rotation import Rotation, TokenStore
from pagewalk.clock import Clock
from pagewalk.errors import CallFailed
from pagewalk.expressions.placeholders import Values
from pagewalk.formats.base import CutOff
from pagewalk.formats.json import read_json
from pagewalk.formats.unpacking import without_guard
from pagewalk.http.redact import Redactor
from pagewalk.http.redirects import follow
from pagewalk.http.requests import FORM, build, fill_proxy
from pagewalk.http.retry import refusal
from pagewalk.http.wire import HttpRequest, HttpResponse, Transport
from pagewalk.settings.request import Request

MAX_TOKEN = 16 * 1024


@dataclass
class Login:
    """`api` is the request that the token is for. `error_in` gives what a reply says, if it has signs of an error."""

    api: Request
    secrets: Mapping[str, str] = field(repr=False)
    transport: Transport
    clock: Clock
    redactor: Redactor
    token_store: TokenStore | None  # if the auth has a grant
    error_in: Callable[[Any], str | None]
    refused: Collection[str] = field(repr=False)  # the tokens that the API has refused so far
    rotation: Rotation | None = None  # from the first login that sends a refresh token

    def build(self, own: Request, values: Values) -> HttpRequest:
        """A login that the manifest describes. It has the API's proxy and certificates unless it names its own."""
        request = build(own, values)
        return self._certified(replace(request, proxy=request.proxy or fill_proxy(self.api, values)))

    def form_request(self, url: str, values: Values) -> HttpRequest:
        """To an OAuth 2.0 token endpoint, with no body yet."""
        api, headers = self.api, {"Content-Type": FORM, "Accept": "application/json"}
        return HttpRequest("POST", url, headers, None, api.timeout, fill_proxy(api, values), api.verify_tls)

    def send(self, request: HttpRequest, follow_redirects: bool = True) -> bytes:
        request = self._certified(request)
        if follow_redirects:
            _, response = follow(request, self.transport.send, lambda hop: hop, self.redactor)
        else:
            response = self.transport.send(request)
        if 200 <= response.status < 300:
            return response.body
        raise self.refusal("The token endpoint", response)

    def check(self, body: bytes) -> None:
        """A login that fails under status 200 may still give a visitor's cookie or token."""
        try:
            reply = read_json(without_guard(body))
        except ValueError:
            return
        if said := self.error_in(reply):
            raise CallFailed(f"The login reported an error: {self.redactor.excerpt(said)}")

    def refusal(self, who: str, response: HttpResponse) -> CallFailed:
        failure = refusal(who, response, self.redactor, self.clock.now())
        failure.status = None  # its 400 must not pass for the API's "past the last page"
        return failure

    def _certified(self, request: HttpRequest) -> HttpRequest:
        _, client_cert, ca_cert = self.api.tls(Values(secrets=self.secrets))
        return replace(request, client_cert=request.client_cert or client_cert, ca_cert=request.ca_cert or ca_cert)


def read_reply(body: bytes) -> Any:
    try:
        return read_json(without_guard(body))
    except ValueError as error:
        raise CallFailed(f"The token endpoint's reply {error}.", passing=isinstance(error, CutOff)) from None


def token_text(value: Any) -> str:
    text = str(value).strip() if type(value) in (str, int) else ""
    return text if len(text) <= MAX_TOKEN else ""


def no_token(wanted: str, reply: Any, redactor: Redactor) -> CallFailed:
    """Names keys but quotes no value, except an error: any other may be the token, which is not yet masked."""
    message = f"The token endpoint's reply has no {wanted}."
    if isinstance(reply, dict) and reply:
        error = " ".join(reply[key] for key in ("error", "error_description") if isinstance(reply.get(key), str))
        message += f" It says: {error}" if error else f" Its keys are: {', '.join(reply)}."
    return CallFailed(redactor.excerpt(message))
