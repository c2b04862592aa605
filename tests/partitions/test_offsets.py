"""A `changes` source ends up with every record, whatever moves during its walks."""

from datetime import datetime

import pytest

from pagewalk.expressions.dates import formatter, iso
from tests.support.engine import URL, expect, paged, pages_of, single


def serve_feed(engine, total, during=lambda records: None):
    """Oldest change first. `during` is called once, between the first walk's second page and its third."""
    records = [{"id": n, "at": iso(engine.clock.now() - 1000 + n)} for n in range(45)]

    def answer(call):
        engine.clock.sleep(1)
        if len(engine.api.calls) == 3:
            during(records)
        return pages_of([each for each in records if each["at"] >= call.query["since"]], total=total)(call)

    engine.api.answer = answer
    request = {"url": URL + "?offset={offset}&since={offset.timestamp}"}
    return records, paged("offset", {"totalPath": "total" if total else None}, request=request, changes={"path": "at"})


@pytest.mark.parametrize("total", [False, True])
@pytest.mark.parametrize("change", ["edit", "deletion", "deletion and insertion"])
def test_a_shift_hides_no_record_for_good(engine, change, total):
    def during(records):
        record = records.pop(3)
        if change != "deletion":
            records.append({"id": record["id"] if change == "edit" else 99, "at": iso(engine.clock.now())})

    records, manifest = serve_feed(engine, total, during)
    for _ in range(2):
        engine.run(manifest)
    assert set(engine.ids()) >= {record["id"] for record in records}
    engine.run(manifest)
    expect(engine.run(manifest), status="complete", fetched=1)


def test_a_quiet_walk_that_a_total_confirms_is_not_repeated(engine):
    _, manifest = serve_feed(engine, total=True)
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
