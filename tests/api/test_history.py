from dataclasses import replace

import pytest

from pagewalk.backends.local import open_backend
from pagewalk.console.upstream import LocalApi
from pagewalk.dataset import versions
from pagewalk.run.worker import run_now, work
from tests.support.api import numbered
from tests.support.engine import ManualClock
from tests.support.rest import Rest, source


@pytest.fixture
def backend(tmp_path):
    return replace(open_backend(tmp_path / "home"), clock=ManualClock())


@pytest.fixture
def daily(rest, backend, serve):
    """A source's path, and the reports of four runs a day apart, which left 1, 2, 3 and 4 rows."""
    rows, reports = [], []
    path = rest.create(source(serve(lambda call: rows).url))
    for count in range(1, 5):
        rows[:] = numbered(count)
        reports.append(run_now(backend, path[1:]))
        backend.clock.sleep(86400)
    return path, reports


def test_records_and_downloads_as_of_a_run_or_a_time(rest, daily):
    path, reports = daily
    for report in reports:
        for when in (report.run, report.finished, report.finished[:10] + "T23:00"):
            page = rest("GET", f"{path}/records?asOf={when}").json
            assert (page["run"], len(page["records"])) == (report.run, report.records)
            assert len(rest("GET", f"{path}/download?asOf={when}").body.splitlines()) == report.records
    cursor = rest("GET", f"{path}/records?asOf={reports[1].run}&limit=1").json["next"]
    assert rest("GET", f"{path}/records?cursor={cursor}").json["version"] == 2
    assert [rest("GET", f"{path}/records?asOf={when}").status for when in ("x", "2020-01-01")] == [400, 404]


def test_a_shorter_history_takes_effect_at_the_next_run(rest, backend, daily):
    path, reports = daily

    def kept():
        asked = ([each.run for each in reports], [each.finished for each in reports])
        by_run, by_time = ([rest("GET", f"{path}/records?asOf={when}").status == 200 for when in way] for way in asked)
        assert by_run == by_time
        return by_run

    assert rest("PUT", path, rest("GET", path).json | {"keepHistory": "PT36H"}).json["keepHistory"] == "PT36H"
    assert kept() == [True] * 4
    run_now(backend, path[1:])
    assert kept() == [False, False, True, True]
    assert "keepHistory" in rest("GET", f"{path}/download?asOf={reports[0].run}").json["message"]


def test_an_entry_from_before_the_upgrade_that_outlived_its_rows_is_not_linked_to(rest, backend, daily):
    path, reports = daily
    old = versions.get(backend.table, path[1:], 1).model_copy(update={"metadata": None})
    backend.table.write(old.write())
    assert "before the upgrade" in rest("POST", f"{path}/restore?run={old.run}").json["message"]
    backend.blobs.delete([old.parts[0].data.key])
    assert rest("GET", f"{path}/download?asOf={reports[0].run}&format=parquet&link=true").status == 404


def test_restore_and_forget_are_runs_for_a_worker(rest, backend, daily):
    path, reports = daily
    assert rest("POST", f"{path}/restore").json["problems"][0]["path"] == "run"
    started = rest("POST", f"{path}/restore?run={reports[0].run}").json
    assert rest("POST", f"{path}/restore?run={reports[0].run}").json == started
    assert [rest("POST", f"{path}/{route}").status for route in ("forget", "indexAll")] == [409, 409]
    assert work(backend, path[1:]).run == started["run"]
    changes = rest("GET", f"{path}/changes").json["changes"]
    assert [(change["op"], change["run"]) for change in changes] == [("removed", started["run"])] * 3

    assert rest("GET", f"{path}/forget").status == 404
    assert rest("POST", f"{path}/forget").json["run"] == work(backend, path[1:]).run
    assert rest("GET", path).json["status"]["erasing"] is False
    assert rest("GET", f"{path}/records?asOf={reports[3].run}").status == 404


def test_the_table_of_a_moved_folder_waits_for_a_worker(daily, tmp_path):
    path, moved = daily[0], open_backend((tmp_path / "home").rename(tmp_path / "moved"))
    rest = Rest(LocalApi(moved))
    try:
        assert rest("GET", f"{path}/table").status == 202
        work(moved, path[1:])
        assert rest("GET", f"{path}/table").json["metadata"].startswith(str(tmp_path / "moved"))
    finally:
        rest.close()
