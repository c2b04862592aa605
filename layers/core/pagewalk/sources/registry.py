"""Sources as they are stored, with their names, secrets and followers."""

import json
from collections.abc import Iterator

from pydantic import BaseModel, Field

from pagewalk.backends.ports import Backend, Item, Table, Write
from pagewalk.errors import NotFound, Refused
from pagewalk.sources.source import Source

GROUP = "source"
NAMES = "name"  # name -> the id as JSON; written with expect=None, it keeps names unique
METERS = "meter-of"  # a name that a source was renamed to -> its meter, as JSON; it outlives the source


class SavedSource(BaseModel, defer_build=True):
    id: str  # never reused; also the name of the source's secret
    source: Source
    meter: str  # whose counters it draws on without a budget.key: its first name, so that renaming resets nothing
    secret_version: str | None = None
    secret_names: list[str] = []
    missing_secrets: list[str] = []  # while there are any, it runs only for a command that brings them
    secret_routes: dict[str, list[str]] = {}  # where each secret was allowed to go when it was last given
    revision: str | None = Field(default=None, exclude=True)

    @property
    def runs_by_itself(self) -> bool:
        return self.source.enabled and not self.missing_secrets

    def write(self) -> Write:
        return Write(GROUP, self.id, self.model_dump_json(), expect=self.revision)


def followers_group(name: str) -> str:
    """Holds one item, keyed by id, for each source whose forEach or schedule.after names this one."""
    return f"followers#{name}"


def get(table: Table, source_id: str) -> SavedSource:
    if item := table.get(GROUP, source_id):
        return from_item(item)
    raise NotFound("There is no such source.")


def id_of(table: Table, name: str) -> str | None:
    """Spaces around a name are passed over, unless an earlier release saved a source with them."""
    item = table.get(NAMES, name)
    if item is None and name != name.strip() != "":
        item = table.get(NAMES, name.strip())
    return item.doc.strip('"') if item else None


def meter_of(table: Table, name: str) -> str:
    """The counters that a new source of this name draws on."""
    item = table.get(METERS, name)
    return str(json.loads(item.doc)) if item else name


def find(table: Table, name: str) -> SavedSource | None:
    source_id = id_of(table, name)
    item = table.get(GROUP, source_id) if source_id else None
    return from_item(item) if item else None


def named(table: Table, name: str) -> SavedSource:
    if found := find(table, name):
        return found
    raise NotFound(f"There is no source named {name!r}.")


def every(table: Table) -> Iterator[SavedSource]:
    return map(from_item, table.list(GROUP))


def followers(table: Table, name: str) -> list[SavedSource]:
    items = (table.get(GROUP, link.key) for link in table.list(followers_group(name)))
    return [from_item(item) for item in items if item]


def secrets_of(backend: Backend, stored: SavedSource) -> dict[str, str]:
    own = backend.secrets.get(stored.id, stored.secret_version) if stored.secret_version else {}
    arn = stored.source.secrets_arn
    return backend.unstored_secrets.get(stored.source.name, {}) | (backend.secrets.external(arn) if arn else {}) | own


def from_item(item: Item) -> SavedSource:
    stored = SavedSource.model_validate_json(item.doc)
    stored.revision = item.revision
    return stored


def check_runnable(backend: Backend, stored: SavedSource) -> None:
    check_walkable(stored)
    if stored.missing_secrets:
        from pagewalk.sources.loading import check_secrets  # which the tick need not load

        check_secrets(stored.source, {*stored.secret_names, *backend.unstored_secrets.get(stored.source.name, ())})


def check_walkable(stored: SavedSource) -> None:
    if stored.source.manifest.file:
        raise Refused(f"{stored.source.name} is fed by files, so it has no API to walk. Upload a file instead.")
