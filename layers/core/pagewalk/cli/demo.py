"""`pagewalk demo`."""

import json
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import click

from pagewalk.cli import reports
from pagewalk.cli.output import say, show, show_rows
from pagewalk.cli.target import chosen_stack
from pagewalk.errors import PagewalkError, Refused
from pagewalk.targets import Target

MANIFEST = """{
  "name": "jobs",
  "request": {"url": "URL?page={page}"},
  "paging": {"mode": "page", "size": 50, "totalPath": "count"},
  "budget": {"callsPerDay": 250},
  "records": "results",
  "id": "id",
  "fields": [
    {"name": "title", "type": "TEXT", "mandatory": true},
    {"name": "city", "path": "location.city", "facet": true},
    {"name": "salary", "type": "INT"},
    {"name": "posted", "type": "DATE"}
  ]
}"""


@click.command()
@click.option("--serve", is_flag=True, help="Only serve the sample API, until Ctrl-C.")
@click.option("--port", type=click.IntRange(0, 65535), help="With --serve. Default 8481; 0 takes a free one.")
@click.option("--day", type=click.IntRange(1, 365), help="With --serve. Default 1; each day changes a few jobs.")
def demo(serve: bool, port: int | None, day: int | None) -> None:
    """Harvest a sample API twice, or serve it for you to try. It uses loopback, and leaves nothing behind."""
    from pagewalk.cli import sample
    from pagewalk.targets.local import Local

    if chosen_stack():
        raise Refused("The demo runs on this machine only. Leave out --stack.")
    if not serve and (port, day) != (None, None):
        raise Refused("--port and --day need --serve.")
    jobs = sample.board(day or 1)
    if serve:
        with suppress(KeyboardInterrupt), sample.serving(jobs, 8481 if port is None else port) as url:
            say(f"Serving {len(jobs)} jobs at {url} until Ctrl-C.\nIn another terminal, try: pagewalk init {url}")
            while True:
                time.sleep(60)
        return
    with TemporaryDirectory(ignore_cleanup_errors=True) as home, sample.serving(jobs) as url:
        target, manifest = Local(Path(home)), MANIFEST.replace("URL", url)
        show(f"A sample job board serves {len(jobs)} jobs. This manifest describes it:\n\n{manifest}")
        source_id = target.save(json.loads(manifest))

        _run(target, source_id, "$ pagewalk run jobs.json")
        show("\n$ pagewalk records jobs")
        page = target.page(source_id, 5)
        names = ["_id", *(column["name"] for column in page["columns"])]
        show_rows(names, page["records"])

        jobs[:] = sample.board(2)
        show("\nNow the board raises one salary, takes one job down and posts two more.")
        _run(target, source_id, "$ pagewalk run jobs")
        show("\n$ pagewalk changes jobs")
        show_rows(["op", *names], [{"op": each["op"], **each["record"]} for each in target.changes(source_id, None)])
    show("\nTo try this API yourself: pagewalk demo --serve\nTo draft a manifest for your own: pagewalk init URL")


def _run(target: Target, source_id: str, command: str) -> None:
    from pagewalk.sources.run_state import RunOptions

    show(f"\n{command}")
    report = target.run(source_id, RunOptions(), lambda going: None, Event())
    show(reports.summary(report))
    if report["status"] != "complete":
        raise PagewalkError("The demo's run did not complete.")
