"""A draft of each common style of paging harvests every record, and goes on doing so when the list grows."""

from urllib.parse import parse_qsl

import pytest
import strawberry
from strawberry import relay

from pagewalk.draft import draft
from pagewalk.draft.ways import offset
from pagewalk.errors import CallFailed
from tests.draft.drafting import harvest, posting
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect


def window(records, start, size=10):
    """Some records, and where the next ones start."""
    start = int(start or 0)
    return records[start : start + size], start + size if start + size < len(records) else None


def link_header(records, call):
    page, following = window(records, call.query.get("at"))
    return Answer(page, headers={"Link": f'<{URL}?at={following}>; rel="next"'} if following else {})


def odata(records, call):
    page, following = window(records, call.query.get("$skiptoken"))
    link = {"@odata.nextLink": f"{URL}?$skiptoken={following}"} if following else {}
    return {"@odata.count": len(records), "value": page, **link}


def hal(records, call):
    page, following = window(records, call.query.get("at"))
    return {"_embedded": {"books": page}, "_links": {"next": {"href": f"?at={following}"}} if following else {}}


def stripe(records, call):
    if call.query.keys() - {"starting_after"}:
        return Answer({"error": "unknown parameter"}, 400)
    page, following = window(records, int(call.query.get("starting_after", -1)) + 1)
    return {"object": "list", "url": "/v1/list", "data": page, "has_more": bool(following)}


def slack(records, call):
    page, following = window(records, call.query.get("cursor", "")[1:])
    return {"ok": True, "members": page, "response_metadata": {"next_cursor": f"c{following}" if following else ""}}


def google(records, call):
    page, following = window(records, call.query.get("pageToken", "")[1:])
    return {"items": page, **({"nextPageToken": f"t{following}"} if following else {})}


def airtable(records, call):
    page, following = window(records, call.query.get("offset", "")[3:])
    return {"records": page, **({"offset": f"itr{following}"} if following else {})}


def posted_cursor(records, call):
    page, following = window(records, call.json.get("start_cursor", "")[1:])
    return {"results": page, "next_cursor": following and f"c{following}", "has_more": bool(following)}


def pages_from_zero(records, call):
    return {"content": window(records, int(call.query.get("page", 0)) * 10)[0], "totalElements": len(records)}


def bare_pages(records, call):
    page = window(records, (max(int(call.query.get("page", 1)), 1) - 1) * 10)[0]
    return page or Answer({"detail": "Invalid page."}, 404)


def count_of_the_page(records, call):
    page = window(records, (max(int(call.query.get("page", 1)), 1) - 1) * 10)[0]
    return {"count": len(page), "results": page}


def page_in_path(records, call):
    return {"count": len(records), "results": window(records, (int(call.path.rpartition("/")[2]) - 1) * 10)[0]}


def capped_offset(records, call):
    return window(records, call.query.get("offset"), min(int(call.query.get("limit", 10)), 10))[0]


def jira(records, call):
    start = int(call.query.get("startAt", 0))
    return {"startAt": start, "maxResults": 10, "total": len(records), "issues": window(records, start)[0]}


def scim(records, call):
    start = max(int(call.query.get("startIndex", 1)), 1)
    return {"startIndex": start, "totalResults": len(records), "Resources": window(records, start - 1)[0]}


def posted_offset(records, call):
    return {
        "hits": {"total": {"value": len(records)}, "hits": window(records, call.json["from"], call.json["size"])[0]}
    }


def header_to_query(records, call):
    page, following = window(records, call.query.get("pageToken", "")[1:])
    return Answer({"dataItems": page}, headers={"X-Next-Page-Token": f"t{following}"} if following else {})


def header_to_header(records, call):
    page, following = window(records, call.headers.get("x-ms-continuation", "t0")[1:])
    return Answer({"Documents": page}, headers={"x-ms-continuation": f"t{following}"} if following else {})


def other_case(records, call):
    page, following = window(records, call.query.get("page_token", "")[1:])
    return {"items": page, **({"nextPageToken": f"t{following}"} if following else {})}


def pascal_case(records, call):
    page, following = window(records, call.json.get("Marker", "m0")[1:])
    return {"Items": page, **({"NextMarker": f"m{following}"} if following else {})}


def beside_the_size(records, call):
    page, following = window(records, call.json["page"].get("cursor", "c0")[1:], call.json["page"]["limit"])
    return {"data": page, "meta": {"page": {"after": f"c{following}"} if following else {}}}


