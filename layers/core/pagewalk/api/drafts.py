"""Routes for a source that is still being written. None of them saves anything."""

import json
from typing import Any

from aws_lambda_powertools.event_handler import Response
from typing_extensions import TypedDict

from pagewalk.api import bodies
from pagewalk.api.protocol import BASE
from pagewalk.api.resolver import Resolver
from pagewalk.backends.ports import Backend
from pagewalk.errors import Refused
from pagewalk.expressions.dates import iso
from pagewalk.expressions.json5 import parse
from pagewalk.manifest import checks
from pagewalk.schedule import next_run
from pagewalk.service import parents, saving
from pagewalk.settings import schedule
from pagewalk.settings.schedule import Schedule
from pagewalk.sources import registry
from pagewalk.sources.registry import SavedSource

NEXT_TIMES = 3


class ScheduleView(TypedDict):
    text: str
    atOnce: bool  # a run begins as soon as it is saved
    next: list[str]


class Checked(TypedDict):
    warnings: list[str]
    schedule: ScheduleView


class Parsed(TypedDict):
    value: Any


BY_UPLOAD = ScheduleView(text="When a file is uploaded", atOnce=False, next=[])


def register(app: Resolver, backend: Backend) -> None:
    @app.post(f"{BASE}/check", summary="Check a source as a save would; with `id`, as a change to that one")
    def check() -> Checked:
        unsaved, source_id, forget = bodies.source(app.current_event)
        stored = registry.get(backend.table, source_id) if source_id else None
        source = saving.check(backend, unsaved, stored, forget)
        warnings = [*unsaved.notes, *checks.warnings(source.manifest), *parents.warnings(backend.table, source)]
        when = BY_UPLOAD if source.manifest.file else _schedule(backend, source.schedule, source.enabled, stored)
        return Checked(warnings=warnings, schedule=when)

    @app.post(f"{BASE}/check/schedule", summary="Check a schedule alone, and say when it would run")
    def check_schedule() -> ScheduleView:
        asked = bodies.model(app.current_event, bodies.ScheduleRequest)
        stored = registry.get(backend.table, asked.id) if asked.id else None
        chosen = None if asked.schedule is None else schedule.check_schedule(asked.schedule)
        parents.check_after(chosen, parents.finder(backend.table, {}))
        return _schedule(backend, chosen, asked.enabled, stored)

    @app.post(f"{BASE}/preview", summary="Fetch two pages and publish nothing; with `id`, using that source's secrets")
    def preview() -> Response[Any]:
        from pagewalk.preview import preview

        unsaved, source_id, _ = bodies.source(app.current_event)
        stored = registry.get(backend.table, source_id) if source_id else None
        return Response(200, "application/json", preview(backend, unsaved, stored).model_dump_json())

    @app.post(f"{BASE}/draft", summary="Draft a manifest from a URL or a curl command")
    def draft() -> Response[Any]:
        from pagewalk.draft import draft

        asked = bodies.model(app.current_event, bodies.DraftRequest)
        drafted = draft(backend, asked.text, asked.read_only, asked.source)
        return Response(200, "application/json", drafted.model_dump_json())

    @app.post(f"{BASE}/parse", summary="Turn JSON5 text into JSON")
    def parse_text() -> Parsed:
        value = parse(bodies.model(app.current_event, bodies.Text).text.encode(), "The text", bodies.MAX_BYTES)
        try:
            json.dumps(value, allow_nan=False)
        except ValueError:
            raise Refused("The text holds NaN or Infinity, which JSON cannot carry.") from None
        return Parsed(value=value)


def _schedule(backend: Backend, chosen: Schedule | None, enabled: bool, stored: SavedSource | None) -> ScheduleView:
    times, now = next_run.foreseen(backend, chosen, stored, NEXT_TIMES + 1) if enabled else [], backend.clock.now()
    later = [iso(time) for time in times if time > now][:NEXT_TIMES]
    text = schedule.describe(chosen or schedule.read_schedule(backend.default_schedule))
    return ScheduleView(text=text, atOnce=any(time <= now for time in times), next=later)
