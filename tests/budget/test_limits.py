"""Whose limits count, whose counters are drawn on, the provider's own meter, and the schedule of a spent budget."""

from threading import Event, Lock

import pytest

from pagewalk.backends.ports import Stale, Write
from pagewalk.budget import key_limits, meter
from pagewalk.draft import draft
from pagewalk.preview import preview
from pagewalk.run import worker
from pagewalk.service import runs, saving, views
from pagewalk.sources import registry
from pagewalk.sources.loading import read_source
from tests.schedule.test_next_run import pass_time
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, paged, pages_of, single


@pytest.fixture(autouse=True)
def endless(engine):
    engine.api.answer = pages_of(numbered(1000))


def keyed(name, **limits):
    return paged(name=name, budget={"key": "acme", **limits})


def stored(engine, name="s"):
    return registry.named(engine.backend.table, name)


def look(engine, manifest, saved=None):
    return preview(engine.backend, read_source(manifest), saved and stored(engine, saved))


class TestKey:
    @pytest.mark.parametrize("window", ["callsPerDay", "callsPerWeek", "callsPerMonth"])
    @pytest.mark.parametrize("own", [0, 50])
    def test_the_strictest_limit_holds_for_runs_and_previews(self, engine, window, own):
        engine.save(keyed("strict", **{window: 5}))
        expect(engine.run(keyed("s", **{window: own})), reason="budget", calls=5)
        assert look(engine, keyed("unsaved")).calls == 0
        assert 5 in [each["limit"] for each in meter.of(engine.backend, stored(engine)).usage()["windows"]]

    def test_the_pace_is_shared_and_the_limit_of_a_run_is_not(self, engine):
        engine.save(keyed("strict", callsPerMinute=2, maxCallsPerRun=1))
        start = engine.clock.now()
        expect(engine.run(keyed("s", callsPerMinute=600, maxCallsPerRun=3)), calls=3)
        assert engine.clock.now() - start >= 60

    def test_a_limit_goes_with_the_last_source_that_gives_it(self, engine):
        for name in "abc":
            engine.save(keyed(name, callsPerDay=2))
        expect(engine.run(loose := keyed("s", callsPerDay=9)), calls=2)
        engine.save(keyed("a", callsPerDay=20))
        engine.save(keyed("b", key="other", callsPerDay=2))
        expect(engine.run(loose), calls=0)
        saving.delete(engine.backend, engine.state("c").id)
        expect(engine.run(loose), calls=7)

    @pytest.mark.parametrize(
        ("running", "saved", "calls"),
        [
            (keyed("s"), keyed("strict", callsPerDay=3), 3),
            (paged(budget={"callsPerDay": 50}), paged(budget={"callsPerDay": 4}), 4),
            (paged(budget={"callsPerDay": 50}), keyed("s", callsPerDay=4), 4),
            (paged(budget={"maxCallsPerRun": 50}), paged(budget={"maxCallsPerRun": 3}), 3),
            (paged(), paged(budget={"callsPerDay": 4}), 3 + 4),
        ],
    )
    def test_a_limit_that_is_saved_during_a_run_holds_from_its_next_call(self, engine, running, saved, calls):
        def answer(call):
            if call.query["page"] == "3":
                engine.save(saved)
            return pages_of(numbered(1000))(call)

        engine.api.answer = answer
        expect(engine.run(running), reason="budget", calls=calls)

    def test_a_source_brings_its_calls_to_the_key_that_it_is_given(self, engine):
        for name in "ab":
            engine.run(paged(name=name, budget={"callsPerDay": 3}))
            engine.save(keyed(name, callsPerDay=7))
        expect(engine.run(keyed("a", callsPerDay=7)), reason="budget", calls=1)

    def test_taking_the_key_away_again_resets_nothing(self, engine):
        engine.run(own := paged(budget={"callsPerDay": 3}))
        engine.save(keyed("s"))
        expect(engine.run(own), reason="budget", calls=0)

    def test_a_preview_that_leaves_the_key_out_is_still_under_it(self, engine):
        engine.run(keyed("s", callsPerDay=3))
        assert look(engine, paged(budget={"callsPerMinute": 600}), "s").calls == 0

    def test_a_save_that_is_applied_but_reported_as_failed_still_reaches_the_run(self, engine, monkeypatch):
        table, write = engine.backend.table, engine.backend.table.write

        def lose_the_reply(*writes):
            write(*writes)
            if writes[0].group == registry.GROUP:
                raise Stale

        def answer(call):
            if call.query["page"] == "3":
                monkeypatch.setattr(table, "write", lose_the_reply)
                engine.save(keyed("strict", callsPerDay=5))
            return pages_of(numbered(1000))(call)

        engine.api.answer = answer
        expect(engine.run(keyed("s")), reason="budget", calls=5)

    def test_sources_that_format_1_saved_give_their_limits(self, engine):
        engine.save(keyed("strict", callsPerDay=4))
        source_id = engine.save(keyed("s"))
        engine.backend.table.write(Write(key_limits.GROUP, "acme", None), Write(*key_limits.BUILT, None))
        expect(worker.run_now(engine.backend, source_id), reason="budget", calls=4)


