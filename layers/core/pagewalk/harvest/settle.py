"""The chores that follow a run. The publishing write marks them as owed, so a worker that dies loses none."""

from contextlib import suppress

from pagewalk.backends.ports import Backend
from pagewalk.dataset import keys, versions
from pagewalk.errors import NotFound, Unreadable
from pagewalk.harvest import sources
from pagewalk.harvest import state as states
from pagewalk.harvest.cleanup import clean
from pagewalk.harvest.hold import Hold
from pagewalk.harvest.lease import LeaseLost
from pagewalk.harvest.state import State, earliest
from pagewalk.harvest.tick import nudge
from pagewalk.manifest.schedule import After


def settle(hold: Hold) -> None:
    backend, state = hold.backend, hold.state
    current = (state.name, state.head.version)
    if state.head.version and state.current != current:
        latest = versions.get(backend.table, state.id, state.head.version)
        backend.blobs.overwrite(latest.data, keys.current(state.name), confirm=hold.refresh)
    if state.current and state.current[0] != state.name:
        drop_current(backend, state.id, state.current[0])
    if state.last and state.announced != state.last.run:
        backend.signals.finished(state.last.model_dump())
        if state.last.status != "failed":
            _wake_followers(backend, state.name)
    clean(backend, state)

    def done(now: State) -> None:
        now.current, now.announced = current, state.last.run if state.last else None
        if now.name == state.name:
            now.settle_at = None

    try:
        hold.change(done)
    except LeaseLost:
        # The copy cannot tell a successor's version that is byte for byte the one that it meant to replace.
        with suppress(NotFound):
            states.change(backend, state.id, lambda now: _redo(now, backend.clock.now()))
        raise


def drop_current(backend: Backend, source_id: str, name: str) -> None:
    if sources.id_of(backend.table, name) in (None, source_id):  # unless another source has the name by now
        backend.blobs.delete([keys.current(name)])


def _redo(state: State, now: float) -> None:
    state.settle_at = now
    state.current = state.current and (state.current[0], 0)


def _wake_followers(backend: Backend, name: str) -> None:
    def wake(state: State) -> None:
        state.next_run = earliest(state.next_run, backend.clock.now())

    for follower in sources.followers(backend.table, name):
        schedule = follower.source.schedule
        if follower.source.enabled and isinstance(schedule, After) and schedule.after == name:
            with suppress(NotFound, Unreadable):
                nudge(backend, states.change(backend, follower.id, wake))
