"""The delivery loop, with the Turing stand-in as its destination."""

import random

import pytest

from pagewalk.backends.ports import Write
from pagewalk.dataset import versions
from pagewalk.delivery import loop
from pagewalk.errors import Refused
from pagewalk.schedule import tick
from pagewalk.service import runs, saving
from pagewalk.sources import state
from pagewalk.sources.report import reports_group
from tests.support.api import Answer, numbered
from tests.support.destinations import TuringStandIn

DOWN = Answer({"message": "Solr is restarting"}, 503)


def sent(turing):
    """What arrived since the last look."""
    items, turing.items = turing.items, []
    return [(item["turSNJobAction"], item["attributes"]["id"]) for item in items]


def titles(turing):
    return {key[2]: document["title"] for key, document in turing.documents.items()}


def assert_equal(world, turing):
    assert titles(turing) == {id: record["title"] for id, record in world.records().items()}


def down_after(turing, calls):
    last = len(turing.api.calls) + calls
    turing.intercept = lambda call: DOWN if len(turing.api.calls) > last else None


def up(turing):
    turing.intercept = lambda call: None


def only_key(world):
    return next(iter(world.state.deliveries))


def test_sends_everything_and_then_only_what_changed(world, turing):
    assert world.run(numbered(120))["status"] == "current"
    assert [len(call.json["turingDocuments"]) for call in turing.api.calls] == [51, 51, 21]
    sent(turing)
    world.run([{"id": 0, "title": "edited"}, *numbered(119, 2)])
    assert sorted(sent(turing)) == [("CREATE", "0"), ("CREATE", "120"), ("DELETE", "1")]
    assert_equal(world, turing)
    world.run()
    assert len(turing.api.calls) == 4
    assert not world.state.deliveries_due()


def test_catches_up_in_order_with_no_call_to_the_api(world, turing):
    world.run(numbered(3))
    sent(turing)
    down_after(turing, 0)
    world.run(numbered(4))
    world.run(numbered(3))
    report = world.run(numbered(5)[1:3])
    assert (report["status"], report["behind"]) == ("retrying", 3)
    assert "503" in report["error"] and "Solr is restarting" in report["error"]
    up(turing)
    calls = len(world.api.calls)
    assert world.deliver()["error"] is None
    assert sent(turing) == [("CREATE", "3"), ("DELETE", "3"), ("DELETE", "0")]
    assert len(world.api.calls) == calls
    assert runs.reports(world.backend, world.id, 1)[0].destinations[0]["status"] == "current"


def test_an_outage_midway_is_continued_from_where_it_began(world, turing):
    down_after(turing, 2)
    world.run(numbered(220))
    up(turing)
    world.deliver()
    assert len(sent(turing)) == 220
    assert_equal(world, turing)


def test_backs_off_to_fifteen_minutes_and_counts_the_lag(world, turing):
    down_after(turing, 0)
    world.harvest(numbered(1))
    clock, waits = world.backend.clock, []
    for _ in range(9):
        delivery = loop.deliver(world.backend, world.id, only_key(world))
        assert loop.deliver(world.backend, world.id, only_key(world)) is None
        assert only_key(world) in [nudge.destination for nudge in tick.owed(world.backend, delivery.retry_at)]
        waits.append(delivery.retry_at - clock.now())
        clock.sleep(waits[-1])
    assert waits == pytest.approx([10, 20, 40, 80, 160, 320, 640, 900, 900], abs=4)
    assert delivery.lag(clock.now()) >= sum(waits)
    up(turing)
    assert loop.deliver(world.backend, world.id, only_key(world)).lag(clock.now()) == 0


def test_a_long_retry_after_is_not_slept_through(world, turing):
    turing.intercept = lambda call: Answer({}, 429, {"Retry-After": "300"})
    world.run(numbered(1))
    assert len(turing.api.calls) == 1 and world.backend.clock.skipped < 5
    assert world.delivery.retry_at > world.backend.clock.now() + 200


def test_continues_across_invocations_and_saves_only_now_and_then(world, turing, monkeypatch):
    world.harvest(numbered(2000))
    backend, writes = world.backend, []
    turing.intercept = lambda call: backend.clock.sleep(1)
    write = backend.table.write
    monkeypatch.setattr(backend.table, "write", lambda *each: writes.append(write(*each)))
    backend.signals.nudges.clear()
    loop.deliver(backend, world.id, only_key(world), backend.clock.now() + 30)
    assert 0 < len(turing.documents) < 2000
    while backend.signals.nudges:
        nudge = backend.signals.nudges.pop()
        loop.deliver(backend, nudge.source, nudge.destination, backend.clock.now() + 30, nudge.hops)
    assert len(sent(turing)) == len(turing.documents) == 2000
    assert len(writes) < len(turing.api.calls)


def test_one_that_is_down_does_not_hold_up_another(world, turing, serve):
    other = TuringStandIn(world.key)
    world.source["destinations"].append({"type": "turing", "url": serve(other).url, "key": "{secret:key}"})
    down_after(turing, 0)
    world.run(numbered(3))
    assert [each["status"] for each in world.state.destinations()] == ["retrying", "current"]
    assert len(other.documents) == 3


