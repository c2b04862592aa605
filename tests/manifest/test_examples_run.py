"""The examples, harvested from stand-ins that answer in the shapes that their services document."""

import json
from pathlib import Path

import pytest

from pagewalk.run.upload import upload
from tests.support.api import Answer
from tests.support.engine import Engine, expect

EXAMPLES = Path(__file__).parents[2] / "examples"
AT = "2026-03-01T09:00:00Z"


@pytest.fixture
def harvest(tmp_path):
    """harvest(example, answer, **secrets) gives the rows and the calls of one complete run."""
    engine = Engine(tmp_path)

    def run(example, answer, **secrets):
        manifest = json.loads((EXAMPLES / example).read_text())
        engine.api.answer, engine.api.calls = answer, []
        expect(engine.run(manifest, secrets), status="complete", skipped=0, dropped={})
        return engine.rows(manifest["name"]), engine.api.calls

    return run


def test_census_population(harvest):
    table = [["NAME", "GEO_ID", "P1_001N", "state", "county"], ["North County", "0500000US01001", "58805", "01", "001"]]
    rows, _ = harvest("census-population.json", lambda call: table)
    assert rows == {
        "01:001": {"_id": "01:001", "population": 58805, "NAME": "North County", "state": "01", "county": "001"}
    }


def test_github_issues_and_their_comments(harvest):
    def answer(call):
        if call.path.endswith("/comments"):
            return [{"id": 9, "user": {"login": "octocat"}, "body": call.path, "created_at": AT}]
        number = int(call.query.get("page", 1))
        link = {"Link": '<https://api.github.com/repositories/1/issues?page=2>; rel="next"'} if number == 1 else {}
        return Answer(
            [{"id": 100 + number, "number": number, "labels": [{"name": "bug"}], "updated_at": AT}], 200, link
        )

    rows, calls = harvest("github-issues.json", answer, githubToken="gh-token")
    assert (sorted(rows), rows["101"]["labels"]) == (["101", "102"], ["bug"])
    assert (calls[0].query["since"], calls[1].headers["Authorization"]) == ("2008-01-01T00:00:00Z", "Bearer gh-token")
    rows, _ = harvest("github-comments.json", answer, githubToken="gh-token")
    wanted = {(n, f"/repos/python/cpython/issues/{n}/comments") for n in (1, 2)}
    assert {(row["issue"], row["body"]) for row in rows.values()} == wanted


def test_stripe(harvest):
    def answer(call):
        ids = {None: ["cus_a", "cus_b"], "cus_b": ["cus_c"]}[call.query.get("starting_after")]
        return {"has_more": len(ids) == 2, "data": [{"id": id, "created": 1772355600} for id in ids]}

    rows, calls = harvest("stripe-customers.json", answer, stripeKey="stripe-key")
    assert (len(rows), len(calls), rows["cus_c"]["created"]) == (3, 2, AT)


def test_shopify(harvest):
    def answer(call):
        first = "after" not in call.json["variables"]
        nodes = [{"id": f"gid://shopify/LineItem/{n}", "sku": f"s{n}", "quantity": n} for n in (1, 2)]
        lines = {"nodes": nodes, "pageInfo": {"hasNextPage": False}}
        node = {"id": f"gid://shopify/Order/{2 - first}", "name": "#1", "updatedAt": AT, "lineItems": lines}
        return {"data": {"orders": {"edges": [{"node": node}], "pageInfo": {"hasNextPage": first, "endCursor": "c"}}}}

    rows, calls = harvest("shopify-orders.json", answer, shopifyToken="shop-token")
    assert sorted((id[0], row["sku"]) for id, row in rows.items()) == [
        ("1", "s1"),
        ("1", "s2"),
        ("2", "s1"),
        ("2", "s2"),
    ]
    assert calls[1].json["variables"] == {"first": 25, "filter": "updated_at:>='1970-01-01T00:00:00Z'", "after": "c"}


def test_odata(harvest):
    def answer(call):
        if call.path == "/oauth2/token":
            return {"access_token": "access-token", "expires_in": 3600}
        if "$skiptoken" in call.query:
            return {"value": [{"ProductID": 2}], "@odata.count": 2}
        return {"value": [{"ProductID": 1}], "@odata.count": 2, "@odata.nextLink": "Products?$skiptoken=1"}

    rows, calls = harvest("odata-products.json", answer, clientSecret="client-secret")
    assert sorted(rows) == ["1", "2"]
    assert calls[1].query == {"$count": "true", "$orderby": "ProductID", "$select": "ProductID,ProductName,UnitPrice"}


def test_socrata(harvest):
    quakes = [{"earthquake_id": str(n), "magnitude": "1.5"} for n in range(1200)]
    rows, calls = harvest(
        "socrata-earthquakes.json", lambda call: quakes[int(call.query["$offset"]) :][:1000], appToken="app-token"
    )
    assert (len(rows), [call.query["$offset"] for call in calls]) == (1200, ["0", "1000", "1200"])


