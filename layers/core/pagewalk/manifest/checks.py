"""The rules that span the keys of a manifest: those that refuse it, and those that only warn."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from typing import Any

from pagewalk.errors import CallFailed, Problem
from pagewalk.expressions.paths import steps_of
from pagewalk.expressions.placeholders import MOVING, PAGE_ENDS, WINDOW, placeholders_in, unknown
from pagewalk.manifest.model import Manifest
from pagewalk.manifest.windows import is_relative
from pagewalk.paging.modes import MODES
from pagewalk.problems import MAX_PROBLEMS, quoted
from pagewalk.settings import graphql, urls
from pagewalk.settings.credentials import is_credential
from pagewalk.settings.named_values import Named, within
from pagewalk.settings.request import Request, pairs_in
from pagewalk.settings.urls import origins

_ONLY_FOR_REQUESTS = ("auth", "encoding", "incremental", "changes", "windows", "forEach")


def refusals(manifest: Manifest, unread: Collection[str] = ()) -> list[Problem]:
    """`unread` are top-level keys that were refused already. A rule that reads one would only add noise."""
    rules = (rule for rule, keys in _RULES if not any(key in unread for key in keys))
    return list(islice((problem for rule in rules for problem in rule(manifest)), MAX_PROBLEMS))


def warnings(manifest: Manifest) -> list[str]:
    return [warning.message for warning in placed_warnings(manifest)]


def placed_warnings(manifest: Manifest) -> list[Problem]:
    kinds = (_paging_warnings, _changes_warnings, _sweep_warnings, _credential_warnings)
    return [warning for kind in kinds for warning in kind(manifest)]


def _changes_warnings(manifest: Manifest) -> Iterator[Problem]:
    changes = manifest.changes
    has_own_way = manifest.windows or manifest.is_newest_first or (changes and changes.token_path)
    if changes and not (has_own_way or any(map(manifest.uses, ("offset.timestamp", *MOVING)))):
        cause = "changes is set, but the request has no {offset.timestamp}, so every walk fetches everything."
        yield Problem("changes", f"{cause} Put it in the API's filter.")


def _one_feed(manifest: Manifest) -> Iterator[Problem]:
    if manifest.file == (manifest.request is not None):
        found = "both" if manifest.file else "neither"
        yield Problem("request", f'expected a request with a url, or else "file": true, found {found}')
    elif manifest.file:
        for key in sorted(manifest.model_dump(exclude_defaults=True).keys() & _ONLY_FOR_REQUESTS):
            yield Problem(key, "expected this key only with a request, found it on a file source")


def _requests(manifest: Manifest) -> Iterator[tuple[str, Request]]:
    yield from manifest.api_requests().items()
    yield from manifest.auth.requests().items() if manifest.auth else ()


def _only_reads(manifest: Manifest) -> Iterator[Problem]:
    message = "expected a GraphQL query, found a mutation; Pagewalk only reads"
    if manifest.for_each and graphql.holds_mutation(list(manifest.for_each.values or ())):
        yield Problem("forEach.values", message)
    for key, request in _requests(manifest):
        if request.method == "POST" and not request.read_only:
            advice = "set it to true once you know that this POST changes nothing"
            yield Problem(f"{key}.readOnly", f"expected true on a POST, found false; {advice}")
        yield from (Problem(f"{key}.{path}", message) for path in graphql.mutations(request))
        if graphql.swallowed_selection(request):
            advice = "write it with spaces, as in { cursor }"
            yield Problem(key, f"the GraphQL query selects a field whose braces are read as a placeholder; {advice}")


def _known_placeholders(manifest: Manifest) -> Iterator[Problem]:
    for path, value in manifest.templates():
        if not path.endswith(("request.body", "next.body")):
            yield from (Problem(path, complaint) for text in _texts(path, value) for complaint in unknown(text))


def _texts(path: str, value: Any) -> Iterator[str]:
    """The strings in a value, but for a GraphQL document in the query: its braces are its own, as in a body."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(path, inner)
    elif isinstance(value, str) and path.endswith(("request.url", "next.url")) and "query=" in value:
        address, _, query = value.partition("?")
        yield address
        for pair in query.split("&"):
            if not _is_selection(pairs_in(pair).get("query")):
                yield pair
    elif isinstance(value, str) and not (path.endswith("params.query") and _is_selection(value)):
        yield value


def _is_selection(text: Any) -> bool:
    """A lone {word} is more likely a mistyped placeholder than a query."""
    return isinstance(text, str) and not re.fullmatch(r"\{[\w:]+\}", text) and graphql.is_document(text)


def _placeholders_have_values(manifest: Manifest) -> Iterator[Problem]:
    needs = {
        **dict.fromkeys(("size", *PAGE_ENDS), (manifest.paging.size, "paging.size")),
        "item": (manifest.for_each, "forEach"),
        "offset.token": (manifest.changes and manifest.changes.token_path, "changes.tokenPath"),
        **dict.fromkeys(WINDOW, (manifest.windows, "windows")),
        "token": (manifest.auth and manifest.auth.has_token, "an auth of the type token"),
    }
    for path, value in manifest.templates():
        for name in dict.fromkeys(found.name for found in placeholders_in(value)):
            if (path.startswith("auth.") or path == "request.proxy") and name not in ("secret", *MOVING):
                yield Problem(path, f"expected only secrets and the time here, found {{{name}}}")
            elif name in needs and not needs[name][0]:
                yield Problem(path, f"{{{name}}} needs {needs[name][1]}, which was not found")
    yield from manifest.auth.problems(manifest.request) if manifest.auth and manifest.request else ()


