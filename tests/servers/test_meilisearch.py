"""`init` and `run`, unedited, against a real Meilisearch: make test-drafts."""

import time

import pytest
import urllib3

from tests.support.servers import meilisearch

pytestmark = pytest.mark.drafts

COUNT = 1500


def film(n):
    """Its later documents have keys and types that no sample of the first pages shows."""
    late = {"sequel": {"of": n - 1}, "rating": "unrated", "scenes": [[1, None], []]} if n > 1400 else {}
    return {"id": n, "title": f"Film nº {n}", "rating": n % 5, "genres": ["crime", "comedy"][: n % 3], **late}


def row(n):
    late = {"sequel.of": n - 1, "rating": "unrated", "scenes": "[[1,null],[]]"} if n > 1400 else {}
    genres = ("[]", '["crime"]', '["crime","comedy"]')[n % 3]
    return {"id": n, "title": f"Film nº {n}", "rating": str(n % 5), "genres": genres, **late}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with meilisearch(tmp_path_factory.mktemp("meilisearch")) as url:
        task = urllib3.request("POST", f"{url}/indexes/films/documents", json=list(map(film, range(COUNT)))).json()
        while (status := urllib3.request("GET", f"{url}/tasks/{task['taskUid']}").json()["status"]) != "succeeded":
            assert status in ("enqueued", "processing")
            time.sleep(0.1)
        yield f"{url}/indexes/films"


def test_documents(pagewalk, index):
    assert pagewalk.draft_and_run(f"{index}/documents")["status"] == "complete"
    assert pagewalk.values() == list(map(row, range(COUNT)))


@pytest.mark.parametrize("request_", ["{}/search", "{}/search?limit=300", """curl {}/search --json '{{"q": ""}}'"""])
def test_a_search_stops_at_a_thousand_and_says_so(pagewalk, index, request_):
    report = pagewalk.draft_and_run(request_.format(index))
    assert (report["status"], report["reason"], report["records"]) == ("partial", "result_cap", 1000)
    assert "estimatedTotalHits" in report["message"]


def test_a_search_under_the_cap_is_whole(pagewalk, index):
    report = pagewalk.draft_and_run(f"{index}/search?q=unrated")
    assert (report["status"], report["records"]) == ("complete", 99)
