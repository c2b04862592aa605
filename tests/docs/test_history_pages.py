"""The commands and the files of docs/history.md and docs/iceberg.md."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.api import numbered

DOCS = Path(__file__).parents[2] / "docs"


def block(page, language):
    (found,) = re.findall(rf"^```{language}\n(.*?)^```$", (DOCS / page).read_text("utf-8"), re.M | re.S)
    return found


@pytest.fixture
def rows():
    return numbered(3)


@pytest.fixture
def run(cli, serve, rows):
    """run(page) runs the page's file against an API that has `rows`, and gives what is printed."""

    def run_file(page):
        Path("f.json").write_text(block(page, "json").replace("https://api.example.com", serve(lambda call: rows).url))
        result = cli("run", "f.json", "--json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return run_file


def test_the_commands_of_history(cli, run, rows):
    first = run("history.md")["run"]
    rows.pop()
    cli("run", "jobs")
    for line in block("history.md", "sh").replace("$RUN", first).splitlines():
        assert cli(*shlex.split(line, comments=True)[1:]).exit_code == 0, line
    assert len(Path("before.csv").read_text().splitlines()) - 1 == len(cli("records", "jobs").stdout.splitlines()) == 3


def test_a_table_with_no_parquet_file(cli, run):
    run("iceberg.md")
    assert Path(cli("table", "jobs").stdout.strip()).is_file()
    assert not list(Path().rglob("data.parquet"))
