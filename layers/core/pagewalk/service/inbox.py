"""Files put in the inbox. An event only says which key to look at, so events may repeat and come in any order."""

import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from hashlib import sha256
from random import random
from typing import Any, Protocol
from urllib.parse import quote, unquote
from uuid import uuid4

from pagewalk.backends.claims import claimed
from pagewalk.backends.lease import Lease
from pagewalk.backends.ports import Backend
from pagewalk.errors import Conflict, PagewalkError, Refused
from pagewalk.expressions.dates import iso
from pagewalk.run.upload import MAX_FILE, upload
from pagewalk.service import provisioning
from pagewalk.sources import loading, registry

PROVISIONING = "provisioning/"
FILES = "files/"
PATIENCE = 120  # seconds to wait for a busy source before the event is left to be delivered again
UPLOAD_FOLDER = re.compile(r"\Aupload-[0-9a-f]{32}/")

Outcome = dict[str, Any]


class InboxReader(Protocol):
    """The inbox, from the side that empties it."""

    def versions(self, key: str) -> dict[str, int]:
        """The size of each version of the key, oldest first."""

    def read(self, key: str, version: str) -> bytes: ...

    def remove(self, key: str, version: str) -> None: ...

    def answer(self, key: str, outcome: Mapping[str, Any]) -> None: ...


def upload_key(source: str, filename: str) -> str:
    """A key for one upload, so that its outcome is no other's. The folder is not part of the file's name."""
    return f"{FILES}{quote(source, safe='')}/upload-{uuid4().hex}/{filename}"


def receive(backend: Backend, tray: InboxReader, key: str, deadline: float) -> Outcome | None:
    """The last outcome written, or None if nothing was waiting. Raises Conflict if the source stays busy."""
    if key.endswith("/") or not key.startswith((PROVISIONING, FILES)):  # the S3 console makes keys for folders
        return None
    take = _take_provisioning if key.startswith(PROVISIONING) else _take_data
    give_up_at = min(backend.clock.now() + PATIENCE, (backend.clock.now() + deadline) / 2)
    while True:
        try:
            with _claim(backend, key, deadline):
                return take(backend, tray, key, deadline)
        except Conflict:
            if backend.clock.now() >= give_up_at:
                raise
            backend.clock.sleep(0.5 + random())


def _take_provisioning(backend: Backend, tray: InboxReader, key: str, deadline: float) -> Outcome | None:
    """Each version is imported in turn, and none stays, since it may carry secrets."""

    def load(version: str, size: int) -> Outcome:
        _check_size(size, loading.MAX_FILE)
        return {"sources": provisioning.import_file(backend, tray.read(key, version))}

    outcome = None
    for version, size in tray.versions(key).items():
        outcome = _answer(backend, tray, key, partial(load, version, size))
        tray.remove(key, version)
    return outcome


def _take_data(backend: Backend, tray: InboxReader, key: str, deadline: float) -> Outcome | None:
    """Only the newest version counts, as it would replace the others' rows. A refused file stays, to be mended."""
    if not (versions := tray.versions(key)):
        return None
    *older, newest = versions

    def load() -> Outcome:
        source_id, name = _addressee(backend, key)
        _check_size(versions[newest], MAX_FILE)
        return {"report": upload(backend, source_id, name, tray.read(key, newest), deadline).model_dump()}

    outcome = _answer(backend, tray, key, load)
    for version in [*older, newest] if outcome["ok"] else []:
        tray.remove(key, version)
    return outcome


def _addressee(backend: Backend, key: str) -> tuple[str, str]:
    """The source's id and the file's name. Folders are part of the name, or 01/a.json would replace 02/a.json."""
    folder, _, name = key.removeprefix(FILES).partition("/")
    if not name:
        raise Refused(f"A data file goes under {FILES}NAME/, where NAME is its source's.")
    # The REST API always quotes the source's name; a person does so only if it holds a slash.
    spellings = [unquote(folder)] if UPLOAD_FOLDER.match(name) else [folder, unquote(folder)]
    for spelling in spellings:
        if source_id := registry.id_of(backend.table, spelling):
            return source_id, UPLOAD_FOLDER.sub("", name)
    raise Refused(f"There is no source named {folder!r}. Create it, then put the file again.")


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Refused(f"The file is {size:,} bytes, over the limit of {limit // 2**20} MB. Split it.")


def _answer(backend: Backend, tray: InboxReader, key: str, load: Callable[[], Outcome]) -> Outcome:
    try:
        outcome = {"ok": True, **load()}
    except Conflict:
        raise
    except PagewalkError as error:
        problems = error.problems if isinstance(error, Refused) else []
        outcome = {"ok": False, "message": str(error), "problems": [problem._asdict() for problem in problems]}
    outcome = {"file": key, "finished": iso(backend.clock.now()), **outcome}
    tray.answer(key, outcome)
    return outcome


def _claim(backend: Backend, key: str, deadline: float) -> AbstractContextManager[None]:
    """One invocation at a time for a key, or a slow one could apply an old version after a newer."""
    lease = Lease.grant(backend, uuid4().hex, 0, deadline)
    return claimed(backend, sha256(key.encode()).hexdigest(), lease, f"{key} is being read by another invocation.")
