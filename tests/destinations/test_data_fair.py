from math import inf

import pytest

from pagewalk.delivery import loop
from pagewalk.sources import state
from tests.support.api import Answer, numbered
from tests.support.destinations import DataFairStandIn

BAD = {"id": 99, "title": "bad"}


@pytest.fixture
def fair(world, serve):
    stand_in = DataFairStandIn(world.key)
    stand_in.api = serve(stand_in)
    stand_in.invalid = lambda line: "/title est invalide" if line.get("title") == "bad" else None
    stand_in.settings = {"type": "dataFair", "url": f"{stand_in.api.url}/data-fair/", "key": "{secret:key}"}
    stand_in.settings["dataset"] = {"id": "d"}
    world.source["destinations"] = [stand_in.settings]
    yield stand_in
    assert not stand_in.faults


@pytest.fixture(params=["file", "drop", "created"])
def replaced(request, fair):
    """Each kind of dataset that is sent whole, and processed after the reply."""
    if request.param == "created":
        fair.settings["dataset"] = {"title": "Offres"}
    else:
        fair.add("d", ["id", "title"] if request.param == "drop" else None, ["id"])
        fair.settings["drop"] = request.param == "drop"


def shown(fair):
    (dataset,) = fair.datasets
    return ids(fair, dataset)


def ids(fair, dataset="d"):
    return sorted(int(line["id"]) for line in fair.lines[dataset])


def test_a_title_creates_a_file_dataset_once(world, fair):
    fair.settings["dataset"] = {"title": "Offres"}
    world.run(numbered(3))
    world.run(numbered(3, 1))
    world.run()
    (dataset,) = fair.datasets.values()
    assert dataset["title"] == "Offres" and len(fair.uploads) == 2
    assert ids(fair, dataset["id"]) == [1, 2, 3]


def test_the_csv_is_exact(world, fair):
    fair.add("d")
    world.manifest |= {"separator": "|", "fields": [{"name": "=title"}, {"name": "tags", "multiValued": True}]}
    world.run([{"id": 1, "=title": '=é,"x"\r\n--y', "tags": ["-a", "b"]}])
    assert fair.lines["d"] == [{"=title": '=é,"x"\r\n--y', "tags": "-a|b"}]


def test_an_id_cannot_change_the_path(world, fair):
    fair.settings["dataset"] = {"id": "a/../b?c"}
    assert "Dataset not found" in world.run(numbered(1))["error"]
    assert [call.path for call in fair.api.calls] == ["/data-fair/api/v1/datasets/a%2F..%2Fb%3Fc"]


def test_an_editable_dataset_takes_the_changed_lines_and_removals_only_with_drop(world, fair):
    fair.add("d", ["id", {"key": "titre", "x-originalName": "title"}], ["id"])
    assert world.run(numbered(3))["warnings"] == []
    report = world.run(numbered(3, 1))
    assert fair.uploads[1] == [{"id": "3", "title": "record 3"}]
    assert ids(fair) == [0, 1, 2, 3] and "unless drop" in report["warnings"][0]
    fair.settings["drop"] = True
    world.run()
    assert ids(fair) == [1, 2, 3]


@pytest.mark.parametrize(
    "title", ["other", {"key": "title", "x-calculated": True}, {"key": "title", "x-extension": "e"}]
)
def test_a_column_that_cannot_be_written_is_named_before_any_upload(world, fair, title):
    fair.add("d", ["id", title], ["id"])
    assert world.run(numbered(1))["error"].endswith(": title")
    assert not fair.uploads


def test_a_primary_key_that_no_field_fills_stops_the_upload(world, fair):
    fair.add("d", ["id", "title", "siret"], ["siret"])
    assert world.run(numbered(2))["error"].endswith(": siret")
    assert not fair.uploads


def test_without_a_primary_key_it_warns_and_repeats_no_line_to_find_a_bad_one(world, fair):
    fair.add("d", ["id", "title"])
    report = world.run([*numbered(4), BAD])
    assert "no primary key" in report["warnings"][0] and "'99'" in report["error"]
    assert ids(fair) == [0, 1, 2, 3]


def test_bad_lines_in_a_200_are_found_even_past_the_ten_that_it_names(world, fair):
    fair.add("d", ["id", "title"], ["id"])
    report = world.run([*numbered(4), *({**BAD, "id": n} for n in range(50, 62))])
    assert report["rejected"] == 12 and "/title est invalide" in report["error"]
    assert ids(fair) == [0, 1, 2, 3]


@pytest.mark.parametrize(("drop", "primary_key"), [(True, ["id"]), (False, ["id"]), (False, [])])
def test_a_200_that_refuses_every_line_skips_none(world, fair, drop, primary_key):
    fair.add("d", ["id", "title"], primary_key)
    fair.settings["drop"] = drop
    fair.invalid = lambda line: "quota atteint"
    world.harvest(numbered(3))
    for _ in range(4):
        report = world.deliver()
        assert (report["status"], report["rejected"]) == ("retrying", 0) and "quota atteint" in report["error"]
    fair.invalid = lambda line: None
    world.deliver()
    assert ids(fair) == [0, 1, 2]


