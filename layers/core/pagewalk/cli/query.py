"""The command that runs SQL over the datasets."""

import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pagewalk.cli import data
from pagewalk.cli.output import say, show_rows
from pagewalk.cli.target import open_target
from pagewalk.errors import Refused
from pagewalk.service.shown import count

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation


@click.command()
@click.argument("text", metavar="QUERY")
@click.option("--as-of", metavar="RUN", help="Read each dataset as it stood when this run finished, or at this time.")
@data.output_options
def sql(text: str, as_of: str | None, format: str | None, output: Path | None, exact: bool) -> None:
    """Query the datasets with DuckDB's SQL.

    Each dataset is a table with its source's name. A QUERY of - is read from standard input.
    """
    from concurrent.futures import ThreadPoolExecutor

    from pagewalk.targets.query import bind, explained

    format = data.choose_format(format, output)
    db, result = bind(open_target(), _read_input() if text == "-" else text, as_of)
    # In a thread, because the one that runs a long query may not notice Ctrl-C until it is over.
    with explained(), ThreadPoolExecutor(1) as pool:
        work = pool.submit(_write, db, result, format, output, exact) if format else pool.submit(_show, db, result)
        try:
            work.result()
        finally:
            db.interrupt()


def _write(db: "DuckDBPyConnection", result: "DuckDBPyRelation", format: str, output: Path | None, exact: bool) -> None:
    from pagewalk.exports import results

    with data.noting_marks() as on_mark:
        data.write(results.stream(db, result, format, exact, on_mark), output)


def _show(db: "DuckDBPyConnection", result: "DuckDBPyRelation") -> None:
    from pagewalk.exports import results

    rows = list(islice(results.texts(db, result), data.TABLE_ROWS + 1))
    show_rows(results.names(result), rows[: data.TABLE_ROWS])
    if len(rows) > data.TABLE_ROWS:
        say(f"The first {data.TABLE_ROWS} rows. For all of them, add --format or --output.")
    else:
        say(f"{count(len(rows), 'row')}.")


def _read_input() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refused("The query on standard input is not UTF-8.") from None
