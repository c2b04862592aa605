"""A connection that goes only where the address guard allows, uses nothing of this machine's, and never hangs."""

import ssl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psycopg
from psycopg import errors, pq

from pagewalk.destinations.base import UPLOAD_TIMEOUT, Context, Refusal
from pagewalk.destinations.postgres import Postgres
from pagewalk.destinations.postgres.url import Server
from pagewalk.errors import CallFailed
from pagewalk.http.connections import CallSocket
from pagewalk.http.keys import tls_context
from pagewalk.settings import pem

CONNECT_SECONDS = 20
COPY_BYTES = 8 * 2**20
LOCK_SECONDS = 10  # short, since readers queue behind an ALTER TABLE that waits
IDLE_SECONDS = 300  # after which the server ends the transaction of a sender that was frozen
PROTOCOL_VERSIONS = ("min_protocol_version", "max_protocol_version")  # which may not be empty
# The classes of SQLSTATE that one row can cause: a value, a constraint, a size, and a trigger's RAISE.
ROW_FAULTS = ("22", "23", "54", "P0")
# By a piece of libpq's message, which has no code before there is a session.
CONNECT_ADVICE = {
    "does not support SSL": "The server has no TLS. If the network to it is safe, add {}sslmode=disable to the url.",
    "certificate verify failed": "Its certificate is not trusted. {authority}",
    "does not match host name": "Use the name in its certificate, or give a caCert and add {}sslmode=verify-ca.",
    "no password supplied": 'Set "password": "{{secret:NAME}}".',
    "password authentication failed": "Check the url's user, and the secret in password.",
    "definition of service": "Unset the environment variable PGSERVICE.",
}
NOT_REACHED = ("Is the server running", "could not create socket")
ADVICE: dict[type[psycopg.Error], str] = {
    errors.LockNotAvailable: "Another session keeps the table locked. The delivery is tried again.",
    errors.InsufficientPrivilege: "Grant the url's user that right, or name a table that it may write.",
    errors.ReadOnlySqlTransaction: "Point the url at the primary server, with a user who may write.",
    errors.ProgramLimitExceeded: "A row's short values must fit in 8 KB, and an index entry in 2.7 KB: keep fewer "
    "fields, or keep nested ones as one JSON field.",
    errors.TooManyColumns: "Dropped columns count too. Name a new table, or keep fewer fields.",
    errors.UntranslatableCharacter: "Use a database whose encoding is UTF8.",
}


class RowFault(Refusal):
    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code  # its SQLSTATE


class Database:
    """One transaction. Nothing outlasts it, so a pooler may give the next one another session."""

    def __init__(self, context: Context, connection: psycopg.Connection[Any], origin: str) -> None:
        self.origin = origin
        self._context = context
        self._connection = connection

    def run(self, statement: str, *values: Any) -> list[tuple[Any, ...]]:
        """Values stand as $1, so a % in a name means nothing."""
        cursor = psycopg.RawCursor(self._connection).execute(statement, values)
        return cursor.fetchall() if cursor.description else []

    def value(self, statement: str, *values: Any) -> Any:
        return self.run(statement, *values)[0][0]

    def count(self, statement: str, *values: Any) -> int:
        """How many rows it changed."""
        return psycopg.RawCursor(self._connection).execute(statement, values).rowcount

    def copy(self, statement: str, rows: Sequence[Sequence[str | None]]) -> int:
        cursor = self._connection.cursor()
        with cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)
        return cursor.rowcount

    def copy_bytes(self, statement: str, parts: Iterable[bytes]) -> int:
        """In several statements, since libpq holds in memory whatever the server has not yet taken."""
        remaining, cursor, rows = iter(parts), self._connection.cursor(), 0
        for first in remaining:
            with self.step(), cursor.copy(statement) as copy:
                size = 0
                for part in chain([first], remaining):
                    copy.write(part)
                    if (size := size + len(part)) >= COPY_BYTES:
                        break
            rows += cursor.rowcount
        return rows

    def lock(self, name: str) -> None:
        """Only other senders wait for it."""
        self.run("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", f"pagewalk {name}")

    @contextmanager
    def step(self, long: bool = False) -> Iterator[None]:
        """Cuts the connection if the step takes too long, and puts a failure in words."""
        seconds = self._context.timeout(long)
        with CallSocket(seconds, None) as call:
            try:
                call.watch(self._connection.fileno())
                try:
                    yield
                except psycopg.Error:
                    call.left()  # a socket that was cut looks like a lost connection
                    raise
            except TimeoutError:
                raise CallFailed(f"PostgreSQL did not answer within {round(seconds, 1):g} s.") from None
            except psycopg.Error as error:
                raise self._failure(error) from None

    @contextmanager
    def savepoint(self, undo: bool = False) -> Iterator[None]:
        """Undoes the block if it ends in a Refusal, or with `undo` in any case."""
        with self.step():
            self.run("SAVEPOINT batch")
        try:
            yield
        except Refusal:
            with self.step():
                self.run("ROLLBACK TO batch; RELEASE batch")
            raise
        with self.step():
            self.run("ROLLBACK TO batch; RELEASE batch" if undo else "RELEASE batch")

    def _failure(self, error: psycopg.Error) -> CallFailed:
        """Without the detail, which can quote a whole row."""
        said = self._context.redactor.excerpt(error.diag.message_primary or str(error))
        message, code = f"{ADVICE.get(type(error), '')} PostgreSQL said: {said}".lstrip(), error.sqlstate or ""
        return RowFault(message, code) if code.startswith(ROW_FAULTS) else CallFailed(message)


