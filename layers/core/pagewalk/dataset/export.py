"""A version as a file: JSON Lines, CSV or Parquet. Streamed, so its size does not matter."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import orjson

from pagewalk.backends.ports import Backend
from pagewalk.dataset import one_file, read
from pagewalk.dataset.versions import ID, Version
from pagewalk.errors import Refused
from pagewalk.rows.columns import Column

FORMATS = {
    "jsonl": "application/x-ndjson",
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
}
CHUNK = 2**16

OnMark = Callable[[], object]  # told of each cell that gets a quote before it

# Spreadsheets skip leading blanks, and some take the full-width signs for the plain ones. -5 is only a number.
FORMULA = re.compile(r"(?!-[0-9]+(\.[0-9]+)?\Z)([\t\r\n]|[\s\x00\ufeff]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def check_format(format: str) -> None:
    if format not in FORMATS:
        raise Refused(f"There is no format {format[:40]!r}. Use one of: {', '.join(FORMATS)}.")


def stream(
    backend: Backend, version: Version, format: str, exact: bool = False, on_mark: OnMark | None = None
) -> Iterator[bytes]:
    check_format(format)
    if format == "parquet":
        return _parquet_parts(backend, version)
    records = read.rows(backend, version)
    if format == "csv":
        return csv_parts(records, [ID, *version.columns], version.separator, not exact, on_mark)
    return (orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)


def csv_parts(
    records: Iterable[read.Record],
    columns: list[Column],
    separator: str,
    for_people: bool,
    on_mark: OnMark | None = None,
) -> Iterator[bytes]:
    """RFC 4180 in UTF-8. For people, no cell is a formula; for programs, every cell is exact."""

    def neutralise(text: str) -> str:
        if not for_people or not FORMULA.match(text):
            return text
        if on_mark:
            on_mark()
        return f"'{text}"

    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(neutralise(column.name) for column in columns)
    cells = [(column.name, _cell(column, separator, neutralise)) for column in columns]
    for record in records:
        writer.writerow(["" if (value := record.get(name)) is None else cell(value) for name, cell in cells])
        if buffer.tell() > CHUNK:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def _cell(column: Column, separator: str, neutralise: Callable[[str], str]) -> Callable[[Any], str]:
    def exact(value: Any) -> str:
        if isinstance(value, list):
            return separator.join(exact(item) for item in value if item is not None)
        return str(value).lower() if isinstance(value, bool) else str(value)

    if column.type in ("STRING", "TEXT", "JSON"):
        return lambda value: neutralise(exact(value))
    return exact


def _parquet_parts(backend: Backend, version: Version) -> Iterator[bytes]:
    with one_file.at_hand(backend, version) as file:
        yield from file_parts(file)


def file_parts(file: Path) -> Iterator[bytes]:
    with file.open("rb") as handle:
        while part := handle.read(CHUNK):
            yield part
