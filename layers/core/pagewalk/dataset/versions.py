"""The log of a dataset's versions. An entry is written by the write that publishes it, and lists the version's files.

Its rows and their order never change. Only `upgrade.py` replaces an entry, with the same rows in other files.
"""

from typing import Any

from pydantic import BaseModel, Field, model_validator

from pagewalk.backends.ports import Item, Table, Write
from pagewalk.errors import NotFound
from pagewalk.rows.columns import Column

ID_FIELD = 1
ID = Column(name="_id", stored="_id")


class File(BaseModel, frozen=True, defer_build=True):
    key: str
    rows: int
    size: int = 0  # in bytes. It and `version` are 0 for a file from before format 3
    version: int = 0  # that brought it


class Part(BaseModel, frozen=True, defer_build=True):
    """A Parquet file of rows. A row's *place* is its part's number and its position there."""

    number: int
    data: File
    deletes: list[File] = []  # the positions of the rows that have left it, oldest first
    origins: File | None = None  # each row's key, item and hash, for a restore. None before format 3

    @property
    def live(self) -> int:
        return self.data.rows - sum(file.rows for file in self.deletes)


class Version(BaseModel, frozen=True, defer_build=True):
    source: str = Field(default="", exclude=True)  # its id
    number: int
    run: str
    published: float
    rows: int
    changed: int  # the lines of its change log
    width: int  # about how many bytes a row takes in memory
    columns: list[Column]
    separator: str
    facets: dict[str, list[dict[str, Any]]] = {}  # by field: its commonest values, as {"value", "count"}
    facet_sizes: dict[int, int] = {}  # by a facet's field id: its different values. Earlier releases stored none
    filled: dict[int, int] = {}  # by an inferred column's field id: at least this many rows have a value in it
    fields: list[int] = []  # each column's Iceberg field id. A column that is retyped gets a new one
    names: list[str] = []  # and its name there
    last_field: int = ID_FIELD
    parts: list[Part] = []
    last_part: int = 0
    log: File | None = None  # the first version has none, since every row is added
    metadata: str | None = None  # the key of its Iceberg metadata file. None before format 3
    location: str | None = None  # the table's address, as its Iceberg files spell it
    changes: str | None = None  # in place of `log`, before format 3: the changed rows themselves, with `_op`
    others: list[str] = []  # further files that last as long as it does

    @model_validator(mode="before")
    @classmethod
    def _from_one_file(cls, given: Any) -> Any:
        """Before format 3 a version was one file, kept for an hour. The first one's log was a copy, kept longer."""
        if not (isinstance(given, dict) and "data" in given):
            return given
        data = File(key=given["changes" if given["number"] == 1 else "data"], rows=given["rows"])
        return given | {"parts": [Part(number=0, data=data)], "others": [given["data"]]}

    def file_keys(self) -> set[str]:
        """A file that two versions have, every version between them has too."""
        files = [self.log, *(file for part in self.parts for file in (part.data, part.origins, *part.deletes))]
        return {key for key in (self.metadata, self.changes, *self.others, *(f.key for f in files if f)) if key}

    def write(self) -> Write:
        return Write(group(self.source), key(self.number), self.model_dump_json(exclude_defaults=True))


def group(source_id: str) -> str:
    return f"versions#{source_id}"


def key(number: int) -> str:
    return f"{number:010}"


def from_item(source_id: str, item: Item) -> Version:
    return Version.model_validate_json(item.doc).model_copy(update={"source": source_id})


def find(table: Table, source_id: str, number: int) -> Version | None:
    item = table.get(group(source_id), key(number))
    return from_item(source_id, item) if item else None


def get(table: Table, source_id: str, number: int) -> Version:
    if version := find(table, source_id, number):
        return version
    raise NotFound(f"Version {number} of the dataset is no longer kept." if number else "Nothing is published yet.")
