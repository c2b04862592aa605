"""Finds secrets by their value, however they are encoded, and puts `(secret:NAME)` in their place."""

import html.entities
import json
import re
import threading
from base64 import b64encode
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any
from urllib.parse import quote, unquote, unquote_plus

from pagewalk.expressions.spelling import plain
from pagewalk.http.leads import REACH, may_follow_a_lead, stands_as_credential
from pagewalk.settings.credentials import is_credential

# These limits do not apply where a value stands as a credential.
SEALED_FROM = 4  # characters; a shorter value is masked only in messages, and only as a whole word
MASKED_IN_DATA_FROM = 8  # a shorter value turns up in honest data by chance
LONGEST_WORD = 12  # and so does a word
VERSIONS_KEPT = 4  # of a token that is renewed
EXCERPT = 300
EXCERPT_WINDOW = 2**17  # longer than any secret, so that none is cut before it is masked

# The names of secrets that are not the user's own.
TOKEN, REFRESH_TOKEN, BASIC, ASSERTION = "~token", "~refreshToken", "~basic", "~assertion"

MARK = r"\(secret:(?P<name>[^():#]+)(?P<part>#\w+)?(?::(?P<encoding>url|url2|json|html))?\)"
SCHEME = re.compile(r"(api-?key|basic|bearer|jwt|token|user_token) +(\S+)", re.IGNORECASE)
PIECE = re.compile(r"""(?<![\w.-])(?P<name>[\w.-]++)(?P<gap>=|:(?!//))"?(?P<text>[^\s;,&"]++)""")
MAX_PIECES = 50

# name: (encode, decode)
ENCODINGS: dict[str, tuple[Callable[[str], str], Callable[[str], str]]] = {
    "url": (lambda text: quote(text, safe=""), unquote_plus),
    "url2": (lambda text: quote(quote(text, safe=""), safe=""), lambda text: unquote_plus(unquote(text))),
    "json": (lambda text: json.dumps(text)[1:-1], lambda text: json.loads(f'"{text}"')),
    "html": (html.escape, html.unescape),
}


class _Secret:
    """One value to look for: a secret, or (with `part`) a text that gives it away."""

    def __init__(self, name: str, part: str, value: str, names: Collection[str], leads: Collection[str]) -> None:
        self.name, self.part, self.value = name, part, value
        self._names = names  # of all the secrets
        self._leads = leads
        self.needle = max(re.findall("[A-Za-z0-9]*", value), key=len)  # the same in every encoding

    @cached_property
    def _spelled(self) -> str:
        return "".join(map(_spellings, self.value))

    @cached_property
    def _anywhere(self) -> re.Pattern[str]:
        short = len(self.value) < SEALED_FROM
        spelled = rf"(?<![A-Za-z0-9]){self._spelled}(?![A-Za-z0-9])" if short else self._spelled
        return re.compile(f"{MARK}|{spelled}")  # a mark is stepped over, so masking twice changes nothing

    @cached_property
    def _whole(self) -> re.Pattern[str]:
        """Not as the start of a longer value, such as postgres-16."""
        return re.compile(rf"{MARK}|{may_follow_a_lead(self._leads)}{self._spelled}(?![\w-]|\.\w)")

    @cached_property
    def _in_raw_reply(self) -> re.Pattern[bytes]:
        """It starts with a literal, which makes the search fast."""
        starts_it = may_follow_a_lead(self._leads, self.needle) if self.value.startswith(self.needle) else ""
        return re.compile(f"{self.needle}(?![A-Za-z0-9]){starts_it}".encode())

    def mask(self, text: str) -> str:
        return self._anywhere.sub(lambda found: self._mark(found, self.mask), text) if self.needle in text else text

    def mask_as_credential(self, text: str, before: str = "") -> str:
        """`before` is what leads up to the text."""

        def replace(found: re.Match[str]) -> str:
            start, end = found.span()
            lead = (before if start < REACH else "") + text[max(start - REACH, 0) : start]
            if found["name"] or stands_as_credential(lead, text[end : end + 3], self._leads):
                return self._mark(found, self.mask_as_credential)
            return found[0]

        return self._whole.sub(replace, text) if self.needle in text else text

    def may_stand_in(self, raw: bytes) -> bool:
        return bool(self._in_raw_reply.search(raw))

    def _mark(self, found: re.Match[str], mask: Callable[[str], str]) -> str:
        if found["name"] in self._names:
            return found[0]
        if found["name"]:  # it only looks like a mark
            return "(" + mask(found[0][1:])
        return f"(secret:{self.name}{self.part}{self._encoding(found[0])})"

    def _encoding(self, spelled: str) -> str:
        if spelled == self.value:
            return ""
        for name, (_, decode) in ENCODINGS.items():
            with suppress(ValueError):
                if decode(spelled) == self.value:
                    return f":{name}"
        return ":url"


