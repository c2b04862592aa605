"""The REST API. The same routes answer on Lambda and under `pagewalk serve`."""

from typing import Any

from pagewalk.api import data, drafts, failures, history, runs, sources, walk_state
from pagewalk.api.protocol import BASE
from pagewalk.api.resolver import Resolver
from pagewalk.backends.ports import Backend


def create(backend: Backend, behind_gateway: bool = False) -> Resolver:
    app = Resolver(backend, behind_gateway)
    for routes in (sources, runs, walk_state, data, history, drafts):
        routes.register(app, backend)

    @app.get(f"{BASE}/openapi.json", summary="Read this document")
    def openapi() -> dict[str, Any]:
        from pagewalk.api.openapi import document

        return document(app)

    @app.get(f"{BASE}/forms", summary="Read every setting's key, kind and description, for an editor to draw")
    def read_forms() -> dict[str, Any]:
        from pagewalk.sources.forms import forms

        return forms()

    app.exception_handler(Exception)(failures.answer)
    app.not_found(failures.answer)
    return app
