"""Where a budget's counts are stored.

Every call meets the counters first, so they also carry a notice: whoever cancels a run or changes a budget
rewrites them, and no further call passes before its worker has looked at what changed. That costs a call no request.
"""

from collections.abc import Callable
from random import random
from typing import Any

from pagewalk.backends.ports import Backend, Stale, Table, Write
from pagewalk.budget.windows import Counts
from pagewalk.sources.registry import SavedSource

KEY = "counts"


def notify(backend: Backend, stored: SavedSource, reopen: bool = False) -> None:
    """Tells the workers that draw on this source's counters to look again. `reopen` forgets what the API has said."""

    def notice(counts: Counts) -> dict[str, Any]:
        return {"notices": counts.notices + 1, "closed_until": 0 if reopen else counts.closed_until}

    change(backend, group_of(stored.source.budget.key, stored.meter), notice)


def group_of(key: str | None, name: str) -> str:
    return f"meter#key#{key}" if key else f"meter#source#{name}"


def read(table: Table, group: str) -> tuple[Counts, str | None]:
    item = table.get(group, KEY)
    return (Counts.model_validate_json(item.doc), item.revision) if item else (Counts(), None)


def change(backend: Backend, group: str, update: Callable[[Counts], dict[str, Any]]) -> None:
    while True:
        counts, revision = read(backend.table, group)
        try:
            return backend.table.write(write(group, counts.model_copy(update=update(counts)), revision))
        except Stale:
            backend.clock.sleep(random() * 0.02)


def write(group: str, counts: Counts, revision: str | None) -> Write:
    return Write(group, KEY, counts.model_dump_json(), expect=revision)