def metered(host="api.test", name="s", calls=3):
    return paged(name=name, request={"url": f"https://{host}/list?page={{page}}"}, budget={"callsPerDay": calls})


class TestPreviews:
    def test_nameless_ones_of_different_apis_share_no_counter(self, engine):
        assert [look(engine, metered(host, "preview")).calls for host in ("a.test", "b.test", "a.test")] == [2, 2, 1]

    @pytest.mark.parametrize("saved", [None, "s"])
    def test_one_of_another_api_leaves_a_namesakes_budget_alone(self, engine, saved):
        engine.save(metered())
        assert look(engine, metered("other.test"), saved).calls == 2
        expect(engine.run(metered()), calls=3)

    @pytest.mark.parametrize("name", ["s", "preview"])
    def test_the_source_that_is_then_saved_takes_their_calls_over(self, engine, name):
        look(engine, metered(name=name))
        expect(engine.run(metered()), reason="budget", calls=1)

    def test_moving_a_source_to_another_host_resets_nothing(self, engine):
        engine.run(metered(calls=2))
        look(engine, metered("other.test", calls=5), "s")
        expect(engine.run(metered("other.test", calls=5)), reason="budget", calls=1)

    def test_a_saved_or_deleted_sources_calls_count_in_one(self, engine):
        engine.run(metered())
        assert look(engine, metered()).calls == look(engine, paged()).calls == 0
        saving.delete(engine.backend, engine.state().id)
        assert look(engine, metered()).calls == 0


class Provider:
    """Allows so many calls in each window, and says so in its headers."""

    def __init__(self, engine, calls, seconds, records=45):
        self.clock, self.calls, self.seconds = engine.clock, calls, seconds
        self.honest, self.used, self.reset, self.refused = pages_of(numbered(records)), 0, 0, 0
        engine.api.answer = self

    def __call__(self, call):
        if self.clock.now() >= self.reset:
            self.used, self.reset = 0, int(self.clock.now()) + self.seconds
        self.used += 1
        headers = {"X-RateLimit-Remaining": max(self.calls - self.used, 0), "X-RateLimit-Reset": self.reset}
        self.refused += self.used > self.calls
        return Answer({}, 403, headers) if self.used > self.calls else Answer(self.honest(call), 200, headers)


