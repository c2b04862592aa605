"""A lease gives one worker the right to a piece of work. Its fencing number is never used twice for a source."""

from pydantic import BaseModel

from pagewalk.backends.ports import Backend

# Covers the difference between two Lambdas' clocks.
SKEW = 5


class LeaseLost(Exception):
    """Another worker has taken over, or the source is gone: stop, and write nothing more."""


class Lease(BaseModel, frozen=True):
    worker: str
    fence: int
    until: float

    @classmethod
    def grant(cls, backend: Backend, worker: str, fence: int, deadline: float | None) -> "Lease":
        """A Lambda cannot outlive its deadline; a worker with none holds the lease for as long as it lives."""
        return cls(worker=worker, fence=fence, until=backend.clock.now() if deadline is None else deadline + SKEW)

    def held(self, backend: Backend) -> bool:
        return backend.clock.now() < self.until or backend.workers.alive(self.worker)
