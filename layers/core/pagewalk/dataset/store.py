"""The files of a dataset's versions. Nothing outside `dataset` knows how a version is laid out in them."""

from pathlib import Path

from pagewalk.backends.ports import Backend
from pagewalk.dataset import keys
from pagewalk.dataset.versions import Version
from pagewalk.errors import NotFound

READER_GRACE = 3600  # a replaced version stays this long for whoever is reading it


def data_file(backend: Backend, version: Version) -> Path:
    return _fetch(backend, version, version.data)


def changes_file(backend: Backend, version: Version) -> Path:
    return _fetch(backend, version, version.changes)


def as_one_file(version: Version) -> str:
    """The key of a Parquet file that has all the version's rows."""
    return version.data


def put_version(
    backend: Backend, source_id: str, number: int, fence: int, data: Path, changes: Path
) -> tuple[str, str]:
    """Returns the keys of the two files, which may be one."""
    data_key, changes_key = keys.data(source_id, number, fence), keys.changes(source_id, number, fence)
    backend.blobs.put(data_key, data)
    if changes == data:
        backend.blobs.copy(data_key, changes_key)
    else:
        backend.blobs.put(changes_key, changes)
    return data_key, changes_key


def drop_old_data(backend: Backend, source_id: str, latest: int, needed: set[int]) -> None:
    files = list(backend.blobs.list(keys.all_data(source_id)))
    written: dict[int, float] = {}
    for blob in files:
        number = keys.version_of(blob.key)
        written[number] = max(written.get(number, 0), blob.modified)
    # With no successor left on disk, a version was replaced longer ago still.
    old = {n for n in written if n < latest and written.get(n + 1, 0) < backend.clock.now() - READER_GRACE}
    backend.blobs.delete([blob.key for blob in files if keys.version_of(blob.key) in old - needed])


def drop_changes(backend: Backend, source_id: str, number: int) -> None:
    backend.blobs.delete([blob.key for blob in backend.blobs.list(keys.all_changes(source_id, number))])


def _fetch(backend: Backend, version: Version, key: str) -> Path:
    try:
        return backend.blobs.fetch(key)
    except FileNotFoundError:
        raise NotFound(f"Version {version.number} of the dataset is no longer kept. Start again.") from None
