"""--verbose: the engine's log of calls, on standard error."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from typing import Any

import click

from pagewalk.cli.output import say
from pagewalk.cli.target import chosen_stack


def verbose_option(command: Callable[..., None]) -> Callable[..., None]:
    """The command does not get the value. It is wrapped, since an option's callback may run before that of --stack."""

    @click.option("--verbose", is_flag=True, help="Show each call with its status and time, secrets masked.")
    @wraps(command)
    def wrapped(verbose: bool, **arguments: Any) -> None:
        if verbose and chosen_stack():
            say("Note: with --stack the calls are made in AWS, so --verbose cannot show them.")
        with _calls_shown() if verbose else nullcontext():
            command(**arguments)

    return wrapped


class _Say(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())  # to sys.stderr as it is now: a progress bar replaces it, to print above itself


@contextmanager
def _calls_shown() -> Iterator[None]:
    from pagewalk.client.call_log import log

    handler, level = _Say(), log.level
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        log.setLevel(level)
        log.removeHandler(handler)