def _known_origins(manifest: Manifest) -> Iterator[Problem]:
    if not (manifest.request and manifest.for_each and urls.host_placeholders(manifest.request.url)):
        return
    if manifest.for_each.source:
        reason = "another source's data must not decide where credentials are sent"
        yield Problem("request.url", f"expected {{item}} in the host only with forEach.values: {reason}")
        return
    try:
        origins(manifest.request.url, manifest.for_each.values)
    except (ValueError, CallFailed):
        yield Problem("forEach.values", "expected values that each make a host of request.url, found one that does not")


def _sends_position(manifest: Manifest) -> Iterator[Problem]:
    first, later = manifest.request, manifest.later_request
    if first and later:
        yield from manifest.paging.problems(later)
        same_items = urls.host_placeholders(first.url) == urls.host_placeholders(later.url)
        if not same_items or urls.origin_of_template(first.url) != urls.origin_of_template(later.url):
            yield Problem("paging.next.url", "expected the origin of request.url, where credentials go, found another")


def _distinct_fields(manifest: Manifest) -> Iterator[Problem]:
    taken = {"_file": "the file's name"} if manifest.file else {}
    for path, field in manifest.fields_by_key.items():
        if (first := taken.setdefault(field.name, path)) != path:
            yield Problem(f"{path}.name", f"expected a name of its own, found {quoted(field.name)}, as in {first}")


def _item_fields(manifest: Manifest) -> Iterator[Problem]:
    paths = [(f"{key}.path", field.path) for key, field in manifest.fields_by_key.items()]
    paths += [("id", path) for path in manifest.id]
    for key, path in paths:
        if not manifest.for_each and re.match(r"@item($|[.\[])", path):
            yield Problem(key, '@item needs forEach, which was not found; a key of that name is ["@item"]')


def _excludes_nothing_needed(manifest: Manifest) -> Iterator[Problem]:
    read = [("id", path) for path in manifest.id]
    read += [(f"fields[{at}]", field.path) for at, field in enumerate(manifest.fields or ())]
    parts = {"changes": manifest.changes, "deleted": manifest.deleted, "expand": manifest.expand}
    read += [(f"{key}.path", part.path) for key, part in parts.items() if part and part.path]
    for at, excluded in enumerate(manifest.exclude):
        steps = steps_of(excluded)
        if not steps:
            yield Problem(f"exclude[{at}]", "expected a path inside the record, found the whole record")
        elif key := next((key for key, path in read if steps_of(path)[: len(steps)] == steps), None):
            yield Problem(f"exclude[{at}]", f"expected a path that nothing reads, found one that {key} does")


def _appends_by_id(manifest: Manifest) -> Iterator[Problem]:
    if not manifest.appends:
        return
    if not manifest.id:
        reason = "without one a record that changes would lose the rows gathered for it"
        yield Problem("id", f"expand.append needs each record's id, which was not found: {reason}")
    for depth, level in enumerate(manifest.expands, 1):
        if not level.id:
            reason = "without one a new element would replace the row at its position"
            yield Problem("expand." * depth + "id", f"append needs each element's id, which was not found: {reason}")


def _one_way_to_change(manifest: Manifest) -> Iterator[Problem]:
    only_changed = manifest.for_each and manifest.for_each.only_changed
    for key, given in (("changes", manifest.changes), ("forEach.onlyChanged", only_changed)):
        if manifest.incremental and given:
            reason = "records that did not change would go unseen, and expire"
            yield Problem("incremental", f"expected either incremental or {key}, found both: {reason}")
    if manifest.changes and not manifest.id:
        yield Problem("id", "changes needs an id to match a changed record with its row, and none was found")
    if manifest.deleted and not manifest.id:
        yield Problem("id", "deleted needs an id to match a deleted record with its row, and none was found")


def _sends_token(manifest: Manifest) -> Iterator[Problem]:
    if manifest.changes and manifest.changes.token_path and not (manifest.sends_token or manifest.paging.chained):
        yield Problem(
            "changes.tokenPath", "expected {offset.token} in the request, or cursor or link paging, found neither"
        )


def _can_omit(manifest: Manifest) -> Iterator[Problem]:
    for path, value in manifest.templates() if manifest.changes and manifest.changes.initial == "omit" else ():
        texts = (str(named.value) for named in within(path, "body", "", value))
        if any("{offset.timestamp" in text and graphql.is_document(text) for text in texts):
            advice = "changes.initial would omit the whole query; send it as a variable"
            yield Problem(path, f"expected no {{offset.timestamp}} inside a GraphQL query: {advice}")


