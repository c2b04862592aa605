"""The target and the source that a command's arguments name."""

import click

from pagewalk.targets import Target, id_of, open_place
from pagewalk.targets.home import home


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


def open_target() -> Target:
    return open_place(chosen_stack() or home())


def open_source(name: str) -> tuple[Target, str]:
    """The target, and the id that the named source has there."""
    target = open_target()
    return target, id_of(target, name)
