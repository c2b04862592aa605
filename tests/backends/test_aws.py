"""What is particular to AWS: what requests cost, and the faults that moto never produces by itself."""

import json
import os
import subprocess
import sys
import tempfile
from io import BytesIO
from urllib.parse import parse_qs, urlsplit

import pytest
from botocore.awsrequest import AWSResponse
from botocore.exceptions import ClientError
from botocore.response import StreamingBody

from pagewalk.backends.aws import blobs
from pagewalk.backends.aws.scratch import process_folder, tidy
from pagewalk.backends.ports import Nudge, Stale, Write
from pagewalk.errors import PagewalkError, Refused, TooLarge
from pagewalk.sources.report import Report
from tests.backends.test_contract import put
from tests.support.aws import STACK, printed_metrics


def script(backend, operation, *replies):
    """The next calls of the operation get these replies, and later ones reach moto."""
    waiting = list(replies)

    def answer(**_):
        if waiting:
            reply = waiting.pop(0)
            return AWSResponse("", 400 if "Error" in reply else 200, {}, None), reply
        return None

    backend.aws().events.register(f"before-call.*.{operation}", answer)


def error(code, *reasons):
    return {"Error": {"Code": code, "Message": ""}, "CancellationReasons": [{"Code": reason} for reason in reasons]}


def test_each_write_is_one_request(aws, account):
    aws.table.write(first := Write("g", "k", "1", None))
    aws.table.write(Write("g", "k", None, first.revision))
    aws.table.write(Write("g", "a", "1"), Write("g", "b", "1"))
    assert account.operations() == ["PutItem", "DeleteItem", "TransactWriteItems"]


def test_a_transaction_conflict_is_tried_again(aws):
    script(aws, "PutItem", error("TransactionConflictException"))
    script(aws, "TransactWriteItems", *[error("TransactionCanceledException", "None", "TransactionConflict")] * 2)
    aws.table.write(Write("g", "a", "1"))
    aws.table.write(Write("g", "b", "1"), Write("g", "c", "1"))
    assert [item.key for item in aws.table.list("g")] == ["a", "b", "c"]


def test_only_conflicts_and_conditions_are_stale(aws):
    script(aws, "PutItem", error("AccessDeniedException"), *[error("TransactionConflictException")] * 50)
    with pytest.raises(ClientError):
        aws.table.write(Write("g", "a", "1"))
    with pytest.raises(Stale):
        aws.table.write(Write("g", "a", "1"))


@pytest.mark.parametrize(("size", "count"), [(400_000, 1), (300_000, 14)])
def test_what_dynamodb_cannot_hold_is_refused_by_name(aws, account, size, count):
    doc = os.urandom(size).hex()
    with pytest.raises(TooLarge, match="too large to store"):
        aws.table.write(*(Write("g", str(n), doc) for n in range(count)))
    assert account.operations() == []


def test_a_file_is_sent_once_and_fetched_once(aws, account, tmp_path):
    put(aws, "a", b"rows")
    aws.blobs.fetch("a")
    aws.blobs.copy("a", "b")
    aws.blobs.delete([])
    assert account.operations() == ["PutObject", "CopyObject"]
    other = account.backend(tmp_path / "other")
    assert other.blobs.fetch("b").read_bytes() == other.blobs.fetch("b").read_bytes() == b"rows"
    assert account.operations() == ["GetObject"]


def test_a_large_file_goes_in_parts(account, tmp_path, monkeypatch):
    monkeypatch.setattr(blobs, "PART_BYTES", 5 * 2**20)
    backend, content = account.backend(tmp_path), os.urandom(6 * 2**20)
    put(backend, "a", content)
    backend.blobs.copy("a", "b")
    assert backend.blobs.fetch("b").read_bytes() == content
    sent = account.operations()
    assert (sent.count("UploadPart"), sent.count("UploadPartCopy")) == (2, 2)


def test_a_download_that_breaks_off_is_never_kept(aws, account):
    account.client("s3").put_object(Bucket="data", Key="a", Body=b"whole")
    script(aws, "GetObject", {"Body": StreamingBody(BytesIO(b"wh"), 5)})
    assert aws.blobs.fetch("a").read_bytes() == b"whole"


def test_deletions_go_by_the_thousand_and_a_failed_one_is_noticed(aws, account):
    script(aws, "DeleteObjects", {}, {"Errors": [{"Key": "1000", "Code": "InternalError"}]})
    with pytest.raises(OSError, match="InternalError"):
        aws.blobs.delete(map(str, range(1001)))
    assert [len(sent["Delete"]["Objects"]) for _, sent in account.requests] == [1000, 1]


def test_tidying_keeps_only_the_copies_last_used(aws, account):
    for age, key in enumerate("abc"):
        put(aws, key, b"x" * 100)
        os.utime(aws.blobs.fetch(key), (age, age))
    aws.blobs.fetch("a")
    (aws.scratch / "worker-dead").mkdir()
    (aws.scratch / "half-written").touch()
    tidy(aws.scratch, keep_bytes=250)
    assert [entry.name for entry in aws.scratch.iterdir()] == ["cache"]
    account.operations()
    assert [aws.blobs.fetch(key).stat().st_size for key in "abc"] == [100] * 3
    assert [sent["Key"] for _, sent in account.requests] == ["b"]


