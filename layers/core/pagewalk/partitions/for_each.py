"""The items of `forEach`. A source without it has one item, whose key is empty."""

from collections.abc import Iterator
from typing import Any

from pagewalk.backends.ports import Backend
from pagewalk.dataset import read, versions
from pagewalk.errors import NoParent
from pagewalk.manifest.model import Expand, Manifest
from pagewalk.rows.values import text_of
from pagewalk.sources import registry
from pagewalk.sources import state as states


def items(backend: Backend, manifest: Manifest) -> Iterator[tuple[str, Any]]:
    """Each item's key and value."""
    for_each = manifest.for_each
    if for_each is None:
        yield "", None
    elif for_each.source is None:
        yield from {text_of(value): value for value in for_each.values or ()}.items()
    else:
        # Without its nulls, a record does not change when another gives the dataset a new column.
        for record in _records(backend, for_each.source):
            yield record["_id"], {name: value for name, value in record.items() if value is not None}


def _records(backend: Backend, parent: str) -> Iterator[dict[str, Any]]:
    parent_id = registry.id_of(backend.table, parent)
    if parent_id is None:
        raise NoParent(f"forEach.source names {parent!r}, and there is no such source. Create and run it first.")
    head = states.load(backend.table, parent_id).head
    if not head.run:
        raise NoParent(f"forEach.source names {parent!r}, which has never run, or only failed. Run it first.")
    if head.version:
        yield from read.rows(backend, versions.get(backend.table, parent_id, head.version))


def item_paths(manifest: Manifest) -> list[str]:
    """What the request and the fields read from the item."""
    paths = [found.detail or "$" for found in manifest.placeholders("item")]
    levels: list[Manifest | Expand] = [manifest, *manifest.expands]
    for level in levels:
        read_by_rows = [*level.id, *(field.path for field in level.fields or ())]
        paths += ["$" + path.removeprefix("@item") for path in read_by_rows if path.startswith("@item")]
    return paths


def has_rounds(manifest: Manifest) -> bool:
    """Whether a pass over all the items must end before the next begins."""
    return bool(manifest.for_each and manifest.resumes and not manifest.for_each.only_changed)
