"""The values of `paging.mode`. One file a mode."""

from typing import Annotated, Any, Literal, cast

from pydantic import ValidationInfo, create_model

from pagewalk.paging.modes.base import Paging
from pagewalk.settings.base import AnyCase, read_inner
from pagewalk.variants import variants

MODES: list[type[Paging]] = variants(
    __name__,
    "none:NoPaging",
    "page:PagePaging",
    "offset:OffsetPaging",
    "cursor:CursorPaging",
    "link:LinkPaging",
)

_BY_NAME = {mode.model_fields["mode"].default: mode for mode in MODES}
_NAMES: Any = Annotated[Literal[*_BY_NAME], AnyCase]
_REQUIRED: dict[str, Any] = {  # by some mode, and so not by all
    name: (field.rebuild_annotation(), None)
    for mode in MODES
    for name, field in mode.model_fields.items()
    if field.is_required()
}
# It has the keys of every mode: for the JSON Schema, and to name each problem of a paging whose mode is unknown.
EVERY_MODE = cast(
    type[Paging], create_model("Paging", __base__=tuple(reversed(MODES)), mode=(_NAMES, "none"), **_REQUIRED)
)


def read_paging(given: Any, info: ValidationInfo) -> Any:
    if not isinstance(given, dict):
        return given
    name = "none" if given.get("mode") is None else str(given["mode"]).strip().lower()
    for known, mode in _BY_NAME.items():
        if known.lower() == name:
            return read_inner(mode, {**given, "mode": known}, info)
    return read_inner(EVERY_MODE, given, info)