def _sends_window(manifest: Manifest) -> Iterator[Problem]:
    if not (manifest.windows and manifest.request):
        return
    if not manifest.request.uses("window.start"):
        yield Problem("windows", "expected {window.start} in the request, found none: every window would be the same")
    else:
        yield from (Problem("request", complaint) for complaint in manifest.calendar.complaints())
    if manifest.paging.max_records:
        yield Problem("paging.maxRecords", "expected none with windows; to fetch less, move windows.from")
    if manifest.changes and (manifest.changes.token_path or manifest.changes.newest_first):
        yield Problem("changes", "expected no tokenPath or newestFirst with windows, which start at the offset")


_RULES: list[tuple[Callable[[Manifest], Iterator[Problem]], tuple[str, ...]]] = [
    (_one_feed, ("request", "file")),
    (_only_reads, ()),
    (_known_placeholders, ()),
    (_placeholders_have_values, ("request", "paging", "forEach", "auth", "changes", "windows")),
    (_known_origins, ()),
    (_sends_position, ()),
    (_distinct_fields, ()),
    (_item_fields, ("forEach",)),
    (_excludes_nothing_needed, ()),
    (_appends_by_id, ()),
    (_one_way_to_change, ("id",)),
    (_sends_token, ("request", "paging")),
    (_can_omit, ()),
    (_sends_window, ()),
]


def _paging_warnings(manifest: Manifest) -> Iterator[Problem]:
    paging = manifest.paging
    for key in paging.model_dump(exclude_none=True):
        readers = [mode.model_fields["mode"].default for mode in MODES if key in mode.reads]
        if readers and key not in paging.reads:
            because = f"because paging.mode is {paging.mode} and not {' or '.join(readers)}"
            yield Problem(f"paging.{key}", f"paging.{key} has no effect, {because}.")
    if manifest.request:
        yield from (Problem("paging.mode", warning) for warning in paging.warnings(manifest.request))
    if manifest.windows and not (calendar := manifest.calendar).sends_end and calendar.step > calendar.unit.length:
        said = "The request never uses {window.end}, so each call must cover a whole windows.step by itself."
        yield Problem("windows.step", said)
    if manifest.for_each and not manifest.uses("item"):
        yield Problem("forEach", "The request never uses {item}, so forEach makes the same calls for every item.")


def _sweep_warnings(manifest: Manifest) -> Iterator[Problem]:
    moving = [(_user_of(manifest, name), f"The request uses {{{name}}}") for name in MOVING if manifest.uses(name)]
    if manifest.windows and is_relative(manifest.windows.start):
        moving.insert(0, ("windows.from", f"windows.from is {manifest.windows.start} before now"))
    if moving and not (manifest.incremental or manifest.changes):
        key, what = moving[0]
        yield Problem(
            key,
            f"{what}, which moves, so older rows will be swept once the API stops "
            "returning them. Set incremental or changes to keep them.",
        )
    if manifest.uses("offset.timestamp") and not manifest.changes:
        said = "The request uses {offset.timestamp} without changes, so it always asks for everything since 1970."
        yield Problem("changes", said)


def _user_of(manifest: Manifest, name: str) -> str:
    """The first key that holds this placeholder."""
    return next(key for key, value in manifest.templates() if any(each.name == name for each in placeholders_in(value)))


def _credential_warnings(manifest: Manifest) -> Iterator[Problem]:
    for key, place in dict.fromkeys(written_credentials(manifest)):
        yield Problem(key, f"{place} looks like a credential. Write it as {{secret:NAME}}, or exports will show it.")
    for key, request in _requests(manifest):
        if not request.verify_tls:
            said = f"{key}.verifyTls is false, so anyone on the way can read or alter the calls."
            yield Problem(f"{key}.verifyTls", said)


def written_credentials(manifest: Manifest) -> Iterator[tuple[str, str]]:
    """Where a credential seems to be written out: the key's path, and the place in words."""
    items = within("forEach.values", "body", "", manifest.for_each and manifest.for_each.values)
    # The items are data, and no templates.
    for named in (*filter(_is_written_out, manifest.named_values()), *filter(_credentials, items)):
        is_member = named.key.endswith((".headers", ".params"))
        yield f"{named.key}.{named.name}" if is_member else named.key, _place(named)
    for key, request in _requests(manifest):
        if request.proxy and urls.has_password(request.proxy):
            yield f"{key}.proxy", f"The password in {key}.proxy"


def credentials_from(manifest: Manifest, values: Collection[str]) -> Iterator[str]:
    """Where one of these values is written out as a credential."""
    return written_among(named for named in manifest.named_values() if named.value in values)


def written_among(values: Iterable[Named]) -> Iterator[str]:
    return map(_place, filter(_is_written_out, values))


def _is_written_out(named: Named) -> bool:
    return any(not any(placeholders_in(text)) for text in _credentials(named))


def _credentials(named: Named) -> list[str | int]:
    texts = [named.value] if named.name else str(named.value).split("/")
    return [text for text in texts if is_credential(named.name, text, named.place)]


def _place(named: Named) -> str:
    return f"{named.name[:60] or 'A value'} in {named.key}"
