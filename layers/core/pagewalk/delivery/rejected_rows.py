"""Tells rows that a destination will never accept from a fault that refuses every row.

A row is given up only on a witness: the destination takes another change of the same kind, either in the reply that
refuses the row, or both before and after refusing it again. With no witness the delivery fails, and nothing is skipped.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from uuid import uuid4

from pagewalk.dataset import read
from pagewalk.dataset.versions import Version
from pagewalk.destinations.base import Change, Context, Refusal, Sink, is_removal
from pagewalk.errors import CallFailed, NotFound
from pagewalk.http.retry import Busy

PAUSES = (0.3, 0.7)  # before sending a batch again; longer waits are the loop's backoff
QUICK = 5  # seconds; a call that was slower to fail is not repeated at once
ROW_STATUSES = {400, 413, 422}
# Usually an outage or a wrong key, but one row can crash a server or trip a firewall.
DOUBTFUL_STATUSES = {403, 500}
DOUBT_AFTER = 3  # failed attempts
WITNESSES = 6  # tried from the dataset, and as many from the batch


class NoWitness(CallFailed):
    """Every row that was tried was refused as unacceptable."""


class RejectedRowFinder:
    def __init__(self, context: Context, sink: Sink, version: Version) -> None:
        self._context = context
        self._sink = sink
        self._version = version
        self._accepted: dict[bool, Change] = {}  # the last of each kind

    def send(self, batch: list[Change]) -> dict[str, str]:
        """Delivers every change but the returned ones: id to reason."""
        try:
            refused = self._send(batch)
        except Refusal as refusal:
            return self._find_rejected(batch, refusal)
        suspects = [change for change in batch if change["_id"] in refused]
        witnessed = {is_removal(change) for change in batch if change["_id"] not in refused}
        if all(is_removal(change) in witnessed for change in suspects):
            return refused
        return self._find_rejected(suspects, Refusal(next(iter(refused.values()))))

    def _find_rejected(self, suspects: list[Change], refusal: Refusal) -> dict[str, str]:
        rejected: dict[str, str] = {}
        for removals in (False, True):
            if group := [change for change in suspects if is_removal(change) == removals]:
                self._witness(group, refusal)
                if found := self._isolate(group):
                    self._witness(group, refusal)
                    rejected |= found
        return rejected

    def _isolate(self, group: list[Change]) -> dict[str, str]:
        try:
            return self._send(group)
        except Refusal as refusal:
            if len(group) == 1:
                return {group[0]["_id"]: str(refusal)}
        half = len(group) // 2
        return self._isolate(group[:half]) | self._isolate(group[half:])

    def _witness(self, group: list[Change], refusal: Refusal) -> None:
        for candidate in self._candidates(group):
            with suppress(Refusal):
                if not self._send([candidate], pauses=()):
                    return
        raise (CallFailed if refusal.status in DOUBTFUL_STATUSES else NoWitness)(str(refusal))

    def _candidates(self, group: list[Change]) -> Iterator[Change]:
        """Changes that do no harm if they are sent twice. Each attempt tries other rows."""
        removals = is_removal(group[0])
        if removals in self._accepted:
            yield self._accepted[removals]
        if removals:
            yield {**group[0], "_id": f"pagewalk-probe-{uuid4().hex}"}
            return
        shift = self._context.delivery.failures
        with suppress(NotFound):  # of a version from before format 3, only the changes may be kept
            for start in _spread(self._version.rows, shift):
                for record in list(read.rows(self._context.backend, self._version, start, 1)):
                    yield {"op": "updated", "_id": record["_id"], "record": record}
        yield from (group[index] for index in _spread(len(group), shift))

    def _send(self, batch: list[Change], pauses: Sequence[float] = PAUSES) -> dict[str, str]:
        try:
            refused = self._send_patiently(batch, pauses)
        except CallFailed as failure:
            lasting = self._context.delivery.failures >= DOUBT_AFTER
            if failure.status in ROW_STATUSES or (lasting and failure.status in DOUBTFUL_STATUSES):
                raise Refusal(str(failure), failure.status) from None
            raise
        self._accepted |= {is_removal(change): change for change in batch if change["_id"] not in refused}
        return refused

    def _send_patiently(self, batch: list[Change], pauses: Sequence[float]) -> dict[str, str]:
        clock = self._context.backend.clock
        for pause in pauses:
            started = clock.now()
            try:
                return self._sink.send(batch)
            except CallFailed as failure:
                if not failure.passing or clock.now() - started > QUICK or (isinstance(failure, Busy) and failure.wait):
                    raise
            clock.sleep(pause)
        return self._sink.send(batch)


def _spread(count: int, shift: int) -> list[int]:
    return sorted({(step * count // WITNESSES + shift) % count for step in range(WITNESSES)}) if count else []
