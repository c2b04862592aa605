"""The other sources that deliver to the same place."""

from collections.abc import Iterator
from contextlib import suppress

from pagewalk.dataset import versions
from pagewalk.dataset.versions import Version
from pagewalk.delivery.lock import DeliveryLock
from pagewalk.destinations.base import Context, Destination
from pagewalk.errors import NotFound, Unreadable
from pagewalk.sources import registry, state
from pagewalk.sources.registry import SavedSource


def warn(lock: DeliveryLock, context: Context, destination: Destination) -> None:
    """Looks through the other sources only as a full sync starts, and remembers what it found."""
    delivery = context.delivery
    if destination.targets(context.source) and delivery.full and not delivery.sent and not delivery.failures:
        names = (other.source.name for other in _sharers(lock, context, destination))
        context.remember("sharedWith", next(names, None))
    if name := context.recall("sharedWith"):
        context.warn(f"The source {name!r} delivers to the same place. {destination.harm_if_shared}")


def latest_versions(lock: DeliveryLock, context: Context, destination: Destination) -> Iterator[Version]:
    table = lock.backend.table
    for other in _sharers(lock, context, destination):
        with suppress(NotFound, Unreadable):
            yield versions.get(table, other.id, state.load(table, other.id).head.version)


def _sharers(lock: DeliveryLock, context: Context, destination: Destination) -> Iterator[SavedSource]:
    mine = destination.targets(context.source)
    for other in registry.every(lock.backend.table):
        if other.id != lock.source_id and any(mine & each.targets(other.source) for each in other.source.destinations):
            yield other
