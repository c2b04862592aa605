"""Deleting a source. Its state stays as a tombstone until no worker can be writing, and the purge is then repeated."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice

from pagewalk.backends.ports import Backend, Stale, Write
from pagewalk.dataset import keys, versions
from pagewalk.errors import Damaged, NotFound
from pagewalk.sources import grants, old_tokens, registry
from pagewalk.sources import state as states
from pagewalk.sources.registry import SavedSource
from pagewalk.sources.report import reports_group
from pagewalk.sources.state import State

# A request can spend only so long on a purge; the harvester does the rest.
INLINE_SECONDS = 15


def delete(
    backend: Backend, source_id: str, allow: Callable[[SavedSource], Sequence[Write]] = lambda stored: ()
) -> State | None:
    """One write takes away the source, its name, its schedule and its links to its parents; its data follows.

    `allow` is asked on each attempt: it raises to refuse, or gives conditions to add to that write. Returns the state
    if the purge is unfinished.
    """

    def mark_deleted(state: State) -> list[Write]:
        if state.purge_at is not None:
            return []
        stored = registry.get(backend.table, source_id)
        source = stored.source
        state.purge_at, state.run, state.next_run = backend.clock.now(), None, None
        links = [Write(registry.followers_group(parent), state.id, None) for parent in source.parents]
        return [
            Write(registry.GROUP, source_id, None),
            Write(registry.NAMES, source.name, None),
            *links,
            *allow(stored),
        ]

    old_tokens.bequeath(backend, source_id)
    state = states.change(backend, source_id, mark_deleted, _blank_if_damaged(backend, source_id))
    deadline = backend.clock.now() + INLINE_SECONDS if backend.has_queue else None
    return None if purge(backend, state, deadline) else state


def _blank_if_damaged(backend: Backend, source_id: str) -> State | None:
    """Deleting is the way out for a source whose state cannot be read."""
    if item := backend.table.get(states.GROUP, source_id):
        try:
            states.from_item(item)
        except Damaged:
            return State(id=source_id, name=registry.get(backend.table, source_id).source.name, revision=item.revision)
    return None


def purge(backend: Backend, state: State, deadline: float | None) -> bool:
    """Returns whether the tombstone has gone too."""
    leases = [state.lease, *(delivery.lease for delivery in state.deliveries.values())]
    writers = [lease.until for lease in leases if lease and lease.held(backend)]
    backend.secrets.delete(state.id)
    for name in {state.name, state.current[0] if state.current else ""} - {""}:
        drop_current(backend, state.id, name)
    backend.blobs.delete(blob.key for blob in backend.blobs.list(keys.root(state.id)))
    for group in (reports_group(state.id), versions.group(state.id)):
        items = backend.table.list(group)
        while batch := [Write(item.group, item.key, None) for item in islice(items, 100)]:
            backend.table.write(*batch)
            if deadline is not None and backend.clock.now() > deadline:
                return False
    if writers:
        with suppress(NotFound):
            states.change(
                backend, state.id, lambda now: setattr(now, "purge_at", max(*writers, backend.clock.now() + 1))
            )
        return False
    grants.leave(backend, state.id)  # only now, since a worker may have been storing a token
    with suppress(Stale):
        backend.table.write(Write(states.GROUP, state.id, None, expect=state.revision))
    return True


def purge_if_deleted(backend: Backend, source_id: str) -> None:
    """For a worker that has just lost or given up its lease, and may have written after the purge."""
    try:
        state = states.load(backend.table, source_id)
    except NotFound:
        state = State(id=source_id, name="", purge_at=0)
    if state.purge_at is not None:
        purge(backend, state, None)


def drop_current(backend: Backend, source_id: str, name: str) -> None:
    if registry.id_of(backend.table, name) in (None, source_id):  # unless another source has the name by now
        backend.blobs.delete([keys.current(name)])
