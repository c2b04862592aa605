"""The order in which each partition's last full walk saw its records, page by page, as `paging.seen` encodes it.

All partitions share one file, apart from their states: a run that makes no full walk neither reads nor writes it.
"""

from collections.abc import Iterator

from pagewalk.backends.ports import Blobs
from pagewalk.dataset.scratch import Scratch
from pagewalk.partitions.state import PartitionState


def read(blobs: Blobs, key: str | None, partition: PartitionState) -> bytes:
    if key is None or partition.order is None:
        return b""
    start, length = partition.order
    with blobs.fetch(key).open("rb") as file:
        file.seek(start)
        return file.read(length)


def write(
    scratch: Scratch, key: str, old_key: str | None, partitions: list[PartitionState], new: dict[str, bytes]
) -> str:
    """Tells each partition its new place."""

    def orders() -> Iterator[bytes]:
        start = 0
        for partition in partitions:
            order = new.get(partition.item) or read(scratch.backend.blobs, old_key, partition)
            partition.order = (start, len(order)) if order else None
            start += len(order)
            yield order

    return scratch.store(key, orders())
