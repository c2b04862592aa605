"""The Python API. Each method does what the command of its name does, through the same code."""

import json
import logging
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from pagewalk.errors import PagewalkError, Refused
from pagewalk.settings.secrets import read_secrets
from pagewalk.sources.report import Report
from pagewalk.sources.run_state import RunOptions
from pagewalk.targets import Json, Target, choosing, id_of, open_place, query, reading, running
from pagewalk.targets.choosing import Settings
from pagewalk.targets.home import home as usual_home
from pagewalk.targets.secrets import Giving

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

log = logging.getLogger("pagewalk")

File = str | os.PathLike[str]
When = str | datetime  # a run's id, or a time: in ISO 8601, or a datetime with a zone


class Incomplete(PagewalkError):
    """Under `check=True`: a run was not complete, or a destination has an error."""

    def __init__(self, message: str, reports: Sequence[Report] = ()) -> None:
        super().__init__(message)
        self.reports = list(reports)


class Pagewalk:
    """The folder `home` (by default PAGEWALK_HOME, or .pagewalk), or the deployed stack of that name."""

    def __init__(self, home: File | None = None, *, stack: str | None = None) -> None:
        if home is not None and stack is not None:
            raise Refused("Give either a home or a stack.")
        if stack == "":
            raise Refused("The stack needs a name.")
        self._place = stack or usual_home(None if home is None else os.fspath(home)).resolve()

    def run(
        self,
        source: File | Mapping[str, Any],
        *,
        secrets: Mapping[str, str] | None = None,
        full: bool = False,
        force: bool = False,
        check: bool = False,
    ) -> Report:
        """Saves a manifest or a source, given as a file or a dict, and runs it. Any other text names a saved source."""
        what = _read(source)
        if isinstance(what, Settings) and what.has_several:
            raise Refused("Expected one manifest or source, found several. Use run_project.")
        if isinstance(what, Settings) and what.checked[0].source.manifest.file:
            raise Refused("This source is fed by files, so it has no API to walk. Use `pagewalk upload`.")
        giving = self._giving(secrets)
        (saved,) = running.save(giving, what)
        report = giving.target.run(saved.id, RunOptions(force, None, full), _ignore, Event())
        return _checked([report], check)[0]

    def run_project(
        self,
        project: File | Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        only: str | Collection[str] | None = None,
        secrets: Mapping[str, str] | None = None,
        full: bool = False,
        force: bool = False,
        check: bool = False,
    ) -> dict[str, Report]:
        """Saves the sources of a project or a list, and runs them, parents first. Gives the reports by name."""
        names = [only] if isinstance(only, str) else only
        # A filter that matched nothing must neither run all nor pass for a job done.
        if names is not None and not names:
            raise Refused("`only` names no source. Leave it out to run them all.")
        giving = self._giving(secrets)
        saved = running.save(giving, _read(project), names or ())
        walkable = [each for each in saved if not each.source.manifest.file]
        ended = running.run_in_turn(giving.target, walkable, RunOptions(force, None, full), _ignore, Event())
        return {report.source: report for report in _checked(list(ended), check)}

    def dataset(self, name: str, *, as_of: When | None = None) -> "DuckDBPyRelation":
        """The source's dataset: as it is published now, or as of a run or a time."""
        return query.dataset(self._open(), name, None if as_of is None else _as_text(as_of))

    def sql(self, text: str, *, as_of: When | None = None) -> "DuckDBPyRelation":
        """A query in DuckDB's SQL, in which each dataset has its source's name."""
        return query.query(self._open(), text, None if as_of is None else _as_text(as_of))

    def table(self, name: str) -> str:
        """The address of the dataset's current Iceberg metadata file."""
        target = self._open()
        return target.table(id_of(target, name))

    def runs(self, name: str, *, limit: int = 50) -> list[Report]:
        """Newest first."""
        if not 1 <= limit <= 1000:
            raise Refused(f"Expected a limit from 1 to 1,000, found {limit}.")
        target = self._open()
        return [Report.model_validate(each) for each in target.runs(id_of(target, name), limit)]

    def changes(self, name: str, *, since: When | None = None) -> Iterator[Json]:
        """What the last run changed, or every run after `since`, oldest first."""
        target = self._open()
        return target.changes(id_of(target, name), None if since is None else _as_text(since))

    def restore(self, name: str, run: When, *, check: bool = False) -> Report:
        """Publishes the dataset again as that run left it, with no call."""
        target, source_id = self._open_with_secrets(name)
        return _checked([target.restore(source_id, _as_text(run))], check)[0]

    def forget(self, name: str, *, check: bool = False) -> Report:
        """Erases every earlier version and change, without asking. It cannot be undone."""
        target, source_id = self._open_with_secrets(name)
        return _checked([target.forget(source_id)], check)[0]

    def _open_with_secrets(self, name: str) -> tuple[Target, str]:
        """A destination may take its secret from the environment."""
        giving = self._giving(None)
        return giving.target, running.save(giving, name)[0].id

    def _open(self) -> Target:
        """Anew for each call, so that no login or secret outlives it."""
        return open_place(self._place)

    def _giving(self, secrets: Mapping[str, str] | None) -> Giving:
        if not isinstance(secrets, Mapping | None):
            raise Refused('Expected secrets as a dict such as {"NAME": "value"}.')
        return Giving(self._open(), read_secrets(dict(secrets or {}), reading.MAX_BYTES), log.warning)


def _read(given: Any) -> Settings | str:
    if isinstance(given, str):
        return choosing.named(given)
    if isinstance(given, os.PathLike):
        return choosing.in_file(Path(given))
    try:
        plain = json.loads(json.dumps(given, default=_as_dict))
    except (TypeError, ValueError, RecursionError) as error:
        raise Refused(f"The settings must hold only what JSON can: {error}.") from None
    return Settings(plain)


def _as_text(when: When) -> str:
    if isinstance(when, str):
        return when
    if not isinstance(when, datetime):
        raise Refused(f"Expected a run's id or a time, as text or a datetime, found a {type(when).__name__}.")
    if when.utcoffset() is None:  # Python would take it for local time, and Pagewalk's own times are in UTC
        raise Refused(f"Expected a datetime with a time zone, found {when} with none. Give it one, such as tzinfo=UTC.")
    return when.astimezone(UTC).isoformat()


def _as_dict(value: Any) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"found a {type(value).__name__}")
    return dict(value)


def _checked(ended: list[Json], check: bool) -> list[Report]:
    """Nobody need look at a report to learn that the data is stale."""
    reports = [Report.model_validate(each) for each in ended]
    faults = []
    for report in reports:
        if report.status != "complete":
            faults.append(f"{report.source}: {report.status} ({report.reason}). {report.message}")
        faults += [
            f"{report.source}: {each['destination']}: {each['error']}" for each in report.destinations if each["error"]
        ]
    if faults and check:
        raise Incomplete("\n".join(faults), reports)
    for fault in faults:
        log.warning(fault)
    return reports


def _ignore(report: Json) -> None:
    pass