@pytest.mark.parametrize(
    "answer",
    [Answer(False), Answer(b"<html>Sign in</html>"), Answer(b"", 302, {"Location": "/login"}), Answer({"error": "x"})],
)
def test_a_reply_that_only_looks_good_is_a_failure(world, turing, answer):
    turing.intercept = lambda call: answer
    assert world.run(numbered(1))["status"] == "retrying"
    assert len(turing.api.calls) == 1


def test_an_error_is_redacted_and_short(world, turing):
    turing.intercept = lambda call: Answer({"message": f"bad key {call.headers['Key']} " + "x" * 100_000}, 401)
    assert "bad key (secret:key)" in world.run(numbered(1))["error"]
    stored = world.backend.table.get(state.GROUP, world.id).doc
    assert world.key not in stored and len(stored) < 5000


def refuse(turing, bad, status=400, action="CREATE"):
    answer = Answer({"message": "cannot index that"}, status)
    turing.refuses = lambda item: answer if item["turSNJobAction"] == action and bad(item["attributes"]) else None


def test_a_bad_row_is_named_until_it_is_mended(world, turing):
    refuse(turing, lambda row: row["title"] == "bad")
    report = world.run([{"id": "x", "title": "bad"}, *numbered(70)])
    assert (report["status"], report["rejected"], len(turing.documents)) == ("current", 1, 70)
    assert "'x'" in report["error"] and "cannot index that" in report["error"]
    assert "'x'" in world.run([{"id": "x", "title": "bad"}, *numbered(71)])["error"]
    assert world.run([{"id": "x", "title": "good"}, *numbered(71)])["error"] is None
    assert_equal(world, turing)


def test_a_bad_row_that_is_the_only_change_is_told_from_a_fault(world, turing):
    refuse(turing, lambda row: row["title"] == "bad")
    world.run(numbered(5))
    report = world.run([*numbered(5), {"id": "x", "title": "bad"}])
    assert (report["status"], report["rejected"]) == ("current", 1)


def test_many_bad_rows_keep_the_state_small(world, turing):
    refuse(turing, lambda row: int(row["id"]) < 60)
    assert world.run(numbered(150))["rejected"] == 60
    assert len(turing.documents) == 90 and len(world.delivery.model_dump_json()) < 2000


@pytest.mark.parametrize(("status", "action"), [(400, "CREATE"), (500, "CREATE"), (422, "DELETE"), (403, "DELETE")])
def test_a_fault_that_refuses_every_row_skips_none(world, turing, status, action):
    world.run(numbered(8))
    refuse(turing, lambda row: True, status, action)
    world.harvest(numbered(8, 4))
    for _ in range(4):
        report = world.deliver()
        assert (report["status"], report["rejected"]) == ("retrying", 0)
    turing.refuses = lambda item: None
    assert world.deliver()["error"] is None
    assert_equal(world, turing)


@pytest.mark.parametrize("fault", [range(1, 2), range(1, 4), range(2, 99)])
def test_a_fault_that_begins_or_ends_during_the_search_for_a_bad_row_skips_none(world, turing, fault):
    turing.intercept = lambda call: Answer({}, 400) if len(turing.api.calls) in fault else None
    assert world.run(numbered(60))["rejected"] == 0
    up(turing)
    world.deliver()
    assert_equal(world, turing)


def test_a_row_that_crashes_the_server_is_given_up_only_after_several_attempts(world, turing):
    refuse(turing, lambda row: row["id"] == "3", 500)
    world.harvest(numbered(8))
    assert [world.deliver()["rejected"] for _ in range(4)] == [0, 0, 0, 1]
    assert len(turing.documents) == 7


def test_a_version_with_no_acceptable_row_gives_way_to_the_next(world, turing):
    refuse(turing, lambda row: row["title"] == "bad")
    assert world.run([{"id": 1, "title": "bad"}])["status"] == "retrying"
    assert world.run(numbered(3))["error"] is None
    assert_equal(world, turing)


def test_resync_sends_everything_and_removes_what_an_unfinished_sync_left(world, turing):
    down_after(turing, 1)
    world.run(numbered(80))
    world.harvest(numbered(10, 100))
    loop.resync(world.backend, world.id)
    up(turing)
    world.deliver()
    assert_equal(world, turing)
    turing.documents.clear()
    loop.resync(world.backend, world.id)
    assert world.state.destinations()[0]["status"] == "behind"
    world.deliver()
    assert_equal(world, turing)
    assert world.delivery.pinned() == {2}


def test_resyncs_during_an_outage_do_not_pin_ever_more_versions(world, turing):
    world.run(numbered(2))
    down_after(turing, 0)
    for first in range(1, 6):
        world.harvest(numbered(2, first))
        loop.resync(world.backend, world.id)
        world.deliver()
    assert world.delivery.pinned() == {1, 6}


