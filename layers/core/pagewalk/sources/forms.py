"""The settings as forms, for the console to draw. They come from the JSON Schema, so a new variant brings its own."""

import re
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal

from pydantic.json_schema import models_json_schema
from pydantic_core.core_schema import ModelSchema
from typing_extensions import TypedDict

from pagewalk.manifest.model import Manifest
from pagewalk.manifest.schema import ForEditors, Schema
from pagewalk.paging.modes import MODES
from pagewalk.paging.modes.base import Paging
from pagewalk.settings.base import SCALAR, Model
from pagewalk.sources.source import Source

UP_FRONT = 6  # of a form's settings, besides those that it requires
ACRONYMS = {"api", "arn", "ca", "jwt", "tls", "url"}

Kind = Literal["text", "number", "switch", "choice", "secret", "list", "pairs", "value", "json", "form", "variant"]


class Setting(TypedDict):
    key: str
    label: str
    description: str
    kind: Kind
    required: bool
    rare: bool
    default: Any
    choices: list[str]  # for text, only suggestions
    forms: list[str]  # that its value, or each item of it, may have
    onlyWith: dict[str, str]  # it applies when these keys beside it have these values


class Form(TypedDict):
    label: str
    description: str
    word: str | None  # a variant's `type` or `mode`
    settings: list[Setting]


class _ForForms(ForEditors):
    def model_schema(self, schema: ModelSchema) -> Schema:
        model = schema["cls"]
        about = model.__doc__ or sys.modules[model.__module__].__doc__ or ""
        return super().model_schema(schema) | {"label": model.label, "about": about.partition("\n")[0]}


@cache
def forms() -> dict[str, Form]:
    """By the name of their model: `Source`, `Manifest`, and all that those lead to."""
    models: list[type[Model]] = [Source, Manifest, *MODES]
    _, schema = models_json_schema([(model, "validation") for model in models], schema_generator=_ForForms)
    definitions = schema["$defs"]
    definitions["Manifest"]["properties"]["paging"]["anyOf"] = [{"$ref": mode.__name__} for mode in MODES]
    found: dict[str, Form] = {}
    waiting = ["Source", "Manifest"]
    for name in waiting:
        if name not in found:
            found[name] = _form(definitions[name], definitions)
            waiting += [inner for setting in found[name]["settings"] for inner in setting["forms"]]
    for mode in MODES:
        found[mode.__name__]["settings"] = _of_mode(mode, found[mode.__name__]["settings"])
    return found


def _form(definition: Schema, definitions: Schema) -> Form:
    keys = {key: schema for key, schema in definition["properties"].items() if key != "description"}
    if word := _word(definition):
        del keys["type" if "type" in keys else "mode"]
    settings = [_setting(key, schema, definition, definitions) for key, schema in keys.items()]
    for setting in [each for each in settings if not each["onlyWith"]][UP_FRONT:]:
        setting["rare"] = not setting["required"]
    about = definition["about"].replace("`", "") if word else ""
    return Form(label=definition["label"] or _label(word or ""), description=about, word=word, settings=settings)


def _word(definition: Schema) -> str | None:
    """The one value that a variant's `type` or `mode` may have."""
    keys = definition["properties"]
    words = [form["enum"] for form in _alternatives(keys.get("type") or keys.get("mode") or {}) if "enum" in form]
    return words[0][0] if words and len(words[0]) == 1 else None


def _setting(key: str, schema: Schema, owner: Schema, definitions: Schema) -> Setting:
    allowed = list(_alternatives(schema))
    items = [item for each in allowed if "items" in each for item in _alternatives(each["items"])]
    names = [each["$ref"].rpartition("/")[2] for each in allowed + items if "$ref" in each]
    return Setting(
        key=key,
        label=_label(key),
        description=schema.get("description", ""),
        kind=_kind(allowed[0], items, [definitions[name] for name in names]),
        required=key in owner.get("required", ()),
        rare=False,
        default=schema.get("default"),
        choices=allowed[0].get("enum") or schema.get("examples", []),
        forms=names,
        onlyWith=schema.get("onlyWith", {}),
    )


def _alternatives(schema: Schema) -> Iterator[Schema]:
    """Without the null and the {env:NAME} that any key may be."""
    if "anyOf" in schema:
        for each in schema["anyOf"]:
            yield from _alternatives(each)
    elif schema.get("type") != "null" and "env:" not in schema.get("pattern", ""):
        yield schema


def _kind(schema: Schema, items: list[Schema], models: list[Schema]) -> Kind:
    """What has no control of its own is typed as JSON."""
    if items:
        return "list" if all(items) and not models else "json"
    if models:
        return "variant" if _word(models[0]) else "form"
    if "enum" in schema:
        return "choice"
    if "secret:" in schema.get("pattern", ""):
        return "secret"
    match schema.get("type"):
        case "boolean":
            return "switch"
        case "integer" | "number":
            return "number"
        case "object" if isinstance(schema.get("additionalProperties"), dict):
            return "pairs"
        case None:
            return "value"
    return "text" if schema["type"] in ("string", SCALAR["type"]) else "json"


def _of_mode(mode: type[Paging], settings: list[Setting]) -> list[Setting]:
    """Every mode takes every key. Its form leaves out those that only others read, and puts its own first."""
    own = [*mode.reads, *(key for key in mode.known_keys() if key not in Paging.known_keys())]
    foreign = {key for other in MODES for key in other.reads} - {*own} | (set() if mode.numbered else {"start"})
    usual = [*own, "size", "start", "totalPath", "hasMorePath"] if mode.numbered or mode.chained else own
    kept = [setting for setting in settings if setting["key"] not in foreign]
    for setting in kept:
        setting["rare"] = setting["key"] not in usual
    return sorted(kept, key=lambda setting: len(usual) if setting["rare"] else usual.index(setting["key"]))


def _label(key: str) -> str:
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", key).lower().split()
    label = " ".join(word.upper() if word in ACRONYMS else word for word in words)
    return label[:1].upper() + label[1:]