def test_the_scratch_of_a_dead_process_is_reclaimed(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with subprocess.Popen([sys.executable, "-c", ""]) as child:
        pass
    dead, live = (process_folder().with_name(str(pid)) for pid in (child.pid, os.getppid()))
    dead.mkdir()
    live.mkdir()
    process_folder()
    assert (dead.exists(), live.exists()) == (False, True)


def test_links_are_signed_for_fifteen_minutes(aws):
    download, upload = (parse_qs(urlsplit(url).query) for url in (aws.blobs.link("a", 'é".csv'), aws.inbox.link("b")))
    assert download["response-content-disposition"] == ["attachment; filename*=UTF-8''%C3%A9%22.csv"]
    for query in (download, upload):
        assert (query["X-Amz-Algorithm"], query["X-Amz-Expires"]) == (["AWS4-HMAC-SHA256"], ["900"])


def test_a_deleted_secret_is_not_held_for_recovery(aws, account):
    aws.secrets.put("a", {"key": "1"})
    aws.secrets.delete("a")
    assert account.client("secretsmanager").list_secrets(IncludePlannedDeletion=True)["SecretList"] == []


def test_a_secret_that_is_not_visible_yet_is_waited_for(aws):
    script(aws, "GetSecretValue", *[error("ResourceNotFoundException")] * 2)
    script(aws, "PutSecretValue", *[error("ResourceNotFoundException")] * 2)
    first, second = aws.secrets.put("a", {"key": "1"}), aws.secrets.put("a", {"key": "2"})
    assert [aws.secrets.get("a", version) for version in (first, second)] == [{"key": "1"}, {"key": "2"}]


def test_the_limits_of_secrets_manager_are_named(aws):
    script(aws, "PutSecretValue", error("LimitExceededException"))
    with pytest.raises(Refused, match="64 KB"):
        aws.secrets.put("a", {"key": "é" * 40_000})
    with pytest.raises(PagewalkError, match="every 15 minutes"):
        aws.secrets.put("a", {"key": "1"})


def test_secrets_arn_reaches_only_the_users_secrets_of_this_stack(aws, account):
    manager = account.client("secretsmanager")

    def keep(name, text='{"key": "hunter2"}'):
        return manager.create_secret(Name=name, SecretString=text)["ARN"]

    aws.secrets.put("a", {"key": "1"})
    own = manager.list_secrets()["SecretList"][0]["ARN"]
    mine = keep(f"{STACK}/jobs")
    assert aws.secrets.external(mine) == {"key": "hunter2"}
    refused = {
        own: "starts with",
        keep(f"{STACK}-2/jobs"): "starts with",
        mine.replace("jobs", "none"): "cannot be read",
        keep(f"{STACK}/plain", "hunter2"): "JSON object",
        keep(f"{STACK}/list", '["hunter2"]'): "JSON object",
    }
    for arn, reason in refused.items():
        with pytest.raises(Refused, match=reason) as refusal:
            aws.secrets.external(arn)
        assert "hunter2" not in str(refusal.value)


def test_nudges_go_to_their_queues_in_tens(aws, account):
    harvests, delivery = [Nudge(source=str(n), hops=3) for n in range(21)], Nudge(source="a", destination="glue")
    aws.signals.nudge([delivery, *harvests])
    aws.signals.nudge([])
    assert account.operations() == ["SendMessageBatch"] * 4
    assert set(map(Nudge.model_validate_json, account.receive("harvest"))) == set(harvests)
    assert list(map(Nudge.model_validate_json, account.receive("deliver"))) == [delivery]


def test_delays_are_rounded_up_and_capped(aws, account):
    aws.signals.nudge([Nudge(source="a", delay=delay) for delay in (-3, 0, 0.01, 59.2, 86400)])
    assert [entry["DelaySeconds"] for entry in account.requests[0][1]["Entries"]] == [0, 0, 1, 60, 900]


def test_a_nudge_that_the_queue_turns_down_is_sent_again_or_else_counted(aws, account, capsys):
    script(aws, "SendMessageBatch", error("AccessDenied"), {"Failed": [{"Id": "1"}]})
    aws.signals.nudge([Nudge(source="lost")])
    aws.signals.nudge([Nudge(source="taken"), Nudge(source="again")])
    assert [json.loads(body)["source"] for body in account.receive("harvest")] == ["again"]
    assert printed_metrics(capsys.readouterr().out) == {"Faults": 1}


def test_a_finished_run_is_counted_only_once_its_event_is_out(aws, account, capsys):
    account.listen()
    script(aws, "PutEvents", *[{"FailedEntryCount": 1, "Entries": [{"ErrorCode": "InternalFailure"}]}] * 4)
    report = Report(source="jobs", run="1", started="", status="failed", calls=4).model_dump()
    with pytest.raises(OSError, match="InternalFailure"):
        aws.signals.finished(report)
    aws.signals.finished(report)
    [event] = map(json.loads, account.receive("events"))
    assert (event["detail-type"], event["detail"]) == ("Run Finished", report)
    metrics = printed_metrics(capsys.readouterr().out)
    assert {name: value for name, value in metrics.items() if value} == {"RunsFailed": 1, "Calls": 4}
