"""A row goes only when it is missed twice: by a walk and its second look, or by two walks."""

import random

import pytest

from pagewalk.run import worker
from pagewalk.service import runs
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, paged, pages_of

MODES = ["page", "offset", "cursor", "link"]


def serve_list(engine, count, total=False):
    engine.api.answer = pages_of(records := numbered(count), total=total)
    return records


def before_call(engine, number, act):
    """`act` runs before that call of the next run, and answers it if it returns anything."""
    honest, at = engine.api.answer, len(engine.api.calls) + number

    def answer(call):
        instead = act() if len(engine.api.calls) == at else None
        return honest(call) if instead is None else instead

    engine.api.answer = answer


def ids(records):
    return sorted(record["id"] for record in records)


@pytest.mark.parametrize("mode", MODES)
def test_on_a_quiet_list_deletions_go_at_once_for_two_calls_and_one_each(engine, mode):
    chance, records = random.Random(mode), serve_list(engine, 64)
    engine.run(paged(mode))
    for turn in range(10):
        gone = chance.randint(1, 4)
        for _ in range(gone):
            del records[chance.choice([0, -1, 10, chance.randrange(len(records))])]
        at = chance.choice([0, len(records), chance.randrange(len(records))])
        records[at:at] = numbered(chance.choice([0, 1, 25]), 1000 * (turn + 1))
        report = engine.run(paged(mode))
        expect(report, status="complete", removed=gone, held=0, fetched=len(records), duplicates=0)
        walk_alone = -(-len(records) // 10) + (mode in ("page", "offset"))
        assert walk_alone <= report.calls <= walk_alone + 2 + gone
    expect(engine.run(paged(mode)), calls=walk_alone)


def test_a_row_from_the_middle_of_a_page_costs_one_call(engine):
    records = serve_list(engine, 95)
    engine.run(paged())
    del records[55], records[43], records[25]
    expect(engine.run(paged()), removed=3, calls=12)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "change",
    [
        lambda records: records.__delitem__(4),
        lambda records: records.append(records.pop(4) | {"id": 99}),
        lambda records: records.insert(0, records.pop(45)),
        lambda records: records.append(records.pop(4)),
    ],
    ids=["deletion", "deletion and insertion", "edit to the front", "edit to the back"],
)
def test_a_change_between_two_pages_removes_no_live_row(engine, mode, change):
    records = serve_list(engine, 55)
    engine.run(paged(mode))
    before_call(engine, 4, lambda: change(records))
    expect(engine.run(paged(mode)), removed=0)
    for _ in range(2):
        engine.run(paged(mode))
    assert engine.ids() == ids(records)


def test_a_second_look_takes_the_row_that_slipped_by_and_counts_no_duplicate(engine):
    records = serve_list(engine, 55)
    engine.run(paged())

    def change():
        del records[4]
        records[25]["title"] = records[29]["title"] = "edited"

    before_call(engine, 4, change)
    expect(engine.run(paged()), status="complete", held=0, updated=2, duplicates=0, fetched=54)


def test_a_shift_that_is_undone_before_the_second_look_still_shows(engine):
    records = serve_list(engine, 55)
    engine.run(paged())
    before_call(engine, 3, lambda: records.__delitem__(14))
    before_call(engine, 7, lambda: records.insert(15, {"id": 99}))
    expect(engine.run(paged()), removed=0)
    assert 20 in engine.ids()


def test_a_walk_that_skipped_a_row_and_holds_another_is_partial(engine):
    records = serve_list(engine, 55)
    engine.run(paged())
    del records[44]
    before_call(engine, 3, lambda: records.__delitem__(4))
    expect(engine.run(paged()), status="partial", reason="sweep_held", held=1)


@pytest.mark.parametrize(("mode", "false_end"), [("cursor", {"results": numbered(10, 30)}), ("page", {"results": []})])
def test_a_false_end_is_seen_through(engine, mode, false_end):
    serve_list(engine, 45 if mode == "cursor" else 35)
    engine.run(paged(mode))
    before_call(engine, 4, lambda: false_end)
    expect(engine.run(paged(mode)), status="partial", reason="more_available", removed=0, held=0)


