"""Against a real OpenSearch: make test-opensearch."""

from uuid import uuid4

import pytest
import urllib3

from pagewalk.delivery import loop
from tests.support.api import Answer, numbered

pytestmark = pytest.mark.opensearch

FIELDS = [
    {"name": "title", "type": "TEXT"},
    {"name": "city", "facet": True},
    {"name": "skills", "type": "TEXT", "facet": True, "multiValued": True},
    {"name": "seats", "type": "INT"},
    {"name": "code", "type": "LONG"},
    {"name": "rating", "type": "FLOAT"},
    {"name": "open", "type": "BOOL"},
    {"name": "posted", "type": "DATE"},
    {"name": "pay", "type": "CURRENCY"},
]


class Index:
    """Deliveries pass through `relay`, which can lose a bulk reply and then stay down."""

    def __init__(self, server):
        self.server, self.name = server, uuid4().hex
        self.bulks_left = None

    def relay(self, call):
        if self.bulks_left == 0:
            return Answer(b"no healthy upstream", 503)
        headers = {"Content-Type": call.headers["Content-Type"]}
        reply = urllib3.request(call.method, self.server + call.target, body=call.body, headers=headers, timeout=60)
        if self.bulks_left and call.path.endswith("/_bulk"):
            self.bulks_left -= 1
        return Answer(reply.data, reply.status, {"Content-Length": 10**7} if self.bulks_left == 0 else {})

    def call(self, method, path="", body=None):
        reply = urllib3.request(method, f"{self.server}/{self.name}{path}", json=body, timeout=60)
        assert reply.status < 300, reply.data
        return reply.json()

    def search(self, **body):
        self.call("POST", "/_refresh")
        return self.call("POST", "/_search", {"size": 10_000, **body})

    def documents(self, **body):
        return {hit["_id"]: hit["_source"] for hit in self.search(**body)["hits"]["hits"]}

    def facet(self, field):
        buckets = self.search(size=0, aggs={"top": {"terms": {"field": field}}})["aggregations"]["top"]["buckets"]
        return {bucket["key"]: bucket["doc_count"] for bucket in buckets}


@pytest.fixture
def index(opensearch_url, world, serve):
    index = Index(opensearch_url)
    world.source["destinations"] = [{"type": "opensearch", "url": serve(index.relay).url, "index": index.name}]
    return index


def job(n, **changed):
    return {
        "id": n,
        "title": f"Night Cook {n}",
        "city": ["São Paulo", "Rio de Janeiro", None][n % 3],
        "seats": n,
        "skills": ["Knife work", "Baking"][: n % 3],
        "code": 2**62 + n,
        "rating": 4.7,
        "open": n % 2 == 0,
        "posted": "2026-03-01T09:00:00.123456-03:00",
        "pay": "19.90,BRL",
        **changed,
    }


def test_the_index_equals_the_dataset_through_changes_and_an_outage(world, index):
    world.manifest["fields"] = FIELDS
    assert world.run([job(n) for n in range(3000)])["error"] is None
    assert index.documents() == world.records()

    index.bulks_left = 2
    report = world.run([job(n, seats=-n) if n % 2 else job(n) for n in range(600, 4500)])
    assert (report["status"], report["rejected"]) == ("retrying", 0) and "no healthy upstream" in report["error"]
    assert world.delivery.sent == 1000 and index.documents() != world.records()
    world.harvest(world.data[300:])

    index.bulks_left, calls = None, len(world.api.calls)
    report = world.deliver()
    assert (report["status"], report["error"], report["warnings"]) == ("current", None, [])
    assert len(world.api.calls) == calls
    assert index.documents() == world.records() and len(world.records()) == 3600
    assert index.facet("city") == {"São Paulo": 1200, "Rio de Janeiro": 1200}
    assert index.facet("skills.keyword") == {"Knife work": 2400, "Baking": 1200}
    assert list(index.documents(query={"match": {"title": {"query": "cook 901", "operator": "and"}}})) == ["901"]
    assert list(index.documents(query={"term": {"code": 2**62 + 902}})) == ["902"]
    assert len(index.documents(query={"range": {"posted": {"gte": "2026-03-01T12:00:00Z"}}})) == 3600


