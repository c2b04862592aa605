"""A run, from top to bottom: plan, fetch, map, stage, checkpoint, decide removals, publish."""

from pagewalk.errors import CallFailed
from pagewalk.run import publish, stages
from pagewalk.run.active import ActiveRun
from pagewalk.run.fetch import Fetcher
from pagewalk.run.in_flight import Call
from pagewalk.run.removals import Removals
from pagewalk.run.verdict import Verdict
from pagewalk.sources.report import Report


def advance(run: ActiveRun) -> Report:
    """Takes the run as far as this worker can. If that is not the end, another goes on from the checkpoint."""
    fetcher = None
    while True:
        match stages.stage_of(run):
            case "planning":
                stages.plan(run)
            case "waiting":
                if not stages.wait(run):
                    return run.report
            case "walking":
                fetcher = fetcher or Fetcher(run)
                _walk(run, fetcher)
                if stages.is_left_to_another(run):
                    return run.report
            case "publishing":
                return _publish(run)


def _walk(run: ActiveRun, fetcher: Fetcher) -> None:
    stages.begin_walking(run)
    while call := fetcher.next_answered():
        _take_page(run, fetcher, call)
        del call  # a reply may take gigabytes, so it goes before the next is fetched
        fetcher.checkpoints.save_if_due()
    fetcher.park_or_end()


def _take_page(run: ActiveRun, fetcher: Fetcher, call: Call) -> None:
    walk, again = call.walk, call.walk.second_look is not None
    try:
        reply = call.reply.result()
        known = call.known if reply.is_known else None
        page = walk.reader.recall(reply, known.page) if known else walk.reader.read(reply, again)
    except CallFailed as failure:
        fetcher.walks.fail(walk, failure)
        return
    slices = fetcher.known_pages.replay(known, walk, page) if known else []
    for rows in run.mapper.map(page.records, page.scope, page.tally) if not known else ():
        if run.manifest.id or not again:  # with no id, a record that has changed since would pass for a new one
            slices.append(run.staging.add(rows, walk.planned.partition.item, again, walk.saved.walk.query.window))
    fetcher.walks.step_past(walk, page)
    fetcher.known_pages.note(walk, call.position, page, slices, known)


def _publish(run: ActiveRun) -> Report:
    verdict = Verdict(run)
    removals = Removals(run, verdict)
    version = None
    is_known_empty = not run.base and verdict.all_ended  # its table is published all the same, for queries to find
    if not verdict.all_failed and (run.checkpoint.staged.rows or removals.are_possible or is_known_empty):
        with publish.compare(run) as comparison:
            verdict.check_ids(comparison)
            changes = removals.decide(comparison)
            version = publish.write(run, comparison, changes)
    return publish.conclude(run, verdict, removals.emptied(), version)
