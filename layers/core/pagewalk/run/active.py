"""What the steps of one run share, while a worker has it."""

from collections.abc import Callable
from functools import cached_property
from math import inf
from typing import NamedTuple

from pagewalk.auth.sessions import SharedLogins
from pagewalk.dataset import keys, versions
from pagewalk.dataset.staging import Series, Staging
from pagewalk.dataset.versions import Version
from pagewalk.rows.mapper import Mapper
from pagewalk.sources.lock import SourceLock
from pagewalk.sources.registry import SavedSource
from pagewalk.sources.report import Report
from pagewalk.sources.run_state import Checkpoint


class Worker(NamedTuple):
    """How long a worker stays with a run, and who is watching."""

    deadline: float | None = None
    longest_wait: float = inf  # for a longer one it leaves the run parked
    watch: Callable[[Report], None] = lambda report: None
    stop: Callable[[], bool] = lambda: False
    logins: SharedLogins | None = None


class ActiveRun:
    def __init__(self, lock: SourceLock, source: SavedSource, worker: Worker) -> None:
        assert lock.state.run
        self.lock, self.backend, self.source, self.worker = lock, lock.backend, source, worker
        self.manifest = source.source.manifest
        self.state = lock.state.run.model_copy(deep=True)  # the worker's own, until a checkpoint
        self.report = self.state.report
        self.head = lock.state.head.model_copy()  # as it is to be published
        if self.state.full:
            self.head.full_run = self.state.number
        self.folder = keys.work(source.id, self.state.number)
        self.taken_up = self.backend.clock.now()

    @property
    def cancelled(self) -> bool:
        """As of the last look at the state."""
        return self.worker.stop() or bool(self.lock.state.run and self.lock.state.run.cancelled)

    @property
    def forced(self) -> bool:
        return bool(self.lock.state.run and self.lock.state.run.force)

    @property
    def held_only(self) -> bool:
        return bool(self.lock.state.run and self.lock.state.run.held_only)

    @property
    def needs_no_proof(self) -> bool:
        """It removes whatever it misses."""
        return self.forced and not self.held_only

    @property
    def checkpoint(self) -> Checkpoint:
        assert self.state.checkpoint
        return self.state.checkpoint

    @cached_property
    def base(self) -> Version | None:
        """The version that is published."""
        number = self.lock.state.head.version
        return versions.get(self.backend.table, self.source.id, number) if number else None

    @cached_property
    def mapper(self) -> Mapper:
        return Mapper(self.manifest, self.backend.clock.now, self.checkpoint.columns, self.checkpoint.coverage)

    @cached_property
    def staging(self) -> Staging:
        return Staging(self.lock.scratch, self.folder, self.lock.fence, self.checkpoint.staged)

    @cached_property
    def outcomes(self) -> Series:
        return Series(self.lock.scratch, f"{self.folder}outcomes/", self.lock.fence, self.checkpoint.outcomes)

    @cached_property
    def page_notes(self) -> Series:
        return Series(self.lock.scratch, f"{self.folder}page-notes/", self.lock.fence, self.checkpoint.page_notes)
