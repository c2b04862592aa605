"""What the last delivery left in the table, by which the next one sees whether it is still there.

It is kept with the delivery's progress, so the database needs no table of Pagewalk's, and no right to make one.
"""

from collections.abc import Iterable
from itertools import accumulate

from pydantic import BaseModel

from pagewalk.destinations.postgres.connection import Database
from pagewalk.destinations.postgres.names import digest, quote
from pagewalk.destinations.postgres.table import Table

SAMPLE = 8  # rows that were written last, and as many that were deleted
SAMPLE_BYTES = 2000  # of their ids


class Memory(BaseModel):
    """Names and rows are held as digests, since a source's state must stay small."""

    table: str
    oid: int = 0
    columns: dict[str, str] = {}  # the table's, to the dataset's
    empty: bool = True
    written: dict[str, str] = {}  # by id
    deleted: dict[str, str] = {}
    undeleted: bool = False  # the table would not give up a row that left the dataset

    def matches(self, database: Database, table: Table) -> bool:
        """Not if it was dropped, emptied or restored, or lost a column. Any backup lacks the latest changes."""
        if table.oid != self.oid or (table.empty and not self.empty):
            return False
        if not self.columns.keys() <= set(map(digest, table.columns)):
            return False
        names = [name for name in table.columns if digest(name) in self.columns]
        found = row_digests(database, table, names, [*self.written, *self.deleted]).items()
        return self.written.items() <= found and found.isdisjoint(self.deleted.items())


def row_digests(database: Database, table: Table, columns: Iterable[str], ids: list[str]) -> dict[str, str]:
    """Of these columns only: users may write what they like in their own."""
    row = ", ".join(map(quote, sorted(columns)))
    found = database.run(f"SELECT _id, ROW({row})::text FROM {table.name} WHERE _id = ANY($1::text[])", ids)
    return {row_id: digest(text) for row_id, text in found}


def sample(ids: Iterable[str]) -> list[str]:
    """The first few."""
    first = list(dict.fromkeys(ids))[:SAMPLE]
    sizes = accumulate(len(row_id.encode()) for row_id in first)
    return [row_id for row_id, size in zip(first, sizes, strict=True) if size <= SAMPLE_BYTES]
