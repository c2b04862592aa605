"""A real PostgreSQL on loopback, from the copy that `make test-postgres` installs.

with postgres.running() as server:
    destination = {"type": "postgres", "url": server.url, "password": "{secret:db}"}  # which is PASSWORD
    server.query("SELECT * FROM jobs")
    server.stop()
    server.start()
"""

import os
import pwd
import signal
import stat
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import trustme

from tests.support.servers import START_SECONDS, TOOLS, free_port

INSTALLED = TOOLS / "postgres"
ADMIN, USER, DATABASE = "admin", "loader", "shop"
PASSWORD = "the-pass/word's\\of=the@db"


class Server:
    """USER is no superuser, and owns DATABASE. With `tls`, `authority` has signed a certificate for localhost."""

    def __init__(self, folder, tls, durable):
        self.port, self.database = free_port(), DATABASE
        self._folder, self._programs, self._as = folder, INSTALLED / "bin", {}
        self._process = None
        self._settings = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": ""}
        self._settings["fsync"] = "on" if durable else "off"
        (folder / "password").write_text(PASSWORD)
        if tls:
            self._certify()
        if os.geteuid() == 0:
            self._drop_root()
        login = ["-U", ADMIN, "--auth=scram-sha-256", "--pwfile=password"]
        command = [self._programs / "initdb", "-D", "data", *login, "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(command, cwd=folder, env={}, check=True, stdout=subprocess.DEVNULL, **self._as)

    @property
    def url(self):
        return f"postgresql://{USER}@127.0.0.1:{self.port}/{self.database}?sslmode=disable"

    def start(self):
        """On the same port and data as before."""
        settings = (f"--{name}={value}" for name, value in self._settings.items())
        log = self._folder / "log"
        with log.open("ab") as output:
            command = [self._programs / "postgres", "-D", "data", *settings]
            self._process = subprocess.Popen(command, cwd=self._folder, env={}, stderr=output, **self._as)
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                return self.connect(ADMIN, "postgres").close()
            except psycopg.OperationalError:
                assert self._process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
                time.sleep(0.05)

    def stop(self):
        """Ends every session."""
        if self._process:
            self._process.send_signal(signal.SIGINT)
            self._process.wait()
            self._process = None

    def connect(self, user=USER, database=None):
        where = {"host": "127.0.0.1", "port": self.port, "dbname": database or self.database, "sslmode": "disable"}
        return psycopg.connect(**where, user=user, password=PASSWORD, autocommit=True, client_encoding="UTF8")

    def query(self, statement, values=None, user=USER, database=None):
        """The rows as tuples, or None for a statement that gives none."""
        with self.connect(user, database) as connection:
            cursor = connection.execute(statement, values)
            return cursor.fetchall() if cursor.description else None

    def add_user(self, name):
        self.query(f"CREATE ROLE {name} LOGIN PASSWORD {psycopg.sql.quote(PASSWORD)}", None, ADMIN, "postgres")

    def use_new_database(self, name, options=""):
        self.query(f"CREATE DATABASE {name} OWNER {USER} {options}", None, ADMIN, "postgres")
        self.database = name

    def _certify(self):
        authority, file = trustme.CA(), self._folder / "server.pem"
        self.authority = authority.cert_pem.bytes().decode()
        authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(file)
        file.chmod(0o600)
        self._settings |= {"ssl": "on", "ssl_cert_file": file, "ssl_key_file": file}

    def _drop_root(self):
        """It refuses to run as root, and another user may be unable to enter the checkout."""
        nobody = pwd.getpwnam("nobody")
        for path in [self._folder, *self._folder.iterdir()]:
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
        if not all(folder.stat().st_mode & stat.S_IXOTH for folder in self._programs.resolve().parents):
            clone = self._folder / "programs"  # a plain copy would still look for its files where it was installed
            conda = os.environ.get("MICROMAMBA", "micromamba")
            subprocess.run([conda, "create", "-q", "-y", "-p", clone, "--clone", INSTALLED], check=True)
            self._programs = clone / "bin"
        self._as = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


@contextmanager
def running(tls=False, durable=False):
    assert INSTALLED.exists(), "PostgreSQL is not installed: run make test-postgres"
    with TemporaryDirectory(prefix="postgres-", dir="/tmp" if os.geteuid() == 0 else None) as folder:
        server = Server(Path(folder), tls, durable)
        try:
            server.start()
            server.add_user(USER)
            server.use_new_database(DATABASE)
            yield server
        finally:
            server.stop()
