import threading
from random import Random
from time import sleep

import pytest

from pagewalk.run import worker
from pagewalk.service import runs
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, paged, pages_of, single

PARENT = single(name="parent")


def child(**for_each):
    fields = [{"name": "title"}, {"name": "of", "path": "@item.title"}]
    return single(request={"url": URL + "/{item.id}"}, fields=fields, forEach={"source": "parent", **for_each})


def items_called(engine, since=0):
    return [call.path.rpartition("/")[2] for call in engine.api.calls[since:] if call.path != "/list"]


@pytest.fixture
def parents(engine):
    parents = numbered(10)
    engine.api.answer = lambda call: parents if call.path == "/list" else numbered(2)
    return parents


def test_a_parent_that_has_never_run_fails_the_run(engine, parents):
    engine.save(PARENT)
    report = engine.run(child())
    expect(report, status="failed", calls=0)
    assert "'parent', which has never run" in report.message


def test_items_are_worked_through_across_days_and_then_only_changed_ones_cost_a_call(engine, parents):
    engine.run(PARENT)
    manifest = child(onlyChanged=True) | {"budget": {"callsPerDay": 4}}
    for status in ("partial", "partial", "complete"):
        expect(engine.run(manifest), status=status)
        engine.clock.sleep(86400)
    assert items_called(engine) == list("0123456789")
    parents[4]["title"] = "renamed"
    del parents[9]
    engine.run(PARENT)
    expect(engine.run(manifest), status="complete", calls=1, updated=2, removed=2, records=18)
    assert engine.rows()["4:0"]["of"] == "renamed"
    expect(engine.run(manifest), status="complete", calls=0)


def test_with_resume_a_pass_over_the_items_ends_before_the_next_begins(engine, parents):
    engine.run(PARENT)
    manifest = child() | {"budget": {"maxCallsPerRun": 6}, "paging": {"resume": True}}
    assert [(report.status, report.calls) for report in (engine.run(manifest) for _ in range(3))] == [
        ("partial", 6),
        ("complete", 4),
        ("partial", 6),
    ]


def test_a_failed_item_keeps_its_rows_and_goes_first_next_time(engine):
    replies = {"a": numbered(2), "b": numbered(2), "c": numbered(2)}
    engine.api.answer = lambda call: replies[call.path[-1]]
    manifest = single(request={"url": URL + "/{item}"}, forEach={"values": list("abc")})
    engine.run(manifest)
    replies |= {"a": numbered(1), "b": Answer({}, 403)}
    report = engine.run(manifest)
    expect(report, status="partial", reason="call_failed", removed=1, records=5)
    assert "'b'" in report.message
    replies |= dict.fromkeys("ac", Answer({}, 403))
    expect(engine.run(manifest), status="failed", records=5)
    assert items_called(engine, since=6) == list("bac")


def test_items_that_go_together_wait_for_a_second_run(engine, parents):
    parents[:] = numbered(80)
    engine.run(PARENT)
    engine.run(child(onlyChanged=True))
    del parents[5:]
    engine.run(PARENT)
    expect(engine.run(child(onlyChanged=True)), reason="sweep_held", held=150, records=160)
    expect(engine.run(child(onlyChanged=True)), status="complete", removed=150, calls=0)


def test_adding_or_dropping_for_each_removes_nothing_until_a_run_is_complete(engine):
    engine.api.answer = lambda call: numbered(3)
    engine.run(single())
    each = single(request={"url": URL + "/{item}"}, forEach={"values": ["a", "b"]})
    expect(engine.run(each | {"budget": {"maxCallsPerRun": 1}}), removed=0, records=6)
    expect(engine.run(each), status="complete", removed=3, records=6)
    expect(engine.run(single(paging={"maxRecords": 1})), removed=0, records=7)
    expect(engine.run(single()), removed=6, records=3)


def test_an_item_keeps_its_offset_when_its_record_changes_in_ways_that_the_child_does_not_use(engine):
    parents = [{"id": 1, "title": "a", "stars": 1}]
    engine.api.answer = lambda call: parents if call.path == "/list" else [{"id": 1, "at": "2026-01-05T00:00:00Z"}]
    manifest = child() | {"request": {"url": URL + "/{item.id}?since={offset.timestamp}"}, "changes": {"path": "at"}}

    def since(**edit):
        parents[0] |= edit
        engine.run(PARENT)
        engine.run(manifest)
        return engine.api.calls[-1].query["since"][:4]

    assert [since(), since(stars=2), since(title="b")] == ["1970", "2026", "1970"]


@pytest.mark.parametrize("limit", [0, 7])
@pytest.mark.parametrize("for_each", [None, {"values": list(range(12))}])
def test_concurrency_gives_the_dataset_of_one_call_at_a_time(engine, limit, for_each):
    # Each page holds id 0 anew, so the order in which pages are taken shows.
    honest = pages_of([{"id": n if n % 10 else 0, "n": n} for n in range(5 if for_each else 200)])
    random, lock, flying = Random(1), threading.Lock(), []

    def answer(call):
        with lock:
            flying.append(flying[-1] + 1 if flying else 1)
        sleep(0.01 + random.random() / 100)
        with lock:
            flying.append(flying[-1] - 1)
        return honest(call)

    engine.api.answer = answer
    calls = {}
    for name, concurrency in (("one", 1), ("many", 4)):
        paging = {"totalPath": "total", "concurrency": concurrency}
        manifest = paged(paging=paging, name=name, budget={"callsPerDay": limit})
        if for_each:
            manifest |= {"forEach": for_each, "request": {"url": URL + "/{item}?page={page}"}}
        calls[name] = engine.run(manifest).calls
    assert engine.rows("many") == engine.rows("one")
    assert calls["many"] == calls["one"] == len(engine.api.calls) / 2
    assert 1 < max(flying) <= 4


