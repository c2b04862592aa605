"""A login request whose cookies are the session."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

from pagewalk.auth.base import Auth
from pagewalk.auth.login import MAX_TOKEN, Login
from pagewalk.auth.tokens import LoggedOut, Token
from pagewalk.errors import CallFailed
from pagewalk.expressions.placeholders import Values
from pagewalk.http import cookies
from pagewalk.http.addresses import origin
from pagewalk.http.redact import SEALED_FROM, TOKEN, Redactor
from pagewalk.http.redirects import follow, target
from pagewalk.http.requests import with_headers
from pagewalk.http.wire import HttpRequest, HttpResponse
from pagewalk.settings.named_values import Named, in_request
from pagewalk.settings.request import Request

MAX_PARTS = 4  # of one cookie

_SESSION = re.compile("sess|sid$|auth|jwt", re.IGNORECASE)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])|.{20}")
_PART = re.compile(r"(?<![\w-])(?!eyJ)[\w-]{20,}")  # eyJ starts the header and the claims of any JWT
_LOGIN_PAGE = re.compile(r"(?<![a-z])(log|sign)[-_]?(in|on)(\.(php|aspx?|jsp|html?|do))?/?$", re.IGNORECASE)


class Cookie(Auth):
    label = "Session cookie"
    type: Literal["cookie"] = "cookie"
    request: Request
    """The login. The cookies that it sets go to the API's origin."""
    doubtful_statuses = (403, 419, 440)  # as Django REST framework, Laravel and IIS refuse an old session

    def sign(self, request: HttpRequest, values: Values, redactor: Redactor) -> HttpRequest:
        return _with_cookies(request, values.token or "")

    @property
    def login_url(self) -> str:
        return self.request.url

    def log_in(self, login: Login, values: Values) -> Token:
        first, session, hops = login.build(self.request, values), "", 0

        def send(request: HttpRequest) -> HttpResponse:
            nonlocal session, hops
            response = login.transport.send(_with_cookies(request, session))
            session, hops = _after(session, response, login), hops + 1
            url = target(request, response)
            is_last = url and not (self.request.follow_redirects and origin(url) == origin(first.url))
            return replace(response, headers={}) if is_last else response  # with no Location, it is not followed

        _, response = follow(first, send, lambda hop: hop, login.redactor)
        no_landing_page = hops > 1 and response.status == 404  # only a browser would miss it
        if response.status >= 400 and not no_landing_page:
            raise login.refusal("The login", response)
        if not no_landing_page:
            login.check(response.body)
        if not session:
            raise CallFailed(
                "The login set no cookie. Check the user, the password and the bodyType in auth.request. "
                'If its reply holds a token, the auth.type is "token".'
            )
        return Token(session)

    def hear(self, login: Login, token: str, sent: str, request: HttpRequest, response: HttpResponse) -> str:
        if (url := target(request, response)) and self._is_login_page(url) and not self._is_login_page(request.url):
            raise LoggedOut("The API redirected to a login page. Check the user and the password in auth.request.")
        _mask(sent, login.redactor)  # other calls may have replaced it many times, and this reply can still echo it
        session = _after(token, response, login)
        if _has_session(session) or not _has_session(token):
            return session
        # What a visitor may see must not pass for the whole list: neither this reply, nor a later one.
        if response.status < 400:
            raise LoggedOut("The API deleted the session's cookie. Check the user and the password in auth.request.")
        return token

    def named_values(self) -> Iterator[Named]:
        return in_request("auth.request", self.request)

    def templates(self) -> Iterator[tuple[str, Any]]:
        return ((f"request.{path}", value) for path, value in self.request.templates())

    def _is_login_page(self, url: str) -> bool:
        path = urlsplit(url).path
        return bool(_LOGIN_PAGE.search(path)) or path == urlsplit(self.request.url).path


def _with_cookies(request: HttpRequest, session: str) -> HttpRequest:
    """Those that the manifest writes in a header stay, unless the server has set them."""
    written = ";".join(value for name, value in request.headers.items() if name.lower() == "cookie")
    kept = {name: value for name, value in cookies.cookies_in(written).items() if f"; {name}=" not in f"; {session}"}
    header = cookies.header_of(kept | cookies.cookies_in(session))
    return with_headers(request, {"Cookie": header}) if header else request


def _after(session: str, response: HttpResponse, login: Login) -> str:
    session = cookies.after(session, response, login.clock.now())
    if len(session) > MAX_TOKEN:
        raise CallFailed(f"The server set more than {MAX_TOKEN // 1024} KB of cookies.")
    _mask(session, login.redactor)
    return session


def _mask(session: str, redactor: Redactor) -> None:
    """A value such as Europe/Paris is left to the records, where it is more likely data.

    A signed cookie holds the session's id as a part. A part in one case, such as a UUID, may as well be the user's id.
    """
    keys: dict[str, str] = {}
    pieces: list[str] = []
    for name, value in cookies.cookies_in(session).items():
        if len(value) >= SEALED_FROM and (_SESSION.search(name) or _RANDOM.match(value)):
            keys |= {name: value.strip('"'), f"{name}_decoded": unquote(value.strip('"'))}
            for number, part in enumerate(_PART.findall(unquote(value))[:MAX_PARTS]):
                if _SESSION.search(name) and part not in (part.lower(), part.upper()):
                    keys[f"{name}_part{number}"] = part
                else:
                    pieces.append(part)
    redactor.add(TOKEN, session, keys, pieces)


def _has_session(session: str) -> bool:
    return any(map(_SESSION.search, cookies.cookies_in(session)))
