"""Ends a run. Its files are written first; one conditional write then publishes them all, with the report."""

from collections.abc import Iterable
from contextlib import AbstractContextManager

from pagewalk.backends.ports import Write
from pagewalk.dataset import limits, store
from pagewalk.dataset.comparison import Changes, Comparison, comparing
from pagewalk.dataset.ledger import Lines
from pagewalk.dataset.merge import Merge
from pagewalk.dataset.store import Content
from pagewalk.dataset.versions import Version
from pagewalk.expressions.dates import iso
from pagewalk.manifest.model import Manifest
from pagewalk.paging.seen import WORD
from pagewalk.paging.walk import Ending
from pagewalk.partitions import for_each, orders
from pagewalk.partitions import state as partition_states
from pagewalk.partitions.state import PartitionState
from pagewalk.run import advice, known_pages, lost_fields, upgrade
from pagewalk.run.active import ActiveRun
from pagewalk.run.verdict import Status, Verdict
from pagewalk.schedule import backfill, next_run
from pagewalk.sources import registry
from pagewalk.sources.lock import SourceLock
from pagewalk.sources.report import Report
from pagewalk.sources.state import Head, State


def compare(run: ActiveRun) -> AbstractContextManager[Comparison]:
    prepare(run)
    columns = len(run.mapper.columns)
    return comparing(run.staging, run.base, run.head.ledger, columns, has_one_item(run.manifest), run.state.number)


def prepare(run: ActiveRun) -> None:
    if run.base:
        run.base = upgrade.as_table(run.lock, run.source.source, run.base)
    run.head.ledger = run.lock.state.head.ledger


def has_one_item(manifest: Manifest) -> bool:
    return not (manifest.for_each or manifest.file)


def write(run: ActiveRun, comparison: Comparison, changes: Changes) -> Version | None:
    """Stores the ledger and, if any row or column changed, a version. Counts the changes into the report and head."""
    run.report.duplicates += sum(comparison.duplicates().values())
    merge = Merge(changes, run.staging, run.base, run.mapper.columns, run.manifest)
    if not (run.manifest.file or run.forced):
        lost_fields.check(run, merge, changes)
    run.head.pages = known_pages.keep(run, changes.db)
    return write_content(run, changes.lines, merge.content())


def write_content(run: ActiveRun, lines: Lines, content: Content, afresh: bool = False) -> Version | None:
    report, head, writer = run.report, run.head, upgrade.writer(run.lock, run.source.source)
    version, head.ledger, counts, more_held = store.write(writer, lines, run.base, content, report.run, afresh)
    report.added, report.updated = counts["added"], counts["updated"]
    report.unchanged, report.removed = counts["unchanged"], counts["removed"]
    head.held += more_held
    if version:
        head.version, head.records = version.number, version.rows
    return version