def posted_but_in_query(records, call):
    page, following = window(records, call.query.get("cursor", "")[1:])
    return {"results": page, "next_cursor": following and f"c{following}"}


def form_cursor(records, call):
    page, following = window(records, dict(parse_qsl(call.body.decode())).get("cursor", "")[1:])
    return {"members": page, "next_cursor": f"c{following}" if following else ""}


def star_first(records, call):
    page, following = window(records, call.query.get("cursor", "")[1:])
    return {"results": page, "next_cursor": f"c{following}" if following and "cursor" in call.query else None}


def object_cursor(records, call):
    page, following = window(records, call.json.get("ExclusiveStartKey", {"id": {"N": 0}})["id"]["N"])
    return {"Items": page, **({"LastEvaluatedKey": {"id": {"N": str(following)}}} if following else {})}


def continue_object(records, call):
    if ("cmcontinue" in call.query) != ("continue" in call.query):
        return {"error": {"code": "badcontinue"}}
    page, following = window(records, call.query.get("cmcontinue", "")[2:])
    more = {"continue": {"cmcontinue": f"p|{following}", "continue": "-||"}} if following else {}
    return {**more, "query": {"members": page}}


def posted_continuation(records, call):
    page, following = window(records, call.json.get("block", 0) * 20 + call.json.get("index", 0))
    return {"items": page, "next_page_params": following and {"block": following // 20, "index": following % 20}}


def link_with_a_body(records, call):
    page, following = window(records, call.json.get("token") if call.json["bbox"] else None)
    link = {"rel": "next", "href": URL, "method": "POST", "body": {"token": str(following)}, "merge": True}
    return {"features": page, "links": [link] if following else []}


def since_id(records, call):
    return [record for record in records if record["id"] > int(call.query.get("since_id", -1))][:10]


def posted_keyset(records, call):
    return {"rows": [record for record in records if record["id"] > call.json["afterId"]][:10]}


def page_count(records, call):
    page = window(records, (int(call.query.get("pageNumber", 1)) - 1) * 10)[0]
    return {"totalPages": len(records) // 10, "results": page} if page else Answer({}, 400)


def last_page_from_zero(records, call):
    return {"lastPage": len(records) // 10 - 1, "results": window(records, int(call.query.get("page", 0)) * 10)[0]}


def is_last(records, call):
    page, following = window(records, call.query.get("start_at"))
    return {"values": page, "is_last": not following} if page else Answer({}, 500)


def counts_and_rows(records, call):
    number = max(int(call.query.get("page", 1)), 1)
    counts = {"page": number, "pages": 4, "per_page": "10", "total": len(records)}
    return [counts, window(records, number * 10 - 10)[0]]


def rows_and_total(records, call):
    return [window(records, call.query.get("skip"))[0], len(records)]


STYLES = [
    (header_to_query, URL, "cursor"),
    (header_to_header, URL, "cursor"),
    (header_to_header, f"curl {URL} -H 'x-ms-continuation: t20'", "cursor"),
    (other_case, URL, "cursor"),
    (pascal_case, posting({"Path": "/"}), "cursor"),
    (beside_the_size, posting({"page": {"limit": 10}}), "cursor"),
    (posted_but_in_query, posting({"q": "x"}), "cursor"),
    (form_cursor, f"curl {URL} -d channel=x", "cursor"),
    (star_first, URL + "?cursor=*", "cursor"),
    (object_cursor, posting({"TableName": "t"}), "cursor"),
    (continue_object, URL, "cursor"),
    (posted_continuation, posting({"q": "x"}), "cursor"),
    (link_with_a_body, posting({"bbox": [1, 2, 3, 4]}), "link"),
    (since_id, URL + "?limit=10", "cursor"),
    (since_id, URL + "?since_id=-1", "cursor"),
    (posted_keyset, posting({"afterId": -1}), "cursor"),
    (page_count, URL, "page"),
    (last_page_from_zero, URL, "page"),
    (is_last, URL, "offset"),
    (counts_and_rows, URL, "page"),
    (rows_and_total, URL, "offset"),
    (link_header, URL, "link"),
    (odata, URL, "link"),
    (hal, URL, "link"),
    (stripe, URL, "cursor"),
    (slack, URL + "?cursor=c20", "cursor"),
    (google, URL, "cursor"),
    (airtable, URL, "cursor"),
    (posted_cursor, f'curl {URL} --json \'{{"query": "x"}}\'', "cursor"),
    (pages_from_zero, URL, "page"),
    (pages_from_zero, URL + "?page=1", "page"),
    (bare_pages, URL, "page"),
    (count_of_the_page, URL + "?page=2", "page"),
    (page_in_path, URL + "/1", "page"),
    (capped_offset, URL + "?limit=500", "offset"),
    (jira, URL, "offset"),
    (scim, URL, "offset"),
    (posted_offset, f'curl {URL} -d \'{{"from": 20, "size": 10}}\'', "offset"),
]


@pytest.mark.parametrize(("style", "text", "mode"), STYLES)
def test_every_record_is_harvested(engine, style, text, mode):
    engine.api.answer = lambda call: style(numbered(40), call)
    drafted, report = harvest(engine, text)
    assert drafted.manifest["paging"]["mode"] == mode
    assert any("the second page brought new records" in note for note in drafted.notes)
    expect(report, status="complete", warnings=[])
    assert engine.ids() == list(range(40))


@pytest.mark.parametrize("style", [slack, pages_from_zero, bare_pages, capped_offset, jira, scim])
def test_a_list_of_one_page_may_grow(engine, style):
    records = numbered(4)
    engine.api.answer = lambda call: style(records, call)
    drafted, report = harvest(engine, URL)
    assert any("could not be tried" in note for note in drafted.notes)
    expect(report, status="complete", records=4)
    records += numbered(31, 4)
    expect(engine.run({**drafted.manifest, "name": "s"}), status="complete", records=35)


@pytest.mark.parametrize("more", [{"total": 40}, {"has_more": True}, {"count": 10}, {}])
def test_paging_that_cannot_be_found_is_said_and_leaves_runs_partial(engine, more):
    engine.api.answer = lambda call: {"results": numbered(10), "next": "https://internal.test/?at=10", **more}
    drafted, report = harvest(engine, URL)
    assert "another origin" in " ".join(drafted.notes)
    assert "no way to page worked" in " ".join(drafted.notes)
    expect(report, status="partial")


def test_two_pages_that_count_from_zero(engine):
    engine.api.answer = lambda call: pages_from_zero(numbered(15), call)
    expect(harvest(engine, URL)[1], status="complete", records=15)


def test_a_next_offset_that_never_ends_is_counted(engine):
    def answer(call):
        at = int(call.query.get("offset", 0))
        return {"results": window(numbered(35, 1), at)[0], "next_offset": at + 10}

    engine.api.answer = answer
    expect(harvest(engine, URL)[1], status="complete", records=35)


def test_an_api_without_paging(engine):
    engine.api.answer = lambda call: numbered(25)
    drafted, report = harvest(engine, URL)
    assert drafted.manifest["paging"] == {"mode": "none"}
    expect(report, status="complete", records=25)


@pytest.mark.parametrize("name", offset.NAMES)
def test_a_round_list_is_probed_under_every_usual_offset_name(engine, name):
    def answer(call):
        return Answer({}, 400) if call.query.keys() - {name} else window(numbered(230), call.query.get(name), 100)[0]

    engine.api.answer = answer
    expect(harvest(engine, URL)[1], status="complete", records=230)


@pytest.mark.parametrize(
    "answer",
    [
        lambda call: numbered(min(int(call.query.get("limit", 100)), 150)),
        lambda call: {"results": numbered(7), **({"total": 90} if call.query else {})},
        lambda call: numbered(7, 1 if "page" in call.query else 0),
        lambda call: Answer({}, 429, {"Retry-After": 600}) if call.query else numbered(100),
    ],
    ids=["a longer reply", "a total", "an unseen record", "a round list that could not be probed"],
)
def test_what_only_a_probe_saw_keeps_runs_partial(engine, answer):
    engine.api.answer = answer
    drafted, report = harvest(engine, URL)
    assert drafted.manifest["paging"]["resultCap"] == report.records
    expect(report, status="partial", reason="result_cap")


def test_an_api_that_answers_page_zero_with_its_last_page_counts_from_one(engine):
    def answer(call):
        number = int(call.query.get("page", 1))
        return window([{"n": n} for n in range(40)], (number - 1 if 1 <= number <= 4 else 3) * 10)[0]

    engine.api.answer = answer
    expect(harvest(engine, URL + "?page=1")[1], status="complete", records=40)


def test_a_post_is_drafted_with_no_more_calls_than_a_get(engine):
    def answer(call):
        number = int((call.json if call.method == "POST" else call.query).get("page", 0))
        return {"results": window(numbered(40), number * 10)[0], "page": number}

    engine.api.answer, calls = answer, []
    for text in (URL + "?q=a", f"""curl {URL} --json '{{"q": "a"}}'"""):
        engine.api.calls.clear()
        assert draft(engine.backend, text, read_only=True).manifest["paging"]["start"] == 0
        calls.append(len(engine.api.calls))
    assert calls[0] == calls[1]


def test_a_first_call_is_waited_out_as_in_a_run(engine):
    engine.api.answer = lambda call: numbered(3) if len(engine.api.calls) > 3 else Answer({}, 202)
    expect(harvest(engine, URL)[1], status="complete", records=3)


def test_a_round_list_that_is_whole_runs_complete(engine):
    engine.api.answer = lambda call: numbered(300)
    expect(harvest(engine, URL)[1], status="complete", calls=1, records=300)


@pytest.mark.parametrize(
    "quote",
    [
        lambda n, time: {"symbol": f"S{n}", "as_of": time},
        lambda n, time: {"quote": {"symbol": f"S{n}", "price": n * time % 97}, "as_of": f"T{time // 2}"},
        lambda n, time: {"uuid": f"{time}-{n}", "symbol": f"S{n}"},
    ],
    ids=["a clock", "a slow clock and a price", "an id made for each reply"],
)
@pytest.mark.parametrize("growth", [0, 1])
def test_a_record_that_only_changed_is_not_a_new_one(engine, quote, growth):
    def answer(call):
        time = len(engine.api.calls)
        return [quote(n, time) for n in range(47 + growth * time)]

    engine.api.answer = answer
    drafted, report = harvest(engine, URL)
    assert (drafted.manifest["paging"], drafted.manifest.get("id")) == ({"mode": "none"}, None)
    expect(report, status="complete", calls=1)


def test_pages_of_the_same_places_in_other_years_are_new_records(engine):
    panel = [{"place": place, "year": year} for year in range(2000, 2004) for place in "abcdefghij"]
    engine.api.answer = lambda call: bare_pages(panel, call)
    expect(harvest(engine, URL)[1], status="complete", records=40)


def test_an_api_that_samples_at_random_gets_no_paging(engine):
    engine.api.answer = lambda call: numbered(10, len(engine.api.calls) * 10)
    expect(harvest(engine, URL)[1], status="partial", calls=1)


@pytest.mark.parametrize(
    "total", [{"estimatedTotalHits": 20}, {"total": {"value": 20, "relation": "gte"}}], ids=["estimate", "bound"]
)
def test_an_inexact_total_does_not_end_the_drafted_walk(engine, total):
    engine.api.answer = lambda call: {"hits": window(numbered(35), call.query.get("offset"))[0], "offset": 0, **total}
    expect(harvest(engine, URL)[1], status="complete", records=35)


def test_an_api_that_asks_for_a_long_wait_still_gets_a_draft(engine):
    engine.api.answer = lambda call: Answer({}, 429, {"Retry-After": 600}) if call.query else numbered(10)
    assert "Not every way to page was tried" in " ".join(draft(engine.backend, URL).notes)


def test_a_first_call_that_fails(engine):
    engine.api.answer = lambda call: Answer({"error": f"bad key {call.query['api_key']}"}, 403)
    with pytest.raises(CallFailed, match="403") as failure:
        draft(engine.backend, URL + "?api_key=hunter2hunter2")
    assert "hunter2" not in str(failure.value)


@strawberry.type
class Book(relay.Node):
    number: relay.NodeID[int]
    title: str


@strawberry.type
class Query:
    @relay.connection(relay.ListConnection[Book], max_results=20)
    def books(self) -> list[Book]:
        return [Book(number=n, title=f"book {n}") for n in range(35)]


@pytest.mark.parametrize(
    "body",
    [
        {"query": "{books{edges{node{id title}}}}"},
        {"query": "query Q { all: books(first: 10, after: null) { edges{node{id}} edges{cursor} } }"},
        {"query": "query($n: Int) { books(first: $n) { edges { node { id } } } }", "variables": {"n": 5}},
        {
            "query": "query($c: String) { books(after: $c) { edges { node { id } } pageInfo { endCursor } } }",
            "variables": {"c": "YXJyYXljb25uZWN0aW9uOjk="},
        },
    ],
)
def test_graphql_relay(engine, body):
    schema = strawberry.Schema(Query)

    def answer(call):
        result = schema.execute_sync(call.json["query"], call.json.get("variables"))
        return {"data": result.data, "errors": [str(error) for error in result.errors or ()]}

    engine.api.answer = answer
    expect(harvest(engine, posting(body))[1], status="complete", records=35, calls=2)
