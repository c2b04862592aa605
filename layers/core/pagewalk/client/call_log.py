"""Each call on the logger `pagewalk.calls`, at DEBUG, with its secrets masked."""

import logging
import re
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import unquote_plus

from pagewalk.clock import Clock
from pagewalk.errors import CallFailed
from pagewalk.http.addresses import origin
from pagewalk.http.redact import SCHEME, Redactor
from pagewalk.http.redirects import target
from pagewalk.http.wire import HttpRequest, HttpResponse, Transport
from pagewalk.paging.reply import ShownRequest
from pagewalk.settings.credentials import Place, is_credential

MAX_BODY = 4000  # characters
HIDDEN = "(hidden)"

_PARAMETER = re.compile(r"(?<![^?&;])(?P<lead>(?P<name>[^?&;=]++)=)(?P<value>[^&;]++)")
_MEMBER = re.compile(r'(?P<lead>"(?P<name>[\w-]++)": *+")(?P<value>(?:[^"\\]|\\.)++)')

log = logging.getLogger("pagewalk.calls")
if log.level == logging.NOTSET:  # only when asked for by name: a Lambda's log level must not put URLs in its logs
    log.setLevel(logging.INFO)


class LoggedCalls:
    """A transport that logs. Thread-safe, though the `last` call means something only to a single thread."""

    def __init__(self, transport: Transport, clock: Clock, redactor: Redactor) -> None:
        self._transport, self._clock, self._redactor = transport, clock, redactor
        self.last: tuple[HttpRequest, int | None] | None = None  # as it may be shown once masked, and its status

    def send(self, request: HttpRequest, shown_as: HttpRequest | None = None) -> HttpResponse:
        shown_as = shown_as or request
        # Masked first: by the time of the reply, other calls may have replaced a cookie too often for it to be known.
        shown = masked(shown_as, self._redactor) if log.isEnabledFor(logging.DEBUG) else None
        start, status, outcome = self._clock.now(), None, "given up"
        try:
            response = self._transport.send(request)
        except CallFailed as failure:
            outcome = self._redactor.text(str(failure)).rstrip(".")
            raise
        else:
            status, outcome = response.status, str(response.status)
            return response
        finally:
            self.last = shown_as, status
            if shown:
                has_failed = status is None or status >= 400
                _log(shown, f"{outcome} ({(self._clock.now() - start) * 1000:.0f} ms)", in_full=has_failed)


class LoginCalls:
    """A login's redirect may lead to an address with a token in it, which is not yet known, so cannot be masked."""

    def __init__(self, calls: LoggedCalls) -> None:
        self._calls = calls
        self._was_redirected = False

    def begin(self) -> None:
        self._was_redirected = False

    def send(self, request: HttpRequest) -> HttpResponse:
        shown_as = replace(request, url=f"{origin(request.url)}/{HIDDEN}") if self._was_redirected else request
        response = self._calls.send(request, shown_as)
        self._was_redirected = bool(target(request, response))
        return response


def log_unusable(request: Callable[[], ShownRequest]) -> None:
    """For a call that failed under a good status, and so was logged without its headers and body."""
    if log.isEnabledFor(logging.DEBUG):
        _log(request(), "the reply is no page of records", in_full=True)


def masked(request: HttpRequest, redactor: Redactor) -> ShownRequest:
    mask = redactor.text
    headers = {name: mask(value) for name, value in request.headers.items()}
    body = mask(request.body.decode(errors="replace")) if isinstance(request.body, bytes) else None
    return ShownRequest(method=request.method, url=mask(request.url), headers=headers, body=body)


def without_credentials(request: ShownRequest) -> ShownRequest:
    """Failures get pasted. A link may bring a credential that is no secret of the source's, or one be written out."""

    def in_pairs(pair: re.Pattern[str], text: str, place: Place) -> str:
        return pair.sub(lambda found: found["lead"] + _unless_credential(found["name"], found["value"], place), text)

    headers = {name: _unless_credential(name, value, "header") for name, value in request.headers.items()}
    body = request.body and in_pairs(_MEMBER if request.body[0] in "{[" else _PARAMETER, request.body, "body")
    return request.model_copy(
        update={"url": in_pairs(_PARAMETER, request.url, "query"), "headers": headers, "body": body}
    )


def _log(request: ShownRequest, outcome: str, in_full: bool) -> None:
    request = without_credentials(request)
    lines = [f"{request.method} {request.url} -> {outcome}"]
    if in_full:
        lines += [f"{name}: {value}" for name, value in request.headers.items()]
        body = request.body or ""
        lines += (body if len(body) <= MAX_BODY else body[:MAX_BODY] + "…").splitlines()
    log.debug("%s", "\n  ".join(lines))


def _unless_credential(name: str, value: str, place: Place) -> str:
    text = unquote_plus(value)
    is_one = is_credential(name, text, place) or (place == "header" and SCHEME.fullmatch(value))
    return HIDDEN if is_one and "(secret:" not in value else value
