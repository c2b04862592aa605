"""Commands that check, list, move and delete sources."""

import json
from pathlib import Path

import click

from pagewalk.cli import files, reports
from pagewalk.cli.output import say, show, show_json, show_table
from pagewalk.cli.target import json_option, open_source, open_target
from pagewalk.service.shown import count
from pagewalk.targets import Json, reading


@click.command()
@click.argument("file", type=Path)
@files.secrets_option
def check(file: Path, secrets: Path | None) -> None:
    """Validate a manifest, a source, a project or a provisioning file, with no call.

    Exits with 2 if it is refused. Missing secrets are only listed, unless --secrets is given.
    """
    from pagewalk.manifest.checks import warnings
    from pagewalk.sources.loading import check_secrets
    from pagewalk.targets import choosing
    from pagewalk.targets.secrets import from_environment, from_file

    entries = choosing.in_file(file).entries(say)
    sources = [entry.source for entry in entries]
    given, environment = from_file(sources, reading.read_secrets(secrets)), from_environment(sources)
    for source, entry in zip(sources, entries, strict=True):
        needed = source.needed_secrets()
        known = {*entry.secrets, *given.to(source, needed)}
        known.update(environment.to(source, needed - known))
        if secrets and not source.secrets_arn:
            check_secrets(source, {*known, *given.unused()})
        for warning in warnings(source.manifest):
            say(f"Warning: {source.name}: {warning}")
        missing = "" if source.secrets_arn else ", ".join(sorted(needed - known))
        show(f"{source.name} is valid." + (f" It needs these secrets: {missing}." if missing else ""))


@click.command("import")
@click.argument("file", type=Path)
@files.secrets_option
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@json_option
def import_file(file: Path, secrets: Path | None, dry_run: bool, as_json: bool) -> None:
    """Create or update the sources of a project or a provisioning file.

    Sources are matched by name. One bad entry refuses the whole file, with exit code 2. A source that lacks a secret
    is saved, and makes no call until it is given.
    """
    from pagewalk.targets import choosing
    from pagewalk.targets.secrets import Giving

    entries, target = choosing.Settings(reading.read_settings(file)).entries(say), open_target()
    entries = Giving(target, reading.read_secrets(secrets), say).to(entries)
    imported = target.import_sources([choosing.as_sent(entry) for entry in entries], dry_run)
    if as_json:
        show_json(imported)
    else:
        show("\n".join(_outcome(each, dry_run) for each in imported) or "The file holds no sources.")
    if any((target.unstored_secrets or {}).values()):
        say("Note: a PAGEWALK_SECRET_ variable is never stored here. It serves `run`; a schedule needs --secrets.")


def _outcome(imported: Json, dry_run: bool) -> str:
    from pagewalk.targets.choosing import changed_keys

    would = "would be " if dry_run and imported["outcome"] != "unchanged" else ""
    changed, missing = changed_keys(imported), ", ".join(imported["missingSecrets"])
    line = f"{imported['name']}: {would}{imported['outcome']}"
    return line + (f" ({changed})" if changed else "") + (f"; waits for the secrets: {missing}" if missing else "")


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
    waits = status["missingSecrets"] and f"none; secrets not stored: {', '.join(status['missingSecrets'])}"
    return [
        source["name"],
        f"{status['records']:,}",
        f"{latest['started']} {reports.verdict(latest)}" if latest else "never",
        (waits or status["nextRun"] or "") if source["enabled"] else "paused",
        _standing(status["destinations"]),
    ]


def _standing(destinations: list[Json]) -> str:
    if behind := sum(each["status"] != "current" for each in destinations):
        return f"{count(behind, 'destination')} behind"
    if rejected := sum(each["rejected"] for each in destinations):
        return f"{count(rejected, 'row')} rejected"
    return "current" if destinations else ""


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
