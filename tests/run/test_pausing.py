"""Walks that stop and go on: across invocations, across runs, and after a worker's death."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagewalk.budget import meter
from pagewalk.errors import Conflict
from pagewalk.run import worker
from pagewalk.service import runs
from pagewalk.service.saving import delete, update
from pagewalk.sources.loading import read_source
from pagewalk.sources.registry import named
from pagewalk.sources.source import UnsavedSource
from tests.support.api import Answer, numbered
from tests.support.engine import URL, Engine, expect, paged, pages_of, single


class Killed(BaseException):
    pass


def taking(seconds, engine, answer):
    def slow(call):
        engine.clock.sleep(seconds)
        return answer(call)

    return slow


def invoke_until_done(engine, source_id, seconds):
    runs.request(engine.backend, source_id)
    for invocations in range(1, 100):
        report = worker.work(engine.backend, source_id, deadline=engine.clock.now() + seconds)
        if report.finished:
            return report, invocations
    raise AssertionError("the run never ended")


@settings(max_examples=20)
@given(
    mode=st.sampled_from(["page", "offset", "cursor", "link"]),
    values=st.lists(st.tuples(st.integers(0, 12), st.sampled_from([1, 2.5, "x", None])), min_size=1, max_size=14),
    identified=st.booleans(),
    calls=st.integers(1, 3),
)
def test_stopping_after_any_page_gives_the_dataset_of_an_unbroken_walk(
    tmp_path_factory, mode, values, identified, calls
):
    engine = Engine(tmp_path_factory.mktemp("home"))
    # `n` is not published; it keeps honest pages from looking like repeats.
    records = [{"id": id_, "v": value, "n": [n]} for n, (id_, value) in enumerate(values)]
    engine.api.answer = taking(100, engine, pages_of(records, 3))
    manifest = paged(mode, {"size": 3}, flatten={"arrays": False})
    if not identified:
        del manifest["id"]
    unbroken = engine.run(manifest)

    report, _ = invoke_until_done(engine, engine.save(manifest | {"name": "invocations"}), seconds=calls * 200)
    expect(report, status=unbroken.status, calls=unbroken.calls, fetched=unbroken.fetched)
    resumed = manifest | {"name": "runs", "paging": manifest["paging"] | {"resume": True, "maxPages": calls}}
    reports = (engine.run(resumed) for _ in range(unbroken.calls))
    assert any(report.status == "complete" for report in reports)
    assert engine.rows("invocations") == engine.rows("runs") == engine.rows()


def test_a_long_wait_is_spent_parked(engine):
    replies = [numbered(2), Answer({}, 429, {"Retry-After": 300})]
    engine.api.answer = lambda call: replies.pop()
    source_id, start = engine.save(single()), engine.clock.now()
    runs.request(engine.backend, source_id)
    expect(worker.work(engine.backend, source_id, deadline=start + 900), status="parked", calls=1)
    assert (engine.clock.now(), engine.state().harvest_due()) == (start, start + 300)
    assert worker.work(engine.backend, source_id, deadline=start + 900) is None
    engine.clock.sleep(300)
    expect(worker.work(engine.backend, source_id, deadline=start + 1200), status="complete", calls=2, records=2)


def test_a_long_wait_holds_no_thread_of_the_local_scheduler(engine):
    engine.api.answer = lambda call: Answer({}, 429, {"Retry-After": 300})
    runs.request(engine.backend, source_id := engine.save(single()))
    expect(worker.work(engine.backend, source_id), status="parked", calls=1)
    assert engine.state().lease is None


def dying_on(page, engine, records):
    honest = taking(30, engine, pages_of(records))

    def answer(call):
        if call.query["page"] == str(page):
            raise Killed
        return honest(call)

    return answer


def test_a_dead_workers_run_goes_on_from_its_checkpoint(engine):
    engine.api.answer = dying_on(3, engine, numbered(35))
    with pytest.raises(Killed):
        engine.run(paged())
    run = engine.state().run.report.run
    engine.api.answer = pages_of(numbered(35))
    expect(report := engine.run(paged()), run=run, status="complete", records=35)
    assert report.warnings == [worker.TAKEN_UP.format(report.started)]
    assert [call.query["page"] for call in engine.api.calls] == ["1", "2", "3", "3", "4", "5"]


def test_a_run_is_taken_over_three_times_at_most(engine):
    engine.api.answer = dying_on(1, engine, [])
    runs.request(engine.backend, source_id := engine.save(paged()))
    for _ in range(4):
        with pytest.raises(Killed):
            worker.work(engine.backend, source_id)
    expect(worker.work(engine.backend, source_id), status="failed", reason="crashed")
    assert len(engine.api.calls) == 4


def test_calls_made_since_the_last_checkpoint_count_against_the_run(engine):
    manifest, honest = paged(budget={"maxCallsPerRun": 6}), pages_of(numbered(500))

    def answer(call):
        if len(engine.api.calls) == 4:
            raise Killed
        return honest(call)

    engine.api.answer = answer
    with pytest.raises(Killed):
        engine.run(manifest)
    expect(engine.run(manifest), reason="budget")
    assert len(engine.api.calls) == 6


def test_a_source_has_one_run_at_a_time(engine):
    def answer(call):
        with pytest.raises(Conflict, match="already running"):
            engine.run(single())
        return numbered(1)

    engine.api.answer = answer
    expect(engine.run(single()), status="complete", calls=1)


def test_a_cancelled_run_publishes_what_it_fetched(engine):
    honest = taking(30, engine, pages_of(numbered(100)))

    def answer(call):
        if call.query["page"] == "2":
            assert runs.cancel(engine.backend, engine.state().id)
        return honest(call)

    engine.api.answer = answer
    expect(engine.run(paged()), status="partial", reason="cancelled", records=20)
    assert not runs.cancel(engine.backend, engine.state().id)


@pytest.mark.parametrize("refusal", [Answer({}, 410), {"results": [], "next": None}])
def test_a_saved_cursor_that_has_expired_starts_the_walk_again(engine, refusal):
    manifest, honest = paged("cursor", {"resume": True}), pages_of(numbered(25))
    engine.api.answer = honest
    engine.run(manifest)
    expect(engine.run(manifest | {"budget": {"maxCallsPerRun": 1}}), reason="budget")
    refusals = [refusal]
    engine.api.answer = lambda call: refusals.pop() if refusals else honest(call)
    expect(engine.run(manifest), status="complete", calls=4, removed=0)


def test_a_changed_manifest_starts_a_resumed_walk_again(engine):
    engine.api.answer = pages_of(numbered(45))
    manifest = paged(paging={"resume": True, "maxPages": 2})
    engine.run(manifest)
    engine.run(manifest | {"fields": [{"name": "title"}]})
    assert [call.query["page"] for call in engine.api.calls] == ["1", "2", "1", "2"]


def test_a_saved_link_holds_no_secret(engine, tmp_path):
    def answer(call):
        assert call.query["key"] == "k3y/+é"
        at = int(call.query.get("at", 0))
        return {"results": numbered(10, at), "link": f"?at={at + 10}&key=k3y%2F%2B%C3%A9" if at < 20 else None}

    engine.api.answer = answer
    manifest = paged("link", {"resume": True, "maxPages": 2}, request={"url": URL + "?key={secret:key}"})
    engine.run(manifest, {"key": "k3y/+é"})
    files = [file for file in tmp_path.rglob("*") if file.is_file() and file.parent.name != "secrets"]
    assert not [file for file in files if b"k3y" in file.read_bytes()]
    expect(engine.run(manifest), status="complete", records=30)


def test_a_budget_outlives_its_source_and_renews_with_the_day(engine):
    engine.api.answer = pages_of(numbered(100))
    manifest = paged(budget={"callsPerDay": 3})
    assert "paging.resume" in engine.run(manifest).message
    delete(engine.backend, engine.state().id)
    expect(engine.run(manifest), reason="budget", calls=0)
    assert meter.of(engine.backend, named(engine.backend.table, "s")).usage()["windows"][0]["left"] == 0
    engine.clock.sleep(86400)
    expect(engine.run(manifest), calls=3)


def test_a_budget_follows_a_renamed_source_past_its_deletion(engine):
    engine.api.answer = pages_of(numbered(100))
    manifest = paged(budget={"callsPerDay": 3})
    engine.run(manifest | {"name": "old"})
    source_id = engine.state("old").id
    update(engine.backend, source_id, UnsavedSource(read_source(manifest).source, {}))
    delete(engine.backend, source_id)
    expect(engine.run(manifest), reason="budget", calls=0)


def test_a_redirect_is_followed_at_a_slow_pace(engine):
    engine.api.answer = lambda call: Answer(b"", 302, {"Location": "/new"}) if call.path == "/list" else numbered(2)
    start = engine.clock.now()
    expect(engine.run(single(budget={"callsPerMinute": 2, "callsPerDay": 9})), status="complete", calls=2)
    assert engine.clock.now() - start >= 30


def test_a_token_is_renewed_only_once_at_a_slow_pace(engine):
    engine.api.answer = lambda call: {"access_token": "t0ken"} if call.path == "/token" else Answer({}, 401)
    auth = {"type": "oauth2", "tokenUrl": "https://api.test/token", "clientId": "c", "clientSecret": "{secret:s}"}
    report = engine.run(single(auth=auth, budget={"callsPerMinute": 2, "callsPerDay": 9}), {"s": "s3cret"})
    expect(report, status="failed", calls=2)


def test_a_cancel_that_comes_with_the_last_pages_in_flight_is_too_late(engine):
    engine.api.answer = pages_of(numbered(40))
    manifest = paged(paging={"totalPath": "total", "concurrency": 4, "resume": True})
    expect(engine.run(manifest, stop=lambda: len(engine.api.calls) > 3), status="complete", records=40)
    expect(engine.run(manifest), status="complete", unchanged=40)


def test_a_run_cancelled_as_it_parks_is_due_at_once(engine):
    def answer(call):
        runs.cancel(engine.backend, source_id)
        return Answer({}, 429, {"Retry-After": 5000})

    engine.api.answer = answer
    runs.request(engine.backend, source_id := engine.save(single()))
    worker.work(engine.backend, source_id, deadline=engine.clock.now() + 900)
    expect(worker.work(engine.backend, source_id, deadline=engine.clock.now() + 900), reason="cancelled")


class TestSavedCursor:
    manifest = paged("cursor", {"resume": True})

    @pytest.fixture
    def honest(self, engine):
        engine.api.answer = honest = pages_of(numbered(25))
        engine.run(self.manifest | {"budget": {"maxCallsPerRun": 1}})
        return honest

    def test_one_that_keeps_getting_a_500_is_given_up_on_the_third_run(self, engine, honest):
        def answer(call):
            started_again = any(not made.query["cursor"] for made in engine.api.calls[1:])
            return honest(call) if started_again else Answer({}, 500)

        engine.api.answer = answer
        assert [engine.run(self.manifest).status for _ in range(3)] == ["failed", "failed", "complete"]

    @pytest.mark.parametrize(("status", "calls"), [(401, 0), (500, 0), (500, 3)])
    def test_one_outlives_an_outage_of_the_whole_api(self, engine, honest, status, calls):
        engine.api.answer = lambda call: Answer({}, status)
        for _ in range(5):
            expect(engine.run(self.manifest | {"budget": {"maxCallsPerRun": calls}}), fetched=0)
        engine.api.answer = honest
        expect(engine.run(self.manifest), status="complete", calls=2, records=25)


@pytest.mark.parametrize("mode", ["page", "offset", "cursor"])
def test_a_repeat_on_a_runs_first_call_is_passed_over(engine, mode):
    manifest = paged(mode, {"resume": True, "maxPages": 1})
    del manifest["id"]
    engine.api.answer = pages_of(records := numbered(15), total=False)
    engine.run(manifest)
    records[:0] = numbered(10, 100)
    manifest["paging"]["maxPages"] = 0
    expect(engine.run(manifest), status="complete", records=15)


@pytest.mark.parametrize("paging", [{"maxPages": 2}, {"maxPages": 1, "totalPath": "total"}])
def test_a_resumed_walk_ends_though_its_empty_last_page_falls_on_a_runs_first_call(engine, paging):
    def answer(call):
        at = int(call.query["cursor"] or 0)
        return {"results": numbered(20)[at : at + 10], "next": at + 10 if at < 20 else None, "total": 20}

    engine.api.answer = answer
    assert "complete" in [engine.run(paged("cursor", {"resume": True, **paging})).status for _ in range(3)]


def test_a_token_is_renewed_after_each_long_wait(engine):
    replies = [numbered(1), *[Answer({}, 401), Answer({}, 429, {"Retry-After": 900})] * 2]
    engine.api.answer = lambda call: {"access_token": "t0ken"} if call.path == "/token" else replies.pop()
    auth = {"type": "oauth2", "tokenUrl": "https://api.test/token", "clientId": "c"}
    expect(engine.run(single(auth=auth)), status="complete", calls=5)
