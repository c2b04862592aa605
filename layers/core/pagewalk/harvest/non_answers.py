"""Replies with a good status that are no page of the list: errors, and notices where the records should be."""

from typing import Any

from pagewalk.manifest.model import Manifest
from pagewalk.manifest.paths import read_each
from pagewalk.rows.ids import id_parts
from pagewalk.rows.items import Found
from pagewalk.rows.values import text_of
from pagewalk.walk import objections
from pagewalk.walk.envelope import top_members
from pagewalk.walk.position import Walk
from pagewalk.walk.signs import Signs, errors_in

NO_LIST = (
    "The API sent an object with no record id where it used to send a list. "
    "If that is now the record, run with --force."
)


def is_list(found: Found) -> bool:
    """An object's values are one if they are records. A notice such as {"message": "…"} has values too."""
    if found.records.keys is None:
        return not found.lone
    return any(type(item) in (dict, list) for item in found.items or ())


def replaces_the_list(manifest: Manifest, found: Found, walk: Walk) -> bool:
    return walk.listed == manifest.records and bool(found.items) and not _has_records(manifest, found)


def reported_error(manifest: Manifest, data: Any, found: Found, signs: Signs, walk: Walk) -> tuple[str, str] | None:
    """Where a reply with no records reports an error, and what it says."""
    if manifest.error_path or manifest.paging.trust_end or (found.items and _has_records(manifest, found)):
        return None
    if walk.heard.nothing_left or objections.says_all(signs, walk.fetched):
        return None
    errors = signs.of("error")
    if found.items and not signs.members and type(data) is dict:  # the reply itself would be taken for the records
        members = top_members(data)
        errors = [] if any(member.name == "id" for member in members) else errors_in(members)
    if not errors:
        return None
    path, said = errors[0].path, text_of(errors[0].value)
    return path, said if len(said) > len("failure") else text_of(data)  # a bare word needs what stands beside it


def _has_records(manifest: Manifest, found: Found) -> bool:
    if is_list(found):
        return True
    parts = [path for path in manifest.id if not path.startswith("@item")]
    return found.lone and bool(parts) and all(id_parts(read_each(path, found.records.values))[0] for path in parts)
