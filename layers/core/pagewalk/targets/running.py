"""Saves what FILE|NAME stands for, and runs it: parents first, and past a source that fails."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from threading import Event
from time import time
from typing import Literal, NamedTuple

from pagewalk.errors import PagewalkError, Problem
from pagewalk.expressions.dates import iso
from pagewalk.paging.walk import Reason
from pagewalk.problems import refuse
from pagewalk.service import parents
from pagewalk.service.shown import some
from pagewalk.sources.loading import secret_advice
from pagewalk.sources.report import Report
from pagewalk.sources.run_state import RunOptions
from pagewalk.sources.source import Source
from pagewalk.targets import Json, Target, Watch, choosing
from pagewalk.targets.choosing import Settings
from pagewalk.targets.secrets import Giving

RUNS_LOOKED_AT = 100


class Saved(NamedTuple):
    id: str
    source: Source


def save(giving: Giving, what: Settings | str, only: Collection[str] = ()) -> list[Saved]:
    """Saves nothing if any of them lacks a secret or a parent."""
    if isinstance(what, Settings) and what.has_several:
        return _save_several(giving, what, only)
    source = choosing.one(giving, what, only)
    is_as_stored = isinstance(what, str) and not source["jsonApiSecrets"]
    return [Saved(source["id"] if is_as_stored else giving.target.save(source), choosing.source_in(source))]


def run_in_turn(
    target: Target, sources: Sequence[Saved], options: RunOptions, watch: Watch, stop: Event
) -> Iterator[Json]:
    """A report for each source, as it ends."""
    ended: dict[str, Json] = {}
    for source_id, source in _in_order(target, sources):
        if stop.is_set():
            report = _not_run(source, "partial", "cancelled", "It was not started: the command was cancelled.")
        else:
            try:
                report = _skipped(source, ended) or target.run(source_id, options, watch, stop, join=True)
            except PagewalkError as error:
                report = _not_run(source, "failed", "error", str(error))
        ended[source.name] = report
        yield report


def _save_several(giving: Giving, settings: Settings, only: Collection[str]) -> list[Saved]:
    target, entries = giving.target, settings.entries(giving.tell)
    chosen = giving.to(choosing.picked(entries, only), entries)
    sent = [choosing.as_sent(entry) for entry in chosen]
    foreseen = target.import_sources(sent, dry_run=True)
    refuse([*_unset_secrets(target, foreseen), *_unknown_parents(target, [entry.source for entry in chosen])])
    for each in foreseen:
        if each["changed"]:
            giving.tell(f"Note: {each['name']} has changed: {choosing.changed_keys(each)}.")
    return [Saved(each["id"], entry.source) for each, entry in zip(target.import_sources(sent), chosen, strict=True)]


def _in_order(target: Target, sources: Sequence[Saved]) -> list[Saved]:
    """As in the file, but parents first, and before all else those that a shared budget has kept waiting longest."""

    def waiting_since(saved: Saved) -> tuple[bool, str]:
        reports = []
        with suppress(PagewalkError):  # its run will say what is wrong
            reports = target.runs(saved.id, RUNS_LOOKED_AT) if saved.source.budget.key else []
        if not reports or reports[0]["reason"] != "budget":
            return True, ""
        return False, next((report["started"] for report in reports if report["calls"]), "")

    by_name = {saved.source.name: saved for saved in sources}
    find = {name: saved.source for name, saved in by_name.items()}.get
    turns = sorted(sources, key=waiting_since)
    names = dict.fromkeys(name for saved in turns for name in parents.parents_first([saved.source.name], find))
    return [by_name[name] for name in names if name in by_name]


def _skipped(source: Source, ended: dict[str, Json]) -> Json | None:
    """Its report, if a parent's run leaves it nothing to do."""
    for name in sorted(source.parents & ended.keys()):
        if ended[name]["status"] == "failed":
            return _not_run(source, "failed", "parent_failed", f"It was skipped, since it follows {name}.")
    parent = ended.get(source.manifest.for_each.source or "") if source.manifest.for_each else None
    if parent and parent["status"] == "partial" and not parent["version"]:
        return _not_run(source, "partial", parent["reason"], f"It waits for the first records of {parent['source']}.")
    return None


def _not_run(source: Source, status: Literal["partial", "failed"], reason: Reason, message: str) -> Json:
    """It has no run's id, and is not stored."""
    now = iso(time())
    report = Report(
        source=source.name, run="", started=now, finished=now, status=status, reason=reason, message=message
    )
    return report.model_dump(mode="json")


def _unset_secrets(target: Target, imported: list[Json]) -> Iterator[Problem]:
    needed_by: dict[str, list[str]] = {}
    for each in imported:
        unstored = (target.unstored_secrets or {}).get(each["name"], ())
        for name in sorted(set(each["missingSecrets"]).difference(unstored)):
            needed_by.setdefault(name, []).append(each["name"])
    for name, sources in needed_by.items():
        yield Problem("", f"The secret {name} is not set for {some(sources)}. Give it ({secret_advice(name)}).")


def _unknown_parents(target: Target, sources: list[Source]) -> Iterator[Problem]:
    names = {source.name for source in sources}
    for source in sources:
        for parent in sorted(source.parents - names):
            if not target.find(parent):
                yield Problem("", f"{source.name} follows {parent}, which is neither saved nor to be run with it.")
