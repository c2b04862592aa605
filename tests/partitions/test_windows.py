"""Date windows, on an API that takes 31 days at a time and pages through 30 records of a query."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from pagewalk.errors import Refused
from pagewalk.manifest.checks import warnings
from pagewalk.manifest.loading import read_manifest
from tests.support.api import Answer
from tests.support.engine import URL, expect, paged

NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)  # the engine's clock starts on 4 March
DAY = 86400


def spread(count, hours=7, since=NEW_YEAR):
    return [{"id": n, "at": (since + timedelta(hours=hours * n)).isoformat()} for n in range(count)]


class Dated:
    def __init__(self, engine, records, cap=30, size=10, zone=UTC, includes_end=False):
        self.records, self.cap, self.size, self.zone, self.includes_end = records, cap, size, zone, includes_end
        self.asked, self.before = [], lambda call: None
        engine.api.answer = self

    def __call__(self, call):
        start, end = (self.read(call.query[name]) for name in ("from", "to"))
        at = (int(call.query.get("page", 1)) - 1) * self.size
        self.asked += [(start, end)] * (not at)
        if (refusal := self.before(call)) or not timedelta() < end - start <= timedelta(days=31, hours=1):
            return refusal or Answer({}, 422)
        last = end if self.includes_end else end - timedelta(microseconds=1)
        found = [each for each in self.records if start <= self.read(each["at"]) <= last]
        return {"results": found[: self.cap][at : at + self.size], "n": len(found)}

    def read(self, text):
        moment = datetime.fromisoformat(text + "-01" * (len(text) == 7))
        return moment if moment.tzinfo else moment.replace(tzinfo=self.zone)


def windowed(format="", paging=None, windows=None, **rest):
    manifest = paged(paging={"resultCap": 30, **(paging or {})}, **rest)
    manifest["request"]["params"] = {"from": f"{{window.start{format}}}", "to": f"{{window.end{format}}}"}
    return manifest | {"windows": {"from": "2026-01-01", "step": "P30D", **(windows or {})}}


def until_done(engine, manifest, pause=DAY):
    reports = [engine.run(manifest)]
    while reports[-1].reason in ("budget", "max_pages") and len(reports) < 200:
        engine.clock.sleep(pause)
        reports.append(engine.run(manifest))
    return reports


@pytest.mark.parametrize("seed", range(25))
def test_any_spread_is_fetched_whole_under_any_budget(engine, seed):
    chance = random.Random(seed)
    times = [
        NEW_YEAR + timedelta(days=60 * chance.random() ** chance.choice([1, 6])) for _ in range(chance.randint(1, 90))
    ]
    Dated(engine, [{"id": n, "at": time.isoformat()} for n, time in enumerate(times)])
    paging = {"totalPath": chance.choice(["n", None]), "concurrency": chance.choice([1, 5])}
    paging["maxPages"] = chance.choice([0, 0, 6])
    budget = {"callsPerDay": chance.choice([0, 3, 20])}
    reports = until_done(engine, windowed(paging=paging, budget=budget, changes=chance.choice([None, {"path": "at"}])))
    expect(reports[-1], status="complete", records=len(times), progress=1, duplicates=0)
    assert all(report.calls <= (budget["callsPerDay"] or report.calls) and not report.removed for report in reports)


def test_five_years_at_250_calls_a_day(engine):
    start = datetime(2021, 3, 4, tzinfo=UTC)

    def answer(call):
        first, last = (
            (datetime.fromisoformat(call.query[name]) - start) / timedelta(minutes=40) for name in ("from", "to")
        )
        ids, at = range(-int(-first // 1), -int(-last // 1))[:1000], (int(call.query["page"]) - 1) * 100
        return {"results": [{"id": n} for n in ids[at : at + 100]]}

    engine.api.answer = answer
    windows, paging = {"from": "2021-03-04", "to": "2026-03-04"}, {"size": 100, "resultCap": 1000}
    reports = until_done(engine, windowed(windows=windows, paging=paging, budget={"callsPerDay": 250}))
    expect(reports[-1], status="complete", records=1826 * 36)
    assert [report.progress for report in reports] == sorted(report.progress for report in reports)
    assert f"{int(reports[0].progress * 100)}% of the range is done" in reports[0].message
    assert sum(report.calls for report in reports) < 900  # 658 pages' worth: the width that worked is remembered


@pytest.mark.parametrize(
    ("format", "step", "second"),
    [
        ("", "P20D", "01-21"),
        (":yyyy-MM-dd", "PT1H", "01-02"),
        (":yyyy-MM", "P1M", "02-01"),
        (":yyyy-MM-dd'T'HH", "P1W", "01-08"),
    ],
)
def test_windows_meet_exactly_and_take_in_the_present(engine, format, step, second):
    api = Dated(engine, [{"id": 1, "at": "2026-03-04T08:59:59+00:00"}])
    expect(engine.run(windowed(format, windows={"step": step})), status="complete", records=1)
    assert (api.asked[0][0], f"{api.asked[1][0]:%m-%d}") == (NEW_YEAR, second)
    assert all(one[1] == following[0] for one, following in pairwise(api.asked))


def test_a_total_above_the_cap_halves_after_one_call(engine):
    Dated(engine, spread(100))
    report = engine.run(windowed(paging={"totalPath": "n"}, windows={"to": "2026-01-31"}))
    expect(report, status="complete", records=100, calls=2 + 1 + 4 * 3 - 1)


def test_a_refusal_of_the_page_that_would_pass_the_cap_halves(engine):
    api = Dated(engine, spread(27), cap=28)
    api.before = lambda call: (
        call.query["page"] == "3" and api.asked[-1][1] - api.asked[-1][0] > timedelta(7) and Answer({}, 400)
    )
    expect(engine.run(windowed(paging={"resultCap": 28})), status="complete", records=27)


def test_a_window_whose_rows_move_is_halved_until_they_cannot(engine):
    api = Dated(engine, spread(25))
    api.before = lambda call: call.query["page"] == "2" and len(api.records) > 22 and api.records.pop(0) and None
    expect(engine.run(windowed(paging={"totalPath": "n"})), status="complete")
    assert set(engine.ids()) >= {each["id"] for each in api.records}


def test_records_with_a_clock_are_no_duplicates_of_themselves(engine):
    api = Dated(engine, spread(100))
    api.before = lambda call: [each.update(seen=len(engine.api.calls)) for each in api.records] and None
    expect(engine.run(windowed()), status="complete", records=100, duplicates=0)


def test_ids_that_start_again_in_each_window_are_bad(engine):
    Dated(engine, [each | {"id": each["id"] % 20} for each in spread(200)])
    expect(engine.run(windowed()), reason="bad_ids")


@pytest.mark.parametrize("id_", ["id", None])
def test_an_api_that_includes_the_end_repeats_no_row(engine, id_):
    Dated(engine, spread(120, hours=12), includes_end=True)
    expect(engine.run(windowed(id=id_)), status="complete", records=120, duplicates=0)


def test_a_row_goes_only_when_two_whole_walks_miss_it(engine):
    api, manifest = Dated(engine, spread(200)), windowed(budget={"maxCallsPerRun": 15})
    until_done(engine, manifest, pause=0)
    del api.records[3]
    reports = until_done(engine, manifest, pause=0)
    assert [(each.held, each.removed) for each in reports] == [(0, 0)] * (len(reports) - 1) + [(1, 0)]
    expect(until_done(engine, manifest, pause=0)[-1], status="complete", removed=1, records=199)


def test_a_record_that_is_edited_during_every_walk_stays(engine):
    api = Dated(engine, spread(20, hours=70))

    def edit(call):
        if call.query["page"] == "1" and api.asked[-1][1] - api.asked[-1][0] > timedelta(hours=1):
            api.records[0]["at"] = datetime.fromtimestamp(engine.clock.now() + 1, UTC).isoformat()
        engine.clock.sleep(5)

    engine.run(windowed())
    api.before = edit
    assert [engine.run(windowed()).removed for _ in range(4)] == [0] * 4


def test_ties_leave_one_window_incomplete_and_the_others_are_fetched(engine):
    api = Dated(engine, spread(20, hours=70))
    engine.run(manifest := windowed(":yyyy-MM-dd", changes={"path": "at", "fullEvery": "P9D"}))
    api.records[:1] = [{"id": 100 + n, "at": "2026-02-02T10:00:00+00:00"} for n in range(45)]
    for _ in range(2):
        report = engine.run(manifest, full=True)
        expect(report, reason="result_cap", records=50, held=0, removed=0, progress=1)
    assert "from 2026-02-02 to 2026-02-03" in report.message and "smaller than the day" in report.message


def test_after_an_incomplete_window_the_offset_stands_at_its_start(engine):
    api = Dated(engine, spread(20, hours=70) + [{"id": 100 + n, "at": "2026-02-02T10:00:00+00:00"} for n in range(45)])
    engine.run(manifest := windowed(":yyyy-MM-dd", changes={"path": "at"}))
    del api.records[30:], api.asked[:]
    expect(engine.run(manifest), status="complete")
    assert f"{api.asked[0][0]:%m-%d}" == "02-02"


def test_an_api_that_ignores_the_window_is_not_halved_for_ever(engine):
    engine.api.answer = lambda call: {"results": spread(50)[(int(call.query["page"]) - 1) * 10 :][:10]}
    report = engine.run(windowed())
    assert report.reason == "stalled" and "ignoring the window" in report.message and report.calls < 80


def test_with_changes_the_windows_start_at_the_offset(engine):
    api, manifest = Dated(engine, spread(200)), windowed(changes={"path": "at", "lookback": "PT1H"})
    engine.run(manifest)
    api.records, api.asked = spread(202)[50:], []
    expect(engine.run(manifest), status="complete", added=2, fetched=3, held=0, removed=0)
    assert api.asked[0][0] == NEW_YEAR + timedelta(hours=7 * 199 - 1)


def test_a_quiet_backfill_over_days_is_not_fetched_twice(engine):
    Dated(engine, spread(200))
    manifest = windowed(changes={"path": "at"}, budget={"callsPerDay": 12})
    assert len(until_done(engine, manifest)) > 2
    engine.clock.sleep(DAY)
    expect(engine.run(manifest), status="complete", fetched=1)


def test_a_record_that_slides_by_when_another_is_edited_comes_with_the_next_walk(engine):
    api, manifest = Dated(engine, spread(25)), windowed(changes={"path": "at"})

    def edit(call):
        if len(engine.api.calls) == 2:
            api.records[0] = {"id": 0, "at": datetime.fromtimestamp(engine.clock.now(), UTC).isoformat()}
        engine.clock.sleep(5)

    api.before = edit
    expect(report := engine.run(manifest), status="complete", records=24)
    assert "the next walk asks again" in report.message
    expect(report := engine.run(manifest), status="complete", records=25)
    assert "asks again" not in report.message


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Pacific/Auckland"])
@pytest.mark.parametrize("format", [":yyyy-MM-dd", ":yyyy-MM-dd HH:mm:ss"])
def test_a_pattern_with_no_zone_is_written_in_the_accounts(engine, zone, format):
    api = Dated(engine, [], zone=ZoneInfo(zone))
    manifest = windowed(format, windows={"from": "2025-09-20"}, changes={"path": "at", "timezone": zone})
    for count in range(1, 12):
        api.records.append({"id": count, "at": datetime.fromtimestamp(engine.clock.now() - 1, UTC).isoformat()})
        expect(engine.run(manifest), status="complete", records=count)
        engine.clock.sleep(3 * 3600)
    assert api.asked[0][0] == datetime(2025, 9, 20, tzinfo=ZoneInfo(zone))


def test_an_outage_of_many_runs_costs_no_window(engine):
    api, manifest = Dated(engine, spread(200)), windowed(budget={"maxCallsPerRun": 12})
    done = engine.run(manifest).progress
    api.before = lambda call: Answer({}, 401)
    for _ in range(6):
        expect(engine.run(manifest), status="failed", progress=done)
    api.before, api.asked = lambda call: None, []
    expect(until_done(engine, manifest)[-1], status="complete", records=200)
    assert api.asked[0][0] > NEW_YEAR


@pytest.mark.parametrize(("poisoned", "page"), [("2026-01-31", "1"), ("2026-01-31", "2"), ("2026-03-02", "1")])
def test_a_window_that_always_fails_does_not_block_the_source(engine, poisoned, page):
    api = Dated(engine, spread(50, hours=30))
    api.before = lambda call: call.query["from"].startswith(poisoned) and call.query["page"] == page and Answer({}, 403)
    assert f"The window from {poisoned}" in engine.run(windowed()).message
    api.records[0]["edited"] = True
    reports = [engine.run(windowed()) for _ in range(5)]
    assert {report.reason for report in reports} == {"call_failed"}
    assert engine.rows()["0"]["edited"] and ("49" in engine.rows() or poisoned == "2026-03-02")


def test_each_item_has_its_own_windows(engine):
    Dated(engine, spread(100))
    manifest = windowed(forEach={"values": ["a", "b", "c"]}, budget={"maxCallsPerRun": 20}, paging={"concurrency": 4})
    manifest["request"]["params"]["shop"] = "{item}"
    reports = until_done(engine, manifest, pause=0)
    expect(reports[-1], status="complete", records=300, progress=1)
    assert 0 < reports[0].progress < reports[1].progress < 1


def test_a_request_with_no_end_is_never_halved(engine):
    engine.api.answer = lambda call: spread(30 if call.query["day"] == "0303" else 1)
    request, windows = {"url": URL + "?day={window.start:MMdd}"}, {"from": "P2D", "step": "P1D"}
    report = engine.run({"name": "s", "request": request, "paging": {"resultCap": 30}, "windows": windows})
    assert [call.query["day"] for call in engine.api.calls] == ["0302", "0303", "0304"]
    assert report.reason == "result_cap" and "older rows will be swept" in report.warnings[0]


def test_a_range_that_has_not_begun_makes_no_call(engine):
    expect(engine.run(windowed(windows={"from": "2030-01-01"})), status="complete", calls=0)


def test_a_new_step_does_not_start_a_backfill_again(engine):
    api, budget = Dated(engine, spread(200)), {"maxCallsPerRun": 12}
    engine.run(windowed(budget=budget))
    api.asked = []
    engine.run(windowed(budget=budget, windows={"step": "P2D"}))
    assert api.asked[-1][1] - api.asked[-1][0] == timedelta(days=2) and api.asked[0][0] > NEW_YEAR


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"windows": None}, "needs windows"),
        ({"request": {"url": URL + "?page={page}&to={window.end}"}}, "expected {window.start}"),
        ({"windows": {"from": "last year", "step": "P1D"}}, "windows.from: expected an ISO 8601 time"),
        ({"windows": {"from": "2026-01-01", "to": "2025-01-01", "step": "P1D"}}, "from to be before to"),
        ({"windows": {"from": "P1D", "to": "P7D", "step": "P1D"}}, "from to be before to"),
        ({"request": {"url": URL + "?page={page}&m={window.start},{window.end-P1M}"}}, "would not meet"),
        ({"request": {"url": URL + "?page={page}&m={window.start},{window.end-P1D}"}}, "at most one second"),
        ({"request": {"url": URL + "?page={page}&m={window.start:yyyy-mm-dd}"}}, "MM is the month"),
        ({"request": {"url": URL + "?page={page}&m={window.from}"}}, "{window.start} or {window.end}"),
        ({"windows": {"from": "P1D", "step": "PT0S"}}, "no length"),
        ({"changes": {"path": "at", "newestFirst": True}}, "no tokenPath or newestFirst"),
    ],
)
def test_refusals(keys, said):
    with pytest.raises(Refused, match=said):
        read_manifest(windowed() | keys)


def test_a_step_that_the_request_cannot_express_is_warned_of():
    request = {"url": URL + "?page={page}&day={window.start:yyyy-MM-dd}"}
    assert "never uses {window.end}" in warnings(read_manifest(windowed() | {"request": request}))[0]


@pytest.mark.parametrize("nothing", [Answer(b""), Answer(b"", 204), Answer({"results": None}), Answer({}, 404)])
def test_the_offset_does_not_pass_a_window_that_only_seemed_empty(engine, nothing):
    api = Dated(engine, spread(50, hours=30))
    api.before = lambda call: len(engine.api.calls) == 1 and nothing
    manifest = windowed(changes={"path": "at"}, forEach={"values": [1]})
    assert [engine.run(manifest).records for _ in range(2)] == [26, 50]
    expect(engine.run(manifest), status="complete", fetched=1)


def test_a_later_windows_event_wins_when_windows_are_fetched_side_by_side(engine):
    Dated(engine, [*spread(25), {"id": 24, "at": "2026-02-02T00:00:00Z", "gone": True}])
    manifest = windowed(changes={"path": "at"}, deleted={"path": "gone"}, paging={"concurrency": 4, "maxPages": 0})
    expect(engine.run(manifest), status="complete", records=24)


@pytest.mark.parametrize("calls", [4, 5, 6, 7])
def test_a_record_that_is_edited_each_night_of_a_long_walk_stays(engine, calls):
    api, manifest = Dated(engine, spread(20, hours=70)), windowed(budget={"callsPerDay": calls})
    reports = []
    for _ in range(10):
        reports.append(engine.run(manifest))
        engine.clock.sleep(DAY)
        api.records[0]["at"] = datetime.fromtimestamp(engine.clock.now() - 60, UTC).isoformat()
    assert not any(report.removed for report in reports) and sum(each.status == "complete" for each in reports) > 1


@pytest.mark.parametrize("failing", [("2026-01-31",), ("2026-01-01", "2026-01-31")])
def test_failing_windows_are_passed_though_no_record_has_come_yet(engine, failing):
    api = Dated(engine, spread(3, since=datetime(2026, 3, 3, tzinfo=UTC)))
    api.before = lambda call: call.query["from"].startswith(failing) and Answer({}, 403)
    assert [engine.run(windowed()).records for _ in range(4)][-1] == 3


def test_many_open_windows_that_are_all_cut_short_still_get_on(engine):
    Dated(engine, spread(200), cap=1000, size=2)
    paging = {"size": 2, "resultCap": 0, "concurrency": 8, "maxPages": 20}
    reports = until_done(engine, windowed(windows={"step": "P7D"}, paging=paging, changes={"path": "at"}), pause=0)
    assert (reports[-1].status, reports[-1].records) == ("complete", 200) and len(reports) < 15


def test_a_total_of_the_whole_table_does_not_halve_every_window_to_the_second(engine):
    api = Dated(engine, spread(50, hours=30))
    engine.api.answer = lambda call: api(call) | {"n": 10**6}
    report = engine.run(windowed(paging={"totalPath": "n"}))
    assert (report.reason, report.records) == ("count_mismatch", 50) and report.calls < 40


def test_no_window_lies_within_the_hour_that_summer_time_skips(engine):
    zone = ZoneInfo("Europe/Paris")
    api, windows = Dated(engine, [], zone=zone), {"from": "2025-03-30T01:00", "to": "2025-03-30T05:00", "step": "PT1H"}
    engine.run(windowed(":yyyy-MM-dd HH:mm", windows=windows | {"timezone": zone.key}))
    assert [end.timestamp() - start.timestamp() for start, end in api.asked] == [3600] * 3


def test_a_window_whose_cursor_expires_overnight_is_narrowed_until_it_fits_a_run(engine):
    api = Dated(engine, spread(100), cap=1000)

    def answer(call):
        day, page = (call.query["cursor"] or f"{engine.clock.now()} 1").split()
        if float(day) != engine.clock.now():
            return Answer({}, 400)
        found = api(replace(call, target=f"{call.target}&page={page}"))
        return found | {"next": f"{day} {int(page) + 1}" if int(page) * 10 < found["n"] else None}

    engine.api.answer = answer
    manifest = windowed(paging={"mode": "cursor", "cursorPath": "next", "resultCap": 0}, budget={"callsPerDay": 6})
    manifest["request"]["url"] = URL + "?cursor={cursor}"
    expect(until_done(engine, manifest)[-1], status="complete", records=100)


def test_a_dormant_account_is_not_asked_for_its_empty_years_again(engine):
    Dated(engine, spread(3, since=datetime(2023, 1, 1, tzinfo=UTC)))
    manifest = windowed(windows={"from": "2023-01-01"}, changes={"path": "at"})
    assert [engine.run(manifest).calls for _ in range(2)] == [40, 1]


def test_a_gap_that_is_accepted_no_longer_holds_the_offset(engine):
    ties = [{"id": 100 + n, "at": "2026-01-02T10:00:00+00:00"} for n in range(45)]
    Dated(engine, spread(20, hours=70) + ties)
    for trusted, last in ((False, "result_cap"), (True, "end")):
        manifest = windowed(":yyyy-MM-dd", {"trustEnd": trusted}, changes={"path": "at"})
        assert [engine.run(manifest).reason for _ in range(2)] == ["result_cap", last]


@pytest.mark.parametrize(("ignores", "said"), [(False, "had exactly 50 records"), (True, "gave the same ids")])
def test_windows_that_look_alike_are_warned_of(engine, ignores, said):
    api = Dated(engine, spread(400, hours=3), cap=50, size=50)
    engine.api.answer = lambda call: {"results": spread(7) * (call.query["page"] == "1")} if ignores else api(call)
    assert said in engine.run(windowed(paging={"resultCap": 0}, windows={"step": "P10D"})).warnings[0]
