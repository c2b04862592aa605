import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from errno import ENOSPC
from pathlib import Path
from threading import Lock
from typing import Any

from filelock import FileLock

from pagewalk.backends import disk
from pagewalk.backends.ports import ANY, Item, Stale, Write

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS items (
    grp TEXT, key TEXT, doc TEXT NOT NULL, revision TEXT NOT NULL, due REAL, PRIMARY KEY (grp, key)
);
CREATE INDEX IF NOT EXISTS items_due ON items (due) WHERE due IS NOT NULL;
"""


class SqliteTable:
    def __init__(self, file: Path) -> None:
        self._lock = Lock()
        self._folder = file.parent
        # SQLite does not wait for a lock while it changes the journal mode.
        with self._using(), FileLock(file.with_suffix(".lock")):
            self._db = sqlite3.connect(file, timeout=60, isolation_level=None, check_same_thread=False)
            self._db.executescript(SCHEMA)

    def get(self, group: str, key: str) -> Item | None:
        return next(self._select("grp = ? AND key = ?", group, key), None)

    def list(self, group: str, after: str = "", descending: bool = False, limit: int | None = None) -> Iterator[Item]:
        order = "(?2 = '' OR key < ?2) ORDER BY key DESC" if descending else "key > ?2 ORDER BY key"
        return self._select(f"grp = ?1 AND {order} LIMIT ?3", group, after, -1 if limit is None else limit)

    def due(self, until: float) -> Iterator[Item]:
        return self._select("due <= ? ORDER BY due", until)

    def write(self, *writes: Write) -> None:
        with self._using(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            for write in writes:
                self._apply(write)

    def scrub(self) -> None:
        with self._using():
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _apply(self, write: Write) -> None:
        where = (write.group, write.key)
        row = self._db.execute("SELECT revision FROM items WHERE grp = ? AND key = ?", where).fetchone()
        applied = None if write.doc is None else write.revision
        if write.expect != ANY and (row[0] if row else None) not in (write.expect, applied):
            raise Stale
        if write.doc is None:
            self._db.execute("DELETE FROM items WHERE grp = ? AND key = ?", where)
        else:
            self._db.execute(
                "REPLACE INTO items VALUES (?, ?, ?, ?, ?)", (*where, write.doc, write.revision, write.due)
            )

    def _select(self, where: str, *values: Any) -> Iterator[Item]:
        with self._using():
            rows = self._db.execute(f"SELECT grp, key, doc, revision FROM items WHERE {where}", values).fetchall()
        return map(Item._make, rows)

    @contextmanager
    def _using(self) -> Iterator[None]:
        """One thread at a time. SQLite calls a spent quota, and a full disk under its index file, an I/O error."""
        with self._lock, disk.writing(self._folder):
            try:
                yield
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname == "SQLITE_FULL":
                    raise OSError(ENOSPC, str(error)) from error
                if error.sqlite_errorname.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN")):
                    disk.probe(self._folder)
                raise
