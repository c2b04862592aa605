"""How far one destination has followed the dataset. Part of a source's state, so every member is bounded."""

from typing import Any

from pydantic import Field

from pagewalk.backends.lease import Lease
from pagewalk.expressions.dates import iso
from pagewalk.stored import Stored


class Delivery(Stored):
    position: int = 0  # the last version that it holds whole
    target: int = 0  # the version being sent
    full: bool = False  # whether all of the target's rows are being sent, or only its changes
    bases: list[int] = []  # versions whose rows it may still hold, until a full sync ends
    sent: int = 0  # rows done: of the first base's removals, or else of the target
    awaited: bool = False  # it was given the target whole, and has not yet been seen to hold it
    resync: bool = False
    doubted: int = 0  # rows that were removed up to this version may be back, until a full sync ends
    check: bool = False  # a run has ended since it was last inspected
    lease: Lease | None = None
    since: float | None = None  # when it fell behind
    failures: int = 0  # attempts in a row that made no progress
    retry_at: float = 0
    error: str | None = None
    warnings: list[str] = []
    rejected: dict[str, str] = {}  # some of the rows that it would not take: id to reason
    more_rejected: int = 0  # the others, since the last full sync
    unsent: list[str] = []  # the ids of all of them, where they are tried again
    notes: dict[str, Any] = Field(default={}, alias="memory")  # the sink's own

    def behind(self, version: int) -> bool:
        return bool(version) and (self.resync or self.full or self.position < version)

    def has_work(self, version: int) -> bool:
        return self.behind(version) or (self.check and bool(version))

    def due(self, version: int) -> float | None:
        """When a sender should next look, given the dataset's version."""
        if self.lease:
            return self.lease.until
        return self.retry_at if self.has_work(version) else None

    def lag(self, now: float) -> float:
        """Seconds for which it has been behind."""
        return 0 if self.since is None else max(now - self.since, 0)

    def pinned(self) -> set[int]:
        """The versions that clean-up must leave."""
        return {self.position, self.target, *self.bases}

    def ask_for_resync(self, now: float) -> None:
        self.resync, self.retry_at, self.since = True, 0, self.since or now

    def start_over(self, version: int) -> None:
        """Begins a full sync to this version."""
        # A full sync that was still removing has sent none of its target, so restarts do not pile up bases.
        begun = 0 if self.full and self.bases else self.target
        self.bases = sorted({self.position, begun, *self.bases} - {0})
        self.target, self.full, self.sent, self.resync = version, True, 0, False
        self.rejected, self.more_rejected, self.awaited = {}, 0, False

    def doubt(self) -> None:
        """It may have been restored from a copy of any age."""
        self.doubted = max(self.doubted, self.position, 0 if self.full else self.target, *self.bases)

    def successor(self) -> "Delivery":
        """For a new destination that may turn out to be this one: what it may hold, and the sink's notes."""
        former = self.model_copy(deep=True)
        former.start_over(0)
        return Delivery.model_validate(former.model_dump(include={"full", "bases", "doubted", "unsent", "notes"}))

    def pass_on_to(self, version: int) -> None:
        """That version has the very rows of the one before it, which is erased."""
        if not self.full and self.position == version - 1:
            self.position = self.target = version

    def recover(self) -> None:
        self.failures, self.retry_at, self.error = 0, 0, None

    def arrive(self) -> None:
        """It now holds the target."""
        if self.full:
            self.doubted = 0
        self.position, self.full, self.bases, self.sent, self.since = self.target, False, [], 0, None
        self.awaited = self.check = False
        self.recover()

    def report(self, key: str, version: int) -> dict[str, Any]:
        waiting = "retrying" if self.error else "sending" if self.lease else "behind"
        return {
            "destination": key,
            "status": waiting if self.behind(version) or self.error else "current",
            "version": self.position,
            "behind": version - self.position,
            "behindSince": iso(self.since) if self.since else None,
            "retryAt": iso(self.retry_at) if self.retry_at else None,
            "error": self.error or self._rejections(),
            "rejected": len(self.rejected) + self.more_rejected,
            "warnings": self.warnings,
        }

    def _rejections(self) -> str | None:
        named = [f"Row {row!r} was rejected: {reason}" for row, reason in self.rejected.items()]
        if self.more_rejected:
            named.append(f"{self.more_rejected:,} other rows were rejected since the last full sync.")
        return "\n".join(named) or None
