"""A run is complete only if no reply says otherwise, and its reason tells the truth."""

import pytest

from pagewalk.paging.steps import MAX_STALE_PAGES
from pagewalk.run.upload import upload
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, paged, pages_of, single


def with_envelope(records, **envelope):
    honest = pages_of(records, total=False)
    return lambda call: {"results": honest(call)["results"], **envelope}


def test_a_sign_takes_away_complete_and_every_removal_until_the_end_is_trusted(engine):
    records = numbered(10)
    engine.api.answer = lambda call: {"results": records, "next": "?p=2"}
    engine.run(single(records="results"))
    del records[0]
    report = engine.run(single(records="results"), force=True)
    expect(report, status="partial", reason="more_available", calls=1, removed=0)
    assert "paging.nextPath to next" in report.message
    assert "paging.trustEnd" in report.message
    expect(engine.run(single(records="results", paging={"trustEnd": True})), status="complete", removed=1, warnings=[])


@pytest.mark.parametrize("paging", [{"totalPath": "n"}, {"hasMorePath": "go"}])
def test_missing_paging_is_blamed_on_paging(engine, paging):
    engine.api.answer = lambda call: {"results": numbered(10), "n": 70, "go": True}
    report = engine.run(single(records="results", paging=paging))
    expect(report, reason="more_available")
    assert "set paging.mode" in report.message
    assert "sort" not in report.message


def test_the_sort_order_is_blamed_only_when_ids_repeat(engine):
    engine.api.answer = with_envelope(numbered(20), total=30)
    assert "sort" not in engine.run(paged(paging={"totalPath": "total"})).message
    engine.api.answer = with_envelope(numbered(18) + numbered(12, 15), total=30)
    assert "stable sort order" in engine.run(paged(paging={"totalPath": "total"})).message


def test_an_incremental_source_is_only_warned(engine):
    engine.api.answer = with_envelope(numbered(10), has_more=True)
    report = engine.run(paged(incremental={"expiry": "P1D"}))
    expect(report, status="complete")
    assert "has_more" in report.warnings[0]


def test_trusting_the_end_keeps_the_offset(engine):
    manifest = single(request={"url": URL + "?since={offset.timestamp}"}, changes={"path": "at"})
    engine.api.answer = lambda call: [{"id": 1, "at": "2024-05-01T00:00:00Z"}]
    engine.run(manifest)
    engine.run({**manifest, "paging": {"trustEnd": True}})
    assert engine.api.calls[-1].query["since"] == "2024-05-01T00:00:00Z"


@pytest.mark.parametrize("source", [{"catalogUrl": URL}, {"apiURL": URL, "resultsPath": "courses"}])
def test_a_catalog_and_a_config_trust_the_end_at_their_top_level(engine, source):
    engine.api.answer = lambda call: {"courses": [{"id": 1, "title": "a", "url": "u"}], "total": 70}
    expect(engine.run({"name": "s", **source}), reason="more_available")
    expect(engine.run({"name": "s", **source, "trustEnd": True}), status="complete")


@pytest.mark.parametrize(
    ("envelope", "paging", "reason"),
    [
        ({"total": 70}, {}, "more_available"),
        ({"total": 70, "n": 30}, {"totalPath": "n"}, "end"),
        ({"total": 70}, {"totalPath": "typo"}, "more_available"),
        ({"total_pages": 4}, {}, "more_available"),
        ({"total_pages": 3, "next": "?always"}, {}, "end"),
        ({"estimated_total": 32}, {}, "end"),
        ({"estimated_total": 30}, {}, "end"),
        ({"total": {"value": 30, "relation": "gte"}}, {}, "result_cap"),
        ({"total": {"value": 30, "relation": "gte"}}, {"totalPath": "total.value"}, "result_cap"),
        ({"total": {"value": 20, "relation": "gte"}}, {}, "end"),
        ({"total": "30+"}, {}, "result_cap"),
        ({"timed_out": True}, {"trustEnd": True}, "end"),
    ],
    ids=str,
)
def test_the_last_page_of_thirty_records(engine, envelope, paging, reason):
    engine.api.answer = with_envelope(numbered(30), **envelope)
    expect(engine.run(paged(paging=paging)), reason=reason, records=30)


