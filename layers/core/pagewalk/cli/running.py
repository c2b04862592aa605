"""Commands that start, stop and report on runs."""

import os
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import click

from pagewalk.cli import files, reports
from pagewalk.cli.output import say, show, show_json, show_table
from pagewalk.cli.target import json_option, open_source, open_target


@click.command()
@click.argument("file_or_name", metavar="FILE|NAME")
@files.secrets_option
@click.option("--force", is_flag=True, help="Carry out held removals, and publish even if a field is no longer found.")
@click.option(
    "--force-held", metavar="RUN", help="Remove only the rows that this run, which must be the last, left held."
)
@click.option(
    "--full", is_flag=True, help="Make a full walk of every item, whatever `changes` or `onlyChanged` would skip."
)
@json_option
def run(
    file_or_name: str, secrets: Path | None, force: bool, force_held: str | None, full: bool, as_json: bool
) -> None:
    """Save the source in FILE, and run it.

    FILE is a manifest, a source or a data-fair config. Ctrl-C cancels the run and publishes what was fetched.
    Exits with 0 if complete, 3 if partial, 1 if failed or already running, 2 if refused.
    """
    from pagewalk.sources.loading import read_source
    from pagewalk.sources.run_state import RunOptions

    target = open_target()
    source = files.source_for(target, file_or_name, secrets)
    source_id = target.save(source) if files.is_file(file_or_name) or secrets else source["id"]
    if files.is_file(file_or_name) and read_source(source).source.manifest.file:
        say(f"Saved {source['name']}. Feed it with: {shlex.join(['pagewalk', 'upload', source['name']])} FILE")
        return
    with _interruption() as stop, reports.progress() as watch:
        report = target.run(source_id, RunOptions(force, force_held, full), watch, stop)
    say(reports.summary(report))
    if as_json:
        show_json(report)
    sys.exit(reports.EXIT_CODES[report["status"]])


@contextmanager
def _interruption() -> Iterator[Event]:
    """The first Ctrl-C sets the event; the second ends the process, which the next run recovers from."""
    stop = Event()

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        stop.set()
        # Not through sys.stderr, which the interrupted code may be writing to.
        os.write(2, b"\nCancelling, and publishing what was fetched. Press Ctrl-C again to quit at once.\n")

    usual = signal.signal(signal.SIGINT, interrupt)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, usual)


@click.command()
@click.argument("name")
@click.argument("file", type=Path)
@json_option
def upload(name: str, file: Path, as_json: bool) -> None:
    """Feed a JSON or JSON Lines file, gzipped or not, to a file source.

    A file of the same name as an earlier one replaces that one's rows. Exits with 2 if the file is refused.
    """
    from pagewalk.run.upload import MAX_FILE

    target, source_id = open_source(name)
    report = target.upload(source_id, file.name, files.read(file, MAX_FILE))
    if as_json:
        show_json(report)
    else:
        show(reports.summary(report))
    sys.exit(reports.EXIT_CODES[report["status"]])


@click.command()
@click.argument("name")
@json_option
def cancel(name: str, as_json: bool) -> None:
    """Stop a source's run. What it fetched is published."""
    target, source_id = open_source(name)
    cancelled = target.cancel(source_id)
    say(f"The run of {name} is cancelled." if cancelled else f"{name} is not running.")
    if as_json:
        show_json({"cancelled": cancelled})


@click.command()
@click.argument("name")
@json_option
def resync(name: str, as_json: bool) -> None:
    """Send the whole dataset to the destinations again."""
    target, source_id = open_source(name)
    destinations = target.resync(source_id)
    say("\n".join(map(reports.destination, destinations)))
    if as_json:
        show_json({"destinations": destinations})


@click.command()
@click.argument("name")
@click.option("--limit", type=click.IntRange(1, 1000), default=50, show_default=True, help="How many.")
@json_option
def runs(name: str, limit: int, as_json: bool) -> None:
    """List a source's runs, newest first."""
    target, source_id = open_source(name)
    found = target.runs(source_id, limit)
    counts = ["calls", "added", "updated", "removed", "records"]
    if as_json:
        show_json(found)
    elif found:
        rows = ([each["run"], reports.verdict(each), *(each[key] for key in counts), each["message"]] for each in found)
        show_table(["run", "verdict", *counts, "why"], rows)
    else:
        say(f"{name} has not run yet.")


@click.command()
@click.argument("name")
@json_option
def budget(name: str, as_json: bool) -> None:
    """Show the calls used and left in each window."""
    target, source_id = open_source(name)
    usage = target.budget(source_id)
    if as_json:
        show_json(usage)
        return
    headings = ["window", "used", "limit", "left", "renews"]
    if usage["windows"]:
        show_table(headings, ([window[key] for key in headings] for window in usage["windows"]))
    else:
        say(f"{name} has no budget that spans runs, so its calls are not counted.")
    for key in ("maxCallsPerRun", "callsPerMinute", "key"):
        if usage[key]:
            show(f"{key}: {usage[key]}")
