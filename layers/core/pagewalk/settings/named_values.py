"""Every text that a request sends, with the name that it goes under."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pagewalk.settings.credentials import Place
from pagewalk.settings.request import Request, pairs_in

_PAIR = re.compile(r"""(?<![\w-])([\w-]++)(?:["']?: *+["']([^"'\n]++)|=([^&\s"']++))""")


class Named(NamedTuple):
    key: str  # of the manifest
    place: Place
    name: str  # empty for a URL's path or a raw body
    value: str | int  # a text is a template, but for an item's


def in_url(key: str, url: str) -> Iterator[Named]:
    address, _, query = url.partition("?")
    yield Named(key, "query", "", address)
    yield from within(key, "query", "", pairs_in(query))


def in_request(key: str, request: Request) -> Iterator[Named]:
    yield from in_url(f"{key}.url", request.url)
    yield from within(f"{key}.params", "query", "", {name: param.value for name, param in request.params.items()})
    yield from within(f"{key}.headers", "header", "", request.headers)
    yield from within(f"{key}.body", "body", "", request.body)


def within(key: str, place: Place, name: str, value: Any) -> Iterator[Named]:
    if isinstance(value, str | int):
        yield Named(key, place, name, value)
        if isinstance(value, str) and key.endswith("body"):  # raw text, or a GraphQL document
            yield from (Named(key, place, pair[1], pair[2] or pair[3]) for pair in _PAIR.finditer(value))
    elif isinstance(value, dict):
        for inner, member in value.items():
            yield from within(key, place, inner, member)
    elif isinstance(value, list | tuple):
        for element in value:
            yield from within(key, place, name, element)
