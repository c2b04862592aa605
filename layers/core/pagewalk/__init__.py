"""Pagewalk turns a paged JSON API into a dataset that stays current."""

from importlib import import_module
from typing import TYPE_CHECKING

from pagewalk.errors import Conflict, NotFound, PagewalkError, Refused

if TYPE_CHECKING:
    from pagewalk.python_api import Incomplete, Pagewalk
    from pagewalk.sources.report import Report

__all__ = ["Conflict", "Incomplete", "NotFound", "Pagewalk", "PagewalkError", "Refused", "Report"]

if not TYPE_CHECKING:  # or a type checker would take any name

    def __getattr__(name: str) -> object:
        """The Python API is imported when it is first used, since every Lambda imports this package."""
        if name not in __all__:
            raise AttributeError(f"module 'pagewalk' has no attribute {name!r}")
        return getattr(import_module("pagewalk.python_api"), name)

    def __dir__() -> list[str]:
        return __all__
