"""Some servers let a header, a parameter or a member stand in for the method."""

from typing import Any

from pagewalk.expressions.spelling import plain

_NAMES = ("method", "httpmethod", "httpmethodoverride", "methodoverride")
_WRITING = ("PUT", "PATCH", "DELETE", "MERGE")


def method_override(members: Any) -> tuple[str, str] | None:
    """The name of one that asks for a method that writes, and that method."""
    for name, value in members.items() if isinstance(members, dict) else ():
        if plain(name) in _NAMES and str(value).upper() in _WRITING:
            return name, str(value).upper()
    return None
