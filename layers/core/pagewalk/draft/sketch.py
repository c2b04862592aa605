"""A pasted request as the start of a manifest, with its credentials moved into secrets."""

import re
from base64 import b64decode
from collections.abc import Collection
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote, unquote_plus

from pagewalk.draft.curl import Pasted
from pagewalk.errors import Refused
from pagewalk.expressions import json5
from pagewalk.expressions.placeholders import CANDIDATE
from pagewalk.http.redact import SCHEME
from pagewalk.settings.credentials import Place, is_credential
from pagewalk.settings.request import pairs_in
from pagewalk.settings.writing import method_override

_URL = re.compile(r"(?P<scheme>\w+://)?(?:(?P<user>[^/?#]*)@)?(?P<address>[^?#]*)\??(?P<query>[^#]*)")
_BLANK = re.compile(r"[/=](\{\{?[\w:.-]+\}|<[\w -]+>)")  # left for the reader of API docs to fill in
_LONG_CODE = re.compile(r"\S{13,}")
# What a browser adds for its own sake. The conditional ones would turn the reply into a 304.
_NOISE = re.compile(
    r"sec-.*|if-.*|accept-encoding|cache-control|connection|content-length|content-type|dnt|host|pragma|priority|te"
    r"|upgrade-insecure-requests|alt-used|authority|traceparent|baggage|sentry-trace|"
)


class Sketch:
    """`request` and `auth` are a manifest's."""

    def __init__(self, pasted: Pasted, taken: Collection[str] = ()) -> None:
        """`taken` are names that no secret may get."""
        self._taken = taken
        self.secrets: dict[str, str] = {}
        self.auth: dict[str, str] | None = None
        self.notes: list[str] = []
        self.request: dict[str, Any] = {} if pasted.method == "GET" else {"method": pasted.method}
        if pasted.user:
            self._basic(*pasted.user.partition(":")[::2])
        headers = {
            name: self._header(name, value)
            for name, value in pasted.headers.items()
            if not _NOISE.fullmatch(name.lower())
        }
        self._address(pasted.url)
        self.request["headers"] = {name: value for name, value in headers.items() if value}
        self.request = {key: value for key, value in self.request.items() if value}
        self._body(pasted)
        if pasted.proxy:
            self.request["proxy"] = self._proxy(pasted.proxy)
        if pasted.insecure:
            self.request["verifyTls"] = False
        if pasted.client_cert:
            self.request["clientCert"] = self._secret("clientCert", pasted.client_cert)
        if pasted.ca_cert:
            self.request["caCert"] = pasted.ca_cert
        _refuse_overrides(self.request)

    def _secret(self, name: str, value: str) -> str:
        name = re.sub(r"^[xX]-|[^A-Za-z0-9_-]", "", name)[:60] or "key"
        while name in self._taken or self.secrets.setdefault(name, value) != value:
            name += "2"
        return f"{{secret:{name}}}"

    def _hidden(self, place: Place, value: Any, name: str = "") -> Any:
        """The value, with a placeholder for each credential in it."""
        if isinstance(value, dict):
            return {key: self._hidden(place, member, key) for key, member in value.items()}
        if isinstance(value, list):
            return [self._hidden(place, element, name) for element in value]
        is_copy = isinstance(value, str) and _LONG_CODE.fullmatch(value) and value in self.secrets.values()
        return self._secret(name, str(value)) if is_copy or is_credential(name, value, place) else value

    def _basic(self, username: str, password: str) -> None:
        # Many APIs take their key as the user name, with no password or a token one.
        is_key = len(password) <= 1 or (len(username) >= 20 and "@" not in username)
        self.auth = {"type": "basic", "username": self._secret("username", username) if is_key else username}
        if password:
            self.auth["password"] = self._secret("password", password)

    def _header(self, name: str, value: str) -> str | None:
        if name.lower() == "referer":
            return value.partition("?")[0]
        if name.lower() != "authorization":
            if not is_credential(name, value, "header") and (found := SCHEME.fullmatch(value)):
                return f"{found[1]} {self._secret(name, found[2])}"
            return str(self._hidden("header", value, name))
        scheme, _, credential = value.partition(" ")
        if scheme.lower() == "basic":
            with suppress(ValueError):
                username, password = b64decode(credential, validate=True).decode().split(":", 1)
                self._basic(username, password)
                return None
        if scheme.lower() == "bearer" and credential:
            self.auth = {"type": "bearer", "token": self._secret("token", credential.strip())}
            return None
        return f"{scheme} {self._secret('token', credential)}" if credential else self._secret("token", value)

    def _address(self, url: str) -> None:
        if blank := _BLANK.search(url):
            raise Refused(f"The URL has a blank to fill in, {blank[1][:40]}. Put a real value in its place.")
        parts = _URL.match(url)
        assert parts
        if parts["user"]:
            self._basic(*map(unquote, parts["user"].partition(":")[::2]))
        scheme = parts["scheme"] or ("http://" if url.startswith(("localhost", "127.")) else "https://")
        segments = parts["address"].replace(" ", "%20").split("/")
        address = "/".join(self._hidden("query", segment, "path") for segment in segments)
        if re.search(r"/(?=[\w:-]*\d)(?=[\w:-]*[A-Za-z])(?![\w:-]*-\w+-)[\w:-]{24,}", address):
            self.notes.append("The URL's path has a long code in it. If that is a key, write it as {secret:NAME}.")
        # Braces are placeholders in a manifest, so a value that has them stays in the URL, encoded.
        pairs = parts["query"].split("&")
        braced = [pair for pair in pairs if CANDIDATE.search(unquote_plus(pair))]
        query = "&".join(quote(pair, safe="%=+,") for pair in braced)
        self.request["url"] = scheme + address + (f"?{query}" if query else "")
        params = self._hidden("query", pairs_in("&".join(pair for pair in pairs if pair not in braced)))
        keys = [name for name, value in params.items() if isinstance(value, str) and value.startswith("{secret:")]
        if keys and not self.auth:  # as auth, it is also added to next links
            self.auth = {"type": "apiKey", "name": keys[-1], "value": params.pop(keys[-1]), "in": "query"}
        self.request["params"] = params

    def _body(self, pasted: Pasted) -> None:
        text, declared = pasted.data, pasted.header("content-type") or ""
        if pasted.parts:
            self.request |= {"bodyType": "multipart", "body": self._hidden("body", dict(pasted.parts))}
        elif not text:
            return
        elif "graphql" in declared and "json" not in declared:
            self.request["body"] = {"query": text}
        elif text.lstrip().startswith(("{", "[")):
            try:
                self.request["body"] = self._hidden("body", json5.parse_text(text))
            except ValueError as error:
                raise Refused(f"The command's body {error}.") from None
            if declared and not declared.startswith("application/json"):
                self.request["contentType"] = declared
        elif "=" in text and (not declared or "urlencoded" in declared):
            self.request |= {"bodyType": "form", "body": self._hidden("body", pairs_in(text))}
        else:
            self.request |= {"bodyType": "raw", "contentType": declared or "text/plain", "body": text}
            self.notes.append("The body is kept as it was pasted. Write any credential in it as {secret:NAME}.")

    def _proxy(self, url: str) -> str:
        url = url if "://" in url else f"http://{url}"
        return re.sub(r"(?<=:)[^:/]+(?=@)", lambda found: self._secret("proxyPassword", unquote(found[0])), url)


def _refuse_overrides(request: dict[str, Any]) -> None:
    for part in ("headers", "params", "body"):
        if found := method_override(request.get(part)):
            raise Refused(f"The request asks for {found[1]} through {found[0]}, and Pagewalk only reads.")
