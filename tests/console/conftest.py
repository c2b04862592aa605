import pytest

from tests.console.driver import looking_at, serving


@pytest.fixture
def server(tmp_path):
    with serving({"PAGEWALK_HOME": str(tmp_path / "home")}) as started:
        yield started


@pytest.fixture
def console(browser, server):
    with looking_at(browser, server) as tab:
        yield tab