@pytest.mark.parametrize("records", [numbered(10), numbered(10, 100)], ids=["from the top", "new arrivals"])
def test_a_last_page_that_leads_on_from_elsewhere_only_holds(engine, records):
    listed = serve_list(engine, 35)
    engine.run(paged("cursor"))
    del listed[-1], listed[15]
    before_call(engine, 6, lambda: {"results": records, "next": 10})
    expect(engine.run(paged("cursor")), status="complete", removed=0, held=2)
    engine.run(paged("cursor"))
    assert not {15, 34} & set(engine.ids())


@pytest.mark.parametrize("count", [5, 35], ids=["one reply", "pages"])
@pytest.mark.parametrize("inner", [False, True])
def test_appended_rows_go_only_when_two_walks_miss_their_record(engine, count, inner):
    expand = {"path": "a", "id": "id", "append": not inner, "expand": {"path": "b", "id": "id", "append": inner}}
    records, manifest = serve_list(engine, count, total=True), paged(paging={"totalPath": "total"}, expand=expand)
    for record in records:
        record["a"] = [{"id": 1, "b": numbered(2)}]
    calls = engine.run(manifest).calls
    del records[3]
    expect(engine.run(manifest), status="complete", calls=calls, removed=0, held=2)
    expect(engine.run(manifest), removed=2)


