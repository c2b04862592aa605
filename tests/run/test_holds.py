"""Expanded rows under the hold, and runs that are bounded to the held rows or asked to be full."""

import pytest

from pagewalk.errors import Conflict, Refused
from pagewalk.service import runs
from pagewalk.sources.run_state import RunOptions
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, paged, pages_of, single

DAY = 86400
SERIES = {"path": "points", "id": "id"}


def serve_series(engine, count):
    points = numbered(count)
    engine.api.answer = lambda call: [{"id": "room", "points": points}]
    return points


@pytest.mark.parametrize("keys", [{}, {"incremental": {"expiry": "P30D"}}])
def test_a_mass_of_expanded_rows_waits_for_a_second_walk(engine, keys):
    points, manifest = serve_series(engine, 300), single(expand=SERIES, **keys)
    engine.run(manifest)
    del points[:5]
    expect(engine.run(manifest), status="complete", removed=5)
    points[:] = numbered(1, 300)
    report = engine.run(manifest)
    expect(report, reason="sweep_held", removed=0, held=295, added=1)
    assert "expand.append" in report.message
    points[:0] = numbered(1, 7)
    expect(engine.run(manifest), status="complete", removed=294, held=0, records=2)


def test_expanded_rows_wait_in_a_partial_run_too(engine):
    points, manifest = numbered(300), paged(expand=SERIES)
    first = {"results": [{"id": "room", "points": points}]}
    engine.api.answer = lambda call: first if call.query["page"] == "1" else Answer({}, 403)
    engine.run(manifest)
    del points[1:]
    report = engine.run(manifest)
    expect(report, reason="call_failed", removed=0, held=299)
    assert "299 rows that seem gone were kept" in report.message


def test_the_changes_offset_stays_until_held_expanded_rows_are_settled(engine):
    records = [{"id": n, "at": f"2026-01-01T00:00:{n:02}Z", "points": numbered(300 * (n == 0))} for n in range(15)]
    engine.api.answer = lambda call: pages_of([each for each in records if each["at"] >= call.query["since"]])(call)
    keys = {"request": {"url": URL + "?cursor={cursor}&since={offset.timestamp}"}, "changes": {"path": "at"}}
    manifest = paged("cursor", {"resume": True, "maxPages": 1}, expand=SERIES, **keys)
    for _ in range(2):
        engine.run(manifest)
    del records[0]["points"][10:]
    for record in records:
        record["at"] = record["at"].replace("01T", "02T")
    assert [engine.run(manifest).held for _ in range(4)] == [290, 290, 0, 0]
    expect(engine.run(manifest), fetched=1)


def test_appended_rows_stay_until_their_record_goes(engine):
    points, manifest = serve_series(engine, 3), single(expand=SERIES | {"append": True})
    engine.run(manifest)
    for window in (numbered(2, 2), [], numbered(1, 9)):
        points[:] = window
        expect(engine.run(manifest, force=True), status="complete", removed=0)
    assert sorted(engine.rows()) == ["room:0", "room:1", "room:2", "room:3", "room:9"]
    engine.api.answer = lambda call: [{"id": "other", "points": points}]
    assert [engine.run(manifest).removed for _ in range(2)] == [0, 5]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"expand": {"path": "a", "append": True}}, "expand.id: append needs"),
        ({"expand": SERIES | {"append": True, "expand": {"path": "b"}}}, "expand.expand.id: append needs"),
        ({"expand": SERIES | {"append": True}, "id": None}, "needs each record's id"),
        ({"forEach": {"values": [1], "fullEvery": "P1D"}}, "only with onlyChanged"),
    ],
)
def test_settings_that_could_not_work_are_refused(engine, keys, said):
    with pytest.raises(Refused, match=said):
        engine.save(single(**keys))


