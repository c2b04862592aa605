"""A draft laid over the manifest of the source that it was made for. What a draft does not decide stays."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pagewalk.draft.base_source import BaseSource, Json
from pagewalk.draft.paging import STOPGAP
from pagewalk.errors import Refused
from pagewalk.manifest import checks
from pagewalk.manifest.loading import read_manifest
from pagewalk.manifest.model import Manifest
from pagewalk.problems import path_of

# They describe the replies, so they go even if the draft has no value for them.
OF_THE_REPLY = ("paging", "format", "encoding", "records", "record", "columnsPath", "objectValues", "id", "fields")
USERS_OWN = {
    "request": ("timeout", "followRedirects", "description"),
    "paging": ("maxPages", "maxRecords", "resultCap", "resume", "trustEnd", "concurrency", "description"),
    "flatten": ("depth", "arrays", "dates", "description"),
}
NO_FILTER = (
    "changes is kept, but the request has no {offset.timestamp}, so every walk fetches everything. "
    "Put it in the API's filter."
)


def merge(base: BaseSource, drafted: Json, is_explored: bool) -> Json:
    own = {key: value for key, value in base.manifest.items() if value is not None}
    chosen = {
        key: {name: value for name, value in base.part(key).items() if name in USERS_OWN[key]} for key in USERS_OWN
    }
    if is_explored and own.get("description") == STOPGAP:  # an earlier draft wrote these two
        del own["description"]
        chosen["paging"].pop("resultCap", None)
    gone = ("file", *OF_THE_REPLY) if is_explored else ("file",)
    merged = {key: value for key, value in own.items() if key in drafted or key not in gone} | drafted
    merged |= {key: merged.get(key, {}) | members for key, members in chosen.items() if members}
    titles = {"name": own.get("name") or base.name, "description": own.get("description")}
    return merged | {key: value for key, value in titles.items() if value}


def notes_on(merged: Json) -> Iterator[str]:
    """What is kept, and cannot work with what was drafted."""
    try:
        read_manifest(merged)
    except Refused as refusal:
        yield from (f"This is kept, and must be mended before a save. {problem}." for problem in refusal.problems)
    with suppress(ValueError):
        manifest = Manifest.model_validate(merged)
        changes = manifest.changes
        has_own_way = manifest.windows or manifest.is_newest_first or (changes and changes.token_path)
        if changes and not (has_own_way or manifest.uses("offset.timestamp")):
            yield NO_FILTER
        if not manifest.windows or manifest.uses("window.start"):  # or else it has no calendar to check
            yield from checks.warnings(manifest)


def replaced(before: Any, after: Any, keys: tuple[str, ...] = ()) -> Iterator[str]:
    """The paths of the keys that had a value, and now have another or none. A list counts as one value."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key, value in before.items():
            yield from replaced(value, after.get(key), (*keys, key))
    elif before not in (None, "", [], {}) and before != after:
        yield path_of(keys)
