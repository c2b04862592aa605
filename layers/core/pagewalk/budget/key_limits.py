"""The limits that saved sources give each budget.key. One small item a key counts the sources that give each set."""

import json
from collections import Counter, defaultdict
from contextlib import suppress

from pagewalk.backends.ports import Stale, Table, Write
from pagewalk.budget.windows import SHARED, strictest
from pagewalk.manifest.model import Budget
from pagewalk.sources import registry

GROUP = "budget-key"
BUILT = ("built", GROUP)  # the item that says that every key has its own


def in_force(table: Table, budget: Budget) -> Budget:
    """This budget, under the strictest limits that any saved source gives its key."""
    if not budget.key:
        return budget
    return strictest(budget, map(Budget.model_validate_json, _read(table, budget.key)[0]))


def writes(table: Table, old: Budget, new: Budget) -> list[Write]:
    """To go in the transaction that changes a source's budget from the one to the other."""
    changes = []
    for key in {old.key, new.key} if old != new else ():
        if key:
            given, revision = _read(table, key)
            given[_limits(old)] -= old.key == key
            given[_limits(new)] += new.key == key
            changes.append(Write(GROUP, key, json.dumps(+given), expect=revision))
    return changes


def _read(table: Table, key: str) -> tuple[Counter[str], str | None]:
    item = table.get(GROUP, key)
    if item is None and not table.get(*BUILT):
        _build(table)
    item = item or table.get(GROUP, key)
    return (Counter(json.loads(item.doc)), item.revision) if item else (Counter(), None)


def _build(table: Table) -> None:
    """Once, for the sources of format 1, which kept no such items."""
    by_key: dict[str, Counter[str]] = defaultdict(Counter)
    for stored in registry.every(table):
        if (budget := stored.source.budget).key:
            by_key[budget.key][_limits(budget)] += 1
    for key, given in by_key.items():
        with suppress(Stale):  # another has built it, and it may have changed since
            table.write(Write(GROUP, key, json.dumps(given), expect=None))
    table.write(Write(*BUILT, "{}"))


def _limits(budget: Budget) -> str:
    return budget.model_dump_json(include=set(SHARED), exclude_defaults=True)
