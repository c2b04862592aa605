"""A claim gives one worker at a time the right to something that is no source."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pagewalk.backends.lease import Lease
from pagewalk.backends.ports import Backend, Stale, Write
from pagewalk.errors import Conflict

GROUP = "claim"


@contextmanager
def claimed(backend: Backend, key: str, lease: Lease, busy: str) -> Iterator[None]:
    """Raises Conflict, with the message `busy`, while another worker has it. A dead worker's ends with its lease."""
    item = backend.table.get(GROUP, key)
    if item and (other := Lease.model_validate_json(item.doc)).worker != lease.worker and other.held(backend):
        raise Conflict(busy)
    claim = Write(GROUP, key, lease.model_dump_json(), expect=item.revision if item else None)
    try:
        backend.table.write(claim)
    except Stale:
        raise Conflict(busy) from None
    try:
        yield
    finally:
        with suppress(Stale):
            backend.table.write(Write(GROUP, key, None, expect=claim.revision))
