"""A run's report, and where finished ones are kept."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel

from pagewalk.backends.ports import Write
from pagewalk.paging.walk import Reason
from pagewalk.rows.results import Tally

MAX_WARNINGS = 20
MAX_WARNING_LENGTH = 500


class Advice(BaseModel, frozen=True, defer_build=True):
    setting: str | None  # the path of the manifest's key to change
    text: str


class Report(BaseModel, defer_build=True):
    source: str
    run: str  # sorts by age
    started: str
    finished: str | None = None
    status: Literal["running", "parked", "complete", "partial", "failed"] = "running"
    reason: Reason | None = None
    message: str = ""
    advice: Advice | None = None
    stopping: bool = False  # it is under way, and has been cancelled
    file: str | None = None  # the name of the one that was uploaded
    calls: int = 0
    fetched: int = 0
    total: int | None = None  # the records that the API says it has
    progress: float | None = None  # the share of the windows' range that is done
    skipped: int = 0
    idless: int = 0  # of the skipped, the records with no id
    duplicates: int = 0  # records and expanded items that gave way to a different one with the same id
    dropped: dict[str, int] = {}
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    held: int = 0  # rows whose removal waits for a second walk or for --force
    records: int = 0
    version: int = 0  # the dataset's, once the run is over
    warnings: list[str] = []
    destinations: list[dict[str, Any]] = []

    def warn(self, warnings: Iterable[str]) -> None:
        shortened = (warning[:MAX_WARNING_LENGTH] for warning in warnings)
        self.warnings = list(dict.fromkeys([*self.warnings, *shortened]))[:MAX_WARNINGS]

    def count(self, tally: Tally) -> None:
        self.fetched += len(tally.keys) + tally.idless
        self.skipped += tally.skipped
        self.idless += tally.idless
        self.duplicates += tally.duplicates + tally.duplicate_items
        self.dropped = dict(Counter(self.dropped) + tally.dropped)
        self.warn(tally.warnings)

    def losses(self) -> str:
        """A sentence on what was fetched and is not in the dataset, or nothing."""
        names = ", ".join(name[:60] for name in list(self.dropped)[:5]) + (" and others" * (len(self.dropped) > 5))
        parts = [
            (self.skipped, "skipped for lack of an id or a mandatory field"),
            (self.duplicates, "replaced by a different one with the same id"),
        ]
        said = [f"{number:,} {'record' if number == 1 else 'records'} {what}" for number, what in parts if number]
        if values := sum(self.dropped.values()):
            said.append(
                f"{values:,} {'value' if values == 1 else 'values'} dropped for not fitting the type of {names}"
            )
        return f" Left out: {'; '.join(said)}." if said else ""

    def write(self, source_id: str) -> Write:
        return Write(reports_group(source_id), self.run, self.model_dump_json())


def reports_group(source_id: str) -> str:
    return f"runs#{source_id}"