def _spellings(character: str) -> str:
    """Encoders disagree on which characters to escape, so each may come in any spelling."""
    if character.isascii() and character.isalnum():
        return character
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="surrogatepass"))
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    escaped = [percent, "".join(rf"\\u{unit}" for unit in units), f"&#0*{ord(character)};", f"&#x0*{ord(character):x};"]
    if entity := html.entities.codepoint2name.get(ord(character)):
        escaped.append(f"&{entity};")
    others = {" ": ["+", "%2B"], "/": ["\\/"], "'": ["&apos;", "\\'"]}.get(character, [])
    if not character.isascii():
        # As a server reads it that takes headers for Latin-1, and as we read it in a body that is not UTF-8.
        others = [character.encode(errors="surrogatepass").decode("latin-1"), "\ufffd"]
        escaped += [f"%{ord(character):x}"] if ord(character) < 256 else []
    literal = dict.fromkeys([*others, json.dumps(character, ensure_ascii=False)[1:-1], character])
    return f"(?:(?i:{'|'.join(escaped)})|{'|'.join(map(re.escape, literal))})"


def _pieces(value: str) -> Iterator[tuple[str, str]]:
    """Of a value such as `sid=KEY; lang=en` or `ApiKey me:KEY`. One that its name does not give away may be data."""
    found = (piece for piece in PIECE.finditer(value) if len(piece["text"]) >= MASKED_IN_DATA_FROM)
    for number, piece in enumerate(islice(found, MAX_PIECES), 1):
        is_key = piece["gap"] == ":" or is_credential(piece["name"], piece["text"], "query")
        yield f"{'#bare' if is_key else '#piece'}{number}", piece["text"]