def each(values, **rest):
    return single(request={"url": URL + "/{item}"}, forEach={"values": list(values), **rest.pop("also", {})}, **rest)


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize("calls", [1, 2])
def test_items_that_always_fail_do_not_starve_the_others(engine, resume, calls):
    engine.api.answer = lambda call: Answer({}, 403) if call.path[-1] in "ab" else numbered(1)
    manifest = each("abcd", budget={"maxCallsPerRun": calls}, paging={"resume": resume})
    reports = [engine.run(manifest) for _ in range(16)]
    assert reports[0].status == "partial"
    assert set(items_called(engine)[-8:]) == set("abcd")


def test_a_new_value_costs_only_its_own_walk(engine):
    engine.api.answer = lambda call: numbered(1)
    engine.run(each("ab", also={"onlyChanged": True}))
    expect(engine.run(each("abc", also={"onlyChanged": True})), calls=1, records=3)


def test_items_are_walked_again_after_a_plain_walk_replaced_their_rows(engine):
    engine.api.answer = lambda call: numbered(1)
    for manifest in (each("ab", also={"onlyChanged": True}), single(), each("ab", also={"onlyChanged": True})):
        engine.run(manifest)
    assert sorted(engine.rows()) == ["a:0", "b:0"]


def test_a_gone_item_stays_while_the_api_gives_no_records_at_all(engine):
    engine.api.answer = lambda call: numbered(3) if call.path[-1] == "a" else []
    engine.run(each("a"))
    expect(engine.run(each("b")), reason="sweep_held", records=3)
    expect(engine.run(each("b", sweep={"allowEmpty": True})), status="complete", records=0)


@pytest.mark.parametrize("budget", [{"maxCallsPerRun": 12}, {"callsPerDay": 12}])
def test_concurrent_items_of_many_pages_finish_within_a_budget(engine, budget):
    engine.api.answer = pages_of(numbered(25))
    request = {"url": URL + "/{item}?page={page}"}
    engine.run(paged(paging={"concurrency": 8}, request=request, forEach={"values": list("abcdefgh")}, budget=budget))
    assert sorted(items_called(engine)) == list("aaaabbbbcccc")


def test_a_checkpoint_does_not_grow_with_the_items(engine, parents):
    def parked_size(items):
        parents[:] = numbered(items)
        engine.run(PARENT)
        runs.request(engine.backend, source_id := engine.save(child() | {"name": f"of {items}"}))
        expect(worker.work(engine.backend, source_id), status="parked", calls=items)
        return len(engine.state(f"of {items}").write().doc)

    def answer(call):
        last = call.path == f"/list/{len(parents) - 1}"
        return parents if call.path == "/list" else Answer({}, 429, {"Retry-After": 900}) if last else numbered(1)

    engine.api.answer = answer
    small, large = parked_size(10), parked_size(1000)
    assert large - small < 50


def test_a_pass_is_not_complete_while_an_item_fails(engine):
    engine.api.answer = lambda call: Answer({}, 403) if call.path[-1] == "a" else numbered(3)
    engine.run(single())
    manifest = each("abc", paging={"resume": True}, budget={"maxCallsPerRun": 2})
    assert {(report.status, report.removed) for report in (engine.run(manifest) for _ in range(8))} == {("partial", 0)}


def test_an_item_whose_retries_take_the_budget_does_not_starve_the_others(engine):
    engine.api.answer = lambda call: Answer({}, 500) if call.path[-1] == "a" else numbered(1)
    assert [engine.run(each("abc", budget={"maxCallsPerRun": 3})).records for _ in range(2)] == [0, 2]


def test_items_that_can_never_finish_do_not_keep_a_pass_open(engine):
    engine.api.answer = lambda call: pages_of(numbered(1 if call.path[-1] == "c" else 90))(call)
    manifest = paged(paging={"resume": True, "maxRecords": 40, "totalPath": "total"}, budget={"maxCallsPerRun": 3})
    manifest |= {"request": {"url": URL + "/{item}?page={page}"}, "forEach": {"values": list("cab")}}
    for _ in range(12):
        engine.run(manifest)
    assert items_called(engine).count("c") >= 3


def test_an_item_whose_cursor_expires_between_runs_does_not_keep_a_pass_open(engine):
    def answer(call):
        run, cursor = engine.state().runs, call.query["cursor"]
        if cursor and not cursor.startswith(f"{run}-"):
            return Answer({}, 410)
        following = None if call.path[-1] == "b" else f"{run}-{len(engine.api.calls)}"
        return {"results": numbered(10, len(cursor)), "next": following}

    engine.api.answer = answer
    manifest = paged("cursor", {"resume": True, "maxPages": 2}, forEach={"values": list("ab")})
    for _ in range(7):
        engine.run(manifest | {"request": {"url": URL + "/{item}?cursor={cursor}"}})
    assert items_called(engine).count("b") > 1


def test_a_failed_plain_walk_forgets_no_item(engine):
    engine.api.answer = lambda call: Answer({}, 403) if call.path == "/list" else numbered(1)
    for manifest in (each("ab"), single(), each("a")):
        engine.run(manifest)
    assert list(engine.rows()) == ["a:0"]
