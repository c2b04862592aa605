"""A draft starts at the top of the list, and moves both ends of a range."""

import re
from urllib.parse import urlencode

import pytest

from tests.draft.drafting import harvest, posting, said
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect

RECORDS = numbered(137)


def linked(page, **following):
    return Answer(page, headers={"Link": f'<{URL}?{urlencode(following, True)}>; rel="next"'} if following else {})


@pytest.mark.parametrize(("start", "end"), [("_start", "_end"), ("from", "to"), ("offset", "upper")])
@pytest.mark.parametrize("included", [0, 1])
def test_both_ends_of_a_range_move(engine, start, end, included):
    engine.api.answer = lambda call: RECORDS[int(call.query[start]) : int(call.query[end]) + included][:50]
    drafted, report = harvest(engine, f"{URL}?{start}=0&{end}={25 - included}")
    assert drafted.manifest["request"]["params"][end] == ("{offset+size-1}" if included else "{offset+size}")
    expect(report, status="complete", records=137)


@pytest.mark.parametrize("start", [0, 100])
def test_a_range_in_a_body_starts_at_the_top(engine, start):
    engine.api.answer = lambda call: {"rows": RECORDS[call.json["startRow"] : call.json["endRow"]]}
    expect(harvest(engine, posting({"startRow": start, "endRow": start + 20}))[1], status="complete", records=137)


def test_a_range_that_holds_the_whole_list_follows_it_as_it_grows(engine):
    records = numbered(7)
    engine.api.answer = lambda call: records[int(call.query["start"]) : int(call.query["end"])]
    drafted, _ = harvest(engine, URL + "?start=0&end=25")
    records = RECORDS
    expect(engine.run({**drafted.manifest, "name": "s"}), status="complete", records=137)


def test_a_range_header_moves(engine):
    def answer(call):
        first, last = map(int, re.findall(r"\d+", call.headers["Range"]))
        return RECORDS[first : last + 1]

    engine.api.answer = answer
    expect(harvest(engine, f"curl {URL} -H 'Range: items=25-49'")[1], status="complete", records=137)


def test_a_filter_named_like_an_end_stays(engine):
    engine.api.answer = lambda call: (RECORDS if call.query["to"] == "7" else [])[int(call.query["offset"]) :][:20]
    drafted, report = harvest(engine, URL + "?offset=0&to=7")
    assert drafted.manifest["request"]["params"]["to"] == "7"
    expect(report, status="complete", records=137)


def test_a_number_that_ends_the_list_keeps_runs_partial(engine):
    engine.api.answer = lambda call: RECORDS[int(call.query["lo"]) : int(call.query["hi"])]
    drafted, report = harvest(engine, URL + "?lo=0&hi=23")
    assert "Fill in paging" in drafted.manifest["description"]
    expect(report, status="partial", reason="result_cap")


def from_place(name, prefix="", default="0", **others):
    def answer(call):
        if not (place := call.query.get(name, default)):
            return Answer({"error": "where from?"}, 400)
        at = int(place.removeprefix(prefix))
        return linked(RECORDS[at : at + 20], **({name: f"{prefix}{at + 20}", **others} if RECORDS[at + 20 :] else {}))

    return answer


@pytest.mark.parametrize(("name", "prefix"), [("marker", "m"), ("page[after]", ""), ("since", ""), ("zork", "z")])
@pytest.mark.parametrize("place", [40, 100])
def test_a_value_that_the_next_link_changes_is_taken_out(engine, name, prefix, place):
    engine.api.answer = from_place(name, prefix)
    drafted, report = harvest(engine, f"{URL}?{name}={prefix}{place}")
    assert f"{name} was taken for a place" in said(drafted)
    expect(report, status="complete", records=137)


def test_a_place_that_must_be_given_is_set_to_zero(engine):
    engine.api.answer = from_place("at", default="")
    expect(harvest(engine, URL + "?at=40")[1], status="complete", records=137)


@pytest.mark.parametrize(
    ("answer", "place", "note"),
    [
        (from_place("marker", "m", default=""), "m40", "marker changes from page to page, but could not be set back"),
        (from_place("marker", "2026-01-01T"), "2026-01-01T40", "may be meant as a filter"),
        (from_place("marker", "m"), "m120", "marker may be a place"),
    ],
    ids=["required", "a time", "the last page"],
)
def test_a_place_that_stays_is_noted(engine, answer, place, note):
    engine.api.answer = answer
    drafted, _ = harvest(engine, f"{URL}?marker={place}")
    assert (drafted.manifest["request"]["params"]["marker"], note in said(drafted)) == (place, True)


