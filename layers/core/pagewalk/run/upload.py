"""Feeds a file source. A file is a run of one page, whose rows replace those of the same file name."""

from typing import Any

from pagewalk import formats
from pagewalk.backends import disk
from pagewalk.backends.disk import DiskFull
from pagewalk.backends.lease import LeaseLost
from pagewalk.backends.ports import Backend
from pagewalk.client.non_answers import error_at_the_end
from pagewalk.dataset.comparison import Cutoff
from pagewalk.errors import CallFailed, Conflict, Refused, TooLarge
from pagewalk.expressions.json5 import parse
from pagewalk.formats.unpacking import inflate, without_guard
from pagewalk.manifest.model import Manifest
from pagewalk.paging.walk import Ending
from pagewalk.partitions.state import PartitionState, load
from pagewalk.rows import files
from pagewalk.rows.items import Found, find_records
from pagewalk.rows.mapper import Scope
from pagewalk.rows.results import Tally
from pagewalk.run import checkpoints, publish, stages
from pagewalk.run.active import ActiveRun, Worker
from pagewalk.run.verdict import NO_USABLE_RECORDS
from pagewalk.run.worker import ending_of, working_on
from pagewalk.schedule.tick import nudge
from pagewalk.sources import registry
from pagewalk.sources.report import Report
from pagewalk.sources.state import State

MAX_FILE = 100 * 1024 * 1024
MAX_NAME = 255


class _Unusable(Refused):
    """No record of the file would give a row."""


def upload(
    backend: Backend, source_id: str, name: str, data: bytes, deadline: float | None = None, content_type: str = ""
) -> Report:
    """Raises Refused or DiskFull with the dataset as it was, or Conflict while another upload is under way.

    A file that is refused for what it holds leaves a failed report.
    """
    stored = registry.get(backend.table, source_id)
    manifest = stored.source.manifest
    if not manifest.file:
        raise Refused(f'{stored.source.name} reads an API. Only a manifest with "file": true takes uploads.')
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise Refused(f"A file's name must be 1 to {MAX_NAME} printable characters.")

    def begin(state: State) -> None:
        state.check_no_task()
        state.begin_run(backend.clock.now()).report.file = name  # in place of any run that was interrupted

    refusal = None
    try:
        with working_on(backend, source_id, deadline) as lock:
            lock.change(begin)
            run = ActiveRun(lock, stored, Worker())
            try:
                found = _read(manifest, name, data, content_type)
                with disk.writing("PAGEWALK_HOME"):
                    _publish(run, name, found)
            except DiskFull:  # the file is not at fault
                lock.change(lambda state: setattr(state, "run", None))
                raise
            except (Refused, TooLarge) as error:
                refusal = str(error) if str(error).startswith(f"{name} ") else f"{name}: {error}"
                ending = NO_USABLE_RECORDS if isinstance(error, _Unusable) else ending_of(error)
                publish.fail(lock, run.report, ending.saying(refusal))
    except LeaseLost:
        raise Conflict("The source was deleted during the upload.") from None
    nudge(backend, lock.state)
    if refusal:
        raise Refused(refusal)
    assert lock.state.last  # the report, with any warning that a chore added
    return lock.state.last


def _read(manifest: Manifest, name: str, data: bytes, content_type: str) -> Found:
    format = formats.choose(manifest.format, content_type, name)

    def read(data: bytes) -> Any:
        value = format.read_file(without_guard(inflate(data, MAX_FILE)))
        if last := error_at_the_end(manifest, value):
            raise ValueError(f"ends with an error, {last[:100]!r}. If no record is missing, take that item out")
        return value

    try:
        return find_records(manifest, parse(data, name, MAX_FILE, read))
    except CallFailed as error:
        raise Refused(str(error).replace("The reply", "The file")).about(error.setting) from None


def _publish(run: ActiveRun, name: str, found: Found) -> Report:
    manifest, head = run.manifest, run.head
    if found.items is None:
        message = f"There is no list at the records path {manifest.records!r}. To empty a file's rows, send []."
        raise Refused(message).about("records")
    partitions = load(run.backend, head.partitions)
    known = {key: kind for other in partitions.values() if other.item != name for key, kind in other.kinds.items()}
    partitions[name] = PartitionState(item=name, kinds=files.kinds(manifest, found.records.values, known))

    stages.plan(run)
    run.report.warn([found.warning.replace("The reply", "The file")] if found.warning else [])
    for rows in run.mapper.map(found.records, Scope(file=name), tally := Tally()):
        run.staging.add(rows, name)
    run.report.count(tally)
    if found.items and not tally.usable:
        raise _Unusable(NO_USABLE_RECORDS.message)
    checkpoints.save(run)

    with publish.compare(run) as comparison:
        changes = comparison.missing([Cutoff(name, run=run.state.number)]).rule({name: "remove"})
        version = publish.write(run, comparison, changes)
    head.run, head.partitions = run.state.number, publish.write_partitions(run, partitions.values())
    ending = Ending(reason="end", message=f"{name} was read.")
    return publish.commit(run.lock, run.report, "complete", ending, head, version)
