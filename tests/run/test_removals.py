"""What a run may remove, and what it must keep."""

import pytest

from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, paged, pages_of, single

DAY = 86400


def breaking(records, page, reply):
    honest = pages_of(records, total=False)
    return lambda call: reply if call.query["page"] == str(page) else honest(call)


def test_a_complete_walk_reports_and_logs_exactly_what_changed(engine):
    engine.api.answer = pages_of(records := numbered(25))
    expect(engine.run(paged()), status="complete", added=25, calls=4, version=1)
    expect(engine.run(paged()), unchanged=25, version=1)
    records[3]["title"], records[7] = "new", {"id": 99}
    expect(engine.run(paged()), added=1, updated=1, removed=1, unchanged=23, records=25, version=2)
    assert engine.changes() == [("added", "99"), ("removed", "7"), ("updated", "3")]
    assert engine.rows()["3"] == {"_id": "3", "id": 3, "title": "new"}


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Answer({}, 403), "call_failed"),
        (Answer({}, 503), "call_failed"),
        ({"error": "quota"}, "call_failed"),
        (Answer(b"<html>"), "call_failed"),
        (Answer(b"", 204), "sweep_held"),
        ({}, "sweep_held"),
        ({"results": None}, "sweep_held"),
        ({"results": []}, "sweep_held"),
        ({"results": numbered(10)}, "stalled"),
    ],
)
def test_a_bad_second_page_removes_nothing(engine, reply, reason):
    engine.api.answer = pages_of(numbered(35))
    engine.run(paged())
    engine.api.answer = breaking(numbered(35), 2, reply)
    expect(engine.run(paged()), status="partial", reason=reason, removed=0, records=35)


def test_a_doubtful_walk_removes_only_what_the_last_one_missed_too(engine):
    engine.api.answer = pages_of(numbered(45))
    engine.run(paged())
    engine.api.answer = breaking(numbered(45), 4, {})
    expect(engine.run(paged()), reason="sweep_held", held=15)
    engine.api.answer = breaking(numbered(45), 3, {})
    expect(engine.run(paged()), reason="sweep_held", removed=15, held=10)
    assert engine.ids() == list(range(30))


def test_a_row_seen_by_a_partial_walk_is_no_longer_held(engine):
    engine.api.answer = pages_of(numbered(35))
    engine.run(paged())
    for page, reply in ((2, {}), (3, Answer({}, 403)), (2, {})):
        engine.api.answer = breaking(numbered(35), page, reply)
        engine.run(paged())
    assert engine.ids() == list(range(20))


def test_a_repeat_of_a_short_first_page_is_the_end_only_if_it_removes_nothing(engine):
    records = numbered(5)
    engine.api.answer = lambda call: {"results": records}
    expect(engine.run(paged()), status="complete", calls=2, fetched=5)
    records.pop()
    report = engine.run(paged(), force=True)
    expect(report, reason="stalled", records=5)
    assert "trustShortPage" in report.message
    expect(engine.run(paged(paging={"trustShortPage": True})), status="complete", removed=1)


def test_an_empty_api_needs_allow_empty_or_force(engine):
    engine.api.answer = lambda call: numbered(5)
    engine.run(single())
    engine.api.answer = lambda call: []
    for _ in range(2):
        expect(engine.run(single()), reason="sweep_held", held=5)
    expect(engine.run(single(sweep={"allowEmpty": True})), status="complete", removed=5, held=0)
    assert engine.rows() == {}


def test_a_record_that_loses_a_mandatory_field_keeps_its_row(engine):
    records, manifest = numbered(3), single(fields=[{"name": "title", "mandatory": True}])
    engine.api.answer = lambda call: records
    engine.run(manifest)
    del records[1]["title"]
    expect(engine.run(manifest), status="complete", skipped=1, removed=0)
    assert engine.rows()["1"]["title"] == "record 1"
    records[:] = [{"id": 1}]
    expect(engine.run(manifest), status="failed", reason="no_usable_records", records=3)


def test_max_records_cuts_the_page_and_removes_nothing(engine):
    engine.api.answer = lambda call: numbered(9)
    engine.run(single())
    expect(engine.run(single(paging={"maxRecords": 4})), reason="max_records", fetched=4, records=9)
    expect(engine.run(single(paging={"maxRecords": 9})), status="complete")


def test_expiry_waits_for_a_run_that_got_somewhere_and_for_a_second_if_it_is_large(engine):
    manifest = paged(incremental={"expiry": "P7D"}, paging={"size": 500})
    engine.api.answer = pages_of(numbered(300), 500)
    engine.run(manifest)
    engine.api.answer = pages_of(numbered(20), 500)
    engine.clock.sleep(6 * DAY)
    expect(engine.run(manifest), status="complete", removed=0)
    engine.clock.sleep(2 * DAY)
    expect(engine.run(manifest), reason="sweep_held", removed=0, held=280)
    engine.api.answer = lambda call: {"results": numbered(9)} if call.query["page"] == "1" else Answer({}, 403)
    expect(engine.run(manifest), reason="call_failed", removed=0)
    engine.api.answer = pages_of(numbered(20), 500)
    expect(engine.run(manifest), status="complete", removed=280)


