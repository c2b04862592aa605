"""What the last delivery left in the table, by which the next one sees whether it is still there.

It is kept with the delivery's progress, so the database needs no table of Pagewalk's, and no right to make one.
"""

from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from pydantic import BaseModel

from pagewalk.destinations.base import Context
from pagewalk.destinations.postgres.connection import Database
from pagewalk.destinations.postgres.names import digest, quote, short_digest
from pagewalk.destinations.postgres.table import Table, TableColumn

SAMPLE = 8  # rows that were written last, and as many that were overwritten or deleted
SAMPLE_BYTES = 2000  # of their ids
NOTE = "tables"


class Known(NamedTuple):
    """A column that Pagewalk writes."""

    number: int  # which PostgreSQL gives to no other column of the table
    made_as: int  # the oid of its type, or 0 if the user chose that
    name: str  # a short digest, which alone never makes a column ours


class Memory(BaseModel):
    """Names and rows are held as digests, since a source's state must stay small."""

    identity: str = ""  # as in Table
    server: str = ""
    name: str = ""
    first: int = 0  # the first version that the table was sent
    columns: dict[str, Known] = {}  # by the dataset's column
    left: list[str] = []  # those of them that the dataset no longer has
    empty: bool = True
    written: dict[str, str] = {}  # by id
    writers: list[str] = []  # the transactions that last wrote those rows
    replaced: list[tuple[str, str]] = []  # ids, each with a row that it no longer has

    def homes(self, table: Table) -> dict[str, TableColumn]:
        """By a digest of a dataset's column, the table's that holds it: the one with its mark, or else its number."""
        numbers = {known.number: origin for origin, known in self.columns.items() if self.identity == table.identity}
        columns = sorted(table.columns.values(), key=lambda each: each.number in numbers)
        by_number = {numbers[each.number]: each for each in columns if each.number in numbers and each.origin is None}
        return by_number | {digest(each.origin): each for each in columns if each.origin is not None}

    def matches(self, database: Database, table: Table) -> bool:
        """Not if it was dropped, emptied or restored, or lost a column. Any backup lacks the latest changes."""
        if table.identity != self.identity or (table.empty and not self.empty):
            return False
        homes, current = self.homes(table), self.columns.keys() - self.left
        if any(origin not in homes or homes[origin].number != self.columns[origin].number for origin in current):
            return False
        names = [homes[origin].name for origin in sorted(current)]
        found = row_digests(database, table, names, [*self.written, *dict(self.replaced)]).items()
        return self.written.items() <= found and found.isdisjoint(self.replaced)

    def distrust_numbers(self, table: Table) -> None:
        """A server that went back to a snapshot gives the later numbers again, so a column's name must agree too."""
        names = {each.number: short_digest(each.name) for each in table.columns.values()}
        for origin, known in self.columns.items():
            if names.get(known.number) != known.name:
                self.columns[origin] = known._replace(number=0)

    def was_rewritten(self, database: Database, table: Table) -> bool:
        """Whether others have written all of the sampled rows, as a restore does even to those that it leaves equal."""
        return set(self.writers).isdisjoint(writers(database, table, list(self.written)))


class Notes(BaseModel):
    """A commit may be the last thing that a process does, so what it will leave is noted before it."""

    committed: Memory = Memory()
    pending: Memory | None = None
    transaction: int | None = None  # which was to leave `pending`

    @classmethod
    def recall(cls, context: Context, database: Database, table: Table) -> Memory:
        notes = cls(**context.recall(NOTE) or {})
        outcome = "SELECT txid_status($1::bigint) WHERE $1::bigint < txid_snapshot_xmax(txid_current_snapshot())"
        is_here = notes.pending and notes.pending.identity == table.identity
        if notes.pending and is_here and database.run(outcome, notes.transaction) == [("committed",)]:
            return notes.pending
        return notes.committed

    def remember(self, context: Context) -> None:
        context.remember(NOTE, self.model_dump(mode="json", exclude_defaults=True))


def row_digests(database: Database, table: Table, columns: Iterable[str], ids: list[str]) -> dict[str, str]:
    """Of these columns only: users may write what they like in their own. No setting changes the binary form."""
    row = f"record_send(ROW({', '.join(map(quote, ['_id', *columns]))}))"
    query = f"SELECT _id, encode(sha256({row}), 'hex') FROM {table.rows} WHERE _id = ANY($1::text[])"
    return {row_id: digest(found) for row_id, found in database.run(query, ids)}


def writers(database: Database, table: Table, ids: list[str]) -> list[str]:
    query = f"SELECT DISTINCT xmin::text FROM {table.rows} WHERE _id = ANY($1::text[]) ORDER BY 1"
    return [writer for (writer,) in database.run(query, ids)]


def sample(ids: Iterable[str]) -> list[str]:
    """The first few."""
    first = list(dict.fromkeys(ids))[:SAMPLE]
    sizes = accumulate(len(row_id.encode()) for row_id in first)
    return [row_id for row_id, size in zip(first, sizes, strict=True) if size <= SAMPLE_BYTES]
