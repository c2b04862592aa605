"""Brings a destination up to date by one transaction for each version, which is never paused and leaves no progress.

Rows that it refuses are noted, and tried again in every later transaction for the latest version.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from pagewalk.dataset import log
from pagewalk.dataset.versions import Version
from pagewalk.delivery import sharing
from pagewalk.delivery.lock import DeliveryLock
from pagewalk.delivery.rejected_rows import NoWitness
from pagewalk.delivery.sender import MAY_HOLD_MORE, Sender, batches, distinct
from pagewalk.destinations.base import AtomicSink, Change, Context, Destination, Found, Refusal
from pagewalk.errors import CallFailed, NotFound

MAX_LOOK_BACK = 2000  # versions
MAX_REJECTED = 1000  # each takes several statements to find, while the transaction is open
MAX_REJECTED_BYTES = 40_000  # of their ids, which the state holds


class _MustLookBack(Exception):
    """Ends the transaction, which would stand idle while the change log is fetched."""

    def __init__(self, found: Found) -> None:
        self.found = found


class AtomicSender(Sender):
    _sink: AtomicSink

    def __init__(
        self, lock: DeliveryLock, context: Context, sink: AtomicSink, stop_at: float, destination: Destination
    ) -> None:
        super().__init__(lock, context, sink, stop_at)
        self._destination = destination
        self._looked_back: dict[int, Iterator[Change]] = {}  # by the version that it went back to

    def run(self) -> None:
        while True:
            try:
                self._commit_next()
            except _MustLookBack as needed:
                self._looked_back = {needed.found.first: self._look_back(needed.found)}
                continue
            self._delivery.arrive()
            if self._delivery.position == self._head.number:
                return
            self._pause_if_due()

    def _commit_next(self) -> None:
        delivery, sink = self._delivery, self._sink
        with sink.transaction() as found:
            version = self._choose(found)
            self._save()  # the lease is still ours, so a successor can write only after this transaction
            removals = self._stale_rows(found, version)
            sink.begin(version)
            writer = _Writer(sink, delivery.unsent if found.first else [])
            if delivery.full and sink.load(version):
                writer.unsent.clear()
            else:
                writer.send(chain(removals, self._owed(version)))
            if writer.unsent and version.number == self._head.number:
                writer.send(log.as_changes(self._backend, version, list(writer.unsent)))
            writer.settle()
            sink.finish()
            if delivery.full:  # we may never learn whether the commit was made
                delivery.bases = sorted({*delivery.bases, version.number})
                delivery.unsent = delivery.unsent if found.first else []
                self._lock.save()
        delivery.unsent = [*writer.reasons, *writer.unsent]
        delivery.rejected, delivery.more_rejected = {}, len(writer.unsent)
        self._name_rejected(writer.reasons)

    def _choose(self, found: Found) -> Version:
        delivery, head = self._delivery, self._head
        if found.reloaded or not found.intact:
            delivery.doubt()
        # A version that failed may be one that only a later one mends.
        if delivery.full or not found.intact or delivery.position < delivery.target < head.number:
            delivery.start_over(head.number)
        return self._aim() if delivery.full or delivery.position < head.number else head

    def _owed(self, version: Version) -> Iterator[Change]:
        if self._delivery.full:
            yield from self._everything(version)
        elif self._delivery.position < version.number:
            for removals in (True, False):  # so that a row can take over a unique value from one that it replaces
                yield from log.changes(self._backend, version, removals=removals)

    def _stale_rows(self, found: Found, version: Version) -> Iterable[Change]:
        """Removals of what it may hold from other versions, but none from before it was first sent one."""
        if not (self._delivery.full and found.first):
            return ()
        bases = [base for base in self._delivery.bases if found.first <= base != version.number]
        removals = [self._removals(base, version) for base in bases]
        if found.first < self._delivery.doubted:
            if found.first not in self._looked_back:
                raise _MustLookBack(found)
            removals.append(self._looked_back.pop(found.first))
        return chain(*removals)

    def _look_back(self, found: Found) -> Iterator[Change]:
        """A removed row that another source has by now is that source's."""
        kept = [self._head, *sharing.latest_versions(self._lock, self._context, self._destination)]
        rows = log.ever_gone(self._backend, self._log(found), kept)
        return chain(list(islice(rows, 1)), rows)  # the first row comes once every file is read

    def _log(self, found: Found) -> Iterator[Version]:
        """The doubted versions whose changes are kept, latest first."""
        numbers = range(self._delivery.doubted, found.first, -1)
        with suppress(NotFound):
            for version in map(self._version, numbers[:MAX_LOOK_BACK]):
                log.check(self._backend, version)
                yield version
            if len(numbers) <= MAX_LOOK_BACK:
                return
        if not found.intact:
            self._context.warn(MAY_HOLD_MORE)


class _Writer:
    """Sends one transaction's changes, and finds those that the sink refuses."""

    def __init__(self, sink: AtomicSink, unsent: list[str]) -> None:
        self._sink = sink
        self._refused: dict[str, Change] = {}
        self.reasons: dict[str, str] = {}  # by the id of each row that is refused
        self.unsent = dict.fromkeys(unsent)  # refused earlier, and not tried since

    def send(self, changes: Iterable[Change]) -> None:
        for batch in batches(changes, self._sink.batch_size):
            for change in batch if self.unsent else ():
                self.unsent.pop(change["_id"], None)
            self._try(distinct(batch))

    def settle(self) -> None:
        """A row may have been refused only for another, which has changed since. Raises NoWitness."""
        waiting: list[Change] = []
        while len(waiting) != len(self._refused):
            waiting = list(self._refused.values())[::-1]  # to and fro, so a chain takes one pass whichever way it runs
            self._refused, self.reasons = {}, {}
            for change in waiting:
                self._try([change])
        if row := self._sink.unwitnessed(list(self.reasons)):
            raise NoWitness(self.reasons[row])

    def _try(self, batch: list[Change]) -> None:
        try:
            self._sink.send(batch)
            return
        except Refusal as refusal:
            reason = str(refusal)
        if half := len(batch) // 2:
            self._try(batch[:half])
            self._try(batch[half:])
            return
        self._refused[batch[0]["_id"]], self.reasons[batch[0]["_id"]] = batch[0], reason
        ids = [*self.reasons, *self.unsent]
        if len(ids) > MAX_REJECTED or len("".join(ids).encode()) > MAX_REJECTED_BYTES:
            raise CallFailed(f"The table refuses more than {len(ids) - 1:,} rows, so none was written. {reason}")
