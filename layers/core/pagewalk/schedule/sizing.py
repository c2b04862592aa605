"""Which of a stack's two harvest functions a source needs. A run mostly waits, and the small one waits for less."""

from pagewalk.backends import machine
from pagewalk.dataset import limits
from pagewalk.sources.state import State


def needs_large(state: State) -> bool:
    """A walk takes little memory however long it is. Publishing and its chores take it by the row and the item."""
    if state.worker_died:
        return True
    checkpoint = state.run.checkpoint if state.run else None
    if checkpoint and checkpoint.walked:
        return limits.is_large(state.head.records + checkpoint.staged.rows, checkpoint.items)
    reads_every_row = state.chores_at is not None or bool(state.run and state.run.task)
    return reads_every_row and limits.is_large(state.head.records, 0)


def is_too_large_here(state: State) -> bool:
    return machine.is_small_function() and needs_large(state)