@pytest.mark.parametrize("summary", [{"cancelled": True}, {"nbErrors": 1}, [], b""])
def test_a_summary_that_does_not_show_success_is_a_failure(world, fair, summary):
    fair.add("d", ["id", "title"], ["id"])
    fair.intercept = lambda call: Answer(summary) if call.method == "POST" else None
    assert world.run(numbered(2))["status"] == "retrying"


def test_a_cancelled_replacement_keeps_the_data_and_in_the_end_leaves_out_the_bad_row(world, fair):
    fair.add("d", ["id", "title"], ["id"])
    fair.settings["drop"] = True
    world.run(numbered(2))
    world.harvest([*numbered(3), BAD])
    for _ in range(3):
        error = world.deliver()["error"]
        assert "cancelled" in error and "'99'" in error and ids(fair) == [0, 1]
    assert world.deliver()["rejected"] == 1 and ids(fair) == [0, 1, 2]
    assert world.run([*numbered(4), BAD])["rejected"] == 1 and ids(fair) == [0, 1, 2, 3]
    assert world.run(numbered(4))["error"] is None


@pytest.mark.parametrize("schema", [None, ["id", "title"]])
def test_an_empty_replacement_is_never_sent(world, fair, schema):
    fair.add("d", schema, ["id"])
    fair.settings["drop"] = True
    world.run(numbered(2))
    assert "empty" in world.run([])["warnings"][0]
    assert ids(fair) == [0, 1]


def assert_accents_arrive(world, fair):
    world.run([*numbered(30), {"id": 30, "title": "Besançon"}])
    (lines,) = fair.lines.values()
    assert lines[-1] == {"id": "30", "title": "Besançon"}


def test_an_accent_far_into_a_replacement_arrives(world, fair, replaced):
    assert_accents_arrive(world, fair)


def test_an_accent_far_into_changed_lines_arrives(world, fair):
    fair.add("d", ["id", "title"], ["id"])
    assert_accents_arrive(world, fair)


def test_two_deliveries_at_once_keep_to_their_own_datasets(world, neighbour, fair):
    fair.add("d", ["id", "title"], ["id"])
    fair.add("e", ["id", "title"], ["id"])
    neighbour.source["destinations"] = [fair.settings | {"dataset": {"id": "e"}}]
    neighbour.harvest(numbered(2, 7))

    def deliver_the_other():
        fair.before_reading = lambda: None
        neighbour.deliver()

    fair.before_reading = deliver_the_other
    world.run(numbered(2))
    neighbour.deliver()
    assert (ids(fair), ids(fair, "e")) == ([0, 1], [7, 8])


def test_it_is_current_only_once_the_upload_is_processed(world, fair, replaced):
    fair.delay = 4
    assert world.run(numbered(2))["status"] == "current" and shown(fair) == [0, 1]
    assert world.run(numbered(3))["status"] == "current" and shown(fair) == [0, 1, 2]


def test_failed_processing_is_reported_and_the_upload_is_made_again(world, fair, replaced):
    fair.delay, fair.failure = 2, "Colonne en double"
    report = world.run(numbered(2))
    assert (report["status"], report["version"]) == ("retrying", 0) and "Colonne en double" in report["error"]
    fair.failure = None
    report = world.deliver()
    assert (report["status"], report["warnings"]) == ("current", []) and shown(fair) == [0, 1]


def test_a_cached_copy_of_the_dataset_does_not_pass_for_the_processed_upload(world, fair, replaced):
    world.run(numbered(2))
    cached = []

    def intercept(call):
        if call.method == "POST":
            cached.extend(map(dict, fair.datasets.values()))
        return cached.pop() if cached and "draft" in call.query and call.method == "GET" else None

    fair.intercept, fair.delay, fair.failure = intercept, 1, "Colonne en double"
    assert world.run(numbered(2, 10))["status"] == "retrying"


def test_a_failure_is_reported_to_a_key_that_may_not_read_the_journal(world, fair, replaced):
    fair.intercept = lambda call: Answer(b"Permission manquante", 403) if call.path.endswith("/journal") else None
    assert world.run(numbered(1))["status"] == "current"
    fair.failure = "Colonne en double"
    assert "could not process" in world.run(numbered(2))["error"]


def test_an_upload_that_outlasts_the_senders_time_is_awaited_and_not_made_again(world, fair, replaced):
    fair.delay = inf
    world.harvest(numbered(2))
    deadline = world.backend.clock.now() + 100
    delivery = loop.deliver(world.backend, world.id, *world.state.deliveries, deadline)
    assert delivery.position == 0 and "still processing" in delivery.error
    assert world.backend.clock.now() < deadline
    assert "still processing" in world.deliver()["error"]
    fair.delay = 0
    assert world.deliver()["status"] == "current"
    assert len(fair.uploads) == 1 and shown(fair) == [0, 1]


