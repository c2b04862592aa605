"""A run in words, while it goes on and when it is over."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pagewalk.cli.output import cell, say
from pagewalk.service.shown import count, some
from pagewalk.targets import Json, Watch

EXIT_CODES = {"failed": 1, "partial": 3, "complete": 0}  # the worst first


def is_undelivered(result: Json) -> bool:
    """Whether one of its `destinations` failed or rejected a row."""
    return any(each["error"] for each in result["destinations"])


def exit_code(reports: Sequence[Json], require_delivery: bool = False) -> int:
    statuses = {report["status"] for report in reports}
    if require_delivery and any(map(is_undelivered, reports)):
        statuses.add("failed")
    return next((code for status, code in EXIT_CODES.items() if status in statuses), 0)


def tally(reports: Sequence[Json]) -> str:
    """The last line for several runs."""
    names = {status: [each["source"] for each in reports if each["status"] == status] for status in EXIT_CODES}
    names["not delivered"] = [each["source"] for each in reports if is_undelivered(each)]
    parts = [f"{len(names.pop('complete')):,} of {count(len(reports), 'source')} complete"]
    return "; ".join(parts + [f"{status}: {some(found, 10)}" for status, found in names.items() if found]) + "."


def summary(report: Json, done: str | None = None) -> str:
    """`done` says what a run did in place of fetching."""
    done = done or f"Fetched {count(report['fetched'], 'record')} in {count(report['calls'], 'call')}"
    changes = ", ".join(f"{report[kind]:,} {kind}" for kind in ("added", "updated", "unchanged", "removed"))
    lines = [f"Warning: {warning}" for warning in report["warnings"]]
    if report["run"]:  # a source of a project may have been skipped
        lines.append(f"{done}: {changes}. The dataset has {count(report['records'], 'record')}.")
    lines.extend(map(destination, report["destinations"]))
    return "\n".join([*lines, f"{report['source']}: {verdict(report)}. {report['message']}"])


def entry(report: Json) -> str:
    """A run in a list."""
    changes = ", ".join(f"{report[kind]:,} {kind}" for kind in ("added", "updated", "removed"))
    return (
        f"{report['run']}  {verdict(report)}. {cell(report['message'])}\n"
        f"  {count(report['calls'], 'call')}: {changes}; {count(report['records'], 'record')}."
    )


def verdict(report: Json) -> str:
    return str(report["status"]) if report["reason"] in (None, "end") else f"{report['status']} ({report['reason']})"


def destination(delivery: Json) -> str:
    standing = f"{count(delivery['behind'], 'version')} behind" if delivery["behind"] else delivery["status"]
    notes = [delivery["error"], *delivery["warnings"]]
    return "\n  ".join([f"Destination {delivery['destination']}: {standing}.", *filter(None, notes)])


@contextmanager
def progress() -> Iterator[Watch]:
    """A progress bar on a terminal. Elsewhere only the long waits are told."""
    if not sys.stderr.isatty():
        told: set[str] = set()

        def tell(report: Json) -> None:
            if report["status"] == "parked" and report["message"] not in told:
                told.add(report["message"])
                say(report["message"])

        yield tell
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        bar.console.show_cursor()  # a second Ctrl-C leaves no time to bring it back
        task = bar.add_task("Starting", total=None)

        def watch(report: Json) -> None:
            going = f"{report['source']}: {count(report['fetched'], 'record')}, {count(report['calls'], 'call')}"
            text = cell(f"{going}. {report['message']}" if report["message"] else going)
            if (share := report["progress"]) is None:
                bar.update(task, description=text, completed=report["fetched"], total=report["total"] or None)
            else:
                bar.update(task, description=f"{int(share * 100)}% of the range of {text}", completed=share, total=1)

        yield watch
