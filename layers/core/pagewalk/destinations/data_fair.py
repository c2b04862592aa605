"""Data Fair. A file dataset, or an editable one with `drop`, is replaced whole; any other takes the changed lines."""

from collections.abc import Callable, Iterable
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote
from uuid import uuid4

import orjson
from pydantic import BaseModel, Field, ValidationError, model_validator
from urllib3 import encode_multipart_formdata

from pagewalk.dataset import read
from pagewalk.dataset.scratch import scratch
from pagewalk.dataset.versions import Version
from pagewalk.destinations.base import Change, Context, Destination, Refusal, Sink, SourceSettings, Undone, is_removal
from pagewalk.errors import CallFailed
from pagewalk.settings.base import Model, Word
from pagewalk.settings.secrets import Secret
from pagewalk.settings.urls import PlainUrl

LEAVE_OUT_AFTER = 3  # cancelled replacements, before one goes ahead without the rows to blame
MAX_REPLACEMENTS = 10  # in one attempt: each reply names only the first few bad lines
UNVALIDATED = "The Data Fair dataset has a draft that waits for validation. Validate it there."
PATIENCE = 300  # seconds; a longer wait is left to later attempts
STALE_FOR = 60  # seconds for which Data Fair's caches may show a dataset as it was
LONGEST_PAUSE = 10
SETTLED = (None, "finalized", "error")


class Dataset(Model):
    id: Word | None = None
    """Of a dataset that exists."""
    title: Word | None = None
    """With no id: of a file dataset to create."""

    @model_validator(mode="after")
    def _named(self) -> Self:
        if not (self.id or self.title):
            raise ValueError("expected an id, or the title of a dataset to create, found neither")
        return self


class DataFair(Destination):
    label = "Data Fair"
    type: Literal["dataFair"] = "dataFair"
    url: PlainUrl
    """The address that api/v1/ follows."""
    key: Secret
    """An API key, as a {secret:NAME}."""
    dataset: Dataset
    """Where the rows go."""
    drop: bool = False
    """Replace an editable dataset's lines. Removals reach it only this way."""
    harm_if_shared = "A file or a drop from one replaces the rows of the other."

    def open(self, context: Context) -> Sink:
        return DataFairSink(context, self)

    def place(self) -> list[str | None]:
        return [self.dataset.id, None if self.dataset.id else self.dataset.title]

    def resend_if_changed(self, source: SourceSettings) -> object:
        return self.drop

    def targets(self, source: SourceSettings) -> set[object]:
        return {self.identity} if self.dataset.id else set()  # without an id, each source creates its own


class LineError(BaseModel):
    line: int = -1  # from 0
    error: Any = None


class Summary(BaseModel):
    accepted: int = Field(0, alias="nbOk")
    refused: int = Field(0, alias="nbErrors")
    errors: list[LineError] = []
    cancelled: bool = False

    @property
    def failed(self) -> bool:
        return bool(self.refused or self.errors or self.cancelled)


class Event(BaseModel):
    type: str = ""
    date: str = ""
    data: Any = None