def test_a_newer_version_waits_for_the_upload_before_it(world, fair, replaced):
    fair.delay = inf
    world.run(numbered(2))
    assert "still processing" in world.run(numbered(3))["error"] and len(fair.uploads) == 1
    fair.delay = 0
    assert world.deliver()["status"] == "current" and shown(fair) == [0, 1, 2]


def test_a_resync_makes_an_awaited_upload_again(world, fair, replaced):
    fair.delay = inf
    world.run(numbered(2))
    fair.delay = 0
    loop.resync(world.backend, world.id)
    assert world.deliver()["status"] == "current" and len(fair.uploads) == 2


def test_rejected_rows_are_still_named_after_a_long_wait(world, fair):
    fair.add("d", ["id", "title"], ["id"])
    fair.settings["drop"], fair.delay = True, inf
    world.harvest([*numbered(2), BAD])
    assert "still processing" in [world.deliver() for _ in range(4)][-1]["error"]
    fair.delay = 0
    report = world.deliver()
    assert (report["status"], report["rejected"], report["warnings"]) == ("current", 1, [])


@pytest.mark.parametrize("status", ["finalized", "error"])
def test_the_status_of_an_earlier_upload_is_not_taken_for_this_ones(world, fair, status):
    earlier = fair.add("d") | {"status": status}
    replies = iter([earlier] * 3)
    fair.intercept = lambda call: next(replies, None) if fair.uploads else None
    fair.delay = 2
    assert world.run(numbered(2))["status"] == "current" and ids(fair) == [0, 1]


def test_a_cancelled_draft_is_uploaded_again(world, fair):
    fair.add("d")
    fair.delay = inf
    assert world.run(numbered(2))["status"] == "retrying"
    fair.cancel_draft("d")
    fair.delay = 0
    assert "cancelled" in world.deliver()["error"]
    assert world.deliver()["status"] == "current" and ids(fair) == [0, 1]


def test_a_draft_that_waits_for_validation_is_not_current_until_it_is_validated(world, fair):
    fair.add("d")
    fair.validates = False
    assert "validat" in world.run(numbered(2))["error"]
    fair.validates = True
    assert world.deliver()["status"] == "current"
    assert len(fair.uploads) == 1 and ids(fair) == [0, 1]


def test_a_dataset_that_is_only_a_draft_is_named_before_any_upload(world, fair):
    fair.add("d")["status"] = "draft"
    fair.drafts["d"] = {"status": "finalized", "draftReason": {"key": "file-new"}}
    assert "validat" in world.run(numbered(2))["error"]


def test_changed_lines_wait_while_the_dataset_is_in_error(world, fair):
    dataset = fair.add("d", ["id", "title"], ["id"])
    dataset["status"] = "error"
    fair.log("error", "Index plein")
    assert "Index plein" in world.run(numbered(2))["error"]
    dataset["status"] = "finalized"
    assert world.deliver()["status"] == "current" and ids(fair) == [0, 1]


def test_lines_that_a_finished_processing_left_out_are_reported(world, fair):
    fair.add("d")
    fair.log("error", "an older one")
    fair.intercept = lambda call: fair.log("error", "1 ligne en erreur") if len(fair.api.calls) == 3 else None
    world.manifest["fields"] = [{"name": "title"}]
    logged, counted = world.run([*numbered(2), {"id": 2}])["warnings"]
    assert logged.endswith(": 1 ligne en erreur") and "2 lines" in counted and "3 rows" in counted


def test_a_creation_whose_reply_is_lost_makes_no_second_dataset(world, fair):
    def lose_the_reply(call):
        reply = fair.answer(call)
        return Answer(b"", 504) if call.method == "POST" else reply

    fair.settings["dataset"] = {"title": "Offres"}
    fair.intercept = lose_the_reply
    assert world.run(numbered(2))["status"] == "retrying"
    fair.intercept = lambda call: None
    assert world.deliver()["status"] == "current" and shown(fair) == [0, 1]


def test_a_dataset_whose_id_data_fair_chose_is_kept(world, fair):
    fair.add("Chosen_1")
    fair.settings["dataset"] = {"title": "Offres"}
    world.harvest(numbered(2))
    (key,) = world.state.deliveries
    state.change(world.backend, world.id, lambda now: now.deliveries[key].notes.update(dataset="Chosen_1"))
    assert world.deliver()["status"] == "current" and shown(fair) == [0, 1]


def test_a_created_dataset_that_was_deleted_is_created_again(world, fair):
    fair.settings["dataset"] = {"title": "Offres"}
    world.run(numbered(2))
    fair.datasets.clear()
    assert world.run(numbered(3))["status"] == "current" and shown(fair) == [0, 1, 2]
