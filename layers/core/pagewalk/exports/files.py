"""Exports that wait in the blob store to be downloaded.

An empty file says that one was asked for, failed, is of the past, or has marked cells. `format` may be EXACT_CSV here.
A request names a version by its number, or the latest by 0.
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


def past_key(ready: str) -> str:
    return f"{ready}.past"


def asked_key(source_id: str, format: str, number: int) -> str:
    return f"{keys.export(source_id, number, format)}.asked"


def failed_key(source_id: str, format: str, number: int) -> str:
    return f"{keys.export(source_id, number, format)}.failed"


def store(backend: Backend, source_id: str, version: Version, format: str) -> None:
    """Raises NotFound."""
    key, exact = keys.export(source_id, version.number, format), format == EXACT_CSV
    if format == "parquet":  # or clean-up could take it before it is linked to
        mark(backend, keys.linked(key))
    with backend.workers.enter() as worker, scratch(backend, worker) as folder:
        note_once = cache(lambda: folder.store(marked_key(key), []))  # so it is there before the export is
        folder.store(key, export.stream(backend, version, "csv" if exact else format, exact, note_once))
    try:
        _check_not_erased(backend, version)
    except NotFound:
        backend.blobs.delete([key])
        raise


def _check_not_erased(backend: Backend, version: Version) -> None:
    """A `forget` may have cleared the exports while this one was being written."""
    now = state.load(backend.table, version.source)
    if now.erasing and version.number < now.head.version:
        raise NotFound("That version of the dataset is being erased. Start again.")
    versions.get(backend.table, version.source, version.number)


def mark(backend: Backend, key: str) -> None:
    with backend.workers.enter() as worker, scratch(backend, worker) as folder:
        folder.store(key, [])


def answer(backend: Backend, source_id: str, format: str, number: int = 0) -> None:
    """Exports the version, if that is still asked for."""
    asked = asked_key(source_id, format, number)
    if not any(backend.blobs.list(asked)):
        return
    with suppress(NotFound):
        version = versions.get(backend.table, source_id, number or state.load(backend.table, source_id).head.version)
        try:
            store(backend, source_id, version, format)
        except (TooLarge, OSError):
            mark(backend, failed_key(source_id, format, number))
    backend.blobs.delete([asked])
    if not backend.table.get(registry.GROUP, source_id):  # deleted meanwhile, and perhaps purged already
        backend.blobs.delete([blob.key for blob in backend.blobs.list(keys.exports(source_id))])
