"""What each released format stored goes on under this code, on both backends, with no call spent twice."""

import json
from pathlib import Path

import pytest

from pagewalk.backends.local import open_backend
from pagewalk.delivery.loop import deliver_all
from pagewalk.errors import Refused
from pagewalk.run import worker
from pagewalk.run.upload import upload
from pagewalk.service import runs
from tests.support.aws import mocked_account
from tests.support.engine import expect
from tests.support.routes import Routes
from tests.upgrade import archive
from tests.upgrade.world import FILE, KEY, World

FORMATS = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.fixture(params=["local", "aws"])
def world(request, folder, tmp_path):
    if request.param == "local":
        archive.unpack_folder(folder / "local.zip", tmp_path)
        yield World(open_backend(tmp_path))
    else:
        with mocked_account() as account:
            archive.unpack_account(folder / "aws.zip", account)
            yield World(account.backend(tmp_path))


def run(world, name):
    world.clock.sleep(3000)
    return worker.run_now(world.backend, world.state(name).id)


def test_rows_and_reports(world, folder):
    stored = json.loads((folder / "rows.json").read_text())
    assert {name: world.rows(name) for name in stored} == stored
    assert [each.reason for each in runs.reports(world.backend, world.state("held").id)] == ["sweep_held", "end"]


def test_offset_counters_and_secret(world):
    assert [run(world, "changes").reason for _ in range(2)] == ["end", "budget"]
    [call] = world.api.calls
    assert (call.query["since"], call.headers["Authorization"]) == ("2024-05-01T00:00:00Z", f"Bearer {KEY}")


def test_unfinished_walks(world):
    expect(run(world, "suspended"), status="complete", calls=2, records=55)
    world.api.calls.clear()
    under_way = world.state("parked").run.report.run
    expect(run(world, "parked"), run=under_way, status="complete", added=55)
    assert [call.query["page"] for call in world.api.calls] == ["3", "4", "5", "6"]


def test_held_rows_need_only_one_more_walk(world):
    world.lists["held"][17:] = [{"title": "no id"}, {"title": "nor this"}]  # so this walk is in doubt too
    expect(run(world, "held"), status="complete", removed=3, unchanged=17)


def test_a_notice_cannot_take_the_place_of_a_stored_list(world):
    world.lists["parent"] = {"note": "maintenance"}
    expect(run(world, "parent"), reason="call_failed", records=3)


def test_finished_items_are_not_walked_again(world):
    expect(run(world, "child"), status="complete", calls=0, records=6)


def test_a_destination_keeps_its_place(world):
    world.lists["delivered"][2]["title"] = "new"
    expect(run(world, "delivered"), updated=1, unchanged=4)
    assert deliver_all(world.backend, world.state("delivered").id)[0]["status"] == "current"
    sent = [item for call in world.api.calls if call.method == "POST" for item in call.json["turingDocuments"]]
    assert [item["attributes"]["id"] for item in sent if item["turSNJobAction"] == "CREATE"] == ["2"]


def test_ids_made_from_content_and_the_types_of_files(world):
    source_id = world.state("files").id
    expect(upload(world.backend, source_id, "a.json", FILE), unchanged=3, added=0, removed=0)
    with pytest.raises(Refused, match="already uploaded"):
        upload(world.backend, source_id, "b.json", b'[{"n": "one"}]')


def test_searching_needs_no_upgrade(world):
    routes, rows = Routes(world, "held"), world.rows("held")
    found = routes.all("records", "records", q="1", sort="id", order="desc", limit=4)
    assert found == [rows[str(n)] for n in range(19, -1, -1) if "1" in str(n)]
    assert routes.get("records", recordId="7", filter={"id": [7, 8]})["records"] == [rows["7"]]
    assert {each["filled"] for each in routes.get("columns")["columns"]} == {len(rows)}
    assert world.version("held").metadata is None


def test_changes_history_and_a_preview_before_and_after_the_upgrade(world):
    routes, first = Routes(world, "parent"), world.version("parent")
    added = routes.get("changes", run=first.run, op="added")["changes"]
    assert [change["record"] for change in added] == list(world.rows("parent").values())
    assert routes.get("history", recordId=added[0]["_id"]) == {"changes": added[:1], "next": None}
    assert routes.get("restore/preview", run=first.run)["changes"] == []

    world.lists["parent"] = [{"id": 0, "title": "new"}]
    worker.run_now(world.backend, first.source)
    assert [change["op"] for change in routes.get("history", recordId="1")["changes"]] == ["removed", "added"]
    preview = routes.get("restore/preview", run=first.run)
    assert (preview["added"], preview["updated"], preview["removed"]) == (2, 1, 0)
