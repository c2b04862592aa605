"""Downloads. What would outlast an API Gateway request is exported by the deliver function, while the client polls."""

from math import inf
from pathlib import PurePosixPath
from typing import NamedTuple

from pagewalk.backends.ports import Backend, Nudge
from pagewalk.dataset import export, keys, one_file, versions
from pagewalk.dataset.versions import Version
from pagewalk.errors import TooLarge
from pagewalk.exports import files
from pagewalk.service import history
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
    version: Version  # that it holds


def prepare(
    backend: Backend, stored: SavedSource, format: str, exact: bool = False, as_of: str | None = None
) -> Download | None:
    """None while the file is being made: ask again."""
    export.check_format(format)
    if as_of is None:
        version = versions.get(backend.table, stored.id, state.load(backend.table, stored.id).head.version)
    else:
        version = history.as_of(backend, stored.id, as_of)
    kind = files.EXACT_CSV if exact and format == "csv" else format
    key = one_file.as_it_is(version) if format == "parquet" else None
    if key is None:
        if (exported := _exported(backend, version, kind, latest=as_of is None)) is None:
            return None
        version, key = exported, keys.export(stored.id, exported.number, kind)
        if format == "parquet":
            files.mark(backend, keys.linked(key))
    marked = kind == "csv" and any(backend.blobs.list(files.marked_key(key)))
    name = "".join(letter if letter.isalnum() or letter in "-_" else "_" for letter in stored.source.name)
    return Download(key, f"{name}.{format}", export.FORMATS[format], marked, version)


def _exported(backend: Backend, version: Version, format: str, latest: bool) -> Version | None:
    """The version whose export is ready. If the `latest` is asked for, it may be one that was just replaced."""
    source_id, now = version.source, backend.clock.now()
    ages = {blob.key: now - blob.modified for blob in backend.blobs.list(keys.exports(source_id))}

    def younger(key: str, seconds: float) -> bool:
        return key in ages and ages[key] < seconds

    if younger(ready := keys.export(source_id, version.number, format), inf if format == "parquet" else REUSED_FOR):
        return version
    if not (latest or younger(files.past_key(ready), ANSWERED_WITHIN)):
        files.mark(backend, files.past_key(ready))
    if not backend.has_queue or _small(backend, version):
        files.store(backend, source_id, version, format)
        return version
    # A dataset that changes faster than it can be exported would otherwise never be downloaded.
    finished = [key for key in ages if key.endswith(f".{format}") and younger(key, JUST_NOW)]
    if latest and (nearly_latest := [key for key in finished if files.past_key(key) not in ages]):
        return versions.get(backend.table, source_id, int(PurePosixPath(max(nearly_latest)).stem))
    number = 0 if latest else version.number
    if younger(files.failed_key(source_id, format, number), JUST_NOW):
        raise TooLarge("The dataset in this format does not fit in the deliver function's storage. Read its table.")
    if not younger(asked := files.asked_key(source_id, format, number), ANSWERED_WITHIN):
        files.mark(backend, asked)
        backend.signals.nudge([Nudge(source=source_id, export=format, version=number)])
    return None


def _small(backend: Backend, version: Version) -> bool:
    few = version.rows <= AT_ONCE_ROWS and version.rows * len(version.columns) <= AT_ONCE_CELLS
    return few and sum(part.data.size for part in version.parts) <= AT_ONCE_BYTES
