"""What the engine may rely on, shown on both backends."""

import json
import math
import random
import string
import time

import pytest

from pagewalk.backends.local.secrets import FileSecrets
from pagewalk.backends.ports import Item, Stale, Write
from pagewalk.errors import Refused, Unreadable


def keys(items):
    return [item.key for item in items]


def put(backend, key, content):
    file = backend.scratch / "work-file"
    file.write_bytes(content)
    backend.blobs.put(key, file)
    return file


def test_a_document_comes_back_as_written(backend):
    write = Write("runs#1", "ação/1", '{"big": 12345678901234567890123456789012345678901234567890, "é": 0.1}')
    backend.table.write(write)
    assert backend.table.get("runs#1", "ação/1") == Item("runs#1", "ação/1", write.doc, write.revision)
    assert [backend.table.get("runs#1", key) for key in ("other", "", "x" * 5000)] == [None] * 3
    assert backend.table.get("runs#2", "ação/1") is None


def test_a_manifest_of_the_largest_size_fits_although_escaped_twice(backend):
    noise = "".join(random.Random(1).choices(string.printable + '"' * 40, k=256 * 1024))
    doc = json.dumps(json.dumps(noise))
    assert len(doc) > 400 * 1024
    backend.table.write(Write("source", "a", doc))
    assert backend.table.get("source", "a").doc == doc


@pytest.mark.parametrize("doc", ["2", None])
@pytest.mark.parametrize("expect", [None, "another"])
def test_a_write_that_expects_something_else_changes_nothing(backend, doc, expect):
    backend.table.write(Write("g", "k", "1"))
    with pytest.raises(Stale):
        backend.table.write(Write("g", "k", doc, expect))
    assert backend.table.get("g", "k").doc == "1"


def test_an_item_that_was_deleted_is_not_brought_back_by_a_late_write(backend):
    backend.table.write(first := Write("g", "k", "1"))
    backend.table.write(Write("g", "k", None))
    with pytest.raises(Stale):
        backend.table.write(Write("g", "k", "2", first.revision))


@pytest.mark.parametrize("further", [[], [Write("g", "other", "0")]])
def test_a_write_sent_twice_succeeds_twice(backend, further):
    create = Write("g", "k", "1", None)
    update = Write("g", "k", "2", create.revision)
    for write in (create, update, Write("g", "k", None, update.revision)):
        backend.table.write(write, *further)
        backend.table.write(write, *further)
        item = backend.table.get("g", "k")
        assert (item and item.doc) == write.doc


def test_a_hundred_writes_apply_all_or_none(backend):
    backend.table.write(taken := Write("names", "taken", "1"))
    writes = [Write("g", f"{n:02}", "1", None) for n in range(99)]
    with pytest.raises(Stale):
        backend.table.write(*writes, Write("names", "taken", "2", None))
    assert keys(backend.table.list("g")) == []
    backend.table.write(*writes, Write("names", "taken", None, taken.revision))
    backend.table.write()
    assert (len(keys(backend.table.list("g"))), backend.table.get("names", "taken")) == (99, None)


def test_a_group_is_listed_in_key_order_from_any_point(backend):
    table = backend.table
    table.write(*(Write("g", key, "1") for key in ("b", "é", "a", "B")), Write("g2", "a", "1"))
    assert keys(table.list("g")) == ["B", "a", "b", "é"]
    assert keys(table.list("g", after="a")) == ["b", "é"]
    assert keys(table.list("g", descending=True, limit=3)) == ["é", "b", "a"]
    assert keys(table.list("g", after="b", descending=True)) == ["a", "B"]
    assert keys(table.list("g", limit=0)) == keys(table.list("none")) == []


def test_listings_stay_whole_past_a_megabyte(backend):
    noise = random.Random(1)
    for n in range(10):
        backend.table.write(Write("g", str(n), json.dumps(noise.randbytes(250_000).hex()), due=n))
    assert keys(backend.table.list("g")) == keys(backend.table.due(math.inf)) == list("0123456789")
    assert keys(backend.table.list("g", limit=7)) == list("0123456")


