"""Paging modes, auth types, reply formats and destinations are each one file, and one line in their package's list."""

from pkgutil import resolve_name
from typing import Any


def variants(package: str, *names: str) -> list[Any]:
    """The classes of these names, each written `file:Class`."""
    return [resolve_name(f"{package}.{name}") for name in names]
