"""A worker's lease on a source. Every write passes the fencing check, so a worker that lost it changes nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import RLock

from pagewalk.backends.lease import LeaseLost
from pagewalk.backends.ports import Backend, Write
from pagewalk.dataset.scratch import Scratch, scratch
from pagewalk.errors import Conflict, NotFound, PagewalkError
from pagewalk.sources import state as states
from pagewalk.sources.state import State

# After an unforeseen error the lease lapses this soon, instead of at the worker's deadline.
LAPSE_AFTER_ERROR = 10
CHORE_POLLS = 100


class SourceLock:
    def __init__(self, backend: Backend, state: State, folder: Scratch) -> None:
        assert state.lease
        self.backend = backend
        self.state = state
        self.scratch = folder
        self.fence = state.lease.fence
        self._changing = RLock()  # calls in flight reserve budget and store tokens

    def change(self, edit: Callable[[State], Sequence[Write] | None], fresh: bool = False) -> State:
        """`fresh` reads the state first, and writes only if the edit changes it."""

        def fenced(state: State) -> Sequence[Write] | None:
            self.check(state)
            return edit(state)

        with self._changing:
            try:
                self.state = states.change(self.backend, self.state.id, fenced, None if fresh else self.state)
            except NotFound:
                raise LeaseLost from None
            return self.state

    def check(self, state: State) -> None:
        if state.purge_at is not None or state.lease is None or state.lease.fence != self.fence:
            raise LeaseLost

    def refresh(self) -> State:
        return self.change(lambda state: None, fresh=True)

    def end(self, lapse_at: float | None = None) -> bool:
        """Gives the lease up, or lets it lapse so that the next worker counts a takeover. False if it was lost."""
        kept = False

        def edit(state: State) -> None:
            nonlocal kept
            mine = state.lease if state.lease and state.lease.fence == self.fence else None
            kept = mine is not None and state.purge_at is None
            if mine:
                state.lease = None if lapse_at is None else mine.model_copy(update={"until": lapse_at})

        try:
            self.state = states.change(self.backend, self.state.id, edit, self.state)
        except NotFound:
            return False
        return kept


def await_chores(backend: Backend, source_id: str) -> None:
    """A worker keeps the lease for a moment after its run has ended, which is no reason to turn a user away."""
    for _ in range(CHORE_POLLS):
        state = states.load(backend.table, source_id)
        if state.run or not (state.lease and state.lease.held(backend)):
            return
        backend.clock.sleep(0.1)


@contextmanager
def locked(
    backend: Backend, source_id: str, deadline: float | None, claim: Callable[[State], None] | None = None
) -> Iterator[SourceLock]:
    """Takes the lease, or raises Conflict. `claim` edits the state in the same write, or raises to back out."""
    with backend.workers.enter() as worker:

        def take(state: State) -> None:
            if state.lease and state.lease.worker == worker:
                return
            if state.purge_at is not None:
                raise NotFound("There is no such source.")
            if state.lease and state.lease.held(backend):
                raise Conflict(f"{state.name} is already running.")
            state.worker_died |= state.lease is not None
            if state.lease and state.run:
                state.run.takeovers += 1
            if state.lease and state.chores_at is not None:
                state.chore_takeovers += 1
            if claim:
                claim(state)
            state.lease = state.grant(backend, worker, deadline)

        state = states.change(backend, source_id, take)
        with scratch(backend, worker) as folder:
            lock = SourceLock(backend, state, folder)
            try:
                yield lock
            except Exception as error:
                lapse_at = backend.clock.now() + (0 if deadline is None else LAPSE_AFTER_ERROR)
                if not lock.end(None if isinstance(error, PagewalkError) else lapse_at):
                    raise LeaseLost from error  # the likely cause: its files were cleaned up or purged
                raise
            lock.end()
