"""Routes that go back to an earlier version, erase the past, and name the Iceberg table."""

from typing import Annotated, Any

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.params import Query
from typing_extensions import TypedDict

from pagewalk.api.data import pending
from pagewalk.api.protocol import BASE
from pagewalk.api.resolver import Resolver
from pagewalk.api.runs import Started
from pagewalk.backends.ports import Backend
from pagewalk.service import history
from pagewalk.sources import registry

Run = Annotated[str, Query(max_length=100, description="The run whose version is to be published again, or a time.")]


class TableAddress(TypedDict):
    metadata: str


def register(app: Resolver, backend: Backend) -> None:
    @app.post(f"{BASE}/<id>/restore", summary="Start a run that publishes an earlier version again")
    def restore(id: str, run: Run) -> Started:
        return Started(run=history.restore(backend, registry.get(backend.table, id).id, run))

    @app.post(f"{BASE}/<id>/forget", summary="Start a run that erases every earlier version and change, for good")
    def forget(id: str) -> Started:
        return Started(run=history.forget(backend, registry.get(backend.table, id).id))

    @app.get(f"{BASE}/<id>/table", summary="Read the address of the current Iceberg metadata file")
    def read_table(id: str) -> Response[Any]:
        address = history.table_address(backend, registry.get(backend.table, id).id)
        if address is None:
            return pending("The table is being made.")
        return Response(200, "application/json", TableAddress(metadata=address))