def test_a_round_estimate_that_is_reached_is_a_cap(engine):
    engine.api.answer = with_envelope(numbered(100), estimatedTotalHits=100)
    expect(engine.run(paged()), reason="result_cap")


def test_a_refusal_right_at_a_lower_bound_is_a_cap(engine):
    honest = with_envelope(numbered(45), total={"value": 30, "relation": "gte"})
    engine.api.answer = lambda call: Answer({"why": "window"}, 400) if call.query["page"] == "4" else honest(call)
    report = engine.run(paged())
    expect(report, reason="result_cap", records=30)
    assert "window" in report.message


@pytest.mark.parametrize("last", [{"results": [], "total": 0}, {"results": []}, Answer(b"", 204), Answer({}, 404)])
def test_an_empty_last_page_does_not_withdraw_a_total(engine, last):
    engine.api.answer = lambda call: {"results": numbered(4), "total": 70} if call.query["page"] == "1" else last
    expect(engine.run(paged()), reason="more_available")


def test_a_declared_flag_silences_the_others(engine):
    engine.api.answer = with_envelope(numbered(5), truncated=True, go=False)
    expect(engine.run(paged(paging={"hasMorePath": "go"})), status="complete")


@pytest.mark.parametrize("sign", [{"timed_out": True}, {"_shards": {"total": 5, "failed": 1}}])
def test_an_incomplete_page_is_remembered_across_runs(engine, sign):
    honest = pages_of(numbered(35))
    engine.api.answer = lambda call: honest(call) | (sign if call.query["page"] == "1" else {})
    manifest = paged(paging={"resume": True, "maxPages": 3})
    assert [engine.run(manifest).reason for _ in range(2)] == ["max_pages", "result_cap"]


@pytest.mark.parametrize(
    "manifest", [paged("cursor", {"cursorPath": "typo"}), paged("link"), paged(paging={"size": 50})]
)
def test_paging_that_leads_nowhere_while_the_reply_points_on(engine, manifest):
    engine.api.answer = lambda call: {"results": numbered(10), "next_cursor": "abc"}
    expect(engine.run(manifest), reason="more_available")


@pytest.mark.parametrize("pending", [{"status": "pending"}, b"", b"Accepted"])
def test_a_202_without_a_list_is_waited_out(engine, pending):
    engine.api.answer = lambda call: Answer(numbered(3) if len(engine.api.calls) > 2 else pending, 202)
    expect(engine.run(single(paging={"trustEnd": True})), status="complete", calls=3, records=3)


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ({"results": [], "errors": [{"code": "over quota"}]}, "over quota"),
        ({"results": None, "ok": False, "why": "over quota"}, "over quota"),
        ({"results": [], "total": 0, "status": "error", "message": "over quota"}, "over quota"),
        ({"results": None, "code": 500, "message": "over quota"}, "over quota"),
        ({"results": [{"error": "over quota"}]}, "over quota"),
        ({"results": [], "error": "past the end", "has_more": False}, None),
        ({"results": [], "error": "past the end", "total": 20}, None),
        ({"results": [], "error": {"code": 0, "message": ""}, "errors": [], "success": True}, None),
    ],
)
def test_an_error_beside_no_records(engine, reply, said):
    honest = with_envelope(numbered(20))
    engine.api.answer = lambda call: reply if call.query["page"] == "3" else honest(call)
    report = engine.run(paged())
    expect(report, reason="call_failed" if said else "end")
    assert not said or said in report.message


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ({"results": numbered(7), "success": False}, "result_cap"),
        ({"results": numbered(7), "errors": ["a shard is down"]}, "sweep_held"),
        (Answer({"results": numbered(7)}, 202), "sweep_held"),
    ],
)
def test_trouble_beside_some_records_removes_nothing(engine, reply, reason):
    for given in ({"results": numbered(20)}, reply):
        engine.api.answer = lambda call, given=given: given
        report = engine.run(single(records="results"))
    expect(report, reason=reason, records=20)


def test_records_and_filters_that_are_about_errors_are_none(engine):
    engine.api.answer = lambda call: {"status": "failed", "jobs": [{"code": "E1", "error": "Out of paper"}]}
    manifest = single(request={"url": URL + "?status=failed"}, records="jobs", id="code")
    expect(engine.run(manifest), status="complete", records=1)