def _parts(value: str) -> Iterator[tuple[str, str]]:
    yield "", value
    if with_scheme := SCHEME.fullmatch(value):
        yield "#bare", with_scheme[2]
    yield from _pieces(value)
    raw = value.encode(errors="surrogatepass")
    if len(raw) < MASKED_IN_DATA_FROM:
        return
    # Within a longer text (Basic, an opaque cursor) base64 spells it in one of three ways, by where it starts.
    for shift in range(3):
        core = b64encode(bytes(shift) + raw).decode()[(shift * 4 + 2) // 3 : (shift + len(raw)) * 4 // 3]
        yield f"#base64_{shift}", core
        if (url_safe := core.replace("+", "-").replace("/", "_")) != core:
            yield f"#base64url_{shift}", url_safe


class Redactor:
    """Messages lose every secret. Data, cursors and links lose those in `sent` (by default all), and data also any
    other that stands as a credential. `leads` are what each secret is sent after. Thread-safe.

    A server cannot echo what it was never sent: there a match is chance, and a mark is an attempt to be sent it.
    """

    def __init__(
        self,
        secrets: Mapping[str, str],
        sent: Collection[str] | None = None,
        leads: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        self._lock = threading.Lock()
        self._versions: dict[str, list[list[_Secret]]] = {}
        self._sent = self._versions if sent is None else sent
        self._leads = {BASIC: ["basic "], **(leads or {})}
        self._words = {name for name, value in secrets.items() if _is_word(value.strip())}
        self._secrets: list[_Secret] = []
        for name, value in secrets.items():
            self.add(name, value)

    def add(self, name: str, value: str, keys: Mapping[str, str] | None = None, pieces: Sequence[str] = ()) -> None:
        """A new value under a known name is the one that `unseal` gives; the last few stay masked.

        `keys` are secrets within the value, by names of their own. `pieces` of it may be data too, so only messages
        lose them wherever they stand.
        """
        if not (value := value.strip()):
            return
        with self._lock:
            known = self._versions.get(name, [])
            if known and known[0][0].value == value:
                return
            inner = (("#bare_" + re.sub(r"\W", "_", key), text) for key, text in (keys or {}).items() if text)
            whole, *others = _parts(value)
            others += ((f"#piece_{number}", text) for number, text in enumerate(pieces, 1))
            self._keep(name, [whole, *inner, *others])

    def learn_from(self, other: "Redactor") -> None:
        """Adds what the other has learnt at logins, and none of the user's own secrets."""
        with self._lock:
            for name in (TOKEN, REFRESH_TOKEN, BASIC, ASSERTION):
                for version in reversed(other._versions.get(name, [])):
                    self._keep(name, [(secret.part, secret.value) for secret in version])

    def _keep(self, name: str, parts: list[tuple[str, str]]) -> None:
        """As the newest version. The first part is the whole value."""
        value = parts[0][1]
        older = [version for version in self._versions.get(name, []) if version[0].value != value]
        scheme = SCHEME.fullmatch(value)
        leads = [*self._leads.get(name, ()), *([f"{plain(scheme[1])} "] if scheme else [])]
        newest = [_Secret(name, part, text, self._versions, leads) for part, text in parts]
        self._versions[name] = [newest, *older][:VERSIONS_KEPT]
        every = [secret for versions in self._versions.values() for version in versions for secret in version]
        self._secrets = sorted(every, key=lambda secret: -len(secret.value))  # one may hold another

    def text(self, text: str) -> str:
        """For messages."""
        return _mask(text, self._secrets)

    def excerpt(self, said: bytes | str) -> str:
        """The start of what a server said, on one line and safe for a terminal."""
        start = said[:EXCERPT_WINDOW]
        masked = self.text(start if isinstance(start, str) else start.decode(errors="replace"))
        # Taking characters out can put a secret together, as it does with the NULs of UTF-16 read as UTF-8.
        line = self.text("".join(filter(str.isprintable, " ".join(masked.split()))))
        return line if len(line) <= EXCERPT else line[:EXCERPT] + "…"

    def seal(self, text: str, shortest: int = SEALED_FROM) -> str:
        """For a cursor or link that is to be saved and sent later."""
        echoes = self._echoes(shortest)
        others = [secret for secret in self._secrets if secret not in echoes and secret.name in self._sent]
        return _mask(text, echoes, others)

    def unseal(self, text: str) -> str:
        def restore(mark: re.Match[str]) -> str:
            if mark["name"] in self._versions and mark["name"] in self._sent:
                for secret in self._versions[mark["name"]][0]:
                    if secret.part == (mark["part"] or ""):
                        return ENCODINGS[mark["encoding"]][0](secret.value) if mark["encoding"] else secret.value
            return mark[0]

        return re.sub(MARK, restore, text)

    def found_in(self, text: str) -> bool:
        """Whether the text is a secret, or holds one that is too long to be there by chance."""
        return self.seal(text, MASKED_IN_DATA_FROM) != text or any(text == s.value for s in self._secrets)

    def data(self, value: Any, raw: bytes) -> Any:
        """Seals the secrets within a JSON value that was read from `raw`. With none in it, gives the same object."""
        anywhere, others = self._suspects(raw)
        if not (anywhere or others):
            return value
        masked = _mask_json(value, anywhere, others)
        return value if masked == value else masked

    def may_be_in(self, raw: bytes) -> bool:
        """False only if `data` would find nothing to seal."""
        return any(self._suspects(raw))

    def _suspects(self, raw: bytes) -> tuple[list[_Secret], list[_Secret]]:
        """Those to look for anywhere, and those to look for where a credential stands."""
        telling = [secret for secret in self._echoes(MASKED_IN_DATA_FROM) if not self._is_word(secret)]
        anywhere = [secret for secret in telling if secret.needle.encode() in raw]
        return anywhere, [secret for secret in self._secrets if secret not in telling and secret.may_stand_in(raw)]

    def _echoes(self, shortest: int) -> list[_Secret]:
        sent = (secret for secret in self._secrets if secret.name in self._sent)
        return [secret for secret in sent if len(secret.value) >= shortest and not secret.part.startswith("#piece")]

    def _is_word(self, secret: _Secret) -> bool:
        return secret.name in self._words or (secret.part.startswith("#bare") and _is_word(secret.value))


def _is_word(value: str) -> bool:
    return value.isalpha() and len(value) <= LONGEST_WORD


def _mask(text: str, anywhere: list[_Secret], as_credential: Sequence[_Secret] = (), before: str = "") -> str:
    for secret in anywhere:
        text = secret.mask(text)
    for secret in as_credential:
        text = secret.mask_as_credential(text, before)
    return text


def _mask_json(value: Any, anywhere: list[_Secret], as_credential: list[_Secret]) -> Any:
    numbers = {secret.value for secret in (*anywhere, *as_credential)}

    def masked(value: Any, name: str) -> Any:
        if isinstance(value, str):
            return _mask(value, anywhere, as_credential, name[-REACH:] + ":")
        if isinstance(value, dict):
            return {masked(key, ""): masked(member, key) for key, member in value.items()}
        if isinstance(value, list):
            return [masked(member, name) for member in value]
        if type(value) is int and (digits := str(value)) in numbers and (mark := masked(digits, name)) != digits:
            return mark
        return value

    return masked(value, "")
