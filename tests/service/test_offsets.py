"""Showing where the walks stand, and setting the offset by hand."""

import pytest

from pagewalk.errors import Conflict, Refused
from pagewalk.run import after_publish, worker
from pagewalk.service import offsets, runs, walk_state
from pagewalk.sources import registry
from tests.support.engine import URL, expect, paged, pages_of, single

DAY = 86400
EPOCH = "1970-01-01T00:00:00Z"
NOW = "2026-03-04T09:00:00Z"


def day(number):
    return f"2026-01-{number:02}T00:00:00Z"


@pytest.fixture
def records(engine):
    """One change on each day of January, served from `since` to `until`."""
    found = [{"id": n, "at": day(n)} for n in range(1, 31)]

    def answer(call):
        since, until = call.query["since"], call.query.get("until", "9")
        return pages_of([each for each in found if since <= each["at"] < until])(call)

    engine.api.answer = answer
    return found


def feed(query="", changes=None, paging=None, **rest):
    request = {"url": URL + "?page={page}&since={offset.timestamp}" + query}
    paging = {"totalPath": "total", **(paging or {})}
    return paged("page", paging, request=request, changes={"path": "at", **(changes or {})}, **rest)


def by_windows(**rest):
    request = {"url": URL + "?page={page}&since={window.start}&until={window.end}"}
    windows = {"from": "2026-01-01", "to": "2026-01-31", "step": "P5D"}
    return feed(windows=windows, **rest) | {"request": request}


def shown(engine):
    return walk_state.read(engine.backend, registry.named(engine.backend.table, "s"))


def set_to(engine, instant):
    return offsets.set_offset(engine.backend, engine.state().id, instant)


def asked(engine, manifest, **options):
    """What the next run's first pages ask from."""
    engine.api.calls.clear()
    engine.run(manifest, **options)
    return [call.query["since"] for call in engine.api.calls if call.query["page"] == "1"]


def test_an_earlier_offset_fetches_a_period_again_and_removes_nothing(engine, records):
    engine.run(manifest := feed(changes={"lookback": "P1D"}))
    expect(shown(engine), offset=day(30), last_full=NOW, next_full=False, unfinished=None, items=None)
    records[24]["fixed"] = True
    del records[25]
    assert set_to(engine, day(20)) == shown(engine)
    expect(engine.run(manifest), status="complete", fetched=11, updated=1, removed=0, held=0)
    expect(shown(engine), offset=day(30), last_full=NOW)


@pytest.mark.parametrize("manifest", [feed(), by_windows()], ids=["filter", "windows"])
def test_a_source_that_never_ran_starts_at_the_offset_until_it_is_run_in_full(engine, records, manifest):
    engine.save(manifest)
    expect(shown(engine), offset=None, last_full=None, next_full=True)
    expect(set_to(engine, day(21)), offset=day(21), last_full=None, next_full=False)
    expect(engine.run(manifest), status="complete", records=10)
    expect(shown(engine), last_full=None, next_full=False)
    expect(engine.run(manifest, full=True), records=30)
    expect(shown(engine), last_full=NOW)


@pytest.mark.parametrize("where", ["changes", "forEach"])
def test_full_every_counts_from_the_first_setting(engine, records, where):
    manifest = feed("&of={item}", forEach={"values": [1], "onlyChanged": True})
    manifest[where]["fullEvery"] = "P7D"
    engine.save(manifest)
    set_to(engine, day(21))
    assert asked(engine, manifest) == [day(21)]
    engine.clock.sleep(7 * DAY)
    expect(set_to(engine, day(21)), next_full=True)
    assert asked(engine, manifest) == [EPOCH]


def test_an_unfinished_backfill_is_shown_and_then_given_up(engine, records):
    engine.run(manifest := by_windows(budget={"maxCallsPerRun": 3}))
    expect(shown(engine).unfinished, started=NOW, full=True, fetched=15, progress=0.5, reason="budget")
    expect(set_to(engine, day(26)), unfinished=None, last_full=None)
    expect(engine.run(manifest), status="complete", removed=0, records=20)


def test_a_full_walk_that_was_asked_for_keeps_its_place(engine, records):
    engine.run(feed(paging={"resume": True}))
    engine.run(manifest := feed(paging={"resume": True}, budget={"maxCallsPerRun": 2}), full=True)
    state = set_to(engine, day(5))
    assert (state.next_full, state.unfinished.fetched) == (True, 20)
    engine.api.calls.clear()
    engine.run(manifest)
    assert engine.api.calls[0].query == {"page": "3", "since": EPOCH}


def test_what_a_walk_in_doubt_proposed_does_not_outlive_the_setting(engine, records):
    manifest = feed(paging={"totalPath": None})
    records.insert(15, records[0] | {"at": day(15)})  # an id met twice: the list changed under the walk
    records.insert(25, records[20] | {"at": day(24)})
    engine.run(manifest)
    set_to(engine, day(10))
    assert asked(engine, manifest) == asked(engine, manifest) == [day(10)]


