"""Runs that make no call: `restore` and `forget`. One that is taken over begins again."""

from collections.abc import Iterator
from contextlib import contextmanager

from pagewalk.dataset import files, restore, sql, versions
from pagewalk.dataset.ledger import Lines
from pagewalk.dataset.store import Content
from pagewalk.dataset.versions import Version
from pagewalk.paging.walk import Ending
from pagewalk.partitions import state as partition_states
from pagewalk.partitions.change_offset import ChangeOffset
from pagewalk.partitions.state import PartitionState
from pagewalk.run import publish
from pagewalk.run.active import ActiveRun
from pagewalk.sources.report import Report
from pagewalk.sources.run_state import Task

CANCELLED = Ending(reason="cancelled", message="The run was cancelled before it changed anything.")
NOT_YET_ERASED = "The files were rewritten, but earlier versions are not erased yet. If this stays, run `forget` again."
EXCLUDED = "If that version had values that `exclude` now leaves out, they are back until the next walk."


def carry_out(run: ActiveRun, task: Task) -> Report:
    if run.cancelled:
        return publish.fail(run.lock, run.report, CANCELLED)
    publish.prepare(run)
    assert run.base
    run.head.pages = []
    if task.name == "restore":
        target = versions.get(run.backend.table, run.source.id, task.version)
        version = _restore(run, run.base, target)
        message = f"The dataset is as run {task.run} left it."
        message += "" if run.manifest.file else " The next walk is a full one."
    else:
        version, message = _forget(run, run.base), NOT_YET_ERASED
    run.head.run = run.state.number
    return publish.commit(run.lock, run.report, "complete", Ending(reason="end", message=message), run.head, version)


def _restore(run: ActiveRun, base: Version, target: Version) -> Version | None:
    with _open(run, base, target) as lines:
        content = restore.to_version(lines, base, target, run.state.number)
        if run.head.held:  # or the walk that is undone would still count as one of two
            restore.release_holds(lines)
        version = publish.write_content(run, lines, content)
        changed = restore.items_changed(lines)
    run.report.unchanged = target.rows - run.report.added - run.report.updated
    run.report.warn([EXCLUDED] if version and run.manifest.exclude else [])
    # No walk has seen the dataset as it now is, and an item that has rows again must be known to be swept.
    partitions = {item: PartitionState(item=item) for item in changed}
    partitions |= partition_states.load(run.backend, run.head.partitions)
    for item, partition in partitions.items():
        partition.suspended, partition.seen, partition.held = None, b"", False
        partition.changes = ChangeOffset(outdated=True)  # the changes that it has passed may be undone
        partition.kinds = {} if item in changed else partition.kinds
    run.head.partitions = publish.write_partitions(run, partitions.values())
    run.head.full_run, run.head.round, run.head.pace = run.state.number, 0, None
    return version


def _forget(run: ActiveRun, base: Version) -> Version | None:
    with _open(run, base) as lines:
        columns = [column for column in base.columns if not column.vacant]  # a key can be personal data too
        content = Content(columns, base.separator, base.width)
        version = publish.write_content(run, lines, content, afresh=True)
    run.report.unchanged = base.rows
    return version


@contextmanager
def _open(run: ActiveRun, *read: Version) -> Iterator[Lines]:
    rows = min(max(version.rows for version in read), sql.IN_MEMORY_IDS)
    memory = max(sql.memory_for(rows, version.width, len(version.columns)) for version in read)
    with files.writing(run.lock.scratch, memory) as opened:
        # Only a walk may merge the items, since it also records the one that they become.
        yield Lines(opened, run.head.ledger, run.head.ledger.one_item and publish.has_one_item(run.manifest))
