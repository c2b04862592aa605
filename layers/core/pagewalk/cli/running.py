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
from pagewalk.cli.target import chosen_stack, json_option, open_source, open_target
from pagewalk.cli.verbose import verbose_option
from pagewalk.errors import Refused
from pagewalk.service.shown import count
from pagewalk.targets import Target, reading


@click.command()
@click.argument("file_or_name", metavar="FILE|NAME")
@files.secrets_option
@click.option("--only", metavar="NAME", multiple=True, help="Save and run only this source of FILE. Repeatable.")
@click.option("--force", is_flag=True, help="Carry out held removals, and publish even if a field is no longer found.")
@click.option(
    "--force-held", metavar="RUN", help="Remove only the rows that this run, which must be the last, left held."
)
@click.option(
    "--full", is_flag=True, help="Make a full walk of every item, whatever `changes` or `onlyChanged` would skip."
)
@click.option("--require-delivery", is_flag=True, help="Exit with 1 if a destination failed or rejected a row.")
@verbose_option
@json_option
def run(
    file_or_name: str,
    secrets: Path | None,
    only: tuple[str, ...],
    force: bool,
    force_held: str | None,
    full: bool,
    require_delivery: bool,
    as_json: bool,
) -> None:
    """Save the sources in FILE, and run them.

    FILE is a manifest, a source, a project or a data-fair config. Ctrl-C cancels the run and publishes what was
    fetched. Exits with 0 if complete, 3 if partial, 1 if failed or already running, 2 if refused.
    """
    from pagewalk.sources.run_state import RunOptions
    from pagewalk.targets import choosing, running
    from pagewalk.targets.secrets import Giving

    if require_delivery and chosen_stack():
        raise Refused("A stack delivers after the run has ended. Leave out --require-delivery, and watch its alarms.")
    what, options = choosing.named(file_or_name), RunOptions(force, force_held, full)
    several = not isinstance(what, str) and what.has_several
    if several and force_held and len(only) != 1:
        raise Refused("--force-held names a run of one source. Pick that one with --only NAME.")
    target = open_target()
    saved = running.save(Giving(target, reading.read_secrets(secrets), say), what, only)
    if not isinstance(what, str):
        for name in (each.source.name for each in saved if each.source.manifest.file):
            say(f"Saved {name}. Feed it with: {shlex.join(['pagewalk', 'upload', name])} FILE")
        saved = [each for each in saved if not each.source.manifest.file]
    if not (several or saved):
        return
    ended = []
    with _interruption() as stop, reports.progress() as watch:
        if several:
            for report in running.run_in_turn(target, saved, options, watch, stop):
                say(reports.summary(report) + "\n")
                ended.append(report)
        else:
            ended.append(target.run(saved[0].id, options, watch, stop))
    say(reports.tally(ended) if several else reports.summary(ended[0]))
    if as_json:
        show_json(ended if several else ended[0])
    sys.exit(reports.exit_code(ended, require_delivery))


def open_with_secrets(name: str) -> tuple[Target, str]:
    """For a command that delivers, which may take a destination's secret from the environment."""
    from pagewalk.targets import running
    from pagewalk.targets.secrets import Giving

    target, _ = open_source(name)
    return target, running.save(Giving(target, {}, say), name)[0].id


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

    target, source_id = open_with_secrets(name)
    report = target.upload(source_id, file.name, reading.read(file, MAX_FILE))
    if as_json:
        show_json(report)
    else:
        show(reports.summary(report, f"Read {count(report['fetched'], 'record')}"))
    sys.exit(reports.exit_code([report]))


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
    """Send the whole dataset to the destinations again.

    On the local folder, exits with 1 if one failed or rejected a row. A stack sends after the command has ended.
    """
    target, source_id = open_with_secrets(name)
    result = {"destinations": target.resync(source_id)}
    say("\n".join(map(reports.destination, result["destinations"])))
    if as_json:
        show_json(result)
    if not chosen_stack() and reports.is_undelivered(result):
        sys.exit(1)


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
    elif not found:
        say(f"{name} has not run yet.")
    elif sys.stdout.isatty():  # a table would be too wide, and would break the ids that are there to be copied
        show("\n".join(map(reports.entry, found)))
    else:
        rows = ([each["run"], reports.verdict(each), *(each[key] for key in counts), each["message"]] for each in found)
        show_table(["run", "verdict", *counts, "why"], rows)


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
