"""The files that a user names on the command line."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any
from uuid import uuid4

import click

from pagewalk.backends import disk
from pagewalk.cli.output import say
from pagewalk.errors import NotFound, Refused
from pagewalk.targets import Json, Target

MAX_BYTES = 2**20  # of a source, or of its secrets

secrets_option = click.option(
    "--secrets", type=Path, metavar="FILE", help="A JSON object with the values of the {secret:NAME} placeholders."
)


def is_file(name: str) -> bool:
    """A pipe counts, so that a shell's <(...) works."""
    try:
        return Path(name).exists() and not Path(name).is_dir()
    except OSError:  # too long for a path, so it can only be a source's name
        return False


def read(path: Path, limit: int) -> bytes:
    """At most one byte past the limit, which is enough for the reader to refuse it."""
    try:
        with path.open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None


def read_json(path: Path, limit: int = MAX_BYTES) -> Any:
    from pagewalk.expressions.json5 import parse

    return parse(read(path, limit), str(path), limit)


def read_secrets(path: Path | None) -> dict[str, str]:
    from pagewalk.settings import secrets

    return secrets.read_secrets(read_json(path)) if path else {}


def source_for(target: Target, file_or_name: str, secrets_file: Path | None) -> Json:
    """The source that FILE|NAME stands for, with its `id` if it is saved, and the secrets that were given."""
    from pagewalk.sources.loading import read_source

    secrets = {}
    if is_file(file_or_name):
        value = read_json(Path(file_or_name))
        unsaved = read_source(value, Path(file_or_name).stem)
        source, secrets = unsaved.source.model_dump(mode="json", by_alias=True), unsaved.secrets
        for note in unsaved.notes:
            say(f"Note: {note}")
        if stored := target.find(unsaved.source.name):
            if "jsonApiManifest" not in value and "catalogUrl" not in value:
                # A manifest or a config is only part of a source: the schedule and the destinations stay.
                source = stored | {key: given for key, given in source.items() if given}
                source["enabled"] = value.get("enabled", stored["enabled"])
                source["trustEnd"] = False  # a catalog URL's, which the manifest replaces
            source["id"] = stored["id"]
    elif stored := target.find(file_or_name):
        source = stored
    else:
        raise NotFound(f"There is no file or source named {file_or_name!r}. `pagewalk sources` lists the sources.")
    given = read_secrets(secrets_file)
    if given and (unused := given.keys() - read_source(source).source.needed_secrets()):
        say(f"Warning: the source has no {{secret:NAME}} for {', '.join(sorted(unused))}, so that changes no call.")
    return source | {"jsonApiSecrets": secrets | given}


def write(path: Path, chunks: Iterable[bytes]) -> None:
    """A file that is there stays as it is until the new one is whole."""
    direct = path.exists() and not path.is_file()  # a pipe or a device
    final = path.resolve()
    spare = path if direct else final.with_name(f".pagewalk-{uuid4().hex}")
    try:
        file = spare.open("wb")
    except OSError as error:
        raise disk.named(error, path) or Refused(f"Cannot write {path}: {error.strerror}.") from None
    try:
        with disk.writing(path), file:
            file.writelines(chunks)
        if not direct:
            if final.exists():
                spare.chmod(final.stat().st_mode)
            spare.replace(final)
    finally:
        if not direct:
            spare.unlink(missing_ok=True)
