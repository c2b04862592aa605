"""A draft asks for the largest page that works, and for several at once where that is safe."""

import pytest

from tests.draft.drafting import harvest, said
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect


def listing(records, name="limit", granted=lambda size: size, by="offset", total=True, strict=False):
    """`granted` gives the size that the server uses, or its refusal. A page steps by the size that was asked for."""

    def answer(call):
        asked = int(call.query.get(name, 20))
        if strict and call.query.keys() - {name, by}:
            return Answer({"error": "unknown parameter"}, 400)
        if isinstance(size := granted(asked), Answer):
            return size
        start = int(call.query.get(by, 0)) if by == "offset" else max(int(call.query.get(by, 1)) - 1, 0) * asked
        return {"results": records[start : start + size], **({"total": len(records)} if total else {})}

    return answer


def refusing(most, message="too large"):
    return lambda size: size if size <= most else Answer({"error": message}, 400)


@pytest.mark.parametrize("by", ["offset", "page"])
@pytest.mark.parametrize(
    ("granted", "size"),
    [
        (lambda size: size, 1000),
        (lambda size: min(size, 150), 150),
        (lambda size: min(size, 20), 20),
        (lambda size: size if size <= 100 else 20, 100),
        (refusing(200), 200),
        (refusing(250, "limit must be between 1 and 250, not 1000"), 250),
        (refusing(20), 20),
    ],
    ids=["any", "cut", "fixed", "default above the cap", "refused", "refused with the cap", "all refused"],
)
def test_the_largest_size_that_is_granted(engine, granted, size, by):
    engine.api.answer = listing(numbered(2500), granted=granted, by=by)
    drafted, report = harvest(engine, URL)
    assert drafted.manifest["paging"]["size"] == size
    expect(report, status="complete", records=2500, calls=-(-2500 // size), warnings=[])


@pytest.mark.parametrize(
    ("name", "strict"), [("per_page", False), ("pageSize", False), ("rows", False), ("page_size", True)]
)
def test_only_the_name_that_worked_is_kept(engine, name, strict):
    engine.api.answer = listing(numbered(1200), name, strict=strict)
    drafted, report = harvest(engine, URL)
    assert drafted.manifest["request"]["params"] == {"offset": "{offset}", name: "{size}"}
    expect(report, status="complete", records=1200, calls=2)


def test_a_parameter_that_filters_is_no_size(engine):
    shoes = [{"id": n, "size": n % 50} for n in range(1100)]

    def answer(call):
        found = [shoe for shoe in shoes if call.query.get("size") in (None, str(shoe["size"]))]
        return found[int(call.query["offset"]) :][:22]

    engine.api.answer = answer
    expect(harvest(engine, URL + "?offset=0")[1], status="complete", records=1100)


@pytest.mark.parametrize("total", [True, False])
def test_a_cap_that_shows_only_once_the_list_has_grown_loses_nothing_unsaid(engine, total):
    records = numbered(70)
    engine.api.answer = listing(records, granted=lambda size: min(size, 100), by="page", total=total)
    drafted, report = harvest(engine, URL)
    expect(report, status="complete", records=70)
    records += numbered(180, 70)
    report = engine.run({**drafted.manifest, "name": "s"})
    expect(report, **({"reason": "count_mismatch"} if total else {"status": "complete", "records": 250}))


@pytest.mark.parametrize("total", [True, False])
def test_a_pasted_size_above_the_cap_does_not_step_past_the_list(engine, total):
    engine.api.answer = listing(numbered(250), granted=lambda size: min(size, 100), by="page", total=total)
    expect(harvest(engine, URL + "?page=1&limit=500")[1], status="complete", records=250)


def test_nor_do_links_that_step_by_that_size(engine):
    pages = listing(numbered(250), granted=lambda size: min(size, 100), by="page", total=False)

    def answer(call):
        link = f"{URL}?page={int(call.query.get('page', 1)) + 1}&limit={call.query['limit']}"
        return pages(call) | {"next": link if len(pages(call)["results"]) == 100 else None}

    engine.api.answer = answer
    expect(harvest(engine, URL + "?limit=500")[1], status="complete", records=250)


@pytest.mark.parametrize(("count", "window"), [(2400, 2500), (1400, 1500), (280, 300)])
@pytest.mark.parametrize("beyond", [Answer({"error": "window too large"}, 400), {"results": []}])
def test_a_cap_on_offset_plus_size(engine, count, window, beyond):
    whole = listing(numbered(count))

    def answer(call):
        return beyond if int(call.query["offset"]) + int(call.query["limit"]) > window else whole(call)

    engine.api.answer = answer
    expect(harvest(engine, URL + "?offset=0&limit=20")[1], status="complete", records=count)


def test_long_records_get_smaller_pages(engine):
    engine.api.answer = listing([{"id": n, "text": "x" * 40_000} for n in range(150)])
    assert harvest(engine, URL)[0].manifest["paging"]["size"] == 100


def test_a_next_link_gets_the_size_too(engine):
    def answer(call):
        at, size = int(call.query.get("_at", 0)), min(int(call.query.get("_size", 20)), 300)
        link = f"{URL}?_at={at + size}&_size={size}" if at + size < 700 else None
        return {"rows": numbered(700)[at : at + size], "next": link}

    engine.api.answer = answer
    expect(harvest(engine, URL)[1], status="complete", records=700, calls=3)


@pytest.mark.parametrize(
    ("total", "headers", "concurrency"),
    [(True, {}, 4), (False, {}, None), (True, {"X-RateLimit-Limit": 60}, None), (True, {"X-Quota-Used": 3}, None)],
)
@pytest.mark.parametrize("by", ["offset", "page"])
def test_concurrency_needs_a_count_and_no_meter(engine, by, total, headers, concurrency):
    whole = listing(numbered(130), granted=lambda size: min(size, 20), by=by, total=total)
    engine.api.answer = lambda call: Answer(whole(call), headers=headers)
    drafted, report = harvest(engine, URL)
    assert drafted.manifest["paging"].get("concurrency") == concurrency
    assert ("at once" in said(drafted)) == bool(concurrency)
    expect(report, status="complete", records=130)


def test_a_429_that_was_waited_out_is_a_meter(engine):
    whole = listing(numbered(130))
    engine.api.answer = lambda call: Answer({}, 429) if len(engine.api.calls) == 1 else whole(call)
    assert "concurrency" not in harvest(engine, URL)[0].manifest["paging"]
