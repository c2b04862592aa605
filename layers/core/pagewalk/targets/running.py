"""Saves what FILE|NAME stands for, and runs it: parents first, and past a source that fails."""

from collections.abc import Collection, Iterator, Sequence
from threading import Event
from time import time
from typing import Literal, NamedTuple

from pagewalk.errors import PagewalkError, Problem
from pagewalk.expressions.dates import iso
from pagewalk.paging.walk import Reason
from pagewalk.problems import refuse
from pagewalk.service.shown import some
from pagewalk.sources.loading import secret_advice
from pagewalk.sources.report import Report
from pagewalk.sources.run_state import RunOptions
from pagewalk.sources.source import Source
from pagewalk.targets import Json, Target, Watch, choosing
from pagewalk.targets.choosing import Settings
from pagewalk.targets.secrets import Giving


class Saved(NamedTuple):
    id: str
    source: Source


def save(giving: Giving, what: Settings | str, only: Collection[str] = ()) -> list[Saved]:
    """Parents first. Saves nothing if any of them lacks a secret."""
    if isinstance(what, Settings) and what.has_several:
        return _save_several(giving, what, only)
    source = choosing.one(giving, what, only)
    is_as_stored = isinstance(what, str) and not source["jsonApiSecrets"]
    return [Saved(source["id"] if is_as_stored else giving.target.save(source), choosing.source_in(source))]


def run_in_turn(
    target: Target, sources: Sequence[Saved], options: RunOptions, watch: Watch, stop: Event
) -> Iterator[Json]:
    """A report for each source, as it ends."""
    failed: set[str] = set()
    for source_id, source in sources:
        if stop.is_set():
            report = _not_run(source, "partial", "cancelled", "It was not started: the command was cancelled.")
        elif parents := " and ".join(sorted(source.parents & failed)):
            report = _not_run(source, "failed", "parent_failed", f"It was skipped, since it follows {parents}.")
        else:
            try:
                report = target.run(source_id, options, watch, stop, join=True)
            except PagewalkError as error:
                report = _not_run(source, "failed", "error", str(error))
        if report["status"] == "failed":
            failed.add(source.name)
        yield report


def _save_several(giving: Giving, settings: Settings, only: Collection[str]) -> list[Saved]:
    entries = settings.entries(giving.tell)
    chosen = giving.to(choosing.picked(entries, only), entries)
    sent = [choosing.as_sent(entry) for entry in chosen]
    refuse(list(_unset_secrets(giving.target, giving.target.import_sources(sent, dry_run=True))))
    ids = {each["name"]: each["id"] for each in giving.target.import_sources(sent)}
    return [Saved(ids[entry.source.name], entry.source) for entry in choosing.parents_first(chosen)]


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
        for name in sorted(
            set(each["missingSecrets"]).difference((target.unstored_secrets or {}).get(each["name"], ()))
        ):
            needed_by.setdefault(name, []).append(each["name"])
    for name, sources in needed_by.items():
        yield Problem("", f"The secret {name} is not set for {some(sources)}. Give it ({secret_advice(name)}).")
