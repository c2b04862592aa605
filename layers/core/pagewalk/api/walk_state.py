"""Routes that show where a source's walks stand, and set its offset."""

from pydantic import BaseModel, Field

from pagewalk.api import bodies
from pagewalk.api.protocol import BASE
from pagewalk.api.resolver import Resolver
from pagewalk.backends.ports import Backend
from pagewalk.service import offsets, walk_state
from pagewalk.service.walk_state import WalkState
from pagewalk.sources import registry


class NewOffset(BaseModel, defer_build=True):
    offset: str = Field(max_length=100, description="ISO 8601. Without a zone, it is in changes.timezone.")


def register(app: Resolver, backend: Backend) -> None:
    @app.get(f"{BASE}/<id>/state", summary="Read the offset, the unfinished walk and the last full one")
    def read_state(id: str) -> WalkState:
        return walk_state.read(backend, registry.get(backend.table, id))

    @app.put(f"{BASE}/<id>/state", summary="Set the offset")
    def set_offset(id: str) -> WalkState:
        return offsets.set_offset(backend, id, bodies.model(app.current_event, NewOffset).offset, app.deadline)
