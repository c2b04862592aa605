"""The local folder, with no server in between. Each command imports only what it needs, to start fast."""

from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Event

from pydantic_core import to_jsonable_python

from pagewalk.auth.sessions import SharedLogins
from pagewalk.backends.local import open_backend
from pagewalk.budget import meter
from pagewalk.errors import Conflict, PagewalkError
from pagewalk.service import history, provisioning, records, runs, saving
from pagewalk.sources import registry, state
from pagewalk.sources.loading import read_source
from pagewalk.sources.report import Report
from pagewalk.sources.run_state import RunOptions
from pagewalk.targets import Json, Watch

POLL_SECONDS = 0.1


class Local:
    def __init__(self, home: Path) -> None:
        self._backend = open_backend(home)
        self._logins = SharedLogins()
        self.unstored_secrets = self._backend.unstored_secrets  # where those of the environment go

    def find(self, name: str) -> Json | None:
        stored = registry.find(self._backend.table, name)
        if stored is None:
            return None
        members = stored.source.model_dump(mode="json", by_alias=True)
        return {"id": stored.id, **members, "secretNames": stored.secret_names}

    def sources(self) -> list[Json]:
        from pagewalk.service import views

        return list(to_jsonable_python(views.every(self._backend)))

    def save(self, source: Json) -> str:
        """Creates the source or updates the one of its name, and gives its id."""
        return saving.put(self._backend, read_source(source)).stored.id

    def import_sources(self, sources: list[Json], dry_run: bool = False) -> list[Json]:
        return [dict(each) for each in provisioning.import_sources(self._backend, sources, dry_run)]

    def export(self) -> list[Json]:
        return provisioning.export(self._backend)

    def delete(self, source_id: str) -> None:
        saving.delete(self._backend, source_id)

    def run(self, source_id: str, options: RunOptions, watch: Watch, stop: Event, join: bool = False) -> Json:
        """Runs to the end, or cancels once `stop` is set, and gives the report. It never joins another process."""
        from pagewalk.run.worker import run_now

        report = run_now(
            self._backend, source_id, options, lambda going: watch(going.model_dump()), stop.is_set, self._logins
        )
        return self._delivered(source_id, report)

    def upload(self, source_id: str, name: str, data: bytes) -> Json:
        from pagewalk.run.upload import upload

        return self._delivered(source_id, upload(self._backend, source_id, name, data))

    def restore(self, source_id: str, run: str) -> Json:
        self._check_not_stranded(source_id)
        return self._carried_out(source_id, history.restore(self._backend, source_id, run))

    def forget(self, source_id: str) -> Json:
        """Returns once the earlier versions are gone."""
        self._check_not_stranded(source_id)
        return self._carried_out(source_id, history.forget(self._backend, source_id))

    def _check_not_stranded(self, source_id: str) -> None:
        """Here nobody may ever come to end a walk, so waiting for it is no advice."""
        now = state.load(self._backend.table, source_id)
        if now.run and not now.run.task and not (now.lease and now.lease.held(self._backend)):
            raise Conflict(
                f"Run {now.run.report.run} of {now.name} is not over, and no process is working on it. "
                "Finish it with `pagewalk run`, or end it with `pagewalk cancel`, and ask again."
            )

    def _carried_out(self, source_id: str, run: str) -> Json:
        """By this process, unless another gets there first, such as that of `serve`."""
        from pagewalk.run.worker import work

        while not runs.report(self._backend, source_id, run).finished:
            if not work(self._backend, source_id):
                self._try_chores(source_id)
        while state.load(self._backend.table, source_id).erasing:
            self._try_chores(source_id)
        return self._delivered(source_id, runs.report(self._backend, source_id, run))

    def _try_chores(self, source_id: str) -> None:
        try:
            self._do_chores(source_id)
        except Conflict:
            self._backend.clock.sleep(POLL_SECONDS)

    def _do_chores(self, source_id: str) -> None:
        """Not through `work`, which would also start a run that the schedule owes, and spend calls."""
        from pagewalk.run.worker import working_on

        with working_on(self._backend, source_id, None):
            pass

    def table(self, source_id: str) -> str:
        if not history.table_address(self._backend, source_id):
            self._do_chores(source_id)
        if address := history.table_address(self._backend, source_id):
            return address
        raise PagewalkError("The dataset could not be made an Iceberg table. The report of its next run says why.")

    def _delivered(self, source_id: str, report: Report) -> Json:
        if state.load(self._backend.table, source_id).deliveries:
            from pagewalk.delivery.loop import deliver_all

            report.destinations = deliver_all(self._backend, source_id)
        return report.model_dump(mode="json")

    def cancel(self, source_id: str) -> bool:
        from pagewalk.run.worker import work

        if cancelled := runs.cancel(self._backend, source_id):
            work(self._backend, source_id)  # ends the run if its process has died
        return cancelled

    def resync(self, source_id: str) -> list[Json]:
        from pagewalk.delivery import loop

        loop.resync(self._backend, source_id)
        return loop.deliver_all(self._backend, source_id)

    def runs(self, source_id: str, limit: int) -> list[Json]:
        return [report.model_dump(mode="json") for report in runs.reports(self._backend, source_id, limit)]

    def report(self, source_id: str, run: str) -> Json:
        return runs.report(self._backend, source_id, run).model_dump(mode="json")

    def budget(self, source_id: str) -> Json:
        return meter.of(self._backend, registry.get(self._backend.table, source_id)).usage()

    def state(self, source_id: str) -> Json:
        from pagewalk.service import walk_state

        return walk_state.read(self._backend, registry.get(self._backend.table, source_id)).model_dump()

    def set_offset(self, source_id: str, instant: str) -> Json:
        """Gives the new state."""
        from pagewalk.service import offsets

        return offsets.set_offset(self._backend, source_id, instant).model_dump()

    def page(self, source_id: str, limit: int, as_of: str | None = None) -> Json:
        version = records.version_of(self._backend, source_id, as_of)
        return dict(records.stored_page(self._backend, version, limit) if version else records.empty_page(None))

    def download(
        self, source_id: str, format: str, exact: bool, on_mark: Callable[[], object], as_of: str | None
    ) -> Iterator[bytes] | None:
        """None if nothing is published. `on_mark` is called if a cell of a CSV gets a quote before it."""
        from pagewalk.dataset import export

        version = records.version_of(self._backend, source_id, as_of)
        return export.stream(self._backend, version, format, exact, on_mark) if version else None

    def names(self) -> list[str]:
        return [item.key for item in self._backend.table.list(registry.NAMES)]

    def select(self, source_id: str, folder: Path, as_of: str | None = None) -> str | None:
        """SQL that reads the dataset, for as long as the folder is kept. None if nothing is published."""
        from pagewalk.dataset import tables

        version = records.version_of(self._backend, source_id, as_of)
        return tables.of_version(self._backend, version) if version else None

    def changes(self, source_id: str, since: str | None) -> Iterator[Json]:
        return records.changes(self._backend, source_id, since)

    def preview(self, source: Json) -> Json:
        from pagewalk.preview import preview

        stored = registry.get(self._backend.table, source["id"]) if "id" in source else None
        return preview(self._backend, read_source(source), stored).model_dump(mode="json", by_alias=True)

    def draft(self, text: str, read_only: bool) -> Json:
        from pagewalk.draft import draft

        return draft(self._backend, text, read_only).model_dump(mode="json", by_alias=True)
