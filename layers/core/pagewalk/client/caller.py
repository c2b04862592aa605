"""Fetches one page of a manifest's request: auth, redirects, retries and all."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pagewalk.auth.login import Login
from pagewalk.auth.rotation import TokenStore
from pagewalk.auth.sessions import SharedLogins
from pagewalk.auth.tokens import Token, TokenCache
from pagewalk.client import bodies, non_answers
from pagewalk.client.call_log import LoggedCalls, LoginCalls, log_unusable, masked, without_credentials
from pagewalk.client.known_page import (
    NOT_MODIFIED,
    KnownPage,
    content_digest,
    request_digest,
    usable_etag,
    what_headers_say,
)
from pagewalk.client.page_request import page_request
from pagewalk.client.renewal import Renewal
from pagewalk.clock import Clock
from pagewalk.errors import CallFailed
from pagewalk.expressions.paths import compile_path
from pagewalk.expressions.placeholders import Values, secret_names
from pagewalk.http.addresses import origin
from pagewalk.http.leads import leads_in
from pagewalk.http.rate_limits import calls_left
from pagewalk.http.redact import ASSERTION, BASIC, MASKED_IN_DATA_FROM, REFRESH_TOKEN, TOKEN, Redactor
from pagewalk.http.redirects import REDIRECTS, follow
from pagewalk.http.requests import params_with_token, set_query, with_headers
from pagewalk.http.retry import (
    Busy,
    Tries,
    Wait,
    closed_for,
    is_throttled,
    refusal,
    retry_after,
    retrying,
    throttle_wait,
)
from pagewalk.http.wire import HttpRequest, HttpResponse, Transport
from pagewalk.manifest.model import Manifest
from pagewalk.paging.cursors import Cursor
from pagewalk.paging.reply import Reply, ShownRequest
from pagewalk.rows.items import items_at
from pagewalk.settings.request import Request
from pagewalk.settings.urls import origin_of_template

SLOWEST_PACE = 65  # seconds: one call a minute, by another worker's clock
ASK_PLAINLY = (NOT_MODIFIED, 400, 412)  # a 304 whose headers have news, or a server that takes no condition


class Caller:
    """Thread-safe."""

    def __init__(
        self,
        manifest: Manifest,
        secrets: Mapping[str, str],
        transport: Transport,
        clock: Clock,
        token_store: TokenStore | None,
        close: Callable[[float], None],
        logins: SharedLogins | None = None,
    ) -> None:
        """`close` is given a time whenever a reply says that the API has no calls left until then."""
        if manifest.request is None:
            raise ValueError("a file source makes no calls")
        self.redactor = Redactor(secrets, _sent_to_api(manifest, manifest.request), _leads_by_secret(manifest))
        self._manifest, self._request, self._secrets = manifest, manifest.request, secrets
        self._calls, self._clock, self._close = LoggedCalls(transport, clock, self.redactor), clock, close
        self._tokens, self._renewal = None, Renewal(manifest)
        if (auth := manifest.auth) and auth.has_token:
            api, grant = manifest.request, token_store.grant if token_store else None
            session = (logins or SharedLogins()).session(auth, api, secrets, grant)
            calls, error_in = LoginCalls(self._calls), non_answers.error_of_login
            self._login = Login(api, secrets, calls, clock, self.redactor, token_store, error_in, session.refused)

            def log_in(values: Values) -> Token:
                calls.begin()
                return auth.log_in(self._login, values)

            self._tokens = TokenCache(log_in, clock, self.redactor, session)

    def fetch(
        self,
        values: Values,
        link: Cursor | None,
        admit: Callable[[], None],
        tries: Tries,
        known: KnownPage | None = None,
    ) -> Reply:
        """`admit` is called right before each request to the API. Raises CallFailed, Wait, or what `admit` raises.

        A reply that would read as the `known` page did is not parsed.
        """
        values = replace(values, secrets=self._secrets)

        def attempt() -> Reply:
            if not (tokens := self._tokens):
                return self._call(values, None, link, admit, tries, known)
            while True:
                try:
                    token, new = tokens.get(values)
                except CallFailed as failure:
                    raise failure.about("auth") from None
                tries.renewed &= token.new  # one that another source has stored may be old too
                try:
                    reply = self._call(values, token, link, admit, tries, known)
                except CallFailed as failure:
                    if tokens.is_hopeless(token) or not self._renewal.after_failure(failure, tries):
                        raise
                else:
                    if not self._earns_a_login(reply, token, new, tries):
                        return replace(reply, token="new" if new else "cached")
                tokens.reject(token)

        try:
            return retrying(attempt, self._clock, tries)
        except CallFailed as failure:  # it may name a host that the API chose
            failure.args = (self.redactor.seal(str(failure)),)
            raise failure from None

    def failed_call(self) -> tuple[ShownRequest, int | None] | None:
        """After the only fetch in flight has failed: its last request, which may be a login, and any reply's status."""
        if not self._calls.last:
            return None
        request, status = self._calls.last
        return without_credentials(masked(request, self.redactor)), status

    def _earns_a_login(self, reply: Reply, token: Token, token_is_new: bool, tries: Tries) -> bool:
        assert self._tokens
        if reply.is_known:
            self._tokens.accept()
            return False
        if error := non_answers.error_in(self._manifest, reply):
            return not self._tokens.is_hopeless(token) and self._renewal.after_error(error, tries)
        if non_answers.is_blank(self._manifest, reply.data):
            return self._renewal.after_blank(token_is_new, tries)
        self._tokens.accept()
        return False

    def _call(
        self,
        values: Values,
        token: Token | None,
        link: Cursor | None,
        admit: Callable[[], None],
        tries: Tries,
        known: KnownPage | None,
    ) -> Reply:
        self._calls.last = None
        values = replace(values, token=token.value) if token else values
        request = page_request(self._manifest, values, link, self.redactor)
        time_left = request.timeout  # shared by the redirects
        asked = request_digest(masked(request, self.redactor))
        known = known if known and known.request == asked else None
        etag = known.etag if known else None
        hops = 0
        closed: float | None = None  # what the last reply says: see closed_for

        def sign(hop: HttpRequest) -> HttpRequest:
            """From the unsigned headers, or a cookie that a redirect deleted would stay."""
            kept = {name.lower() for name in hop.headers}
            headers = {name: value for name, value in request.headers.items() if name.lower() in kept}
            return self._sign(values, replace(hop, headers=headers))

        def send(hop: HttpRequest) -> HttpResponse:
            nonlocal time_left, hops, closed, values
            if hops:
                self._await_turn(admit)
            else:
                admit()
                hop = with_headers(hop, {"If-None-Match": etag}) if etag else hop
            hops += 1
            start = self._clock.now()
            response = self._calls.send(replace(hop, timeout=max(time_left, 0.01)))
            now = self._clock.now()
            time_left -= now - start
            closed = closed_for(response, now)
            if closed and origin(hop.url) == origin(request.url):
                self._close(now + closed)
            if token and origin(hop.url) == origin(request.url):
                values = replace(values, token=self._hear(token, values.token or "", hop, response))
            return response

        if self._request.follow_redirects:
            last, response = follow(request, send, sign, self.redactor)
        else:
            response = send(last := sign(request))
        reply = self._unread(sign(request), last, response, asked, redirected=hops > 1)
        is_conditional = bool(etag) and hops == 1
        if known and is_conditional and response.status == NOT_MODIFIED and self._headers_agree(reply, known):
            return replace(reply, etag=etag, is_known=True)
        if is_conditional and response.status in ASK_PLAINLY:
            return self._call(values, token, link, admit, tries, None)
        is_same = known and known.content == reply.content_digest and self._headers_agree(reply, known)
        if is_same and not bodies.may_hold_a_secret(self._manifest, response, self.redactor):
            return replace(reply, is_known=True)
        elsewhere = origin(last.url) != origin(request.url)
        who = f"The call was redirected, without credentials, to {origin(last.url)}, which" if elsewhere else "The API"
        try:
            data, text = self._read(response, [last.url, request.url], who, closed)
        except CallFailed:
            if response.status < 400:
                log_unusable(lambda: masked(last, self.redactor))
            raise
        self._doubt_if_throttled(data, closed, tries)
        sealed = self.redactor.data(data, text)
        return replace(reply, data=sealed, masked=sealed is not data)

    def _unread(
        self, first: HttpRequest, last: HttpRequest, response: HttpResponse, asked: int, redirected: bool
    ) -> Reply:
        """All of the reply but its data."""
        headers = {name: self.redactor.seal(value, MASKED_IN_DATA_FROM) for name, value in response.headers.items()}
        headers.pop("set-cookie", None)
        url, etag = self.redactor.seal(last.url), usable_etag(first, response, self._manifest.paging)
        return Reply(
            url,
            response.status,
            headers,
            None,
            masked(first, self.redactor),
            calls_left=calls_left(response, self._clock.now()),
            request_digest=asked,
            content_digest=content_digest(response, url),
            etag=etag if etag and not redirected and self.redactor.text(etag) == etag else None,
        )

    def _headers_agree(self, reply: Reply, known: KnownPage) -> bool:
        return what_headers_say(reply, self._manifest.paging, known.records, known.length) == known.headers

    def _hear(self, token: Token, sent: str, request: HttpRequest, response: HttpResponse) -> str:
        auth = self._manifest.auth
        assert auth and self._tokens
        self._tokens.revise(token, lambda value: auth.hear(self._login, value, sent, request, response))
        return token.value

    def _sign(self, values: Values, request: HttpRequest) -> HttpRequest:
        if self._tokens:
            request = set_query(request, params_with_token(self._request, values))
        auth = self._manifest.auth
        return auth.sign(request, values, self.redactor) if auth else request

    def _await_turn(self, admit: Callable[[], None]) -> None:
        """Sleeps through the pace: a call that parked here would start again, and meet the same redirect for ever."""
        while True:
            try:
                return admit()
            except Wait as wait:
                seconds = wait.until - self._clock.now()
                if not 0 < seconds <= SLOWEST_PACE:  # the worker is out of time, or the API is out of calls
                    raise
                self._clock.wait(seconds, wait.why)

    def _read(self, response: HttpResponse, urls: list[str], who: str, closed: float | None) -> tuple[Any, bytes]:
        """The value, and the text that it was read from."""
        status, now = response.status, self._clock.now()
        if status in self._manifest.paging.end_status and closed is None:
            raise CallFailed(f"The API answered {status}, which paging.endStatus lists as the end.", status)
        if status in REDIRECTS and not self._request.follow_redirects:
            message = f"The API answered {status}, a redirect, and request.followRedirects is false."
            raise CallFailed(message, status).about("request.followRedirects")
        good = 200 <= status < 300
        data, text = None, b""
        try:
            if good or b"THROTTLED" in response.body:
                data, text = bodies.read(self._manifest, response, urls, self.redactor)
        except CallFailed:
            if good and status != 202:
                raise
        if status == 202 and not self._holds_a_list(data):
            said = self.redactor.excerpt(bodies.quotable(self._manifest, response, self.redactor).body)
            raise Busy(f"{who} answered 202, with no list of records yet. {said}", status, retry_after(response, now))
        if is_throttled(data):
            wait = throttle_wait(data) or closed or retry_after(response, now)
            raise Busy("The API answered THROTTLED.", None, wait)
        if not good:
            raise refusal(who, bodies.quotable(self._manifest, response, self.redactor), self.redactor, now)
        if (path := self._manifest.errors_at) and (reported := compile_path(path)(data)):
            said = reported if isinstance(reported, str) else json.dumps(reported, ensure_ascii=False, default=str)
            message = f"The API reported an error at {path}: {self.redactor.excerpt(said)}"
            raise CallFailed(message, status).about("request")
        if not self._manifest.paging.trust_end and (last := non_answers.error_at_the_end(self._manifest, data)):
            raise CallFailed(f"The API's list ends with an error: {self.redactor.excerpt(last)}", status)
        return data, text

    def _doubt_if_throttled(self, data: Any, closed: float | None, tries: Tries) -> None:
        """Some APIs refuse with status 200 and an empty page, which must not pass for the end of the list."""
        if closed is None or (tries.waited if closed else tries.used):  # it has come again after the reset
            return
        if not items_at(self._manifest, self._manifest.records_in(data), data)[0]:
            raise Busy("The API sent no records, and says that no calls are left.", None, closed or None)

    def _holds_a_list(self, data: Any) -> bool:
        path = self._manifest.records_in(data)
        values, keys = items_at(self._manifest, path, data)
        if keys is None:
            return type(compile_path(path)(data)) is list
        return any(type(value) in (dict, list) for value in values)  # a notice has values too, but no records


def _sent_to_api(manifest: Manifest, api: Request) -> set[str]:
    """The names of the secrets that the API's origin is given, and so can echo."""
    auth = manifest.auth
    kept_back = ("request.clientCert", "request.caCert", *(f"auth.{key}" for key in (auth.never_sent if auth else ())))
    templates = [(key, value) for key, value in manifest.templates() if not key.endswith(kept_back)]
    sent = [value for key, value in templates if not key.startswith(("auth.", "request.proxy"))]
    names = {TOKEN, *secret_names(sent)}
    if auth and origin_of_template(auth.login_url or api.url) == origin_of_template(api.url):
        by_auth = [value for key, value in templates if key.startswith("auth.")]
        names |= {BASIC, REFRESH_TOKEN, ASSERTION, *secret_names(by_auth)}
    return names


def _leads_by_secret(manifest: Manifest) -> dict[str, set[str]]:
    sent = leads_in(manifest.named_values())
    return {found.detail or TOKEN: leads for found, leads in sent.items() if found.name in ("secret", "token")}
