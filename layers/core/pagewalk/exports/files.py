"""Exports that wait in the blob store to be downloaded. An empty file says that one was asked for, or failed."""

from contextlib import suppress

from pagewalk.backends.ports import Backend
from pagewalk.dataset import export, keys, versions
from pagewalk.dataset.scratch import scratch
from pagewalk.dataset.versions import Version
from pagewalk.errors import NotFound, TooLarge
from pagewalk.sources import registry, state


def ready_key(source_id: str, number: int, format: str) -> str:
    return f"{keys.exports(source_id)}{versions.key(number)}.{format}"


def asked_key(source_id: str, format: str) -> str:
    return f"{keys.exports(source_id)}{format}.asked"


def failed_key(source_id: str, format: str) -> str:
    return f"{keys.exports(source_id)}{format}.failed"


def store(backend: Backend, source_id: str, version: Version, format: str) -> str:
    with backend.workers.enter() as worker, scratch(backend, worker) as folder:
        return folder.store(ready_key(source_id, version.number, format), export.stream(backend, version, format))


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
