"""`paging.next`: for an API whose later calls differ from its first."""

from typing import Annotated, Any

from pydantic import AfterValidator, WithJsonSchema

from pagewalk.problems import quoted
from pagewalk.settings.base import read_as
from pagewalk.settings.request import Request

# The others say how the origin is reached, which stays.
KEYS = ("method", "url", "readOnly", "headers", "params", "listFormat", "bodyType", "contentType", "body")


def _replaceable(given: dict[str, Any]) -> dict[str, Any]:
    for key in given.keys() - {*KEYS, "description"}:
        raise ValueError(f"expected only the keys {', '.join(KEYS)}, found {quoted(key)}")
    return {key: value for key, value in given.items() if key in KEYS and value is not None}


_SCHEMA = {"type": "object", "propertyNames": {"enum": [*KEYS, "description"]}}
Next = Annotated[dict[str, Any], AfterValidator(_replaceable), WithJsonSchema(_SCHEMA)]


def later_request(first: Request, replaced: dict[str, Any]) -> Request:
    """Raises ValidationError."""
    keys = first.model_dump(exclude_none=True)
    if str(replaced.get("method")).strip().upper() in ("GET", "HEAD"):
        keys.pop("body", None)
    return read_as(Request, keys | replaced)
