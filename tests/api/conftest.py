from dataclasses import replace

import pytest

from pagewalk.backends.local import open_backend
from pagewalk.console.upstream import LocalApi
from tests.support.aws import mocked_account
from tests.support.engine import Engine
from tests.support.rest import Rest


@pytest.fixture
def backend(tmp_path):
    return open_backend(tmp_path / "home")


@pytest.fixture
def rest(backend):
    served = Rest(LocalApi(backend))
    yield served
    served.close()


@pytest.fixture
def on_aws(tmp_path):
    """As the fixture `engine`, on moto."""
    with mocked_account() as account:
        engine = Engine(tmp_path / "home")
        engine.backend = replace(account.backend(tmp_path / "scratch", engine.clock), transport=engine.api)
        yield engine