class TestProvidersMeter:
    @pytest.mark.parametrize("budget", [{}, {"callsPerDay": 99}])
    @pytest.mark.parametrize("seconds", [3, 90])
    def test_no_call_is_made_while_none_are_left(self, engine, budget, seconds):
        provider = Provider(engine, 2, seconds)
        for _ in range(2):
            expect(engine.run(paged(paging={"totalPath": "total"}, budget=budget)), status="complete", calls=5)
        assert provider.refused == 0

    def test_that_holds_for_the_next_invocation_and_for_a_preview(self, engine):
        provider = Provider(engine, 2, 900)
        runs.request(engine.backend, source_id := engine.save(paged()))
        report = worker.work(engine.backend, source_id, deadline=engine.clock.now() + 900)
        expect(report, status="parked", fetched=20)
        assert report.message == "Waiting until 2026-03-04T09:15:00Z. The API says that no calls are left."
        assert (look(engine, paged(), "s").calls, provider.refused) == (0, 0)

    def test_it_holds_for_the_sources_of_one_key(self, engine):
        provider = Provider(engine, 6, 90)
        assert [engine.run(keyed(name)).status for name in "ab"] == ["complete"] * 2
        assert provider.refused == 0

    def test_it_holds_for_the_source_that_a_preview_becomes(self, engine):
        provider = Provider(engine, 2, 90)
        look(engine, paged())
        assert (engine.run(paged()).status, provider.refused) == ("complete", 0)

    def test_no_more_calls_are_in_flight_than_are_left(self, engine):
        provider, lock = Provider(engine, 4, 90, records=200), Lock()

        def answer(call):
            with lock:
                reply = provider(call)
            Event().wait(0.02)  # time for further calls to leave before this one says anything
            return reply

        engine.api.answer = answer
        expect(engine.run(paged(paging={"totalPath": "total", "concurrency": 8})), status="complete", records=200)
        assert provider.refused == 0

    @pytest.mark.parametrize("first", [[], [Answer({}, 503)]])
    def test_an_empty_page_that_says_none_are_left_is_not_taken_for_the_end(self, engine, first):
        throttled = [Answer({"results": []}, 200, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 30}), *first]
        honest = pages_of(numbered(45), total=False)
        engine.api.answer = lambda call: throttled.pop() if call.query["page"] == "3" and throttled else honest(call)
        expect(engine.run(paged()), status="complete", records=45)

    def test_the_end_is_believed_the_second_time(self, engine):
        Provider(engine, 1, 1)
        expect(engine.run(paged()), status="complete", calls=7)

    def test_a_draft_stops_too(self, engine):
        provider = Provider(engine, 1, 900)
        assert "asks for no call until" in " ".join(draft(engine.backend, URL + "?page=1").notes)
        assert provider.refused == 0

    def test_a_refusal_is_waited_out(self, engine):
        provider = Provider(engine, 9, 900)
        provider.used, provider.reset = 9, engine.clock.now() + 600
        expect(engine.run(paged()), status="complete", calls=7)

    def test_a_reset_that_is_days_away_ends_the_run_and_keeps_its_place(self, engine):
        provider, manifest = Provider(engine, 3, 5 * 86400, records=35), paged(paging={"resume": True})
        expect(engine.run(manifest), reason="budget", records=30)
        expect(engine.run(manifest), reason="budget", calls=0)
        engine.clock.sleep(5 * 86400)
        expect(engine.run(manifest), status="complete", calls=2, records=35)
        assert provider.refused == 0

    def test_a_changed_source_asks_again(self, engine):
        Provider(engine, 3, 5 * 86400)
        engine.run(paged())
        engine.api.answer = pages_of(numbered(5))
        expect(engine.run(paged(description="on a larger plan")), calls=2)

    def test_a_change_wakes_a_run_that_waits(self, engine):
        Provider(engine, 2, 80_000)
        runs.request(engine.backend, source_id := engine.save(paged()))
        expect(worker.work(engine.backend, source_id), status="parked")
        engine.api.answer = pages_of(numbered(45))
        engine.save(paged(description="on a larger plan"))
        expect(worker.work(engine.backend, source_id), status="complete", records=45)

    @pytest.mark.parametrize("paging", [{}, {"endStatus": [400]}])
    @pytest.mark.parametrize("reset", [{}, {"RateLimit-Reset": 5 * 86400}])
    def test_a_400_that_says_none_are_left_is_not_the_end_of_the_list(self, engine, paging, reset):
        refusal = Answer({}, 400, {"RateLimit-Remaining": 0, **reset})
        engine.api.answer = lambda call: {"results": numbered(7)} if call.query["page"] == "1" else refusal
        expect(engine.run(paged(paging=paging)), status="partial", reason="call_failed")

    def test_a_404_that_took_the_last_call_is_asked_only_once_more(self, engine):
        engine.api.answer = lambda call: Answer({}, 404, {"RateLimit-Remaining": 0, "RateLimit-Reset": 1})
        expect(engine.run(single()), status="failed", calls=2)

    @pytest.mark.parametrize("refusal", [Answer({}, 408), Answer({}, 403, {"X-RateLimit-Remaining": 0})])
    def test_a_resumable_walk_outlives_a_passing_refusal(self, engine, refusal):
        manifest, honest = paged("cursor", {"resume": True}), pages_of(numbered(45))
        engine.api.answer = lambda call: refusal if call.query["cursor"] == "20" else honest(call)
        for _ in range(2):
            expect(engine.run(manifest), reason="call_failed")
        engine.api.answer = honest
        expect(engine.run(manifest), status="complete", calls=3, records=45)


class TestSchedule:
    def every_minute(self, name="s", **budget):
        return {"name": name, "schedule": {"every": "PT1M"}, "jsonApiManifest": paged(name=name, budget=budget)}

    def next_run(self, engine):
        return views.view(engine.backend, stored(engine))["status"]["nextRun"]

    def test_the_next_run_is_when_calls_renew(self, engine):
        engine.save(self.every_minute(callsPerDay=3))
        assert (pass_time(engine, 600), self.next_run(engine)) == ([0], "2026-03-05T00:00:00Z")
        engine.clock.sleep(15 * 3600 - 660)
        assert (pass_time(engine, 300), len(engine.api.calls)) == ([1], 6)

    def test_no_empty_run_starts_after_another_source_has_spent_the_key(self, engine):
        engine.save(self.every_minute(key="acme"))
        engine.run(keyed("strict", callsPerDay=3))
        assert (pass_time(engine, 300), self.next_run(engine)) == ([], "2026-03-05T00:00:00Z")
        engine.save(keyed("strict", callsPerDay=5))
        assert (pass_time(engine, 900), len(engine.api.calls)) == ([5], 5)

    def test_raising_the_limit_brings_the_next_run_back(self, engine):
        engine.save(self.every_minute(callsPerDay=3))
        pass_time(engine, 300)
        engine.save(self.every_minute(callsPerDay=5))
        assert (pass_time(engine, 300), len(engine.api.calls)) == ([0], 5)

    def test_the_limit_of_a_run_puts_nothing_off(self, engine):
        engine.save(self.every_minute(maxCallsPerRun=1, callsPerDay=99))
        assert pass_time(engine, 180) == [0, 1, 2]
