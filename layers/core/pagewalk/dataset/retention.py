"""Deletes the files and entries of versions that are no longer kept. Files go first, so a crash leaves none behind.

It is safe even for a worker that has lost its lease: what it deletes, no later version can have.
"""

from collections.abc import Collection
from itertools import islice, pairwise

from pagewalk.backends.ports import Backend, Write
from pagewalk.dataset import keys, versions
from pagewalk.dataset.versions import Version

READER_GRACE = 3600  # a replaced version stays this long, for whoever is reading it, however short the history
EXPORTS_KEPT = 86400
BATCH = 50  # a run adds one version, so this soon clears any backlog


def expire(backend: Backend, head: Version, keep: float, pinned: Collection[int]) -> None:
    """A version goes `keep` seconds after it was replaced, and with it the change log of the next."""
    cutoff = backend.clock.now() - max(keep, READER_GRACE)
    items = backend.table.list(versions.group(head.source), limit=BATCH + len(pinned))
    earlier: set[str] = set()  # the files of the last one that stays
    for version, following in pairwise(versions.from_item(head.source, item) for item in items):
        if version.number >= head.number or following.published > cutoff:
            return
        if version.number in pinned:
            earlier = version.file_keys()
            continue
        brought = {blob.key for blob in backend.blobs.list(keys.version(head.source, version.number))}
        backend.blobs.delete(sorted((version.file_keys() | brought) - earlier - following.file_keys()))
        backend.table.write(Write(versions.group(head.source), versions.key(version.number), None))


def drop_unpublished(backend: Backend, source_id: str, head: Version | None, fence: int) -> None:
    """What earlier workers wrote for the latest version or for the next, and never published."""
    number, published = (head.number, head.file_keys()) if head else (0, set())
    for folder in (keys.version(source_id, number), keys.version(source_id, number + 1)):
        found = (blob.key for blob in backend.blobs.list(folder))
        backend.blobs.delete([key for key in found if key < keys.by_fence(folder, fence) and key not in published])


def drop_exports(backend: Backend, head: Version) -> None:
    """A Parquet export is made for every version, so an earlier one stays only if someone has a link to it."""
    cutoff = backend.clock.now() - EXPORTS_KEPT
    modified = dict(backend.blobs.list(keys.exports(head.source)))

    def is_spent(key: str) -> bool:
        if not key.endswith(".parquet"):
            return modified[key] < cutoff
        is_earlier = key < keys.export(head.source, head.number, "parquet")
        return is_earlier and modified.get(keys.linked(key), 0) < cutoff

    backend.blobs.delete(list(filter(is_spent, modified)))


def erase_before(backend: Backend, head: Version) -> None:
    """Every earlier version at once, whoever is reading it. The head has no file in common with them."""
    source, blobs = head.source, backend.blobs
    for folder in keys.before_tables(source):
        blobs.delete(blob.key for blob in blobs.list(folder))
    for folder, first_kept in (
        (keys.table(source), keys.version(source, head.number)),
        (keys.exports(source), keys.export(source, head.number, "")),
    ):
        blobs.delete(blob.key for blob in blobs.list(folder) if blob.key < first_kept)
    items = (item for item in backend.table.list(versions.group(source)) if item.key < versions.key(head.number))
    while batch := [Write(item.group, item.key, None) for item in islice(items, 100)]:
        backend.table.write(*batch)
