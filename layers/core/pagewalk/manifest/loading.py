"""From what a user wrote to a checked manifest."""

from typing import Any

from pydantic import ValidationError

from pagewalk.errors import Problem, Refused
from pagewalk.expressions.json5 import check_plain
from pagewalk.manifest import checks
from pagewalk.manifest.model import Manifest
from pagewalk.problems import MAX_PROBLEMS, nearest, problems_in, refuse
from pagewalk.settings.base import read_as

MAX_MANIFEST = 256 * 1024


def read_manifest(value: Any) -> Manifest:
    check_plain(value, "manifest", MAX_MANIFEST)
    try:
        manifest = read_as(Manifest, value)
    except ValidationError as error:
        raise Refused(problems_in(error) + _refusals_of_the_rest(value, error)) from None
    refuse(checks.refusals(manifest))
    return manifest


def _refusals_of_the_rest(value: Any, error: ValidationError) -> list[Problem]:
    """What the rules that span keys say of the keys that could be read."""
    if not isinstance(value, dict):
        return []
    unread: set[str] = {str(each["loc"][0]) for each in error.errors() if each["loc"]}
    unread |= {meant for key in sorted(unread)[:MAX_PROBLEMS] if (meant := nearest(key, Manifest.known_keys()))}
    rest: dict[str, Any] = {key: inner for key, inner in value.items() if key not in unread}
    return checks.refusals(read_as(Manifest, {**rest, "name": "rest"}), unread)[:MAX_PROBLEMS]
