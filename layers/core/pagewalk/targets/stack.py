"""A deployed stack, through its REST API."""

from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Event
from time import sleep
from uuid import uuid4

from pagewalk.api import remote
from pagewalk.errors import Conflict, Refused
from pagewalk.sources.run_state import RunOptions
from pagewalk.targets import Json, Watch


class Stack:
    def __init__(self, name: str) -> None:
        self._api = remote.Remote(name)
        self.unstored_secrets = None  # the functions can use only stored ones

    def find(self, name: str) -> Json | None:
        return next((each for each in self._api.call("GET", name=name) if each["name"] == name), None)

    def sources(self) -> list[Json]:
        return list(self._api.call("GET"))

    def save(self, source: Json) -> str:
        if stored := self.find(source["name"]):
            return str(self._api.call("PUT", f"/{stored['id']}", source)["id"])
        return str(self._api.call("POST", "", source)["id"])

    def import_sources(self, sources: list[Json], dry_run: bool = False) -> list[Json]:
        return list(self._api.call("POST", "/import/dryRun" if dry_run else "/import", sources))

    def export(self) -> list[Json]:
        return list(self._api.call("GET", "/export"))

    def delete(self, source_id: str) -> None:
        self._api.call("DELETE", f"/{source_id}")

    def run(self, source_id: str, options: RunOptions, watch: Watch, stop: Event, join: bool = False) -> Json:
        """`join` waits for a run that is under way, as one is that a schedule or a parent has just started."""
        source = self._api.call("GET", f"/{source_id}")
        if source["status"]["run"] and not join:
            raise Conflict(f"{source['name']} is already running.")
        asked = {"force": int(options.force), "forceHeld": options.force_held, "full": int(options.full)}
        run = self._api.call("POST", f"/{source_id}/indexAll", None, **asked)["run"]
        cancelled = False
        while not (report := self.report(source_id, run))["finished"]:
            watch(report)
            if stop.is_set() and not cancelled:
                cancelled = self.cancel(source_id)
            sleep(remote.POLL_SECONDS)
        return report

    def restore(self, source_id: str, run: str) -> Json:
        return self._carried_out(source_id, self._api.call("POST", f"/{source_id}/restore", run=run)["run"])

    def forget(self, source_id: str) -> Json:
        return self._carried_out(source_id, self._api.call("POST", f"/{source_id}/forget")["run"])

    def _carried_out(self, source_id: str, run: str) -> Json:
        while (
            not self.report(source_id, run)["finished"] or self._api.call("GET", f"/{source_id}")["status"]["erasing"]
        ):
            sleep(remote.POLL_SECONDS)
        return self.report(source_id, run)

    def table(self, source_id: str) -> str:
        return str(self._api.wait_for(f"/{source_id}/table")["metadata"])

    def upload(self, source_id: str, name: str, data: bytes) -> Json:
        return dict(self._api.upload(source_id, name, data))

    def cancel(self, source_id: str) -> bool:
        return bool(self._api.call("POST", f"/{source_id}/cancel")["cancelled"])

    def resync(self, source_id: str) -> list[Json]:
        self._api.call("POST", f"/{source_id}/resync")
        return list(self._api.call("GET", f"/{source_id}")["status"]["destinations"])

    def runs(self, source_id: str, limit: int) -> list[Json]:
        return list(self._api.call("GET", f"/{source_id}/runs", limit=limit))

    def report(self, source_id: str, run: str) -> Json:
        return dict(self._api.call("GET", f"/{source_id}/runs/{run}"))

    def budget(self, source_id: str) -> Json:
        return dict(self._api.call("GET", f"/{source_id}/budget"))

    def state(self, source_id: str) -> Json:
        return dict(self._api.call("GET", f"/{source_id}/state"))

    def set_offset(self, source_id: str, instant: str) -> Json:
        return dict(self._api.call("PUT", f"/{source_id}/state", {"offset": instant}))

    def page(self, source_id: str, limit: int, as_of: str | None = None) -> Json:
        if as_of == "":  # as from an unset shell variable. A server may take it for a parameter that is left out
            raise Refused("Expected a run's id, as `pagewalk runs` lists it, or a time, found nothing.")
        page = dict(self._api.call("GET", f"/{source_id}/records", limit=limit, asOf=as_of))
        if as_of is not None and "run" not in page:  # it has passed over asOf, and answered with the latest
            raise Refused("This stack runs a release from before history. Deploy this one to read earlier versions.")
        return page

    def download(
        self, source_id: str, format: str, exact: bool, on_mark: Callable[[], object], as_of: str | None
    ) -> Iterator[bytes] | None:
        if not (link := self._link(source_id, format, exact, as_of)):
            return None
        if link["marked"]:
            on_mark()
        return remote.fetch(link["url"])

    def _link(self, source_id: str, format: str, exact: bool, as_of: str | None) -> Json | None:
        """To the dataset as a file, once that is made. None if nothing is published."""
        if not self.page(source_id, 1, as_of)["version"]:
            return None
        path = f"/{source_id}/download"
        return dict(self._api.wait_for(path, format=format, exact=str(int(exact)), link="true", asOf=as_of))

    def names(self) -> list[str]:
        return [source["name"] for source in self.sources()]

    def select(self, source_id: str, folder: Path, as_of: str | None = None) -> str | None:
        from pagewalk.dataset import tables
        from pagewalk.rows.columns import Column

        if not (link := self._link(source_id, "parquet", False, as_of)):
            return None
        file = folder / f"{uuid4().hex}.parquet"
        with file.open("wb") as out:
            out.writelines(remote.fetch(link["url"]))
        columns = [Column(name=each["name"], stored="", type=each["type"]) for each in link["columns"]]
        return tables.of_download(file, columns)

    def changes(self, source_id: str, since: str | None) -> Iterator[Json]:
        cursor = None
        while True:
            page = self._api.call("GET", f"/{source_id}/changes", since=since, cursor=cursor, limit=10_000)
            yield from page["changes"]
            if not (cursor := page["next"]):
                return

    def preview(self, source: Json) -> Json:
        return dict(self._api.call("POST", "/preview", source))

    def draft(self, text: str, read_only: bool) -> Json:
        return dict(self._api.call("POST", "/draft", {"text": text, "readOnly": read_only}))
