"""What saving, deleting and previewing a source mean for the counters of its budget.

Without a budget.key, a source's counters go by its name. Until it is saved, that name may belong to a source at
another API, or stand in for none, so its previews are counted by name and host. Saving it takes those counts over.
"""

import json

from pagewalk.backends.ports import Backend, Table, Write
from pagewalk.budget import counters, key_limits
from pagewalk.budget.windows import is_counted, together
from pagewalk.manifest.model import Budget
from pagewalk.settings.urls import origin_of_template, origins
from pagewalk.sources import registry
from pagewalk.sources.registry import SavedSource
from pagewalk.sources.source import Source

NAMELESS = "preview"  # what the console calls a source until it is saved, since its name may still change


def for_preview(table: Table, source: Source, stored: SavedSource | None) -> tuple[Budget, str]:
    """The budget that a preview is under, and the name of its counters. `stored` is the source that it changes."""
    stored = stored or registry.find(table, source.name)
    if stored and _may_call(stored.source, _host(source)):
        saved, drafted = stored.source.budget, source.budget
        budget = drafted.model_copy(update={"key": drafted.key or saved.key}) if is_counted(drafted) else saved
        return budget, stored.meter
    return source.budget, registry.meter_of(table, _place(source.name, source))


def writes(backend: Backend, before: SavedSource | None, after: SavedSource | None) -> list[Write]:
    """To go in the transaction that saves a source, or deletes it if there is no `after`."""
    changes = key_limits.writes(backend.table, _budget(before), _budget(after))
    if before and not after and is_counted(before.source.budget):  # its calls still count in a preview of it
        changes.append(Write(registry.METERS, _place(before.source.name, before.source), json.dumps(before.meter)))
    return [*changes, *_take_over_counts(backend, before, after)] if after else changes


def after_change(backend: Backend, before: SavedSource | None, after: SavedSource | None) -> None:
    """Runs under way meet the new limits at their next call."""
    old, new = _budget(before), _budget(after)
    if before and (old != new or counters.read(backend.table, counters.group_of(old.key, before.meter))[1]):
        # The change may be a new credential or plan, of which the API's earlier word says nothing.
        counters.notify(backend, before, reopen=after is not None)
    if after and new.key and new.key != old.key:
        counters.notify(backend, after)


def _budget(stored: SavedSource | None) -> Budget:
    return stored.source.budget if stored else Budget()


def _take_over_counts(backend: Backend, before: SavedSource | None, after: SavedSource) -> list[Write]:
    """Calls that were made before the source came to draw on these counters: by previews, and before it had a key."""
    source, table = after.source, backend.table
    earlier, changes = [], []
    if before and source.budget.key and not before.source.budget.key:
        earlier.append(
            counters.read(table, counters.group_of(None, before.meter))[0]
        )  # they stay too: the key may go again
    if not (before and _host(before.source) == _host(source)):
        names = (source.name, NAMELESS, (before or after).source.name)
        for group in {counters.group_of(None, _place(name, source)) for name in names}:
            counts, revision = counters.read(table, group)
            if revision:
                earlier.append(counts)
                changes.append(Write(group, counters.KEY, None, expect=revision))
    if not earlier:
        return []
    own = counters.group_of(source.budget.key, after.meter)
    total, revision = counters.read(table, own)
    for counts in earlier:
        total = together(total, counts, backend.clock.now())
    return [*changes, counters.write(own, total, revision)]


def _place(name: str, source: Source) -> str:
    return f"{name}\n{_host(source)}"  # no name has a line break


def _may_call(source: Source, host: str) -> bool:
    """An {item} in its own host makes one for each of its values."""
    request, for_each = source.manifest.request, source.manifest.for_each
    reached = origins(request.url, for_each.values if for_each else None) if request else ()
    return host == _host(source) or any(host == each.partition("://")[2] for each in reached)


def _host(source: Source) -> str:
    request = source.manifest.request
    return origin_of_template(request.url).partition("://")[2] if request else ""
