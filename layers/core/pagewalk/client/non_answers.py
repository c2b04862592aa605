"""Replies with a good status that are no page of the list: errors, and notices where the records should be."""

from itertools import islice
from typing import Any

from pagewalk.expressions.paths import compile_path, exists, read_each
from pagewalk.expressions.spelling import plain
from pagewalk.manifest.model import Manifest
from pagewalk.paging import objections
from pagewalk.paging.envelope import top_members
from pagewalk.paging.reply import Reply
from pagewalk.paging.signs import Sign, Signs, errors_in, logged_out
from pagewalk.paging.vocabulary import BESIDE_AN_ERROR, ERROR, WORDS
from pagewalk.paging.walk import Walk
from pagewalk.rows.ids import id_parts
from pagewalk.rows.items import Found, Records, items_at, lists_in
from pagewalk.rows.values import text_of

NO_LIST = (
    "The API sent an object with no record id where it used to send a list. "
    "If that is now the record, set id to the path of its id, or force a run (--force)."
)


def is_list(found: Found) -> bool:
    """An object's values are one if they are records. A notice such as {"message": "…"} has values too."""
    if found.records.keys is None:
        return not found.lone
    values = zip(found.records.keys, found.records.values, strict=True)
    return any(type(value) in (dict, list) and not ERROR.fullmatch(plain(key)) for key, value in values)


def replaces_the_list(manifest: Manifest, found: Found, walk: Walk) -> bool:
    return walk.listed == manifest.records and bool(found.items) and not _has_records(manifest, found)


def is_envelope(manifest: Manifest, found: Found, data: Any) -> bool:
    """Whether the records path leads to one value that is no record, while the reply has a list that may hold them."""
    if not found.lone or manifest.expand or _has_id(manifest, found.records.values):
        return False
    return any(type(items[0]) in (dict, list) for _, items in islice(lists_in(data), 100) if items)


def reported_error(manifest: Manifest, data: Any, found: Found, signs: Signs, walk: Walk) -> tuple[str, str] | None:
    """Where a reply with no records reports an error, and what it says."""
    errors = _errors(manifest, data, found, signs, walk.counted.fetched)
    if not errors or walk.evidence.nothing_left:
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
    return text_of(data) if _errors(manifest, data, found, signs, 0) else None


def error_of_login(data: Any) -> str | None:
    """What a login's reply says of its failure. Any other member may be a token, which is not yet masked."""
    members = top_members(data) if type(data) is dict else []
    if any(member.name in ("ok", "success") and member.value is True for member in members):
        return None
    if not (signs := {sign.path for sign in errors_in(members) + logged_out(members)}):
        return None
    return text_of({each.keys[0]: each.value for each in members if each.path in signs or WORDS.fullmatch(each.name)})


def error_at_the_end(manifest: Manifest, data: Any) -> str | None:
    """A list's last item, if it is an error and no other item is like it. A stream has no other place for one."""
    items, keys = items_at(manifest, manifest.records_in(data), data)
    if keys is not None or len(items) < 2 or not _is_notice(last := items[-1]) or not errors_in(top_members(last)):
        return None
    first, final = (_has_id(manifest, read_each(manifest.record or "$", [item])) for item in (items[0], last))
    if final or (not first and any(map(_is_like_an_error, items[:-1]))):
        return None
    return text_of(last)


def is_blank(manifest: Manifest, data: Any) -> bool:
    """Whether a reply has not even an empty list. In JSON Lines, that is spelled as an empty body."""
    if manifest.format == "jsonl" and not data:
        return True
    path = manifest.records_in(data)
    return data in (None, {}) or (compile_path(path)(data) in (None, {}) and exists(path, data))


def _errors(manifest: Manifest, data: Any, found: Found, signs: Signs, fetched: int) -> list[Sign]:
    members, errors = signs.members, signs.of("error", "failed")
    if found.items and _has_records(manifest, found):
        members, errors = [], _errors_as_record(manifest, found)
    elif found.items and not members:  # the reply itself would be taken for the records
        members = top_members(data) if type(data) is dict and "id" not in data else []
        errors = errors_in(members)
    elif found.records.keys:
        errors = []
    # That nothing is left excuses an error, but not from an API that does not know who asks.
    return ([] if objections.says_all(signs, fetched) else errors) or logged_out(members)


def _errors_as_record(manifest: Manifest, found: Found) -> list[Sign]:
    """Of a list whose one item is an error and nothing else."""
    match found.items:
        case [dict() as only] if not _has_id(manifest, found.records.values) and _is_notice(only):
            return [sign for sign in errors_in(top_members(only)) if sign.kind == "error"]
    return []


def _is_notice(item: Any) -> bool:
    return type(item) is dict and bool(item) and all(map(BESIDE_AN_ERROR.fullmatch, map(plain, item)))


def _is_like_an_error(item: Any) -> bool:
    """As the entries of a log are."""
    return _is_notice(item) or (type(item) is dict and any(map(ERROR.fullmatch, map(plain, item))))


def _has_records(manifest: Manifest, found: Found) -> bool:
    return is_list(found) or (found.lone and _has_id(manifest, found.records.values))


def _has_id(manifest: Manifest, records: list[Any]) -> bool:
    """Whether the first record has its id."""
    parts = [path for path in manifest.id if not path.startswith("@item")]
    return bool(parts) and all(id_parts(read_each(path, records))[0] for path in parts)
