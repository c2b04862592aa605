"""Writes a release's fixture. Run it once for each released format, with that release's code first on the path:

git worktree add ../released COMMIT
PYTHONPATH=../released/layers/core .venv/bin/python -m tests.upgrade.write
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import tests.conftest  # noqa: F401  # for its dummy AWS credentials
from pagewalk.backends.local import open_backend
from pagewalk.delivery.loop import deliver_all
from pagewalk.run import worker
from pagewalk.run.upload import upload
from pagewalk.service import runs
from pagewalk.sources import state
from tests.support.aws import mocked_account
from tests.upgrade import archive
from tests.upgrade.world import FILE, KEY, SOURCES, World, source


def fill(world):
    ids = {name: world.save(source(name), {"key": KEY}) for name in SOURCES}
    for name in ("changes", "suspended", "held", "parent", "child", "delivered"):
        worker.run_now(world.backend, ids[name])
    deliver_all(world.backend, ids["delivered"])
    upload(world.backend, ids["files"], "a.json", FILE)

    world.lists["held"] = [*world.lists["held"][:17], {"title": "no id"}]
    assert worker.run_now(world.backend, ids["held"]).held == 3

    world.throttled = True
    runs.request(world.backend, ids["parked"])
    assert worker.work(world.backend, ids["parked"]).status == "parked"
    return {name: world.rows(name) for name in SOURCES}


if __name__ == "__main__":
    folder = Path(__file__).with_name(f"format-{state.FORMAT}")
    folder.mkdir(exist_ok=True)
    with TemporaryDirectory() as temporary, mocked_account() as account:
        home = Path(temporary, "home")
        rows = fill(local := World(open_backend(home)))
        local.backend.table._db.close()  # folds the write-ahead log into the file
        archive.pack_folder(home, folder / "local.zip")
        assert fill(World(account.backend(Path(temporary, "scratch")))) == rows
        archive.pack_account(account, folder / "aws.zip")
    (folder / "rows.json").write_text(json.dumps(rows) + "\n")