def test_any_id_stays_an_id(world, index):
    ids = ["a/b?c#d", 'x"}}\n{"delete":{"_id":"plain"}}', "plain", "é" * 400, "é" * 401]
    assert world.run([{"id": id, "text": "long " * 20_000} for id in ids])["error"] is None
    assert sorted(document["id"] for document in index.documents().values()) == sorted(ids)
    world.run([{"id": "plain"}])
    assert list(index.documents()) == ["plain"]


def test_any_column_name_is_indexed_and_keeps_its_field(world, index):
    names = ["Name", "name", "a", "a.b", "a_b", "c.d", "c", "e.", ".f", "g..h", " ", ".", "_file", "*", "i." * 30 + "j"]
    names += ["_index", "_source", "_routing", "_version", "_seq_no", "_type", "_ignored", "_doc_count", "_source.x"]
    names += ["_field_names", "_nested_path", "_primary_term", "_data_stream_timestamp", "_feature", "properties"]
    world.manifest["fields"] = [{"name": name, "path": f"values[{at}]"} for at, name in enumerate(names)]
    assert world.run([{"id": 1, "values": names}])["error"] is None
    assert world.run([{"id": 1, "values": names}, {"id": 2, "values": names}])["error"] is None
    first, second = index.documents().values()
    assert first == second and sorted(first.values()) == sorted(names)
    assert all(first[name] == name for name in ["Name", "name", "a", "a_b", "c.d", "_file"])
    assert index.facet("c.d") == {"c.d": 2}


def test_inferred_columns_may_arrive_late_and_widen(world, index):
    world.run([{"id": 1, "price": 10, "owner": None}])
    report = world.run([{"id": 1, "price": 10, "owner": None}, {"id": 2, "price": 10.5, "owner": {"name": "Ana"}}])
    assert (report["error"], report["warnings"]) == (None, [])
    assert list(index.documents(query={"range": {"price": {"gt": 10.2}}})) == ["2"]
    assert index.facet("owner.name") == {"Ana": 1}


def test_a_type_that_the_index_cannot_take_names_its_rows_and_the_cure(world, index):
    world.run([{"id": n, "size": n} for n in range(3)])
    report = world.run([*world.data, {"id": 3, "size": "n/a"}, {"id": 4, "size": 4}])
    assert "'3'" in report["error"] and "mapper_parsing_exception" in report["error"]
    assert "Delete the index" in report["warnings"][0] and set(index.documents()) == {"0", "1", "2", "4"}
    index.call("DELETE")
    loop.resync(world.backend, world.id)
    assert world.deliver()["error"] is None and index.documents() == world.records()


def test_a_text_field_can_become_a_facet(world, index):
    world.manifest["fields"] = [{"name": "title", "type": "TEXT"}]
    world.run(numbered(2))
    world.manifest["fields"][0]["facet"] = True
    world.run()
    assert index.facet("title.keyword") == {"record 0": 1, "record 1": 1}


def test_an_index_that_was_deleted_is_filled_again(world, index):
    world.run(numbered(3))
    index.call("DELETE")
    world.run(numbered(4))
    assert index.documents() == world.records()


@pytest.mark.parametrize("setting", ["index.blocks.write", "index.default_pipeline"])
def test_a_fault_in_the_index_skips_no_row(world, index, setting):
    world.run(numbered(3))
    index.call("PUT", "/_settings", {setting: "true"})
    world.harvest(numbered(3, 1))
    for _ in range(5):
        report = world.deliver()
        assert (report["status"], report["rejected"]) == ("retrying", 0)
    index.call("PUT", "/_settings", {setting: None})
    world.deliver()
    assert index.documents() == world.records()


def test_a_shared_index_keeps_what_others_put_there(world, neighbour, index):
    index.call("PUT", "/_doc/theirs", {"title": "by hand"})
    neighbour.source["destinations"] = world.source["destinations"]
    neighbour.run(numbered(2, 10))
    world.run(numbered(2))
    loop.resync(world.backend, world.id)
    assert "'courses'" in world.run(numbered(1))["warnings"][0]
    assert set(index.documents()) == {"theirs", "10", "11", "0"}
