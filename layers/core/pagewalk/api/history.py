"""Routes that follow a record, go back to an earlier version, erase the past, and name the Iceberg table."""

from typing import Annotated, Any

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.params import Query
from typing_extensions import TypedDict

from pagewalk.api.data import LONGEST_PARAMETER, Cursor, Limit, pending
from pagewalk.api.protocol import BASE
from pagewalk.api.resolver import Resolver
from pagewalk.api.runs import Started
from pagewalk.backends.ports import Backend
from pagewalk.service import history
from pagewalk.service.records import HistoryPage, RestorePreview
from pagewalk.sources import registry

Run = Annotated[str, Query(max_length=100, description="The run whose version is to be published again, or a time.")]
IfVersion = Annotated[int | None, Query(alias="ifVersion", ge=0, description="409 unless this is the current version.")]
RecordId = Annotated[str, Query(alias="recordId", max_length=LONGEST_PARAMETER, description="The record's `_id`.")]


class TableAddress(TypedDict):
    metadata: str


def register(app: Resolver, backend: Backend) -> None:
    @app.get(f"{BASE}/<id>/history", summary="Read a page of one record's changes, newest first")
    def read_history(id: str, record_id: RecordId, cursor: Cursor = None, limit: Limit = 100) -> HistoryPage:
        from pagewalk.service.record_history import history_page

        return history_page(backend, registry.get(backend.table, id).id, record_id, cursor, limit)

    @app.get(f"{BASE}/<id>/restore/preview", summary="See what a restore would change")
    def preview_restore(id: str, run: Run) -> RestorePreview:
        from pagewalk.service.restore_preview import preview

        return preview(backend, registry.get(backend.table, id).id, run)

    @app.post(f"{BASE}/<id>/restore", summary="Start a run that publishes an earlier version again")
    def restore(id: str, run: Run, if_version: IfVersion = None) -> Started:
        return Started(run=history.restore(backend, registry.get(backend.table, id).id, run, if_version))

    @app.post(f"{BASE}/<id>/forget", summary="Start a run that erases every earlier version and change, for good")
    def forget(id: str) -> Started:
        return Started(run=history.forget(backend, registry.get(backend.table, id).id))

    @app.get(f"{BASE}/<id>/table", summary="Read the address of the current Iceberg metadata file")
    def read_table(id: str) -> Response[Any]:
        address = history.table_address(backend, registry.get(backend.table, id).id)
        if address is None:
            return pending("The table is being made.")
        return Response(200, "application/json", TableAddress(metadata=address))