@pytest.mark.parametrize("place", [0, 40, 100])
def test_a_filter_that_the_link_respells_stays(engine, place):
    engine.api.answer = lambda call: from_place("at", **({"state": "open"} if "state" in call.query else {}))(call)
    drafted, report = harvest(engine, f"{URL}?state=OPEN&at={place}")
    assert drafted.manifest["request"]["params"]["state"] == "OPEN"
    expect(report, status="complete", records=137)


def test_a_token_that_is_a_place_is_no_secret(engine):
    def answer(call):
        at = int(call.json.get("token", "0").removeprefix("next:item"))
        link = {"rel": "next", "href": URL, "method": "POST", "body": {"token": f"next:item{at + 20}"}, "merge": True}
        return {"features": RECORDS[at : at + 20], "links": [link] if RECORDS[at + 20 :] else []}

    engine.api.answer = answer
    drafted, report = harvest(engine, posting({"token": "next:item40", "collections": ["a"]}))
    assert (drafted.secrets, "secret" in said(drafted)) == ({}, False)
    expect(report, status="complete", records=137)


@pytest.mark.parametrize(("word", "has_link"), [("page", False), ("page", True), ("seite", True)])
def test_a_page_in_the_path_is_set_back(engine, word, has_link):
    def answer(call):
        page = int(call.path.rpartition("/")[2])
        link = {"next": f"{URL}/{word}/{page + 1}"} if has_link and RECORDS[page * 20 :] else {}
        return {"data": RECORDS[page * 20 - 20 : page * 20], **link}

    engine.api.answer = answer
    expect(harvest(engine, f"{URL}/{word}/3")[1], status="complete", records=137)


@pytest.mark.parametrize("in_body", [False, True])
@pytest.mark.parametrize("name", ["marker", "since_id"])
def test_a_value_that_a_cursor_replaces_is_taken_out(engine, name, in_body):
    def answer(call):
        page = RECORDS[int((call.json if in_body else call.query).get(name, -1)) + 1 :][:20]
        return {"data": page, **({"next_marker": str(page[-1]["id"])} if page and name == "marker" else {})}

    engine.api.answer = answer
    text = posting({name: 40, "kind": "a"}) if in_body else f"{URL}?{name}=40"
    expect(harvest(engine, text)[1], status="complete", records=137)


def odoo(call):
    asked = call.json["params"]["kwargs"]
    return {"result": numbered(45)[asked.get("offset", 0) :][: asked["limit"]]}


def intercom(call):
    at = int(call.json.get("pagination", {}).get("starting_after", "c0")[1:])
    onward = {"next": {"page": at // 10 + 2, "starting_after": f"c{at + 10}"}} if at < 40 else {}
    return {"data": numbered(45)[at : at + 10], "total_count": 45, "pages": {"per_page": 10, **onward}}


def matrix(call):
    at = int(call.query.get("from", "t0")[1:])
    return {"chunk": numbered(45)[at : at + 10], "start": f"t{at}", **({"end": f"t{at + 10}"} if at < 40 else {})}


def couch_changes(call):
    at = int(call.query.get("since", "0").partition("-")[0])
    page = numbered(45)[at : at + 10]
    return {"results": page, "last_seq": f"{at + len(page)}-g1A", "pending": 45 - at - len(page)}


def mastodon(call):
    return [record for record in numbered(45)[::-1] if record["id"] < int(call.query.get("max_id", 99))][:20]


def hasura(call):
    at = re.search(r"offset: (\d+)", call.json["query"])
    return {"data": {"items": numbered(45)[int(at[1]) if at else 0 :][:10]}}


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (odoo, posting({"method": "search_read", "params": {"kwargs": {"limit": 10}}})),
        (intercom, posting({"query": {"field": "role"}})),
        (matrix, URL),
        (mastodon, URL),
        (couch_changes, URL + "?limit=10"),
        (hasura, posting({"query": "{ items(limit: 10, offset: 20) { id name } }"})),
        (hasura, posting({"query": "{ items(limit: 10) { id name } }"})),
    ],
    ids=["odoo", "intercom", "matrix", "max_id", "couchdb", "graphql offset", "graphql limit"],
)
def test_a_place_that_is_nested_or_plainly_named_is_found(engine, answer, text):
    engine.api.answer = answer
    expect(harvest(engine, text)[1], status="complete", records=45)
