import json
from urllib.parse import quote_plus

import pytest

from pagewalk.backends.aws.inbox import S3Inbox
from pagewalk.dataset import read, versions
from pagewalk.service import inbox
from pagewalk.sources import registry, state
from pagewalk.sources.lock import locked
from tests.support.api import numbered
from tests.support.aws import invoke, queue_event, sample_event
from tests.support.files import gzipped

FILE_SOURCE = {"file": True, "id": "id"}
TAKEN = {"batchItemFailures": []}
RETURNED = {"batchItemFailures": [{"itemIdentifier": "message-0"}]}


def put(stack, key, content):
    body = content if isinstance(content, bytes) else json.dumps(content)
    stack.account.client("s3").put_object(Bucket="inbox", Key=key, Body=body)


def notify(key):
    event = sample_event("inbox-file")
    event["Records"][0]["s3"]["object"]["key"] = quote_plus(key, safe="/")
    return invoke("inbox", queue_event(json.dumps(event)))


def drop(stack, key, content):
    put(stack, key, content)
    assert notify(key) == TAKEN
    return stack.backend.inbox.result(key)


def left(stack, prefix):
    listing = stack.account.client("s3").list_object_versions(Bucket="inbox", Prefix=prefix)
    return [version["Key"] for version in listing.get("Versions", [])]


def entry(name, **members):
    return {"name": name, "jsonApiManifest": {"name": name, **FILE_SOURCE}, **members}


def rows(stack, source_id):
    table = stack.backend.table
    return list(read.rows(stack.backend, versions.get(table, source_id, state.load(table, source_id).head.version)))


def test_a_project_is_imported_and_the_functions_environment_is_not_read(stack, monkeypatch):
    monkeypatch.setenv("SHOP", "https://shop.example")
    monkeypatch.setenv("PAGEWALK_SECRET_TOKEN", "hush")
    defaults = {"auth": {"type": "bearer", "token": "{secret:token}"}, "schedule": {"every": "PT1H"}}
    project = {"baseUrl": "{env:SHOP}", "defaults": defaults, "sources": [{"name": "a"}]}
    assert [each["path"] for each in drop(stack, "provisioning/shop.json", project)["problems"]] == ["baseUrl"]
    (imported,) = drop(stack, "provisioning/shop.json", project | {"baseUrl": "https://shop.example"})["sources"]
    assert (imported["outcome"], imported["missingSecrets"]) == ("created", ["token"])
    assert (stack.drain("harvest"), stack.reports("a")) == (0, [])


def test_every_version_of_a_provisioning_file_is_imported_in_order_and_none_stays(stack):
    key = "provisioning/sources.json"
    put(stack, key, [entry("a", description="old"), entry("b")])
    put(stack, key, [entry("a", description="new")])
    put(stack, key + ".bak", [entry("c")])
    for _ in range(3):
        assert invoke("inbox", sample_event("inbox-provisioning")) == TAKEN
    saved = {stored.source.name: stored.source.description for stored in registry.every(stack.backend.table)}
    assert saved == {"a": "new", "b": ""}
    assert [source["outcome"] for source in stack.backend.inbox.result(key)["sources"]] == ["updated"]
    assert left(stack, "provisioning/") == [key + ".bak"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([entry("good"), {"name": "broken", "jsonApiSecrets": {"key": "hunter2"}}], "broken"),
        (b'[{"name": "a", "jsonApiSecrets": {"key": hunter2}}]', "line 1"),
        (b"", "empty"),
    ],
)
def test_a_refused_provisioning_file_saves_nothing_and_does_not_stay(stack, content, cause):
    outcome = drop(stack, "provisioning/é +.json", content)
    assert not outcome["ok"]
    assert cause in outcome["message"]
    assert "hunter2" not in json.dumps(outcome)
    assert (list(registry.every(stack.backend.table)), left(stack, "provisioning/")) == ([], [])


