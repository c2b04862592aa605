"""Commands that read a dataset."""

import codecs
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import click
import orjson

from pagewalk.cli import files
from pagewalk.cli.output import safe, say, show, show_rows
from pagewalk.cli.target import open_source
from pagewalk.errors import NotFound, Refused
from pagewalk.service.shown import count
from pagewalk.targets import Target

FORMATS = ("jsonl", "csv", "parquet")
TABLE_ROWS = 20


def output_options(command: Callable[..., None]) -> Callable[..., None]:
    formats = click.Choice(FORMATS, case_sensitive=False)
    for option in (
        click.option("--exact", is_flag=True, help="In CSV, put no ' before text that looks like a formula."),
        click.option("--output", "-o", type=Path, metavar="FILE", help="Write to this file."),
        click.option("--format", type=formats, help="Default: by FILE's ending, or jsonl."),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("name")
@click.option("--as-of", metavar="RUN", help="As this run left it, or at this time. `pagewalk runs` lists the ids.")
@output_options
def records(name: str, as_of: str | None, format: str | None, output: Path | None, exact: bool) -> None:
    """Print a dataset: JSON Lines when piped, a table on a terminal."""
    target, source_id = open_source(name)
    if not (format := choose_format(format, output)):
        show_first(target, source_id, TABLE_ROWS, as_of)
        return
    with noting_marks() as on_mark:
        chunks = target.download(source_id, format, exact, on_mark, as_of)
        if chunks is None:
            # No lines is a fair answer in JSON Lines and CSV, but it is not Parquet, nor worth an earlier export.
            if format == "parquet" or (output and output.is_file()):
                raise NotFound(f"{name} has published nothing yet.")
            say(f"{name} has published nothing yet.")
        write(chunks or (), output)


def choose_format(format: str | None, output: Path | None) -> str | None:
    """None for a table on the terminal."""
    if sys.stdout.isatty() and not output:
        if format == "parquet":
            raise Refused("Parquet is not text. Add --output FILE.")
        return format
    ending = output.suffix[1:].lower() if output else ""
    if not format and ending not in (*FORMATS, ""):  # jobs.json is more likely a manifest than a place for JSON Lines
        raise Refused(f"Expected {output} to end in .jsonl, .csv or .parquet. For another ending, add --format.")
    return format or ending or "jsonl"


@contextmanager
def noting_marks() -> Iterator[Callable[[], object]]:
    marked = Event()
    yield marked.set
    if marked.is_set():
        say("Note: cells that a spreadsheet would run as formulas have a ' before them. For a program, add --exact.")


def write(chunks: Iterable[bytes], output: Path | None) -> None:
    if output:
        files.write(output, chunks)
    else:
        _print(chunks)


def show_first(target: Target, source_id: str, limit: int, as_of: str | None = None) -> None:
    page = target.page(source_id, limit, as_of)
    if page["records"]:
        show_rows(["_id", *(column["name"] for column in page["columns"])], page["records"])
    shown = f"The first {len(page['records'])} of " if page["next"] else ""
    say(f"{shown}{count(page['total'], 'record')}.")


@click.command()
@click.argument("name")
@click.option("--since", metavar="RUN", help="All changes after this run. `pagewalk runs` lists the ids.")
def changes(name: str, since: str | None) -> None:
    """Print what the last run changed, as JSON Lines."""
    target, source_id = open_source(name)
    _print(orjson.dumps(change) + b"\n" for change in target.changes(source_id, since))


@click.command()
@click.argument("name")
def table(name: str) -> None:
    """Print the address of a dataset's current Iceberg metadata file."""
    target, source_id = open_source(name)
    show(target.table(source_id))


def _print(chunks: Iterable[bytes]) -> None:
    if sys.stdout.isatty():
        sys.stdout.writelines(safe(text.replace("\r\n", "\n")) for text in codecs.iterdecode(chunks, "utf-8"))
    else:
        sys.stdout.buffer.writelines(chunks)