def test_a_fetched_parent_replaces_its_rows_unless_its_list_was_cut_short(engine):
    expand = {"path": "lines", "id": "sku", "hasMorePath": "more", "fields": [{"name": "sku"}]}
    manifest = paged(fields=[{"name": "id"}], expand=expand)

    def run(*skus, more=False):
        first = {"results": [{"id": 1, "more": more, "lines": [{"sku": sku} for sku in skus]}]}
        engine.api.answer = lambda call: first if call.query["page"] == "1" else Answer({}, 403)
        engine.run(manifest)
        return sorted(engine.rows())

    assert run("a", "b") == ["1:a", "1:b"]
    assert run("c", more=True) == ["1:a", "1:b", "1:c"]
    assert run("b") == ["1:b"]


def test_of_a_record_on_two_pages_the_later_wins_with_all_its_rows(engine):
    pages = {"1": [{"id": 1, "lines": [1, 2, 3]}], "2": [{"id": 1, "lines": [9]}], "3": []}
    engine.api.answer = lambda call: {"results": pages[call.query["page"]]}
    expect(engine.run(paged(expand={"path": "lines"})), added=1, records=1)
    assert [9 in row.values() for row in engine.rows().values()] == [True]


@pytest.mark.parametrize("reply", [Answer(b"", 204), Answer({}, 400)])
def test_a_total_that_may_only_count_the_first_page_lifts_no_doubt(engine, reply):
    manifest, honest = paged(paging={"totalPath": "total"}), pages_of(numbered(35))
    engine.api.answer = honest
    engine.run(manifest)
    engine.api.answer = lambda call: honest(call) | {"total": 10} if call.query["page"] == "1" else reply
    expect(engine.run(manifest), reason="sweep_held", removed=0)


def test_a_total_of_zero_confirms_a_blank_page(engine):
    manifest = paged(paging={"totalPath": "total"}, sweep={"allowEmpty": True})
    engine.api.answer = pages_of(numbered(5))
    engine.run(manifest)
    engine.api.answer = lambda call: {"results": None, "total": 0}
    expect(engine.run(manifest), status="complete", removed=5)


def test_a_page_walk_that_paused_for_hours_is_in_doubt(engine):
    engine.api.answer = honest = pages_of(records := numbered(25))
    engine.run(paged())

    def answer(call):
        if call.query["page"] == "2" and len(records) == 25:
            del records[0]
            return Answer({}, 429, {"Retry-After": 4000})
        return honest(call)

    engine.api.answer = answer
    expect(engine.run(paged()), reason="sweep_held", removed=0)


class TestChangeCapture:
    @pytest.fixture
    def records(self, engine):
        records = [{"id": n, "at": f"2026-01-0{n}T00:00:00Z"} for n in (1, 2, 3)]
        engine.api.answer = lambda call: [record for record in records if record["at"] >= call.query["since"]]
        return records

    def run(self, engine, **changes):
        request = {"url": URL + "?since={offset.timestamp}"}
        report = engine.run(
            single(request=request, changes={"path": "at", "initial": "2020-01-01T00:00:00Z", **changes})
        )
        return report, engine.api.calls[-1].query["since"]

    def test_only_a_full_walk_sweeps(self, engine, records):
        self.run(engine, fullEvery="P1D", lookback="PT1H")
        del records[0]
        report, since = self.run(engine, fullEvery="P1D", lookback="PT1H")
        assert (report.status, report.fetched, report.removed, since) == ("complete", 1, 0, "2026-01-02T23:00:00Z")
        engine.clock.sleep(DAY)
        report, since = self.run(engine, fullEvery="P1D", lookback="PT1H")
        assert (report.removed, since) == (1, "2020-01-01T00:00:00Z")

    def test_a_time_in_the_future_does_not_carry_the_offset_past_the_walks_start(self, engine, records):
        records.append({"id": 4, "at": "2099-01-01T00:00:00Z"})
        self.run(engine)
        assert self.run(engine)[1] == "2026-03-04T09:00:00Z"

    @pytest.mark.parametrize(
        ("paging", "runs"), [({"size": 0}, 1), ({"size": 100}, 1), ({"size": 2, "maxPages": 2, "resume": True}, 2)]
    )
    def test_the_offset_passes_only_what_two_walks_in_doubt_have_covered(self, engine, records, paging, runs):
        honest = pages_of(records, paging["size"] or 3)
        engine.api.answer = lambda call: honest(call) if honest(call)["results"] else Answer(b"", 204)
        request = {"url": URL + "?page={page}&since={offset.timestamp}"}
        manifest = paged(paging=paging, request=request, changes={"path": "at"})

        def since():
            assert [engine.run(manifest) for _ in range(runs)][-1].status == "complete"
            return engine.api.calls[-1].query["since"][:10]

        assert [since(), since(), since()] == ["1970-01-01", "1970-01-01", "2026-01-03"]

    def test_the_offset_stays_while_the_api_may_be_ignoring_the_page(self, engine, records):
        engine.api.answer = lambda call: {"results": records}
        manifest = paged(request={"url": URL + "?page={page}&since={offset.timestamp}"}, changes={"path": "at"})
        for _ in range(3):
            expect(engine.run(manifest), status="complete")
        assert engine.api.calls[-1].query["since"].startswith("1970")
