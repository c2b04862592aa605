"""PostgreSQL: a table with a row for each record, changed by one transaction for each version.

These are the settings. The modules that need psycopg, which is slow to import, are loaded only to deliver.
"""

from typing import Annotated, ClassVar, Literal, Self

import pydantic
from pydantic import AfterValidator, field_validator, model_validator

from pagewalk.destinations.base import Context, Destination, Sink, SourceSettings
from pagewalk.destinations.postgres import names
from pagewalk.destinations.postgres.url import Server, check_url, read_url
from pagewalk.problems import quoted
from pagewalk.settings.secrets import Authorities, Secret
from pagewalk.settings.urls import trusting

# What weaker TLS gives up. A refusal names the longest that a save adds, so they grow in length too.
UNCHECKED_NAME = " under any host's name"
UNCHECKED = " without checks of its TLS"
UNBOUND = " without TLS checks or channel binding"
UNENCRYPTED = " over a connection that need not have any TLS"


class Postgres(Destination):
    label = "PostgreSQL"
    type: Literal["postgres"] = "postgres"
    inspects: ClassVar[bool] = True
    url: Annotated[str, AfterValidator(check_url)]
    """postgresql://USER@HOST:5432/DATABASE, with no password. TLS is verified unless its sslmode says otherwise."""
    password: Secret | None = None
    """A {secret:NAME}."""
    ca_cert: Authorities = None
    """A root authority to trust: PEM text, or a {secret:NAME} that holds it."""
    table: str | None = None
    """NAME or SCHEMA.NAME. By default, the source's name in snake_case."""
    schema_name: Annotated[str, AfterValidator(names.check)] | None = pydantic.Field(None, alias="schema")
    """For a table that names none. By default, the first on the user's search_path."""

    def open(self, context: Context) -> Sink:
        from pagewalk.destinations.postgres.sink import PostgresSink

        return PostgresSink(context, self)

    @property
    def server(self) -> Server:
        return read_url(self.url)

    @property
    def schema_and_table(self) -> tuple[str | None, str | None]:
        """As far as they are given."""
        schema, _, table = (self.table or "").rpartition(".")
        return schema or self.schema_name, table or None

    def table_for(self, source: SourceSettings) -> str:
        return self.schema_and_table[1] or names.plain(source.name)

    def place(self) -> list[str | None]:
        """With another user or sslmode it is the same table, whose rows are still Pagewalk's."""
        return [self.server.origin, self.server.database, *self.schema_and_table]

    def resend_if_changed(self, source: SourceSettings) -> object:
        return self.table_for(source)

    def targets(self, source: SourceSettings) -> set[object]:
        schema = self.schema_and_table[0] or "public"
        return {(self.server.origin, self.server.database, schema, self.table_for(source))}

    def exposures(self) -> set[str]:
        server, ways = self.server, [""]
        if server.sslmode != "verify-full":
            ways.append(UNCHECKED_NAME)
        if not (server.verifies or self.ca_cert):
            ways.append(UNCHECKED)
            if server.channel_binding != "require":
                ways.append(UNBOUND)
        if not server.encrypts:
            ways.append(UNENCRYPTED)
        if self.ca_cert:
            ways.append(trusting(self.ca_cert))
        return {server.origin + way for way in ways}

    @field_validator("table")
    @classmethod
    def _table_name(cls, table: str) -> str:
        parts = table.split(".")
        if len(parts) > 2:
            raise ValueError(f"expected NAME or SCHEMA.NAME, found {quoted(table)}")
        return ".".join(map(names.check, parts))

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.schema_name and "." in (self.table or ""):
            raise ValueError("expected the schema either in schema or in table, found it in both")
        if self.ca_cert and not self.server.encrypts:
            raise ValueError(f"expected no caCert with sslmode={self.server.sslmode}, which checks no certificate")
        if self.server.sslmode == "verify-ca" and not self.ca_cert:
            raise ValueError("expected a caCert with sslmode=verify-ca, or anyone's certificate would do")
        return self
