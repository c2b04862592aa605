"""Writes a version: COPY for new rows, UPDATE for those that differ, and DELETE by id. It needs no temporary table."""

from collections.abc import Iterator
from contextlib import contextmanager

import orjson

from pagewalk.dataset import read
from pagewalk.dataset.versions import Version
from pagewalk.destinations.base import AtomicSink, Change, Context, Refusal, is_removal
from pagewalk.destinations.postgres import Postgres, connection, values
from pagewalk.destinations.postgres.layout import Layout, Target
from pagewalk.destinations.postgres.memory import SAMPLE, Memory, row_digests, sample
from pagewalk.destinations.postgres.names import digest, quote
from pagewalk.destinations.postgres.table import open_table
from pagewalk.errors import CallFailed

MAX_REJECTED = 1000  # each takes several statements to find, while the transaction is open
Row = tuple[str | None, ...]  # the id, and a value for each target


class PostgresSink(AtomicSink):
    batch_size = 5000

    def __init__(self, context: Context, settings: Postgres) -> None:
        self._context, self._settings = context, settings

    @contextmanager
    def transaction(self) -> Iterator[bool]:
        with connection.transaction(self._context, self._settings) as self._database:
            with self._database.step():
                intact = self._open()
            yield intact
        self._context.remember("table", self._memory.model_dump())

    def _open(self) -> bool:
        context, source = self._context, self._context.source.name
        schema, named = self._settings.schema_and_table
        self._table = table = open_table(self._database, schema, self._settings.table_for(context.source), source)
        kept = context.recall("table")
        is_known = bool(kept and kept["table"] == table.name)
        if not (named or is_known) and table.made_for not in (None, source):
            raise CallFailed(
                f"The table {table.name} was made for the source {table.made_for!r}. "
                "Set table: to that name to share it, or else to another."
            )
        self._memory = memory = Memory(**kept) if is_known else Memory(table=table.name)
        self._written: list[str] = []
        self._deleted: dict[str, str] = {}
        self._rejected: set[str] = set()
        if not (is_known and memory.oid):
            return not context.delivery.position
        if not memory.matches(self._database, table):
            context.warn(f"The table {table.name} was not as Pagewalk left it, so every row was sent again.")
        elif not (memory.undeleted and context.delivery.full):
            return True
        memory.undeleted = False
        return False

    def begin(self, version: Version) -> None:
        with self._database.step(long=True):
            layout = Layout(self._database, self._table, self._memory.columns, self._context.warn)
            self._targets = layout.arrange(version.columns)
        self._own = {target.name: target.column.name for target in self._targets if target.column}
        self._into = f"{self._table.name} ({', '.join(['_id', *(quote(target.name) for target in self._targets)])})"

    def load(self, version: Version) -> bool:
        """Into an empty table, rows go as they are. If one needs care, such as for a NUL, `send` is to take them."""
        as_they_are = all(target.column and target.type == values.Type.of(target.column) for target in self._targets)
        if not (self._table.empty and self._table.takes_copy and as_they_are):
            return False
        try:
            with self._database.savepoint():
                self._database.copy_bytes(f"COPY {self._into} FROM STDIN (FORMAT csv)", self._lines(version))
        except Refusal:
            self._written = []
            return False
        return True

    def send(self, changes: list[Change]) -> dict[str, str]:
        gone = [values.key(change["_id"]) for change in changes if is_removal(change)]
        rows = self._rows([change for change in changes if not is_removal(change)])
        try:
            with self._database.savepoint(), self._database.step():
                self._delete(gone)
                self._written += self._write(rows)[: SAMPLE - len(self._written)]
        except Refusal as refusal:
            self._note_refusal(changes, refusal)
            raise
        return {}

    def finish(self) -> None:
        database, table, memory = self._database, self._table, self._memory
        with database.step(long=True):
            database.run("SET CONSTRAINTS ALL IMMEDIATE")
            deleted = self._deleted | {key: row for key, row in memory.deleted.items() if key not in self._deleted}
            written = sample([*self._written, *memory.written])
            found = row_digests(database, table, self._own, [*written, *deleted])
            memory.empty = not database.value(f"SELECT EXISTS (SELECT FROM {table.name})")
        columns = {digest(name): digest(origin) for name, origin in self._own.items()}
        # The commit may be the last thing that this process does, and its new columns must not pass for the user's.
        kept = self._context.recall("table") if memory.oid else Memory(table=table.name).model_dump()
        self._context.remember("table", kept | {"columns": memory.columns | columns})
        memory.oid, memory.columns = table.oid, columns
        memory.written = {key: found[key] for key in written if key in found}
        memory.deleted = {key: deleted[key] for key in sample(key for key in deleted if key not in found)}

    def _note_refusal(self, changes: list[Change], refusal: Refusal) -> None:
        if len(changes) == 1:
            self._rejected.add(changes[0]["_id"])
            self._memory.undeleted |= is_removal(changes[0])
        if len(self._rejected) > MAX_REJECTED:
            raise CallFailed(f"The table refuses more than {MAX_REJECTED:,} rows, so none was written. {refusal}")

    def _lines(self, version: Version) -> Iterator[bytes]:
        columns = [target.column for target in self._targets if target.column]
        for batch in read.csv_lines(self._context.backend, version, columns):
            ids, lines = zip(*batch, strict=True)
            if ids != tuple(map(values.key, ids)):
                raise Refusal("An id must be spelled another way.")
            self._written = self._written or list(ids[:SAMPLE])
            yield b"".join(lines)

    def _rows(self, changes: list[Change]) -> list[Row]:
        records = [change["record"] for change in changes]
        ids = [values.key(change["_id"]) for change in changes]
        return list(zip(ids, *(self._texts(records, target) for target in self._targets), strict=True))

    def _texts(self, records: list[dict[str, object]], target: Target) -> list[str | None]:
        if not target.column:
            return [None] * len(records)
        name = target.column.name
        texts, had_nul = values.as_text([record[name] for record in records], target.column, target.type)
        if had_nul:
            self._context.warn(f"PostgreSQL cannot store \\u0000, so in the column {name!r} it is written as U+FFFD.")
        return texts

    def _delete(self, ids: list[str]) -> None:
        if not ids:
            return
        if not self._deleted:
            self._deleted = row_digests(self._database, self._table, self._own, ids[:SAMPLE])
        self._database.run(f"DELETE FROM {self._table.name} WHERE _id = ANY($1::text[])", ids)

    def _write(self, rows: list[Row]) -> list[str]:
        """Returns the ids of the rows that changed. ON CONFLICT would use up a user's sequence for every row."""
        query = f"SELECT _id FROM {self._table.name} WHERE _id = ANY($1::text[])"
        present = {key for (key,) in self._database.run(query, [row[0] for row in rows])}
        updated = self._update([row for row in rows if row[0] in present])
        self._insert(new := [row for row in rows if row[0] not in present])
        return [str(row[0]) for row in new[:SAMPLE]] + updated

    def _insert(self, rows: list[Row]) -> None:
        if rows and self._table.takes_copy:
            self._database.copy(f"COPY {self._into} FROM STDIN", rows)
        elif rows:
            self._database.run(f"INSERT INTO {self._into} {self._select()}", orjson.dumps(rows).decode())

    def _update(self, rows: list[Row]) -> list[str]:
        """A row that is already right is left alone, so a resync fires no trigger and bloats nothing."""
        if not (rows and self._targets):
            return []
        names = [quote(target.name) for target in self._targets]
        held, sent = (", ".join(f"{side}.{name}" for name in names) for side in ("held", "sent"))
        statement = f"""
            UPDATE {self._table.name} AS held SET ({", ".join(names)}) = ROW({sent}) FROM ({self._select()}) AS sent
            WHERE held._id = sent._id AND ROW({held})::text != ROW({sent})::text COLLATE "C" RETURNING held._id"""
        return [key for (key,) in self._database.run(statement, orjson.dumps(rows).decode())]

    def _select(self) -> str:
        """The rows in $1, which is JSON."""
        cells = (f"(cells ->> {at})::{each.type} AS {quote(each.name)}" for at, each in enumerate(self._targets, 1))
        return f"SELECT {', '.join(['cells ->> 0 AS _id', *cells])} FROM jsonb_array_elements($1::jsonb) AS cells"
