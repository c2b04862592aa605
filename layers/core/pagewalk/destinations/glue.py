"""AWS Glue: registers the dataset's Iceberg table, so that Athena can query it."""

from contextlib import suppress
from hashlib import sha256
from typing import Any, ClassVar, Literal

from pagewalk.backends.ports import Backend
from pagewalk.dataset import iceberg
from pagewalk.dataset.versions import Version
from pagewalk.destinations.base import Context, Destination, Sink, SourceSettings
from pagewalk.errors import CallFailed
from pagewalk.rows.columns import Column

TYPES = {"INT": "int", "LONG": "bigint", "FLOAT": "float", "DOUBLE": "double", "BOOL": "boolean", "DATE": "timestamp"}
NOT_A_TABLE_YET = "The dataset becomes an Iceberg table at its next run. Until then the Glue table is left as it is."


class Glue(Destination):
    label = "Glue, for Athena"
    type: Literal["glue"] = "glue"
    inspects: ClassVar[bool] = True  # an upgrade or a `forget` gives it a new metadata file, but no change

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
        """A table that cannot be dropped stays, and names files that may be gone."""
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
        if not version.metadata:
            self._context.warn(NOT_A_TABLE_YET)
            return {}
        table = _table(name, version, backend.blobs.address(version.metadata))
        try:
            self._register(backend.aws().client("glue"), backend.glue_database, table)
        except (BotoCoreError, ClientError) as error:
            raise CallFailed(f"Glue said: {error}") from None
        return {}

    def _register(self, glue: Any, database: str, table: dict[str, Any]) -> None:
        try:
            found = glue.get_table(DatabaseName=database, Name=table["Name"])["Table"]
        except glue.exceptions.EntityNotFoundException:
            found = None
        if found and table["Parameters"].items() <= found.get("Parameters", {}).items():
            return
        # Raises if the lease is lost. So a successor can have written only since the read, and then Glue refuses.
        self._context.save()
        if found:
            glue.update_table(DatabaseName=database, TableInput=table, VersionId=found["VersionId"], SkipArchive=True)
        else:
            glue.create_table(DatabaseName=database, TableInput=table)


def table_name(source: str) -> str:
    """No two sources get the same."""
    plain = iceberg.plain(source)
    return plain if plain == source else f"{plain}_{sha256(source.encode()).hexdigest()[:8]}"


def _table(source: str, version: Version, metadata: str) -> dict[str, Any]:
    """Engines go by the metadata file. The columns are for those who browse the catalog."""
    columns = [
        {"Name": name, "Type": _type(column)} for name, column in zip(version.names, version.columns, strict=True)
    ]
    return {
        "Name": table_name(source),
        "TableType": "EXTERNAL_TABLE",
        "Parameters": {"table_type": "ICEBERG", "metadata_location": metadata},
        "StorageDescriptor": {"Columns": [{"Name": "_id", "Type": "string"}, *columns], "Location": version.location},
    }


def _type(column: Column) -> str:
    single = TYPES.get(column.type, "string")
    return f"array<{single}>" if column.multi_valued else single
