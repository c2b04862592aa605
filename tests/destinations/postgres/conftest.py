from itertools import count

import pytest

from tests.support import postgres

NUMBERS = count()


@pytest.fixture(scope="session")
def server():
    with postgres.running(tls=True) as running:
        yield running


@pytest.fixture
def db(server, world):
    """A new database, to whose table `jobs` the world delivers."""
    server.use_new_database(f"test_{next(NUMBERS)}")
    world.source["jsonApiSecrets"] = {"db": postgres.PASSWORD}
    world.source["destinations"] = [{"type": "postgres", "url": server.url, "password": "{secret:db}"}]
    return server
