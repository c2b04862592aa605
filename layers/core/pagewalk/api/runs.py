"""Routes that start, stop and report on runs."""

from typing import Annotated

from aws_lambda_powertools.event_handler.openapi.params import Query
from typing_extensions import TypedDict

from pagewalk.api.protocol import BASE
from pagewalk.api.resolver import Resolver
from pagewalk.backends.ports import Backend
from pagewalk.service import runs, views
from pagewalk.sources import registry
from pagewalk.sources.report import Report
from pagewalk.sources.run_state import RunOptions

Force = Annotated[bool, Query(description="Carry out removals that would be held back.")]
ForceHeld = Annotated[
    str | None,
    Query(alias="forceHeld", max_length=100, description="The last run's id: remove only rows that it left held."),
]
Full = Annotated[bool, Query(description="Make a full walk of every item.")]


class Started(TypedDict):
    run: str


class Cancelled(TypedDict):
    cancelled: bool


def register(app: Resolver, backend: Backend) -> None:
    @app.route(f"{BASE}/<id>/indexAll", ["GET", "POST"], summary="Start a run, or name the one under way")
    def index_all(id: str, force: Force = False, force_held: ForceHeld = None, full: Full = False) -> Started:
        return Started(run=runs.request(backend, id, RunOptions(force, force_held, full)))

    @app.post(f"{BASE}/<id>/cancel", summary="Stop the run, and publish what it has fetched")
    def cancel(id: str) -> Cancelled:
        return Cancelled(cancelled=runs.cancel(backend, registry.get(backend.table, id).id))

    @app.post(f"{BASE}/<id>/resync", summary="Send everything to the destinations again")
    def resync(id: str) -> bool:
        from pagewalk.delivery import loop

        loop.resync(backend, registry.get(backend.table, id).id)
        return True

    @app.get(f"{BASE}/<id>/runs", summary="List the reports, newest first")
    def list_runs(id: str, limit: Annotated[int, Query(ge=1, le=1000)] = 50) -> list[Report]:
        return runs.reports(backend, registry.get(backend.table, id).id, limit)

    @app.get(f"{BASE}/<id>/runs/<run>", summary="Read one report")
    def read_run(id: str, run: str) -> Report:
        return runs.report(backend, registry.get(backend.table, id).id, run)

    @app.get(f"{BASE}/<id>/budget", summary="Count the calls used and left in each window")
    def budget(id: str) -> views.Budget:
        return views.budget(backend, registry.get(backend.table, id))
