"""What the commands work on: the local folder or a deployed stack. Both speak in the REST API's JSON."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click

from pagewalk.errors import NotFound, Refused

if TYPE_CHECKING:
    from pagewalk.cli.local import Local
    from pagewalk.cli.stack import Stack

Target: TypeAlias = "Local | Stack"  # with the same methods
Json = dict[str, Any]
Watch = Callable[[Json], None]

ADDRESS = re.compile(r"\s*([a-z][a-z0-9+.-]+:/|arn:)", re.IGNORECASE)  # one letter before the colon is a drive
UNEXPANDED = re.compile(r"""\A[~"']|\$[{A-Za-z_]|%\w+%""")  # as a .env file or a service's settings leave it


def _remember(context: click.Context, _: click.Parameter, stack: str | None) -> None:
    if stack == "":  # an unset shell variable must not turn a command on the local folder
        raise click.BadParameter("It needs the name of a stack.")
    if stack:
        context.meta["stack"] = stack


stack_option = click.option(
    "--stack", metavar="NAME", expose_value=False, callback=_remember, help="Work on this deployed stack."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def chosen_stack() -> str | None:
    """The value of --stack, whether it came before the command or after it."""
    stack: str | None = click.get_current_context().meta.get("stack")
    return stack


def home() -> Path:
    """Refuses a value that would make a folder where nobody meant one to be."""
    given = os.environ.get("PAGEWALK_HOME", "")
    if not given.strip():
        return Path(".pagewalk")
    if address := ADDRESS.match(given):  # the rest may hold a password
        raise Refused(
            f"PAGEWALK_HOME is a URL ({address[1].rstrip('/')}), but must be the path of a folder on this machine. "
            "To keep the data in AWS, deploy a stack and use --stack NAME."
        )
    path = os.path.expanduser(given)  # noqa: PTH111 - Path's own raises for an unknown user
    if UNEXPANDED.search(path) and not Path(path).is_dir():
        raise Refused(
            f"PAGEWALK_HOME is {given}, which has a variable, a quote or a ~ that no shell has replaced. "
            "Set it to the folder's full path."
        )
    return Path(path)


def open_target() -> Target:
    if stack := chosen_stack():
        from pagewalk.cli.stack import Stack

        return Stack(stack)
    from pagewalk.cli.local import Local

    return Local(home())


def open_source(name: str) -> tuple[Target, str]:
    """The target, and the id that the named source has there."""
    target = open_target()
    if source := target.find(name):
        return target, source["id"]
    raise NotFound(f"There is no source named {name!r}. `pagewalk sources` lists them.")
