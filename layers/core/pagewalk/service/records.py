"""A dataset's records and changes: as streams, and in pages whose cursors stay on the versions they began with."""

import json
from collections.abc import Iterator
from typing import Any

from typing_extensions import TypedDict

from pagewalk.backends.ports import Backend
from pagewalk.dataset import log, read, versions
from pagewalk.dataset.read import Record
from pagewalk.dataset.versions import Version
from pagewalk.errors import Problem, Refused
from pagewalk.service import history
from pagewalk.sources import state

# Lambda escapes a reply's body once more, which can double it, and allows 6 MB.
PAGE_BYTES = 2 * 2**20


class ColumnView(TypedDict):
    name: str
    type: str
    multiValued: bool
    facet: bool
    role: str | None


class RecordPage(TypedDict):
    records: list[Record]
    next: str | None
    version: int  # 0 until something is published
    run: str | None  # that published it
    total: int
    columns: list[ColumnView]
    facets: dict[str, list[dict[str, Any]]]


class ChangePage(TypedDict):
    changes: list[Record]
    next: str | None


def version_of(backend: Backend, source_id: str, as_of: str | None = None) -> Version | None:
    """By default the latest, which is None until something is published."""
    if as_of is not None:
        return history.as_of(backend, source_id, as_of)
    number = state.load(backend.table, source_id).head.version
    return versions.get(backend.table, source_id, number) if number else None


def record_page(
    backend: Backend, source_id: str, cursor: str | None, limit: int, as_of: str | None = None
) -> RecordPage:
    number, start = _read_cursor(cursor, 2) if cursor else (0, 0)
    version = versions.get(backend.table, source_id, number) if cursor else version_of(backend, source_id, as_of)
    if version is None:
        return RecordPage(records=[], next=None, version=0, run=None, total=0, columns=[], facets={})
    page = _fitting(read.rows(backend, version, start, limit))
    end = start + len(page)
    following = f"{version.number}-{end}" if end < version.rows else None
    return RecordPage(
        records=page,
        next=following,
        version=version.number,
        run=version.run,
        total=version.rows,
        columns=columns_of(version),
        facets=version.facets,
    )


def columns_of(version: Version) -> list[ColumnView]:
    return [
        ColumnView(name=each.name, type=each.type, multiValued=each.multi_valued, facet=each.facet, role=each.role)
        for each in version.columns
    ]


def changes(backend: Backend, source_id: str, since: str | None) -> Iterator[Record]:
    """What the runs after `since` changed, oldest first; by default what the last run did."""
    first, last = _span(backend, source_id, since)
    for number in range(first, last + 1):
        yield from log.told(backend, versions.get(backend.table, source_id, number))


def change_page(backend: Backend, source_id: str, since: str | None, cursor: str | None, limit: int) -> ChangePage:
    """A page holds changes of one version, so it can be short and yet have a next."""
    number, last, start = _read_cursor(cursor, 3) if cursor else (*_span(backend, source_id, since), 0)
    if number > last:
        return ChangePage(changes=[], next=None)
    version = versions.get(backend.table, source_id, number)
    page = _fitting(log.told(backend, version, start, limit))
    number, start = (number, start + len(page)) if start + len(page) < version.changed else (number + 1, 0)
    return ChangePage(changes=page, next=f"{number}-{last}-{start}" if number <= last else None)


def _span(backend: Backend, source_id: str, since: str | None) -> tuple[int, int]:
    """The first and last version to report; there are none if the first is the greater."""
    current = state.load(backend.table, source_id)
    last = current.head.version
    if since:
        is_under_way = current.run and current.run.report.run == since
        return (last if is_under_way else history.before_changes(backend, source_id, since, last)) + 1, last
    changed = last and current.last and versions.get(backend.table, source_id, last).run == current.last.run
    return last if changed else last + 1, last


def _fitting(rows: Iterator[Record]) -> list[Record]:
    """As many as fit in a page, and at least one."""
    page: list[Record] = []
    size = 0
    for row in rows:
        size += len(json.dumps(row))
        if page and size > PAGE_BYTES:
            break
        page.append(row)
    return page


def _read_cursor(cursor: str, count: int) -> list[int]:
    parts = cursor.split("-")
    if len(parts) != count or not all(part.isdecimal() and len(part) <= 15 for part in parts):
        raise Refused([Problem("cursor", "Expected the value of `next` from the page before.")])
    return [int(part) for part in parts]
