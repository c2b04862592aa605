"""The manifest's JSON Schema, for editors: `python -m pagewalk.manifest.schema > manifest.schema.json`.

It starts from the models, which hold one form of each value, and adds the other forms that users may write.
"""

import json
import re
from typing import Any

from pagewalk.manifest.descriptions import DESCRIPTIONS
from pagewalk.manifest.model import Manifest

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_SCALAR: Schema = {"type": ["string", "number", "boolean"]}
_VALUE: Schema = {"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR}]}
_SECRET: Schema = {"type": "string", "pattern": r"^\$?\{secret:[^\s{}]+\}$"}
_DURATION: Schema = {"type": "string", "pattern": "^[Pp].*[0-9][YMWDHSymwdhs]$"}
_HEADERS: Schema = {"anyOf": [{"type": "object", "additionalProperties": _SCALAR}, _TEXT]}
_ID: Schema = {"anyOf": [_TEXT, {"type": "array", "items": _TEXT}]}
_STATUS: Schema = {"type": "integer", "minimum": 201, "maximum": 599}
_PARAM: Schema = {"anyOf": [_VALUE, {"$ref": "#/$defs/Param"}]}

_WRITTEN_FORMS: dict[str, Schema] = {
    "Manifest.id": _ID,
    "Manifest.exclude": _ID,
    "Manifest.version": _SCALAR,
    "Expand.id": _ID,
    "Request.headers": _HEADERS,
    "Request.params": {"anyOf": [{"type": "object", "additionalProperties": _PARAM}, _TEXT]},
    "Request.body": {"type": ["object", "array", "string"]},
    "Request.timeout": {"type": "number", "minimum": 0},
    "Param.value": _VALUE,
    "Paging.endStatus": {"anyOf": [_STATUS, {"type": "array", "items": _STATUS}]},
    "Basic.username": _SCALAR,
    "Basic.password": {"anyOf": [_SECRET, {"const": ""}]},
    "Bearer.token": _SECRET,
    "ApiKey.value": _SECRET,
    "OAuth2.clientId": _SCALAR,
    "OAuth2.clientSecret": _SECRET,
    "OAuth2.password": _SECRET,
    "OAuth2.refreshToken": _SECRET,
    "OAuth2.extraBody": {"type": "object", "additionalProperties": _SCALAR},
    "OAuth2.extraHeaders": _HEADERS,
    "Incremental.expiry": _DURATION,
    "Changes.initial": _TEXT,
    "Changes.lookback": _DURATION,
    "Changes.fullEvery": _DURATION,
}


def manifest_schema() -> Schema:
    root = Manifest.model_json_schema()
    definitions = root.pop("$defs")
    for name, model in {"Manifest": root, **definitions}.items():
        model.pop("description", None)
        required = model.get("required", [])
        model["properties"] = {
            key: _property(name, key, schema, key in required) for key, schema in model["properties"].items()
        } | {"description": {**_TEXT, "description": "A remark for the reader."}}
    root["properties"]["$schema"] = {**_TEXT, "description": "Where an editor finds this schema."}
    root["properties"]["auth"]["anyOf"].append({"properties": {"type": _any_case({"const": "none"})}, "type": "object"})
    root["properties"]["auth"]["required"] = ["type"]
    root["anyOf"] = [{"required": ["request"]}, {"required": ["file"]}]
    draft = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": draft, **root, "title": "Pagewalk manifest", "$defs": definitions}


def _property(model: str, key: str, generated: Schema, required: bool) -> Schema:
    if key == "description":
        return {}
    default = generated.pop("default", None)
    generated.pop("title", None)
    written = _WRITTEN_FORMS.get(f"{model}.{key}", generated)
    forms = [_any_case(form) for form in written.get("anyOf", [written]) if form != {"type": "null"}]
    forms += [] if required else [{"type": "null"}]
    schema = {"description": DESCRIPTIONS[model][key], **(forms[0] if len(forms) == 1 else {"anyOf": forms})}
    return schema if default in (None, []) else {**schema, "default": default}


def _any_case(form: Schema) -> Schema:
    """The enum stays, for an editor to complete from."""
    words = form.get("enum") or ([form["const"]] if form.get("const") else [])
    if not words:
        return form
    pattern = re.sub("[A-Za-z]", lambda letter: f"[{letter[0].upper()}{letter[0].lower()}]", "|".join(words))
    return {"anyOf": [{"enum": words}, {"type": "string", "pattern": f"^({pattern})$"}]}


if __name__ == "__main__":
    print(json.dumps(manifest_schema(), indent=2))
