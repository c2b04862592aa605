"""A slice of the simulation, and proof that it notices when a guard is taken out."""

import pytest

from pagewalk.backends.lease import LeaseLost
from pagewalk.budget.meter import Meter
from pagewalk.manifest.changes import Deleted
from pagewalk.partitions.windows import WindowedWalk
from pagewalk.run import removals, second_look
from pagewalk.sources.lock import SourceLock
from tests.simulation.busy import measure
from tests.simulation.history import History
from tests.simulation.requests import counting, for_a_walk


@pytest.mark.parametrize("seed", range(30))
def test_the_promises_hold(seed, tmp_path):
    assert History(seed, tmp_path).play() == []


# Each search starts at a seed that is known to show the fault quickly.
@pytest.mark.parametrize(
    ("owner", "guard", "seeds", "broken"),
    [
        (SourceLock, "check", range(39, 200), "the dataset and its copies never came to equal the API"),
        (Meter, "admit", range(200), "the budget was exceeded"),
        (WindowedWalk, "must_halve", range(200), "the dataset and its copies never came to equal the API"),
        (Deleted, "marks", range(13, 200), "the dataset and its copies never came to equal the API"),
    ],
    ids=["fencing", "budget", "halving", "tombstones"],
)
def test_a_promise_breaks_without_its_guard(owner, guard, seeds, broken, tmp_path, monkeypatch):
    monkeypatch.setattr(owner, guard, lambda *args: None)
    assert any(broken in History(seed, tmp_path / str(seed)).play() for seed in seeds)


@pytest.mark.parametrize(("windows", "seeds"), [(False, range(21, 200)), (True, range(5, 200))])
def test_a_live_row_is_removed_on_one_look(windows, seeds, tmp_path, monkeypatch):
    for module in (removals, second_look):
        monkeypatch.setattr(module, "is_one_look", lambda *args: True)
    broken = "a row that the API still has was removed"
    histories = (History(seed, tmp_path / str(seed)) for seed in seeds)
    assert any(broken in history.play() for history in histories if history.tally["windows"] == windows)


@pytest.mark.parametrize("earlier", [False, True])
def test_a_worker_that_wakes_late_does_not_put_back_an_old_version(tmp_path, earlier):
    blobs = counting(tmp_path)[0].blobs
    for name in ("first", "old", "new"):
        (tmp_path / name).write_text(name)
        blobs.put(name, tmp_path / name)
    if earlier:
        blobs.copy("first", "current")
    overtaken = []

    def confirm():
        if overtaken:
            raise LeaseLost
        overtaken.append(blobs.copy("new", "current"))  # just after the lease was found to be good

    with pytest.raises(LeaseLost):
        blobs.overwrite("old", "current", confirm)
    assert blobs.fetch("current").read_text() == "new"


def test_a_walk_costs_one_request_for_each_budgeted_call_and_at_most_100_more(tmp_path):
    assert 1000 < for_a_walk(tmp_path, 1000).total() <= 1100


def test_a_busy_list_loses_no_live_row(tmp_path):
    tally = measure(tmp_path, 15, "page", "front")
    assert tally["live"] == 0 < tally["removed"]
