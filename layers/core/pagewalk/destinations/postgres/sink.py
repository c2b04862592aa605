"""Writes a version in one transaction, and notes what that leaves in the table."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pagewalk.dataset import read
from pagewalk.dataset.versions import Version
from pagewalk.destinations.base import AtomicSink, Change, Context, Found, Refusal, is_removal
from pagewalk.destinations.postgres import Postgres, connection, values
from pagewalk.destinations.postgres.layout import Layout, Target
from pagewalk.destinations.postgres.memory import SAMPLE, Memory, Notes, row_digests, sample, writers
from pagewalk.destinations.postgres.names import digest
from pagewalk.destinations.postgres.rows import DELETE, INSERT, UPDATE, Row, Rows, expect
from pagewalk.destinations.postgres.table import open_table
from pagewalk.errors import CallFailed, NotFound

UNTRANSLATABLE = "22P05"


class PostgresSink(AtomicSink):
    batch_size = 5000

    def __init__(self, context: Context, settings: Postgres) -> None:
        self._context, self._settings = context, settings

    @contextmanager
    def transaction(self) -> Iterator[Found]:
        self._written: list[str] = []  # this and the next are samples
        self._replaced: list[tuple[str, str]] = []
        self._taken: set[str] = set()  # the kinds of write that were made
        self._tried: dict[str, str] = {}  # by the id of a row that was sent alone, the kind of write
        self._with_nul: dict[str, None] = {}
        with connection.transaction(self._context, self._settings) as self._database:
            with self._database.step():
                found = self._open()
            yield found
        Notes(committed=self._memory).remember(self._context)

    def _open(self) -> Found:
        context, source, server = self._context, self._context.source.name, self._settings.server
        schema, named = self._settings.schema_and_table
        self._table = table = open_table(self._database, schema, self._settings.table_for(context.source), source)
        self._server = digest(f"{server.origin}/{server.database}")
        self._last = last = Notes.recall(context, self._database, table)
        # What has taken the table's place may be a backup of it, as may one of ours under its name elsewhere.
        is_copy = last.server == self._server or (table.made_for == source and not table.empty)
        is_known = last.identity == table.identity or (last.name == table.name and is_copy)
        if not (named or is_known) and table.made_for not in (None, source):
            raise CallFailed(
                f"The table {table.name} was made for the source {table.made_for!r}. "
                "Set table: to that name to share it, or else to another."
            )
        self._memory = last.model_copy(deep=True) if is_known else Memory()
        intact = is_known and last.matches(self._database, table)
        if is_known and not intact:
            self._memory.distrust_numbers(table)
            context.warn(f"The table {table.name} was not as Pagewalk left it, so every row was sent again.")
        elif table.made_for == source and not (is_known or table.empty):
            context.warn(f"The table {table.name} has rows from earlier. Those that were removed since then stay.")
        reloaded = intact and not table.empty and last.was_rewritten(self._database, table)
        return Found(0 if table.empty and not intact else self._memory.first, intact, reloaded)

    def begin(self, version: Version) -> None:
        with self._database.step(long=True):
            layout = Layout(self._database, self._table, self._memory, self._context.warn)
            self._targets = layout.arrange(version.columns)
        self._version = version
        current = sorted((target.origin, target.name) for target in self._targets if target.column)
        self._own = [name for _, name in current]
        self._rows = Rows(self._database, self._table, self._targets)

    def load(self, version: Version) -> bool:
        """Into an empty table, rows go as they are. If one needs care, such as for a NUL, `send` is to take them."""
        as_they_are = all(
            each.column and each.type == values.Type.of(each.column) and not each.limit for each in self._targets
        )
        if not (self._table.empty and self._table.takes_copy and as_they_are) or self._table.id_limit:
            return False
        try:
            with self._database.savepoint():
                done = self._database.copy_bytes(
                    f"COPY {self._rows.into} FROM STDIN (FORMAT csv)", self._lines(version)
                )
                expect(INSERT, version.rows, done)
        except Refusal:
            self._written = []
            return False
        return True

    def send(self, changes: list[Change]) -> dict[str, str]:
        gone = [values.key(change["_id"]) for change in changes if is_removal(change)]
        kept = [change for change in changes if not is_removal(change)]
        present: set[str] = set()
        try:
            with self._database.savepoint(), self._database.step():
                present = self._rows.present([values.key(change["_id"]) for change in changes])
                self._write([key for key in gone if key in present], self._as_rows(kept), present)
        except Refusal as refusal:
            if len(changes) > 1:
                raise
            if gone and not present and isinstance(refusal, connection.RowFault) and refusal.code == UNTRANSLATABLE:
                return {}  # no row can have an id that the database cannot spell
            self._tried[changes[0]["_id"]] = DELETE if gone else UPDATE if present else INSERT
            raise
        return {}

    def unwitnessed(self, refused: list[str]) -> str | None:
        for kind, row_id in {self._tried[row_id]: row_id for row_id in refused}.items():
            ours = [*self._sample(), *([] if kind == INSERT else [values.key(row_id)])]
            if kind not in self._taken and not any(self._rows.would_take(kind, key) for key in ours):
                return row_id
        return None

    def finish(self) -> None:
        database, table = self._database, self._table
        written, replaced = self._sample(), [*self._replaced, *self._memory.replaced]
        with database.step(long=True):
            database.run("SET CONSTRAINTS ALL IMMEDIATE")  # a deferred trigger may yet change the rows
            found = row_digests(database, table, self._own, [*written, *dict(replaced)])
            written_by = writers(database, table, written)
            ((empty, transaction),) = database.run(
                f"SELECT NOT EXISTS (SELECT FROM {table.rows}), txid_current_if_assigned()"
            )
        replaced = [pair for pair in dict.fromkeys(replaced) if pair not in found.items()]
        kept = sample(key for key, _ in replaced)
        self._memory = Memory(
            identity=table.identity,
            server=self._server,
            name=table.name,
            first=self._memory.first or self._version.number,
            columns={target.origin: target.known for target in self._targets},
            left=[target.origin for target in self._targets if not target.column],
            empty=empty,
            written={key: found[key] for key in written if key in found},
            writers=written_by,
            replaced=[pair for pair in replaced if pair[0] in kept][:SAMPLE],
        )
        if transaction:
            Notes(committed=self._last, pending=self._memory, transaction=transaction).remember(self._context)
        if self._with_nul:
            columns = ", ".join(map(repr, self._with_nul))
            self._context.warn(f"PostgreSQL cannot store \\u0000, so it is written as U+FFFD in {columns}.")

    def _sample(self) -> list[str]:
        """Rows of ours that the table has, the latest to change first."""
        found = self._present([*self._written, *self._memory.written])
        if len(found) < min(SAMPLE // 2, self._version.rows):
            with suppress(NotFound, Refusal):  # of a version from before format 3, only the changes may be kept
                others = read.rows(self._context.backend, self._version, 0, SAMPLE)
                found += self._present([values.key(record["_id"]) for record in others])
        return sample(found)

    def _present(self, ids: list[str]) -> list[str]:
        with self._database.savepoint(), self._database.step():
            present = self._rows.present(ids)
        return [key for key in ids if key in present]

    def _write(self, gone: list[str], rows: list[Row], present: set[str]) -> None:
        new = [row for row in rows if row[0] not in present]
        changed = self._rows.differing([row for row in rows if row[0] in present])
        leaving = [*gone[: SAMPLE // 2], *_ids(changed)] if len(self._replaced) < SAMPLE else []
        replaced = row_digests(self._database, self._table, self._own, leaving) if leaving else {}
        if gone:
            self._rows.delete(gone)
        if changed:
            self._rows.update(changed)
        if new:
            self._rows.insert(new)
        self._taken |= {kind for kind, some in ((DELETE, gone), (UPDATE, changed), (INSERT, new)) if some}
        self._replaced += [(key, replaced[key]) for key in leaving]
        self._written = [*self._written, *_ids(new), *_ids(changed)][:SAMPLE]

    def _lines(self, version: Version) -> Iterator[bytes]:
        columns = [target.column for target in self._targets if target.column]
        for batch in read.csv_lines(self._context.backend, version, columns):
            ids, lines = zip(*batch, strict=True)
            if ids != tuple(map(values.key, ids)):
                raise Refusal("An id must be spelled another way.")
            self._written = self._written or list(ids[:SAMPLE])
            yield b"".join(lines)

    def _as_rows(self, changes: list[Change]) -> list[Row]:
        records = [change["record"] for change in changes]
        ids = [values.key(change["_id"]) for change in changes]
        values.check_length(ids, "_id", self._table.id_limit)
        return list(zip(ids, *(self._texts(records, target) for target in self._targets), strict=True))

    def _texts(self, records: list[dict[str, Any]], target: Target) -> list[str | None]:
        if not target.column:
            return [None] * len(records)
        given = [record[target.column.name] for record in records]
        values.check_length(given, target.name, target.limit)
        texts, had_nul = values.as_text(given, target.column, target.type)
        if had_nul:
            self._with_nul[target.column.name] = None
        return texts


def _ids(rows: list[Row]) -> list[str]:
    return [str(row[0]) for row in rows[:SAMPLE]]
