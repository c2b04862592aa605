"""Edits a GraphQL query so that it pages through a Relay connection, or by an offset."""

from typing import NamedTuple

import graphql
from graphql import FieldNode, OperationDefinitionNode, VariableNode

VARIABLE = "pageCursor"

Edit = tuple[int, int, str]  # the text that replaces a span of the query


class Paged(NamedTuple):
    query: str
    variable: str


def respaced(query: str) -> str:
    """The usual layout, in which no selection looks like a placeholder. Other text stays as it is."""
    try:
        return graphql.print_ast(graphql.parse(query))
    except (graphql.GraphQLError, RecursionError):
        return query


def paged(query: str, keys: list[str]) -> Paged | None:
    """The query with a variable for `after`, and `pageInfo`, on the connection that the reply has at these keys."""
    if not (found := _connection(query, keys)):
        return None
    operation, field = found
    edits: list[Edit] = []
    if not all(_field_at(field, ["pageInfo", name]) for name in ("endCursor", "hasNextPage")):
        end = _span(field)[1] - 1
        edits.append((end, end, " pageInfo { endCursor hasNextPage } "))
    after = _value(field, "after")
    if not isinstance(after, VariableNode):
        edits += [_declaration(operation), _argument(field, "after", f"${VARIABLE}")]
    for start, end, text in sorted(edits, reverse=True):
        query = query[:start] + text + query[end:]
    return Paged(respaced(query), after.name.value if isinstance(after, VariableNode) else VARIABLE)


def sized(query: str, keys: list[str], size: int) -> tuple[str, str | None]:
    """The query with this size as the connection's `first`; or as it is, with the variable that holds the size."""
    found = _connection(query, keys)
    assert found
    if isinstance(first := _value(found[1], "first"), VariableNode):
        return query, first.name.value
    start, end, text = _argument(found[1], "first", str(size))
    return query[:start] + text + query[end:], None


def with_offset(query: str, keys: list[str]) -> str | None:
    """The query with {offset} on the list that the reply has at these keys, if that has an offset or a limit."""
    if not (found := _connection(query, keys)):
        return None
    name = "skip" if _value(found[1], "skip") else "offset"
    given = _value(found[1], name)
    if isinstance(given, VariableNode) or not (given or _value(found[1], "limit")):
        return None
    start, end, text = _argument(found[1], name, "{offset}")
    return query[:start] + text + query[end:]


def _connection(query: str, keys: list[str]) -> tuple[OperationDefinitionNode, FieldNode] | None:
    for operation in graphql.parse(query).definitions:
        if isinstance(operation, OperationDefinitionNode) and (field := _field_at(operation, keys)):
            return operation, field
    return None


def _value(field: FieldNode, name: str) -> graphql.ValueNode | None:
    return next((argument.value for argument in field.arguments or () if argument.name.value == name), None)


def _declaration(operation: OperationDefinitionNode) -> Edit:
    if operation.variable_definitions:
        at = _span(operation.variable_definitions[-1])[1]
        return at, at, f", ${VARIABLE}: String"
    at = _span(operation.name)[1] if operation.name else _span(operation.selection_set)[0]
    return at, at, f"{'query' if at == _span(operation)[0] else ''}(${VARIABLE}: String)"


def _argument(field: FieldNode, name: str, value: str) -> Edit:
    if given := _value(field, name):
        return *_span(given), value
    at = _span(field.arguments[-1] if field.arguments else field.name)[1]
    return at, at, f", {name}: {value}" if field.arguments else f"({name}: {value})"


def _span(node: graphql.Node) -> tuple[int, int]:
    assert node.loc
    return node.loc.start, node.loc.end


def _field_at(node: OperationDefinitionNode | FieldNode, keys: list[str]) -> FieldNode | None:
    for selection in node.selection_set.selections if node.selection_set and keys else ():
        if isinstance(selection, FieldNode) and (selection.alias or selection.name).value == keys[0]:
            return _field_at(selection, keys[1:]) if keys[1:] else selection
    return None
