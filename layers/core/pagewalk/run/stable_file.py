"""Keeps `datasets/NAME/current/data.parquet` equal to the latest version, or else absent. It is never left stale."""

from pagewalk.dataset import keys, one_file
from pagewalk.dataset.versions import Version
from pagewalk.errors import TooLarge
from pagewalk.sources.deleting import drop_current
from pagewalk.sources.lock import SourceLock

MAX_TAKEOVERS = 3
RETRY_AFTER = 86400
NOT_KEPT = "{} could not be written, and is not kept. Set the source's parquetFile to false, and read its table. {}"


def update(lock: SourceLock, head: Version | None, wanted: bool) -> tuple[tuple[str, int], str | None]:
    """Returns the name and version that the file now has, 0 if there is none, and a warning if that was not wanted."""
    backend, state = lock.backend, lock.state
    number, warning = head.number if head and wanted else 0, None
    if head and number and state.current != (state.name, number):
        try:
            backend.blobs.overwrite(_as_one_file(lock, head), keys.current(state.name), confirm=lock.refresh)
        except TooLarge as error:
            number, warning = 0, NOT_KEPT.format(keys.current(state.name), error)
    if head and not number:
        _delete(lock, state.name)
    if state.current and state.current[0] != state.name:
        drop_current(backend, state.id, state.current[0])
    return (state.name, number), warning


def _as_one_file(lock: SourceLock, version: Version) -> str:
    backend, now = lock.backend, lock.backend.clock.now()
    if key := one_file.as_it_is(version):
        return key
    if lock.state.chore_takeovers > MAX_TAKEOVERS:
        lock.change(lambda state: setattr(state, "file_retry_at", now + RETRY_AFTER))
    if lock.state.file_retry_at > now:
        raise TooLarge("The workers that tried ran out of time or memory. It is tried again once a day.")
    if lock.state.chore_takeovers:  # this may take several workers more, and meanwhile the old one is stale
        _delete(lock, lock.state.name)
    key = keys.export(version.source, version.number, "parquet")  # so a download finds it ready
    backend.blobs.put(key, one_file.write(lock.scratch, version))
    return key


def _delete(lock: SourceLock, name: str) -> None:
    lock.refresh()
    lock.backend.blobs.delete([keys.current(name)])