@contextmanager
def transaction(context: Context, settings: Postgres) -> Iterator[Database]:
    """Commits unless the block raises. Closing the connection rolls back."""
    limits = {
        "lock_timeout": f"{LOCK_SECONDS}s",
        "statement_timeout": f"{UPLOAD_TIMEOUT}s",
        "idle_in_transaction_session_timeout": f"{IDLE_SECONDS}s",
    }
    # Values are compared and widened as text. The time zone stays, since users' defaults and triggers go by it.
    spelling = {"DateStyle": "ISO", "extra_float_digits": "1"}
    # A table that is being filled has no statistics, and would be scanned for each batch.
    planning = {"enable_seqscan": "off", "jit": "off"}
    with closing(_connect(context, settings)) as connection:
        database = Database(context, connection, settings.server.origin)
        with database.step():
            chosen = (f"SET LOCAL {name} = '{value}'" for name, value in (limits | spelling | planning).items())
            database.run("; ".join(["BEGIN ISOLATION LEVEL READ COMMITTED", *chosen]))
        yield database
        with database.step(long=True):
            database.run("COMMIT")


def _connect(context: Context, settings: Postgres) -> psycopg.Connection[Any]:
    server, seconds = settings.server, min(context.timeout(), CONNECT_SECONDS)
    try:
        addresses = CallSocket(seconds, context.backend.allowed_ranges).resolve(server.host, server.port)
    except (OSError, UnicodeError):
        raise CallFailed(f"The host name of {server.origin} could not be resolved.") from None
    with TemporaryDirectory(dir=context.backend.scratch) as folder:
        parameters = _parameters(context, settings, Path(folder))
        parameters["connect_timeout"] = max(int(seconds / len(addresses)), 2)
        for address in addresses:
            context.timeout()  # raises once the time is up
            parameters["hostaddr"] = address
            try:
                return psycopg.connect(**parameters, autocommit=True, prepare_threshold=None)
            except psycopg.Error as error:
                said = str(error)
                if not (isinstance(error, errors.ConnectionTimeout) or any(sign in said for sign in NOT_REACHED)):
                    break  # it was reached, and its other addresses would say the same
    raise _not_connected(context, settings, said)


def _parameters(context: Context, settings: Postgres, folder: Path) -> dict[str, Any]:
    """libpq takes whatever it is not given from the environment, a service file or the home folder."""
    server, absent, roots = settings.server, str(folder / "absent"), folder / "roots.pem"
    password = context.fill(settings.password or "")
    if "\0" in password:
        raise CallFailed("The secret in password holds a NUL character, which PostgreSQL cannot take.")
    if authorities := _authorities(server, context.fill(settings.ca_cert or "")):
        roots.write_bytes(authorities)
    return _undoing_the_environment() | {
        "host": server.host,  # the name that its certificate must have
        "port": server.port,
        "dbname": server.database,
        "user": server.user,
        "password": password,
        "options": server.options,
        "application_name": server.application_name,
        "client_encoding": "UTF8",
        "sslmode": server.sslmode,
        "channel_binding": server.channel_binding,
        "sslrootcert": str(roots),
        "sslcrl": absent,
        "passfile": absent,
        "sslcertmode": "disable",
        "gssencmode": "disable",
        "require_auth": "none,password,md5,scram-sha-256",
    }


def _undoing_the_environment() -> dict[str, Any]:
    """libpq's own default for each parameter that a PG* variable or a service file has set."""
    undone = {}
    for option in pq.Conninfo.get_defaults():
        name = option.keyword.decode()
        if option.val != option.compiled and not name.startswith("service"):  # a service then has nothing to add
            undone[name] = "3.0" if name in PROTOCOL_VERSIONS else (option.compiled or b"").decode()
    return undone


def _authorities(server: Server, ca_cert: str) -> bytes:
    """The OpenSSL in psycopg's wheel looks for the system's where it was built, so they are found as Python does."""
    found = []
    if ca_cert:
        tls_context(True, None, ca_cert)  # says what is wrong with it
        found.append(pem.certificates(ca_cert).encode())
    if server.sslmode == "verify-full":  # anyone can get a certificate from these, for a name of their own
        system = ssl.get_default_verify_paths()
        files = [Path(system.cafile)] if system.cafile else []
        files += Path(system.capath).glob("*.[0-9]") if system.capath else []
        found += [file.read_bytes() for file in files if file.is_file()]
        if not found:
            raise CallFailed("This machine has no certificate authorities. Give the server's in caCert.")
    return b"\n".join(found)


def _not_connected(context: Context, settings: Postgres, said: str) -> CallFailed:
    authority = "Give its root authority in caCert."
    if settings.ca_cert:
        authority = "It has expired, or caCert does not hold its root authority."
    advice = next((advice for sign, advice in CONNECT_ADVICE.items() if sign in said), "")
    advice = advice.format("&" if "?" in settings.url else "?", authority=authority)
    cause = context.redactor.excerpt(said.splitlines()[0].rpartition("failed: ")[2] if said else "")
    return CallFailed(f"The connection to {settings.server.origin} failed: {cause.rstrip('.')}. {advice}".rstrip())
