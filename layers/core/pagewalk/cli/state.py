"""The command that shows where a source's walks stand, and sets its offset."""

import click

from pagewalk.cli.output import say, show, show_json, show_table
from pagewalk.cli.target import json_option, open_source
from pagewalk.service.shown import count
from pagewalk.targets import Json


@click.command()
@click.argument("name")
@click.option("--offset", metavar="INSTANT", help="Set it, in ISO 8601. The next walk asks for changes from then on.")
@json_option
def state(name: str, offset: str | None, as_json: bool) -> None:
    """Show a source's offset, unfinished walk and last full walk."""
    target, source_id = open_source(name)
    found = target.state(source_id) if offset is None else target.set_offset(source_id, offset)
    if as_json:
        show_json(found)
    else:
        _show(found)
    if offset is None:
        return
    if found["nextFull"]:
        say("Note: a full walk is due, and comes first. It starts at changes.initial, whatever the offset.")
    elif not found["lastFull"]:
        say("Note: without a full walk, records last changed before the offset may be missing. `run --full` gets them.")


def _show(found: Json) -> None:
    items = found["items"]
    lines = {
        "Offset": _offset(found),
        "Unfinished walk": _unfinished(found["unfinished"]),
        "Last full walk": found["lastFull"] or "none",
        "Next walk": _next(found),
    }
    if items:
        lines["Next walk"] = f"full for {items['nextFull']:,} of {count(items['total'], 'item')}"
        lines["Items"] = f"{items['withOffset']:,} with an offset, {items['unfinished']:,} with an unfinished walk"
    if found["run"]:
        lines["Running"] = f"{found['run']}, which is not counted here until it ends"
    for label, text in lines.items():
        show(f"{label + ':':17}{text}")
    if items and (listed := items["furthestBehind"]):
        show(f"\nThe times above are the earliest of any item. The {count(len(listed), 'item')} furthest behind:")
        rows = (
            (each["item"], _offset(each), each["lastFull"] or "none", _next(each), _unfinished(each["unfinished"]))
            for each in listed
        )
        show_table(["item", "offset", "last full walk", "next walk", "unfinished walk"], rows)


def _offset(standing: Json) -> str:
    return "a sync token" if standing["syncToken"] else standing["offset"] or "none"


def _next(standing: Json) -> str:
    return "full" if standing["nextFull"] else "changes only"


def _unfinished(walk: Json | None) -> str:
    if not walk:
        return "none"
    done = "" if walk["progress"] is None else f", {int(walk['progress'] * 100)}% of the range"
    return f"begun {walk['started']}, {count(walk['fetched'], 'record')}{done}, stopped by {walk['reason']}"
