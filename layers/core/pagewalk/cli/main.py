"""The `pagewalk` command."""

import io
import os
import sys
from contextlib import suppress
from typing import Any

import click

from pagewalk.backends import disk
from pagewalk.backends.machine import collect_garbage_rarely
from pagewalk.cli import completion, data, demo, drafting, history, query, running, serve, sources, state
from pagewalk.cli.output import say
from pagewalk.cli.target import stack_option
from pagewalk.errors import NotFound, Refused
from pagewalk.service.faults import describe


class Commands(click.Group):
    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        try:
            "".join(args).encode()
        except UnicodeEncodeError:
            context.fail("An argument is not UTF-8.")
        return super().parse_args(context, args)

    def invoke(self, context: click.Context) -> Any:
        try:
            try:
                return super().invoke(context)
            finally:
                sys.stdout.flush()  # a full disk must show now, not while Python shuts down
        except BrokenPipeError:  # `| head` has all that it wants
            _drop_output()
            sys.exit(0)
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except Exception as error:
            if isinstance(error, OSError):
                _drop_output()
            cause = disk.named(error) or error
            say(f"Error: {describe(cause)}")
            sys.exit(2 if isinstance(cause, Refused | NotFound) else 1)


def _drop_output() -> None:
    """Or else Python would try to write it again on its way out, and complain."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pagewalk")
@stack_option
def pagewalk() -> None:
    """Turns a paged JSON API into a dataset that stays current.

    Works on the folder PAGEWALK_HOME (default .pagewalk), or on a deployed stack with --stack.
    New here? Try `pagewalk demo`, then `pagewalk init URL`.
    """


pagewalk.add_command(demo.demo)
pagewalk.add_command(completion.completion)
for command in (
    *(serve.serve, drafting.init, drafting.preview, data.records, data.changes, query.sql),
    *(data.table, history.restore, history.forget),
    *(running.run, running.upload, running.cancel, running.resync, running.runs, running.budget, state.state),
    *(sources.check, sources.import_file, sources.export, sources.list_sources, sources.delete),
):
    pagewalk.add_command(completion.attach(stack_option(command)))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    collect_garbage_rarely()
    pagewalk()
