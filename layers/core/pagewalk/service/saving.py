"""Saving and deleting. Each is one transaction over the source, its name, its state and its links."""

import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from random import random
from typing import Any, Literal, NamedTuple
from uuid import uuid4

from pagewalk.backends.ports import Backend, Stale, Table, Write
from pagewalk.delivery import follow
from pagewalk.errors import Conflict, NotFound
from pagewalk.expressions import json5
from pagewalk.schedule import next_run, tick
from pagewalk.service import budgets, parents, secrets
from pagewalk.settings.schedule import After
from pagewalk.sources import deleting, registry, state
from pagewalk.sources.registry import SavedSource
from pagewalk.sources.source import Source, UnsavedSource
from pagewalk.sources.state import State

Outcome = Literal["created", "updated", "unchanged"]


class Saved(NamedTuple):
    stored: SavedSource
    outcome: Outcome


def create(backend: Backend, unsaved: UnsavedSource) -> Saved:
    return _save(backend, unsaved, lambda: None)


def update(
    backend: Backend, source_id: str, unsaved: UnsavedSource, forget: Collection[str] = (), revision: str | None = None
) -> Saved:
    """`forget` names secrets to remove. With `revision`, refuses to overwrite a save that the caller has not seen."""

    def current() -> SavedSource:
        stored = registry.get(backend.table, source_id)
        if revision not in (None, stored.revision):
            raise Conflict("The source was changed after you read it. Read it again, then save.")
        return stored

    return _save(backend, unsaved, current, forget)


def put(backend: Backend, unsaved: UnsavedSource) -> Saved:
    """Creates the source, or updates the one of its name."""
    try:
        return _save(backend, unsaved, lambda: registry.find(backend.table, unsaved.source.name))
    except Conflict:  # someone created it meanwhile
        return _save(backend, unsaved, lambda: registry.find(backend.table, unsaved.source.name))


def check(backend: Backend, unsaved: UnsavedSource, stored: SavedSource | None, forget: Collection[str] = ()) -> Source:
    """Raises what a save would, and writes nothing. Gives the source as it would be saved."""
    source = secrets.merge(backend, trimmed(backend.table, unsaved), stored, forget).source
    _placed(backend.table, stored.id if stored else "", stored.source if stored else None, source)
    return source


def trimmed(table: Table, unsaved: UnsavedSource) -> UnsavedSource:
    """With no spaces around its name or its parents', unless an earlier release saved a source under just that name."""

    def meant(name: str) -> str:
        is_kept = name.strip() in (name, ".", "..") or table.get(registry.NAMES, name)
        return name if is_kept else name.strip()

    source = unsaved.source
    update: dict[str, Any] = {"name": meant(source.name)}
    if isinstance(source.schedule, After):
        update["schedule"] = After(after=meant(source.schedule.after))
    for_each = (manifest := source.manifest_object or {}).get("forEach") or {}
    if (parent := for_each.get("source")) and meant(parent) != parent:
        manifest = manifest | {"forEach": for_each | {"source": meant(parent)}}
        update["json_api_manifest"] = _as_sent(manifest, source.json_api_manifest, parent)
    return replace(unsaved, source=source.model_copy(update=update))


def _as_sent(manifest: dict[str, Any], sent: Any, parent: str) -> dict[str, Any] | str:
    """Text stays text, with its comments, if trimming the quoted name is all that it takes."""
    if isinstance(sent, str):
        text = re.sub(f"""(?<=["']){re.escape(parent)}(?=["'])""", lambda found: found[0].strip(), sent)
        if json5.parse_text(text) == manifest:
            return text
    return manifest


def changes_nothing(stored: SavedSource, merged: secrets.Merged) -> bool:
    """Compares text, since the order of a manifest's keys can matter, and 1 is not true."""
    return stored.source.model_dump_json() == merged.source.model_dump_json() and merged.own == merged.before


def delete(backend: Backend, source_id: str) -> None:
    def allow(stored: SavedSource) -> list[Write]:
        guard = parents.guard(backend.table)
        parents.refuse_if_followed(backend.table, stored.source.name, "deleted")
        return [guard, *budgets.writes(backend, stored, None)]

    old = registry.get(backend.table, source_id)
    if unfinished := deleting.delete(backend, source_id, allow):
        tick.nudge(backend, unfinished)
    budgets.after_change(backend, old, None)
    follow.clean_up(backend, old.source)


