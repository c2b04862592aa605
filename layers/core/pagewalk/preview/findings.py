"""What two pages show to be wrong, or doubtful, in a manifest."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from pagewalk.client.page_reader import PageReader
from pagewalk.expressions.dates import iso
from pagewalk.manifest import checks
from pagewalk.manifest.model import Manifest
from pagewalk.paging.reply import Reply
from pagewalk.paging.walk import Ending, Walk
from pagewalk.preview.result import Finding
from pagewalk.rows.items import what_it_holds
from pagewalk.rows.results import Tally

Said = tuple[Literal["error", "warning", "note"], str, str]  # with the key's path, and the message
Found = Iterator[Said]


def findings_in(
    reader: PageReader, first: Reply | None, tallies: list[Tally], blank: list[str], has_list: bool
) -> list[Finding]:
    """`blank` are the declared fields that no row has a value in."""
    manifest, walk = reader.manifest, reader.walk
    doubts: list[Said] = [("warning", path, message) for path, message in checks.placed_warnings(manifest)]
    if first and not has_list:  # whatever else the rows show would only be a consequence
        return _listed(
            [("error", "records", _choose_the_list(manifest, first, None if tallies else walk.ending)), *doubts]
        )
    found = [*_ending(manifest, walk), *_size(manifest, tallies), *_ids(manifest, walk, tallies)]
    found += _start(walk)
    if first and tallies:
        found += _ignored_link(manifest, first)
    found += _fields(manifest, walk, tallies, blank)
    if walk.counted.fetched and (idle := [path for path in manifest.exclude if path not in reader.excluded]):
        found.append(("note", "exclude", f"No record has these excluded paths; check them: {', '.join(idle[:20])}."))
    if reader.warning:
        found.append(("warning", "paging", reader.warning))
    told = {path for _, path, _ in found if "fields[" in path}
    said = {warning: path for tally in tallies for warning, path in tally.settings.items() if path not in told}
    return _listed([*found, *doubts, *(("warning", path, warning) for warning, path in said.items())])


def _choose_the_list(manifest: Manifest, first: Reply, failure: Ending | None) -> str:
    path = manifest.records_in(first.data)
    if failure:
        why = failure.message
    else:
        one = "The whole reply" if path == "$" else f"What is at {path!r}"
        why = f"{what_it_holds(first.data)} {one} would now be one record; if it is, set id to its id."
    return f"Choose the list that holds the records. {why}"


def _listed(found: list[Said]) -> list[Finding]:
    return [Finding(level=level, path=path, message=message) for level, path, message in found]


def _start(walk: Walk) -> Found:
    query = walk.query
    if query.full:
        return
    start = "sync token" if query.token is not None or query.since is None else f"offset (since {iso(query.since)})"
    quiet = " The API sent none." if walk.ending and walk.ending.reason == "end" and not walk.counted.fetched else ""
    yield "note", "changes", f"Like the next run, this asks only for changes, from the saved {start}.{quiet}"


def _ending(manifest: Manifest, walk: Walk) -> Found:
    ending = walk.ending
    if ending is None:
        return
    if manifest.windows and ending.reason == "result_cap" and manifest.paging.result_cap:
        yield "note", "windows", "The window reaches paging.resultCap, so a run will halve it."
        return
    if ending.reason == "call_failed":
        yield "error", ending.setting or "request", ending.message
    elif ending.reason in ("stalled", "count_mismatch", "result_cap", "more_available"):
        is_capped = ending.reason == "result_cap" and manifest.paging.result_cap
        yield "warning", ending.setting or ("paging.resultCap" if is_capped else "paging"), ending.message
    elif walk.last.reply == "repeat":
        cause = f"either that is all there is, or the API ignores the {manifest.paging.mode}"
        yield "warning", "paging", f"The second page repeats the first: {cause}."
    elif not walk.counted.fetched and walk.query.full:
        yield "warning", "records", f"The API sent no records{' in the latest window' if manifest.windows else ''}."


def _size(manifest: Manifest, tallies: list[Tally]) -> Found:
    size, lengths = manifest.paging.size, [len(tally.keys) + tally.idless for tally in tallies]
    if len(lengths) > 1 and lengths[1] and 0 < lengths[0] < size:
        advice = f"Set paging.size to {lengths[0]}."
        yield "warning", "paging.size", f"The server caps the size: it sent {lengths[0]} records, not {size}. {advice}"
    elif lengths and 0 < size < lengths[0]:
        yield "note", "paging.size", f"The server sent {lengths[0]} records, more than paging.size ({size})."


def _ids(manifest: Manifest, walk: Walk, tallies: list[Tally]) -> Found:
    fetched = walk.counted.fetched
    keys = Counter(key for tally in tallies for key in tally.keys)
    if repeated := [key for key, count in keys.items() if count > 1]:
        how_many = f"{fetched} records have {len(keys)} different ids, and {repeated[0][:80]!r} comes more than once"
        advice = "Only the last record of each id is kept: check id, and that the pages do not overlap."
        yield "warning", "id", f"Ids repeat: {how_many}. {advice}"
    level: Literal["error", "warning"] = "warning" if walk.counted.usable else "error"
    if walk.counted.idless:
        yield level, "id", f"{walk.counted.idless} of {fetched} records have no id, and are skipped."
    if fetched and walk.counted.deleted == fetched and walk.query.full:
        yield "warning", "deleted", "Every record is marked as deleted. Check deleted.path and deleted.equals."
    if fetched and not manifest.id:
        yield "note", "id", "With no id, an edited record counts as one removed and one added."


def _ignored_link(manifest: Manifest, first: Reply) -> Found:
    mode = manifest.paging.mode
    if manifest.paging.numbered and (links := first.signs(manifest.records, 0).of("link")):
        yield "note", "paging.mode", f"The reply has a next link at {links[0].path!r}, which {mode} mode ignores."


def _fields(manifest: Manifest, walk: Walk, tallies: list[Tally], blank: list[str]) -> Found:
    """At most one for each field."""
    dropped = sum((tally.dropped for tally in tallies), Counter[str]())
    lacking = sum((tally.lacking for tally in tallies), Counter[str]())
    examples = {path: warning for tally in tallies for warning, path in tally.settings.items()}
    fetched = walk.counted.fetched
    for key, field in manifest.fields_by_key.items():
        name = field.name
        level: Literal["error", "warning"] = "error" if lacking[name] and not walk.counted.usable else "warning"
        skipped = f"{lacking[name]} of {fetched} records lack the mandatory field {name!r}, and are skipped."
        if dropped[name] and (path := manifest.misfit_key(name)):
            counted = f"The field {name!r} dropped {dropped[name]} of its values"
            why = examples.get(path, "").partition(" were dropped")[2] or "."
            yield level, path, " ".join(filter(None, [skipped * bool(lacking[name]), counted + why]))
        elif lacking[name]:
            yield level, f"{key}.{'path' if lacking[name] == fetched else 'mandatory'}", skipped
        elif name in blank:
            yield level, f"{key}.path", f"The field {name!r} has no value in any row. Check its path."
