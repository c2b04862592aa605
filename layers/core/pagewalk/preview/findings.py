"""What two pages show to be wrong, or doubtful, in a manifest."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from pagewalk.client.page_reader import PageReader
from pagewalk.expressions.dates import iso
from pagewalk.manifest import checks
from pagewalk.manifest.model import Manifest
from pagewalk.paging.reply import Reply
from pagewalk.paging.walk import Walk
from pagewalk.preview.result import Finding
from pagewalk.rows.results import Tally

Found = Iterator[tuple[Literal["error", "warning", "note"], str, str]]


def findings_in(reader: PageReader, first: Reply | None, tallies: list[Tally], blank: list[str]) -> list[Finding]:
    """The gravest first. `blank` are the declared fields that no row has a value in."""
    manifest, walk = reader.manifest, reader.walk
    found = [*_ending(manifest, walk, first), *_size(manifest, tallies), *_ids(manifest, walk, tallies)]
    found += _start(walk)
    if first and tallies:
        found += _ignored_link(manifest, first)
    found += _fields(tallies, blank)
    if walk.counted.fetched and (idle := [path for path in manifest.exclude if path not in reader.excluded]):
        found.append(("note", "exclude", f"No record has these excluded paths; check them: {', '.join(idle[:20])}."))
    if reader.warning:
        found.append(("warning", "paging", reader.warning))
    said = [*checks.warnings(manifest), *(warning for tally in tallies for warning in tally.warnings)]
    found += [("warning", "", warning) for warning in dict.fromkeys(said)]
    found.sort(key=lambda finding: ("error", "warning", "note").index(finding[0]))
    return [Finding(level=level, path=path, message=message) for level, path, message in found]


def _start(walk: Walk) -> Found:
    query = walk.query
    if query.full:
        return
    start = "sync token" if query.token is not None or query.since is None else f"offset (since {iso(query.since)})"
    quiet = " The API sent none." if walk.ending and walk.ending.reason == "end" and not walk.counted.fetched else ""
    yield "note", "changes", f"Like the next run, this asks only for changes, from the saved {start}.{quiet}"


def _ending(manifest: Manifest, walk: Walk, first: Reply | None) -> Found:
    ending = walk.ending
    if ending is None:
        return
    if manifest.windows and ending.reason == "result_cap" and manifest.paging.result_cap:
        yield "note", "windows", "The window reaches paging.resultCap, so a run will halve it."
        return
    if ending.reason == "call_failed":
        yield "error", "paging" if walk.counted.pages else "records" if first else "request", ending.message
    elif ending.reason in ("stalled", "count_mismatch", "result_cap", "more_available"):
        yield "warning", "paging", ending.message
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
    if lacking := keys.total() - walk.counted.usable:
        yield level, "fields", f"{lacking} of {fetched} records lack a mandatory field, and are skipped."
    if fetched and walk.counted.deleted == fetched and walk.query.full:
        yield "warning", "deleted", "Every record is marked as deleted. Check deleted.path and deleted.equals."
    if fetched and not manifest.id:
        yield "note", "id", "With no id, an edited record counts as one removed and one added."


def _ignored_link(manifest: Manifest, first: Reply) -> Found:
    mode = manifest.paging.mode
    if manifest.paging.numbered and (links := first.signs(manifest.records, 0).of("link")):
        yield "note", "paging", f"The reply has a next link at {links[0].path!r}, which {mode} mode ignores."


def _fields(tallies: list[Tally], blank: list[str]) -> Found:
    dropped = sum((tally.dropped for tally in tallies), Counter[str]())
    for name, count in dropped.items():
        yield "warning", "fields", f"The field {name!r} dropped {count} of its values: they do not fit its type."
    if blank := [name for name in blank if name not in dropped]:
        yield "note", "fields", f"These fields have no value in any row; check their paths: {', '.join(blank[:20])}."
