"""The table as the catalog describes it, and the making of one.

What Pagewalk makes gets a comment. That goes wherever the table goes, and tells other sources whose it is.
"""

import json
import re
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
    declared: str  # its type, as the catalog spells it
    comment: str
    generated: bool
    number: int = 0
    type_oid: int = 0

    @property
    def type(self) -> Type:
        return Type.named(self.declared)

    @property
    def limit(self) -> int | None:
        """The length of a varchar."""
        return int(found[1]) if (found := re.match(r"character varying\((\d+)\)", self.declared)) else None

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
        return self.origin is not None and mark(self.origin, self.declared) in self.comment


@dataclass
class Table:
    name: str  # with its schema, quoted
    rows: str  # as a statement names it, so as not to reach the tables that inherit from it
    oid: int
    identity: str  # the same under any address or name
    id_limit: int | None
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
    columns = read_columns(database, oid)
    key = columns.pop("_id", None)
    if not key or key.type != KEY or not _is_keyed(database, oid):
        raise CallFailed(
            f"The table {table} exists, and has no text column _id as its primary key. "
            "Give it one, or name another table."
        )
    rows = table if kind == "p" else f"ONLY {table}"
    ((empty, takes_copy, alterable),) = database.run(
        f"""SELECT NOT EXISTS (SELECT FROM {rows}), NOT row_security_active(oid), pg_has_role(relowner, 'USAGE')
        FROM pg_class WHERE oid = $1::oid""",
        oid,
    )
    identity = f"{_identity(database)}/{oid}"
    return Table(table, rows, oid, identity, key.limit, key.origin, columns, empty, takes_copy, alterable)


def mark(origin: str, made_as: Type | str | None = None) -> str:
    """With no type, it hands over a column whose type is the user's."""
    return f"{MARK}{json.dumps(origin)}{f' as {made_as}' if made_as else ''}."


def comment(table: str, column: str, text: str) -> str:
    """A statement. COMMENT takes no parameters."""
    return f"COMMENT ON COLUMN {table}.{quote(column)} IS {sql.quote(text)}"


def _identity(database: Database) -> str:
    """Of the database. Its address must do where the user may not ask which cluster it is in."""
    ((oid, may_ask),) = database.run(
        """SELECT oid, has_function_privilege('pg_control_system()', 'EXECUTE')
        FROM pg_database WHERE datname = current_database()"""
    )
    cluster = database.value("SELECT system_identifier FROM pg_control_system()") if may_ask else database.origin
    return f"{cluster}/{oid}"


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


def read_columns(database: Database, oid: int) -> dict[str, TableColumn]:
    found = database.run(
        """SELECT attname, format_type(atttypid, atttypmod), coalesce(col_description(attrelid, attnum), ''),
            attgenerated != '' OR attidentity = 'a', attnum, atttypid
        FROM pg_attribute WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum""",
        oid,
    )
    return {each[0]: TableColumn(*each) for each in found}


def _is_keyed(database: Database, oid: int) -> bool:
    return bool(
        database.run(
            """SELECT 1 FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
            WHERE indrelid = $1::oid AND attname = '_id' AND indnkeyatts = 1
                AND indisunique AND indisvalid AND indpred IS NULL""",
            oid,
        )
    )
