"""Routes that read a dataset, and those that feed a file source."""

from base64 import b64encode
from typing import Annotated, Any, Literal
from urllib.parse import quote

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.params import Query
from typing_extensions import TypedDict

from pagewalk.api import bodies
from pagewalk.api.protocol import BASE
from pagewalk.api.resolver import Resolver
from pagewalk.backends.ports import Backend, Inbox
from pagewalk.errors import NotFound, Refused
from pagewalk.service import records
from pagewalk.service.records import ChangePage, ColumnsFilled, ColumnView, RecordPage
from pagewalk.sources import registry
from pagewalk.sources.report import Report

INLINE_ROWS = 10_000
INLINE_BYTES = 4 * 2**20  # base64 makes it 5.3 MB, of the 6 that Lambda allows
LONGEST_PARAMETER = 10_000  # characters; API Gateway takes no longer address

Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=10_000, description="At most this many. A page also ends at 2 MB.")]
Since = Annotated[str | None, Query(max_length=100, description="All changes after this run, not just the last run's.")]
AsOf = Annotated[
    str | None,
    Query(alias="asOf", max_length=100, description="The dataset as this run left it, or as it stood at this time."),
]
Words = Annotated[str, Query(max_length=1000, description="Up to 10 words that a record has, in any column or case.")]
Filter = Annotated[
    str,
    Query(
        max_length=LONGEST_PARAMETER, description="A JSON object: for each column, values of which a record has one."
    ),
]
Sort = Annotated[str, Query(max_length=LONGEST_PARAMETER, description="The column to sort by. Empty values come last.")]
Order = Annotated[Literal["asc", "desc"], Query()]
OnlyRecord = Annotated[
    str | None, Query(alias="recordId", max_length=LONGEST_PARAMETER, description="Only the record with this `_id`.")
]
OnlyRun = Annotated[str | None, Query(max_length=100, description="Only the changes of this run.")]
Op = Annotated[Literal["added", "updated", "removed"] | None, Query(description="Only the changes of this kind.")]
Format = Annotated[Literal["jsonl", "csv", "parquet"], Query()]
AsLink = Annotated[bool, Query(description="Answer with a URL, good for 15 minutes, in place of the file.")]
Exact = Annotated[bool, Query(description="In CSV, put no ' before text that looks like a formula.")]


class Link(TypedDict):
    url: str
    marked: bool  # a cell of the CSV has a ' before it
    columns: list[ColumnView]  # of the file, after `_id`


class Ticket(TypedDict):
    key: str
    url: str


class Pending(TypedDict):
    message: str


def register(app: Resolver, backend: Backend) -> None:
    @app.get(f"{BASE}/<id>/records", summary="Read a page of records")
    def read_records(
        id: str,
        cursor: Cursor = None,
        limit: Limit = 100,
        as_of: AsOf = None,
        q: Words = "",
        filter: Filter = "",
        sort: Sort = "",
        order: Order = "asc",
        record_id: OnlyRecord = None,
    ) -> RecordPage:
        from pagewalk.service import search

        asked = search.Asked(q, filter, sort, order == "desc", record_id)
        return search.record_page(backend, registry.get(backend.table, id).id, asked, cursor, limit, as_of)

    @app.get(f"{BASE}/<id>/columns", summary="Count the records that have a value in each column")
    def read_columns(id: str, as_of: AsOf = None) -> ColumnsFilled:
        from pagewalk.service import search

        return search.columns_filled(backend, registry.get(backend.table, id).id, as_of)

    @app.get(f"{BASE}/<id>/changes", summary="Read a page of changes")
    def read_changes(
        id: str, since: Since = None, cursor: Cursor = None, limit: Limit = 100, run: OnlyRun = None, op: Op = None
    ) -> ChangePage:
        return records.change_page(backend, registry.get(backend.table, id).id, since, cursor, limit, run, op)

    @app.get(f"{BASE}/<id>/download", summary="Download the dataset")
    def download(
        id: str, format: Format = "jsonl", link: AsLink = False, exact: Exact = False, as_of: AsOf = None
    ) -> Response[Any]:
        from pagewalk.exports.download import prepare

        ready = prepare(backend, registry.get(backend.table, id), format, exact, as_of)
        if ready is None:
            return pending("The file is being made.")
        if link:
            url = backend.blobs.link(ready.key, ready.filename)
            columns = records.columns_of(ready.version)
            return Response(200, "application/json", Link(url=url, marked=ready.marked, columns=columns))
        if (data := _small(backend, ready.key, ready.version.rows)) is None:
            return Response(303, body="", headers={"Location": backend.blobs.link(ready.key, ready.filename)})
        disposition = f"attachment; filename*=UTF-8''{quote(ready.filename)}"
        # Encoded here, since Powertools' validation would read bytes as UTF-8.
        reply = Response(200, ready.content_type, b64encode(data).decode(), {"Content-Disposition": disposition})
        reply.base64_encoded = True
        return reply

    @app.post(f"{BASE}/<id>/files", summary="Feed a file to a file source")
    def upload_file(id: str) -> Report:
        from pagewalk.run.upload import upload

        stored = registry.get(backend.table, id)
        file = bodies.file(app.current_event.headers.get("content-type", ""), bodies.raw(app.current_event))
        return upload(backend, stored.id, file.name, file.data, app.deadline, file.content_type)

    @app.post(f"{BASE}/<id>/uploads", summary="Get a URL to PUT a large file to, on a deployed stack")
    def begin_upload(id: str) -> Ticket:
        from pagewalk.service.inbox import upload_key

        name, inbox = _inbox(backend, id)
        key = upload_key(name, bodies.model(app.current_event, bodies.FileName).name)
        return Ticket(key=key, url=inbox.link(key))

    @app.get(f"{BASE}/<id>/uploads", summary="Read the report of a large file")
    def read_upload(id: str, key: Annotated[str, Query(max_length=1024)]) -> Response[Any]:
        name, inbox = _inbox(backend, id)
        if not key.startswith(f"files/{quote(name, safe='')}/"):
            raise NotFound(f"{name} has no such upload.")
        if (result := inbox.result(key)) is None:
            return pending("The file has not been read yet.")
        if not result["ok"]:
            raise Refused(result["message"])
        return Response(200, "application/json", result["report"])


def pending(message: str) -> Response[Any]:
    return Response(202, "application/json", Pending(message=f"{message} Ask again."), {"Retry-After": "2"})


def _small(backend: Backend, key: str, rows: int) -> bytes | None:
    """A file of many rows is not even fetched to be measured."""
    if rows > INLINE_ROWS:
        return None
    file = backend.blobs.fetch(key)
    return file.read_bytes() if file.stat().st_size <= INLINE_BYTES else None


def _inbox(backend: Backend, source_id: str) -> tuple[str, Inbox]:
    source = registry.get(backend.table, source_id).source
    if backend.inbox is None:
        raise Refused("Only a deployed stack needs this. Send the file to /files.")
    if not source.manifest.file:
        raise Refused(f'{source.name} reads an API. Only a manifest with "file": true takes uploads.')
    return source.name, backend.inbox
