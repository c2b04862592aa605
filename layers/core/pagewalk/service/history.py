"""A dataset's past: reading it, going back to it and erasing it. And its address as an Iceberg table."""

import re
from bisect import bisect_right
from math import inf

from pagewalk.backends.ports import Backend
from pagewalk.dataset import iceberg, versions
from pagewalk.dataset.versions import Version
from pagewalk.errors import Conflict, NotFound, Refused
from pagewalk.expressions import dates
from pagewalk.problems import quoted
from pagewalk.schedule.tick import nudge
from pagewalk.service import runs
from pagewalk.sources import state as states
from pagewalk.sources.report import Report
from pagewalk.sources.run_state import Task
from pagewalk.sources.state import State, earliest

RUN = re.compile(r"\d{8,20}-\d{8}T\d{6}Z", re.ASCII)
DAY = re.compile(r"\d{4}-\d\d-\d\d")  # so that a part of a run's id is never taken for a time
UNFINISHED = "Run {} is not over yet. Wait for it, or name an earlier one: `pagewalk runs` lists them."
EXPIRED = (
    "{} is no longer kept: it is older than the source's keepHistory, or `forget` has erased it. "
    "Name a later run: `pagewalk runs` lists them."
)


def time_in(when: str) -> float | None:
    """None for a run's id. Refuses what is neither that nor a time."""
    if RUN.fullmatch(when):
        return None
    if DAY.match(when) and (moment := dates.parser(None)(when)):
        return moment.timestamp()
    raise Refused(
        f"Expected a run's whole id, as `pagewalk runs` lists it, or a time such as 2026-03-01T09:00Z, "
        f"found {quoted(when)}."
    )


def as_of(backend: Backend, source_id: str, when: str) -> Version:
    """The version that a run left, or that stood at a time."""
    if not (number := _number(backend, source_id, when)):
        name = states.load(backend.table, source_id).name
        raise NotFound(f"{name} had published nothing as of {when}. Name a later run: `pagewalk runs` lists them.")
    version = versions.find(backend.table, source_id, number)
    # Before format 3 an entry outlived its rows.
    if not version or not (version.metadata or any(backend.blobs.list(version.parts[0].data.key))):
        raise NotFound(EXPIRED.format(f"The dataset as of {when}"))
    return version


def before_changes(backend: Backend, source_id: str, when: str, latest: int) -> int:
    """The number of the version that a run left, or that stood at a time, if every change since is kept."""
    number = (_number if DAY.match(when) else _left_by)(backend, source_id, when)
    if number < latest:
        following = versions.find(backend.table, source_id, number + 1)
        if not following or (following.log and not versions.find(backend.table, source_id, number)):
            raise NotFound(EXPIRED.format(f"The change log since {when}"))
    return number


def published_by(backend: Backend, source_id: str, run: str) -> int | None:
    """The number of the version that has the run's changes. None if it changed no row."""
    report = _finished(backend, source_id, run)
    if not (report.added or report.updated or report.removed):
        return None
    version = versions.find(backend.table, source_id, report.version)
    needs_base = version and version.log and (report.updated or report.removed)  # which has the old values
    if not version or (needs_base and not versions.find(backend.table, source_id, version.number - 1)):
        raise NotFound(EXPIRED.format(f"The change log of {run}"))
    return version.number


def restore(backend: Backend, source_id: str, when: str, if_version: int | None = None) -> str:
    """Asks for a run that publishes that version again, and returns its id."""
    return _ask(backend, source_id, restoring(backend, source_id, when), if_version)


def restoring(backend: Backend, source_id: str, when: str) -> Task:
    version = as_of(backend, source_id, when)
    if not version.metadata and version.number != states.load(backend.table, source_id).head.version:
        raise Refused(f"{when} is from before the upgrade that brought history. Only later runs can be restored.")
    run = when if time_in(when) is None else version.run
    return Task(name="restore", version=version.number, run=run)


def forget(backend: Backend, source_id: str) -> str:
    """Asks for a run that rewrites the dataset and erases its past, and returns its id."""
    state = states.load(backend.table, source_id)
    if not state.head.version:
        raise NotFound(f"{state.name} has published nothing yet.")
    for key, delivery in state.deliveries.items():
        if delivery.pinned() - {0, state.head.version}:
            raise Conflict(
                f"The destination {key} is behind, and needs the history to learn which rows to remove. "
                "Let it catch up (`pagewalk resync` tries at once), or take it out of the source, and ask again."
            )
    return _ask(backend, source_id, Task(name="forget"))


def table_address(backend: Backend, source_id: str) -> str | None:
    """Of the current metadata file. None while a worker is to make it, after an upgrade or a move: ask again."""
    head = versions.get(backend.table, source_id, states.load(backend.table, source_id).head.version)
    if head.metadata and iceberg.is_described(backend, head):
        return backend.blobs.address(head.metadata)

    def ask(state: State) -> None:
        state.chores_at = earliest(state.chores_at, backend.clock.now())

    nudge(backend, states.change(backend, source_id, ask))
    return None


def _number(backend: Backend, source_id: str, when: str) -> int:
    time = time_in(when)
    return _left_by(backend, source_id, when) if time is None else _standing_at(backend, source_id, time)


def _left_by(backend: Backend, source_id: str, run: str) -> int:
    return _finished(backend, source_id, run).version


def _finished(backend: Backend, source_id: str, run: str) -> Report:
    report = runs.report(backend, source_id, run)
    if not report.finished:
        raise Conflict(UNFINISHED.format(run))
    return report


def _standing_at(backend: Backend, source_id: str, time: float) -> int:
    """Times count in whole seconds, as reports and changes show them."""

    def published(number: int) -> float:
        version = versions.find(backend.table, source_id, number)
        return int(version.published) if version else -inf

    return bisect_right(range(1, states.load(backend.table, source_id).head.version + 1), time, key=published)


def _ask(backend: Backend, source_id: str, task: Task, if_version: int | None = None) -> str:
    def begin(state: State) -> None:
        if if_version not in (None, state.head.version):
            raise Conflict(
                f"{state.name} is at version {state.head.version}, not {if_version}. "
                "Look again at what the restore would change."
            )
        state.begin_task(backend.clock.now(), task)

    state = states.change(backend, source_id, begin)
    assert state.run
    nudge(backend, state)
    return state.run.report.run