def conclude(run: ActiveRun, verdict: Verdict, emptied: set[str], version: Version | None) -> Report:
    """Publishes the version, with what the walks have learnt."""
    checkpoint, head = run.checkpoint, run.head
    if checkpoint.stop and not verdict.partitions:
        return commit(run.lock, run.report, "partial", checkpoint.stop, head)
    partitions = _partitions_after(run, verdict, emptied)
    for partition in partitions:
        limits.check_rows(len(partition.seen) // WORD)  # a walk that goes on holds all its ids in memory
    head.run = head.run if verdict.all_failed else run.state.number
    if verdict.orders and not verdict.all_failed:
        key = f"{run.folder}orders-{run.lock.fence}"
        head.orders = orders.write(run.lock.scratch, key, head.orders, partitions, verdict.orders)
    head.partitions = write_partitions(run, partitions)
    owed = sum(each.turns.round == checkpoint.round for each in partitions) < checkpoint.items
    goes_on = for_each.has_rounds(run.manifest) and owed and (checkpoint.stop or verdict.cut_off)
    head.round = checkpoint.round if goes_on else 0
    status, ending = verdict.conclusion()
    if run.manifest.windows:
        run.report.progress = share = _progress(run, verdict, partitions)
        if status == "partial" and any(each.suspended for each in partitions):
            said = f" {int(share * 100)}% of the range is done, and the next run goes on from there."
            ending = ending.saying(ending.message + said)
        head.pace = backfill.pace_with(run.lock.state, run.report, checkpoint.digest, run.backend.clock.now())
    return commit(run.lock, run.report, status, ending, head, version)


def _progress(run: ActiveRun, verdict: Verdict, partitions: list[PartitionState]) -> float:
    """The share of the windows' range that is done, over all the items."""
    checkpoint, only_changed = run.checkpoint, bool(run.manifest.for_each and run.manifest.for_each.only_changed)

    def share(partition: PartitionState) -> float:
        walk = partition.suspended or (None if verdict.all_failed else verdict.walks.get(partition.item))
        if walk and walk.dates:
            return walk.dates.share
        return (
            partition.turns.finished
            if only_changed
            else partition.turns.round == checkpoint.round and bool(partition.basis)
        )

    return round(min(sum(map(share, partitions)) / (checkpoint.items or 1), 1), 4)


def write_partitions(run: ActiveRun, partitions: Iterable[PartitionState]) -> str:
    return run.lock.scratch.store(f"{run.folder}items-{run.lock.fence}.jsonl", map(partition_states.line, partitions))


def fail(lock: SourceLock, report: Report, ending: Ending) -> Report:
    """Ends the run with nothing published."""
    nothing = {"added": 0, "updated": 0, "unchanged": 0, "removed": 0}
    return commit(lock, report.model_copy(update=nothing), "failed", ending)


def commit(
    lock: SourceLock,
    report: Report,
    status: Status,
    ending: Ending,
    head: Head | None = None,
    version: Version | None = None,
) -> Report:
    backend, source_id, now = lock.backend, lock.state.id, lock.backend.clock.now()
    head = head or lock.state.head
    report.status, report.reason, report.message, report.finished = status, ending.reason, ending.message, iso(now)
    report.message += "" if status == "failed" else report.losses()
    report.records, report.version, report.held = head.records, head.version, head.held

    def edit(state: State) -> list[Write]:
        if state.last and state.last.run == report.run:
            return []
        assert state.run
        run, state.run = state.run, None
        state.head, state.last, state.chores_at = head, report, now
        state.erasing |= bool(version and run.task and run.task.name == "forget")
        for delivery in state.deliveries.values() if version else ():
            if state.erasing:
                delivery.pass_on_to(head.version)
            else:
                delivery.since = delivery.since or now
        stored = registry.get(backend.table, source_id)
        state.ask_for_inspections(stored.source)
        report.advice = advice.for_run(report, ending, stored.source.manifest, head.held_for)
        report.destinations = state.destinations()
        if not run.task:
            next_run.after_run(backend, state, stored, run.started, retry=run.scheduled and ending.passing)
        return [report.write(source_id), *([version.write()] if version else [])]

    lock.change(edit)
    return report


def _partitions_after(run: ActiveRun, verdict: Verdict, emptied: set[str]) -> list[PartitionState]:
    number, round_, before = run.state.number, run.checkpoint.round, run.lock.state.head
    known = partition_states.load(run.backend, before.partitions)
    if verdict.all_failed:  # nothing was published, so nothing that the walks learnt may be kept
        for item in verdict.walks:
            known.setdefault(item, PartitionState(item=item)).end_turn(number, round_)
        return list(known.values())
    if not run.manifest.for_each and run.head.ledger != before.ledger:
        known = {}  # the rows of former items now belong to the one walk
    for item, walk in verdict.walks.items():
        partition, ending = verdict.partitions[item], verdict.endings[item]
        further_on = bool(partition.suspended and walk.this_run.pages and not walk.this_run.restarted)
        partition.end_turn(number, round_, ending.reason == "end", further_on)
        partition.learn(walk, ending, run.manifest)
    return [partition for item, partition in (known | verdict.partitions).items() if item not in emptied]
