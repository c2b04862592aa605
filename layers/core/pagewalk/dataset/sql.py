"""DuckDB, confined. Names and paths reach SQL only through `name` and `text`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from errno import EDQUOT, ENOSPC
from glob import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from pagewalk.backends.machine import for_memory, is_small_function
from pagewalk.errors import TooLarge
from pagewalk.rows.columns import Column

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MB = 1024 * 1024
BASE_MEMORY = 400 * MB
MAX_MEMORY = 2000 * MB  # of a function's standard memory; Python needs the rest
THREADS = 2  # each needs memory of its own
VECTOR = 2048  # the rows that DuckDB holds at once, however wide they are
ID_BYTES = 180  # for each row in a join; with less, DuckDB spills the values to disk as well
IN_MEMORY_IDS = 3_000_000  # of a dataset's own; a join of more of them spills
MAX_LITERALS = 5000  # in a list by which row groups are passed over; with more, few would be
NO_MEMORY = "The dataset does not fit in the memory at hand. Keep fewer fields or split it."
NO_EXTENSIONS = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
# Each join here has its narrow side on the right, which DuckDB cannot tell from a JSON file's name.
CONFIG: dict[str, bool | str] = {**NO_EXTENSIONS, "disabled_optimizers": "join_order,build_side_probe_side"}

TYPES = {
    "STRING": "VARCHAR",
    "TEXT": "VARCHAR",
    "CURRENCY": "VARCHAR",
    "JSON": "VARCHAR",
    "INT": "INTEGER",
    "LONG": "BIGINT",
    "FLOAT": "FLOAT",
    "DOUBLE": "DOUBLE",
    "BOOL": "BOOLEAN",
    "DATE": "TIMESTAMPTZ",
}


@contextmanager
def connect(folder: Path, memory: int | None = None) -> Iterator["DuckDBPyConnection"]:
    import duckdb

    most = for_memory(MAX_MEMORY)
    with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as spill:
        config: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": f"{min(memory or most, most)}B",
            "threads": THREADS,
            "temp_directory": spill,
            **CONFIG,
        }
        try:
            with naming_full_disk(folder), duckdb.connect(config=config) as db:
                db.execute("SET enable_progress_bar = false")
                yield db
        except duckdb.OutOfMemoryException as error:
            if is_small_function():  # the worker dies of it, so the large function takes over
                raise MemoryError from error
            raise TooLarge(NO_MEMORY) from error


@contextmanager
def naming_full_disk(folder: Path | str) -> Iterator[None]:
    """A full disk is raised as an OSError, as from any other write."""
    import duckdb

    try:
        yield
    except duckdb.Error as error:
        # That size is the free space, less a tenth.
        if isinstance(error, duckdb.OutOfMemoryException) and "max_temp_directory_size" in str(error):
            raise OSError(ENOSPC, os.strerror(ENOSPC), str(folder)) from error
        for number in (ENOSPC, EDQUOT):
            if os.strerror(number) in str(error):
                raise OSError(number, os.strerror(number), str(folder)) from error
        raise


def name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def text(value: str | Path) -> str:
    return "'" + str(value).replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def pattern(file: Path | str) -> str:
    return text(escape(str(file)))


def parquet(*files: Path | str, options: str = "") -> str:
    return f"read_parquet([{', '.join(map(pattern, files))}], hive_partitioning = false{options and ', '}{options})"


def union(queries: Iterable[str]) -> str:
    return "(" + " UNION ALL ".join(f"({query})" for query in queries) + ")"


def memory_for(rows: int, width: int, columns: int, longest: int = 0) -> int:
    """Enough for a few rows at their full width, and for the ids of all."""
    return max(BASE_MEMORY, ID_BYTES * rows) + columns * MB + 8 * (width * min(rows, VECTOR) + longest)


def json_lines(files: Sequence[Path], types: dict[str, str], longest: int) -> str:
    columns = ", ".join(f"{text(key)}: {text(value)}" for key, value in types.items())
    return (
        f"read_json([{', '.join(map(pattern, files))}], columns = {{{columns}}}, format = 'newline_delimited',"
        f" hive_partitioning = false, maximum_object_size = {longest + MB})"
    )


def type_of(column: Column) -> str:
    return TYPES[column.type] + ("[]" if column.multi_valued else "")


def as_json(column: Column, value: str) -> str:
    """SQL for one value of the column, in the form in which users see it."""
    if column.type == "DATE":
        return f"replace(make_timestamp(epoch_us({value}))::VARCHAR, ' ', 'T') || 'Z'"
    # Through text, or 4.7 would come out as 4.699999809265137.
    return f"{value}::VARCHAR::DOUBLE" if column.type == "FLOAT" else value


def csv_line(columns: list[Column]) -> str:
    """SQL for a row as PostgreSQL's COPY reads CSV: a value in quotes, a NULL as nothing, a list as {"a","b"}."""

    def cell(column: Column) -> str:
        stored = name(column.stored)
        if not column.multi_valued:
            return f"({as_json(column, stored)})::VARCHAR"
        item = rf"""replace(replace(({as_json(column, "_op")})::VARCHAR, '\', '\\'), '"', '\"')"""
        return f"""'{{' || array_to_string(['"' || {item} || '"' FOR _op IN {stored}], ',') || '}}'"""

    quoted = (f"""'"' || replace({value}, '"', '""') || '"'""" for value in ["_id", *map(cell, columns)])
    return "concat(" + ", ',', ".join(quoted) + ", chr(10))"


def select_as_json(columns: list[Column]) -> str:
    def select(column: Column) -> str:
        stored = name(column.stored)
        if column.multi_valued and column.type in ("DATE", "FLOAT"):
            return f"[{as_json(column, '_op')} FOR _op IN {stored}]"  # no field is stored as _op
        return as_json(column, stored)

    return ", ".join(["_id", *map(select, columns)])
