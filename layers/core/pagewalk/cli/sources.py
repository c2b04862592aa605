"""Commands that check, list, move and delete sources."""

import json
from pathlib import Path

import click

from pagewalk.cli import files, reports
from pagewalk.cli.output import say, show, show_json, show_table
from pagewalk.cli.target import json_option, open_source, open_target
from pagewalk.service.shown import count
from pagewalk.targets import Json


@click.command()
@click.argument("file", type=Path)
@files.secrets_option
def check(file: Path, secrets: Path | None) -> None:
    """Validate a manifest, a source or a provisioning file, with no call.

    Exits with 2 if it is refused. Missing secrets are only listed, unless --secrets is given.
    """
    from pagewalk.manifest.checks import warnings
    from pagewalk.service import parents, provisioning
    from pagewalk.sources.loading import check_secrets, read_source, read_sources

    value = files.read_json(file, provisioning.MAX_BYTES)
    entries = read_sources(value) if isinstance(value, list) else [read_source(value, file.stem)]
    by_name = {unsaved.source.name: unsaved.source for unsaved in entries}
    parents.parents_first(list(by_name), by_name.get)
    given = files.read_secrets(secrets)
    for unsaved in entries:
        source, known = unsaved.source, {*unsaved.secrets, *given}
        if secrets and not source.secrets_arn:
            check_secrets(source, known)
        for warning in (*unsaved.notes, *warnings(source.manifest)):
            say(f"Warning: {source.name}: {warning}")
        missing = "" if source.secrets_arn else ", ".join(sorted(source.needed_secrets() - known))
        show(f"{source.name} is valid." + (f" It needs these secrets: {missing}." if missing else ""))


@click.command("import")
@click.argument("file", type=Path)
@json_option
def import_file(file: Path, as_json: bool) -> None:
    """Create or update the sources of a provisioning file.

    Sources are matched by name. One bad entry refuses the whole file, with exit code 2.
    """
    from pagewalk.service.provisioning import MAX_BYTES

    data = files.read(file, MAX_BYTES)
    imported = open_target().import_file(data)
    if as_json:
        show_json(imported)
    else:
        show("\n".join(f"{each['name']}: {each['outcome']}" for each in imported) or "The file holds no sources.")


@click.command()
def export() -> None:
    """Print every source as a provisioning file, without secrets."""
    from pagewalk.service.provisioning import export_warning

    exported = open_target().export()
    show(json.dumps(exported, ensure_ascii=False, indent=2))
    if warning := export_warning(exported):
        say(f"Warning: {warning}")


@click.command("sources")
@json_option
def list_sources(as_json: bool) -> None:
    """List the sources, with how each stands."""
    found = open_target().sources()
    if as_json:
        show_json(found)
    elif found:
        show_table(["name", "records", "last run", "next run", "destinations"], map(_row, found))
    else:
        say("There are no sources yet. `pagewalk init URL` drafts one, and `pagewalk run FILE` saves and runs it.")
    for source in found:
        if source["status"]["error"]:
            say(f"Error: {source['status']['error']}")


def _row(source: Json) -> list[str]:
    status = source["status"]
    if status["error"]:
        return [source["name"], "", "cannot be read", "", ""]
    latest = status["run"] or status["lastRun"]
    behind = sum(each["status"] != "current" for each in status["destinations"])
    return [
        source["name"],
        f"{status['records']:,}",
        f"{latest['started']} {reports.verdict(latest)}" if latest else "never",
        (status["nextRun"] or "") if source["enabled"] else "paused",
        f"{count(behind, 'destination')} behind" if behind else "current" if status["destinations"] else "",
    ]


@click.command()
@click.argument("name")
@json_option
def delete(name: str, as_json: bool) -> None:
    """Delete a source, with its secrets and its dataset."""
    target, source_id = open_source(name)
    target.delete(source_id)
    say(f"Deleted {name}.")
    if as_json:
        show_json({"deleted": name})
