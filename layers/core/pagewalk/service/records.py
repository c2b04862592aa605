"""A dataset's records and changes: as streams, and in pages whose cursors stay on the versions they began with."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NotRequired

from typing_extensions import TypedDict

from pagewalk.backends.ports import Backend
from pagewalk.dataset import log, read, versions
from pagewalk.dataset.files import reading
from pagewalk.dataset.read import Record
from pagewalk.dataset.versions import Version
from pagewalk.errors import Problem, Refused
from pagewalk.service import history
from pagewalk.sources import state

# Lambda escapes a reply's body once more, which can double it, and allows 6 MB.
PAGE_BYTES = 2 * 2**20
BAD_CURSOR = Problem("cursor", "Expected the value of `next` from the page before, with the same other parameters.")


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
    matched: int  # of those, the rows that fit the search
    columns: list[ColumnView]
    facets: dict[str, list[dict[str, Any]]]
    facetSizes: dict[str, int]  # the number of different values, of which `facets` has the commonest


class ColumnFill(TypedDict):
    name: str
    filled: int  # the rows that have a value in it


class ColumnsFilled(TypedDict):
    version: int
    total: int
    columns: list[ColumnFill]


class ChangePage(TypedDict):
    changes: list[Record]
    next: str | None


class HistoryPage(ChangePage):
    cut: NotRequired[bool]  # on the last page, if earlier history is no longer kept


class RestorePreview(TypedDict):
    version: int  # the current one
    added: int
    updated: int
    removed: int
    changes: list[Record]  # the first of each kind


def version_of(backend: Backend, source_id: str, as_of: str | None = None) -> Version | None:
    """By default the latest, which is None until something is published."""
    if as_of is not None:
        return history.as_of(backend, source_id, as_of)
    number = state.load(backend.table, source_id).head.version
    return versions.get(backend.table, source_id, number) if number else None


def version_at(
    backend: Backend, source_id: str, cursor: str | None, count: int, as_of: str | None
) -> tuple[Version | None, list[int]]:
    """The version that a page is to be of, and the `count` numbers by which its cursor, if any, says where."""
    if not cursor:
        return version_of(backend, source_id, as_of), []
    number, *position = read_cursor(cursor, 1 + count)
    return versions.get(backend.table, source_id, number), position


def stored_page(backend: Backend, version: Version, limit: int, start: int = 0) -> RecordPage:
    """Of all the rows, in the order in which they are stored."""
    page = empty_page(version)
    page["records"] = fitting(read.rows(backend, version, start, limit))
    end = start + len(page["records"])
    page["next"] = f"{version.number}-{end}" if end < version.rows else None
    return page


def empty_page(version: Version | None) -> RecordPage:
    """With what it says of the whole version."""
    if version is None:
        return RecordPage(
            records=[], next=None, version=0, run=None, total=0, matched=0, columns=[], facets={}, facetSizes={}
        )
    names = dict(zip(version.fields, (column.name for column in version.columns), strict=False))
    return RecordPage(
        records=[],
        next=None,
        version=version.number,
        run=version.run,
        total=version.rows,
        matched=version.rows,
        columns=columns_of(version),
        facets=version.facets,
        facetSizes={names[field]: size for field, size in version.facet_sizes.items()},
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


def change_page(
    backend: Backend,
    source_id: str,
    since: str | None,
    cursor: str | None,
    limit: int,
    run: str | None = None,
    op: str | None = None,
) -> ChangePage:
    """A page holds changes of one version, so it can be short and yet have a next."""
    if run and since:
        raise Refused([Problem("run", "Give `run` for one run's changes or `since` for all later ones, not both.")])
    number, last, start = read_cursor(cursor, 3) if cursor else (*_span(backend, source_id, since, run), 0)
    if number > last:
        return ChangePage(changes=[], next=None)
    version = versions.get(backend.table, source_id, number)
    lines: Sequence[int] = range(start, version.changed)
    if op:
        with reading(backend) as files:
            lines = log.lines_with(files, version, op, start, limit + 1)
            page = fitting(log.told_at(files, version, lines[:limit]))
    else:
        page = fitting(log.told(backend, version, start, limit))
    number, start = (number, lines[len(page)]) if len(page) < len(lines) else (number + 1, 0)
    return ChangePage(changes=page, next=f"{number}-{last}-{start}" if number <= last else None)


def _span(backend: Backend, source_id: str, since: str | None, run: str | None = None) -> tuple[int, int]:
    """The first and last version to report; there are none if the first is the greater."""
    if run:
        number = history.published_by(backend, source_id, run)
        return (number, number) if number else (1, 0)
    current = state.load(backend.table, source_id)
    last = current.head.version
    if since:
        is_under_way = current.run and current.run.report.run == since
        return (last if is_under_way else history.before_changes(backend, source_id, since, last)) + 1, last
    changed = last and current.last and versions.get(backend.table, source_id, last).run == current.last.run
    return last if changed else last + 1, last


def fitting(rows: Iterable[Record], room: int | None = None) -> list[Record]:
    """As many as fit in a page, or in `room` bytes, and at least one."""
    page: list[Record] = []
    size = 0
    for row in rows:
        size += len(json.dumps(row))
        if page and size > (room or PAGE_BYTES):
            break
        page.append(row)
    return page


def read_cursor(cursor: str, count: int) -> list[int]:
    parts = cursor.split("-")
    if len(parts) != count or not all(part.isdecimal() and len(part) <= 15 for part in parts):
        raise Refused([BAD_CURSOR])
    return [int(part) for part in parts]
