"""The options that name a file, and the files that commands write."""

from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

import click

from pagewalk.backends import disk
from pagewalk.errors import Refused

secrets_option = click.option(
    "--secrets", type=Path, metavar="FILE", help="A JSON object with the values of the {secret:NAME} placeholders."
)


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
