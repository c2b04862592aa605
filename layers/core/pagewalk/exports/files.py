"""Exports that wait in the blob store to be downloaded.

An empty file says that one was asked for, failed, or has marked cells. `format` may be EXACT_CSV here.
"""

from contextlib import suppress
from functools import cache

from pagewalk.backends.ports import Backend
from pagewalk.dataset import export, keys, versions
from pagewalk.dataset.scratch import scratch
from pagewalk.dataset.versions import Version
from pagewalk.errors import NotFound, TooLarge
from pagewalk.sources import registry, state

EXACT_CSV = "csv-exact"


def marked_key(ready: str) -> str:
    return f"{ready}.marked"


def asked_key(source_id: str, format: str) -> str:
    return f"{keys.exports(source_id)}{format}.asked"


def failed_key(source_id: str, format: str) -> str:
    return f"{keys.exports(source_id)}{format}.failed"


def store(backend: Backend, source_id: str, version: Version, format: str) -> str:
    key, exact = keys.export(source_id, version.number, format), format == EXACT_CSV
    with backend.workers.enter() as worker, scratch(backend, worker) as folder:
        note_once = cache(lambda: folder.store(marked_key(key), []))  # so it is there before the export is
        return folder.store(key, export.stream(backend, version, "csv" if exact else format, exact, note_once))


def mark(backend: Backend, key: str) -> None:
    with backend.workers.enter() as worker, scratch(backend, worker) as folder:
        folder.store(key, [])


def answer(backend: Backend, source_id: str, format: str) -> None:
    """Exports the latest version, if that is still asked for."""
    asked = asked_key(source_id, format)
    if not any(backend.blobs.list(asked)):
        return
    with suppress(NotFound):
        version = versions.get(backend.table, source_id, state.load(backend.table, source_id).head.version)
        try:
            store(backend, source_id, version, format)
        except (TooLarge, OSError):
            mark(backend, failed_key(source_id, format))
    backend.blobs.delete([asked])
    if not backend.table.get(registry.GROUP, source_id):  # deleted meanwhile, and perhaps purged already
        backend.blobs.delete([blob.key for blob in backend.blobs.list(keys.exports(source_id))])
