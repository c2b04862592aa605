"""Which of the table's columns holds each of the dataset's. Adds and widens Pagewalk's own, and alters no other."""

from collections.abc import Callable
from itertools import accumulate, chain
from typing import NamedTuple

from psycopg import errors

from pagewalk.destinations.base import MAX_STATEMENTS, NeedsStatement
from pagewalk.destinations.postgres.connection import Database
from pagewalk.destinations.postgres.memory import Known, Memory
from pagewalk.destinations.postgres.names import choices, digest, plain, quote, short_digest
from pagewalk.destinations.postgres.table import Table, TableColumn, comment, mark, read_columns
from pagewalk.destinations.postgres.values import Type, holders
from pagewalk.errors import CallFailed
from pagewalk.rows.columns import EXACT_IN_DOUBLE, Column

INTEGERS = {"smallint", "integer", "bigint"}


class Target(NamedTuple):
    """A column of the table that is written."""

    name: str
    type: Type
    limit: int | None
    origin: str  # a digest of the dataset's column
    column: Column | None  # None if it has left the dataset, and is kept empty
    known: Known


class Layout:
    def __init__(self, database: Database, table: Table, memory: Memory, warn: Callable[[str], None]) -> None:
        self._database, self._table, self._memory, self._warn = database, table, memory, warn
        self._homes = memory.homes(table)
        self._is_remembered = memory.identity == table.identity

    def arrange(self, columns: list[Column]) -> list[Target]:
        # The types of those with only nulls are not known yet.
        typed = {digest(column.name): column for column in columns if not column.only_nulls}
        names = self._place(typed)
        left = self._memory.columns.keys() - typed.keys()
        names |= {key: home.name for key, home in self._homes.items() if key in left}
        before = self._table.columns
        made = {key for key, name in names.items() if name not in before or self._is_as_made(key, before[name])}
        self._add({names[key]: column for key, column in typed.items() if names[key] not in before})
        for key, column in typed.items():
            if names[key] in before:
                self._fit(before[names[key]], column, key in made)
        after, targets = read_columns(self._database, self._table.oid), []
        for key, name in names.items():
            now = after[name]
            known = Known(now.number, now.type_oid if key in made else 0, short_digest(name))
            targets.append(Target(name, now.type, now.limit, key, typed.get(key), known))
        wider = [each for each in targets if each.origin in made and each.column and each.type != Type.of(each.column)]
        if wider:
            listed = ", ".join(f"{each.name} stays {each.type}" for each in wider)
            self._warn(f"A column never narrows, and these are wider than the dataset's: {listed}.")
        return targets

    def _is_as_made(self, key: str, column: TableColumn) -> bool:
        known = self._memory.columns.get(key) if self._is_remembered else None
        is_known = known and (known.number, known.made_as) == (column.number, column.type_oid)
        return bool(is_known) or column.is_as_made

    def _place(self, columns: dict[str, Column]) -> dict[str, str]:
        """Their names in the table. A column stays where it is, whatever others come and go."""
        names = {key: self._homes[key].name for key in columns if key in self._homes}
        taken = {each.name for each in self._homes.values()}
        taken |= {name for name, each in self._table.columns.items() if each.origin is not None}
        reserved = {known.name: key for key, known in self._memory.columns.items() if key not in self._homes}
        moved, doubtful = [], {}
        # Of a.b and a_b, the second has the better claim to a_b.
        for key, column in sorted(columns.items(), key=lambda pair: plain(pair[1].name) != pair[1].name):
            if key in names:
                continue
            for name in chain([column.name] if column.name in self._table.columns else [], choices(column.name)):
                if name in taken or reserved.get(short_digest(name), key) != key:
                    continue
                if name not in self._table.columns or self._is_on_offer(name):
                    break
                if not self._is_remembered:
                    doubtful[name] = column
                    break
            names[key] = name
            taken.add(name)
            if name not in (column.name, plain(column.name)):
                moved.append(f"{column.name!r} is written to {name}")
        self._ask_for(doubtful)
        if moved:
            self._warn(f"Since its name is taken, the column {', and '.join(moved)}.")
        return {key: names[key] for key in columns}

    def _is_on_offer(self, name: str) -> bool:
        """A column of the user's with no value to overwrite, unless Pagewalk is making this table's columns."""
        if self._is_remembered and self._table.made_for is not None and self._table.alterable:
            return False
        return self._table.empty or not self._has_row(f"{quote(name)} IS NOT NULL")

    def _ask_for(self, doubtful: dict[str, Column]) -> None:
        """Each may be the user's, or be one of ours whose comment was replaced."""
        if not doubtful:
            return
        table, columns = self._table.name, self._table.columns
        texts = {name: f"{columns[name].comment} {mark(column.name)}".lstrip() for name, column in doubtful.items()}
        raise NeedsStatement(
            f"The table {table} has values under the names of the dataset's columns, and Pagewalk does not know "
            "whose they are. Rename each column below that is yours. The others must be handed over. "
            + _have_run([comment(table, name, text) for name, text in texts.items()])
        )

    def _add(self, new: dict[str, Column]) -> None:
        if not new:
            return
        table = self._table.name
        additions = [f"ADD {quote(name)} {Type.of(column)}" for name, column in new.items()]
        self._alter(additions, "The dataset has columns that the table lacks")
        comments = (comment(table, name, mark(column.name, Type.of(column))) for name, column in new.items())
        self._database.run("; ".join(comments))

    def _fit(self, existing: TableColumn, column: Column, ours: bool) -> None:
        had, wanted, name = existing.type, Type.of(column), quote(existing.name)
        fitting = holders(wanted.element, small=column.inferred and not column.beyond_double)
        # The user's narrower integer changes no value: it refuses one that is too large.
        holds = had.element in fitting or (not ours and {had.element, wanted.element} <= INTEGERS)
        if holds and had.array >= wanted.array and not existing.generated:
            return
        if not ours:
            raise CallFailed(
                f"The column {name} of {self._table.name} is {'generated' if existing.generated else had}, and the "
                f"dataset's {column.name!r} needs {wanted}. Pagewalk alters only a type that it chose: "
                "change this one's type or name, or the field's."
            )
        wider = self._widen(name, had, fitting, wanted.array)
        text = existing.comment.replace(mark(column.name, had), mark(column.name, wider))
        self._database.run(comment(self._table.name, existing.name, text))

    def _widen(self, name: str, had: Type, fitting: list[str], array: bool) -> Type:
        """To a type that also holds what is there, since some of the rows may be another's."""
        beyond = f"{name} NOT BETWEEN {-EXACT_IN_DOUBLE} AND {EXACT_IN_DOUBLE}"
        small = had == Type("bigint", False) and not self._has_row(beyond)
        wider = Type(next(each for each in holders(had.element, small) if each in fitting), had.array or array)
        # Through text, or a real's 4.7 would become 4.699999809265137.
        value = f"{name}::{Type('text', had.array)}"
        if wider.array and not had.array:
            value = f"CASE WHEN {name} IS NOT NULL THEN ARRAY[{value}] END"
        self._alter([f"ALTER {name} TYPE {wider} USING ({value})::{wider}"], f"The column {name} must become {wider}")
        return wider

    def _alter(self, changes: list[str], need: str) -> None:
        start = f"ALTER TABLE {self._table.name} "
        try:
            self._database.run(start + ", ".join(changes))
        except errors.InsufficientPrivilege:
            advice = _have_run([start + changes[0], *changes[1:]], ", ")
            raise NeedsStatement(f"{need}, and the url's user does not own it. {advice}") from None
        except (errors.FeatureNotSupported, errors.DatatypeMismatch, errors.UndefinedFunction) as error:
            cause = error.diag.message_detail or error.diag.message_primary
            raise CallFailed(
                f"{need}, but something of yours is in the way: {cause}. Drop that, deliver, and make it again."
            ) from None

    def _has_row(self, condition: str) -> bool:
        return bool(self._database.value(f"SELECT EXISTS (SELECT FROM {self._table.name} WHERE {condition})"))


def _have_run(parts: list[str], joiner: str = "; ") -> str:
    """As many whole parts as an error has room for."""
    sizes = accumulate(len(part + joiner) for part in parts)
    shown = [part for part, size in zip(parts, sizes, strict=True) if size <= MAX_STATEMENTS] or parts[:1]
    rest = f"The next attempt names {len(parts) - len(shown)} more. " if len(shown) < len(parts) else ""
    return f"{rest}Have its owner run: {joiner.join(shown)};"
