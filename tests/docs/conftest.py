import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from threading import Timer

import pytest
from click.testing import CliRunner

from pagewalk.cli.main import pagewalk


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The reader's empty folder, with the virtual environment active."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return tmp_path


@pytest.fixture
def cli():
    """cli(*args) runs a command in this process."""
    return lambda *args: CliRunner().invoke(pagewalk, args, catch_exceptions=False)


@pytest.fixture
def sample_api():
    """sample_api(command) gives the process that serves, and the two lines with which it began."""
    started = []

    def start(command):
        # A test run that was started in the background ignores Ctrl-C, and its children would too.
        process = subprocess.Popen(
            shlex.split(command),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        started.append(process)
        watchdog = Timer(30, process.kill)  # a missing line must fail the test, not hang it
        watchdog.start()
        said = process.stdout.readline() + process.stdout.readline()
        watchdog.cancel()
        return process, said

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()
