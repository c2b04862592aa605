"""Fetches two pages as a run would, against the same budget, and publishes nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any

import orjson

from pagewalk.backends.ports import Backend
from pagewalk.budget.meter import Meter
from pagewalk.budget.windows import Spent, check_run
from pagewalk.client import non_answers
from pagewalk.client.call_log import without_credentials
from pagewalk.client.caller import Caller
from pagewalk.client.page_reader import PageReader
from pagewalk.errors import CallFailed, NoParent, Refused, TooLarge
from pagewalk.expressions.dates import iso, iso_text
from pagewalk.expressions.numbers import exact
from pagewalk.expressions.paths import exists
from pagewalk.http.retry import Tries, Wait
from pagewalk.manifest.model import Manifest
from pagewalk.paging.reply import Reply
from pagewalk.paging.seen import Seen
from pagewalk.partitions import for_each
from pagewalk.preview.estimate import estimate_walk
from pagewalk.preview.findings import findings_in
from pagewalk.preview.reply_types import types_of
from pagewalk.preview.result import FailedCall, Finding, Page, Preview, ShownColumn
from pagewalk.preview.start import first_walk
from pagewalk.rows.columns import Column
from pagewalk.rows.items import NoRecords
from pagewalk.rows.mapper import Mapper
from pagewalk.rows.results import Cells, Row, Tally
from pagewalk.rows.values import text_of
from pagewalk.service import budgets, secrets, tokens
from pagewalk.service.deadline import Deadline
from pagewalk.sources import registry
from pagewalk.sources import state as states
from pagewalk.sources.grants import given_grant
from pagewalk.sources.registry import SavedSource
from pagewalk.sources.source import UnsavedSource

PAGES = 2
ROWS = 20
MAX_FINDING = 1500  # characters; one may end with a dropped value
MAX_SHOWN = 200_000  # bytes of the reply, and about as many of rows
NO_LOGIN = "The token of an earlier login still holds, so the credentials themselves were not tried."
NOTHING_LEFT = "The saved offset is past the last window, so the next run makes no call."


def preview(backend: Backend, unsaved: UnsavedSource, stored: SavedSource | None) -> Preview:
    """A call that fails is a finding. Raises Refused, or Conflict if a run holds the refresh token."""
    manifest = unsaved.source.manifest
    if manifest.request is None:
        raise Refused("A file source makes no calls, so there is nothing to preview. Upload a file to it.")
    values = secrets.usable(backend, unsaved, stored)
    deadline = Deadline(backend)
    item, value, items = _first_item(backend, manifest)
    meter = Meter(replace(backend, clock=deadline), *budgets.for_preview(backend.table, unsaved.source, stored))
    mapper = Mapper(manifest, deadline.now)
    if not (walk := first_walk(backend, manifest, stored, item, value)):
        return Preview(findings=[Finding(level="note", path="changes", message=NOTHING_LEFT)])
    with tokens.token_store(backend, given_grant(manifest.auth, values), stored, deadline.at) as token_store:
        caller = Caller(manifest, values, deadline, deadline, token_store, meter.close)
        sample = _Sample(reader := PageReader(manifest, caller, walk, Seen(), item, value), mapper, meter)
        sample.take()
    result = sample.result
    result.columns = [ShownColumn.model_validate(column.model_dump()) for column in mapper.columns]
    result.rows = list(_rows(sample.rows, mapper.columns))
    if sample.fetch_failed and (failed := caller.failed_call()):
        result.failed_call = FailedCall(**failed[0].model_dump(), status=failed[1])
    if sample.replies:
        _show_reply(result, [reply.data for reply in sample.replies], manifest)
    first = next(iter(sample.replies), None)
    blank = [] if unsaved.source.catalog_url else _blank(sample, mapper.columns)  # most catalogs fill few fields
    result.findings[:0] = findings_in(reader, first, sample.tallies, blank, sample.has_list)
    if manifest.expand and sample.rows and sample.has_list and not sample.expands:
        message = f"No record has anything at {manifest.expand.path!r}, so nothing is expanded. Check that path."
        result.findings.append(Finding(level="warning", path="expand.path", message=message))
    if result.pages and result.pages[0].token == "cached":
        result.findings.append(Finding(level="note", path="auth", message=NO_LOGIN))
    result.findings.sort(key=lambda finding: ("error", "warning", "note").index(finding.level))
    for finding in result.findings:
        finding.message = caller.redactor.text(finding.message)[:MAX_FINDING]
    if walk.counted.pages and walk.query.full and not result.failed:  # changes say nothing of a full walk
        result.estimate = estimate_walk(manifest, walk, items, meter.usage())
    return result


class _Sample:
    """The first pages of a walk."""

    def __init__(self, reader: PageReader, mapper: Mapper, meter: Meter) -> None:
        self._reader, self._mapper, self._meter = reader, mapper, meter
        self.result = Preview()
        self.replies: list[Reply] = []
        self.has_list = True  # unless the first reply shows that the records path misses it
        self.expands = False  # some record has what `expand.path` leads to
        self.fetch_failed = False
        self.tallies: list[Tally] = []
        self.rows: dict[str, Cells] = {}  # the first few
        self.filled: set[str] = set()  # the stored names of the columns in which any row has a value

    def take(self) -> None:
        walk = self._reader.walk
        try:
            while walk.counted.pages < PAGES and not walk.ending:
                self._page()
        except CallFailed as failure:
            self.has_list &= bool(self.tallies) or not isinstance(failure, NoRecords)
            self._reader.fail(failure)
            is_the_end = walk.ending and walk.ending.reason == "end"
            self.fetch_failed = len(self.result.pages) == len(self.tallies) and not is_the_end
        except TooLarge as error:
            self.result.findings.append(Finding(level="error", path=error.setting or "", message=str(error)))
        except Spent as spent:
            self._stopped(str(spent), spent.setting or "budget")
        except Wait as wait:
            self._stopped(f"No call is allowed until {iso(wait.until)}. {wait.why}", "budget")

    def _page(self) -> None:
        walk, result = self._reader.walk, self.result
        reply = self._reader.fetch(walk.position, self._admit, Tries())
        self.replies.append(reply)
        request = without_credentials(reply.request)
        result.pages.append(page := Page(**request.model_dump(), status=reply.status, token=reply.token))
        taken = self._reader.read(reply)
        self.has_list &= bool(self.tallies) or not non_answers.is_envelope(
            self._reader.manifest, taken.found, reply.data
        )
        if expand := self._reader.manifest.expand:
            self.expands |= any(exists(expand.path, record) for record in taken.records.values)
        for rows in self._mapper.map(taken.records, taken.scope, tally := taken.tally):
            self._keep(row for row in rows if isinstance(row, Row))
        self._reader.step_past(taken)
        self.tallies.append(tally)
        page.items = walk.last.length if walk.last.reply == "repeat" else walk.counted.fetched - result.fetched
        result.fetched = walk.counted.fetched
        result.skipped += tally.skipped
        result.dropped = dict(tally.dropped + Counter(result.dropped))

    def _keep(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self.filled.update(name for name, value in row.cells.items() if value is not None)
            if len(self.rows) < ROWS or row.id in self.rows:
                self.rows[row.id] = row.cells

    def _admit(self) -> None:
        check_run(self.result.calls, self._reader.manifest.budget)
        self._meter.admit()
        self.result.calls += 1

    def _stopped(self, why: str, path: str) -> None:
        if self.tallies:
            finding = Finding(level="note", path=path, message=f"Only one page was fetched. {why}")
        else:
            finding = Finding(level="error", path=path, message=why)
        self.result.findings.append(finding)


def _first_item(backend: Backend, manifest: Manifest) -> tuple[str, Any, int]:
    """The first forEach item's key and value, and the number of items."""
    items = for_each.items(backend, manifest)
    try:
        key, value = next(items)
    except StopIteration:
        raise Refused("forEach has no items, so there is nothing to preview.") from None
    except NoParent as failure:
        raise Refused(str(failure)) from None
    if manifest.for_each and manifest.for_each.source:
        parent = registry.named(backend.table, manifest.for_each.source)
        return key, value, states.load(backend.table, parent.id).head.records
    return key, value, 1 + sum(1 for _ in items)


