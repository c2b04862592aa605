"""One record's changes, newest first. Each version's log is searched in turn, so a page also ends in time."""

import json

from pagewalk.backends.ports import Backend
from pagewalk.dataset import log, versions, waiting
from pagewalk.dataset.read import Record
from pagewalk.errors import NotFound
from pagewalk.service import records
from pagewalk.service.records import HistoryPage
from pagewalk.sources import state

PAGE_SECONDS = 1


def history_page(backend: Backend, source_id: str, record_id: str, cursor: str | None, limit: int) -> HistoryPage:
    """The cursor is the number of the next version to search."""
    [newest] = records.read_cursor(cursor, 1) if cursor else [state.load(backend.table, source_id).head.version]
    page: list[Record] = []
    size = 0
    with waiting.in_time(backend, waiting.USE_SQL) as files:
        until = backend.clock.now() + PAGE_SECONDS
        for number in range(newest, 0, -1):
            if number < newest and (len(page) >= limit or backend.clock.now() > until):
                return HistoryPage(changes=page, next=str(number))
            try:
                found = log.told_of(files, versions.get(backend.table, source_id, number), record_id)
            except NotFound:  # the version, or the one before it, which has the old values
                return HistoryPage(changes=page, next=None, cut=True)
            size += sum(len(json.dumps(change)) for change in found)
            if page and size > records.PAGE_BYTES:
                return HistoryPage(changes=page, next=str(number))
            page += found
    return HistoryPage(changes=page, next=None)