class TestBoundedForce:
    @pytest.fixture
    def shown(self, engine):
        """A run that has held 600 of 1,000 rows."""
        self.records = numbered(1000)
        engine.api.answer = lambda call: self.records
        engine.run(single())
        del self.records[400:]
        return engine.run(single()).run

    @pytest.mark.parametrize("force", [False, True])
    @pytest.mark.parametrize("left", [0, 399])
    def test_it_removes_the_held_rows_and_no_others(self, engine, shown, left, force):
        del self.records[left:]
        expect(engine.run(single(), force=force, force_held=shown), removed=600, held=400 - left)

    def test_it_bounds_a_forced_run_that_it_joins(self, engine, shown):
        runs.request(engine.backend, engine.save(single()), RunOptions(force=True))
        self.records.clear()
        expect(engine.run(single(), force_held=shown), removed=600)

    def test_a_held_row_that_is_back_stays(self, engine, shown):
        self.records.append({"id": 999})
        expect(engine.run(single(), force_held=shown), status="complete", removed=599, held=0)

    def test_it_is_refused_once_another_run_may_have_held_more(self, engine, shown):
        self.records.clear()
        report = engine.run(single())
        assert f"--force-held {report.run}" in report.message
        with pytest.raises(Conflict, match=report.run):
            engine.run(single(), force_held=shown)
        expect(engine.run(single(), force_held=report.run), status="complete", removed=1000)


class TestFullWalks:
    @pytest.fixture
    def lists(self, engine):
        lists = {name: numbered(25) for name in "abc"}
        engine.api.answer = lambda call: pages_of(lists[call.query["of"]], total=False)(call)
        return lists

    def manifest(self, budget=None, **for_each):
        for_each = {"values": list("abc"), "onlyChanged": True, **for_each}
        return paged(request={"url": URL + "?page={page}&of={item}"}, forEach=for_each, budget=budget)

    def test_full_every_walks_unchanged_items_when_they_are_due(self, engine, lists):
        manifest = self.manifest(fullEvery="P2D")
        engine.run(manifest)
        del lists["b"][5]
        for calls, removed in [(0, 0), (13, 1), (0, 0)]:
            engine.clock.sleep(DAY)
            expect(engine.run(manifest), calls=calls, removed=removed)

    def test_later_runs_finish_a_full_run_that_a_budget_stopped(self, engine, lists):
        engine.run(self.manifest())
        manifest = self.manifest({"maxCallsPerRun": 4})
        expect(engine.run(manifest, full=True), reason="budget", calls=4)
        assert [engine.run(manifest).calls for _ in range(3)] == [4, 4, 0]

    def test_an_unchanged_item_with_held_rows_gets_its_second_walk(self, engine, lists):
        engine.run(self.manifest())
        lists["b"][:] = lists["b"][:0:-1]
        expect(engine.run(self.manifest(), full=True), status="complete", held=1)
        expect(engine.run(self.manifest()), calls=4, removed=1)
        expect(engine.run(self.manifest()), calls=0)

    def test_another_full_every_walks_nothing_that_is_not_due(self, engine, lists):
        engine.run(self.manifest())
        expect(engine.run(self.manifest(fullEvery="P2D")), calls=0)

    @pytest.mark.parametrize("bounded", [False, True])
    def test_a_changes_source_is_walked_in_full_on_request_or_for_its_held_rows(self, engine, bounded):
        records = [{"id": n, "at": f"2026-01-{n:02}T00:00:00Z"} for n in range(1, 26)]
        engine.api.answer = lambda call: pages_of([each for each in records if each["at"] >= call.query["since"]])(call)
        request = {"url": URL + "?cursor={cursor}&since={offset.timestamp}"}
        manifest = paged("cursor", request=request, changes={"path": "at"})
        engine.run(manifest)
        records[:] = records[:0:-1]
        expect(engine.run(manifest, full=True), fetched=24, held=1)
        expect(report := engine.run(manifest), fetched=1, held=1)
        expect(engine.run(manifest, force=True, force_held=report.run if bounded else None), fetched=24, removed=1)

    def test_a_run_under_way_cannot_be_made_full(self, engine, lists):
        runs.request(engine.backend, source_id := engine.save(self.manifest()))
        with pytest.raises(Conflict, match="not in full"):
            runs.request(engine.backend, source_id, RunOptions(full=True))
