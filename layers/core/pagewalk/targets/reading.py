"""The files that a user names."""

from pathlib import Path
from typing import Any

from pagewalk.errors import Refused

MAX_BYTES = 2**20  # of a file of secrets, a certificate or a pasted command


def is_file(name: str | Path) -> bool:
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


def read_settings(path: Path) -> Any:
    from pagewalk.sources.loading import MAX_FILE

    return _read_json(path, MAX_FILE)


def read_secrets(path: Path | None) -> dict[str, str]:
    from pagewalk.settings import secrets

    if path and not is_file(path) and path.suffix not in (".json", ".json5"):  # it may be the secret itself
        raise Refused(
            '--secrets takes the path of a file, which holds an object such as {"NAME": "value"}. Found none.'
        )
    return secrets.read_secrets(_read_json(path, MAX_BYTES), MAX_BYTES) if path else {}


def _read_json(path: Path, limit: int) -> Any:
    from pagewalk.expressions.json5 import parse

    return parse(read(path, limit), str(path), limit)
