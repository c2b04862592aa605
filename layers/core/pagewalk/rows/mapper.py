"""A page of records to rows with ids. Values are keyed by column name until the last step."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from pagewalk.expressions import dates
from pagewalk.expressions.paths import compile_path, keys_of, read_each, steps_of
from pagewalk.expressions.spelling import read_flag
from pagewalk.manifest.model import Manifest
from pagewalk.paging.seen import Seen
from pagewalk.rows import ids
from pagewalk.rows.columns import Column, Columns
from pagewalk.rows.items import Records, items_at
from pagewalk.rows.results import Cells, Coverage, Entry, KeptRow, Row, RowlessRecord, Tally
from pagewalk.rows.shape import Mapped, Shape
from pagewalk.rows.values import canonical

TIME_SAMPLE = 20


@dataclass(frozen=True)
class Scope:
    """What a walk's rows have in common."""

    prefix: tuple[str, ...] = ()  # starts every id
    item: Any = None
    file: str | None = None
    occurrence: Callable[[int], int] = field(default_factory=lambda: Seen().occurrence)  # numbers identical records
    known: Container[int] = ()  # the digests of the ids on the walk's earlier pages
    newest: float | None = None  # the latest change on those
    again: bool = False  # it is a second look


class Mapper:
    """Not thread-safe: inferred columns grow with each page."""

    def __init__(
        self,
        manifest: Manifest,
        now: Callable[[], float],
        columns: Iterable[Column] = (),
        coverage: Coverage | None = None,
    ) -> None:
        self._manifest, self._now = manifest, now
        self._shape = Shape(manifest, manifest)
        self.coverage = coverage or Coverage()
        declared = [Column.declared(each) for level in self._shape.levels() for each in level.fields]
        if manifest.file:
            declared.append(Column(name="_file", stored="_file"))
        self._taken = {"_id", *(column.name for column in declared)}
        self._inferring = any(level.inferred for level in self._shape.levels())
        known = [column for column in columns if not (column.inferred and _is_excluded(column.name, manifest))]
        self._columns = Columns(declared, known, self._inferring, manifest.flatten.dates)
        self._appends = manifest.appends
        self._shown: set[str] = set()  # the columns for which a dropped value has been shown
        replace, changes = manifest.id_replace, manifest.changes
        self._replace = replace.compiled() if replace else None
        self._changed_at = dates.parser(changes.format, changes.timezone) if changes else None

    @property
    def columns(self) -> list[Column]:
        return list(self._columns.by_name.values())

    @property
    def is_crowded(self) -> bool:
        return self._columns.is_crowded

    def map(self, records: Records, scope: Scope, tally: Tally) -> Iterator[Iterable[Entry]]:
        """A slice of the records at a time, in which no key comes twice. Its rows may be far more than memory holds.

        The tally is filled as they are read. Raises TooLarge for too many columns, or an idReplace that takes too long.
        """
        size, newest_first = self._shape.slice, self._goes_back_in_time(records.values, scope)
        met: set[str] = set()  # the keys of this page's earlier slices, where the first word on an id counts
        for start in range(0, len(records.values), size):
            part = records.part(start, start + size).present()
            if newest_first or self._manifest.deleted:
                yield self._rows_of_feed(part, scope, tally, newest_first, met)
            else:
                yield self._rows(part, scope, tally)
        tally.idless = len(records.values) - len(tally.keys)
        tally.skipped += len(records.values) - tally.usable

    def _goes_back_in_time(self, records: list[Any], scope: Scope) -> bool:
        """Then, of two records with one id, the first is the later event."""
        sample = [*records[:: len(records) // TIME_SAMPLE + 1], *records[-1:]]
        times = [time for time in self._times(sample) if time is not None]
        descends = bool(times) and times == sorted(times, reverse=True) and times[-1] < max(times[0], scope.newest or 0)
        return (descends or self._manifest.is_newest_first) and not self._appends  # which gathers from them all

    def _rows_of_feed(
        self, records: Records, scope: Scope, tally: Tally, newest_first: bool, met: set[str]
    ) -> Iterable[Entry]:
        """Only the last word on an id counts, which may be that it is deleted. The others are still counted."""
        keys, deleted = self._keys(records, [], scope), self._manifest.deleted
        places = [(key, at) for at, key in enumerate(keys) if key]
        last_words = dict(reversed(places) if newest_first else places)
        marked = list(map(deleted.marks, read_each(deleted.path, records.values))) if deleted else [False] * len(keys)
        digests, settled = ids.digests(last_words, has_id=True), scope.known if newest_first or scope.again else ()
        new = sorted(
            at
            for (key, at), digest in zip(last_words.items(), digests, strict=True)
            if key not in met and digest not in settled
        )
        met.update(last_words if newest_first else ())
        live, known_keys, known_times = [at for at in new if not marked[at]], len(tally.keys), len(tally.times)
        if len(live) == len(keys):
            return self._rows(records, scope, tally)
        rows = self._rows(records.only(live), scope, tally) if live else []
        tally.usable += len(places) - len(live)
        tally.deleted += sum(marked)
        tally.duplicates += _duplicates([(key, at) for key, at in places if not marked[at]], records.values)
        tally.keys[known_keys:] = filter(None, keys)
        tally.times[known_times:] = (time for time in self._times(records.values) if time is not None)
        return chain(rows, (RowlessRecord(keys[at] or "", whole=True) for at in new if marked[at]))

    def _rows(self, records: Records, scope: Scope, tally: Tally) -> Iterable[Entry]:
        mapped = self._shape.values(records, scope.item, self._taken, self._columns)
        values = mapped.rows
        if scope.file is not None:
            for row in values:
                row["_file"] = scope.file
        keys = self._keys(records, values, scope)
        self._note(self._shape, records, mapped, keys, tally)
        tally.keys += filter(None, keys)
        usable = self._usable(keys, values, tally)
        tally.usable += len(usable)
        self._note_times((records.values[at] for _, at in usable), tally)
        if not (self._shape.id or tally.likeness) and self._manifest.paging.is_paged:
            pairs = zip(records.values[: ids.LIKENESS_ROWS], values, strict=False)
            tally.likeness = ids.likeness(
                [dict(enumerate(cells)) if type(cells) is list else row for cells, row in pairs]
            )

        latest = dict(usable)
        if len(latest) < len(usable):
            tally.duplicates += _duplicates(usable, records.values if self._shape.inner else values)
        skipped = []
        if len(usable) < len(keys):
            skipped = [RowlessRecord(key, whole=False) for key in dict.fromkeys(keys) if key and key not in latest]
        if not self._shape.inner:
            return [*self._stored([Row(key, key, values[at]) for key, at in latest.items()], tally), *skipped]

        def expanded() -> Iterator[Entry]:
            for key, at in latest.items():
                yield from self._expanded(key, records.values[at], values[at], scope, tally)
            yield from skipped

        return expanded()

    def _keys(self, records: Records, values: list[Cells], scope: Scope) -> list[str | None]:
        parts: list[list[str | None]]
        if self._shape.id:
            parts = [ids.id_parts(self._shape.read(path, records, scope.item)) for path in self._shape.id]
            parts = [ids.replace_each(part, *self._replace, self._now) for part in parts] if self._replace else parts
        else:
            parts = [[f"{content:016x}-{scope.occurrence(content)}" for content in map(ids.content_hash, values)]]
        if len(parts) == 1 and not scope.prefix and not self._shape.inner:
            return parts[0]
        return [ids.join((*scope.prefix, *own)) if all(own) else None for own in zip(*parts, strict=True)]

    def _usable(self, keys: list[str | None], values: list[Cells], tally: Tally) -> list[tuple[str, int]]:
        """The key and position of each record that has its id and mandatory fields."""
        gaps = [(name, at) for name in self._shape.mandatory for at, row in enumerate(values) if row[name] is None]
        tally.lacking.update(name for name, _ in gaps)
        lacking = {at for _, at in gaps}
        return [(key, at) for at, key in enumerate(keys) if key and at not in lacking]

    def _note(self, shape: Shape, records: Records, mapped: Mapped, keys: Sequence[str | None], tally: Tally) -> None:
        shape.note(self.coverage, records.values, mapped.rows)
        tally.warn(*mapped.warnings, about="flatten")
        for name, at, value in mapped.misfits:
            tally.dropped[name] += 1
            if name not in self._shown:
                self._shown.add(name)
                said = _dropped(self._columns.by_name.get(name), name, keys[at], value)
                tally.warn(said, about=self._manifest.misfit_key(name) or "fields")

    def _times(self, records: Iterable[Any]) -> list[float | None]:
        """Of their last changes."""
        if not (self._changed_at and (path := self._manifest.changes and self._manifest.changes.path)):
            return []
        moments = map(self._changed_at, read_each(path, list(records)))
        return [moment.timestamp() if moment else None for moment in moments]

    def _note_times(self, records: Iterable[Any], tally: Tally) -> None:
        changes, times = self._manifest.changes, self._times(records)
        tally.times += (readable := [time for time in times if time is not None])
        if changes and len(readable) < len(times) and not (readable and changes.initial == "omit"):
            said = f"Some records have no readable time at {changes.path!r}; check it and changes.format."
            tally.warn(said, about="changes.path")

    def _expanded(self, key: str, record: Any, values: Cells, scope: Scope, tally: Tally) -> Iterator[Entry]:
        """One row at a time, since each repeats its parent's values."""
        cut_short = set(self._cut_lists(self._shape, record))
        for path in cut_short:
            tally.cut_short = True
            tally.warn(f"The API cut the list {path!r} short in some records; ask it for more items.", about="expand")
        row_id, whole = None, not (cut_short or self._appends)
        for row_id, cells in self._descend(self._shape, key, record, values, scope, tally):
            if cells is None:
                yield KeptRow(key, row_id, whole)
            else:
                yield from self._stored([Row(key, row_id, cells, whole)], tally)
        if row_id is None:
            yield RowlessRecord(key, whole)

    def _descend(
        self, shape: Shape, row_id: str, node: Any, row: Cells | None, scope: Scope, tally: Tally
    ) -> Iterator[tuple[str, Cells | None]]:
        if not shape.inner:
            yield row_id, row
            return
        expand, inner = shape.inner
        items = items_at(self._manifest, expand.path, node).present()
        keeps_empty = expand.keep_empty and not self._appends  # such a row would never go again
        if not items.values and keeps_empty and not _is_cut(expand.has_more_path, node):
            yield row_id, row
        places = [(f"{row_id}:{item_id}", at) for at, item_id in enumerate(_item_ids(inner, items, scope))]
        latest = list(dict(places).items())
        tally.items += len(places)
        if len(latest) < len(places):
            tally.duplicate_items += _duplicates(places, items.values)
        taken = self._taken.union(row or ())
        for start in range(0, len(latest), inner.slice):
            item_ids, positions = zip(*latest[start : start + inner.slice], strict=True)
            part = items.only(positions)
            mapped = inner.values(part, scope.item, taken, self._columns)
            self._note(inner, part, mapped, item_ids, tally)
            for item_id, item, own in zip(item_ids, part.values, mapped.rows, strict=True):
                lacking = any(own[name] is None for name in inner.mandatory)
                tally.skipped += lacking
                merged = None if lacking or row is None else row | own
                yield from self._descend(inner, item_id, item, merged, scope, tally)

    def _cut_lists(self, shape: Shape, node: Any) -> Iterator[str]:
        """The paths of the lists, at any depth, that the API says it cut short."""
        if not shape.inner:
            return
        expand, inner = shape.inner
        if _is_cut(expand.has_more_path, node):
            yield expand.path
        for item in items_at(self._manifest, expand.path, node).values if inner.inner else ():
            yield from self._cut_lists(inner, item)

    def _stored(self, rows: list[Row], tally: Tally) -> list[Row]:
        """Gives the values their stored names. Inferred ones lose their nulls, to compare equal."""
        stored = self._columns.stored
        if self._inferring:
            tally.warn(*self._columns.infer(row.cells for row in rows), about="fields")
            for row in rows:
                if self._columns.has_renamed or None in row.cells.values():
                    row.cells = {stored[name]: value for name, value in row.cells.items() if value is not None}
        elif self._columns.has_renamed:
            for row in rows:
                row.cells = {stored[name]: value for name, value in row.cells.items()}
        return rows


def _is_excluded(column: str, manifest: Manifest) -> bool:
    """Its column goes too, so that a value leaves even the rows that are not fetched again."""
    for path in manifest.exclude:
        steps, name = steps_of(path), ".".join(keys_of(path))
        names_a_member = steps[-1].key and all(step.position is None and step.kind != "values" for step in steps)
        if names_a_member and f"{column}.".startswith(f"{'_id_' if name == '_id' else name}."):
            return True
    return False


def _is_cut(flag_path: str | None, node: Any) -> bool:
    return bool(flag_path and read_flag(compile_path(flag_path)(node)))


def _duplicates(places: list[tuple[str, int]], contents: list[Any]) -> int:
    """How many different contents are lost when each id keeps one. A mere repeat loses nothing."""
    counts = Counter(key for key, _ in places)
    shared = {(key, canonical(contents[at])) for key, at in places if counts[key] > 1}
    return len(shared) - sum(count > 1 for count in counts.values())


def _dropped(column: Column | None, name: str, key: str | None, value: Any) -> str:
    """The value comes last and uncut, so that a secret in it is masked before the warning is shortened."""
    kind = column.type if column and not column.inferred else "a number"
    hint = ", which holds about 7 digits (use DOUBLE for more)" if kind == "FLOAT" else ""
    whose = f"The record {key!r}" if key else "A record with no id"
    shown = repr(value) if type(value) is float else canonical(value).decode()
    return f"Values of {name!r} were dropped: they do not fit {kind}{hint}. {whose} has {shown}"


def _item_ids(shape: Shape, items: Records, scope: Scope) -> list[str]:
    if not shape.id:
        return list(map(str, range(len(items.values))))
    parts = [ids.id_parts(shape.read(path, items, scope.item)) for path in shape.id]
    # No escaped id holds "%#", so the position of an item that lacks its id cannot be another item's id.
    return [ids.join(own) if all(own) else f"%#{at}" for at, own in enumerate(zip(*parts, strict=True))]
