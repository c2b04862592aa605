import pytest

from pagewalk.manifest.model import Manifest
from pagewalk.paging import steps
from pagewalk.paging.seen import Seen, SeenPage, pages_in
from pagewalk.paging.walk import PageFacts, Position, Walk


def read(paging):
    return Manifest.model_validate({"name": "s", "paging": paging}).paging


def walked(paging, *replies):
    """Feeds pages, given as (first id, length, other facts), and statuses. All must be needed."""
    paging = read({"size": 10, **paging})
    walk, seen = Walk(position=paging.first_position()), Seen()
    for reply in replies:
        assert walk.ending is None
        if isinstance(reply, int):
            if not steps.ends_on_status(walk, reply, paging):
                return "call_failed"
            steps.end_on_status(walk, paging)
            continue
        first, length, *facts = reply
        facts, known = dict(*facts), len(seen.known)
        seen.add_page(SeenPage(walk.position, range(first, first + length)))
        new = len(seen.known) - known
        met = facts.get("cursor") is not None and seen.met_cursor(facts["cursor"])
        fingerprint = hash((first, length)) if length else None
        page = PageFacts(length=length, fingerprint=fingerprint, new_ids=new, distinct=new, cursor_known=met, **facts)
        steps.step(walk, page, paging)
        walk = Walk.model_validate_json(walk.model_dump_json())
    return walk.ending and walk.ending.reason


PAGE, CURSOR = {"mode": "page"}, {"mode": "cursor", "cursorPath": "next"}


def total(n):
    return {"total": n}


def cursor(value):
    return {"cursor": value}


