import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import boto3
import pytest
from click.testing import CliRunner

from pagewalk.api import remote
from pagewalk.cli.main import pagewalk
from pagewalk.console import scheduler
from tests.support.aws import quick_session
from tests.support.deployment import Deployment


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The user's working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli():
    """cli(*args) runs a command in this process."""

    def run(*args, input=None):
        result = CliRunner().invoke(pagewalk, args, input, catch_exceptions=False)
        assert "Pagewalk has a fault" not in result.stderr
        return result

    return run


@pytest.fixture
def start():
    """start(*args) runs the installed command in a process of its own."""
    started = []

    def begin(*args, env=None, **streams):
        command = [Path(sys.executable).with_name("pagewalk"), *args]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        # A test run that was started in the background ignores Ctrl-C, and its children would too.
        pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        started.append(subprocess.Popen(command, env=os.environ | (env or {}), **(pipes | streams)))
        return started[-1]

    yield begin
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def write():
    """write(name, value) saves JSON and gives the name."""

    def save(name, value):
        Path(name).write_text(json.dumps(value))
        return name

    return save


@pytest.fixture
def stack(serve, tmp_path, monkeypatch):
    deployment = Deployment(serve, tmp_path / "stack")
    monkeypatch.setenv("AWS_ENDPOINT_URL", deployment.aws.url)
    monkeypatch.setattr(remote, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(scheduler, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(boto3, "Session", quick_session)
    with scheduler.Scheduler(deployment.backend, lambda message: None):
        yield deployment


@pytest.fixture(params=["local", "stack"])
def either(request, cli):
    if request.param == "local":
        return cli
    request.getfixturevalue("stack")
    return lambda *args, **more: cli("--stack", "dev", *args, **more)
