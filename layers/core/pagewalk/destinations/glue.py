"""AWS Glue: a table over the dataset's stable Parquet key, so that Athena can query it."""

import re
from contextlib import suppress
from hashlib import sha256
from typing import Any, Literal

from pagewalk.backends.ports import Backend
from pagewalk.dataset import keys
from pagewalk.dataset.versions import Version
from pagewalk.destinations.base import Context, Destination, Sink, SourceSettings
from pagewalk.errors import CallFailed
from pagewalk.rows.columns import Column

TYPES = {"INT": "int", "LONG": "bigint", "FLOAT": "float", "DOUBLE": "double", "BOOL": "boolean", "DATE": "timestamp"}
HIVE = "org.apache.hadoop.hive.ql.io.parquet"
MAX_NAME = 200


class Glue(Destination):
    type: Literal["glue"] = "glue"

    def open(self, context: Context) -> Sink:
        return GlueSink(context)

    def place(self) -> list[str]:
        return []

    @property
    def identity(self) -> str:
        return self.type

    def resend_if_changed(self, source: SourceSettings) -> object:
        return source.name

    def targets(self, source: SourceSettings) -> set[object]:
        return set()  # each source has a table of its own

    def clean_up(self, backend: Backend, source_name: str) -> None:
        """A table that cannot be dropped only stays empty."""
        if backend.aws and backend.glue_database:
            from botocore.exceptions import BotoCoreError, ClientError

            with suppress(BotoCoreError, ClientError):
                backend.aws().client("glue").delete_table(
                    DatabaseName=backend.glue_database, Name=table_name(source_name)
                )


class GlueSink(Sink):
    whole = True

    def __init__(self, context: Context) -> None:
        self._context = context

    def replace(self, version: Version) -> dict[str, str]:
        from botocore.exceptions import BotoCoreError, ClientError

        backend, name = self._context.backend, self._context.source.name
        if not (backend.aws and backend.glue_database):
            raise CallFailed("A Glue table needs a deployed stack, which keeps the dataset in S3.")
        folder = backend.blobs.address(keys.current(name)).rpartition("/")[0] + "/"
        table = {"DatabaseName": backend.glue_database, "TableInput": _table(name, folder, version.columns)}
        try:
            glue = backend.aws().client("glue")
            try:
                glue.update_table(**table, SkipArchive=True)
            except glue.exceptions.EntityNotFoundException:
                glue.create_table(**table)
        except (BotoCoreError, ClientError) as error:
            raise CallFailed(f"Glue said: {error}") from None
        return {}


def table_name(source: str) -> str:
    """No two sources get the same."""
    plain = _plain(source)
    return plain if plain == source else f"{plain}_{sha256(source.encode()).hexdigest()[:8]}"


def _table(source: str, folder: str, columns: list[Column]) -> dict[str, Any]:
    names = _column_names(columns)
    described = [{"Name": name, "Type": _type(column)} for name, column in zip(names, columns, strict=True)]
    # Athena finds a Parquet column by its name, in any case. A name that it cannot spell needs the position instead.
    by_position = names != [column.stored.lower() for column in columns]
    access = {"parquet.column.index.access": "true"} if by_position else {}
    return {
        "Name": table_name(source),
        "TableType": "EXTERNAL_TABLE",
        "Parameters": {"EXTERNAL": "TRUE", "classification": "parquet"},
        "StorageDescriptor": {
            "Columns": [{"Name": "_id", "Type": "string"}, *described],
            "Location": folder,
            "InputFormat": f"{HIVE}.MapredParquetInputFormat",
            "OutputFormat": f"{HIVE}.MapredParquetOutputFormat",
            "SerdeInfo": {"SerializationLibrary": f"{HIVE}.serde.ParquetHiveSerDe", "Parameters": access},
        },
    }


def _column_names(columns: list[Column]) -> list[str]:
    taken = {"_id", *(column.stored.lower() for column in columns)}
    names = []
    for column in columns:
        name = base = _plain(column.stored)
        number = 1
        while name != column.stored.lower() and name in taken:
            number += 1
            name = f"{base}_{number}"
        taken.add(name)
        names.append(name)
    return names


def _type(column: Column) -> str:
    single = TYPES.get(column.type, "string")
    return f"array<{single}>" if column.multi_valued else single


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9_]", "_", name.lower())[:MAX_NAME]
