import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


class Pagewalk:
    """The installed command, with a folder of its own."""

    def __init__(self, folder):
        self.folder, self.printed = folder, ""

    def command(self, *arguments):
        done = subprocess.run(
            [Path(sys.executable).with_name("pagewalk"), *arguments],
            cwd=self.folder,
            env={**os.environ, "PAGEWALK_HOME": str(self.folder / "home")},
            capture_output=True,
            encoding="utf-8",
        )
        self.printed += done.stdout + done.stderr
        assert done.stdout, done.stderr
        return done.stdout

    def run(self, manifest, secrets=None):
        (self.folder / "manifest.json").write_text(json.dumps({"name": "books", **manifest}))
        (self.folder / "secrets.json").write_text(json.dumps(secrets or {}))
        return json.loads(self.command("run", "manifest.json", "--secrets", "secrets.json", "--json"))

    def draft_and_run(self, request):
        self.command("init", request, "--name", "books", "--read-only")
        return json.loads(self.command("run", "books.json", "--json"))

    def values(self):
        """As `books`, without the columns that a row has no value in."""
        return [{key: value for key, value in row.items() if value is not None} for row in self.books()]

    def lines(self, command):
        return [json.loads(line) for line in self.command(command, "books").splitlines()]

    def books(self):
        """The dataset by id, in the form that the servers were given it."""
        rows = [{key: value for key, value in row.items() if key != "_id"} for row in self.lines("records")]
        return sorted(rows, key=lambda row: row["id"])


@pytest.fixture
def pagewalk(tmp_path):
    return Pagewalk(tmp_path)
