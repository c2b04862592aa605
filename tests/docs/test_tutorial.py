"""Types along with docs/tutorial.md.

An `sh` block is a command, the `text` block after it is all that it prints, and a `json` block replaces jobs.json.
RUN stands for the id of the first run, as a command has printed it.
"""

import json
import os
import pty
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/tutorial.md"
DEFAULT_PORT = "8481"


def steps():
    """(language, block, the output shown for it)."""
    found = []
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", PAGE.read_text("utf-8"), re.M | re.S):
        if language == "text":
            assert not found[-1][2], f"No command prints:\n{block}"
            found[-1][2] = block
        else:
            assert language in ("sh", "json"), f"Nothing checks:\n{block}"
            found.append([language, block, ""])
    return found


def on_terminal(command):
    """Pagewalk prints tables only to a terminal. A dumb one gets no colours and no progress bar."""
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "dumb", "COLUMNS": "80"}
    process = subprocess.Popen(command, shell=True, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs, env=env)
    os.close(theirs)
    printed = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):  # Linux ends it with an error
        while chunk := terminal.read(4096):
            printed += chunk
    return process.wait(), printed.decode()


def matches(shown, printed):
    """`…` alone on a line stands for some lines, and within a line for some of it."""
    pattern = "".join(
        r"(?:.*\n)+" if line.strip() == "…" else ".+".join(map(re.escape, line.split("…"))) + r"\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, "".join(line.rstrip() + "\n" for line in printed.strip().splitlines()))


def test_each_command_prints_what_the_page_shows(sample_api):
    server, port, run = None, "0", ""
    for language, block, shown in steps():
        typed = block.replace(DEFAULT_PORT, port).replace("RUN", run)
        if language == "json":
            edited, draft = json.loads(typed), json.loads(Path("jobs.json").read_text())
            del edited["budget"], edited["paging"]["resume"]
            assert edited == draft, "The page says that the reader adds only these two"
            Path("jobs.json").write_text(typed)
            continue
        if typed.startswith("pagewalk demo --serve"):
            if server:
                server.send_signal(signal.SIGINT)
                assert server.wait(30) == 0
            server, printed = sample_api(f"{typed} --port {port}")
            port = re.search(r"127\.0\.0\.1:(\d+)", printed)[1]
        else:
            code, printed = on_terminal(typed)
            assert code == (3 if ": partial" in shown else 0), f"$ {typed}{printed}"
            run = "".join(re.findall(r"^00000001-\S+", printed, re.M)) or run
        printed = printed.replace(f"127.0.0.1:{port}", f"127.0.0.1:{DEFAULT_PORT}")
        assert matches(shown, printed), f"$ {block}{printed}\nThe page shows:\n{shown}"
    assert sorted(path.name for path in Path().iterdir()) == [".pagewalk", "jobs.json", "jobs.parquet"]


def test_the_short_version_in_the_readme_works(sample_api):
    (block,) = re.findall(r"^```sh\n(pagewalk demo --serve.*?)^```$", (ROOT / "README.md").read_text(), re.M | re.S)
    first, rest = block.split("\n", 1)
    _, said = sample_api(first.partition("#")[0] + " --port 0")
    port = re.search(r"127\.0\.0\.1:(\d+)", said)[1]
    subprocess.run(["sh", "-ec", rest.replace(DEFAULT_PORT, port)], check=True)
    assert len(Path("jobs.csv").read_text("utf-8").splitlines()) == 1 + 230
