"""What a manifest with no paging is told about a reply of three records. The envelopes are made up."""

import pytest

from pagewalk.paging.objections import of_one_page
from pagewalk.paging.signs import Signs
from tests.support.api import numbered

LIST = numbered(3)
NEXT = "https://api.test/list?p=2"


def told(envelope=None, headers=None, sent="", records="orders", data=None):
    found = of_one_page(Signs(data or {"orders": LIST, **(envelope or {})}, headers or {}, records, 3, sent), 3)
    return found and found.ending.reason


@pytest.mark.parametrize(
    "envelope",
    [
        # Links and cursors
        {"next": NEXT},
        {"@odata.nextLink": NEXT},
        {"hydra:view": {"@id": "/list", "hydra:next": "/list?p=2"}},
        {"_links": {"next": {"href": NEXT}}},
        {"links": [{"rel": "self", "href": "/"}, {"rel": "next", "href": NEXT}]},
        {"id": "bundle", "link": [{"relation": "next", "url": NEXT}]},
        {"queries": {"nextPage": [{"startIndex": 4}]}},
        {"next_page": {"offset": "eyJ", "uri": NEXT}},
        {"meta": {"next_page": 2}},
        {"meta": {"next_offset": 1}},
        {"cursor_next": "abc"},
        {"NextContinuationToken": "abc"},
        {"continue": {"from": "K", "continue": "-||"}},
        {"metadata": {"continue": "abc"}},
        {"LastEvaluatedKey": {"id": {"S": "k"}}},
        {"offset": "itr/rec"},
        {"nextFileName": "b.jpg"},
        {"orders_links": [{"rel": "next", "href": NEXT}]},
        {"paging": {"cursors": {"before": "a", "after": "b"}, "next": NEXT}},
        {"count": 3, "next": NEXT},
        {"truncated": False, "next": "3"},
        # Flags
        {"has_more": "true"},
        {"more": 1},
        {"hasNextPage": True, "total": 3},
        {"isLast": False},
        {"last": False, "totalElements": 3},
        {"done": False},
        {"end_of_stream": False},
        {"IsTruncated": True},
        {"exceededTransferLimit": True},
        {"moreResults": "MORE_RESULTS_AFTER_LIMIT"},
        # Counts
        {"total": "4"},
        {"count": 70, "next": None},
        {"has_more": False, "total_count": 70},
        {"hydra:totalItems": 70},
        {"numberMatched": 70},
        {"totalOrders": 70},
        {"total_shipments": 70, "per_page": 20},
        {"search_information": {"total_results": 70}},
        {"total": {"value": 70, "relation": "eq"}},
        {"estimatedTotalHits": 4},
        {"id": "query-1", "total": 70, "page": 1},
        {"meta": {"last_page": 2}},
        {"nbPages": 2},
        {"paginationOutput": [{"totalPages": ["9"]}]},
        {"messages": [{"cursor": 0, "total": "70"}]},
        {"results_available": 70},
        {"remaining": 70},
        {"limit": 3, "offset": 0},
    ],
    ids=str,
)
def test_more_follows(envelope):
    assert told(envelope) == "more_available"


