"""The statements that change rows: COPY for new ones, UPDATE for those that differ, and DELETE by id.

A policy, a rule or a trigger can make a statement pass over a row without an error, so each one's rows are counted.
"""

from secrets import token_hex

import orjson

from pagewalk.destinations.base import Refusal
from pagewalk.destinations.postgres.connection import Database, RowFault
from pagewalk.destinations.postgres.layout import Target
from pagewalk.destinations.postgres.names import quote
from pagewalk.destinations.postgres.table import Table

Row = tuple[str | None, ...]  # the id, and a value for each target
INSERT, UPDATE, DELETE = "INSERT", "UPDATE", "DELETE"
# What stops a write that the table is open to: a value that is taken, or a row that another refers to.
KEY_FAULTS = {INSERT: ("23505", "23P01"), UPDATE: (), DELETE: ("23503", "23001")}


class Rows:
    def __init__(self, database: Database, table: Table, targets: list[Target]) -> None:
        self._database, self._table, self._targets = database, table, targets
        self._names = [quote(target.name) for target in targets]
        self.into = f"{table.name} ({', '.join(['_id', *self._names])})"

    def present(self, ids: list[str]) -> set[str]:
        query = f"SELECT _id FROM {self._table.rows} WHERE _id = ANY($1::text[])"
        return {key for (key,) in self._database.run(query, ids)} if ids else set()

    def differing(self, rows: list[Row]) -> list[Row]:
        """A row that is already right is left alone, so a resync fires no trigger and bloats nothing."""
        if not (rows and self._targets):
            return []
        held, sent = self._of("held"), self._of("sent")
        query = f"""SELECT held._id FROM {self._table.rows} AS held JOIN ({self._select()}) AS sent USING (_id)
            WHERE ROW({held})::text != ROW({sent})::text COLLATE "C" """
        ids = {key for (key,) in self._database.run(query, orjson.dumps(rows).decode())}
        return [row for row in rows if row[0] in ids]

    def insert(self, rows: list[Row]) -> None:
        """ON CONFLICT would use up a user's sequence for every row."""
        if self._table.takes_copy:
            done = self._database.copy(f"COPY {self.into} FROM STDIN", rows)
        else:
            done = self._database.count(f"INSERT INTO {self.into} {self._select()}", orjson.dumps(rows).decode())
        expect(INSERT, len(rows), done)

    def update(self, rows: list[Row]) -> None:
        statement = f"{self._set('sent')} FROM ({self._select()}) AS sent WHERE held._id = sent._id"
        expect(UPDATE, len(rows), self._database.count(statement, orjson.dumps(rows).decode()))

    def delete(self, ids: list[str]) -> None:
        self._database.run(f"DELETE FROM {self._table.rows} WHERE _id = ANY($1::text[])", ids)
        expect(DELETE, len(ids), len(ids) - len(self.present(ids)))  # a cascade can take some before their turn

    def would_take(self, kind: str, row_id: str) -> bool:
        """Makes a real write of that kind from a row that the table has, and undoes it."""
        row = f"FROM {self._table.rows} AS held WHERE _id = $1"
        values = ", ".join([f"'{token_hex(4)}'", *self._names])
        statement = {
            INSERT: f"INSERT INTO {self.into} SELECT {values} {row}",
            UPDATE: f"{self._set('held')} WHERE _id = $1",
            DELETE: f"DELETE {row}",
        }[kind]
        try:
            with self._database.savepoint(undo=True), self._database.step():
                return bool(self._database.count(statement, row_id))
        except RowFault as fault:
            return fault.code in KEY_FAULTS[kind]

    def _set(self, side: str) -> str:
        return f"UPDATE {self._table.rows} AS held SET ({', '.join(self._names)}) = ROW({self._of(side)})"

    def _of(self, side: str) -> str:
        return ", ".join(f"{side}.{name}" for name in self._names)

    def _select(self) -> str:
        """The rows in $1, which is JSON."""
        cells = (f"(cells ->> {at})::{each.type} AS {quote(each.name)}" for at, each in enumerate(self._targets, 1))
        return f"SELECT {', '.join(['cells ->> 0 AS _id', *cells])} FROM jsonb_array_elements($1::jsonb) AS cells"


def expect(kind: str, rows: int, done: int) -> None:
    if done < rows:
        raise Refusal(f"PostgreSQL passed over the {kind}. Check the table's row-level security, rules and triggers.")