@pytest.mark.parametrize(("new", "held"), [(19, 0), (49, 1)])
def test_a_row_that_slides_by_beyond_new_neighbours_stays(engine, new, held):
    records = serve_list(engine, 35)
    engine.run(paged())
    records[1:1] = numbered(new, 100)
    before_call(engine, new // 10 + 2, lambda: records.__delitem__(5))
    expect(engine.run(paged()), removed=0, held=held)


def test_a_false_empty_page_does_not_hide_a_row_sent_from_an_edge_to_the_back(engine):
    records = serve_list(engine, 41)
    engine.run(paged())
    records.append(records.pop(20))
    before_call(engine, 5, lambda: {"results": []})
    expect(engine.run(paged()), reason="more_available", removed=0)


def test_a_walk_that_met_an_id_twice_leaves_an_order_that_the_next_can_use(engine):
    records = serve_list(engine, 35)
    before_call(engine, 2, lambda: records.insert(0, {"id": 99}))
    engine.run(paged())
    del records[25]
    expect(engine.run(paged()), removed=1)


@pytest.mark.parametrize("mode", ["page", "cursor"])
def test_a_list_that_may_be_empty_is_asked_twice(engine, mode):
    records, manifest = serve_list(engine, 5), paged(mode, sweep={"allowEmpty": True})
    engine.run(manifest)
    records.clear()
    expect(engine.run(manifest), status="complete", calls=2, removed=5)


def test_a_false_end_does_not_hide_a_row_that_an_edit_has_sent_to_the_back(engine):
    records = serve_list(engine, 31)
    engine.run(paged("cursor"))
    records.append(records.pop(14))
    before_call(engine, 3, lambda: {"results": records[20:30]})
    expect(engine.run(paged("cursor")), removed=0)


def test_a_list_in_another_order_waits_for_the_next_walk_at_no_call(engine):
    records = serve_list(engine, 35)
    engine.run(paged())
    records.reverse()
    del records[20]
    report = engine.run(paged())
    expect(report, status="complete", calls=5, removed=0, held=1)
    assert "1 row that seems gone was kept, because records came twice or in a new order" in report.message
    expect(engine.run(paged()), status="complete", calls=5, removed=1, held=0)


@pytest.mark.parametrize(("place", "held"), [(0, 0), (12, 1), (99, 0)], ids=["front", "middle", "back"])
def test_a_list_whose_records_move_inside_it_is_not_trusted_for_eight_walks(engine, place, held):
    records = serve_list(engine, 45)
    engine.run(paged("cursor"))
    records.insert(place, records.pop(30))
    records[:] = [{"id": 98}, *records, {"id": 99}]
    for _ in range(8):
        engine.run(paged("cursor"))
    del records[25]
    expect(engine.run(paged("cursor")), status="complete", removed=1 - held, held=held)
    del records[25]
    expect(engine.run(paged("cursor")), removed=1 + held, held=0)


@pytest.mark.parametrize("reply", [Answer({}, 403), Answer(b"", 204), {"error": "down"}])
def test_a_second_look_that_fails_only_holds(engine, reply):
    records = serve_list(engine, 35)
    engine.run(paged())
    del records[-1]
    before_call(engine, 8, lambda: reply)
    expect(engine.run(paged()), status="complete", calls=8, removed=0, held=1)


@pytest.mark.parametrize("past_the_end", [lambda last: Answer({}, 404), lambda last: last], ids=["status", "repeat"])
def test_the_end_must_come_again_however_it_is_told(engine, past_the_end):
    records = numbered(35)
    honest = pages_of(records, total=False)
    engine.api.answer = lambda call: (
        honest(call) if honest(call)["results"] else past_the_end({"results": records[30:]})
    )
    engine.run(paged())
    del records[-1]
    expect(engine.run(paged()), status="complete", removed=1, calls=8)


@pytest.mark.parametrize("budget", [{"maxCallsPerRun": 5}, {"maxCallsPerRun": 6}, {"callsPerDay": 5}])
def test_with_too_few_calls_for_a_second_look_none_is_spent_on_it(engine, budget):
    records = serve_list(engine, 35)
    for removed, held in [(0, 0), (0, 1), (1, 0)]:
        expect(engine.run(paged(budget=budget)), status="complete", calls=5, removed=removed, held=held)
        records[:] = [record for record in records if record["id"] != 10]
        engine.clock.sleep(86400)


def test_a_second_look_goes_on_in_another_worker(engine):
    records = serve_list(engine, 55)
    source_id = engine.save(paged())
    engine.run(paged())
    del records[20]
    before_call(engine, 9, lambda: Answer({}, 429, {"Retry-After": 600}))
    runs.request(engine.backend, source_id)
    expect(worker.work(engine.backend, source_id), status="parked", calls=9)
    engine.clock.sleep(600)
    expect(worker.work(engine.backend, source_id), status="complete", calls=11, removed=1)


def test_a_cancel_during_a_second_look_holds(engine):
    records = serve_list(engine, 55)
    engine.run(paged())
    del records[20]
    expect(engine.run(paged(), stop=lambda: len(engine.api.calls) >= 15), status="complete", removed=0, held=1)


def test_a_cursor_walk_that_spanned_runs_is_looked_at_again(engine):
    records, manifest = serve_list(engine, 45), paged("cursor", {"resume": True, "maxPages": 3})
    for _ in range(2):
        engine.run(manifest)
    del records[14]
    engine.run(manifest)
    records[0]["title"] = "edited"
    expect(engine.run(manifest), status="complete", removed=1, calls=3, updated=1, duplicates=0)


def test_a_row_with_no_place_on_file_waits_while_the_others_go(engine):
    records = serve_list(engine, 35)
    engine.run(paged())
    records.insert(5, {"id": 99})
    before_call(engine, 2, lambda: Answer({}, 403))
    engine.run(paged())
    del records[25], records[5]
    expect(engine.run(paged()), status="complete", removed=1, held=1)
    assert 99 in engine.ids()


def test_records_with_no_id_are_proven_gone_too_and_never_doubled(engine):
    records, manifest = serve_list(engine, 35), paged(id=None)
    records[3] = records[4]
    engine.run(manifest)
    records[15]["title"] = "edited"
    expect(engine.run(manifest), status="complete", added=1, removed=1, records=35)
    del records[25]
    before_call(engine, 6, lambda: records[0].update(title="edited after the walk"))
    expect(engine.run(manifest), added=0, removed=0, held=1)


@pytest.mark.parametrize("concurrency", [1, 4])
def test_each_item_keeps_its_own_order(engine, concurrency):
    lists = {name: numbered(25) for name in "abc"}
    engine.api.answer = lambda call: pages_of(lists[call.query["of"]], total=False)(call)
    request = {"url": URL + "?page={page}&of={item}"}
    manifest = paged(paging={"concurrency": concurrency}, request=request, forEach={"values": list("abc")})
    engine.run(manifest)
    for name in "bca":
        del lists[name][10]
        expect(engine.run(manifest), status="complete", removed=1, held=0, calls=14)


def test_a_run_that_leaves_the_order_as_it_was_does_not_write_it_again(engine):
    records = serve_list(engine, 35)
    engine.run(paged())
    first = engine.state().head.orders
    records[3]["title"] = "edited"
    engine.run(paged())
    assert engine.state().head.orders == first
    records.pop()
    expect(engine.run(paged()), removed=1)
    assert [blob.key for blob in engine.backend.blobs.list("") if "orders" in blob.key] == [engine.state().head.orders]
