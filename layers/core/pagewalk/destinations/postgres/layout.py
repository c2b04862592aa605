"""Which of the table's columns holds each of the dataset's. Adds and widens Pagewalk's own, and alters no other."""

from collections.abc import Callable
from typing import NamedTuple

from psycopg import errors

from pagewalk.destinations.postgres.connection import Database
from pagewalk.destinations.postgres.names import choices, digest, plain, quote
from pagewalk.destinations.postgres.table import Table, TableColumn, comment, mark
from pagewalk.destinations.postgres.values import Type, holders
from pagewalk.errors import CallFailed
from pagewalk.rows.columns import EXACT_IN_DOUBLE, Column

INTEGERS = {"smallint", "integer", "bigint"}


class Target(NamedTuple):
    """A column of the table that is written."""

    name: str
    type: Type
    column: Column | None  # None if it has left the dataset, and is to be emptied


class Layout:
    """`written` has what earlier deliveries wrote: a digest of the table's name, to one of the dataset's."""

    def __init__(self, database: Database, table: Table, written: dict[str, str], warn: Callable[[str], None]) -> None:
        self._database, self._table, self._written, self._warn = database, table, written, warn

    def arrange(self, columns: list[Column]) -> list[Target]:
        typed = [column for column in columns if not column.only_nulls]  # the others' types are not known yet
        placed = self._place(typed)
        new = {name: column for name, column in placed.items() if name not in self._table.columns}
        self._add(new)
        targets = [
            Target(name, Type.of(column) if name in new else self._fit(self._table.columns[name], column), column)
            for name, column in placed.items()
        ]
        left = (each for name, each in self._table.columns.items() if name not in placed)
        return targets + [Target(each.name, each.type, None) for each in left if digest(each.name) in self._written]

    def _place(self, columns: list[Column]) -> dict[str, Column]:
        """By their names in the table. A column stays where it is, whatever others come and go."""
        homes = {owner: name for name in self._table.columns if (owner := self._owner(name))}
        names = {column.name: homes[digest(column.name)] for column in columns if digest(column.name) in homes}
        taken = set(homes.values())
        # Of a.b and a_b, the second has the better claim to a_b.
        for column in sorted(columns, key=lambda column: plain(column.name) != column.name):
            if column.name not in names:
                names[column.name] = name = self._choose(column.name, taken)
                taken.add(name)
        return {names[column.name]: column for column in columns}

    def _owner(self, name: str) -> str | None:
        """A digest of the dataset's column that this one holds. After a table is dropped, its names stay reserved."""
        found = self._table.columns.get(name)
        return digest(found.origin) if found and found.origin is not None else self._written.get(digest(name))

    def _choose(self, wanted: str, taken: set[str]) -> str:
        def is_free(name: str) -> bool:
            if name in taken or self._owner(name) not in (None, digest(wanted)):
                return False
            return name not in self._table.columns or self._is_meant_for_us(name)

        if wanted in self._table.columns and is_free(wanted):
            return wanted
        name = next(filter(is_free, choices(wanted)))
        if name != plain(wanted):
            self._warn(f"The column {wanted!r} is written to {name}, since the name {plain(wanted)} is taken.")
        return name

    def _is_meant_for_us(self, name: str) -> bool:
        """Where the user makes the columns: one that is there from the start, or has no value to overwrite."""
        if self._table.made_for is not None and self._table.alterable:
            return False
        return not self._written or not self._has_row(f"{quote(name)} IS NOT NULL")

    def _add(self, new: dict[str, Column]) -> None:
        if not new:
            return
        table = self._table.name
        additions = ", ".join(f"ADD {quote(name)} {Type.of(column)}" for name, column in new.items())
        self._alter(additions, "The dataset has columns that the table lacks")
        comments = (comment(table, name, mark(column.name, Type.of(column))) for name, column in new.items())
        self._database.run("; ".join(comments))

    def _fit(self, existing: TableColumn, column: Column) -> Type:
        had, wanted, name = existing.type, Type.of(column), quote(existing.name)
        fitting = holders(wanted.element, small=column.inferred and not column.beyond_double)
        ours = existing.is_as_made
        # The user's narrower integer changes no value: it refuses one that is too large.
        holds = had.element in fitting or (not ours and {had.element, wanted.element} <= INTEGERS)
        if holds and had.array >= wanted.array and not existing.generated:
            if ours and had != wanted:
                self._warn(f"The column {name} stays {had}. If you drop it, it is made again as {wanted}.")
            return had
        if not ours:
            raise CallFailed(
                f"The column {name} of {self._table.name} is {'generated' if existing.generated else had}, and the "
                f"dataset's {column.name!r} needs {wanted}. Pagewalk alters only a type that it chose: "
                "change this one's type or name, or the field's."
            )
        wider = self._widen(name, had, fitting, wanted.array)
        text = existing.comment.replace(mark(column.name, had), mark(column.name, wider))
        self._database.run(comment(self._table.name, existing.name, text))
        return wider

    def _widen(self, name: str, had: Type, fitting: list[str], array: bool) -> Type:
        """To a type that also holds what is there, since some of the rows may be another's."""
        beyond = f"{name} NOT BETWEEN {-EXACT_IN_DOUBLE} AND {EXACT_IN_DOUBLE}"
        small = had == Type("bigint", False) and not self._has_row(beyond)
        wider = Type(next(each for each in holders(had.element, small) if each in fitting), had.array or array)
        # Through text, or a real's 4.7 would become 4.699999809265137.
        value = f"{name}::{Type('text', had.array)}"
        if wider.array and not had.array:
            value = f"CASE WHEN {name} IS NOT NULL THEN ARRAY[{value}] END"
        self._alter(f"ALTER {name} TYPE {wider} USING ({value})::{wider}", f"The column {name} must become {wider}")
        return wider

    def _alter(self, change: str, need: str) -> None:
        statement = f"ALTER TABLE {self._table.name} {change}"
        try:
            self._database.run(statement)
        except errors.InsufficientPrivilege:
            raise CallFailed(f"{need}, and the url's user does not own it. Have its owner run: {statement}") from None
        except (errors.FeatureNotSupported, errors.DatatypeMismatch, errors.UndefinedFunction) as error:
            cause = error.diag.message_detail or error.diag.message_primary
            raise CallFailed(
                f"{need}, but something of yours is in the way: {cause}. Drop that, deliver, and make it again."
            ) from None

    def _has_row(self, condition: str) -> bool:
        return bool(self._database.value(f"SELECT EXISTS (SELECT FROM {self._table.name} WHERE {condition})"))
