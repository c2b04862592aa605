"""OpenSearch: one document for each row, through the bulk API. The index is created or added to, never deleted."""

import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import pairwise
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlsplit

import orjson
import pydantic
from pydantic import AfterValidator, field_validator

from pagewalk.auth.basic import Basic, basic_header
from pagewalk.dataset.versions import Version
from pagewalk.destinations.base import Change, Context, Destination, Sink, is_removal
from pagewalk.errors import CallFailed
from pagewalk.problems import quoted
from pagewalk.rows.columns import Column
from pagewalk.settings.base import AnyCase, Model, by_type
from pagewalk.settings.urls import PlainUrl

MAX_ID_BYTES = 512
MAX_FIELDS = 5000  # the default of 1,000 also counts objects and sub-fields
AWS_REGION = re.compile(r"[a-z]+(-[a-z]+)?-(north|south|east|west|central)[a-z]*-[0-9]+")
AWS_SERVICES = {"es": "es", "aos": "es", "aoss": "aoss"}  # from the label in a host to the name that is signed
IDS_REFUSED = "Document ID is not supported"
NEEDS_SEARCH_COLLECTION = "Only a search collection takes the rows' ids: use one, not a time series or vector one."
NEEDS_POLICIES = (
    "A Serverless collection needs a data access policy that lets these AWS credentials describe, create and update "
    "the index and write documents, and a network policy that lets the call in."
)
KEYWORD = {"type": "keyword", "ignore_above": 8191}  # in characters; Lucene refuses a term of over 32,766 bytes
TYPES = {"INT": "integer", "LONG": "long", "FLOAT": "float", "DOUBLE": "double", "BOOL": "boolean", "DATE": "date"}
# For a type that we would choose, the others that hold its values too. Text and keywords hold anything.
WIDER = {"integer": {"long", "double"}, "long": {"double"}, "float": {"double"}, "date": {"date_nanos"}}
TEXTUAL = {"text", "keyword", "match_only_text", "wildcard", "search_as_you_type"}
METADATA = re.compile(
    r"_(id|index|type|source|routing|version|seq_no|primary_term|ignored|field_names|nested_path|doc_count|size"
    r"|feature|data_stream_timestamp)"
)
MAX_DEPTH = 20


def _region(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]{1,40}", name):
        raise ValueError(f"expected an AWS region such as eu-west-1, found {quoted(name)}")
    return name


class SigV4(Model):
    """Signs with the AWS credentials of the process."""

    label = "AWS SigV4"
    type: Literal["sigv4"] = "sigv4"
    region: Annotated[str, AfterValidator(_region)] | None = None
    """By default that of the URL, or else the process's."""
    service: Annotated[Literal["es", "aoss"], AnyCase] = "es"
    """It counts only if the URL names none."""


class OpenSearch(Destination):
    label = "OpenSearch"
    type: Literal["opensearch"] = "opensearch"
    url: PlainUrl
    """The cluster's address."""
    index: Annotated[str, pydantic.Field(max_length=200)]
    """It is created if it is missing. It may be an alias of one index."""
    auth: Annotated[Basic | SigV4 | None, by_type(Basic, SigV4, none=True)] = None
    """How calls to it are authenticated."""

    def open(self, context: Context) -> Sink:
        return OpenSearchSink(context, self)

    def place(self) -> list[str]:
        return [self.index]

    @field_validator("index")
    @classmethod
    def _index_name(cls, name: str) -> str:
        if name != name.lower() or not re.fullmatch(r"[^\W_][\w.+-]*", name):
            raise ValueError(
                "expected an index name of lower-case letters, digits and . _ + -, "
                f"starting with a letter or a digit, found {quoted(name)}"
            )
        return name

    @field_validator("auth", mode="before")
    @classmethod
    def _short_forms(cls, given: Any) -> Any:
        if isinstance(given, str) and given.lower() == "sigv4":
            return {"type": given}
        return {"type": "basic", **given} if isinstance(given, dict) and "username" in given else given


