"""`pagewalk demo --serve`. The tutorial's test covers what it serves."""

import errno
import re
import signal
import socketserver
from pathlib import Path

import pytest
import urllib3

DOCS = Path(__file__).parents[2] / "docs"


def test_bad_requests_get_a_status_and_ctrl_c_leaves_no_trace(sample_api, folder, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(folder))
    process, said = sample_api("pagewalk demo --serve --port 0")
    origin = re.search(r"http://127\.0\.0\.1:\d+", said)[0]
    expected = {f"/jobs?page={page}": 400 for page in ("abc", "0", "-1", "1.5", "%C2%B2", "%FF", "9" * 5000)}
    expected |= {"/": 404, "/jobs/1": 404}
    replies = {target: urllib3.request("GET", origin + target) for target in expected}
    assert {target: reply.status for target, reply in replies.items()} == expected
    assert all(reply.json()["error"] for reply in replies.values())
    assert urllib3.request("POST", origin + "/jobs").status == 501
    assert urllib3.request("GET", origin + "/jobs?page=6").json() == {"count": 230, "results": []}
    assert not list(folder.iterdir())
    process.send_signal(signal.SIGINT)
    assert (process.wait(30), process.stdout.read(), list(folder.iterdir())) == (0, "", [])


def test_a_taken_port_names_the_fix(cli, serve):
    port = serve(lambda call: []).server.server_port
    result = cli("demo", "--serve", "--port", str(port))
    assert result.exit_code == 1
    assert re.fullmatch(rf"Error: Cannot listen on port {port}: .+\. Choose another with --port\.\n", result.stderr)


def test_the_default_port_is_the_one_in_the_help_and_the_manual(cli, monkeypatch):
    asked = []

    def refuse(server):  # the real port may be in use by whoever runs the tests
        asked.append(server.server_address)
        raise OSError(errno.EADDRINUSE, "Taken")

    monkeypatch.setattr(socketserver.TCPServer, "server_bind", refuse)
    cli("demo", "--serve")
    ((host, port),) = asked
    assert f"Default {port}" in cli("demo", "--help").stdout
    for page in ("tutorial.md", "cli.md", "../README.md"):
        assert f"http://{host}:{port}/jobs" in (DOCS / page).read_text()


@pytest.mark.parametrize("option", [("--port", "0"), ("--day", "2")])
def test_options_of_the_server_are_not_ignored_without_it(cli, option):
    result = cli("demo", *option)
    assert (result.exit_code, "need --serve" in result.stderr) == (2, True)