def test_an_error_is_no_record_and_shows_no_secret(engine):
    engine.api.answer = lambda call: {"error": "the key k3y is wrong"}
    report = engine.run({"name": "s", "request": {"url": URL + "?key={secret:k}"}}, {"k": "k3y"})
    expect(report, status="failed", records=0)
    assert "the key (secret:k) is wrong" in report.message


@pytest.mark.parametrize(
    ("keys", "records"),
    [({"id": None}, numbered(3)), ({}, numbered(3)), ({"records": "$.*", "id": "@key"}, dict(enumerate(numbered(3))))],
)
def test_a_notice_where_the_list_used_to_be(engine, keys, records):
    engine.api.answer = lambda call: records
    engine.run(single(**keys))
    engine.api.answer = lambda call: {"note": "maintenance"}
    for _ in range(2):
        expect(report := engine.run(single(**keys, paging={"trustEnd": True})), reason="call_failed", records=3)
    assert "maintenance" in report.message


@pytest.mark.parametrize("reply", [{"error": {"message": "boom"}, "request": "r1"}, {"errors": [{"message": "boom"}]}])
def test_an_error_is_none_of_an_objects_records(engine, reply):
    engine.api.answer = lambda call: reply
    report = engine.run(single(records="$.*", id="@key"))
    expect(report, status="failed")
    assert "boom" in report.message


@pytest.mark.parametrize(
    ("records", "reply"),
    [
        ("rates.*", {"rates": {"a": 1, "b": 2}, "errors": ["c is unknown"]}),
        ("/data", Answer({"data": {"a": {}, "b": {}}}, 202)),
    ],
)
def test_an_objects_values_are_records(engine, records, reply):
    engine.api.answer = lambda call: reply
    expect(engine.run(single(records=records, id="@key")), status="complete", records=2)


def test_a_list_may_become_one_record_with_an_id_or_by_force(engine):
    for reply, keys, force in ((numbered(3), {}, False), ({"id": 7}, {}, False), ({"a": 1}, {"id": None}, True)):
        engine.api.answer = lambda call, reply=reply: reply
        expect(engine.run(single(**keys), force=force), status="complete")
    expect(engine.run(single(id=None)), status="complete", records=1)


def test_short_numeric_cursors_are_not_taken_for_ids(engine):
    engine.api.answer = pages_of(numbered(1000, 1), size=25)
    expect(engine.run(paged("cursor")), status="complete", records=1000)


@pytest.mark.parametrize("mode", ["page", "cursor"])
def test_the_same_records_under_a_clock_stop_the_walk(engine, mode):
    def answer(call):
        time = len(engine.api.calls)
        return {"results": [{"symbol": f"S{(n + time) % 30}", "as_of": time} for n in range(30)], "next": time}

    engine.api.answer = answer
    report = engine.run(paged(mode, id=None))
    expect(report, reason="stalled", calls=MAX_STALE_PAGES + 2)
    assert "set id" in report.message


