"""Brings one destination up to the version that was the latest when its lease was taken.

It follows the change log, a version at a time. A full sync first removes what the destination may hold and the dataset
lacks, and then sends every row. Whatever is about to be sent is saved first, so a later full sync knows what to remove.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import orjson

from pagewalk.dataset import log, read, versions
from pagewalk.dataset.versions import Version
from pagewalk.delivery.lock import DeliveryLock
from pagewalk.delivery.rejected_rows import RejectedRowFinder
from pagewalk.destinations.base import Change, Context, Sink, Undone, shorten
from pagewalk.errors import NotFound

BATCH_BYTES = 4 * 2**20
NAMED_ROWS = 5
SHOWN_ID = 100
MAY_HOLD_MORE = "It may still hold rows that were removed before the oldest change that is kept."


class Paused(Exception):
    """The time is up, or a resync was asked for. The progress so far stands."""


class Sender:
    def __init__(self, lock: DeliveryLock, context: Context, sink: Sink, stop_at: float) -> None:
        self._context = context
        self._sink = sink
        self._stop_at = stop_at
        self._backend = context.backend
        self._lock = lock
        self._delivery = lock.delivery
        self._head = self._version(lock.head)

    def run(self) -> None:
        delivery = self._delivery
        self._sink.begin(self._head)
        if self._sink.whole:
            self._replace(self._head)
        while delivery.full or delivery.position < self._head.number:
            self._send_next()
            delivery.arrive()
            if delivery.position < self._head.number:
                self._pause_if_due()

    def _send_next(self) -> None:
        version = self._aim()
        self._save()
        if self._delivery.full:
            self._sync(version)
        else:
            self._send(version, log.changes(self._backend, version, self._delivery.sent))

    def _replace(self, version: Version) -> None:
        """One that an earlier attempt handed over is only waited for, or a slow one would never be seen to end."""
        delivery = self._delivery
        if not (delivery.awaited and delivery.target == version.number):
            left_out = self._sink.replace(version)
            delivery.start_over(version.number)
            self._name_rejected(left_out)
            delivery.awaited = True
        try:
            self._sink.confirm(version.rows - len(delivery.rejected) - delivery.more_rejected)
        except Undone:
            delivery.awaited = False
            raise
        delivery.arrive()

    def _aim(self) -> Version:
        """The version to send next: from the log if that will do, or else the latest, in full."""
        delivery = self._delivery
        try:
            version = self._version(delivery.target if delivery.full else delivery.position + 1)
            (read.check if delivery.full else log.check)(self._backend, version)
            held = version if delivery.full else self._version(delivery.position)
        except NotFound:
            pass
        else:
            if _shape(held) | _shape(version) <= _shape(self._head):
                delivery.target = version.number
                delivery.since = delivery.since or version.published
                return version
        delivery.start_over(self._head.number)
        return self._head

    def _sync(self, version: Version) -> None:
        delivery = self._delivery
        while delivery.bases:
            self._send(version, self._removals(delivery.bases[0], version))
            delivery.bases, delivery.sent = delivery.bases[1:], 0
            self._save()
        self._send(version, self._everything(version))
        self._sink.synced()

    def _everything(self, version: Version) -> Iterator[Change]:
        for record in read.rows(self._backend, version, self._delivery.sent):
            yield {"op": "updated", "_id": record["_id"], "record": record}

    def _removals(self, base: int, version: Version) -> Iterator[Change]:
        try:
            yield from log.gone(self._backend, self._version(base), version, self._delivery.sent)
        except NotFound:
            yield from islice(self._removals_by_log(base, version), self._delivery.sent, None)

    def _removals_by_log(self, base: int, version: Version) -> Iterator[Change]:
        """For a base whose own rows are gone: it is from before format 3, or was erased."""
        for number in range(base + 1, version.number + 1):
            try:
                yield from log.gone(self._backend, self._version(number), version, only_changed=True)
            except NotFound:
                self._context.warn(MAY_HOLD_MORE)

    def _send(self, version: Version, changes: Iterable[Change]) -> None:
        delivery = self._delivery
        finder = RejectedRowFinder(self._context, self._sink, version)
        for number, batch in enumerate(batches(changes, self._sink.batch_size)):
            if number:
                self._pause_if_due()
            rejected = finder.send(distinct(batch))
            self._forget(batch)
            self._name_rejected(rejected)
            delivery.sent += len(batch)
            delivery.recover()

    def _save(self) -> None:
        self._lock.save()
        if self._delivery.resync:
            raise Paused

    def _pause_if_due(self) -> None:
        self._lock.save_now_and_then()
        if self._delivery.resync or self._backend.clock.now() >= self._stop_at:
            raise Paused

    def _forget(self, sent_again: list[Change]) -> None:
        rejected = self._delivery.rejected
        for change in sent_again if rejected else ():
            rejected.pop(self._shown(change["_id"]), None)

    def _name_rejected(self, rejected: dict[str, str]) -> None:
        delivery = self._delivery
        for row, reason in rejected.items():
            if len(delivery.rejected) < NAMED_ROWS:
                delivery.rejected[self._shown(row)] = self._context.safe(reason)
            else:
                delivery.more_rejected += 1

    def _shown(self, row: str) -> str:
        return shorten(self._context.redactor.text(row), SHOWN_ID)

    def _version(self, number: int) -> Version:
        return versions.get(self._backend.table, self._lock.source_id, number)


def _shape(version: Version) -> set[tuple[Any, ...]]:
    """What was sent with every row. A new column leaves the old rows right; any other change does not."""
    typed = (column for column in version.columns if not column.only_nulls)
    return {(c.name, c.type, c.multi_valued, c.facet, c.mandatory, c.role) for c in typed}


def distinct(batch: list[Change]) -> list[Change]:
    """Removals gathered from several versions can name a row twice."""
    return list({change["_id"]: change for change in batch}.values())


def batches(changes: Iterable[Change], rows: int) -> Iterator[list[Change]]:
    batch: list[Change] = []
    size = 0
    for change in changes:
        batch.append(change)
        size += len(orjson.dumps(change["record"]))
        if len(batch) >= rows or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