def test_due_follows_the_last_write(backend):
    table, now = backend.table, 1772355600.25
    table.write(Write("g", "now", '"doc"', due=now), Write("g", "later", "1", due=now + 0.001), Write("g", "no", "1"))
    table.write(Write("g", "cleared", "1", due=0), Write("g", "deleted", "1", due=0), Write("h", "old", "1", due=0))
    table.write(Write("g", "cleared", "2"), Write("g", "deleted", None))
    assert list(table.due(now)) == [table.get("h", "old"), table.get("g", "now")]


def test_a_stored_file_is_taken_away_and_can_be_fetched(backend):
    file = put(backend, "datasets/a%20b/current/data.parquet", b"rows")
    assert not file.exists()
    assert backend.blobs.fetch("datasets/a%20b/current/data.parquet").read_bytes() == b"rows"
    assert backend.blobs.address("datasets/a/b").endswith("/datasets/a/b")


def test_a_part_of_a_file_is_read(backend):
    put(backend, "sources/a/rows", b"0123456789")
    assert [backend.blobs.read("sources/a/rows", *asked) for asked in ((0, 1), (7, 3))] == [b"0", b"789"]


def test_a_missing_file_is_not_found(backend):
    with pytest.raises(FileNotFoundError):
        backend.blobs.read("sources/a/none", 0, 1)
    with pytest.raises(FileNotFoundError):
        backend.blobs.fetch("sources/a/none")
    with pytest.raises(FileNotFoundError):
        backend.blobs.copy("sources/a/none", "sources/a/other")


@pytest.mark.parametrize(("method", "options"), [("copy", {}), ("overwrite", {"confirm": lambda: None})])
def test_a_copy_replaces_its_target_and_outlives_its_source(backend, method, options):
    for content in (b"first", b"", b"third"):
        put(backend, "sources/a/version", content)
        getattr(backend.blobs, method)("sources/a/version", "datasets/a/current", **options)
        backend.blobs.delete(["sources/a/version"])
        assert backend.blobs.fetch("datasets/a/current").read_bytes() == content


def test_files_are_listed_by_prefix_and_deleted(backend):
    for key in ("sources/a/z/1", "sources/a/b", "sources/ab/c"):
        put(backend, key, b"x")
    listed = list(backend.blobs.list("sources/a/"))
    assert keys(listed) == ["sources/a/b", "sources/a/z/1"]
    assert all(abs(blob.modified - time.time()) < 600 for blob in listed)
    backend.blobs.delete(blob.key for blob in backend.blobs.list("sources/a/"))
    backend.blobs.delete(["sources/a/b"])
    backend.blobs.delete([])
    assert keys(backend.blobs.list("sources/")) == ["sources/ab/c"]
    with pytest.raises(FileNotFoundError):
        backend.blobs.fetch("sources/a/b")


def test_secrets_keep_earlier_versions_until_deleted(backend):
    secrets = backend.secrets
    first, second = secrets.put("a", {"key": 'clé "1"'}), secrets.put("a", {"key": "2"})
    secrets.put("a-tokens", {"token": "3"})
    assert secrets.get("a", first) == {"key": 'clé "1"'}
    assert secrets.get("a", second) == secrets.get("a") == {"key": "2"}
    secrets.delete("a")
    secrets.delete("a")
    secrets.delete("never")
    assert secrets.get("a") == secrets.get("a", first) == secrets.get("never") == {}
    assert secrets.get("a-tokens") == {"token": "3"}


def test_a_secret_outside_the_stack_is_refused(backend):
    with pytest.raises(Refused, match="secretsArn"):
        backend.secrets.external("arn:aws:secretsmanager:us-east-1:123456789012:secret:payroll-AbCdEf")


def test_workers_have_ids_of_their_own_and_are_not_alive_once_gone(backend):
    with backend.workers.enter() as first, backend.workers.enter() as second:
        assert first != second
    assert not backend.workers.alive(first)


@pytest.mark.parametrize("content", [b"", b'{"a": {"key": "s3', b"7", b"\xff"])
def test_a_damaged_secrets_file_is_named_with_the_way_out(tmp_path, content):
    secrets = FileSecrets(tmp_path)
    (tmp_path / "id.json").write_bytes(content)
    with pytest.raises(Unreadable, match=r"id\.json is damaged\. Delete it"):
        secrets.get("id")
