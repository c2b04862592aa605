"""What all the models share: camelCase keys, keywords in any case, and the kinds of value that many keys take."""

import re
from collections.abc import Mapping
from datetime import timedelta
from functools import reduce
from operator import or_
from typing import Annotated, Any, ClassVar, Self, TypeVar

import pydantic
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema, core_schema

from pagewalk.expressions import dates, paths
from pagewalk.expressions.durations import duration
from pagewalk.problems import kind_of, quoted, slip_for

MAX_NAME = 100

# A type that reads several forms says so, for the JSON Schema.
SCALAR = {"type": ["string", "number", "boolean"]}
DURATION_SCHEMA = {"type": "string", "pattern": "^[Pp].*[0-9][YMWDHSymwdhs]$"}

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

M = TypeVar("M", bound="Model")


class Model(BaseModel):
    """Code and storage use the constructor and model_validate; what a user wrote goes through `read_as`.

    The text under a key is its description in the JSON Schema.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        hide_input_in_errors=True,
        allow_inf_nan=False,
        defer_build=True,
    )
    # For other products' files: an unknown key is dropped, unless it looks like a slip for one that is absent.
    ignores_strangers: ClassVar[bool] = False
    label: ClassVar[str] = ""  # what the console calls a variant, if its own word will not do

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any, info: ValidationInfo) -> Any:
        """A null is a key left out. An unknown key's value becomes the known keys, for its error to suggest from."""
        if not isinstance(given, dict):
            return given
        remarks = ("$schema",) if "description" in cls.model_fields else ("$schema", "description")
        kept = {key: value for key, value in given.items() if value is not None and key not in remarks}
        if not from_user(info):
            return kept
        known = cls.known_keys()
        if cls.ignores_strangers:
            absent = [key for key in known if key not in given]
            kept = {key: value for key, value in kept.items() if key in known or slip_for(key, absent)}
        return {key: value if key in known else known for key, value in kept.items()}

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Leaves out cached properties, which an update may have made wrong."""
        copy = super().model_copy(update=update, deep=deep)
        for name in copy.__dict__.keys() - type(self).model_fields.keys():
            del copy.__dict__[name]
        return copy

    @classmethod
    def known_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]


def read_as(model: type[M], value: Any) -> M:
    """Validates what a user wrote: no Python names for keys, and with the checks that stored data is spared."""
    return model.model_validate(value, by_name=False, context="user")


def from_user(info: ValidationInfo) -> bool:
    return bool(info.context == "user")


def read_inner(model: type[M], value: Any, info: ValidationInfo) -> M:
    """For a validator that picks the model itself, so that errors name no member of a union."""
    return read_as(model, value) if from_user(info) else model.model_validate(value)


def keyword(value: Any, words: list[str]) -> str:
    """The word, in our spelling, that was meant."""
    for word in words:
        if isinstance(value, str) and value.strip().lower() == word.lower():
            return word
    raise ValueError(f"expected one of {', '.join(words)}, found {quoted(value)}")


def by_type(*models: type[Model], none: bool = False) -> BeforeValidator:
    """Reads an object as the model that its `type` names. `none` allows the type "none", which gives None."""
    named = {model.model_fields["type"].default: model for model in models}

    def pick(value: Any, info: ValidationInfo) -> Any:
        if value is None or isinstance(value, Model):
            return value
        if not isinstance(value, dict):
            raise ValueError(f"expected an object with a type, found {kind_of(value)}")
        try:
            word = keyword(value.get("type"), [*named, "none"] if none else [*named])
        except ValueError as error:
            detail: Any = {"type": "value_error", "loc": ("type",), "input": None, "ctx": {"error": error}}
            raise pydantic.ValidationError.from_exception_data("type", [detail]) from None
        return None if word == "none" else read_inner(named[word], {**value, "type": word}, info)

    return BeforeValidator(pick, json_schema_input_type=reduce(or_, [*models, None] if none else models))


def only_with(**words: str) -> Any:
    """Annotates a key that the console asks for only when the keys beside it have these values."""
    return pydantic.Field(json_schema_extra={"onlyWith": {**words}})


class AnyCase:
    """Annotates a Literal whose words may be written in any letter case."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: pydantic.GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        words = list(schema["expected"])
        return core_schema.no_info_before_validator_function(lambda value: keyword(value, words), schema)


def as_text(value: Any) -> Any:
    """People leave the quotes off numbers and switches."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value) if isinstance(value, int | float) else value


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, found {quoted(value)}")
    return value


def _name(text: str) -> str:
    if len(text) > MAX_NAME:
        raise ValueError(f"expected a name of at most {MAX_NAME} characters, found {len(text)}")
    if not text.strip() or text in (".", "..") or _UNPRINTABLE.search(text):
        raise ValueError(f'expected a name of printable text, other than "." and "..", found {quoted(text)}')
    return text


def check_path(text: str) -> str:
    try:
        paths.compile_path(text)
    except ValueError as error:
        raise ValueError(f"expected a path, found {quoted(text)}: {error}") from None
    return text


def _paging_path(text: str) -> str:
    if paths.header_name(text) == "":
        raise ValueError('expected a header\'s name after "header:", found none')
    return text if paths.header_name(text) else check_path(text)


def _date_format(text: str) -> str:
    try:
        dates.parser(text)
    except ValueError as error:
        raise ValueError(f"expected epoch, epochMillis or a date pattern, found {quoted(text)}: {error}") from None
    return text


def _zone(text: str, info: ValidationInfo) -> str:
    if from_user(info):
        dates.parser(None, text)
    return text.strip()


NotSwitch = BeforeValidator(_number)
Limit = Annotated[int, pydantic.Field(ge=0, le=10**15), NotSwitch]
Word = Annotated[str, pydantic.Field(min_length=1)]
Name = Annotated[str, AfterValidator(_name)]
Text = Annotated[str, BeforeValidator(as_text), WithJsonSchema(SCALAR)]
Duration = Annotated[timedelta, BeforeValidator(duration), WithJsonSchema(DURATION_SCHEMA)]
Period = Annotated[Duration | None, AfterValidator(lambda every: every or None)]  # zero is never
Path = Annotated[str, AfterValidator(check_path)]
PagingPath = Annotated[str, AfterValidator(_paging_path)]
DateFormat = Annotated[Word, AfterValidator(_date_format)]
Zone = Annotated[str, AfterValidator(_zone)]