def _blank(sample: _Sample, columns: list[Column]) -> list[str]:
    """The declared fields that have no value in any row."""
    return [each.name for each in columns if sample.rows and not each.inferred and each.stored not in sample.filled]


def _rows(rows: dict[str, Cells], columns: list[Column]) -> Iterator[dict[str, Any]]:
    size = 0
    for row_id, values in rows.items():
        row: dict[str, Any] = {"_id": row_id}
        for column in columns:
            value = values.get(column.stored)
            row[column.name] = _shortened(_published(value, column), 50, 1000)
        yield row
        if (size := size + len(text_of(row))) > MAX_SHOWN:
            return


def _published(value: Any, column: Column) -> Any:
    """An inferred value is staged as it came, and takes its column's type only when it is published."""
    if value is None or not column.inferred:
        return value
    if column.type == "DATE":
        return iso_text(datetime.fromisoformat(value))
    return text_of(value) if column.type == "STRING" else value


def _show_reply(result: Preview, replies: list[Any], manifest: Manifest) -> None:
    result.reply_cut = True
    for elements, characters in ((50, 5000), (10, 1000), (2, 200)):
        shown = _shortened(replies[0], elements, characters)
        if len(text := orjson.dumps(exact(shown))) <= MAX_SHOWN:
            result.reply, result.reply_cut = text.decode(), shown != replies[0]
            result.reply_types = orjson.dumps(types_of(shown, replies, manifest.empty_as_null)).decode()
            return


def _shortened(value: Any, elements: int, characters: int) -> Any:
    if type(value) is dict:
        members = islice(value.items(), elements * 50)
        return {key: _shortened(member, elements, characters) for key, member in members}
    if type(value) is list:
        return [_shortened(element, elements, characters) for element in value[:elements]]
    return value[:characters] + "…" if type(value) is str and len(value) > characters else value