def test_the_newest_version_of_a_data_file_is_published_once(stack):
    source_id, key = stack.add("people", FILE_SOURCE), "files/people/new joiners.json"
    put(stack, key, numbered(5))
    put(stack, key, numbered(2))
    for _ in range(2):
        invoke("inbox", sample_event("inbox-file"))
    assert [row["_file"] for row in rows(stack, source_id)] == ["new joiners.json"] * 2
    assert stack.backend.inbox.result(key)["report"]["added"] == 2
    assert (len(stack.reports("people")), left(stack, "files/")) == (1, [])


def test_a_data_file_may_be_gzipped_json_lines(stack):
    stack.add("people", FILE_SOURCE)
    assert drop(stack, "files/people/a.jsonl.gz", gzipped(b'{"id": 1}\n{"id": 2}\n'))["report"]["added"] == 2


def test_folders_are_part_of_a_files_name_except_that_of_a_presigned_upload(stack):
    source_id = stack.add("a/b", FILE_SOURCE)
    keys = ["files/a%2Fb/01/x.json", "files/a%2Fb/02/x.json", inbox.upload_key("a/b", "x.json")]
    for n, key in enumerate(keys):
        assert drop(stack, key, [{"id": n}])["ok"]
    assert [row["_file"] for row in rows(stack, source_id)] == ["01/x.json", "02/x.json", "x.json"]


@pytest.mark.parametrize(
    ("key", "content", "cause"),
    [
        ("files/nobody/a.json", [], "no source named 'nobody'"),
        ("files/a.json", [], "files/NAME/"),
        ("files/people/a.json", [{"id": 1, "age": 25}, {"id": 2, "age": "37"}], "age"),
    ],
)
def test_a_refused_data_file_stays_and_the_result_says_why(stack, key, content, cause):
    stack.add("people", FILE_SOURCE)
    assert cause in drop(stack, key, content)["message"]
    assert left(stack, "files/") == [key]


@pytest.mark.parametrize("key", ["files/people/big.json", "provisioning/big.json"])
def test_a_file_past_the_limit_is_refused_unread(stack, monkeypatch, key):
    stack.add("people", FILE_SOURCE)
    monkeypatch.setattr(inbox, "MAX_FILE", 2**20)
    monkeypatch.setattr(inbox.loading, "MAX_FILE", 2**20)
    monkeypatch.delattr(S3Inbox, "read")
    assert "limit of 1 MB" in drop(stack, key, b" " * (2**20 + 1))["message"]


def test_a_file_for_a_busy_source_is_tried_again(stack, monkeypatch):
    monkeypatch.setattr(inbox, "PATIENCE", 2)
    source_id, key = stack.add("people", FILE_SOURCE), "files/people/a.json"
    put(stack, key, numbered(1))
    with locked(stack.backend, source_id, stack.backend.clock.now() + 900):
        assert (notify(key), stack.backend.inbox.result(key)) == (RETURNED, None)
    assert notify(key) == TAKEN
    assert stack.backend.inbox.result(key)["ok"]


def test_a_version_put_while_the_last_is_being_read_waits_its_turn(stack, monkeypatch):
    monkeypatch.setattr(inbox, "PATIENCE", 2)
    key, real_read, replies = "provisioning/a.json", S3Inbox.read, []

    def read_slowly(tray, *which):
        monkeypatch.setattr(S3Inbox, "read", real_read)
        put(stack, key, [entry("a", description="new")])
        replies.append(notify(key))
        return real_read(tray, *which)

    monkeypatch.setattr(S3Inbox, "read", read_slowly)
    drop(stack, key, [entry("a", description="old")])
    assert [*replies, notify(key)] == [RETURNED, TAKEN]
    assert registry.named(stack.backend.table, "a").source.description == "new"


def test_folders_and_the_test_event_are_ignored(stack):
    assert drop(stack, "files/people/", b"") is None
    assert invoke("inbox", queue_event('{"Event": "s3:TestEvent"}')) == TAKEN
