"""Imitations of what real servers did to a draft. Each test names the server that it was seen on."""

import pytest

from tests.draft.drafting import harvest, posting, said
from tests.support.api import Answer, numbered
from tests.support.engine import URL, expect


def test_a_list_that_is_paged_only_when_it_is_given_a_page_number(engine):
    """Gitea's labels."""

    def answer(call):
        page = int(call.query.get("page", 0))
        size = min(int(call.query.get("limit", 30)), 50) if page else 140
        return Answer(numbered(140)[max(page - 1, 0) * size :][:size], headers={"X-Total-Count": 140})

    engine.api.answer = answer
    expect(harvest(engine, URL)[1], status="complete", records=140, calls=3)


@pytest.mark.parametrize("strict", [False, True])
def test_a_default_limit_that_leaves_no_sign_and_no_way_to_page(engine, strict):
    """MediaWiki's REST search."""

    def answer(call):
        if strict and call.query.keys() - {"limit"}:
            return Answer({}, 400)
        return {"pages": numbered(min(int(call.query.get("limit", 50)), 100))}

    engine.api.answer = answer
    expect(harvest(engine, URL)[1], status="partial", reason="result_cap")


@pytest.mark.parametrize("strict", [False, True])
def test_a_default_limit_that_leaves_no_sign_but_can_be_paged(engine, strict):
    def answer(call):
        is_unknown = strict and call.query.keys() - {"skip"}
        return Answer({}, 400) if is_unknown else numbered(70)[int(call.query.get("skip", 0)) :][:20]

    engine.api.answer = answer
    expect(harvest(engine, URL)[1], status="complete", records=70)


@pytest.mark.parametrize("key", ["pages", "allpages"])
def test_an_id_named_after_the_list(engine, key):
    """MediaWiki's action API."""
    engine.api.answer = lambda call: {"query": {key: [{"pageid": n, "userid": n} for n in range(4)]}}
    assert harvest(engine, "https://api.test/api.php")[0].manifest["id"] == "pageid"


def test_a_body_that_refuses_unknown_members(engine):
    """OpenSearch."""

    def answer(call):
        if call.json.keys() - {"query", "from", "size"}:
            return Answer({"error": "parsing_exception"}, 400)
        return {"total": 1500, "hits": numbered(1500)[call.json.get("from", 0) :][: call.json.get("size", 10)]}

    engine.api.answer = answer
    expect(harvest(engine, posting({"query": "x", "from": 0}))[1], status="complete", records=1500, calls=2)


def test_a_post_with_no_body_that_pages_in_one(engine):
    """Prefect's filters."""

    def answer(call):
        body = call.json if call.body else {}
        if body.keys() - {"offset", "limit"} or body.get("limit", 0) > 200:
            return Answer({"detail": "Invalid limit: must be less than or equal to 200."}, 422)
        return numbered(450)[body.get("offset", 0) :][: body.get("limit", 200)]

    engine.api.answer = answer
    expect(harvest(engine, f"curl -X POST {URL}")[1], status="complete", records=450)


def test_a_post_with_a_body_that_pages_in_the_query(engine):
    engine.api.answer = lambda call: numbered(50)[int(call.query.get("page", 0)) * 20 :][
        : int(call.query.get("size", 20))
    ]
    expect(harvest(engine, posting({"q": "x"}))[1], status="complete", records=50)


@pytest.mark.parametrize("query", ["", "?$limit=20"])
def test_unknown_parameters_that_filter(engine, query):
    """Feathers, which also echoes $skip as skip."""
    records = [{"id": n, "updatedAt": f"2026-01-{n % 28 + 1:02}T00:00:00Z"} for n in range(640)]

    def answer(call):
        skip, limit = int(call.query.get("$skip", 0)), min(int(call.query.get("$limit", 10)), 250)
        found = [each for each in records if each["updatedAt"] >= call.query.get("updatedAt[$gte]", "")]
        found = [] if call.query.keys() - {"$skip", "$limit", "updatedAt[$gte]"} else found
        return {"total": len(found), "limit": limit, "skip": skip, "data": found[skip : skip + limit]}

    engine.api.answer = answer
    drafted, report = harvest(engine, URL + query)
    assert "updatedAt[$gte]" in said(drafted)
    expect(report, status="complete", records=640, calls=3)


def test_a_filter_that_is_marked_like_the_paging(engine):
    """Kinto, where unknown parameters filter too."""
    records = [{"id": n, "last_modified": 1_790_000_000_000 - n} for n in range(25)]

    def answer(call):
        found = [each for each in records if each["last_modified"] > int(call.query.get("_since", 0))]
        found, at = [] if any(name[0] != "_" for name in call.query) else found, int(call.query.get("_token", 0))
        link = {"Next-Page": f"{URL}?_token={at + 10}"} if found[at + 10 :] else {}
        return Answer({"data": found[at : at + 10]}, headers=link)

    engine.api.answer = answer
    assert "request.params._since" in said(harvest(engine, URL)[0])
