"""`{env:NAME}`: filled in by whoever reads a file, and saved as it was filled. A server never fills one in."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from pagewalk.errors import Problem
from pagewalk.expressions.json5 import parse_text
from pagewalk.http.redact import SCHEME
from pagewalk.manifest import checks
from pagewalk.problems import path_of, quoted, refuse
from pagewalk.settings.credentials import Place, is_confidential
from pagewalk.sources.source import Source

SECRET_PREFIX = "PAGEWALK_SECRET_"
VARIABLE = re.compile(r"\$?\{env:(?P<name>[A-Za-z_]\w*+)\}")

IN_THE_CLEAR = (
    "gives what looks like a credential, which would be saved in the clear; "
    f"write the credential alone as {{secret:NAME}} (for a database, in its `password`), and set {SECRET_PREFIX}NAME"
)

Keys = tuple[str | int, ...]

_MISTYPED = re.compile(r"\{(ENV:|env\.|env: +)[A-Z_][A-Z0-9_]*+ *+\}|\{env:\w++[-: |]")
_SECRET_MEMBERS = {"jsonApiSecrets", "authHeaderValue"}
# What leads up to a variable inside a text: `key=`, `"key": "` or `Key: Bearer `.
_NAMED = re.compile(r"""(?<![\w-])(?P<name>[\w-]++)["']?[=:] *+["']?(?:\w+ )?\Z""")
_PASSWORD_IN_URL = re.compile(r"://[^/?#@:]*+:(?P<password>[^/?#@]++)@")
_REACH = 200


class Filled(NamedTuple):
    value: Any
    texts: set[str]  # those that had a variable in them


def fill(value: Any, environment: Mapping[str, str]) -> Filled:
    """Raises Refused for a variable that is not set, or that stands where a credential belongs."""
    problems: list[Problem] = []
    texts: set[str] = set()

    def filled(node: Any, keys: Keys) -> Any:
        if isinstance(node, dict):
            return {key: filled(member, (*keys, key)) for key, member in node.items()}
        if isinstance(node, list):
            return [filled(element, (*keys, at)) for at, element in enumerate(node)]
        if isinstance(node, str) and _MISTYPED.search(node):
            problems.append(Problem(path_of(keys), "expected a variable as {env:NAME}, with no space and no default"))
        if not (isinstance(node, str) and VARIABLE.search(node)):
            return node
        if keys[-1:] == ("jsonApiManifest",):  # as an object, so that a value's quotes stay text
            with suppress(ValueError):
                return filled(parse_text(node), keys)
        problems.extend(Problem(path_of(keys), complaint) for complaint in _complaints(node, keys, environment))
        texts.add(text := VARIABLE.sub(lambda found: _value(found, environment), node))
        return text

    result = filled(value, ())
    refuse(problems)
    return Filled(result, texts)


def unfilled(value: Any) -> Iterator[Problem]:
    advice = "only the command line and the Python API fill it in, so write its value, or use `pagewalk import`"
    for keys, text in _texts(value):
        if found := VARIABLE.search(text):
            yield Problem(path_of(keys), f"found {{env:{found['name'][:60]}}}; {advice}")


def credentials(filled: Collection[str], sources: Sequence[Source]) -> Iterator[Problem]:
    """Those that only the whole manifest shows, such as a user name with no password."""
    for source in sources if filled else ():
        for place in checks.credentials_from(source.manifest, filled):
            yield Problem("", f"{place}: a variable {IN_THE_CLEAR} (in the source {quoted(source.name)})")


def for_secret(name: str) -> str:
    """The variable that may hold a secret's value. It is read in upper case too."""
    return SECRET_PREFIX + re.sub("[^A-Za-z0-9]", "_", name)


def _texts(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, str]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(inner, (*keys, key))
    elif isinstance(value, str):
        yield keys, value


def _value(found: re.Match[str], environment: Mapping[str, str]) -> str:
    value = environment.get(found["name"], "").strip()
    return value.removesuffix("/") if found.string.startswith("/", found.end()) else value


def _complaints(text: str, keys: Keys, environment: Mapping[str, str]) -> Iterator[str]:
    for found in VARIABLE.finditer(text):
        name, value = found["name"], _value(found, environment)
        if not value:
            yield f"the environment variable {name[:60]} is {'empty' if name in environment else 'not set'}"
        elif _is_credential(found, value, keys):
            yield f"{{env:{name[:60]}}} {IN_THE_CLEAR}"


def _is_credential(found: re.Match[str], value: str, keys: Keys) -> bool:
    """By the variable's name, by the key or the parameter that it stands under, or by what its value holds."""
    if found["name"].upper().startswith(SECRET_PREFIX) or _SECRET_MEMBERS.intersection(keys) or SCHEME.fullmatch(value):
        return True
    words = [key for key in keys if isinstance(key, str)]
    in_header = any(word.lower().endswith("headers") for word in words)
    place: Place = "header" if in_header else "query" if {"params", "url"}.intersection(words) else "body"
    before, after = found.string[max(found.start() - _REACH, 0) : found.start()], found.string[found.end() :][:_REACH]
    before, after = VARIABLE.sub("x", before), VARIABLE.sub("x", after)
    names = [word for word in words if word != "value"][-1:]  # a parameter may be {"value": …}
    names += [lead["name"]] if (lead := _NAMED.search(before)) else []
    passwords = _PASSWORD_IN_URL.finditer(before + value + after)
    return (
        is_confidential(found["name"], value, "body")
        or any(is_confidential(name, value, place) for name in names)
        or any(is_confidential(name, inner, "query") for name, inner in parse_qsl(value.partition("?")[2]))
        or any(
            each.start("password") < len(before + value) and each.end("password") > len(before) for each in passwords
        )
    )
