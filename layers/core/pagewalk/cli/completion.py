"""Shell completion. Source names come from the local folder, which is never made for that."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click
from click.shell_completion import BashComplete, CompletionItem, add_completion_class, get_completion_class

from pagewalk.cli.output import show
from pagewalk.targets.home import home

SPECIAL = re.compile(r"[^\w@%+=:,./-]")  # to a shell
SPECIAL_IN_QUOTES = re.compile(r"""["'$`\\!*?[]""")


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete commands, options, sources and files.

    \b
    bash, in ~/.bashrc:   eval "$(pagewalk completion bash)"
    zsh, in ~/.zshrc:     eval "$(pagewalk completion zsh)"
    fish, in config.fish: pagewalk completion fish | source
    """
    script = get_completion_class(shell)
    assert script
    show(script(context.find_root().command, {}, "pagewalk", "_PAGEWALK_COMPLETE").source())


def attach(command: click.Command) -> click.Command:
    """Goes by the names and types of its parameters."""
    for parameter in command.params:
        if complete := _completer(parameter):
            parameter.shell_complete = complete  # type: ignore[method-assign, assignment]
    return command


def _completer(parameter: click.Parameter) -> Callable[[click.Context, str], list[CompletionItem]] | None:
    if parameter.name == ("only" if isinstance(parameter, click.Option) else "name"):
        return source_names
    if parameter.name == "file_or_name":
        return files_or_source_names
    return file_names if parameter.type.name == Path.__name__ else None


def source_names(context: click.Context, typed: str) -> list[CompletionItem]:
    """None for a stack, which would take a call to AWS."""
    names = [] if context.meta.get("stack") else _local_names()
    return [CompletionItem(name) for name in names if name.startswith(typed) and name.isprintable()]


def file_names(_: click.Context, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def files_or_source_names(context: click.Context, typed: str) -> list[CompletionItem]:
    """Bash lists files only if nothing else matches, so those beside a source's name are listed here."""
    if not (names := source_names(context, typed)):
        return file_names(context, typed)
    found = [file.name + "/" * file.is_dir() for file in Path().iterdir() if file.name.startswith(typed)]
    visible = [name for name in found if name.isprintable() and (typed or not name.startswith("."))]
    return names + [CompletionItem(name) for name in sorted(visible)]


def _local_names() -> list[str]:
    from pagewalk.backends.local.table import SqliteTable
    from pagewalk.sources.registry import NAMES

    with suppress(Exception):  # a message would land in the middle of the line; the command itself will give it
        if (file := home() / "table.sqlite").is_file():
            return [item.key for item in SqliteTable(file).list(NAMES)]
    return []


@add_completion_class
class QuotingBash(BashComplete):
    """Click's script has bash insert a value as it is, where a space would split it and a $ would act."""

    def format_completion(self, item: CompletionItem) -> str:
        words, place = os.environ["COMP_WORDS"].split("\n"), int(os.environ["COMP_CWORD"])
        in_quotes = "".join(words[place : place + 1]).startswith(("'", '"'))
        if item.type != "plain":
            return super().format_completion(item)
        if in_quotes:
            return "" if SPECIAL_IN_QUOTES.search(item.value) else super().format_completion(item)
        escaped = SPECIAL.sub(r"\\\g<0>", item.value)
        return "plain," + escaped.replace("\\", "\\\\")  # the script's `read` takes one layer off
