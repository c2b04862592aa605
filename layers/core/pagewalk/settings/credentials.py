"""Tells a credential by its name and its shape: for `init`, for warnings, and for masking what an API echoes."""

import re
from typing import Any, Literal

Place = Literal["header", "query", "body"]

_CREDENTIAL = re.compile(
    r".*(secret|password|passwd|passphrase|signature|session|sessionid|credentials?|cookie|jwt|bearer"
    r"|auth|authorization|authentication)|sig|sid|.*pwd|(user|usr|db|login|admin)?(pw|pass)"
)
_APPLICATION = re.compile(r".*(app|application|client)id")
_KEY_FORMAT = re.compile(
    r"([sr]k|gh[pousr]|github_pat|glpat|xox[abp]|shpat)[_-][\w-]{12,}|eyJ[\w-]+\.[\w-]+\.[\w-]+|AIza[\w-]{35}"
)
# Of a token or a key, only the word before it counts: page_token is a place in a list, and page_access_token is not.
_POSITION = re.compile(
    r"(next)?(page|paging|pagination|continuation)|next|prev|previous|continue|cursor|skip|scroll"
    r"|(exclusive)?start|starting|end|after|before|sync|delta|resume|idempotency"
)
_ACCESS = re.compile(
    r".*api|app|application|access|secret|private|auth|client|consumer|developer|subscription|licen[cs]e|master"
    r"|admin|security|signing|session|functions"
)
_ARRANGEMENT = re.compile(r"sort|sorting|order|by|partition|row|range|cache|primary|foreign")
_THING = re.compile(r"project|issue|group|space|board|repo|component|object|field|metric|tag|dataset")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{40}")  # of a token on a blockchain


def is_credential(name: str, value: Any, place: Place) -> bool:
    words = _words(name)
    if type(value) is int:
        return words[-1:] in (["password"], ["secret"])
    if not isinstance(value, str) or value.lower() in ("", "true", "false"):
        return False
    if _KEY_FORMAT.fullmatch(value):
        return True
    if _APPLICATION.fullmatch("".join(words)):  # a client_id of a few digits is more likely a filter
        return len(value) >= 8 and not value.isdecimal()
    match ["", *words]:
        case [*_, "token" | "key" | "session"] if len(value) < 5 and place != "header":  # a currency, a year
            return False
        case [*_, before, "token"]:
            return not (_POSITION.fullmatch(before) or _ADDRESS.fullmatch(value))
        case [*_, before, "key"]:
            return _is_secret_key(before, value, place)
        case ["", "code"]:  # as Azure Functions call their key
            return place == "query" and len(value) >= 32 and _looks_random(value) and not _UUID.fullmatch(value)
    return bool(_CREDENTIAL.fullmatch("".join(words)))


def is_confidential(name: str, value: Any, place: Place) -> bool:
    """An application's id goes with its key, but gives nothing away alone."""
    return is_credential(name, value, place) and not _APPLICATION.fullmatch("".join(_words(name)))


def _is_secret_key(before: str, value: str, place: Place) -> bool:
    """Unless the name says otherwise, a key may just as well name a thing. Then the value decides."""
    if _ACCESS.fullmatch(before):
        return True
    if _POSITION.fullmatch(before) or _ARRANGEMENT.fullmatch(before):
        return False
    if value.startswith(('"', "[", "{")):  # a filter
        return False
    if place == "header":
        return True
    if not before:
        return place == "query" or _looks_random(value)
    if _THING.fullmatch(before):
        return _looks_random(value) and not _UUID.fullmatch(value)
    return not _reads_as_a_name(value)


def _words(name: str) -> list[str]:
    """`X-ApiKey`, `api_key_v2` and `APIKEY` are all `api`, `key`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[-100:]).lower()
    words = re.findall("[a-z]+", re.sub(r"^x-|v?\d+$", "", spaced))
    return [*words[:-1], *filter(None, re.split("(key|token)$", words[-1]))] if words else []


def _looks_random(value: str) -> bool:
    mixed = len(value) >= 16 and _changes(value) >= 5
    return bool(mixed or re.search("[a-z0-9]{20}|[A-Z0-9]{20}", value)) and not re.search(r"\s", value)


def _reads_as_a_name(value: str) -> bool:
    return _changes(value) < 3 and not re.search("[A-Za-z0-9]{13}", value)


def _changes(value: str) -> int:
    """From digit to letter, letter to digit, or small letter to capital."""
    return len(re.findall(r"[0-9](?=[A-Za-z])|[A-Za-z](?=[0-9])|[a-z](?=[A-Z])", value))
