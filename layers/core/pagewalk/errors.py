"""Errors, grouped by what the caller should do. Every message is for the user and holds no secret."""

from collections.abc import Sequence
from typing import NamedTuple, Self


class PagewalkError(Exception):
    """A failure that the user can be told about in a sentence."""

    setting: str | None = None  # the path of the manifest's key at fault, where that is known

    def about(self, setting: str | None) -> Self:
        self.setting = setting
        return self


class Problem(NamedTuple):
    """One thing wrong with an input: the path of the key, and what to do about it."""

    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class Refused(PagewalkError):
    """The input is wrong and nothing was done."""

    def __init__(self, problems: str | Sequence[Problem]) -> None:
        self.problems = [Problem("", problems)] if isinstance(problems, str) else list(problems)
        super().__init__("\n".join(map(str, self.problems)))


class NotFound(PagewalkError):
    """There is no such source, run or version."""


class Conflict(PagewalkError):
    """Someone else got there first: the name is taken, or the source is already running."""


class Unreadable(PagewalkError):
    """A source's stored state is damaged, or is of a newer format. No other source is affected."""


class Damaged(Unreadable):
    """No release can read it."""


class TooLarge(PagewalkError):
    """A stated limit was passed while running; the dataset stays as it was."""


class FieldLost(PagewalkError):
    """A run would blank what the manifest no longer finds in the records; the dataset stays as it was."""


class NoParent(PagewalkError):
    """The source that forEach reads has no dataset."""


class CallFailed(PagewalkError):
    """A call gave no usable reply. `passing` says that the same call may work later."""

    def __init__(self, message: str, status: int | None = None, passing: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.passing = passing


class Misread(CallFailed):
    """A reply is not in the manifest's encoding or format. `keys` are those that would read it, if they are known."""

    def __init__(self, message: str, status: int, keys: dict[str, str]) -> None:
        super().__init__(message, status)
        self.keys, self.setting = keys, next(iter(keys), "encoding")