class OpenSearchSink(Sink):
    batch_size = 1000

    def __init__(self, context: Context, settings: OpenSearch) -> None:
        self._context = context
        self._auth = _as_in_host(settings.auth, settings.url) if isinstance(settings.auth, SigV4) else settings.auth
        self._url = f"{settings.url.rstrip('/')}/{quote(settings.index, safe='')}"
        self._names: dict[str, str] = {}
        self._session: Any = None

    def begin(self, version: Version) -> None:
        existing = self._properties()
        fields = Fields(version.columns, existing or {})
        self._names = fields.names
        for warning in fields.warnings:
            self._context.warn(warning)
        if existing is None:
            self._context.start_over()  # whatever it had was lost with the index
            settings = {"index.mapping.total_fields.limit": MAX_FIELDS}
            self._call("PUT", "", orjson.dumps({"settings": settings, "mappings": {"properties": fields.missing}}))
        elif fields.missing:
            self._call("PUT", "/_mapping", orjson.dumps({"properties": fields.missing}))

    def send(self, changes: list[Change]) -> dict[str, str]:
        lines = []
        for change in changes:
            lines.append({"delete" if is_removal(change) else "index": {"_id": _document_id(change["_id"])}})
            if not is_removal(change):
                lines.append({field: change["record"].get(name) for name, field in self._names.items()})
        body = b"".join(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE) for line in lines)
        match self._call("POST", "/_bulk", body, "application/x-ndjson"):
            case {"errors": False}:
                return {}
            case {"items": list(items)} if len(items) == len(changes):
                reasons = {change["_id"]: self._reason(item) for change, item in zip(changes, items, strict=True)}
                return {row: reason for row, reason in reasons.items() if reason}
            case other:
                said = self._context.redactor.excerpt(orjson.dumps(other))
                raise CallFailed(f"OpenSearch did not say what became of each row: {said}")

    def _reason(self, item: dict[str, Any]) -> str | None:
        """Only a 400 is about the row. A full disk, a full queue or a missing right says nothing of it."""
        outcome = next(iter(item.values()))
        if not (error := outcome.get("error")):
            return None
        status, said = outcome.get("status", 500), self._context.redactor.excerpt(_explain(error))
        if IDS_REFUSED in said:
            raise CallFailed(f"{NEEDS_SEARCH_COLLECTION} OpenSearch said: {said}")
        if status != 400:
            message = f"OpenSearch answered {status} for the row {outcome.get('_id')!r:.100}: {said}"
            raise CallFailed(self._advice(status) + message, passing=status == 429 or status >= 500)
        return f"OpenSearch said: {said}"

    def _properties(self) -> dict[str, Any] | None:
        """None if there is no such index."""
        try:
            reply = self._call("GET", "/_mapping")
        except CallFailed as failure:
            if failure.status == 404:
                return None
            raise
        # The reply is keyed by the index's own name, and we may have been given an alias.
        for index in reply.values() if isinstance(reply, dict) else ():
            match index:
                case {"mappings": {"properties": dict(properties)}}:
                    return properties
        return {}

    def _call(self, method: str, path: str, body: bytes | None = None, kind: str = "application/json") -> Any:
        url, headers = self._url + path, {"Content-Type": kind}
        match self._auth:
            case Basic(username=username, password=password):
                headers |= basic_header(username, password, self._context.values, self._context.redactor)
            case SigV4():
                headers = self._signed(self._auth, method, url, headers, body or b"")
        try:
            return self._context.call("OpenSearch", method, url, headers, body)
        except CallFailed as failure:
            if advice := self._advice(failure.status):
                raise CallFailed(f"{advice}{failure}", failure.status) from None
            raise

    def _advice(self, status: int | None) -> str:
        """Serverless gives no reason for these."""
        serverless = isinstance(self._auth, SigV4) and self._auth.service == "aoss"
        return f"{NEEDS_POLICIES} " if serverless and status in (401, 403) else ""

    def _signed(self, auth: SigV4, method: str, url: str, headers: dict[str, str], body: bytes) -> dict[str, str]:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        self._session = self._session or (self._context.backend.aws and self._context.backend.aws())
        if not (found := self._session and self._session.get_credentials()):
            raise CallFailed("There are no AWS credentials to sign calls to OpenSearch with.")
        if not (region := auth.region or self._session.region_name):
            raise CallFailed("The AWS region of OpenSearch is not known. Set auth.region.")
        credentials = found.get_frozen_credentials()
        self._context.redactor.add("@awsToken", credentials.token or "")  # a refused signature is echoed with it
        request = AWSRequest(method, url, {**headers, "X-Amz-Content-SHA256": sha256(body).hexdigest()}, body)
        SigV4Auth(credentials, auth.service, region).add_auth(request)
        return dict(request.headers.items())


