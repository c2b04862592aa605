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
from pagewalk.service import saving
from pagewalk.settings import schedule
from pagewalk.sources import registry
from pagewalk.sources.source import Source

NEXT_TIMES = 3


class ScheduleView(TypedDict):
    text: str
    next: list[str]


class Checked(TypedDict):
    warnings: list[str]
    schedule: ScheduleView


class Parsed(TypedDict):
    value: Any


def register(app: Resolver, backend: Backend) -> None:
    @app.post(f"{BASE}/check", summary="Check a source as a save would; with `id`, as a change to that one")
    def check() -> Checked:
        unsaved, source_id, forget = bodies.source(app.current_event)
        saving.check(backend, unsaved, registry.get(backend.table, source_id) if source_id else None, forget)
        warnings = [*unsaved.notes, *checks.warnings(unsaved.source.manifest)]
        return Checked(warnings=warnings, schedule=_schedule(backend, unsaved.source))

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
        return Response(200, "application/json", draft(backend, asked.text, asked.read_only).model_dump_json())

    @app.post(f"{BASE}/parse", summary="Turn JSON5 text into JSON")
    def parse_text() -> Parsed:
        value = parse(bodies.model(app.current_event, bodies.Text).text.encode(), "The text", bodies.MAX_BYTES)
        try:
            json.dumps(value, allow_nan=False)
        except ValueError:
            raise Refused("The text holds NaN or Infinity, which JSON cannot carry.") from None
        return Parsed(value=value)


def _schedule(backend: Backend, source: Source) -> ScheduleView:
    if source.manifest.file:
        return ScheduleView(text="When a file is uploaded", next=[])
    chosen = source.schedule or schedule.read_schedule(backend.default_schedule)
    times: list[str] = []
    moment: float | None = backend.clock.now()
    while source.enabled and len(times) < NEXT_TIMES and moment and (moment := schedule.next_time(chosen, moment)):
        times.append(iso(moment))
    return ScheduleView(text=schedule.describe(chosen), next=times)
