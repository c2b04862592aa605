"""A draft never pages in a way that skips records while its runs call themselves complete."""

import random

import pytest

from tests.draft.drafting import harvest, posting, said
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect


def search(days, sorts_by_id=True, counts=True):
    """As Elasticsearch, over documents with these values of `day`."""

    def answer(call):
        body = call.json
        names = [next(iter(key)) if type(key) is dict else key for key in body["sort"]]
        if ("_id" in names and not sorts_by_id) or ("search_after" in body and body.get("from")):
            return Answer({"error": "illegal_argument_exception"}, 400)
        documents = [{"_id": str(n), "day": day} for n, day in enumerate(days)]
        hits = [{"_id": each["_id"], "sort": [each[name] for name in names]} for each in documents]
        hits = sorted((hit for hit in hits if hit["sort"] > body.get("search_after", [])), key=lambda hit: hit["sort"])
        exact = body.get("track_total_hits") or len(days) < 100
        total = {"value": len(days), "relation": "eq"} if exact else {"value": 100, "relation": "gte"}
        page = hits[body.get("from", 0) :][: min(body["size"], 50)]
        return {"hits": {"hits": page, **({"total": total} if counts else {})}}

    return answer


SORTED = posting({"from": 0, "size": 10, "sort": ["day"]})
LATE_TIES = [*range(130), *[130] * 70]


def test_a_sort_with_ties_gets_the_id_as_its_last_key(engine):
    engine.api.answer = search(LATE_TIES)
    drafted, report = harvest(engine, SORTED)
    assert drafted.manifest["request"]["body"]["sort"] == ["day", {"_id": "asc"}]
    expect(report, status="complete", records=200, calls=5, warnings=[])


def test_ties_that_no_sample_showed_fall_short_of_the_total(engine):
    engine.api.answer = search(LATE_TIES, sorts_by_id=False)
    drafted, report = harvest(engine, SORTED)
    assert "unique field" in said(drafted)
    expect(report, status="partial", reason="count_mismatch")


@pytest.mark.parametrize(
    ("days", "counts"),
    [([n // 3 for n in range(90)], True), ([*range(30), *[30] * 60], True), (LATE_TIES, False)],
    ids=["ties at once", "ties in a larger page", "no total to tell"],
)
def test_a_sort_that_cannot_be_made_safe_is_paged_by_offset(engine, days, counts):
    engine.api.answer = search(days, sorts_by_id=False, counts=counts)
    drafted, report = harvest(engine, SORTED)
    assert "search_after was not used" in said(drafted)
    assert drafted.manifest["paging"]["mode"] == "offset"
    expect(report, status="complete", records=len(days))


@pytest.mark.parametrize("in_order", [0, 12, 30])
def test_a_filter_on_the_id_does_not_page_a_list_in_another_order(engine, in_order):
    records = numbered(in_order) + random.Random(1).sample(numbered(60, in_order), 60)

    def answer(call):
        after, limit = int(call.query.get("since_id", -1)), min(int(call.query["limit"]), 45)
        return [record for record in records if record["id"] > after][:limit]

    engine.api.answer = answer
    drafted, report = harvest(engine, URL + "?limit=10")
    assert drafted.manifest["paging"]["mode"] == "none"
    expect(report, status="partial")


def test_a_time_is_no_keyset(engine):
    records = [{"id": n, "at": f"2026-01-{n // 4 + 1:02}"} for n in range(40)]
    engine.api.answer = lambda call: [record for record in records if record["at"] > call.query["since"]][:10]
    expect(harvest(engine, URL + "?since=2020-01-01&limit=10")[1], status="partial", records=10)


def test_a_next_offset_that_is_an_id_is_followed_and_not_counted(engine):
    records = numbered(25) + numbered(25, 500)

    def answer(call):
        rest = [record for record in records if record["id"] >= call.json.get("offset", 0)]
        return {"result": {"points": rest[:10], "next_page_offset": rest[10]["id"] if rest[10:] else None}}

    engine.api.answer = answer
    expect(harvest(engine, posting({"with_payload": True}))[1], status="complete", records=50, calls=5)


def test_a_page_count_that_is_rounded_down_is_not_declared(engine):
    engine.api.answer = lambda call: {
        "pages": 3,
        "results": numbered(35)[int(call.query.get("page", 1)) * 10 - 10 :][:10],
    }
    drafted, report = harvest(engine, URL + "?page=1")
    assert "pageCountPath" not in drafted.manifest["paging"]
    expect(report, status="complete", records=35)


def test_a_flag_that_the_second_page_belies_is_not_declared(engine):
    engine.api.answer = lambda call: {"done": True, "results": numbered(35)[int(call.query["offset"]) :][:10]}
    expect(harvest(engine, URL + "?offset=0")[1], status="complete", records=35)


def test_an_id_that_a_larger_page_repeats_is_not_kept(engine):
    records = [{"id": n % 30, "shop": n // 30} for n in range(60)]
    engine.api.answer = lambda call: records[int(call.query["offset"]) :][: int(call.query["limit"])]
    drafted, report = harvest(engine, URL + "?offset=0&limit=10")
    assert "id" not in drafted.manifest
    expect(report, status="complete", records=60)


def by_time(per_day, counts=False, takes_offset=False):
    records = [{"id": n, "at": f"day {n // per_day:03}"} for n in range(90)]

    def answer(call):
        rest = [record for record in records if record["at"] > call.query.get("cursor", "")]
        page = rest[int(call.query.get("offset", 0)) * takes_offset :][:10]
        return {"data": page, "next_cursor": page[-1]["at"] if page else None, **({"total": 90} if counts else {})}

    return answer


@pytest.mark.parametrize(
    ("answer", "mode", "status"),
    [
        (by_time(3), "none", "partial"),
        (by_time(3, takes_offset=True), "offset", "complete"),
        (by_time(3, counts=True), "cursor", "partial"),
        (by_time(1), "cursor", "complete"),
    ],
    ids=["no other way", "another way", "a total tells", "no ties"],
)
def test_a_cursor_that_is_a_column_with_ties_loses_nothing_unseen(engine, answer, mode, status):
    engine.api.answer = answer
    drafted, report = harvest(engine, URL)
    assert (drafted.manifest["paging"]["mode"], "is the last record's at" in said(drafted)) == (mode, True)
    expect(report, status=status, **({"records": 90} if status == "complete" else {}))
