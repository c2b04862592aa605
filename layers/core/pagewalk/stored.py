"""Bases for the models whose JSON is a stored format. An alias is the name that a member is stored under."""

from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer, model_validator


class Stored(BaseModel, serialize_by_alias=True, validate_by_name=True, defer_build=True):
    """Each is built when it is first used, since a function's cold start needs few of them."""


class Part:
    """Some of the members of an `InParts`, as a slotted dataclass: a run may hold millions of them."""

    __slots__ = ()
    __pydantic_config__ = ConfigDict(serialize_by_alias=True)  # not by name, which may be another part's


class InParts(Stored):
    """Stored as one flat object, which has the members of all its parts."""

    @model_validator(mode="before")
    @classmethod
    def _split(cls, given: Any) -> Any:
        """Each part ignores the members of the others."""
        return dict.fromkeys(_parts(cls), given) | given if isinstance(given, dict) else given

    @model_serializer(mode="wrap")
    def _join(self, dump: SerializerFunctionWrapHandler) -> Any:
        members = dump(self)
        for name in _parts(type(self)):
            members |= members.pop(name, {})
        return members


@cache
def _parts(model: type[InParts]) -> list[str]:
    return [name for name, field in model.model_fields.items() if isinstance(field.default, Part)]