@pytest.mark.parametrize("calls_before", [0, 1])
def test_no_offset_stands_in_for_the_full_walk_that_rows_of_another_manifest_need(engine, records, calls_before):
    engine.run(feed())
    changed = {"id": "at", "paging": {"resume": True}}
    if calls_before:
        engine.run(feed(**changed, budget={"maxCallsPerRun": calls_before}))
    engine.save(manifest := feed(**changed))
    expect(shown(engine), offset=None, last_full=None, next_full=True)
    assert set_to(engine, day(29)).next_full
    for _ in range(2):
        engine.run(manifest, force=True)
    assert sorted(engine.rows()) == [record["at"] for record in records]
    set_to(engine, day(20))
    assert asked(engine, manifest) == [day(20)]


def test_a_manifest_that_gave_no_rows_can_be_mended_and_its_offset_set(engine, records):
    expect(engine.run(feed(id="nothing")), status="failed")
    engine.save(manifest := feed())
    set_to(engine, day(29))
    assert asked(engine, manifest) == [day(29)]


def test_every_item_is_set_and_the_summary_is_bounded(engine, records):
    def of(values):
        return feed("&of={item}", forEach={"values": values, "onlyChanged": True})

    del records[3:]
    engine.run(of(list(range(30))))
    engine.save(manifest := of(list(range(1, 31))))
    state = shown(engine)
    expect(state, offset=day(3), last_full=None, next_full=True)
    expect(state.items, total=30, with_offset=29, next_full=1)
    assert (len(state.items.furthest_behind), state.items.furthest_behind[0].item) == (20, "30")
    set_to(engine, day(2))
    assert asked(engine, manifest) == [day(2)] * 30
    assert not any(key.startswith("0:") for key in engine.rows()), "the item that is gone was forgotten"


def test_the_offset_survives_the_clean_up_of_a_worker_that_lost_its_lease(engine, records):
    engine.run(manifest := feed())
    stale = engine.state()
    set_to(engine, day(10))
    after_publish._clean_work(engine.backend, stale)
    assert asked(engine, manifest) == [day(10)]
    assert sum("items-" in blob.key for blob in engine.backend.blobs.list("sources/")) == 1


def test_a_run_under_way_is_a_conflict(engine, records):
    run = runs.request(engine.backend, source_id := engine.save(feed()))
    with pytest.raises(Conflict, match="cancel it"):
        set_to(engine, day(10))
    expect(shown(engine), run=run, offset=None)
    expect(worker.work(engine.backend, source_id), records=30)


@pytest.mark.parametrize(
    ("typed", "offset"),
    [
        ("2026-01-05", "2026-01-05T05:00:00Z"),
        (" 2026-01-05 09:30 ", "2026-01-05T14:30:00Z"),
        ("2026-01-05t09:30:00.25z", "2026-01-05T09:30:00.250000Z"),
        ("2026-01-05T09:30+02:00", "2026-01-05T07:30:00Z"),
    ],
)
def test_a_time_without_a_zone_is_the_accounts(engine, typed, offset):
    engine.save(feed(changes={"timezone": "America/New_York"}))
    expect(set_to(engine, typed), offset=offset)


@pytest.mark.parametrize(
    ("manifest", "instant", "cause"),
    [
        (feed(), "yesterday", "ISO 8601"),
        (feed(), "", "ISO 8601"),
        (feed(), "2026-02-30", "ISO 8601"),
        (feed(), "2026-03-04T09:00:01Z", "in the future"),
        (feed(changes={"initial": "2026-01-10"}), day(9), "earlier changes.initial"),
        (single(), day(1), "no `changes`"),
        (single(changes={"path": "at"}), day(1), "no way to ask"),
        (paged("cursor", changes={"tokenPath": "sync"}), day(1), "sync token"),
        (feed("&of={item.id}", forEach={"source": "parent"}), day(1), "run it first"),
    ],
)
def test_what_cannot_be_set_is_refused(engine, manifest, instant, cause):
    engine.save(manifest)
    with pytest.raises(Refused, match=cause):
        set_to(engine, instant)
    assert (shown(engine).offset, engine.state().lease) == (None, None)


def test_neither_a_sync_token_nor_a_cursor_is_shown(engine):
    engine.api.answer = lambda call: {"results": [{"id": 1}], "sync": "hush"}
    engine.run(manifest := paged("cursor", {"resume": True, "maxPages": 1}, changes={"tokenPath": "sync"}))
    engine.api.answer = lambda call: {"results": [{"id": 2}], "next": "hush-hush"}
    engine.run(manifest)
    expect(state := shown(engine), sync_token=True, offset=None, next_full=False)
    assert state.unfinished and "hush" not in state.model_dump_json()