def test_job_board(harvest):
    jobs = [{"id": str(n), "title": "Nurse", "redirect_url": "u", "location": {"area": ["UK"]}} for n in range(70)]

    def answer(call):
        return {"count": 70, "results": jobs[(int(call.path.rpartition("/")[2]) - 1) * 50 :][:50]}

    rows, calls = harvest("job-board.json", answer, appId="app-id", appKey="app-key")
    assert (len(rows), len(calls), "what" in calls[0].query) == (70, 2, False)


def test_token_exchange(harvest):
    def answer(call):
        if call.path == "/api/login":
            return {"session": {"jwt": "the-jwt"}}
        return {"result": {"tickets": {"a": {"ref": "T-1", "changedAt": 1772355600000}}}}

    rows, calls = harvest("token-exchange.json", answer, password="pass-word")
    assert (list(rows), calls[1].headers["Authorization"]) == (["T-1"], "JWT the-jwt")
    assert calls[1].query == {"status": "all", "changedAfter": "1704067200000"}


def test_uploaded_stock(tmp_path):
    engine = Engine(tmp_path)
    source_id = engine.save(json.loads((EXAMPLES / "stock-files.json").read_text()))
    report = upload(engine.backend, source_id, "north.json", (EXAMPLES / "uploads/stock-north.json").read_bytes())
    expect(report, status="complete", records=2)


def test_data_fair_config(tmp_path):
    config = json.loads((EXAMPLES / "data-fair-config.json").read_text())
    del config["dataFair"]
    hours = {"1": {"day": "mon", "slots": [{"from": 9}, {"from": 14}]}, "2": {"day": "tue"}}
    libraries = [
        {"name": "a", "services": [{"label": "x"}, {"label": "y"}], "hours": hours},
        {"name": "b", "hours": []},
    ]
    engine = Engine(tmp_path)
    engine.api.answer = lambda call: {"results": libraries[int(call.query["skip"]) :]}
    expect(engine.run({**config, "name": "s"}, {"apiKeyValue": "api-key"}), status="complete")
    rows = sorted((row["day"], row["library"], row["services"], row["opens"]) for row in engine.rows().values())
    assert rows == [("mon", "a", "x|y", "9"), ("tue", "a", "x|y", None)]


def test_search_after(harvest):
    hits = [{"_id": str(n), "_source": {"at": 5}, "sort": [5, str(n)]} for n in range(3)]
    rows, calls = harvest(
        "opensearch-search-after.json", lambda call: {"hits": {"hits": hits * ("search_after" not in call.json)}}
    )
    assert (len(rows), calls[1].json["search_after"], "sort" in rows["0"]) == (3, [5, "2"], False)


def test_keyset(harvest):
    _, calls = harvest("keyset.json", lambda call: [{"id": 7, "day": "2026-01-02"}] * (call.query["after_id"] == "0"))
    assert [list(call.query.values()) for call in calls] == [["2020-01-01", "0"], ["2026-01-02", "7"]]


def test_mediawiki(harvest):
    def answer(call):
        more = {} if call.query.get("continue") == "-||" else {"continue": {"apcontinue": "B", "continue": "-||"}}
        return {"batchcomplete": "", "query": {"allpages": [{"pageid": len(more), "title": "A"}]}, **more}

    rows, calls = harvest("mediawiki-pages.json", answer)
    assert (len(rows), calls[1].query["apcontinue"]) == (2, "B")


def test_stac(harvest):
    def answer(call):
        links = [{"rel": "next", "href": "search", "method": "POST", "body": {"token": "b"}, "merge": True}]
        return {"features": [{"id": call.json.get("token", "a")}], "links": links * ("token" not in call.json)}

    rows, calls = harvest("stac-search.json", answer)
    assert (sorted(rows), calls[1].json["limit"]) == (["a", "b"], 100)


def test_world_bank(harvest):
    def answer(call):
        return [{"page": call.query["page"], "pages": 3}, [{"country": {"id": "FR"}, "date": call.query["page"]}]]

    rows, calls = harvest("world-bank-population.json", answer)
    assert (sorted(rows), len(calls)) == (["FR:1", "FR:2", "FR:3"], 3)


def test_newest_first(harvest):
    def answer(call):
        page = int(call.query["page"])
        return {"content": [{"id": page, "updated_at": f"2026-02-0{5 - page}T00:00:00Z"}], "last": page == 4}

    assert [len(harvest("newest-first.json", answer)[1]) for _ in range(2)] == [4, 2]


def test_calendar(harvest):
    def answer(call):
        events = [{"id": "a", "status": "cancelled"}] if "syncToken" in call.query else [{"id": "a"}, {"id": "b"}]
        return {"items": events, "nextSyncToken": "s1"}

    runs = [harvest("calendar-sync.json", answer, accessToken="access-token")[0] for _ in range(2)]
    assert list(map(sorted, runs)) == [["a", "b"], ["b"]]


def test_dropbox(harvest):
    def answer(call):
        tags = {"/a": "deleted"} if call.path.endswith("/continue") else {"/a": "file", "/b": "file"}
        entries = [{".tag": tag, "path_lower": path} for path, tag in tags.items()]
        return {"entries": entries, "cursor": "c1", "has_more": False}

    runs = [harvest("dropbox-files.json", answer, dropboxToken="dropbox-token")[0] for _ in range(2)]
    assert list(map(sorted, runs)) == [["/a", "/b"], ["/b"]]
