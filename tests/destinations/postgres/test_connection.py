"""TLS, the address guard, and what libpq would take from the machine."""

import socket
from dataclasses import replace
from ipaddress import ip_network

import psycopg
import pytest
import trustme

from tests.support import postgres

pytestmark = pytest.mark.postgres


def error_with(world, db, host="localhost", query="", **settings):
    url = f"postgres://{postgres.USER}@{host}:{db.port}/{db.database}{query}"
    world.source["destinations"][0] |= {"url": url, **settings}
    return world.run([{"id": 1}])["error"]


def test_a_certificate_is_checked_unless_the_url_says_otherwise(world, db):
    assert "Give its root authority in caCert" in error_with(world, db)
    assert error_with(world, db, query="?sslmode=require&channel_binding=require") is None


def test_a_private_authority_is_trusted_for_its_names_only(world, db):
    assert "does not match host name" in error_with(world, db, "127.0.0.1", caCert=db.authority)
    assert error_with(world, db, "127.0.0.1", "?sslmode=verify-ca") is None
    world.source["jsonApiSecrets"]["ca"] = db.authority.replace("\n", "\\n")
    assert error_with(world, db, caCert="{secret:ca}") is None


def test_the_systems_authorities_count_only_with_the_name(world, db, tmp_path, monkeypatch):
    (file := tmp_path / "roots.pem").write_text(db.authority)
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    stranger = trustme.CA().cert_pem.bytes().decode()
    for mode in ("verify-ca", "require"):
        assert "caCert does not hold its root" in error_with(world, db, query=f"?sslmode={mode}", caCert=stranger)
    assert error_with(world, db, query="?sslrootcert=system", caCert=None) is None


def test_a_server_with_no_tls_is_told_how_to_be_used(world, db):
    with postgres.running() as plain:
        assert "add ?sslmode=disable to the url" in error_with(world, plain)
        assert "add &sslmode=disable to the url" in error_with(world, plain, query="?application_name=a")
        assert error_with(world, plain, query="?sslmode=disable") is None


def test_no_error_shows_the_password(world, db):
    db.query(f"""
        CREATE TABLE jobs (_id text PRIMARY KEY);
        CREATE FUNCTION blurt() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE $t${postgres.PASSWORD}$t$; END$$;
        CREATE TRIGGER blurt BEFORE INSERT ON jobs EXECUTE FUNCTION blurt()""")
    assert world.run([{"id": 1}])["error"] == "PostgreSQL said: (secret:db)"
    world.source["jsonApiSecrets"]["db"] = postgres.USER  # which the server quotes as it refuses the login
    error = world.run()["error"]
    assert "password authentication failed" in error and postgres.USER not in error


@pytest.fixture
def resolving(monkeypatch):
    """Gives db.test these addresses, of which only the server's is really tried. Returns what is asked and tried."""
    resolve, connect, seen = socket.getaddrinfo, psycopg.connect, []

    def to(*addresses):
        def resolver(host, port, *arguments, **options):
            if host != "db.test":
                return resolve(host, port, *arguments, **options)
            seen.append(host)
            return [(0, 0, 0, "", (address, port)) for address in addresses]

        def connector(**parameters):
            seen.append(parameters["hostaddr"])
            if parameters["hostaddr"] != "127.0.0.1":
                raise psycopg.OperationalError("could not create socket: Address family not supported by protocol")
            return connect(**parameters)

        monkeypatch.setattr(socket, "getaddrinfo", resolver)
        monkeypatch.setattr(psycopg, "connect", connector)
        return seen

    return to


def test_the_host_is_resolved_once_and_only_an_allowed_address_is_used(world, db, resolving):
    world.backend = replace(world.backend, allowed_ranges=[ip_network("127.0.0.1/32")])
    seen = resolving("127.0.0.2", "127.0.0.1")
    assert error_with(world, db, "db.test", "?sslmode=require") is None
    assert seen == ["db.test", "127.0.0.1"]


def test_an_address_that_gets_no_socket_does_not_stop_the_next(world, db, resolving):
    seen = resolving("::1", "127.0.0.1")
    assert error_with(world, db, "db.test", "?sslmode=require") is None
    assert seen == ["db.test", "::1", "127.0.0.1"]


def test_the_environment_changes_nothing(world, db, tmp_path, monkeypatch):
    (services := tmp_path / "services").write_text("[other]\ndbname=postgres\nreplication=true\n")
    ambient = {
        "PGSERVICEFILE": str(services),
        "PGSERVICE": "other",
        "PGHOSTADDR": "not an address",
        "PGOPTIONS": "-c default_transaction_read_only=on",
        "PGTARGETSESSIONATTRS": "standby",
        "PGSSLMAXPROTOCOLVERSION": "TLSv1",
        "PGSSLNEGOTIATION": "nonsense",
        "PGMINPROTOCOLVERSION": "nonsense",
        "PGCLIENTENCODING": "LATIN1",
        "PGSSLCERT": str(services),
        "PGSSLMODE": "disable",
    }
    for name, value in ambient.items():
        monkeypatch.setenv(name, value)
    assert "not trusted" in error_with(world, db)
    assert error_with(world, db, caCert=db.authority) is None


def test_the_machines_credentials_are_never_used(world, db, tmp_path, monkeypatch):
    (passwords := tmp_path / ".pgpass").write_text("*:*:*:*:" + postgres.PASSWORD.replace("\\", "\\\\"))
    passwords.chmod(0o600)
    (tmp_path / ".postgresql").mkdir()
    (tmp_path / ".postgresql/root.crt").write_text(db.authority)
    (tmp_path / ".postgresql/postgresql.crt").write_text("would fail if it were read")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PGPASSWORD", postgres.PASSWORD)
    assert "not trusted" in error_with(world, db, password=None)
    assert "no password supplied" in error_with(world, db, query="?sslmode=require")
