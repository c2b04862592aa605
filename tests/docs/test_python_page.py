"""The Python in the README and the manual, against the sample API, and the folder that a CI job keeps."""

import json
import re
import shutil
from pathlib import Path

import duckdb
import pandas
import pytest

from pagewalk.cli import sample
from pagewalk.python_api import Pagewalk

ROOT = Path(__file__).parents[2]


@pytest.fixture
def jobs(cli):
    with sample.serving(board := sample.board(1)) as url:
        assert cli("init", url).exit_code == 0
        yield board


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_runs(jobs, page):
    (code,) = re.findall(r"^```python\n(.*?)^```$", (ROOT / page).read_text("utf-8"), re.M | re.S)
    exec(code, names := {})
    assert (names["report"].records, len(names["jobs"])) == (len(jobs), len(jobs))
    assert len(names["pay"]) == len({job["title"] for job in jobs})


def test_a_folder_that_moves_between_jobs_keeps_its_budget_and_its_rows(jobs):
    manifest = json.loads(Path("jobs.json").read_text())
    manifest["budget"] = {"callsPerMonth": 1000}
    first = Pagewalk("one").run(manifest)
    shutil.copytree("one", "two", copy_function=shutil.copyfile)
    shutil.rmtree("one")
    jobs[:] = sample.board(2)
    second = Pagewalk("two").run(manifest)
    assert (second.added, second.updated, second.removed) == (2, 1, 1)
    manifest["budget"] = {"callsPerMonth": first.calls + second.calls}
    assert Pagewalk("two").run(manifest).calls == 0

    (path,) = re.findall(r"FROM '\.pagewalk(.*)'", (ROOT / "docs/automation.md").read_text("utf-8"))
    path = "two" + path.replace("orders", "jobs")
    assert len(duckdb.read_parquet(path)) == len(pandas.read_parquet(path)) == len(jobs)
