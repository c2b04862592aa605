"""What needs no server: the settings, the names, and the guards."""

import socket
import subprocess
import sys
from dataclasses import replace

import pytest
import trustme

from pagewalk.destinations.postgres import connection, names
from pagewalk.errors import PagewalkError, Refused
from pagewalk.sources.loading import read_source
from pagewalk.targets.secrets import from_file
from tests.support.engine import single

URL = "postgresql://loader@db.example/shop"
AUTHORITY, ANOTHER = (trustme.CA().cert_pem.bytes().decode() for _ in range(2))


def settings(**given):
    return {"type": "postgres", "url": URL, "password": "{secret:db}", **given}


def read(**given):
    source = {"name": "Open Jobs", "jsonApiManifest": single(), "destinations": [settings(**given)]}
    return read_source(source).source


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("postgresql://loader:hunter2@db.example/shop", "no password"),
        ("postgresql://loader:x/y?hunter2@db.example/shop", "no password"),
        (f"{URL}?password=hunter2", "no password"),
        ("host=db.example password=hunter2", "no password"),
        ("postgresql://loader:{secret:hunter2}@db.example/shop", "goes in password"),
        ("{secret:hunter2}", "goes in password"),
        ("postgresql:///shop", "one host"),
        ("postgresql://db.example/shop", "with a user"),
        ("postgresql://loader@db.example", "a database"),
        ("postgresql://loader@a.example,b.example/shop", "one host"),
        ("postgresql://loader@%2Fsome%2Ffolder/shop", "one host"),
        ("postgresql://loader@db.example:65536/shop", "one host"),
        ("postgresql://loader@[:::]/shop", "IPv6"),
        ("https://loader@db.example/shop", "postgresql://USER"),
        (f"{URL}%00", "control character"),
        *((f"{URL}?{name}=hunter2", name) for name in ("host", "hostaddr", "passfile", "sslkey", "service", "port")),
        (f"{URL}?sslrootcert=hunter2", "caCert"),
        (f"{URL}?options=-c%20hunter2", "set schema"),
        (f"{URL}?sslmode=hunter2", "verify-full"),
        (f"{URL}?sslmode=require&sslmode=disable", "once"),
        (f"{URL}?sslmode=require&sslrootcert=system", "weaker"),
        (f"{URL}?sslmode=verify-ca", "expected a caCert"),
    ],
)
def test_a_url_that_could_do_more_than_name_a_database_is_refused_unquoted(url, said):
    with pytest.raises(Refused, match=said) as refusal:
        read(url=url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"password": "hunter2"}, "{secret:NAME}"),
        ({"table": "a.b.c"}, "SCHEMA.NAME"),
        ({"table": "a."}, "1 to 63 bytes"),
        ({"table": "é" * 32}, "1 to 63 bytes"),
        ({"schema": "a\0"}, "printable"),
        ({"table": "a.b", "schema": "c"}, "in both"),
        ({"caCert": "roots.pem"}, "the PEM text itself"),
        ({"caCert": AUTHORITY, "url": f"{URL}?sslmode=prefer"}, "checks no certificate"),
    ],
)
def test_other_settings_are_checked(given, said):
    with pytest.raises(Refused, match=said):
        read(**given)


def test_the_urls_of_hosted_providers_are_read():
    url = "postgres://me%40team.x@EP-1.host.example:6543/my%20db?sslmode=require&options=endpoint%3Dep-1"
    server = read(url=f"{url}&channel_binding=require").destinations[0].server
    assert server[:7] == ("me@team.x", "ep-1.host.example", 6543, "my db", "require", "require", "endpoint=ep-1")
    assert read(url="postgresql://a@[2001:DB8:0::1]/b").destinations[0].server.host == "2001:db8::1"


def test_only_another_table_is_another_destination():
    def identity(**given):
        return read(**given).destinations[0].identity

    assert identity(table="raw.jobs") == "postgres-179131ec00"
    assert identity(schema="raw", table="jobs") == identity(table="raw.jobs")
    assert identity(url="postgres://other@DB.example:5432/shop?sslmode=require") == identity()
    assert len({identity(), identity(schema="raw"), identity(table="raw"), identity(url=URL + "2")}) == 4