class DataFairSink(Sink):
    def __init__(self, context: Context, settings: DataFair) -> None:
        self._context = context
        self._settings = settings
        if not (settings.dataset.id or context.recall("dataset")):
            context.remember("dataset", uuid4().hex)  # before it is created, since that reply can be lost
        self._calls = Calls(context, settings, settings.dataset.id or context.recall("dataset"))

    def begin(self, version: Version) -> None:
        self._version = version
        dataset = self._find()
        self._exists, self._finalized_at = bool(dataset), dataset.get("finalizedAt")
        self._editable, self._keyed = bool(dataset.get("isRest")), bool(dataset.get("primaryKey"))
        self.whole = self._settings.drop or not self._editable
        if self._editable:
            self._check_columns(dataset)
        if self._editable and not self._keyed:
            harm = "its lines get new ids each time" if self.whole else "a row that is sent again is added again"
            self._context.warn(f"The Data Fair dataset has no primary key, so {harm}. Define one in Data Fair.")
        if not self.whole and dataset.get("status") == "error":  # it would take the lines, and might never show them
            raise CallFailed(f"Nothing was sent: mend the dataset's error in Data Fair. {self._last_error('')}")
        if (dataset.get("draftReason") or {}).get("key") == "file-new":  # never published, so it takes no update
            raise CallFailed(UNVALIDATED)

    def send(self, changes: list[Change]) -> dict[str, str]:
        records = [change["record"] for change in changes if not is_removal(change)]
        if len(records) < len(changes):
            self._context.warn("Removed rows stay in an editable Data Fair dataset unless drop is set.")
        if not records or not (summary := self._bulk(records)).failed:
            return {}
        # Sending lines again is the surer way to find the bad ones, but without a key it would repeat the good ones.
        if not self._keyed and len(named := self._blame(summary, records)) == summary.refused > 0:
            return named
        raise Refusal(self._explain(summary))

    def replace(self, version: Version) -> dict[str, str]:
        if not version.rows:
            self._context.warn(
                "The dataset is empty, so Data Fair keeps what it had: an empty replacement is never sent."
            )
        elif self._editable:
            self._context.remember("uploadDate", max((event.date for event in self._calls.journal()), default=""))
            self._context.remember("finalizedAt", self._finalized_at)
            return self._replace_lines()
        else:
            title = {} if self._exists else {"title": self._settings.dataset.title or ""}
            reply = self._calls.send_file(self._csv(self._rows({})), title)
            self._context.remember("uploadDate", date_of_file(reply))
        return {}

    def confirm(self, rows: int) -> None:
        if not rows:
            return
        since = self._context.recall("uploadDate") or ""  # by Data Fair's clock: what is older is not about this upload
        file_date = "" if self._editable else since
        dataset = self._calls.settled(lambda found: date_of_file(found) < file_date or self._is_as_before(found))
        if date_of_file(dataset) < file_date:
            raise Undone("Data Fair no longer has the upload: its draft was cancelled. It will be sent again.")
        if dataset.get("status") != "finalized":
            raise Undone(f"Data Fair could not process the upload. {self._last_error(since)}")
        if dataset.get("draftReason"):
            raise CallFailed(UNVALIDATED)
        # It also finalizes a dataset of which it skipped some lines or columns.
        for said in self._logged({"error"}, since):
            self._context.warn(f"Data Fair took the upload, but said: {said}")
        if (count := dataset.get("count", rows)) != rows:
            self._context.warn(f"Data Fair made {count:,} lines of the {rows:,} rows that were sent.")

    def _is_as_before(self, dataset: dict[str, Any]) -> bool:
        """Whether an editable dataset reads as it did before its lines were replaced."""
        before = self._editable and self._context.recall("finalizedAt")
        return bool(before) and (dataset.get("status"), dataset.get("finalizedAt")) == ("finalized", before)

    def _find(self) -> dict[str, Any]:
        """Empty if the dataset is to be created."""
        try:
            return self._calls.settled()
        except CallFailed as failure:
            if failure.status != 404 or self._settings.dataset.id:
                raise
        self._context.start_over()  # whatever it had was lost with the dataset
        return {}

    def _last_error(self, since: str) -> str:
        said = self._logged({"error", "error-retry"}, since)
        return f"It said: {said[0]}" if said else "The dataset's journal has the reason."

    def _logged(self, types: set[str], since: str) -> list[str]:
        events = self._calls.journal()
        return [self._calls.excerpt(event.data) for event in events if event.type in types and event.date > since]

    def _replace_lines(self) -> dict[str, str]:
        delivery = self._context.delivery
        insist = delivery.failures >= LEAVE_OUT_AFTER or bool(delivery.rejected)
        left_out: dict[str, str] = {}
        for _ in range(MAX_REPLACEMENTS):
            if not (summary := self._bulk(self._rows(left_out))).failed:
                return left_out
            named = self._blame(summary, self._rows(left_out))
            left_out |= named
            if not (insist and named and summary.accepted and len(left_out) < self._version.rows):
                break
        first = f" The first row to blame is {next(iter(left_out))!r:.100}." if left_out else ""
        raise CallFailed(f"The replacement was cancelled, and the previous data kept.{first} {self._explain(summary)}")

    def _rows(self, left_out: dict[str, str]) -> Iterable[read.Record]:
        return (row for row in read.rows(self._context.backend, self._version) if row["_id"] not in left_out)

    def _check_columns(self, dataset: dict[str, Any]) -> None:
        schema = [
            each for each in dataset.get("schema") or () if not (each.get("x-calculated") or each.get("x-extension"))
        ]
        keys = {each.get(name): each.get("key") for name in ("x-originalName", "key") for each in schema}
        names = [column.name for column in self._version.columns]
        if missing := [name for name in names if name not in keys]:
            raise CallFailed(
                "Nothing was sent: add these columns to the Data Fair dataset's schema, where they are missing or "
                f"calculated, or take them out of fields: {', '.join(missing)}"
            )
        if unfilled := set(dataset.get("primaryKey") or ()) - {keys[name] for name in names}:
            raise CallFailed(
                "Nothing was sent: rows would overwrite each other, since no field fills these columns of the Data "
                f"Fair dataset's primary key: {', '.join(sorted(unfilled))}"
            )

    def _bulk(self, records: Iterable[read.Record]) -> Summary:
        return self._calls.send_lines(self._csv(records), drop=self.whole)

    def _csv(self, records: Iterable[read.Record]) -> Iterable[bytes]:
        from pagewalk.dataset.export import csv_parts  # with the store, which reading a source does not need

        return csv_parts(records, self._version.columns, self._version.separator, for_people=False)

    def _blame(self, summary: Summary, records: Iterable[read.Record]) -> dict[str, str]:
        reasons = {each.line: f"Data Fair said: {self._calls.excerpt(each.error)}" for each in summary.errors}
        lines = enumerate(islice(records, max([-1, *reasons]) + 1))
        return {record["_id"]: reasons[line] for line, record in lines if line in reasons}

    def _explain(self, summary: Summary) -> str:
        said = "; ".join(dict.fromkeys(self._calls.excerpt(each.error) for each in summary.errors[:3]))
        return f"Data Fair refused {summary.refused:,} of the lines: {said or 'it gave no reason'}"


