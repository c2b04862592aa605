"""Commands that go back to an earlier version, and that erase the past."""

import sys

import click

from pagewalk.cli import reports
from pagewalk.cli.output import safe, say, show_json
from pagewalk.cli.running import open_with_secrets
from pagewalk.cli.target import json_option
from pagewalk.targets import Json


@click.command()
@click.argument("name")
@click.argument("run")
@json_option
def restore(name: str, run: str, as_json: bool) -> None:
    """Publish the dataset again as an earlier run left it.

    RUN is an id from `pagewalk runs`, or a time. No call is made, destinations follow, and the next walk is a full
    one. Exits with 0 if done, 1 if failed or already running, 2 if refused.
    """
    target, source_id = open_with_secrets(name)
    _finish(target.restore(source_id, run), as_json)


@click.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask, even on a terminal.")
@json_option
def forget(name: str, yes: bool, as_json: bool) -> None:
    """Erase every earlier version and change, for good.

    The current rows stay, in new files that hold nothing that was deleted or excluded. Exits with 0 if done, 1 if
    failed or already running, 2 if refused.
    """
    target, source_id = open_with_secrets(name)
    if sys.stdin.isatty() and not yes:
        question = f"Erase every earlier version and change of {name}? This cannot be undone."
        click.confirm(safe(question), abort=True, err=True)
    _finish(target.forget(source_id), as_json)


def _finish(report: Json, as_json: bool) -> None:
    say(reports.summary(report, "Rows"))
    if as_json:
        show_json(report)
    sys.exit(reports.exit_code([report]))
