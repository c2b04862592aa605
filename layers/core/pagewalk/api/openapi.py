"""The OpenAPI document: what Powertools reads from the routes, and the bodies and statuses that it cannot see."""

from importlib.metadata import version
from typing import Any

from pydantic import Field, TypeAdapter

from pagewalk.api import bodies
from pagewalk.api.data import Link, Pending
from pagewalk.api.failures import Failure
from pagewalk.api.history import TableAddress
from pagewalk.api.protocol import BASE
from pagewalk.api.resolver import Resolver
from pagewalk.api.walk_state import NewOffset
from pagewalk.dataset.export import FORMATS
from pagewalk.draft import Drafted
from pagewalk.preview.result import Preview
from pagewalk.sources.project import Project
from pagewalk.sources.report import Report
from pagewalk.sources.source import Source

Json = dict[str, Any]

FILE = {"type": "string", "format": "binary"}
MULTIPART = {"multipart/form-data": {"schema": {"type": "object", "properties": {"file": FILE}, "required": ["file"]}}}
BY_KEY = {"type": "apiKey", "in": "header", "name": "Key"}
BY_SIGNATURE = {"type": "apiKey", "in": "header", "name": "Authorization", "x-amazon-apigateway-authtype": "awsSigv4"}
FAILURES = {
    "400": "The input is refused, and nothing was done.",
    "401": "The key is missing or wrong.",
    "403": "The caller is not allowed.",
    "404": "There is no such source, run or version.",
    "409": "The name is taken, or someone else is changing or running the source.",
    "413": "The dataset or an upload is past a stated limit.",
    "424": "A call to the source's API failed.",
    "507": "The disk of `pagewalk serve` is full.",
}


class SourceBody(Source):
    """A source with its secrets. It needs `jsonApiManifest` or `catalogUrl`."""

    id: str | None = Field(None, description="Read only by /check and /preview.")
    json_api_secrets: dict[str, str | None] | str | None = Field(None, description="Omitted ones stay; null removes.")
    auth_header_value: str | None = None


def document(app: Resolver) -> Json:
    found = app.get_openapi_schema(title="Pagewalk", version=version("pagewalk"))
    doc = found.model_dump(mode="json", by_alias=True, exclude_none=True)
    schemas, paths = doc["components"]["schemas"], doc["paths"]

    def as_json(kind: Any) -> Json:
        schema = TypeAdapter(kind).json_schema(ref_template="#/components/schemas/{model}")
        schemas.update(schema.pop("$defs", {}))
        return {"application/json": {"schema": schema}}

    source, one = as_json(list[SourceBody])["application/json"]["schema"]["items"], f"{BASE}/{{id}}"
    sent = {"application/json": {"schema": source}}
    provisioning = as_json(list[SourceBody] | Project) | MULTIPART
    for method, path, content in (
        ("post", BASE, sent),
        ("put", one, sent),
        ("post", f"{BASE}/check", sent),
        ("post", f"{BASE}/check/schedule", as_json(bodies.ScheduleRequest)),
        ("post", f"{BASE}/preview", sent),
        ("post", f"{BASE}/import", provisioning),
        ("post", f"{BASE}/import/dryRun", provisioning),
        ("post", f"{BASE}/draft", as_json(bodies.DraftRequest)),
        ("post", f"{BASE}/parse", as_json(bodies.Text)),
        ("put", f"{one}/state", as_json(NewOffset)),
        ("post", f"{one}/files", MULTIPART),
        ("post", f"{one}/uploads", as_json(bodies.FileName)),
    ):
        paths[path][method]["requestBody"] = {"required": True, "content": content}

    files = {content_type: {"schema": FILE} for content_type in FORMATS.values()}
    for method, path, status, description, content in (
        ("post", f"{BASE}/preview", "200", "What the calls showed.", as_json(Preview)),
        ("post", f"{BASE}/draft", "200", "A manifest to read and keep.", as_json(Drafted)),
        ("get", f"{one}/download", "200", "The file, or a link to it.", as_json(Link) | files),
        ("get", f"{one}/download", "202", "Ask again.", as_json(Pending)),
        ("get", f"{one}/download", "303", "A large file is at `Location`.", {}),
        ("get", f"{one}/table", "200", "Where other engines find the table.", as_json(TableAddress)),
        ("get", f"{one}/table", "202", "Ask again.", as_json(Pending)),
        ("get", f"{one}/uploads", "200", "The file was read.", as_json(Report)),
        ("get", f"{one}/uploads", "202", "Ask again.", as_json(Pending)),
    ):
        paths[path][method]["responses"][status] = {"description": description, "content": content}

    failure = as_json(Failure)
    for operation in (operation for methods in paths.values() for operation in methods.values()):
        del operation["responses"]["422"]  # those are answered as 400
        operation["responses"] |= {
            status: {"description": text, "content": failure} for status, text in FAILURES.items()
        }
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    doc["components"]["securitySchemes"] = {"caller": BY_SIGNATURE if app.behind_gateway else BY_KEY}
    return doc | {"security": [{"caller": []}], "servers": [{"url": app.root}]}