CASES = {
    "one call": ({}, [(0, 30)], "end"),
    "pages short of their total": (PAGE, [(0, 10, total(31)), (10, 0, total(31))], "count_mismatch"),
    "an empty page": (PAGE, [(0, 10), (10, 0)], "end"),
    "a short page needs confirming": (PAGE, [(0, 10), (10, 4)], None),
    "a trusted short page": (PAGE | {"trustShortPage": True}, [(0, 10), (10, 4)], "end"),
    "a trusted short page below the total": (PAGE | {"trustShortPage": True}, [(0, 4, total(9))], None),
    "a short page that the total agrees with": (PAGE, [(0, 4, total(4))], "end"),
    "a full first page and its total": (PAGE, [(0, 10, total(10))], None),
    "then an empty page that counts itself": (PAGE, [(0, 10, total(10)), (10, 0, total(0))], "end"),
    "then a 404": (PAGE, [(0, 10, total(10)), 404], "end"),
    "a full later page reaches the total": (PAGE, [(0, 10, total(20)), (10, 10, total(20))], "end"),
    "an overtaken total is ignored": (PAGE, [(0, 10, total(10)), (10, 5, total(5))], None),
    "the total fell": (PAGE, [(0, 10, total(20)), (10, 9, total(19))], "count_mismatch"),
    "the total fell and came back": (
        PAGE,
        [(0, 10, total(25)), (10, 10, total(24)), (20, 5, total(25))],
        "count_mismatch",
    ),
    "an empty page with a total of 0 mid-walk": (PAGE, [(0, 10, total(30)), (10, 0, total(0))], "count_mismatch"),
    "overlapping pages": (PAGE, [(0, 10, total(20)), (8, 10, total(20))], "count_mismatch"),
    "400 after a short first page": (PAGE, [(0, 4), 400], "end"),
    "400 after a page as long as the others": (PAGE, [(0, 4), (4, 4), 400], "call_failed"),
    "400 after a promise of more": (PAGE, [(0, 4, {"has_more": True}), 400], "call_failed"),
    "404 after a full page": (PAGE, [(0, 10), 404], "call_failed"),
    "403 after a short page": (PAGE, [(0, 4), 403], "call_failed"),
    "a listed end status": (PAGE | {"endStatus": [404]}, [(0, 10), 404], "end"),
    "the second page repeats": (PAGE, [(0, 10), (0, 10)], "stalled"),
    "a later page repeats": (PAGE, [(0, 10), (10, 10), (10, 10)], "end"),
    "a repeat that claims more": (PAGE, [(0, 10), (10, 10), (10, 10, {"has_more": True})], "stalled"),
    "a flag outranks an empty page": (PAGE, [(0, 0, {"has_more": True})], None),
    "a flag ends a full page": (PAGE, [(0, 10, {"has_more": False})], "end"),
    "49 pages with no new id": (PAGE, [(0, 10)] + [(n % 2, 9) for n in range(49)], None),
    "50 pages with no new id": (PAGE, [(0, 10)] + [(n % 2, 9) for n in range(50)], "stalled"),
    "the cap outranks the flag": (PAGE | {"resultCap": 10}, [(0, 10, {"has_more": False})], "result_cap"),
    "maxPages": (PAGE | {"maxPages": 2}, [(0, 10), (10, 10)], "max_pages"),
    "the end on the last allowed page": (PAGE | {"maxPages": 2}, [(0, 10), (10, 0)], "end"),
    "maxRecords": (PAGE | {"maxRecords": 20}, [(0, 10), (10, 10)], "max_records"),
    "no cursor": (CURSOR, [(0, 10)], "end"),
    "0 is a cursor": (CURSOR, [(0, 10, cursor(0))], None),
    "an empty page with a cursor": (CURSOR, [(0, 0, cursor("a"))], None),
    "endOnEmpty": (CURSOR | {"endOnEmpty": True}, [(0, 0, cursor("a"))], "end"),
    "one cursor while ids are new": (CURSOR, [(0, 5, cursor("a")), (5, 5, cursor("a")), (9, 0, cursor("a"))], "end"),
    "a cycle": (CURSOR, [(0, 5, cursor("a")), (5, 5, cursor("b")), (10, 5, cursor("a"))], "stalled"),
    "more, but no cursor": (CURSOR, [(0, 5, {"has_more": True})], "stalled"),
    "a cursor walk's total may fall": (CURSOR, [(0, 10, cursor("a") | total(15)), (10, 4, total(14))], "end"),
    "a cursor walk's error page": (CURSOR, [(0, 10, cursor("a") | total(40)), (0, 0, total(0))], "count_mismatch"),
}


@pytest.mark.parametrize(("paging", "replies", "reason"), CASES.values(), ids=CASES)
def test_how_a_walk_stops(paging, replies, reason):
    assert walked(paging, *replies) == reason


def test_pages_known_ahead_follow_the_servers_page_size_and_the_limits():
    def ahead(**settings):
        paging = read({"mode": "page", "size": 50, "concurrency": 8, **settings})
        walk = Walk(position=paging.first_position())
        assert [position.page for position in paging.upcoming(walk)] == [1]
        steps.step(walk, PageFacts(length=20, new_ids=20, total=95), paging)
        return [position.page for position in paging.upcoming(walk)]

    assert ahead() == [2, 3, 4, 5]
    assert ahead(maxPages=3) == ahead(maxRecords=41) == ahead(concurrency=2) == [2, 3]


def test_seen_comes_back_from_its_pieces():
    seen, pages = (
        Seen(),
        [SeenPage(Position(), [2, 1], has_next=True), SeenPage(Position(page=2, cursor="é"), [], repeat=True)],
    )
    seen.add_page(pages[0])
    seen.occurrence(7)
    first = seen.dump()
    seen.occurrence(7)
    seen.met_cursor("a")
    seen.add_page(pages[1])
    again = Seen(first + seen.dump(skip=len(first)))
    assert [page._replace(ids=list(page.ids)) for page in pages_in(again.dump())] == pages
    assert (len(again.known), again.occurrence(7), again.met_cursor("a"), again.met_cursor("b")) == (4, 3, True, False)
