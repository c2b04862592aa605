"""Routes that save, list and delete sources."""

from typing import Annotated, Any
from urllib.parse import quote

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.params import Header, Query

from pagewalk.api import bodies
from pagewalk.api.protocol import BASE
from pagewalk.api.resolver import Resolver
from pagewalk.backends.ports import Backend
from pagewalk.service import provisioning, saving, views
from pagewalk.service.provisioning import Imported
from pagewalk.service.views import SourceView
from pagewalk.sources import registry

NAMES_IN_A_HEADER = 8  # API Gateway allows 10 KB of headers

Name = Annotated[str | None, Query(max_length=200, description="Only the source of this name.")]
Revision = Annotated[str | None, Header(alias="if-match", description="Save only if this is still its `revision`.")]


def register(app: Resolver, backend: Backend) -> None:
    @app.get(BASE, summary="List the sources")
    def list_sources(name: Name = None) -> list[SourceView]:
        if not name:
            return views.every(backend)
        stored = registry.find(backend.table, name)
        return [views.view(backend, stored)] if stored else []

    @app.post(BASE, summary="Create a source")
    def create_source() -> SourceView:
        return views.view(backend, saving.create(backend, bodies.source(app.current_event).unsaved).stored)

    @app.get(f"{BASE}/<id>", summary="Read a source")
    def read_source(id: str) -> SourceView:
        return views.view(backend, registry.get(backend.table, id))

    @app.put(f"{BASE}/<id>", summary="Replace a source, keeping the secrets that are omitted")
    def update_source(id: str, revision: Revision = None) -> SourceView:
        registry.get(backend.table, id)  # an unknown id is a 404, whatever the body
        sent = bodies.source(app.current_event)
        expected = revision.strip('"') if revision and revision != "*" else None
        return views.view(backend, saving.update(backend, id, sent.unsaved, sent.forget, expected).stored)

    @app.delete(f"{BASE}/<id>", summary="Delete a source, with its secrets and its data")
    def delete_source(id: str) -> bool:
        saving.delete(backend, id)
        return True

    @app.get(f"{BASE}/export", summary="Export every source, with no ids and no secrets")
    def export_sources() -> Response[list[dict[str, Any]]]:
        exported = provisioning.export(backend)
        warning = provisioning.export_warning(exported, NAMES_IN_A_HEADER)
        headers = {"Pagewalk-Warning": quote(warning, safe=" ,:'`{}")} if warning else {}
        return Response(200, "application/json", exported, headers)

    @app.post(f"{BASE}/import", summary="Create or update the sources of a provisioning file")
    def import_sources() -> list[Imported]:
        return provisioning.import_file(backend, bodies.file_or_body(app.current_event))

    # Not a parameter, which a stack of an earlier release would pass over, and import the file.
    @app.post(f"{BASE}/import/dryRun", summary="Say what importing a provisioning file would change")
    def try_import() -> list[Imported]:
        return provisioning.import_file(backend, bodies.file_or_body(app.current_event), dry_run=True)
