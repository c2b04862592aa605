"""Downloads. What would outlast an API Gateway request is exported by the deliver function, while the client polls."""

from math import inf
from typing import NamedTuple

from pagewalk.backends.ports import Backend, Nudge
from pagewalk.dataset import export, keys, one_file, versions
from pagewalk.dataset.versions import Version
from pagewalk.errors import TooLarge
from pagewalk.exports import files
from pagewalk.sources import state
from pagewalk.sources.registry import SavedSource

AT_ONCE_ROWS = 50_000
AT_ONCE_CELLS = 1_000_000
AT_ONCE_BYTES = 20 * 2**20  # of Parquet
REUSED_FOR = 20 * 3600  # clean-up takes an export after a day, which must not be under a fresh link
ANSWERED_WITHIN = 20 * 60  # longer than a Lambda runs
JUST_NOW = 60


class Download(NamedTuple):
    key: str
    filename: str
    content_type: str
    marked: bool  # a cell of the CSV has a quote before it


def prepare(backend: Backend, stored: SavedSource, format: str, exact: bool = False) -> Download | None:
    """None while the file is being made: ask again."""
    export.check_format(format)
    version = versions.get(backend.table, stored.id, state.load(backend.table, stored.id).head.version)
    kind = files.EXACT_CSV if exact and format == "csv" else format
    key = one_file.as_it_is(version) if format == "parquet" else None
    if key is None:
        if (key := _exported(backend, stored.id, version, kind)) is None:
            return None
        if format == "parquet":
            files.mark(backend, keys.linked(key))
    marked = kind == "csv" and any(backend.blobs.list(files.marked_key(key)))
    name = "".join(letter if letter.isalnum() or letter in "-_" else "_" for letter in stored.source.name)
    return Download(key, f"{name}.{format}", export.FORMATS[format], marked)


def _exported(backend: Backend, source_id: str, version: Version, format: str) -> str | None:
    now = backend.clock.now()
    ages = {blob.key: now - blob.modified for blob in backend.blobs.list(keys.exports(source_id))}

    def younger(key: str, seconds: float) -> bool:
        return key in ages and ages[key] < seconds

    if younger(ready := keys.export(source_id, version.number, format), inf if format == "parquet" else REUSED_FOR):
        return ready
    if not backend.has_queue or _small(backend, version):
        return files.store(backend, source_id, version, format)
    # A dataset that changes faster than it can be exported would otherwise never be downloaded.
    if finished := [key for key in ages if key.endswith(f".{format}") and younger(key, JUST_NOW)]:
        return max(finished)
    if younger(files.failed_key(source_id, format), JUST_NOW):
        raise TooLarge("The dataset in this format does not fit in the deliver function's storage. Read its table.")
    if not younger(asked := files.asked_key(source_id, format), ANSWERED_WITHIN):
        files.mark(backend, asked)
        backend.signals.nudge([Nudge(source=source_id, export=format)])
    return None


def _small(backend: Backend, version: Version) -> bool:
    few = version.rows <= AT_ONCE_ROWS and version.rows * len(version.columns) <= AT_ONCE_CELLS
    return few and sum(part.data.size for part in version.parts) <= AT_ONCE_BYTES
