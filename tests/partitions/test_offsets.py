"""A `changes` source ends up with every record, whatever moves during its walks."""

from datetime import datetime

import pytest

from pagewalk.expressions.dates import formatter, iso
from tests.support.engine import URL, expect, paged, pages_of, single


def serve_feed(engine, mode, total, during=lambda records: None, **changes):
    """Oldest change first, and its cursors are offsets. `during` is called before the first walk's third page."""
    records = [{"id": n, "at": iso(engine.clock.now() - 9000 + n)} for n in range(45)]

    def answer(call):
        engine.clock.sleep(1)
        if len(engine.api.calls) == 3:
            during(records)
        return pages_of([each for each in records if each["at"] >= call.query["since"]], total=total)(call)

    engine.api.answer = answer
    request = {"url": URL + "?since={offset.timestamp}&" + f"{mode}={{{mode}}}"}
    paging = {"totalPath": "total" if total else None}
    return records, paged(mode, paging, request=request, changes={"path": "at", **changes})


@pytest.mark.parametrize("mode", ["offset", "cursor"])
@pytest.mark.parametrize(
    ("comes", "total"),
    [(3, False), (3, True), (99, False), (99, True), (None, True)],
    ids=["edit", "edit, total", "swap", "swap, total", "deletion, total"],
)
def test_a_shift_hides_no_record_for_good(engine, mode, comes, total):
    def during(records):
        del records[3]
        if comes:
            records.append({"id": comes, "at": iso(engine.clock.now())})

    records, manifest = serve_feed(engine, mode, total, during)
    for _ in range(2):
        engine.run(manifest)
        engine.clock.sleep(3600)
    assert set(engine.ids()) >= {record["id"] for record in records}
    engine.run(manifest)
    expect(engine.run(manifest), status="complete", fetched=1)


def test_a_shift_that_leaves_the_last_page_empty_hides_no_record(engine):
    records, manifest = serve_feed(engine, "cursor", True)
    del records[11:]
    honest = engine.api.answer

    def answer(call):
        if len(engine.api.calls) == 2:
            del records[3]
        return honest(call)

    engine.api.answer = answer
    records[0]["at"] = iso(engine.clock.now() - 100)
    for _ in range(2):
        engine.run(manifest)
    assert 10 in engine.ids()


@pytest.mark.parametrize(("behind", "lookback"), [(59, "PT0S"), (290, "PT5M")])
def test_a_slow_or_coarse_clock_does_not_hide_that_the_list_changed(engine, behind, lookback):
    def during(records):
        del records[3]
        records.append({"id": 99, "at": iso(engine.clock.now() - behind)})

    _, manifest = serve_feed(engine, "offset", True, during, lookback=lookback)
    for _ in range(2):
        engine.run(manifest)
    assert 20 in engine.ids()


@pytest.mark.parametrize("mode", ["offset", "cursor"])
@pytest.mark.parametrize("total", [False, True])
def test_a_quiet_walk_is_not_repeated(engine, mode, total):
    _, manifest = serve_feed(engine, mode, total)
    assert [engine.run(manifest).fetched for _ in range(2)] == [45, 1]


@pytest.mark.parametrize(
    ("pattern", "written"),
    [
        (":yyyy-MM-dd HH:mm", "2026-01-31 19:30"),
        (":yyyy-MM-dd", "2026-01-31"),
        (":yyyy-MM-dd'T'HH:mm'Z'", "2026-02-01T02:30Z"),
        (":yyyy-MM-dd HH:mm 'UTC'", "2026-02-01 02:30 UTC"),
        (":yyyy-MM-dd HH:mm'GMT'", "2026-02-01 02:30GMT"),
        (":yyyy-MM-dd HH:mm'+00:00'", "2026-02-01 02:30+00:00"),
        (":yyyy-MM-dd HH:mmXXX", "2026-02-01 02:30Z"),
        (":epoch", "1769913000"),
        ("", "2026-02-01T02:30:00Z"),
    ],
)
def test_the_offset_is_written_in_the_accounts_zone_unless_the_pattern_has_one(engine, pattern, written):
    engine.api.answer = lambda call: [{"id": 1, "at": "2026-01-31T19:30:00"}]
    request = {"url": URL, "params": {"since": "{offset.timestamp" + pattern + "}", "now": "{now:HH}"}}
    for _ in range(2):
        engine.run(single(request=request, changes={"path": "at", "timezone": "America/Phoenix"}))
    assert engine.api.calls[-1].query == {"since": written, "now": "09"}


@pytest.mark.parametrize(
    ("moment", "written"),
    [
        ("2026-10-24T23:30:00Z", "01:30"),
        ("2026-10-25T00:30:00Z", "01:30"),  # the first 02:30
        ("2026-10-25T01:30:00Z", "01:30"),  # the second
        ("2026-10-25T02:30:00Z", "03:30"),
        ("2026-03-29T01:30:00Z", "03:30"),
        ("9999-12-31T23:30:00Z", "23:30"),
    ],
)
def test_an_hour_that_the_clock_shows_twice_is_asked_for_whole(moment, written):
    assert formatter("HH:mm", "Europe/Paris")(datetime.fromisoformat(moment)) == written
