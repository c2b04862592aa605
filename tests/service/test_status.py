"""What a source's status says while it runs, and of the runs to come."""

from datetime import datetime

import pytest

from pagewalk.preview import preview
from pagewalk.run import worker
from pagewalk.service import runs, views
from pagewalk.sources import registry
from pagewalk.sources.loading import read_source
from tests.partitions.test_windows import Dated, spread, windowed
from tests.support.api import Answer, numbered
from tests.support.engine import expect, paged, pages_of


def status(engine):
    return views.view(engine.backend, registry.named(engine.backend.table, "s"))["status"]


def scheduled(manifest, schedule, **members):
    return {"name": "s", "jsonApiManifest": manifest, "schedule": schedule, **members}


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize("pages_before", [1, 40])
def test_short_throttled_waits_show_with_true_counts_and_a_cancel_shows_at_once(engine, pages_before):
    source_id, shown, honest = engine.save(paged()), [], pages_of(numbered(900))

    def answer(call):
        engine.clock.sleep(0.7)
        if len(engine.api.calls) <= pages_before:
            return honest(call)
        if len(engine.api.calls) == pages_before + 4:
            shown.append(status(engine)["run"])
            runs.cancel(engine.backend, source_id)
            shown.append(status(engine)["run"])
        return Answer({}, 429, {"Retry-After": 1})

    engine.api.answer = answer
    report = engine.run(paged())
    before, after = shown
    assert (before.fetched, before.stopping, after.stopping) == (pages_before * 10, False, True)
    assert before.calls > pages_before
    assert "429" in before.message
    expect(report, reason="cancelled", stopping=False, calls=pages_before + 4)


def test_a_cancel_ends_a_long_throttled_wait(engine):
    engine.api.answer = lambda call: Answer({}, 429, {"Retry-After": 3600})
    run = runs.request(engine.backend, source_id := engine.save(paged()))
    worker.work(engine.backend, source_id)
    expect(status(engine)["run"], status="parked", calls=1)
    runs.cancel(engine.backend, source_id)
    assert runs.report(engine.backend, source_id, run).stopping
    expect(worker.work(engine.backend, source_id), reason="cancelled", calls=1)


def test_the_next_run_is_when_the_calls_renew_whoever_spent_them(engine):
    engine.api.answer = pages_of(numbered(35))
    source_id = engine.save(source := scheduled(paged(budget={"callsPerDay": 2}), {"cron": "0 * * * *"}))
    preview(engine.backend, read_source(source), registry.get(engine.backend.table, source_id))
    for _ in range(5):
        assert status(engine)["nextRun"] == "2026-03-05T00:00:00Z"
        engine.clock.sleep(3600)
        worker.work(engine.backend, source_id)
    assert runs.reports(engine.backend, source_id) == []


@pytest.mark.parametrize(
    ("budget", "schedule", "slack"),
    [
        ({"callsPerDay": 12}, {"every": "PT1H"}, 86400),
        ({"maxCallsPerRun": 12}, {"cron": "0 */6 * * *"}, 6 * 3600),
        ({"callsPerDay": 12, "callsPerWeek": 24}, {"every": "P1D"}, 86400),
        ({"callsPerMinute": 1}, {"every": "P1D"}, 600),
    ],
)
def test_a_backfill_ends_about_when_its_status_says(engine, budget, schedule, slack):
    Dated(engine, spread(400, hours=3))
    manifest = windowed(windows={"step": "P1D", "to": "2026-02-20"}, paging={"totalPath": "n"}, budget=budget)
    source_id = engine.save(scheduled(manifest, schedule))
    assert status(engine)["backfill"] == {"progress": 0, "ends": None}
    seen = []
    while backfill := status(engine)["backfill"]:
        seen.append(backfill)
        engine.clock.time = max(engine.state().harvest_due(), engine.clock.time)
        worker.work(engine.backend, source_id, deadline=engine.clock.time + 900)
    assert [each["progress"] for each in seen] == sorted(each["progress"] for each in seen)
    estimates = [seconds(each["ends"]) for each in seen if each["progress"] > 0.1]
    assert len(estimates) > 2
    assert max(abs(ends - engine.clock.time) for ends in estimates) <= slack


@pytest.mark.parametrize("members", [{"schedule": "manual"}, {"schedule": {"every": "PT1H"}, "enabled": False}])
def test_a_backfill_that_nothing_will_continue_has_no_end_and_begins_anew_with_its_manifest(engine, members):
    Dated(engine, spread(40))
    manifest = windowed(windows={"step": "P1D"}, budget={"maxCallsPerRun": 10})
    report = engine.run(scheduled(manifest, **members))
    assert 0 < report.progress < 1
    assert status(engine)["backfill"] == {"progress": report.progress, "ends": None}
    engine.save(scheduled(manifest | {"id": "at"}, **members))
    assert status(engine)["backfill"]["progress"] == 0
    engine.save(paged())
    assert status(engine)["backfill"] is None
