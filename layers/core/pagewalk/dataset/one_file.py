"""A version as one Parquet file. Unless it is that already, this costs as much as the dataset is large."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pagewalk.backends.ports import Backend
from pagewalk.dataset import files, limits, parts, sql, store
from pagewalk.dataset.parts import Rows
from pagewalk.dataset.scratch import Scratch, scratch
from pagewalk.dataset.versions import Version


def as_it_is(version: Version) -> str | None:
    """The key of its only part, if that has all its columns and no other row."""
    if len(version.parts) != 1:
        return None
    [part] = version.parts
    return part.data.key if part.data.version in (0, version.number) and not part.deletes else None


def write(folder: Scratch, version: Version) -> Path:
    """Raises TooLarge."""
    limits.check_one_file(sum(part.data.size * part.live // (part.data.rows or 1) for part in version.parts))
    file = folder.file()
    with files.writing(folder, sql.memory_for(sql.VECTOR, version.width, len(version.columns))) as opened:
        rows = parts.values_of(Rows(opened.path, version).live())
        opened.db.execute(
            f"COPY ({rows}) TO {sql.text(file)} (FORMAT parquet, ROW_GROUP_SIZE {store.row_group(version)})"
        )
    return file


@contextmanager
def at_hand(backend: Backend, version: Version) -> Iterator[Path]:
    if key := as_it_is(version):
        yield files.fetch(backend, key)
        return
    with backend.workers.enter() as worker, scratch(backend, worker) as folder:
        yield write(folder, version)
