"""Spells a parameter's name as the API spells its own."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+")


def words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _camel(parts: Sequence[str]) -> str:
    return parts[0] + _pascal(parts[1:])


def _pascal(parts: Sequence[str]) -> str:
    return "".join(map(str.capitalize, parts))


_STYLES: list[Callable[[Sequence[str]], str]] = ["_".join, _camel, _pascal, "-".join]


class Speller:
    def __init__(self, known: Iterable[str]) -> None:
        """`known` are names that the API uses. Only those that fit just one style tell anything."""
        fits = ([style for style in _STYLES if style(words(name)) == name] for name in known if words(name))
        self._own = [style for style, _ in Counter(each[0] for each in fits if len(each) == 1).most_common(1)]

    def one(self, parts: Sequence[str], usual: str | None = None) -> str:
        """Where the API shows no style: the usual name, or else snake case."""
        return usual if usual and not self._own else self.each(parts)[0]

    def each(self, parts: Sequence[str]) -> list[str]:
        """In the API's own style, then in snake and camel case."""
        return list(dict.fromkeys(style(parts) for style in (*self._own, *_STYLES[:2])))
