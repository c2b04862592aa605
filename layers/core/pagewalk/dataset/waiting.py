"""Reads that someone waits for. One that would outlast the request is refused by name, instead of being cut off."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from pagewalk.backends.ports import Backend
from pagewalk.dataset import sql
from pagewalk.dataset.files import Files, fetch, reading
from pagewalk.dataset.versions import Version
from pagewalk.errors import TooLarge

MAX_FETCHED = 1024 * sql.MB  # about what a function gets from S3 in half its time, and half of what it keeps
USE_SQL = (
    "The dataset is too large to search or count within one request. "
    "Query it with `pagewalk sql`, or on AWS with Athena, through a `glue` destination."
)


@contextmanager
def in_time(backend: Backend, refusal: str, whole: Version | None = None) -> Iterator[Files]:
    """First fetches the rows of `whole`: a scan by ranges takes a request for each column of each row group."""
    import duckdb

    wanted = [part.data for part in whole.parts if not backend.blobs.is_at_hand(part.data.key)] if whole else []
    if sum(file.size for file in wanted) > MAX_FETCHED:
        raise TooLarge(refusal)
    over, late = Event(), Event()

    def watch(files: Files) -> None:
        wait: float = backend.preview_seconds
        while not over.wait(wait):
            late.set()
            files.db.interrupt()
            wait = 0.01  # again and again, since an interrupt between two queries is lost

    try:
        with reading(backend) as files:
            watcher = Thread(target=watch, args=(files,), daemon=True)
            watcher.start()
            try:
                for file in wanted:
                    fetch(backend, file.key)
                    if late.is_set():
                        raise TooLarge(refusal)
                yield files
            finally:
                over.set()
                watcher.join()
    except duckdb.Error:
        if late.is_set():
            raise TooLarge(refusal) from None
        raise