def test_one_secret_does_not_serve_two_endpoints():
    def source(name):
        destination = {"type": "postgres", "url": f"{URL}?options=endpoint%3D{name}", "password": "{secret:db}"}
        return read_source({"name": name, "jsonApiManifest": single(), "destinations": [destination]}).source

    sources = [source("one"), source("two")]
    with pytest.raises(PagewalkError, match=r"endpoint=one.*endpoint=two"):
        from_file(sources, {"db": "password"}).to(sources[0], ["db"])


def test_the_table_is_named_after_the_source():
    source = read(schema="raw")
    assert source.destinations[0].table_for(source) == "open_jobs"
    assert source.model_dump()["destinations"] == [settings(schema="raw")]


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("owner.name", "owner_name"),
        ("createdAt", "created_at"),
        ("HTMLParser userIDs", "html_parser_user_ids"),
        ("__typename", "__typename"),
        ("@odata.etag", "odata_etag"),
        ("2020", "_2020"),
        ("Preço (R$)", "preço_r"),
        ("नाम", "नाम"),
        ("%", "_"),
    ],
)
def test_a_name_needs_no_quotes(name, plain):
    assert names.plain(name) == plain


def test_long_names_stay_apart_within_the_limit():
    choices = [names.choices("é" * 40 + ending) for ending in "ab"]
    found = {next(each) for each in choices}
    assert len(found) == 2 and all(len(name.encode()) <= 63 for name in [*found, next(choices[0])])


def save(world, before, after):
    world.save(destinations=[settings(**before)], jsonApiSecrets={"db": "hunter2"})
    world.save(destinations=[settings(**after)], jsonApiSecrets={})


def mode(words, **others):
    return {"url": f"{URL}?sslmode={words}", **others}


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ({}, {"url": URL.replace("db.", "other.")}, "postgresql://other.example:5432"),
        ({}, {"url": URL.replace("/shop", ":5433/shop")}, "db.example:5433"),
        ({}, {"url": f"{URL}?options=endpoint%3Dother"}, "endpoint=other"),
        ({}, mode("require"), "without TLS checks"),
        ({}, {"caCert": AUTHORITY}, "another caCert"),
        ({"caCert": AUTHORITY}, {"caCert": ANOTHER}, "another caCert"),
        ({"caCert": AUTHORITY}, mode("verify-ca", caCert=AUTHORITY), "any host's name"),
        (mode("require", caCert=AUTHORITY), mode("require"), "without TLS checks"),
        (mode("require&channel_binding=require"), mode("require"), "channel binding"),
        (mode("require"), mode("prefer"), "need not have any TLS"),
        ({}, mode("disable"), "need not have any TLS"),
    ],
)
def test_a_stored_password_goes_nowhere_new(world, before, after, said):
    with pytest.raises(Refused, match=f"{said}.*Give its value again"):
        save(world, before, after)
    world.save(jsonApiSecrets={"db": "hunter2"})


@pytest.mark.parametrize(("before", "after"), [({}, {"url": URL + "2", "table": "b"}), (mode("disable"), {})])
def test_it_is_kept_for_another_table_or_stronger_tls(world, before, after):
    save(world, before, after)
    assert world.stored.secret_names == ["db"]


@pytest.fixture
def silent():
    """A port that takes connections and says nothing."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener


def error_at(world, host, listener):
    url = f"postgresql://loader@{host}:{listener.getsockname()[1]}/shop?sslmode=disable"
    world.source |= {"destinations": [settings(url=url)], "jsonApiSecrets": {"db": "hunter2"}}
    return world.run([{"id": 1}])["error"]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_a_stack_connects_to_no_private_address(world, silent, host):
    world.backend = replace(world.backend, allowed_ranges=())
    assert "is not a public address" in error_at(world, host, silent)
    with pytest.raises(BlockingIOError):
        silent.accept()


def test_a_server_that_says_nothing_is_given_up(world, silent, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 2)
    assert "timeout expired" in error_at(world, "127.0.0.1", silent)


def test_psycopg_is_loaded_only_to_deliver():
    script = (
        "import sys, pagewalk.api.app; from pagewalk.destinations.postgres import Postgres\n"
        f"Postgres(url={URL!r}).exposures(); assert 'psycopg' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