@pytest.mark.parametrize(
    "envelope",
    [
        {"next": None, "previous": NEXT, "prev_cursor": "abc"},
        {"next_cursor": 0, "next_cursor_str": "0"},
        {"nextPage": False},
        {"next": {}},
        {"paging": {"cursors": {"before": "a", "after": "b"}}},
        {"maxResults": 3, "request": {"cursorMark": "*"}},
        {"remaining": 70, "reset": 60},
        {"included": [{"id": 1, "total": 70, "next": NEXT}]},
        {"nextSyncToken": "abc", "@odata.deltaLink": NEXT},
        {"next_billing_date": "2026-03-01", "next_update_at": "2026-03-01"},
        {"has_more": False, "next": NEXT},
        {"isLast": True, "cursor": "abc"},
        {"total": 3, "scroll_id": "abc"},
        {"total_pages": 1, "cursor": "abc"},
        {"next": None, "cursor": "abc", "limit": 3},
        {"count": 3, "size": 3, "page_count": 3},
        {"total": -1, "last_page": 1},
        {"recordsTotal": 70, "recordsFiltered": 3},
        {"total_amount": 900, "total_tokens": 900},
        {"id": 7, "total": 900, "item_count": 12, "pages": 350, "done": False},
        {"currency": "EUR", "total": 900},
        {"_shards": {"total": 5, "failed": 0}, "rate_limit": {"limit": 3, "total": 5000}, "stats": {"total": 12}},
        {"owner": {"id": 1, "has_more": True, "next": NEXT}},
        {"teams": {"nodes": [], "totalCount": 70, "pageInfo": {"hasNextPage": True, "endCursor": "abc"}}},
        {"stars": {"totalCount": 70}},
        {"aggregations": {"tags": {"after_key": {"tag": "a"}}}},
        {"error": "a warning beside records", "incomplete_results": False},
    ],
    ids=str,
)
def test_nothing_says_more(envelope):
    assert told(envelope) is None


@pytest.mark.parametrize(
    ("headers", "more"),
    [
        ({"link": f'<{NEXT}>; rel="prefetch next"'}, True),
        ({"link": f"<{NEXT}>;rel=next"}, True),
        ({"link": '</next>; rel="prev", </a.css>; rel=preload'}, False),
        ({"link": f'<{NEXT}>; rel="next"; results="false"'}, False),
        ({"link": f'</>; rel="previous"; results="false", <{NEXT}>; rel="next"; results="true"'}, True),
        ({"resources": "0-2/70"}, True),
        ({"x-wp-total": "70"}, True),
        ({"x-pagination-page-count": "2"}, True),
        ({"x-pagination": '{"TotalCount": 70}'}, True),
        ({"content-range": "0-2/70"}, True),
        ({"content-range": "bytes 0-99/100"}, False),
        ({"x-ms-continuation": "abc"}, True),
        ({"x-next-page": "", "x-total": "3"}, False),
        ({"x-ratelimit-limit": "3", "x-ratelimit-total": "70", "x-request-count": "70", "x-nextjs-page": "/"}, False),
    ],
    ids=str,
)
def test_headers(headers, more):
    assert bool(told(headers=headers, records="$", data=LIST)) == more


@pytest.mark.parametrize(
    ("sent", "more"),
    [
        ("/list?limit=3", True),
        ("/list?page[size]=3&a=b", True),
        ("/list?$top=3", True),
        ('/search {"query":"a","size":3}', True),
        ('/graphql {"query":"{ orders(first: 3) { id } }"}', True),
        ("/sql?q=select * from t LIMIT 3", True),
        ("/list?limit=30&page=3&shop=3", False),
    ],
)
def test_as_many_records_as_the_request_allowed(sent, more):
    assert bool(told(sent=sent)) == more
    assert told({"total": 3}, sent=sent) is None


def test_what_the_request_sent_is_only_an_echo():
    assert told({"after": "2026-01-01"}, sent="/list?after=2026-01-01") is None


@pytest.mark.parametrize(
    ("records", "data", "more"),
    [
        ("[1]", [{"page": 1, "pages": 2}, LIST], True),
        ("results[0].hits", {"results": [{"hits": LIST, "nbHits": 70}]}, True),
        ("hits[].doc", {"hits": [{"doc": each} for each in LIST], "found": 70}, True),
        ("orders[].lines", {"orders": [{"lines": LIST}, *[{"lines": []}] * 4], "total": 5}, False),
        ("orders[].lines", {"orders": [{"lines": LIST}], "has_more": True}, True),
        ("$", {"name": "one record", "next": NEXT, "total": 70}, False),
        ("days.*", {"days": {"next": {"a": 1}, "total": {"value": 70}, "c": {}}}, False),
    ],
)
def test_the_envelope_follows_the_records_path(records, data, more):
    assert bool(told(records=records, data=data)) == more
