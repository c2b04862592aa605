import json
import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import mkstemp
from uuid import uuid4

from filelock import FileLock

from pagewalk.backends import disk
from pagewalk.errors import Refused, Unreadable

# Saves that lose a race add versions too, and must not push out the one in use.
KEPT_VERSIONS = 20


class FileSecrets:
    """One file for each secret, readable only by the user."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, name: str, values: Mapping[str, str]) -> str:
        version = uuid4().hex
        with disk.writing(self._folder), FileLock(self._folder / ".lock", mode=0o600):
            versions = [*self._versions(name).items(), (version, dict(values))][-KEPT_VERSIONS:]
            handle, spare = mkstemp(dir=self._folder)
            try:
                with os.fdopen(handle, "w") as file:
                    json.dump(dict(versions), file)
                    file.flush()
                    os.fsync(handle)
                Path(spare).replace(self._file(name))
            finally:
                Path(spare).unlink(missing_ok=True)  # half a file holds secrets too
        return version

    def get(self, name: str, version: str | None = None) -> dict[str, str]:
        versions = self._versions(name)
        return versions.get(version or next(reversed(versions), ""), {})

    def delete(self, name: str) -> None:
        self._file(name).unlink(missing_ok=True)

    def external(self, arn: str) -> dict[str, str]:
        raise Refused("secretsArn works only on a deployed stack. Give the secrets' values instead.")

    def _file(self, name: str) -> Path:
        return self._folder / f"{name}.json"

    def _versions(self, name: str) -> dict[str, dict[str, str]]:
        try:
            return dict(json.loads(self._file(name).read_bytes()))
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError):
            raise Unreadable(
                f"{self._file(name)} is damaged. Delete it, and give the source's secrets again."
            ) from None
