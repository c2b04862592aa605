"""One record's changes, newest first. Each version's log is searched in turn, so a page also ends in time."""

import json
from collections.abc import Iterator

from pagewalk.backends.ports import Backend
from pagewalk.dataset import log, versions, waiting
from pagewalk.dataset.files import Files
from pagewalk.dataset.read import Record
from pagewalk.errors import NotFound
from pagewalk.service import records
from pagewalk.service.records import HistoryPage
from pagewalk.sources import state

PAGE_SECONDS = 1
QUIET = 10  # logs searched in vain, which cost about as much as finding the row in order to skip the rest


def history_page(backend: Backend, source_id: str, record_id: str, cursor: str | None, limit: int) -> HistoryPage:
    """The cursor is the number of the next version to search."""
    [number] = records.read_cursor(cursor, 1) if cursor else [state.load(backend.table, source_id).head.version]
    page: list[Record] = []
    size = 0
    with waiting.in_time(backend, waiting.USE_SQL) as files:
        until = backend.clock.now() + PAGE_SECONDS
        try:
            for found, following in _search(files, source_id, record_id, number):
                size += sum(len(json.dumps(change)) for change in found)
                if page and size > records.PAGE_BYTES:
                    break
                page += found
                number = following
                if len(page) >= limit or backend.clock.now() > until:
                    break
        except NotFound:  # a version, or the one before it, which has the old values
            return HistoryPage(changes=page, next=None, cut=True)
    return HistoryPage(changes=page, next=str(number) if number else None)


def _search(files: Files, source_id: str, record_id: str, number: int) -> Iterator[tuple[list[Record], int]]:
    """From this version back: the change that each made, if any, and the number of the next to search."""
    quiet = 0
    while number:
        version = versions.get(files.backend.table, source_id, number)
        found = log.told_of(files, version, record_id)
        quiet, number = 0 if found else quiet + 1, number - 1
        if quiet == QUIET and (written := log.unchanged_since(files, version, record_id)) < version.number:
            quiet, number = 0, written
        yield found, number
