"""The links from a source to its parents: the one it walks with forEach, and the one it runs after."""

from collections.abc import Callable, Mapping
from graphlib import CycleError, TopologicalSorter

from pagewalk.backends.ports import Table, Write
from pagewalk.errors import Problem, Refused
from pagewalk.settings.schedule import After, Schedule
from pagewalk.sources import registry
from pagewalk.sources.source import Source

Find = Callable[[str], Source | None]


def finder(table: Table, pending: Mapping[str, Source | None]) -> Find:
    """Finds a source by name, as it will be once `pending` is saved. None there is a name that will be free."""

    def find(name: str) -> Source | None:
        if name in pending:
            return pending[name]
        stored = registry.find(table, name)
        return stored.source if stored else None

    return find


def parents_first(names: list[str], find: Find) -> list[str]:
    """These names and their ancestors', each after its parents. Refuses a cycle."""
    graph: dict[str, set[str]] = {}
    waiting = names[::-1]
    while waiting:
        if (name := waiting.pop()) not in graph:
            source = find(name)
            graph[name] = source.parents if source else set()
            waiting.extend(graph[name])
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = " follows ".join(map(repr, reversed(error.args[1])))
        raise Refused(f"These sources would form a cycle: {cycle}. Remove a forEach or a schedule.after.") from None


def check_after(schedule: Schedule | None, find: Find) -> None:
    """A source that runs after one that does not exist would never run, and never say why."""
    if isinstance(schedule, After) and find(schedule.after) is None:
        message = f"There is no source named {schedule.after!r}. Save that one first."
        raise Refused([Problem("schedule.after", message)])


def warnings(table: Table, source: Source) -> list[str]:
    """A forEach may name a source that is still to come."""
    parent = source.manifest.for_each.source if source.manifest.for_each else None
    if parent is None or registry.id_of(table, parent):
        return []
    return [f"forEach.source names {parent!r}, and there is no such source. Runs fail until it exists and has run."]


def refuse_if_followed(table: Table, name: str, what: str) -> None:
    if children := registry.followers(table, name):
        names = ", ".join(sorted(repr(child.source.name) for child in children))
        raise Refused(f"{name!r} cannot be {what} while it is followed by {names}. Change or delete those first.")


def guard(table: Table) -> Write:
    """Take this before checking links, and write it with the change: it fails if any link has changed since."""
    item = table.get("links", "guard")
    return Write("links", "guard", "{}", expect=item.revision if item else None)


def writes(source_id: str, before: set[str], after: set[str]) -> list[Write]:
    return [
        Write(registry.followers_group(parent), source_id, "{}" if parent in after else None)
        for parent in before ^ after
    ]
