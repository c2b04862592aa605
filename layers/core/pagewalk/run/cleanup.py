"""Deletes what no reader, destination or later run can need."""

from pagewalk.backends.ports import Backend, Write
from pagewalk.dataset import keys, store, versions
from pagewalk.dataset.versions import Version
from pagewalk.expressions.dates import iso
from pagewalk.sources.report import Report, reports_group
from pagewalk.sources.state import State

DAY = 86400
LOG_KEPT = 30 * DAY
BATCH = 50  # a run adds one version and one report, so this soon clears any backlog


def clean(backend: Backend, state: State) -> None:
    now = backend.clock.now()
    needed = {state.head.version}.union(*(delivery.pinned() for delivery in state.deliveries.values()))
    _work(backend, state)
    store.drop_old_data(backend, state.id, state.head.version, needed)
    _log(backend, state, needed, now)
    _reports(backend, state, now)
    backend.blobs.delete([blob.key for blob in backend.blobs.list(keys.exports(state.id)) if blob.modified < now - DAY])


def _work(backend: Backend, state: State) -> None:
    """Only that of finished runs, so that it is safe even for a worker that has lost its lease."""
    unfinished = keys.work(state.id, state.run.number if state.run else state.runs + 1)
    kept = (state.head.ledger, state.head.partitions)
    files = backend.blobs.list(keys.all_work(state.id))
    backend.blobs.delete([blob.key for blob in files if blob.key < unfinished and blob.key not in kept])


def _log(backend: Backend, state: State, needed: set[int], now: float) -> None:
    for item in backend.table.list(versions.group(state.id), limit=BATCH):
        version = Version.model_validate_json(item.doc)
        if version.published > now - LOG_KEPT or version.number >= state.head.version:
            return
        if version.number not in needed:
            store.drop_changes(backend, state.id, version.number)
            backend.table.write(Write(item.group, item.key, None))


def _reports(backend: Backend, state: State, now: float) -> None:
    for item in backend.table.list(reports_group(state.id), limit=BATCH):
        report = Report.model_validate_json(item.doc)
        if (report.finished or "") > iso(now - LOG_KEPT) or (state.last and report.run >= state.last.run):
            return
        backend.table.write(Write(item.group, item.key, None))
