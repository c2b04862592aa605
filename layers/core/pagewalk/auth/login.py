"""What an auth type logs in with, and reads a token endpoint's reply with."""

from dataclasses import dataclass
from typing import Any

from pagewalk.auth.rotation import Rotation, TokenStore
from pagewalk.clock import Clock
from pagewalk.errors import CallFailed
from pagewalk.formats.base import CutOff
from pagewalk.formats.json import read_json
from pagewalk.formats.unpacking import without_guard
from pagewalk.http.redact import Redactor
from pagewalk.http.redirects import follow
from pagewalk.http.retry import refusal
from pagewalk.http.wire import HttpRequest, Transport
from pagewalk.settings.request import Request

MAX_TOKEN = 16 * 1024


@dataclass
class Login:
    """`api` is the request that the token is for."""

    api: Request
    transport: Transport
    clock: Clock
    redactor: Redactor
    token_store: TokenStore | None
    rotation: Rotation | None = None  # from the first login that sends a refresh token

    def send(self, request: HttpRequest, follow_redirects: bool = True) -> bytes:
        if follow_redirects:
            _, response = follow(request, self.transport.send, lambda hop: hop, self.redactor)
        else:
            response = self.transport.send(request)
        if 200 <= response.status < 300:
            return response.body
        failure = refusal("The token endpoint", response, self.redactor, self.clock.now())
        failure.status = None  # its 400 must not pass for the API's "past the last page"
        raise failure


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