@pytest.mark.parametrize("mode", ["page", "offset", "cursor", "link"])
@pytest.mark.parametrize(
    "record",
    [
        lambda n: {"n": n, "kind": "a"},
        lambda n: {"place": n % 10, "year": n // 10},
        lambda n: {"n": n * (n // 40 != 1)},
    ],
    ids=["plain", "the same places on each page", "pages of identical records"],
)
def test_a_long_walk_with_no_id_goes_to_its_end(engine, record, mode):
    engine.api.answer = pages_of([record(n) for n in range(700)], total=False)
    expect(engine.run(paged(mode, id=None)), status="complete", records=700)
    assert len(engine.api.calls) <= 72


@pytest.mark.parametrize("record", [lambda n, time: {"lat": n / 4, "at": time}, lambda n, time: [f"s{n}", time]])
def test_a_clock_beside_fractions_or_in_a_list(engine, record):
    engine.api.answer = lambda call: {"results": [record(n, len(engine.api.calls)) for n in range(10)]}
    expect(engine.run(paged(id=None, paging={"maxPages": 99})), reason="stalled")


@pytest.mark.parametrize("id_", ["id", None])
def test_a_clock_that_ticks_once_hides_no_ignored_position(engine, id_):
    engine.api.answer = lambda call: {"results": [{"id": n, "at": min(len(engine.api.calls), 2)} for n in range(10)]}
    expect(engine.run(paged(id=id_)), reason="stalled", calls=3)


def test_a_short_last_page_of_identical_records_that_comes_again_is_the_end(engine):
    records = [*({"n": n} for n in range(20)), {"n": "same"}, {"n": "same"}]
    engine.api.answer = lambda call: {"results": records[min(int(call.query["page"]) - 1, 2) * 10 :][:10]}
    expect(engine.run(paged(id=None)), status="complete", calls=4, records=22)


def test_ids_that_are_shared_across_the_runs_of_one_walk(engine):
    engine.api.answer = pages_of([{"id": n % 20, "n": n} for n in range(100)])
    reports = [engine.run(paged(paging={"maxPages": 2, "resume": True})) for _ in range(6)]
    assert (reports[-1].reason, sum(report.duplicates for report in reports)) == ("bad_ids", 80)


def test_a_page_that_comes_again_with_a_new_cursor_is_no_end(engine):
    pages = {"": (0, "a"), "a": (10, "b"), "b": (10, "c")}
    engine.api.answer = lambda call: {"results": numbered(10, (at := pages[call.query["cursor"]])[0]), "next": at[1]}
    expect(engine.run(paged("cursor")), reason="stalled")


@pytest.mark.parametrize("manifest", [paged(), paged(paging={"totalPath": "total"}), single(records="results")])
def test_records_that_share_ids(engine, manifest):
    shared = [{"id": n % 30, "shop": n // 30} for n in range(60)]
    size = 10 if "paging" in manifest else 100
    engine.api.answer = pages_of(numbered(35), size)
    engine.run(manifest)
    engine.api.answer = pages_of(shared, size)
    report = engine.run(manifest)
    expect(report, status="partial", reason="bad_ids", duplicates=30, removed=0)
    assert report.message.endswith("Left out: 30 records replaced by a different one with the same id.")


@pytest.mark.parametrize(
    ("records", "keys", "duplicates", "warned"),
    [
        (numbered(25) * 3, {}, 0, False),
        (numbered(20) + [{"id": n} for n in range(10)], {}, 10, False),
        (numbered(200) + [{"id": n} for n in range(20)], {}, 20, False),
        (numbered(20) + [{"id": n} for n in range(20)], {"paging": {"trustEnd": True}}, 20, True),
        (numbered(20) + [{"id": n} for n in range(20)], {"incremental": {"expiry": "P1D"}}, 20, True),
    ],
)
def test_shared_ids_that_leave_a_run_complete(engine, records, keys, duplicates, warned):
    engine.api.answer = pages_of(records)
    report = engine.run(paged(**keys))
    expect(report, status="complete", duplicates=duplicates)
    assert any("no id of their own" in warning for warning in report.warnings) == warned


def test_items_that_share_an_id(engine):
    engine.api.answer = lambda call: [{"id": 1, "lines": [{"kind": "a", "n": n} for n in range(50)]}]
    report = engine.run(single(expand={"path": "lines", "id": "kind"}))
    expect(report, reason="bad_ids", duplicates=49)
    assert "expand.id" in report.message


def test_items_and_uploads_count_their_duplicates_too(engine):
    engine.api.answer = lambda call: [{"id": 1, "lines": [{"n": 1, "a": 1}, {"n": 1, "a": 2}, {"n": 1, "a": 2}]}]
    expect(engine.run(single(expand={"path": "lines", "id": "n"})), status="complete", duplicates=1)
    files = engine.save({"name": "f", "file": True, "id": "id", "records": "r"})
    expect(
        upload(engine.backend, files, "a", b"{r: [{id: 1}, {id: 1, a: 1}], has_more: true}"), reason="end", duplicates=1
    )


def test_the_message_ends_with_what_was_left_out(engine):
    engine.api.answer = lambda call: [{"id": 1, "n": "n/a"}, {"n": 1}]
    assert engine.run(single(fields=[{"name": "n", "type": "INT"}])).message.endswith(
        "Left out: 1 record skipped for lack of an id or a mandatory field; "
        "1 value dropped for not fitting the type of n."
    )


def test_a_parent_that_never_ran_is_no_failed_call(engine):
    engine.save(single(name="p"))
    child = single(request={"url": URL + "/{item.id}"}, forEach={"source": "p"})
    expect(engine.run(child), status="failed", reason="no_parent", calls=0)
