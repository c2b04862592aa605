"""Date windows against the search of a real OpenSearch, which pages through 10,000 hits: make test-opensearch."""

import json
from datetime import UTC, datetime, timedelta

import pytest
import urllib3

pytestmark = pytest.mark.opensearch
FIRST = datetime(2025, 1, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def index(opensearch_url):
    """12,000 documents in five weeks, three to an instant."""
    times = ((FIRST + timedelta(seconds=n // 3 * 750.25)).isoformat() for n in range(12_000))
    lines = (json.dumps(line) for n, at in enumerate(times) for line in ({"index": {"_id": n}}, {"at": at}))
    body, kind, url = "\n".join(lines) + "\n", {"Content-Type": "application/x-ndjson"}, f"{opensearch_url}/dated"
    assert not urllib3.request("POST", f"{url}/_bulk?refresh", body=body, headers=kind, timeout=120).json()["errors"]
    return url


@pytest.mark.parametrize(
    "paging",
    [{"size": 1000, "totalPath": "hits.total.value", "concurrency": 4}, {"size": 700}],
    ids=["halved by its total", "halved when a page is refused"],
)
def test_every_document_comes_under_the_cap_and_a_budget(pagewalk, index, paging):
    window = {"gte": "{window.start}", "lt": "{window.end}"}
    body = {"from": "{offset}", "size": "{size}", "sort": ["at", "_id"], "query": {"range": {"at": window}}}
    manifest = {
        "request": {"method": "POST", "url": f"{index}/_search", "body": body},
        "paging": {"mode": "offset", "resultCap": 10_000, **paging},
        "windows": {"from": "2025-01-01", "to": "2025-03-01", "step": "P60D"},
        "budget": {"maxCallsPerRun": 10},
        "records": "hits.hits",
        "id": "_id",
    }
    reports = [pagewalk.run(manifest)]
    while reports[-1]["reason"] == "budget" and len(reports) < 10:
        reports.append(pagewalk.run(manifest))
    assert (reports[0]["reason"], reports[-1]["status"], reports[-1]["progress"]) == ("budget", "complete", 1)
    assert sorted(int(row["_id"]) for row in pagewalk.lines("records")) == list(range(12_000))
