"""Sources as callers see them: with their status, and never with a secret's value."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, cast

from pydantic import ValidationError
from typing_extensions import TypedDict

from pagewalk.backends.ports import Backend
from pagewalk.budget import meter
from pagewalk.errors import Unreadable
from pagewalk.expressions.dates import iso
from pagewalk.sources import registry, state
from pagewalk.sources.registry import SavedSource
from pagewalk.sources.report import Advice, Report
from pagewalk.sources.state import State

Json = dict[str, Any]


class Window(TypedDict):
    window: str
    limit: int | None
    used: int
    left: int | None
    renews: str


class Budget(TypedDict):
    key: str | None
    maxCallsPerRun: int | None
    callsPerMinute: float | None
    windows: list[Window]


NO_BUDGET = Budget(key=None, maxCallsPerRun=None, callsPerMinute=None, windows=[])


class Backfill(TypedDict):
    progress: float  # the share of the windows' range that is done
    ends: str | None  # an estimate


class Status(TypedDict):
    records: int
    held: int
    heldAdvice: Advice | None
    backfill: Backfill | None
    lastRun: Report | None
    run: Report | None
    erasing: bool  # a `forget` has its report, but the earlier versions are not yet gone
    nextRun: str | None
    budget: Budget
    destinations: list[Json]
    missingSecrets: list[str]  # it makes no call until they are given
    error: str | None  # why the rest is blank: the source's state cannot be read


class SourceView(TypedDict):
    id: str
    revision: str
    name: str
    description: str
    locale: str | None
    turSNSites: list[str]
    jsonApiManifest: Json | str | None
    catalogUrl: str | None
    authHeaderName: str | None
    trustEnd: bool
    secretsArn: str | None
    schedule: Json | str | None
    enabled: bool
    keepHistory: str
    parquetFile: bool
    destinations: list[Json]
    secretNames: list[str]
    status: Status


def view(backend: Backend, stored: SavedSource) -> SourceView:
    try:
        return _view(backend, stored, state.load(backend.table, stored.id))
    except Unreadable as error:
        return _view(backend, stored, State(id=stored.id, name=""), str(error))


def every(backend: Backend) -> list[SourceView]:
    """By name."""
    found = sorted(registry.every(backend.table), key=lambda stored: stored.source.name)
    readable, errors = state.from_items(backend.table.list(state.GROUP))
    states = {each.id: each for each in readable} | {key: State(id=key, name="") for key in errors}
    present = [stored for stored in found if stored.id in states]
    # Each counted budget is a read of its own, and API Gateway waits only 29 seconds.
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda stored: _view(backend, stored, states[stored.id], errors.get(stored.id)), present))


def budget(backend: Backend, stored: SavedSource) -> Budget:
    return cast(Budget, meter.of(backend, stored).usage())


def _view(backend: Backend, stored: SavedSource, current: State, error: str | None = None) -> SourceView:
    source = stored.source
    calls = NO_BUDGET if error else budget(backend, stored)  # a newer release's manifest may not be readable
    status = Status(
        records=current.head.records,
        held=current.head.held,
        heldAdvice=_held_advice(stored, current),
        backfill=None if error else _backfill(backend, stored, current),
        lastRun=current.last,
        run=current.run.shown if current.run else None,
        erasing=current.erasing,
        nextRun=_next_run(current, calls),
        budget=calls,
        destinations=current.destinations(),
        missingSecrets=stored.missing_secrets,
        error=error,
    )
    names = sorted({*stored.secret_names, *(source.needed_secrets() if source.secrets_arn and not error else ())})
    members = source.model_dump(mode="json", by_alias=True)
    return cast(
        SourceView, {"id": stored.id, "revision": stored.revision, **members, "secretNames": names, "status": status}
    )


def _next_run(current: State, calls: Budget) -> str | None:
    """A preview, or another source of the key, may have spent the calls since the schedule last looked."""
    if (start := current.next_start()) is None:
        return None
    return max([iso(start), *(window["renews"] for window in calls["windows"] if window["left"] == 0)])


def _held_advice(stored: SavedSource, current: State) -> Advice | None:
    if not current.head.held:
        return None
    from pagewalk.run.advice import for_held  # few sources need it, so a cold start does without

    with suppress(ValidationError):  # a newer release's manifest must not take the list down
        return for_held(current.head.held_for, stored.source.manifest)
    return None


def _backfill(backend: Backend, stored: SavedSource, current: State) -> Backfill | None:
    if not (stored.source.manifest_object or {}).get("windows"):
        return None
    from pagewalk.schedule.backfill import outlook

    with suppress(ValidationError):
        if found := outlook(backend, stored, current):
            return Backfill(progress=found[0], ends=None if found[1] is None else iso(found[1]))
    return None
