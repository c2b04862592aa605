import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from pagewalk.backends.machine import collect_garbage_rarely
from pagewalk.dataset import sql
from tests.support import database, opensearch
from tests.support.api import Api
from tests.support.engine import Engine

pytest_plugins = ["tests.support.client", "tests.support.delivering", "tests.console.driver"]

# No test may reach a real AWS account, whatever the shell holds.
for name in [name for name in os.environ if name.startswith(("AWS_", "PAGEWALK_"))]:
    del os.environ[name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="test",
    AWS_SECRET_ACCESS_KEY="test",
    AWS_DEFAULT_REGION="us-east-1",
    SAM_CLI_TELEMETRY="0",
)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# These make many runs, and none is about DuckDB's settings or memory.
SHARING_DUCKDB = {"auth", "budget", "client", "delivery", "paging", "partitions", "schedule", "sources"}


def pytest_collection_finish():
    """Or the collector would search all the loaded modules and tests again and again."""
    gc.freeze()
    collect_garbage_rarely()


@pytest.fixture(autouse=True)
def shared_duckdb(request, monkeypatch):
    if request.path.parent.name in SHARING_DUCKDB:
        monkeypatch.setattr(sql, "connect", database.connect)


@pytest.fixture
def serve():
    """serve(answer) starts an Api on loopback until the test ends."""
    started = []

    def start(answer):
        started.append(Api(answer))
        return started[-1]

    yield start
    for api in started:
        api.close()


@pytest.fixture(scope="session")
def opensearch_url():
    with opensearch.running() as url:
        yield url


@pytest.fixture
def engine(tmp_path):
    return Engine(tmp_path / "home")
