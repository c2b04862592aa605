"""The manifest's JSON Schema, for editors. `sources/schema.py` adds projects to it."""

import ast
import inspect
import re
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import ModelSchema

from pagewalk.manifest.model import Manifest
from pagewalk.paging.modes import EVERY_MODE, MODES
from pagewalk.settings.base import Model

Schema = dict[str, Any]


class ForEditors(GenerateJsonSchema):
    """Adds what every model shares: descriptions, null for a key left out, keywords in any case, and a remark."""

    def model_schema(self, schema: ModelSchema) -> Schema:
        model, described = super().model_schema(schema), _descriptions(schema["cls"])
        model.pop("description", None)
        for key, generated in model["properties"].items():
            forms = _forms(generated, key in model.get("required", ()))
            model["properties"][key] = {"description": described[key], **forms} if key in described else forms
        model["properties"]["description"] = {"type": "string", "description": "A remark for the reader."}
        return model


def manifest_schema() -> Schema:
    root = Manifest.model_json_schema(schema_generator=ForEditors)
    root["properties"]["$schema"] = {"type": "string", "description": "Where an editor finds this schema."}
    root["properties"]["auth"]["anyOf"].append({"properties": {"type": _any_case({"const": "none"})}, "type": "object"})
    root["properties"]["auth"]["required"] = ["type"]
    modes = (f"{mode.model_fields['mode'].default}: {mode.__doc__}" for mode in MODES)
    root["$defs"]["Paging"]["properties"]["mode"]["description"] = " ".join(modes)
    root["anyOf"] = [{"required": ["request"]}, {"required": ["file"]}]
    return {"$schema": ForEditors.schema_dialect, **root, "title": "Pagewalk manifest"}


def _descriptions(model: type[Model]) -> dict[str, str]:
    """The text under each key. Pydantic can read it too, but would do so at every cold start."""
    found = {}
    for parent in reversed(model.__mro__):
        if issubclass(parent, Model) and parent is not EVERY_MODE:
            for above, below in pairwise(ast.iter_child_nodes(ast.parse(inspect.getsource(parent)).body[0])):
                match above, below:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[parent.model_fields[name].alias or name] = text
    return found


def _forms(generated: Schema, required: bool) -> Schema:
    default = generated.pop("default", None)
    generated.pop("title", None)
    notes = {key: generated.pop(key) for key in ("examples", "onlyWith") if key in generated}
    forms = [_any_case(form) for form in generated.get("anyOf", [generated]) if form != {"type": "null"}]
    if any(form.get("type") in ("integer", "number", "boolean") for form in forms):
        forms.append({"type": "string", "pattern": r"\{env:"})
    forms += [] if required else [{"type": "null"}]
    schema = (forms[0] if len(forms) == 1 else {"anyOf": forms}) | notes
    return schema if default in (None, []) else {**schema, "default": default}


def _any_case(form: Schema) -> Schema:
    """The enum stays, for an editor to complete from."""
    words = form.get("enum") or ([form["const"]] if form.get("const") else [])
    if not words:
        return form
    pattern = re.sub("[A-Za-z]", lambda letter: f"[{letter[0].upper()}{letter[0].lower()}]", "|".join(words))
    return {"anyOf": [{"enum": words}, {"type": "string", "pattern": f"^({pattern})$"}]}
