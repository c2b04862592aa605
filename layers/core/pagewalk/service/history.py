"""A dataset's past: reading it, going back to it and erasing it. And its address as an Iceberg table."""

from pagewalk.backends.ports import Backend
from pagewalk.dataset import iceberg, versions
from pagewalk.dataset.versions import Version
from pagewalk.errors import Conflict, NotFound, Refused
from pagewalk.schedule.tick import nudge
from pagewalk.service import runs
from pagewalk.sources import state as states
from pagewalk.sources.run_state import Task
from pagewalk.sources.state import State, earliest

EXPIRED = "The dataset as run {} left it is no longer kept. The source's keepHistory says for how long versions are."


def as_of(backend: Backend, source_id: str, run: str) -> Version:
    """The version that the run left."""
    report = runs.report(backend, source_id, run)
    if not report.finished:
        raise Conflict(f"Run {run} is not over yet.")
    if not report.version:
        raise NotFound(f"{report.source} had published nothing when run {run} ended.")
    try:
        return versions.get(backend.table, source_id, report.version)
    except NotFound:
        raise NotFound(EXPIRED.format(run)) from None


def restore(backend: Backend, source_id: str, run: str) -> str:
    """Asks for a run that publishes that version again, and returns its id."""
    version = as_of(backend, source_id, run)
    if not version.metadata and version.number != states.load(backend.table, source_id).head.version:
        raise Refused(f"Run {run} is from before the upgrade that brought history, so it cannot be restored.")
    return _ask(backend, source_id, Task(name="restore", version=version.number, run=run))


def forget(backend: Backend, source_id: str) -> str:
    """Asks for a run that rewrites the dataset and erases its past, and returns its id."""
    state = states.load(backend.table, source_id)
    if not state.head.version:
        raise NotFound(f"{state.name} has published nothing yet.")
    for key, delivery in state.deliveries.items():
        if delivery.pinned() - {0, state.head.version}:
            raise Conflict(
                f"The destination {key} is behind, and needs the history to learn which rows to remove. "
                "Let it catch up, or take it out of the source, and ask again."
            )
    return _ask(backend, source_id, Task(name="forget"))


def table_address(backend: Backend, source_id: str) -> str | None:
    """Of the current metadata file. None while a worker is to make it, after an upgrade or a move: ask again."""
    head = versions.get(backend.table, source_id, states.load(backend.table, source_id).head.version)
    if head.metadata and iceberg.is_described(backend, head):
        return backend.blobs.address(head.metadata)

    def ask(state: State) -> None:
        state.chores_at = earliest(state.chores_at, backend.clock.now())

    nudge(backend, states.change(backend, source_id, ask))
    return None


def _ask(backend: Backend, source_id: str, task: Task) -> str:
    def begin(state: State) -> None:
        state.begin_task(backend.clock.now(), task)

    state = states.change(backend, source_id, begin)
    assert state.run
    nudge(backend, state)
    return state.run.report.run
