"""The JSON Schema of a manifest or a provisioning file: `python -m pagewalk.sources.schema > manifest.schema.json`."""

import json
from typing import Any

from pagewalk.manifest.schema import ForEditors, Schema, manifest_schema
from pagewalk.sources.project import SOURCE_KEYS, Project
from pagewalk.sources.source import Source

DEFS = "#/$defs/"


def file_schema() -> Schema:
    manifest = manifest_schema()
    source = Source.model_json_schema(schema_generator=ForEditors, ref_template=DEFS + "Source{model}")
    project = Project.model_json_schema(schema_generator=ForEditors)
    defs = manifest.pop("$defs")
    head = {"$schema": manifest.pop("$schema"), "title": "Pagewalk manifest or project"}

    shared = {key: source["properties"][key] for key in SOURCE_KEYS}
    secrets = {"jsonApiSecrets": {"type": "object", "description": "Values of secrets, for a file that is not kept."}}
    partial = _partial(manifest["properties"]) | shared | secrets
    part = {"type": "object", "additionalProperties": False, "properties": partial}
    whole = {"properties": shared | {"jsonApiManifest": {"anyOf": [_ref("Part"), {"type": ["string", "null"]}]}}}
    is_whole = {"anyOf": [{"required": ["jsonApiManifest"]}, {"required": ["catalogUrl"]}]}
    entry = {"type": "object", "required": ["name"], "if": is_whole, "then": whole, "else": _ref("Part")}
    keys = project["properties"]
    keys["defaults"] = {"description": keys["defaults"]["description"], **_ref("Part")}
    keys["sources"]["items"] = entry
    keys["$schema"] = manifest["properties"]["$schema"]

    defs |= {f"Part{name}": _partial(model) for name, model in defs.items()}
    defs |= {f"Source{name}": model for name, model in source["$defs"].items()}
    defs |= {"Manifest": manifest, "Project": project, "Part": part}
    one = {"if": {"required": ["sources"]}, "then": _ref("Project"), "else": _ref("Manifest")}
    return head | {"if": {"type": "array"}, "then": {"items": entry}, "else": one, "$defs": defs}


def _ref(name: str) -> Schema:
    return {"$ref": DEFS + name}


def _partial(schema: Any) -> Any:
    """A project's defaults and its entries each hold part of an object. A list is never merged, so it stays whole."""
    if isinstance(schema, list):
        return [_partial(each) for each in schema]
    if not isinstance(schema, dict) or schema.get("type") == "array":
        return schema
    part = {key: _partial(inner) for key, inner in schema.items() if key != "required"}
    if "$ref" in part:
        part["$ref"] = part["$ref"].replace(DEFS, DEFS + "Part")
    if isinstance(members := part.get("additionalProperties"), dict):  # a null takes a default header away
        part["additionalProperties"] = {"anyOf": [members, {"type": "null"}]}
    return part


if __name__ == "__main__":
    print(json.dumps(file_schema(), indent=2))
