"""SQL over a target's datasets. DuckDB runs on this machine, so a stack's datasets are downloaded."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from weakref import finalize

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation, StatementType

from pagewalk.backends import disk
from pagewalk.dataset import tables
from pagewalk.dataset.sql import NO_EXTENSIONS, naming_full_disk
from pagewalk.dataset.sql import name as quoted
from pagewalk.errors import NotFound, Refused, TooLarge
from pagewalk.targets import Target, id_of
from pagewalk.targets.moment import Moment

UNOPENED = re.compile(r"Pagewalk has not opened dataset (\d+)")
QUERY_START = re.compile(rb"pivot|select|from|with|describe|summarize|\(", re.IGNORECASE)
NO_TABLE = re.compile(r"Catalog Error: Table with name \"?(.+?)\"? does not exist")


def query(target: Target, sql: str, as_of: str | None = None) -> DuckDBPyRelation:
    """Opens only the datasets that the query reads, by default each at its latest version."""
    return bind(target, sql, as_of)[1]


def bind(target: Target, sql: str, as_of: str | None = None) -> tuple[DuckDBPyConnection, DuckDBPyRelation]:
    """As `query`, with the connection, through which alone rows can be streamed."""
    moment = None if as_of is None else Moment(target, as_of)
    with _connection() as (db, folder):
        _check(db, sql)
        unopened = dict(enumerate(_by_table(target.names())))
        _declare(db, unopened)
        while True:
            try:
                return db, db.sql(sql)
            except duckdb.Error as error:
                wanted = UNOPENED.search(str(error))
                if not wanted or int(wanted[1]) not in unopened:
                    raise
            name, *alike = unopened.pop(int(wanted[1]))
            if alike:
                listed = " and ".join(map(repr, [name, *alike]))
                raise Refused(f"SQL ignores case, so it cannot tell the sources {listed} apart. Rename one.")
            when = moment.for_source(id_of(target, name)) if moment else None
            db.execute(f"CREATE OR REPLACE VIEW {quoted(name)} AS {_select(target, name, folder, when)}")


def dataset(target: Target, name: str, as_of: str | None = None) -> DuckDBPyRelation:
    """That of the source with exactly this name."""
    with _connection() as (db, folder):
        return db.sql(_select(target, name, folder, as_of))


@contextmanager
def explained() -> Iterator[None]:
    """Raises DuckDB's errors as Pagewalk's. A relation is lazy, so reading one can raise them too."""
    try:
        with naming_full_disk(gettempdir()):
            yield
    except duckdb.OutOfMemoryException:
        raise TooLarge("The query does not fit in memory. Select fewer rows or columns.") from None
    except duckdb.Error as error:
        if missing := NO_TABLE.match(str(error)):
            raise NotFound(
                f"There is no source named {missing[1]!r}, as it is written. SHOW TABLES lists the names. "
                'Put one with a space or a sign in double quotes: "my.jobs".'
            ) from None
        raise Refused(str(error).strip()) from None


@contextmanager
def _connection() -> Iterator[tuple[DuckDBPyConnection, Path]]:
    """With a folder for downloads and for what does not fit in memory. Both last as long as any relation on them."""
    folder = TemporaryDirectory(prefix="pagewalk-", ignore_cleanup_errors=True)
    # With replacements, a table that does not exist would be looked for among Python's variables.
    db = duckdb.connect(config={**NO_EXTENSIONS, "temp_directory": folder.name, "python_enable_replacements": False})
    remove = finalize(db, folder.cleanup)
    try:
        with disk.writing(gettempdir()), explained():
            db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'; SET Calendar = 'gregorian'")
            yield db, Path(folder.name)
    except BaseException:
        remove()
        raise


def _check(db: DuckDBPyConnection, sql: str) -> None:
    """Any other statement would seem to change a dataset, or could install an extension."""
    kinds = [statement.type for statement in db.extract_statements(sql)]
    # DuckDB makes a PIVOT into several statements, whichever kind it is part of.
    starts = (start for start, kind in duckdb.tokenize(sql) if kind != duckdb.token_type.comment)
    is_pivot = kinds == [StatementType.MULTI] and QUERY_START.match(sql.encode(), next(starts))
    if kinds != [StatementType.SELECT] and not is_pivot:
        raise Refused("Expected one query that only reads, such as SELECT, DESCRIBE, SUMMARIZE or SHOW TABLES.")


def _by_table(names: list[str]) -> list[list[str]]:
    groups: dict[bytes, list[str]] = {}
    for name in names:
        groups.setdefault(tables.folded(name), []).append(name)
    return list(groups.values())


def _declare(db: DuckDBPyConnection, unopened: dict[int, list[str]]) -> None:
    """Gives each source a view that fails, naming itself, as soon as a query is bound to it.

    So DuckDB itself says what a query reads, and lists the rest. Its get_table_names fails on JOIN USING and PIVOT.
    A view must be sound when it is made, which is why the macro is replaced afterwards.
    """
    db.execute('CREATE MACRO unopened(number) AS TABLE SELECT NULL AS "DESCRIBE lists the columns"')
    for number, names in unopened.items():
        db.execute(f"CREATE VIEW {quoted(names[0])} AS FROM unopened({number})")
    failure = "error('Pagewalk has not opened dataset ' || number)"
    db.execute(f"CREATE OR REPLACE MACRO unopened(number) AS TABLE FROM range({failure}::BIGINT)")


def _select(target: Target, name: str, folder: Path, as_of: str | None) -> str:
    if not (select := target.select(id_of(target, name), folder, as_of)):
        raise NotFound(f"{name} has no dataset: no run has published one yet.")
    return select