class Calls:
    """To one dataset."""

    def __init__(self, context: Context, settings: DataFair, dataset_id: str) -> None:
        self._context = context
        self._key = settings.key
        self._url = f"{settings.url.rstrip('/')}/api/v1/datasets/{quote(dataset_id, safe='')}"

    def settled(self, is_stale: Callable[[dict[str, Any]], bool] = lambda dataset: False) -> dict[str, Any]:
        """The dataset, or its draft if it has one, once it is not being processed."""
        clock = self._context.backend.clock
        started = clock.now()
        while True:
            dataset = self._dataset(self._call("GET", "?draft=true"))
            waited = clock.now() - started
            stale = is_stale(dataset) and waited < STALE_FOR
            if dataset.get("status") in SETTLED and not stale:
                return dataset
            pause = min(0.5 + waited / 4, LONGEST_PAUSE)
            if waited >= PATIENCE or self._context.time_left() < pause + LONGEST_PAUSE:
                raise CallFailed("Data Fair is still processing the dataset. The next attempt goes on waiting.")
            clock.sleep(pause)

    def journal(self) -> list[Event]:
        """Newest first. Empty if it cannot be read, which takes a right that an upload does not."""
        try:
            return [Event.model_validate(event) for event in self._call("GET", "/journal") or ()]
        except (CallFailed, ValidationError):
            return []

    def send_file(self, csv: Iterable[bytes], fields: dict[str, str]) -> dict[str, Any]:
        """Creates the dataset if there is none."""
        # The form is encoded around a marker, which the CSV then replaces on disk: it need not fit in memory.
        marker = uuid4().hex.encode()
        parts: dict[str, Any] = {**fields, "file_encoding": "UTF-8", "file": ("data.csv", marker, "text/csv")}
        form, content_type = encode_multipart_formdata(parts)
        before, _, after = form.partition(marker)
        return self._dataset(self._post("", content_type, chain([before], csv, [after])))

    def send_lines(self, csv: Iterable[bytes], drop: bool) -> Summary:
        # Not a form: Data Fair would guess its charset, and store it under a name that other uploads share.
        reply = self._post(f"/_bulk_lines?drop={'true' if drop else 'false'}", "text/csv; charset=utf-8", csv)
        try:
            return Summary.model_validate(reply)
        except ValidationError:
            raise CallFailed(f"Data Fair did not say what became of the lines: {self.excerpt(reply)}") from None

    def excerpt(self, said: Any) -> str:
        return self._context.redactor.excerpt(said if isinstance(said, str) else orjson.dumps(said))

    def _dataset(self, reply: Any) -> dict[str, Any]:
        if isinstance(reply, dict) and reply.get("id"):
            return reply
        raise CallFailed(f"Data Fair did not answer with a dataset: {self.excerpt(reply)}")

    def _post(self, path: str, content_type: str, content: Iterable[bytes]) -> Any:
        backend = self._context.backend
        with backend.workers.enter() as worker, scratch(backend, worker) as folder:
            with folder.writing(), (file := folder.file()).open("wb") as out:
                out.writelines(content)
            return self._call("POST", path, {"Content-Type": content_type}, file)

    def _call(self, method: str, path: str, headers: dict[str, str] | None = None, body: Path | None = None) -> Any:
        key = {"x-apiKey": self._context.fill(self._key)}
        return self._context.call("Data Fair", method, self._url + path, key | (headers or {}), body)


def date_of_file(dataset: dict[str, Any]) -> str:
    """When Data Fair received the file that the dataset or draft holds. Its dates sort as text."""
    return str(dataset.get("dataUpdatedAt") or "")
