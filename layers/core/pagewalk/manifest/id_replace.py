"""idReplace: a regular expression and its replacement, as DataCater's users write them in Java."""

import math
import re
from typing import TYPE_CHECKING, Annotated, Self

import pydantic
from pydantic import ValidationInfo, field_validator, model_validator

from pagewalk.problems import quoted
from pagewalk.settings.base import Model, Word, from_user

if TYPE_CHECKING:
    import regex

MAX_REPEATS = 10_000

_COUNT = re.compile(r"(?P<of_one>[\w\].])?\{\s*(?P<least>[0-9][0-9\s]*)")
_REFERENCE = re.compile(r"[$\\](?P<number>[0-9])|\$\{(?P<name>\w+)\}|\\(?P<escaped>.)|.", re.DOTALL)


class IdReplace(Model):
    pattern: Annotated[Word, pydantic.Field(max_length=1000)]
    """A regular expression."""
    replacement: str = pydantic.Field("", alias="with")
    """The replacement. $1 is the first group."""

    def compiled(self) -> "tuple[regex.Pattern[str], str]":
        """The pattern, and the replacement in Python's spelling: Java names a group $1 or ${name}."""
        import regex  # slow to import, and rarely needed

        try:
            pattern = regex.compile(self.pattern)
        except (regex.error, RecursionError, KeyError) as error:
            raise ValueError(f"expected a regular expression, found {quoted(self.pattern)}: {error}") from None
        template = ""
        for token in _REFERENCE.finditer(self.replacement):
            group = token["number"] or token["name"]
            if not group:
                template += (token["escaped"] or token[0]).replace("\\", r"\\")
            elif group in pattern.groupindex or group in map(str, range(pattern.groups + 1)):
                template += rf"\g<{group}>"
            else:
                raise ValueError(f'"with" uses {token[0]}, but the pattern has no such group; write \\$ for a $')
        return pattern, template

    @field_validator("pattern")
    @classmethod
    def _of_modest_size(cls, pattern: str) -> str:
        """Compiling writes out every counted repeat, and those of nested groups multiply."""
        counts = [(found["of_one"], int("".join(found["least"].split())) or 1) for found in _COUNT.finditer(pattern)]
        of_groups = math.prod(count for of_one, count in counts if not of_one)
        if of_groups * max((count for of_one, count in counts if of_one), default=1) > MAX_REPEATS:
            raise ValueError(f"expected counts such as {{4}} that multiply to at most {MAX_REPEATS}, found more")
        return pattern

    @model_validator(mode="after")
    def _compiles(self, info: ValidationInfo) -> Self:
        if from_user(info):
            self.compiled()
        return self
