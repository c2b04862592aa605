"""Commands that help to write a manifest."""

import itertools
import json
import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from pagewalk.backends import disk
from pagewalk.cli import files
from pagewalk.cli.output import safe, say, show, show_json, show_rows
from pagewalk.cli.target import json_option, open_target
from pagewalk.cli.verbose import verbose_option
from pagewalk.errors import Refused
from pagewalk.service.shown import count
from pagewalk.targets import Json, Target, reading

PREVIEW_ROWS = 10


@click.command()
@click.argument("url")
@click.option("--name", help="The source's name. Default: taken from the URL.")
@click.option("--output", "-o", type=Path, metavar="FILE", help="Write the manifest here. Default: NAME.json.")
@click.option("--read-only", is_flag=True, help="Confirm that the request only reads, if it is a POST.")
@verbose_option
def init(url: str, name: str | None, output: Path | None, read_only: bool) -> None:
    """Draft a manifest from a URL or a curl command.

    Quote the curl command, or give - to paste it on standard input. Makes a few calls, then writes NAME.json, and
    NAME.secrets.json if the request has credentials. It prints the manifest too.
    """
    from pagewalk.draft.curl import with_certificates
    from pagewalk.sources.loading import read_source

    if output:
        _refuse_if_taken(output)
    text = sys.stdin.buffer.read(reading.MAX_BYTES).decode("utf-8-sig", "replace") if url == "-" else url
    text = with_certificates(text, _read_pem)
    target = open_target()
    drafted = target.draft(text, read_only)
    if drafted["needsConfirmation"] and _confirm(drafted["manifest"]["request"]["url"]):
        drafted = target.draft(text, True)
    manifest = drafted["manifest"]
    if name:
        manifest["name"] = name
        if not drafted["needsConfirmation"]:
            read_source(manifest)
    else:
        manifest["name"] = _free_name(target, manifest["name"])
    path = output or next(path for path in map(_path_for, _numbered(manifest["name"])) if _is_free(path))
    command = ["pagewalk", "run", str(path)]
    if drafted["secrets"]:
        _create(_secrets_path(path), drafted["secrets"], 0o600)
        command += ["--secrets", str(_secrets_path(path))]
    _create(path, manifest, 0o666)
    for note in drafted["notes"]:
        say(f"Note: {note}")
    show_json(manifest)
    if drafted["needsConfirmation"]:
        raise Refused(f"The POST was not sent, so {path} is only a start. If it only reads, add --read-only.")
    if target.find(manifest["name"]):
        say(f"Note: a source named {manifest['name']!r} exists. Running this file replaces it and its rows.")
    say(f"Wrote {path}. Read it, then: {shlex.join(command)}")


def _read_pem(name: str) -> str:
    if "\0" in name:
        raise Refused("A certificate's file name has a null character in it. Check the command's quotes.")
    path = Path.home() / name[2:] if name.startswith("~/") else Path(name)  # the quotes kept it from the shell
    return reading.read(path, reading.MAX_BYTES).decode("ascii", "ignore")


def _confirm(url: str) -> bool:
    question = safe(f"This sends POST {url} a few times. Does that POST only read?")
    try:
        return click.confirm(question, err=True)
    except click.Abort:  # nobody is there to answer
        say("")
        return False


def _secrets_path(manifest: Path) -> Path:
    return manifest.with_name(f"{manifest.stem}.secrets.json")


def _refuse_if_taken(path: Path) -> None:
    if os.path.lexists(path):
        raise Refused(f"{path} exists. Name another file with --output.")


def _free_name(target: Target, name: str) -> str:
    """Running a draft under another source's name would sweep that source's rows."""
    return next(each for each in _numbered(name) if _is_free(_path_for(each)) and not target.find(each))


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in itertools.count(2))


def _path_for(name: str) -> Path:
    return Path("".join(c if c.isalnum() or c in "-_" else "-" for c in name) + ".json")


def _is_free(path: Path) -> bool:
    return not (os.path.lexists(path) or os.path.lexists(_secrets_path(path)))


def _create(path: Path, value: Json, mode: int) -> None:
    try:
        with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(json.dumps(value, ensure_ascii=False, indent=2) + "\n")
    except OSError as error:
        if full := disk.named(error, path):
            path.unlink(missing_ok=True)  # half a file would stand in the way of the next try
            raise full from None
        raise Refused(f"Cannot write {path}: {error.strerror}. Name another file with --output.") from None


@click.command()
@click.argument("file_or_name", metavar="FILE|NAME")
@files.secrets_option
@click.option("--only", metavar="NAME", help="The source to try, if FILE holds several.")
@json_option
@verbose_option
def preview(file_or_name: str, secrets: Path | None, only: str | None, as_json: bool) -> None:
    """Fetch two pages, and show what a run would make of them.

    Saves and publishes nothing; the calls count against the budget. Exits with 1 if it finds an error.
    """
    from pagewalk.targets import choosing
    from pagewalk.targets.secrets import Giving

    target = open_target()
    giving = Giving(target, reading.read_secrets(secrets), say)
    result = target.preview(choosing.one(giving, choosing.named(file_or_name), [only] if only else []))
    if as_json:
        show_json(result)
    else:
        _show_preview(result)
    sys.exit(1 if any(finding["level"] == "error" for finding in result["findings"]) else 0)


def _show_preview(result: Json) -> None:
    for page in result["pages"]:
        _show_request(page)
        items = "no list" if page["items"] is None else count(page["items"], "item")
        show(f"  Status {page['status']}, {items}" + (f", {page['token']} token." if page["token"] else "."))
    if failed := result["failedCall"]:
        _show_request(failed)
        show(f"  Status {failed['status']}." if failed["status"] else "  No reply.")
    if result["rows"]:
        show("")
        show_rows(["_id", *(column["name"] for column in result["columns"])], result["rows"][:PREVIEW_ROWS])
        show("")
    fetched, calls = count(result["fetched"], "record"), count(result["calls"], "call")
    show(f"Fetched {fetched} in {calls}; {result['skipped']} skipped.")
    for field, number in result["dropped"].items():
        show(f"Dropped {count(number, 'value')} of {field}.")
    for finding in result["findings"]:
        show(f"{finding['level'].capitalize()}: {finding['message']}")
    if result["estimate"]:
        show(f"Estimate: {result['estimate']['message']}")


def _show_request(request: Json) -> None:
    show(f"{request['method']} {request['url']}")
    for line in [*(f"{name}: {value}" for name, value in request["headers"].items()), request["body"]]:
        if line:
            show(f"  {line}")
