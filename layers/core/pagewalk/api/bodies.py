"""Request bodies. People type them, so they are JSON5; they hold secrets, so no refusal repeats a value."""

from base64 import b64decode
from io import BytesIO
from typing import Any, NamedTuple, TypeVar

from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEvent
from pydantic import BaseModel, Field, ValidationError

from pagewalk.errors import Problem, Refused
from pagewalk.expressions.json5 import parse
from pagewalk.sources.loading import read_source
from pagewalk.sources.project import is_whole_source
from pagewalk.sources.source import UnsavedSource

MAX_BYTES = 2**20

Model = TypeVar("Model", bound=BaseModel)


class Text(BaseModel, defer_build=True):
    text: str


class DraftRequest(Text):
    read_only: bool = Field(False, alias="readOnly", description="Confirms that a POST only reads.")
    source: dict[str, Any] | None = Field(None, description="The source that it is for. It may be half-written.")


class ScheduleRequest(BaseModel, defer_build=True):
    id: str | None = Field(None, description="The saved source whose schedule this would be.")
    schedule: Any = Field(None, description="As in a source.")
    enabled: bool = True


class FileName(BaseModel, defer_build=True):
    name: str = Field(pattern=r"^[^/\x00-\x1f]+$", max_length=200)


class Sent(NamedTuple):
    """A source as a request gives it."""

    unsaved: UnsavedSource
    id: str | None
    forget: set[str]  # the secrets given as null


class File(NamedTuple):
    name: str
    data: bytes
    content_type: str


def raw(event: APIGatewayProxyEvent) -> bytes:
    body = event.body or ""
    return b64decode(body) if event.is_base64_encoded else body.encode(errors="replace")


def model(event: APIGatewayProxyEvent, kind: type[Model]) -> Model:
    try:
        return kind.model_validate(parse(raw(event), "The body", MAX_BYTES))
    except ValidationError as error:
        raise Refused([Problem(".".join(map(str, each["loc"])), each["msg"]) for each in error.errors()]) from None


def source(event: APIGatewayProxyEvent) -> Sent:
    value: Any = parse(raw(event), "The body", MAX_BYTES)
    if not isinstance(value, dict):
        raise Refused("The body must be a JSON object: one source.")
    forget = set()
    if isinstance(given := value.get("jsonApiSecrets"), dict):
        forget = {name for name, secret in given.items() if secret is None}
        value["jsonApiSecrets"] = {name: secret for name, secret in given.items() if name not in forget}
    source_id = value.get("id") if is_whole_source(value) else None  # in a bare manifest, `id` is a path
    return Sent(read_source(value), source_id if isinstance(source_id, str) else None, forget)


def file_or_body(event: APIGatewayProxyEvent) -> bytes:
    content_type, body = event.headers.get("content-type", ""), raw(event)
    return file(content_type, body).data if is_multipart(content_type) else body


def is_multipart(content_type: str) -> bool:
    return content_type.strip().lower().startswith("multipart/form-data")


def file(content_type: str, body: bytes) -> File:
    """The multipart field `file`."""
    from multipart import MultipartError, MultipartParser, parse_options_header

    boundary = parse_options_header(content_type)[1].get("boundary")
    if not is_multipart(content_type) or not boundary:
        raise Refused("Send the file as multipart/form-data, in a field named `file`.")
    room = len(body) + 1  # it is in memory already
    try:
        part = MultipartParser(BytesIO(body), boundary, len(body), spool_limit=room, memory_limit=room).get("file")
    except (MultipartError, UnicodeError):
        raise Refused("The multipart body is malformed.") from None
    if part is None:
        raise Refused("The multipart body has no field named `file`.")
    return File(part.filename or "", part.raw, part.content_type)
