"""The table as the catalog describes it, and the making of one.

What Pagewalk makes gets a comment. That goes wherever the table goes, and tells other sources whose it is.
"""

import json
from dataclasses import dataclass
from typing import NamedTuple

from psycopg import sql

from pagewalk.destinations.postgres.connection import Database
from pagewalk.destinations.postgres.names import quote
from pagewalk.destinations.postgres.values import Type
from pagewalk.errors import CallFailed

MARK = "Written by Pagewalk from "
KEY = Type("text", array=False)


class TableColumn(NamedTuple):
    name: str
    type: Type
    comment: str
    generated: bool

    @property
    def origin(self) -> str | None:
        """If Pagewalk made it: the dataset's column, or for `_id` the source. Users may write around the mark."""
        _, found, rest = self.comment.partition(MARK + '"')
        try:
            return str(json.JSONDecoder().raw_decode('"' + rest)[0]) if found else None
        except ValueError:
            return None

    @property
    def is_as_made(self) -> bool:
        """Not once the user has given it another type."""
        return self.origin is not None and mark(self.origin, self.type) in self.comment


@dataclass
class Table:
    name: str  # with its schema, quoted
    oid: int
    made_for: str | None  # the source's name, if Pagewalk made it
    columns: dict[str, TableColumn]  # but for `_id`
    empty: bool
    takes_copy: bool  # not under row-level security
    alterable: bool


def open_table(database: Database, schema: str | None, name: str, source: str) -> Table:
    """Locks it against other senders, and makes it if it is missing."""
    if not (schema := schema or database.value("SELECT current_schema()")):
        raise CallFailed("The url's user has no schema on its search_path. Set schema.")
    table = quote(schema, name)
    database.lock(table)
    if not _find(database, schema, name):
        _make_schema(database, schema)
        database.run(f"CREATE TABLE {table} (_id text PRIMARY KEY)")
        database.run(comment(table, "_id", mark(source, KEY)))
    ((oid, kind),) = _find(database, schema, name)
    if kind not in ("r", "p"):
        raise CallFailed(f"{table} is a view or another thing that is no table. Name another table.")
    database.run(f"LOCK TABLE {table} IN ROW EXCLUSIVE MODE")  # so that nobody alters or empties it meanwhile
    columns = _columns(database, oid)
    key = columns.pop("_id", None)
    if not key or key.type != KEY or not _is_keyed(database, oid):
        raise CallFailed(
            f"The table {table} exists, and has no text column _id as its primary key. "
            "Give it one, or name another table."
        )
    ((empty, takes_copy, alterable),) = database.run(
        f"""SELECT NOT EXISTS (SELECT FROM {table}), NOT row_security_active(oid), pg_has_role(relowner, 'USAGE')
        FROM pg_class WHERE oid = $1::oid""",
        oid,
    )
    return Table(table, oid, key.origin, columns, empty, takes_copy, alterable)


def mark(origin: str, made_as: Type) -> str:
    return f"{MARK}{json.dumps(origin)} as {made_as}."


def comment(table: str, column: str, text: str) -> str:
    """A statement. COMMENT takes no parameters."""
    return f"COMMENT ON COLUMN {table}.{quote(column)} IS {sql.quote(text)}"


def _find(database: Database, schema: str, name: str) -> list[tuple[int, str]]:
    return database.run(
        """SELECT c.oid, relkind FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE nspname = $1 AND relname = $2""",
        schema,
        name,
    )


def _make_schema(database: Database, schema: str) -> None:
    """IF NOT EXISTS would need the right to make one, even if it exists."""
    exists = "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)"
    if not database.value(exists, schema):
        database.lock(quote(schema))
        if not database.value(exists, schema):
            database.run(f"CREATE SCHEMA {quote(schema)}")


def _columns(database: Database, oid: int) -> dict[str, TableColumn]:
    found = database.run(
        """SELECT attname, format_type(atttypid, atttypmod), col_description(attrelid, attnum),
            attgenerated != '' OR attidentity = 'a'
        FROM pg_attribute WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum""",
        oid,
    )
    return {name: TableColumn(name, Type.named(kind), text or "", generated) for name, kind, text, generated in found}


def _is_keyed(database: Database, oid: int) -> bool:
    return bool(
        database.run(
            """SELECT 1 FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
            WHERE indrelid = $1::oid AND attname = '_id' AND indnkeyatts = 1
                AND indisunique AND indisvalid AND indpred IS NULL""",
            oid,
        )
    )
