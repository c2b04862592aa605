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
UNSET: tuple[Any, ...] = (None, "", [], {})


def merge(base: BaseSource, drafted: Json, is_explored: bool) -> Json:
    own = {key: value for key, value in base.manifest.items() if value is not None}
    chosen = {
        key: {name: value for name, value in base.part(key).items() if name in USERS_OWN[key]} for key in USERS_OWN
    }
    if is_explored and own.get("description") == STOPGAP:  # an earlier draft wrote these two
        del own["description"]
        chosen["paging"].pop("resultCap", None)
    if base.stored:  # it would change the types of columns that are already published
        drafted = {key: value for key, value in drafted.items() if key != "flatten"}
    gone = ("file", *OF_THE_REPLY) if is_explored else ("file",)
    merged = {key: value for key, value in own.items() if key in drafted or key not in gone} | drafted
    merged |= {key: merged.get(key, {}) | members for key, members in chosen.items() if members}
    titles = {"name": own.get("name") or base.name, "description": own.get("description")}
    rows = {key: own[key] for key in ("id", "fields") if key in own and _is_same_list(base, drafted)}
    return merged | rows | {key: value for key, value in titles.items() if value}


def _is_same_list(base: BaseSource, drafted: Json) -> bool:
    """Then the records are as before, and the user's own id and fields still fit them."""

    def place(manifest: Json, url: Any) -> list[Any]:
        paths = (manifest.get(key) or "$" for key in ("records", "record", "columnsPath"))
        return [str(url).partition("?")[0], *paths]

    return place(base.manifest, base.part("request").get("url")) == place(drafted, drafted["request"]["url"])


def notes_on(merged: Json) -> Iterator[str]:
    """What is kept, and cannot work with what was drafted."""
    try:
        read_manifest(merged)
    except Refused as refusal:
        yield from (f"This is kept, and must be mended before a save. {problem}." for problem in refusal.problems)
    with suppress(ValueError):
        manifest = Manifest.model_validate(merged)
        if not manifest.windows or manifest.uses("window.start"):  # or else it has no calendar to check
            yield from checks.warnings(manifest)


def replaced(before: Any, after: Any, added_too: bool, keys: tuple[str, ...] = ()) -> Iterator[str]:
    """The paths of the keys that had a value, and now have another or none. A list counts as one value.

    To a source that has rows, a key that is added matters as much: an `id` replaces every row.
    """
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from replaced(before.get(key), after.get(key), added_too, (*keys, key))
    elif before != after and (before not in UNSET or (added_too and after not in UNSET)):
        yield path_of(keys)
