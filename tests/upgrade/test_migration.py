"""A dataset from before format 3 becomes an Iceberg table in one step, wherever its worker is killed."""

from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from pagewalk.backends.local import open_backend
from pagewalk.dataset import keys, log
from pagewalk.dataset.versions import Version
from pagewalk.errors import Refused
from pagewalk.run import worker
from pagewalk.service import history, runs
from pagewalk.sources import state
from tests.support.engine import expect
from tests.support.routes import Routes
from tests.upgrade import archive
from tests.upgrade.world import World


class Killed(BaseException):
    pass


class Mortal:
    """Stands for the table or the blobs. From the chosen write on, every call dies."""

    def __init__(self, real, life):
        self.real, self.life = real, life

    def __getattr__(self, name):
        def call(*arguments, **options):
            self.life["writes"] -= name in ("write", "put", "overwrite", "delete")
            if self.life["writes"] < 0:
                raise Killed
            return getattr(self.real, name)(*arguments, **options)

        return call


def released(folder):
    archive.unpack_folder(Path(__file__).parent / "format-1/local.zip", folder)
    return World(open_backend(folder))


@pytest.fixture
def world(tmp_path):
    return released(tmp_path)


def migrate(world, name):
    source_id = world.state(name).id
    assert history.table_address(world.backend, source_id) is None
    worker.work(world.backend, source_id)
    return history.table_address(world.backend, source_id)


def test_killed_at_every_step_it_loses_nothing_and_makes_no_call(tmp_path):
    for writes in count():
        world = released(tmp_path / str(writes))
        backend, source_id, rows = world.backend, world.state("held").id, list(world.rows("held").items())
        history.table_address(backend, source_id)
        life = {"writes": writes}
        with suppress(Killed):
            worker.work(
                replace(backend, table=Mortal(backend.table, life), blobs=Mortal(backend.blobs, life)), source_id
            )
        assert list(world.rows("held").items()) == rows

        worker.work(backend, source_id)
        version = world.version("held")
        assert Path(history.table_address(backend, source_id)).exists() and not world.api.calls
        assert (version.number, list(world.rows("held").items())) == (1, rows)
        assert {blob.key for blob in backend.blobs.list(keys.root(source_id))} >= version.file_keys()
        assert {blob.key for blob in backend.blobs.list(keys.table(source_id))} <= version.file_keys()
        world.lists["held"][17:] = [{"title": "no id"}, {"title": "nor this"}]  # only rows that were held can go
        expect(worker.run_now(backend, source_id), removed=3, unchanged=17, held=0)
        assert pq.read_table(backend.blobs.address(keys.current("held"))).num_rows == 17
        if life["writes"] >= 0:
            break
    assert writes > 8


def test_reading_does_not_migrate_and_migrating_happens_once(world):
    old = world.version("parent")
    changes = list(log.told(world.backend, old))
    assert world.version("parent").metadata is None
    address = migrate(world, "parent")
    assert list(log.told(world.backend, world.version("parent"))) == changes
    expect(worker.run_now(world.backend, old.source), unchanged=3)
    assert history.table_address(world.backend, old.source) == address


def test_the_version_that_was_migrated_can_be_restored(world):
    rows, run = world.rows("parent"), world.state("parent").last.run
    world.lists["parent"] = [{"id": 0, "title": "new"}]
    expect(worker.run_now(world.backend, world.state("parent").id), updated=1, removed=2)
    expect(world.restore(run, "parent"), added=2, updated=1)
    assert world.rows("parent") == rows


def test_forget_erases_the_old_layout(world):
    source_id = world.state("parent").id
    expect(world.forget("parent"), status="complete", records=3)
    assert not any(list(world.backend.blobs.list(folder)) for folder in keys.before_tables(source_id))
    assert len(world.rows("parent")) == 3


def test_an_earlier_version_in_the_old_layout_is_read_but_not_restored(world):
    """The old log has the changed rows themselves, and no old values."""
    backend, first = world.backend, world.version("parent")
    rows, run = world.rows("parent"), runs.reports(backend, first.source)[0].run
    table = pq.read_table(backend.blobs.fetch(first.changes))
    changes = table.slice(1).append_column("_op", [["updated", "removed"]])
    stored = {}
    for name, content in (("data", table.slice(0, 2)), ("changes", changes)):
        pq.write_table(content, file := backend.scratch / name)
        stored[name] = f"{keys.root(first.source)}changes/{name}.parquet"
        backend.blobs.put(stored[name], file)
    members = first.model_dump(include={"run", "published", "width", "columns", "separator"})
    second = Version.model_validate({**members, **stored, "source": first.source, "number": 2, "rows": 2, "changed": 2})
    backend.table.write(second.write())
    state.change(backend, first.source, lambda now: setattr(now.head, "version", 2))

    told = [(each["op"], each["record"], each.get("before")) for each in log.told(backend, world.version("parent"))]
    assert told == [("updated", rows["1"], None), ("removed", rows["2"], None)]
    assert [each["_id"] for each in log.changes(backend, second, 1)] == ["2"]
    assert [each["_id"] for each in log.ever_gone(backend, [second], [second])] == ["2"]
    assert [each["_id"] for each in log.gone(backend, second, second, only_changed=True)] == ["2"]
    routes = Routes(world, "parent")
    assert [each["_id"] for each in routes.all("changes", "changes", since=run, op="removed")] == ["2"]
    assert [each["op"] for each in routes.get("history", recordId="2")["changes"]] == ["removed", "added"]
    assert history.as_of(backend, first.source, run).rows == 3
    with pytest.raises(Refused, match="before the upgrade"):
        history.restore(backend, first.source, run)
