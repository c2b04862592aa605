"""`init` and `run`, unedited, against the search of a real OpenSearch: make test-opensearch."""

import json

import pytest
import urllib3

pytestmark = pytest.mark.opensearch


def fill(url, count):
    lines = (
        json.dumps(line)
        for n in range(count)
        for line in ({"index": {"_id": n}}, {"n": n, "day": n // 700, "at": [[n + 0.5], []]})
    )
    body, kind = "\n".join(lines) + "\n", {"Content-Type": "application/x-ndjson"}
    assert not urllib3.request("POST", f"{url}/_bulk?refresh", body=body, headers=kind, timeout=120).json()["errors"]


def search(url):
    return f"""curl {url}/_search --json '{{"from": 0, "size": 1000}}'"""


def test_from_and_size_stop_at_ten_thousand_and_remove_nothing(pagewalk, opensearch_url):
    fill(url := f"{opensearch_url}/capped", 12_000)
    report = pagewalk.draft_and_run(search(url))
    assert (report["status"], report["reason"], report["records"]) == ("partial", "result_cap", 10_000)
    assert "hits.total.value" in report["message"]

    urllib3.request("PUT", f"{url}/_doc/5?refresh", json={"n": 5})  # an edit moves it past the cap
    report = json.loads(pagewalk.command("run", "books", "--json"))
    assert (report["status"], report["removed"], report["records"]) == ("partial", 0, 10_001)

    urllib3.request("PUT", f"{url}/_settings", json={"index.max_result_window": 20_000})
    report = json.loads(pagewalk.command("run", "books", "--json"))
    assert (report["status"], report["records"]) == ("complete", 12_000)


@pytest.mark.parametrize(("index", "sort"), [("unique", ["n"]), ("tied", {"day": "desc"})])
def test_a_sorted_search_gets_past_the_cap(pagewalk, opensearch_url, index, sort):
    urllib3.request("PUT", url := f"{opensearch_url}/{index}", json={"settings": {"number_of_shards": 3}}, timeout=60)
    fill(url, 12_000)
    report = pagewalk.draft_and_run(f"curl {url}/_search --json '{json.dumps({'sort': sort})}'")
    assert (report["status"], report["calls"], report["warnings"]) == ("complete", 13, [])
    assert sorted(row["_source.n"] for row in pagewalk.lines("records")) == list(range(12_000))


def test_an_index_that_grows_past_the_cap_after_its_draft(pagewalk, opensearch_url):
    fill(url := f"{opensearch_url}/growing", 2500)
    assert pagewalk.draft_and_run(search(url))["status"] == "complete"
    found = {row["_source.n"]: json.loads(row["_source.at"]) for row in pagewalk.lines("records")}
    assert found == {n: [[n + 0.5], []] for n in range(2500)}
    fill(url, 12_000)
    assert json.loads(pagewalk.command("run", "books", "--json"))["reason"] == "result_cap"
