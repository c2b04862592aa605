"""Keeps a source's deliveries in step with its settings, as it is saved or deleted."""

from pagewalk.backends.ports import Backend
from pagewalk.destinations.progress import Delivery
from pagewalk.sources import registry
from pagewalk.sources.source import Source
from pagewalk.sources.state import State


def settings(state: State, old: Source | None, new: Source) -> None:
    before = {each.identity: each.resend_if_changed(old) for each in old.destinations} if old else {}
    handed_on = {heir: state.deliveries[key].successor() for heir, key in _replaced(old, new).items()} if old else {}
    known = handed_on | state.deliveries
    state.deliveries = {each.identity: known.get(each.identity, Delivery()) for each in new.destinations}
    for destination in new.destinations:
        delivery = state.deliveries[destination.identity]
        delivery.retry_at = 0  # this save may be the repair
        if delivery.target and before.get(destination.identity) != destination.resend_if_changed(new):
            delivery.resync = True


def _replaced(old: Source, new: Source) -> dict[str, str]:
    """By each new destination that may be a former one under another address, the identity of that one."""
    before, after = ({each.identity: each for each in source.destinations} for source in (old, new))
    gone = [each for key, each in before.items() if key not in after]
    come = [each for key, each in after.items() if key not in before and each.inspects]
    pairs = [(heir, former) for heir in come for former in gone if heir.type == former.type]
    found: dict[str, str] = {}
    # Those that are otherwise alike first, and then in their order.
    for heir, former in sorted(
        pairs, key=lambda pair: pair[0].resend_if_changed(new) != pair[1].resend_if_changed(old)
    ):
        if heir.identity not in found and former.identity not in found.values():
            found[heir.identity] = former.identity
    return found


def clean_up(backend: Backend, old: Source) -> None:
    """After a save or a deletion. The old name may be the same source's still, or another's by now."""
    heir = registry.find(backend.table, old.name) if old.destinations else None
    kept = {each.identity for each in heir.source.destinations} if heir else set()
    for destination in old.destinations:
        if destination.identity not in kept:
            destination.clean_up(backend, old.name)
