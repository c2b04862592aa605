"""Replies with a good status that are no page of the list: errors, and notices where the records should be."""

from typing import Any

from pagewalk.expressions.paths import compile_path, read_each
from pagewalk.expressions.spelling import plain
from pagewalk.manifest.model import Manifest
from pagewalk.paging import objections
from pagewalk.paging.envelope import top_members
from pagewalk.paging.reply import Reply
from pagewalk.paging.signs import Sign, Signs, errors_in
from pagewalk.paging.vocabulary import BESIDE_AN_ERROR, ERROR
from pagewalk.paging.walk import Walk
from pagewalk.rows.ids import id_parts
from pagewalk.rows.items import Found, Records, items_at
from pagewalk.rows.values import text_of

NO_LIST = (
    "The API sent an object with no record id where it used to send a list. "
    "If that is now the record, run with --force."
)


def is_list(found: Found) -> bool:
    """An object's values are one if they are records. A notice such as {"message": "…"} has values too."""
    if found.records.keys is None:
        return not found.lone
    values = zip(found.records.keys, found.records.values, strict=True)
    return any(type(value) in (dict, list) and not ERROR.fullmatch(plain(key)) for key, value in values)


def replaces_the_list(manifest: Manifest, found: Found, walk: Walk) -> bool:
    return walk.listed == manifest.records and bool(found.items) and not _has_records(manifest, found)


def reported_error(manifest: Manifest, data: Any, found: Found, signs: Signs, walk: Walk) -> tuple[str, str] | None:
    """Where a reply with no records reports an error, and what it says."""
    errors = _errors(manifest, data, found, signs)
    if not errors or walk.evidence.nothing_left or objections.says_all(signs, walk.counted.fetched):
        return None
    path, said = errors[0].path, text_of(errors[0].value)
    return path, said if len(said) > len("failure") else text_of(data)  # a bare word needs what stands beside it


def error_in(manifest: Manifest, reply: Reply) -> str | None:
    """What a reply with no records says, if it has the usual signs of an error. It needs no walk."""
    path = manifest.records_in(data := reply.data)
    items, keys = items_at(manifest, path, data)
    if manifest.error_path or (len(items) > 1 and keys is None):
        return None
    records = Records(read_each(manifest.record, items) if manifest.record else items, keys)
    found = Found(items, records, lone=bool(items) and items[0] is compile_path(path)(data))
    signs = reply.signs(path, len(items))
    return text_of(data) if _errors(manifest, data, found, signs) and not objections.says_all(signs, 0) else None


def _errors(manifest: Manifest, data: Any, found: Found, signs: Signs) -> list[Sign]:
    if found.items and _has_records(manifest, found):
        return _errors_as_record(manifest, found)
    if found.items and not signs.members:  # the reply itself would be taken for the records
        return errors_in(top_members(data)) if type(data) is dict and "id" not in data else []
    return [] if found.records.keys else signs.of("error", "failed")


def _errors_as_record(manifest: Manifest, found: Found) -> list[Sign]:
    """Of a list whose one item is an error and nothing else."""
    match found.items:
        case [dict() as only] if not _has_id(manifest, found) and all(map(BESIDE_AN_ERROR.fullmatch, map(plain, only))):
            return [sign for sign in errors_in(top_members(only)) if sign.kind == "error"]
    return []


def _has_records(manifest: Manifest, found: Found) -> bool:
    return is_list(found) or (found.lone and _has_id(manifest, found))


def _has_id(manifest: Manifest, found: Found) -> bool:
    """Whether the first record has its id."""
    parts = [path for path in manifest.id if not path.startswith("@item")]
    return bool(parts) and all(id_parts(read_each(path, found.records.values))[0] for path in parts)
