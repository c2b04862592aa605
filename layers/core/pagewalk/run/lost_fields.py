"""Stops a run that would blank a field or empty an expanded list only because the manifest no longer finds it."""

from pagewalk.dataset.comparison import Changes
from pagewalk.dataset.merge import Merge
from pagewalk.errors import FieldLost
from pagewalk.manifest.model import Expand, Manifest
from pagewalk.run.active import ActiveRun
from pagewalk.run.removals import MASS_REMOVAL

WAY_OUT = "Nothing was published. Mend the manifest, or force a run to publish it as it is (--force)."


def check(run: ActiveRun, merge: Merge, changes: Changes) -> None:
    """Raises FieldLost. With no id an edit is a removal and an addition, so missing rows count if others were added."""
    manifest, coverage, counts = run.manifest, run.mapper.coverage, merge.counts
    level: Manifest | Expand | None = manifest
    depth = 0
    while level and depth in coverage.keys:
        have = f"The {'items' if depth else 'records'} have the keys: {', '.join(coverage.keys[depth])}."
        unfound = {field.name: field for field in level.fields or () if field.name not in coverage.fields}
        for name, rows in merge.overwritten(unfound, with_missing=not manifest.id).items():
            rows = rows if manifest.id else min(rows, counts["added"])
            field, misfits = unfound[name], name in run.report.dropped
            found = f"a value at {field.path!r}" + (f" that fits {field.type}" if misfits else "")
            why = f"their {name!r}: nothing fetched has {found}. {have}"
            if rows > MASS_REMOVAL and (misfits or not manifest.keep_others):
                setting = f"{manifest.field_key(name)}.{'type' if misfits else 'path'}"
                raise FieldLost(f"{rows} rows would lose {why} {WAY_OUT}").about(setting)
            if rows > 1:  # a lone value that is gone shows no pattern
                run.report.warn([f"{rows} rows lost {why}"])
        if level.expand and depth not in coverage.lists:
            replaced = counts["removed"] + counts["held"] if counts["added"] else 0
            rows = changes.unlisted(run.state.number) if manifest.id else replaced
            if rows > MASS_REMOVAL:
                said = f"{rows} expanded rows would be removed: nothing fetched has the list {level.expand.path!r}."
                raise FieldLost(f"{said} {have} {WAY_OUT}").about("expand." * (depth + 1) + "path")
        level, depth = level.expand, depth + 1