def _save(
    backend: Backend, unsaved: UnsavedSource, current: Callable[[], SavedSource | None], forget: Collection[str] = ()
) -> Saved:
    new_id, unsaved = uuid4().hex, trimmed(backend.table, unsaved)
    # Secret versions written so far, by source, the version they replace and content, so that a retry writes no other.
    versions: dict[tuple[str, str | None, str], str] = {}
    touched: set[str] = set()  # the sources whose secret may be left with no owner
    try:
        for attempt in range(state.MAX_ATTEMPTS):
            before = current()
            merged = secrets.merge(backend, unsaved, before, forget)
            if before and changes_nothing(before, merged):
                return Saved(before, "unchanged")
            name = merged.source.name
            meter = before.meter if before else registry.meter_of(backend.table, name)
            after = _revised(before or SavedSource(id=new_id, source=merged.source, meter=meter), merged)
            writes = _placed(backend.table, after.id, before.source if before else None, after.source)
            if before and before.source.name != name:
                writes.append(Write(registry.METERS, name, json.dumps(meter)))
            new_state = _state(backend, before, after)
            if merged.own != merged.before:
                touched.add(after.id)
                key = (after.id, after.secret_version, json.dumps(merged.own))
                if merged.own and key not in versions:
                    versions[key] = backend.secrets.put(after.id, merged.own)
                after.secret_version = versions.get(key)
            writes += budgets.writes(backend, before, after)
            try:
                backend.table.write(write := after.write(), new_state.write(), *writes)
            except Stale:
                backend.clock.sleep(random() * 0.01 * attempt)
                continue
            finally:  # a write can be applied and yet be reported as failed
                budgets.after_change(backend, before, after)
            after.revision = write.revision
            tick.nudge(backend, new_state)
            if before:
                follow.clean_up(backend, before.source)
            return Saved(after, "updated" if before else "created")
    finally:
        for source_id in touched:
            _drop_unowned_secret(backend, source_id)
    raise Conflict("Too many changes at once. Try again.")


def _revised(stored: SavedSource, merged: secrets.Merged) -> SavedSource:
    names = {"secret_names": sorted(merged.own), "missing_secrets": merged.missing}
    return stored.model_copy(update={"source": merged.source, "secret_routes": merged.routes, **names})


def _placed(table: Table, source_id: str, old: Source | None, source: Source) -> list[Write]:
    """Checks the source's name and links, and gives the writes that record them."""
    old_name, old_parents = (old.name, old.parents) if old else (None, set())
    pending: dict[str, Source | None] = {source.name: source}
    renamed = old_name not in (None, source.name)
    writes = [parents.guard(table)] if renamed or source.parents else []
    if source.name != old_name:
        if registry.id_of(table, source.name):
            raise Conflict(f"There is already a source named {source.name!r}. Choose another name.")
        writes.append(Write(registry.NAMES, source.name, json.dumps(source_id), expect=None))
    if old_name and renamed:
        parents.refuse_if_followed(table, old_name, "renamed")
        pending[old_name] = None
        writes.append(Write(registry.NAMES, old_name, None))
    find_source = parents.finder(table, pending)
    parents.parents_first([source.name], find_source)
    parents.check_after(source.schedule, find_source)
    return writes + parents.writes(source_id, old_parents, source.parents)


def _state(backend: Backend, before: SavedSource | None, after: SavedSource) -> State:
    new = after.source
    old = before.source if before else new
    now = state.load(backend.table, after.id) if before else State(id=after.id, name=new.name)
    if before is None or _timing(before) != _timing(after):
        next_run.reschedule(backend, now, after)
    if (old.name, old.parquet_file) != (new.name, new.parquet_file):
        now.name = new.name
        now.chores_at = backend.clock.now()  # moves, makes or deletes the stable Parquet file
    if old.manifest != new.manifest:  # its pages may be smaller now
        now.worker_died = False
    # Its limits or its credentials may have changed, so whatever waits for calls asks again.
    now.put_off = None
    if now.run:
        now.run.wake_at = min(now.run.wake_at, backend.clock.now())
    follow.settings(now, old if before else None, new)
    return now


def _timing(stored: SavedSource) -> tuple[object, ...]:
    return stored.source.schedule, stored.runs_by_itself, stored.source.manifest.request is None


def _drop_unowned_secret(backend: Backend, source_id: str) -> None:
    """Asks the table, since a write can be applied and yet be reported as failed."""
    with suppress(NotFound):
        if registry.get(backend.table, source_id).secret_version:
            return
    backend.secrets.delete(source_id)
