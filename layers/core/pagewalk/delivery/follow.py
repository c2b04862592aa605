"""Keeps a source's deliveries in step with its settings, as it is saved or deleted."""

from pagewalk.backends.ports import Backend
from pagewalk.destinations.progress import Delivery
from pagewalk.sources import registry
from pagewalk.sources.source import Source
from pagewalk.sources.state import State


def settings(state: State, old: Source | None, new: Source) -> None:
    before = {each.identity: each.resend_if_changed(old) for each in old.destinations} if old else {}
    state.deliveries = {each.identity: state.deliveries.get(each.identity, Delivery()) for each in new.destinations}
    for destination in new.destinations:
        delivery = state.deliveries[destination.identity]
        delivery.retry_at = 0  # this save may be the repair
        if delivery.target and before.get(destination.identity) != destination.resend_if_changed(new):
            delivery.resync = True


def clean_up(backend: Backend, old: Source) -> None:
    """After a save or a deletion. The old name may be the same source's still, or another's by now."""
    heir = registry.find(backend.table, old.name) if old.destinations else None
    kept = {each.identity for each in heir.source.destinations} if heir else set()
    for destination in old.destinations:
        if destination.identity not in kept:
            destination.clean_up(backend, old.name)