def test_resync_needs_a_destination(world):
    world.save()
    with pytest.raises(Refused, match="no destinations"):
        loop.resync(world.backend, world.id)


def test_a_resync_asked_for_during_a_delivery_is_not_lost(world, turing):
    def ask(call):
        if len(turing.api.calls) == 2:
            turing.documents.clear()
            loop.resync(world.backend, world.id)

    turing.intercept = ask
    world.run(numbered(120))
    assert_equal(world, turing)


def test_one_further_behind_than_the_log_is_synced_from_the_dataset(world, turing):
    world.run(numbered(6))
    world.harvest(numbered(6, 2))
    world.harvest(numbered(7, 2))
    world.backend.clock.sleep(31 * 86400)
    world.harvest(numbered(6, 3))
    assert not world.backend.table.get(versions.group(world.id), versions.key(2))
    assert world.deliver()["warnings"] == []
    assert_equal(world, turing)


def test_a_resync_in_the_middle_of_the_log_removes_the_rows_that_were_sent(world, turing):
    world.run(numbered(3))
    world.harvest(numbered(6))
    world.harvest(numbered(7))
    world.harvest(numbered(2))
    down_after(turing, 1)
    assert world.deliver()["version"] == 2
    up(turing)
    loop.resync(world.backend, world.id)
    world.deliver()
    assert_equal(world, turing)


def test_a_gap_in_the_log_is_not_stepped_over(world, turing):
    world.run(numbered(3))
    world.harvest(numbered(3, 1))
    world.harvest(numbered(4, 1))
    world.backend.table.write(Write(versions.group(world.id), versions.key(2), None))
    world.deliver()
    assert_equal(world, turing)


def test_a_second_sender_stays_out(world, turing):
    world.harvest(numbered(1))
    second = []
    turing.intercept = lambda call: second.append(loop.deliver(world.backend, world.id, only_key(world), early=True))
    world.deliver()
    assert second == [None]


def test_a_sender_that_wakes_without_its_lease_causes_a_resync(world, turing, monkeypatch):
    backend = world.backend
    monkeypatch.setattr(backend.workers, "alive", lambda worker: False)  # as on Lambda

    def overtake(call):
        up(turing)
        backend.clock.sleep(100)
        world.harvest([{"id": 1, "title": "newer"}])
        loop.deliver(backend, world.id, only_key(world), backend.clock.now() + 60)

    world.harvest(numbered(3))
    turing.intercept = overtake
    assert loop.deliver(backend, world.id, only_key(world), backend.clock.now() + 60) is None
    assert len(turing.documents) == 3 and world.state.deliveries_due()
    world.deliver()
    assert titles(turing) == {"1": "newer"}


def test_deleting_the_source_during_a_delivery_leaves_nothing(world, turing):
    def delete(call):
        up(turing)
        saving.delete(world.backend, world.id)

    world.harvest(numbered(3))
    turing.intercept = delete
    assert loop.deliver_all(world.backend, world.id) == []
    assert not world.backend.table.get(state.GROUP, world.id)
    assert not list(world.backend.table.list(reports_group(world.id)))
    assert not list(world.backend.blobs.list("sources/"))


def test_a_new_column_sends_only_its_rows_and_a_new_type_sends_all(world, turing):
    world.run([{"id": n, "title": "t", "size": n} for n in range(4)])
    sent(turing)
    world.data[0]["colour"] = "red"
    world.run()
    assert sent(turing) == [("CREATE", "0")]
    world.data[0]["size"] = "n/a"
    world.run()
    assert [document["size"] for _, document in sorted(turing.documents.items())] == ["n/a", "1", "2", "3"]


@pytest.mark.parametrize("seed", range(2))
def test_after_any_history_the_destination_equals_the_dataset(world, turing, seed):
    dice = random.Random(seed)
    for step in range(7):
        world.harvest([{"id": n, "title": dice.choice("ab")} for n in range(150) if dice.random() < 0.6])
        if dice.random() < 0.3:
            loop.resync(world.backend, world.id)
        if dice.random() < 0.3:
            world.save(turSNSites=[f"site{step}"])
        world.backend.clock.sleep(dice.choice([0, 7200]))
        down_after(turing, dice.randrange(4))
        world.deliver()
    up(turing)
    world.deliver()
    assert_equal(world, turing)
    assert {key[0] for key in turing.documents} == set(world.source["turSNSites"])


def test_an_inspection_that_is_asked_for_during_a_delivery_is_still_owed(world, turing):
    def as_an_upgrade_does(now):
        now.head.ledger = now.head.ledger.model_copy(update={"one_item": False})
        for delivery in now.deliveries.values():
            delivery.check = True

    world.harvest(numbered(3))
    turing.intercept = lambda call: state.change(world.backend, world.id, as_an_upgrade_does) and None
    loop.deliver(world.backend, world.id, next(iter(world.state.deliveries)))
    assert (world.delivery.position, world.delivery.check) == (1, True)
