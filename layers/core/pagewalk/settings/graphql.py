"""Tells GraphQL from other requests, and its mutations from its queries, by parsing.

The parser is slow to import, so text is handed to it only when it has the braces that every document has.
"""

import contextlib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pagewalk.expressions.paths import compile_path
from pagewalk.expressions.placeholders import parse, placeholders_in
from pagewalk.settings.request import Request, json_in, pairs_in


def is_graphql(request: Request) -> bool:
    """True also for a query sent in the URL, or named by its hash."""
    return any(map(is_document, _queries(request))) or _is_persisted(request.body)


def is_document(template: str) -> bool:
    return _operations(_stand_in(template, "x")) is not None


def swallowed_selection(request: Request) -> bool:
    """Is a selection such as `edges{cursor}` about to be filled in as a placeholder?"""
    return any(
        "{" in _stand_in(text, "x") and _operations(text) is not None and _operations(_stand_in(text, " 1 ")) is None
        for text in _queries(request)
    )


def mutations(request: Request) -> list[str]:
    """The keys of the request that hold a mutation."""
    places: dict[str, Any] = {"url": _url_pairs(request), "body": request.body}
    places |= {f"params.{name}": {name: param.value} for name, param in request.params.items()}
    return [path for path, value in places.items() if holds_mutation(value)]


def item_brings_mutation(request: Request, item: Any) -> bool:
    """For a call: the records of another source were not there to be checked when the manifest was saved."""
    used = (found for found in placeholders_in(list(request.templates())) if found.name == "item")
    return any(holds_mutation(compile_path(found.detail or "$")(item)) for found in used)


def holds_mutation(value: Any) -> bool:
    """A placeholder may turn out to be empty, or to be the very word that makes a mutation."""
    return any(
        _is_mutation(text)
        for template in _texts(value)
        for text in {template, _stand_in(template, ""), _stand_in(template, "mutation")}
    )


def _queries(request: Request) -> Iterator[str]:
    """The texts that stand where a GraphQL server looks for a document."""
    body = request.body
    if isinstance(body, str):
        yield body
        body = _as_json(body)
    params = {name: param.value for name, param in request.params.items() if param.enabled}
    for holder in (*(body if isinstance(body, list) else [body]), params, _url_pairs(request)):
        if isinstance(holder, dict) and isinstance(query := holder.get("query"), str):
            yield query


def _is_persisted(body: Any) -> bool:
    extensions = body.get("extensions") if isinstance(body, dict) else None
    return isinstance(extensions, dict) and "persistedQuery" in extensions


def _url_pairs(request: Request) -> dict[str, Any]:
    return pairs_in(request.url.partition("?")[2])


def _as_json(text: str) -> Any:
    if text.lstrip().startswith(("{", "[")):
        with contextlib.suppress(ValueError):
            return json_in(text)
    return None


def _texts(value: Any, layers: int = 3) -> Iterator[str]:
    """Every string in a value, and those encoded inside them as JSON or as a form. Variables are only data."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if key != "variables":
                yield from _texts(inner, layers)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner, layers)
    elif isinstance(value, str):
        yield value
        if layers and (inner := _as_json(value)) is not None:
            yield from _texts(inner, layers - 1)
        elif layers and "=" in value and not is_document(value):
            yield from _texts(pairs_in(value), layers - 1)


def _stand_in(template: str, word: str) -> str:
    try:
        return "".join(part if isinstance(part, str) else word for part in parse(template))
    except ValueError:  # text that was decoded from a template need not be one
        return template


def _is_mutation(text: str) -> bool:
    if "mutation" not in text or "{" not in text:
        return False
    operations = _operations(text)
    return _opens_mutation(text) if operations is None else "mutation" in operations


@lru_cache(maxsize=64)
def _operations(text: str) -> tuple[str, ...] | None:
    """The kinds of operation in a document, or None if the text is not one."""
    if "{" not in text:
        return None
    import graphql

    try:
        definitions = graphql.parse(text, no_location=True).definitions
    except (graphql.GraphQLError, RecursionError):
        return None
    return (
        tuple(each.operation.value for each in definitions if isinstance(each, graphql.OperationDefinitionNode)) or None
    )


def _opens_mutation(text: str) -> bool:
    """For a document that our parser rejects and a server's might not: does a definition start as a mutation does?"""
    import graphql

    lexer = graphql.Lexer(graphql.Source(text))
    depth, opening = 0, []
    with contextlib.suppress(graphql.GraphQLError):
        while (token := lexer.advance()).kind is not graphql.TokenKind.EOF:
            word = token.value if token.kind is graphql.TokenKind.NAME else token.kind.value
            if depth == 0:
                opening.append(word)
                if opening[0] == "mutation" and len(opening) <= 3 and word in ("{", "(", "@"):
                    return True
            depth += (word == "{") - (word == "}")
            if word == "}":
                opening = []
    return False
