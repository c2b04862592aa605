"""Feeds that have their latest changes first, sync tokens, and records that say they are deleted."""

import pytest

from pagewalk.errors import Refused
from pagewalk.manifest.loading import read_manifest
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect, paged, pages_of, single

NEWEST_FIRST = {"path": "at", "format": "epoch", "newestFirst": True}


def timed(ids):
    return [{"id": n, "at": 1000 + n} for n in ids]


class TestNewestFirst:
    @pytest.mark.parametrize("mode", ["page", "offset", "cursor", "link"])
    def test_a_walk_stops_past_the_offset_whatever_the_total_says(self, engine, mode):
        manifest = paged(mode, {"totalPath": "total", "concurrency": 8}, changes=NEWEST_FIRST)
        for count, calls in ((95, 10), (107, 2), (107, 1)):
            engine.api.answer = pages_of(timed(range(count)[::-1]))
            expect(engine.run(manifest), status="complete", records=count, calls=calls)

    def test_a_pinned_record_and_a_tie_do_not_end_it(self, engine):
        engine.api.answer = pages_of(timed(range(50)[::-1]))
        engine.run(manifest := paged(changes=NEWEST_FIRST))
        ties = [{"id": 100 + n, "at": 1049} for n in range(25)]
        engine.api.answer = pages_of(timed([0, 51, 50]) + ties + timed(range(49, 0, -1)))
        expect(engine.run(manifest), status="complete", added=27, calls=3, warnings=[])

    @pytest.mark.parametrize("time", [lambda n: 1000 + n, lambda n: 1000 + n // 10, lambda n: 1000 + (n >= 50)])
    def test_a_list_in_another_order_is_read_whole(self, engine, time):
        for count in (50, 53, 56):
            engine.api.answer = pages_of([{"id": n, "at": time(n)} for n in range(count)])
            report = engine.run(paged(changes=NEWEST_FIRST))
            expect(report, status="complete", records=count)
        assert "does not have its latest changes first" in report.warnings[0]

    def test_a_lookback_does_not_hide_a_slow_rise(self, engine):
        for count in (200, 260):
            engine.api.answer = pages_of(timed(range(count)))
            expect(engine.run(paged(changes=NEWEST_FIRST | {"lookback": "PT1M"})), records=count)

    @pytest.mark.parametrize("size", [1, 10])
    def test_the_first_word_on_a_record_counts_even_across_runs(self, engine, size):
        events = [{"id": 1, "gone": 1}, {"id": 2, "v": "new"}, {"id": 1}, {"id": 2, "gone": 1}]
        engine.api.answer = pages_of([each | {"at": 9 - n} for n, each in enumerate(events)], size, total=False)
        manifest = paged("cursor", {"resume": True}, changes=NEWEST_FIRST, deleted={"path": "gone"})
        assert any(engine.run(manifest | {"budget": {"maxCallsPerRun": 2}}).status == "complete" for _ in range(2))
        assert [row["v"] for row in engine.rows().values()] == ["new"]


class Feed:
    """A log of changes, ten to a page. The last page has the token."""

    def __init__(self, engine, count):
        self.log, self.oldest = numbered(count), 0
        engine.api.answer = self

    def __call__(self, call):
        since = call.query.get("token")
        if since is not None and int(since) < self.oldest:
            return Answer({}, 410)
        live = [each for each in {each["id"]: each for each in self.log}.values() if "gone" not in each]
        reply = pages_of(live if since is None else self.log[int(since) :], total=False)(call)
        if reply["link"] and since:
            reply["link"] += f"&token={since}"
        return reply if reply["next"] else reply | {"sync": len(self.log), "delta": f"?token={len(self.log)}"}

    def delete(self, *ids):
        self.log += [{"id": n, "gone": True} for n in ids]


def synced(mode="cursor", **rest):
    manifest = paged(
        mode, changes={"tokenPath": "delta" if mode == "link" else "sync"}, deleted={"path": "gone"}, **rest
    )
    manifest["request"]["url"] += "" if mode == "link" else "&token={offset.token}"
    return manifest


class TestSyncTokens:
    @pytest.mark.parametrize("mode", ["page", "cursor", "link"])
    def test_the_next_walk_asks_with_the_token(self, engine, mode):
        feed = Feed(engine, 25)
        expect(engine.run(synced(mode)), status="complete", records=25)
        feed.log += numbered(12, 25)
        feed.delete(3, 99)
        expect(engine.run(synced(mode)), status="complete", fetched=14, added=12, removed=1, skipped=0)
        expect(engine.run(synced(mode)), status="complete", fetched=0, calls=1, records=36)

    def test_a_token_with_no_place_in_the_request_is_the_first_cursor(self, engine):
        log = numbered(15)

        def answer(call):
            at = call.json["cursor"] if call.path == "/list/continue" else 0
            return {"results": log[at : at + 10], "next": min(at + 10, len(log)), "more": at + 10 < len(log)}

        engine.api.answer = answer
        paging = {"hasMorePath": "more", "next": {"url": URL + "/continue", "body": {"cursor": "{cursor}"}}}
        manifest = paged("cursor", paging, request={"url": URL, "method": "POST"}, changes={"tokenPath": "next"})
        engine.run(manifest)
        log += numbered(1, 15)
        expect(engine.run(manifest), status="complete", fetched=1, records=16)

    def test_of_a_record_as_the_token_only_what_is_sent_is_stored(self, engine, tmp_path):
        engine.api.answer = lambda call: {"results": [{"id": 1, "mail": "PRIVATE"}] * ("after" not in call.query)}
        keys = {
            "changes": {"tokenPath": "results[-1]"},
            "exclude": "mail",
            "request": {"url": URL + "?after={cursor.id}"},
        }
        manifest = paged("cursor", {"cursorPath": "results[-1]"}, **keys)
        assert [engine.run(manifest).fetched for _ in range(2)] == [1, 0]
        assert not any(b"PRIVATE" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())

    def test_a_token_that_cannot_be_sent_as_parameters_is_named(self, engine):
        engine.api.answer = lambda call: {"results": numbered(1), "sync": "t"}
        manifest = paged("cursor", {"cursorParam": "*"}, request={"url": URL}, changes={"tokenPath": "sync"})
        engine.run(manifest)
        assert "needs an object" in engine.run(manifest).message

    def test_a_walk_that_is_cut_short_keeps_the_token(self, engine):
        feed = Feed(engine, 5)
        engine.run(synced())
        feed.log += numbered(25, 5)
        expect(engine.run(synced(budget={"maxCallsPerRun": 2})), reason="budget", records=25)
        expect(engine.run(synced()), status="complete", fetched=25, records=30)

    def test_a_forgotten_token_starts_a_full_walk_even_on_one_call_a_run(self, engine):
        feed, manifest = Feed(engine, 5), synced(budget={"maxCallsPerRun": 1})
        engine.run(manifest)
        feed.log += numbered(1, 5)
        feed.oldest = 6
        assert "no longer knows the sync token" in engine.run(manifest).warnings[0]
        expect(engine.run(manifest), status="complete", records=6)

    def test_what_the_full_walk_after_a_410_holds_is_settled(self, engine):
        feed = Feed(engine, 250)
        engine.run(synced())
        feed.delete(*range(200))
        feed.oldest = len(feed.log)
        expect(engine.run(synced()), reason="sweep_held", held=200)
        feed.delete(220)
        assert sum(engine.run(synced()).removed for _ in range(3)) == 201
        expect(engine.run(synced()), status="complete", fetched=0, held=0, records=49)

    def test_rows_held_for_want_of_a_second_look_get_a_second_full_walk(self, engine):
        feed = Feed(engine, 25)
        engine.run(synced())
        feed.delete(10)
        feed.oldest = len(feed.log)
        expect(engine.run(synced(budget={"maxCallsPerRun": 4})), status="complete", held=1)
        expect(engine.run(synced()), status="complete", removed=1)

    def test_a_path_that_finds_no_token_is_named(self, engine):
        Feed(engine, 5)
        manifest = synced() | {"changes": {"tokenPath": "snyc"}}
        for _ in range(2):
            report = engine.run(manifest)
            assert report.fetched == 5 and "changes.tokenPath" in report.warnings[0]


class TestTombstones:
    @pytest.mark.parametrize(
        ("equals", "gone", "alive"),
        [
            (None, [True, 1, "2026-01-01", {}, "yes"], [None, False, 0, 0.0, [], [False], "", "0", "False", "null"]),
            ("removed", ["removed"], ["open", None, True]),
            (False, [False, "false"], [True, None, 0]),
            (2, [2, "2"], [1, None]),
        ],
    )
    def test_what_marks_a_record(self, engine, equals, gone, alive):
        engine.api.answer = lambda call: [{"id": n, "@removed": value} for n, value in enumerate(alive + gone)]
        expect(engine.run(single(deleted={"path": "@removed", "equals": equals})), status="complete", skipped=0)
        assert engine.ids() == list(range(len(alive)))

    @pytest.mark.parametrize("size", [1, 10])
    def test_the_last_word_on_a_record_counts(self, engine, size):
        log = [{"id": 1}, {"id": 1, "gone": 1}, {"id": 2, "gone": 1}, {"id": 2, "v": 1}, {"id": 3}]
        engine.api.answer = pages_of(log, size, total=False)
        expect(engine.run(paged("cursor", deleted={"path": "gone"})), status="complete")
        assert engine.ids() == [2, 3]

    def test_one_removes_expanded_rows_even_in_a_partial_run(self, engine):
        expand = {"path": "lines", "id": "id", "append": True}
        manifest = paged(expand=expand, deleted={"path": "gone"}, fields=[{"name": "title", "mandatory": True}])
        engine.api.answer = pages_of([each | {"lines": numbered(2)} for each in numbered(15)])
        engine.run(manifest)
        engine.api.answer = pages_of([{"id": 0, "gone": True}] * 11)
        expect(engine.run(manifest | {"budget": {"maxCallsPerRun": 1}}), reason="budget", removed=2, records=28)

    def test_a_mass_of_them_must_come_twice(self, engine):
        feed = Feed(engine, 250)
        engine.run(synced())
        feed.delete(*range(200))
        expect(engine.run(synced()), reason="sweep_held", held=200, removed=0)
        expect(engine.run(synced()), status="complete", removed=200)


@pytest.mark.parametrize("size", [1, 2, 10])
@pytest.mark.parametrize("order", [1, -1])
def test_the_latest_event_counts_whichever_way_a_log_runs(engine, size, order):
    log = [{"id": 1}, {"id": 2, "v": "old"}, {"id": 1, "gone": True}, {"id": 2, "v": "new"}]
    engine.api.answer = pages_of([each | {"at": n} for n, each in enumerate(log, 1)][::order], size, total=False)
    engine.run(paged("cursor", changes={"path": "at", "format": "epoch"}, deleted={"path": "gone"}))
    assert [row["v"] for row in engine.rows().values()] == ["new"]


def test_the_first_word_counts_across_the_slices_of_one_long_page(engine):
    log = [{"id": n % 6000, "at": 10_000 - n} for n in range(7000)]
    engine.api.answer = lambda call: log
    expect(engine.run(single(changes={"path": "at", "format": "epoch"})), records=6000)
    assert engine.rows()["0"]["at"] == 10_000


def test_appended_rows_are_gathered_from_every_page_of_a_record(engine):
    engine.api.answer = pages_of([{"id": 1, "at": 9 - n, "lines": numbered(1, n)} for n in range(3)], 1, total=False)
    expand = {"path": "lines", "id": "id", "append": True}
    expect(engine.run(paged("cursor", changes={"path": "at", "format": "epoch"}, expand=expand)), records=3)


def test_a_mark_that_every_record_has_empties_nothing(engine):
    engine.api.answer = lambda call: [each | {"status": "open"} for each in numbered(5)]
    engine.run(single())
    expect(engine.run(single(deleted={"path": "status"})), status="failed", records=5)
    expect(engine.run(single(deleted={"path": "status"}, sweep={"allowEmpty": True})), status="complete", records=0)


def test_a_quiet_feed_may_leave_its_list_out(engine):
    engine.api.answer = lambda call: {"sync": 7} if "token" in call.query else {"results": numbered(2), "sync": 6}
    assert [engine.run(synced()).status for _ in range(3)] == ["complete"] * 3
    assert engine.api.calls[-1].query["token"] == "7"


def test_a_filter_in_a_list_is_omitted_whole(engine):
    since, other = {"field": "at", "range": {"from": "{offset.timestamp}"}}, {"field": "kind", "is": "a"}
    body = {
        "groups": [{"filters": [since, other]}],
        "filter": {"and": [since]},
        "vars": {"a": 1, "b": "{offset.timestamp}"},
    }
    engine.api.answer = lambda call: []
    engine.run(single(request={"method": "POST", "url": URL, "body": body}, changes={"path": "at", "initial": "omit"}))
    assert engine.api.calls[0].json == {"groups": [{"filters": [other]}], "vars": {"a": 1}}


def test_a_full_walk_can_omit_the_filter(engine):
    records = [{"id": 1, "at": "2026-01-01T00:00:00Z"}, {"id": 2}]
    engine.api.answer = lambda call: records[:1] if call.query.keys() - {"k"} else records
    request = {"url": URL + "?filter=at>{offset.timestamp:yyyy}&k=1", "params": {"since": "{offset.timestamp-P1D}"}}
    manifest = single(request=request, changes={"path": "at", "initial": "omit"})
    for _ in range(2):
        expect(engine.run(manifest), status="complete", records=2, warnings=[])
    assert engine.api.calls[1].query == {"filter": "at>2026", "k": "1", "since": "2025-12-31T00:00:00Z"}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"changes": {"lookback": "PT1H"}}, "or a tokenPath, found neither"),
        ({"changes": {"tokenPath": "t"}}, "expected {offset.token} in the request"),
        ({"request": {"url": URL + "?t={offset.token}"}}, "needs changes.tokenPath"),
        (
            {
                "request": {"method": "POST", "url": URL, "body": {"query": '{ a(b: "{offset.timestamp}") { id } }'}},
                "changes": {"path": "at", "initial": "omit"},
            },
            "send it as a variable",
        ),
        ({"deleted": {"path": "gone"}, "id": None}, "deleted needs an id"),
        ({"deleted": {"path": "gone"}, "exclude": "gone"}, "one that deleted.path does"),
    ],
)
def test_refusals(keys, said):
    with pytest.raises(Refused, match=said):
        read_manifest(single(**keys))
