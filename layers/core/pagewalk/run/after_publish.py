"""The chores that follow a run. The publishing write marks them as owed, so a worker that dies loses none."""

from contextlib import suppress

from pagewalk.backends.lease import LeaseLost
from pagewalk.backends.ports import Backend
from pagewalk.dataset import keys, store, versions
from pagewalk.errors import NotFound, Unreadable
from pagewalk.run.cleanup import clean
from pagewalk.schedule.tick import nudge
from pagewalk.settings.schedule import After
from pagewalk.sources import registry
from pagewalk.sources import state as states
from pagewalk.sources.deleting import drop_current
from pagewalk.sources.lock import SourceLock
from pagewalk.sources.state import State, earliest


def do_chores(lock: SourceLock) -> None:
    backend, state = lock.backend, lock.state
    if state.chores_at is None:
        return
    current = (state.name, state.head.version)
    if state.head.version and state.current != current:
        latest = versions.get(backend.table, state.id, state.head.version)
        backend.blobs.overwrite(store.as_one_file(latest), keys.current(state.name), confirm=lock.refresh)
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
            now.chores_at = None

    try:
        lock.change(done)
    except LeaseLost:
        # The copy cannot tell a successor's version that is byte for byte the one that it meant to replace.
        with suppress(NotFound):
            states.change(backend, state.id, lambda now: _redo(now, backend.clock.now()))
        raise


def _redo(state: State, now: float) -> None:
    state.chores_at = now
    state.current = state.current and (state.current[0], 0)


def _wake_followers(backend: Backend, name: str) -> None:
    def wake(state: State) -> None:
        state.next_run = earliest(state.next_run, backend.clock.now())

    for follower in registry.followers(backend.table, name):
        schedule = follower.source.schedule
        if follower.source.enabled and isinstance(schedule, After) and schedule.after == name:
            with suppress(NotFound, Unreadable):
                nudge(backend, states.change(backend, follower.id, wake))
