"""Tab, pressed in a real bash."""

import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

needs_bash = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
NAMES = ["jobs", "my b", "x$(touch ran) *\\'"]


@pytest.fixture
def sources(cli, write):
    assert cli("import", write("all.json", [{"name": name, "file": True} for name in NAMES])).exit_code == 0


def completed(*lines):
    """The words that each line has once Tab is pressed at its end."""
    Path("rc").write_text(
        'eval "$(pagewalk completion bash)"; words() { printf "%s\\t" "${@:2}" >>words; echo >>words; }'
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "HISTFILE": os.devnull, "INPUTRC": os.devnull, "TERM": "dumb"}
    ours, theirs = pty.openpty()
    bash = subprocess.Popen(
        ["bash", "--rcfile", "rc", "-i"], stdin=theirs, stdout=theirs, stderr=theirs, env=env, start_new_session=True
    )
    try:
        # Ctrl-A goes to the start of the line, so that its words are noted and not run.
        os.write(ours, "".join(f"pagewalk {line}\t\x01words \n" for line in lines).encode() + b"exit\n")
        bash.wait(timeout=120)
    finally:
        bash.kill()
        os.close(ours)
        os.close(theirs)
    return [line.split("\t")[:-1] for line in Path("words").read_text().splitlines()]


@needs_bash
def test_commands_options_sources_and_files(sources):
    Path("job list.json").touch()
    cases = {
        "reco": ["records"],
        "records jobs --format c": ["records", "jobs", "--format", "csv"],
        "state j": ["state", "jobs"],
        "records m": ["records", "my b"],
        'records "my ': ["records", "my b"],
        "delete x": ["delete", NAMES[2]],
        "upload jobs a": ["upload", "jobs", "all.json"],
        "run a": ["run", "all.json"],
        "run m": ["run", "my b"],
        "run j": ["run", "job"],
        "run jobs --secrets a": ["run", "jobs", "--secrets", "all.json"],
        "init --name j": ["init", "--name", "j"],
        "--stack dev records j": ["--stack", "dev", "records", "j"],
    }
    assert completed(*cases) == list(cases.values())
    assert not Path("ran").exists()


@needs_bash
def test_completing_makes_no_folder():
    assert (completed("records j"), Path(".pagewalk").exists()) == ([["records", "j"]], False)


@pytest.mark.parametrize(("shell", "place"), [("zsh", "2"), ("fish", "j")])
def test_the_other_shells_get_a_script_and_names(cli, sources, start, shell, place):
    assert f"_PAGEWALK_COMPLETE={shell}_complete" in cli("completion", shell).stdout
    asked = {"_PAGEWALK_COMPLETE": f"{shell}_complete", "COMP_WORDS": "pagewalk runs j", "COMP_CWORD": place}
    assert b"jobs" in start(env=asked).communicate()[0]
