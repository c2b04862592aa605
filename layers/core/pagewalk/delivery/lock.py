"""A sender's lease on one destination, and the saving of its progress."""

from collections.abc import Sequence

from pagewalk.backends.lease import LeaseLost
from pagewalk.backends.ports import Backend, Write
from pagewalk.destinations.progress import Delivery
from pagewalk.sources import state
from pagewalk.sources.deleting import purge_if_deleted
from pagewalk.sources.state import State

SAVE_EVERY = 5


class DeliveryLock:
    """`delivery` is the sender's own copy. Others only ask for a resync, which `save` passes on to it."""

    def __init__(self, backend: Backend, known: State, key: str) -> None:
        self.backend = backend
        self.source_id = known.id
        self.key = key
        self.head = known.head.version
        self.delivery = known.deliveries[key].model_copy(deep=True)
        self._lease = self.delivery.lease
        self._known, self._published = known, known.head
        self._saved = backend.clock.now()

    def save_now_and_then(self) -> None:
        if self.backend.clock.now() - self._saved >= SAVE_EVERY:
            self.save()

    def save(self) -> None:
        """Raises LeaseLost."""
        self._known = state.change(self.backend, self.source_id, self._merge, self._known)
        self._saved = self.backend.clock.now()
        self.delivery.resync = self._known.deliveries[self.key].resync

    def release(self) -> Delivery:
        self.delivery.lease = None
        self.save()
        return self._known.deliveries[self.key]

    def after_lost_lease(self) -> None:
        """What this sender sent may have landed on top of what its successor did."""

        def edit(now: State) -> None:
            if theirs := now.deliveries.get(self.key):
                theirs.ask_for_resync(self.backend.clock.now())
                theirs.bases = sorted({*theirs.bases, theirs.target, self.delivery.target} - {0})
                theirs.notes = self.delivery.notes | theirs.notes
                if theirs.lease == self._lease:
                    theirs.lease = None

        deleted = state.change(self.backend, self.source_id, edit).purge_at is not None
        if deleted and not self.backend.has_queue:  # or else the harvester does this, and has the rights to
            purge_if_deleted(self.backend, self.source_id)

    def _merge(self, now: State) -> Sequence[Write]:
        theirs = now.deliveries.get(self.key)
        if theirs is None or theirs.lease != self._lease or now.purge_at is not None:
            raise LeaseLost
        mine = now.deliveries[self.key] = self.delivery.model_copy(deep=True)
        mine.check |= theirs.check and now.head != self._published  # asked for again since it was taken up
        if theirs.resync:
            mine.resync, mine.retry_at, mine.bases = True, 0, sorted({*mine.bases, *theirs.bases})
        mine.since = (mine.since or self.backend.clock.now()) if mine.behind(now.head.version) else None
        if mine.lease or not now.last:
            return []
        now.last.destinations = now.destinations()
        return [now.last.write(now.id)]


def claim(
    backend: Backend, source_id: str, key: str, worker: str, deadline: float | None, early: bool
) -> DeliveryLock | None:
    """None if nothing is owed, or another sender has it. `early` does not wait for the backoff to end."""

    def edit(now: State) -> None:
        delivery = now.deliveries.get(key)
        if delivery is None or now.purge_at is not None or (delivery.lease and delivery.lease.held(backend)):
            return
        delivery.lease = None
        time = backend.clock.now()
        if delivery.has_work(now.head.version) and (early or delivery.retry_at <= time):
            delivery.lease = now.grant(backend, worker, deadline)
            if delivery.behind(now.head.version):
                delivery.since = delivery.since or time
            if delivery.resync or not delivery.target:
                delivery.start_over(now.head.version)

    known = state.change(backend, source_id, edit)
    lease = known.deliveries[key].lease if key in known.deliveries else None
    return DeliveryLock(backend, known, key) if lease and lease.worker == worker else None
