"""Which of a stack's two harvest functions a source needs. A run mostly waits, and the small one waits for less."""

from pagewalk.backends import machine
from pagewalk.dataset import limits
from pagewalk.sources.state import State


def needs_large(state: State) -> bool:
    checkpoint = state.run.checkpoint if state.run else None
    staged = checkpoint.staged.rows if checkpoint else 0
    if state.worker_died or limits.is_long_walk(max(state.head.records, staged)):
        return True
    if checkpoint and checkpoint.walked:
        return limits.is_large(state.head.records + staged, checkpoint.items)
    reads_every_row = state.chores_at is not None or bool(state.run and state.run.task)
    return reads_every_row and limits.is_large(state.head.records, 0)


def is_too_large_here(state: State) -> bool:
    return machine.is_small_function() and needs_large(state)
