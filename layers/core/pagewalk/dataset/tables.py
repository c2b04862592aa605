"""A version as a table for a user's query, with the names that `records` shows."""

from collections.abc import Sequence
from pathlib import Path

from pagewalk.backends.ports import Backend
from pagewalk.dataset import parts, sql
from pagewalk.dataset.files import fetch
from pagewalk.dataset.parts import Rows
from pagewalk.dataset.versions import Version
from pagewalk.rows.columns import Column


def of_version(backend: Backend, version: Version) -> str:
    """A SELECT of all its rows."""
    rows = Rows(lambda file: fetch(backend, file.key), version).live()
    return _renamed(f"({parts.values_of(rows)})", version.columns)


def of_download(file: Path, columns: Sequence[Column]) -> str:
    """The same for a Parquet export."""
    return _renamed(sql.parquet(file), columns)


def _renamed(rows: str, columns: Sequence[Column]) -> str:
    """Columns are taken by their places, since they have the stored names."""
    names = distinct(["_id", *(column.name.replace("\0", "_") for column in columns)])
    values = ["#1"]
    for place, column in enumerate(columns, 2):
        values.append(f"#{place}::JSON" if column.type == "JSON" else f"#{place}")
    selected = ", ".join(f"{value} AS {sql.name(name)}" for value, name in zip(values, names, strict=True))
    return f"SELECT {selected} FROM {rows}"


def folded(name: str) -> bytes:
    """What DuckDB compares of a name: it ignores case, but only in ASCII."""
    return name.encode().lower()


def distinct(names: Sequence[str]) -> list[str]:
    """Of names that DuckDB takes for one, each but the first gets a number. No other name changes."""
    taken = set(map(folded, names))
    seen = set()
    found = []
    for name in names:
        free, number = name, 1
        while folded(name) in seen and folded(free) in taken:
            number += 1
            free = f"{name}_{number}"
        seen.add(folded(name))
        taken.add(folded(free))
        found.append(free)
    return found