def _as_in_host(auth: SigV4, url: str) -> SigV4:
    """AWS's hosts name the region and the service side by side, in either order, before a suffix that varies."""
    labels = [label.removesuffix("-fips") for label in (urlsplit(url).hostname or "").split(".")]
    for pair in pairwise(labels):
        for region, service in (pair, pair[::-1]):
            if AWS_REGION.fullmatch(region) and service in AWS_SERVICES:
                return auth.model_copy(update={"region": auth.region or region, "service": AWS_SERVICES[service]})
    return auth


def _document_id(row: str) -> str:
    raw = row.encode()
    return row if len(raw) <= MAX_ID_BYTES else f"{row[:100]}#{sha256(raw).hexdigest()}"


def _explain(error: Any) -> str:
    if not isinstance(error, dict):
        return str(error)
    cause = f" ({_explain(error['caused_by'])})" if "caused_by" in error else ""
    return f"{error.get('type')}: {error.get('reason')}{cause}"


class Fields:
    """Fits the columns into a mapping, in which a dot means nesting and a type can never change.

    `names` gives each column's field, and `missing` what to add to the mapping. What the index already maps decides who
    keeps a contested name, so a column's field stays the same from run to run.
    """

    def __init__(self, columns: list[Column], properties: dict[str, Any]) -> None:
        self.names: dict[str, str] = {}
        self.missing: dict[str, Any] = {}
        self.warnings: list[str] = []
        self._leaves = dict(_leaves(properties))
        self._objects = {parent for name in self._leaves for parent in _parents(name)}
        self._taken = {column.name for column in columns}
        for column in columns:
            if not column.only_nulls:  # its type is not known yet
                self._add(column)

    def _add(self, column: Column) -> None:
        name = self.names[column.name] = column.name if self._fits(column.name) else self._rename(column.name)
        wanted = _mapping(column)
        if name not in self._leaves:
            self._leaves[name] = self.missing[name] = wanted
            self._objects.update(_parents(name))
            return
        had, needed = self._leaves[name], wanted["type"]
        if had["type"] == "text" and column.facet and "keyword" not in had.get("fields", {}):
            self.missing[name] = {**had, "fields": {**had.get("fields", {}), "keyword": KEYWORD}}
        whole_numbers = column.type == "LONG" and had["type"] == "long"
        holds = had["type"] in {needed, *WIDER.get(needed, ()), *TEXTUAL} or whole_numbers
        if not holds or (needed, had["type"]) == ("text", "keyword"):
            self.warnings.append(
                f"The index maps {name!r} as {had['type']}, but the column is {column.type}, and OpenSearch cannot "
                "change a field's type. Delete the index and resync, or name a new index."
            )

    def _fits(self, name: str) -> bool:
        parts = name.split(".")
        valid = all(part.strip() for part in parts) and len(parts) < MAX_DEPTH and not METADATA.fullmatch(parts[0])
        return valid and name not in self._objects and not any(parent in self._leaves for parent in _parents(name))

    def _rename(self, name: str) -> str:
        new = re.sub(r"[.\s]", "_", name)
        while new in self._taken or not self._fits(new):
            new += "_"
        self._taken.add(new)
        self.warnings.append(f"The column {name!r} is indexed as {new!r}: OpenSearch cannot take it by that name.")
        return new


def _mapping(column: Column) -> dict[str, Any]:
    if column.type == "TEXT":
        return {"type": "text", "fields": {"keyword": KEYWORD}} if column.facet else {"type": "text"}
    if column.inferred and column.type == "LONG" and not column.beyond_double:
        return {"type": "double"}  # the next run may find a fraction in it
    return {"type": TYPES[column.type]} if column.type in TYPES else KEYWORD


def _leaves(properties: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    for name, mapping in properties.items():
        if mapping.get("type", "object") in ("object", "nested"):
            yield from _leaves(mapping.get("properties", {}), f"{prefix}{name}.")
        else:
            yield prefix + name, mapping


def _parents(name: str) -> list[str]:
    return [name[: dot.start()] for dot in re.finditer(r"\.", name)]
