"""The api, tick and deliver functions."""

import base64
import json

import pytest

from pagewalk.service import runs
from tests.support.api import Answer, numbered
from tests.support.aws import invoke, printed_metrics, sample_event


def call(method, path="", value=None, base_path=None):
    """API Gateway encodes every body, because the stack treats all media types as binary.

    It takes the stage out of the event's path, but leaves a custom domain's base path in.
    """
    event = sample_event("api-list")
    route = event["path"] + path
    event |= {"httpMethod": method, "path": (base_path or "") + route, "pathParameters": {"proxy": route.strip("/")}}
    event["requestContext"]["path"] = ("/dev" if base_path is None else base_path) + route
    if value is not None:
        event |= {"body": base64.b64encode(json.dumps(value).encode()).decode(), "isBase64Encoded": True}
    reply = invoke("api", event, seconds=29)
    return reply["statusCode"], json.loads(reply["body"])


def manifest(api):
    return {"name": "jobs", "request": {"url": api.url}, "id": "id"}


def test_a_source_leaves_nothing_behind_and_its_secret_in_no_log(stack, serve, capsys):
    api, client = serve(lambda call: numbered(3)), stack.account.client
    secured = manifest(api) | {"auth": {"type": "bearer", "token": "{secret:key}"}}
    source = {"name": "jobs", "schedule": "manual", "jsonApiManifest": secured, "jsonApiSecrets": {"key": "hunter2"}}
    path = "/" + call("POST", "", source)[1]["id"]
    assert call("POST", path + "/indexAll")[0] == 200
    stack.drain("harvest")
    assert [each["status"]["records"] for each in call("GET")[1]] == [3]
    assert call("DELETE", path) == (200, True)
    items = client("dynamodb").scan(TableName="table")["Items"]
    assert [item["pk"]["S"] for item in items] == ["links"]  # one lock for all sources
    assert client("s3").list_objects_v2(Bucket="data")["KeyCount"] == 0
    assert client("secretsmanager").list_secrets(IncludePlannedDeletion=True)["SecretList"] == []
    logged = capsys.readouterr().out
    assert "Run finished" in logged
    assert "hunter2" not in logged


@pytest.mark.parametrize(
    ("base_path", "server"), [(None, "/dev"), ("", "/"), ("/pagewalk", "/pagewalk"), ("/api", "/api"), ("/a/b", "/a/b")]
)
def test_the_routes_answer_under_a_custom_domains_base_path(stack, base_path, server):
    source_id = call("POST", "", {"name": "people", "file": True}, base_path)[1]["id"]
    assert call("GET", f"/{source_id}/", base_path=base_path)[1]["name"] == "people"
    assert call("GET", "/openapi.json", base_path=base_path)[1]["servers"] == [{"url": server}]
    link = call("POST", f"/{source_id}/uploads", {"name": "a.json"}, base_path)[1]["url"]
    assert link.startswith("https://inbox.s3.")


def test_only_the_base_path_is_stripped_so_that_a_policy_on_paths_holds(stack):
    event = sample_event("api-list")
    event |= {"path": "/other" + event["path"], "pathParameters": {"proxy": "other" + event["path"]}}
    assert invoke("api", event)["statusCode"] == 404


def test_a_doubled_tick_starts_one_run_and_a_waiting_source_is_overdue(stack, serve, capsys):
    api = serve(lambda call: numbered(1))
    stack.add("jobs", manifest(api), schedule={"cron": "0 0 1 1 *"})
    stack.add("by hand", manifest(api))
    assert invoke("tick", sample_event("tick")) == {"nudges": 0, "overdue": 0}
    assert printed_metrics(capsys.readouterr().out) == {"SourcesOverdue": 0}
    stack.skip(367 * 86400)
    assert [invoke("tick", sample_event("tick")) for _ in range(2)] == [{"nudges": 1, "overdue": 1}] * 2
    assert stack.drain("harvest") == 2
    assert ([report.status for report in stack.reports("jobs")], len(api.calls)) == (["complete"], 1)


def test_a_run_is_delivered_to_glue(stack, serve):
    glue = stack.account.client("glue")
    glue.create_database(DatabaseInput={"Name": "pagewalk_test"})
    stack.add("jobs", manifest(serve(lambda call: numbered(1))), destinations=[{"type": "glue"}])
    invoke("harvest", sample_event("harvest-direct"))
    stack.drain("deliver")
    table = glue.get_table(DatabaseName="pagewalk_test", Name="jobs")["Table"]
    bucket, _, key = table["Parameters"]["metadata_location"].removeprefix("s3://").partition("/")
    assert b'"format-version": 2' in stack.account.client("s3").get_object(Bucket=bucket, Key=key)["Body"].read()
    assert invoke("deliver", sample_event("deliver-queue")) == {"batchItemFailures": []}


def test_a_destination_that_is_down_shows_as_lag(stack, serve, capsys):
    turing = {"type": "turing", "url": serve(lambda call: Answer(status=503)).url, "key": "{secret:key}"}
    settings = {"destinations": [turing], "turSNSites": ["careers"], "locale": "en_US", "jsonApiSecrets": {"key": "k1"}}
    runs.request(stack.backend, stack.add("jobs", manifest(serve(lambda call: numbered(1))), **settings))
    stack.drain("harvest")
    stack.drain("deliver")
    stack.skip(7200)
    capsys.readouterr()
    invoke("tick", sample_event("tick"))
    assert printed_metrics(capsys.readouterr().out)["DeliveryLag"] >= 7200  # even if deliver never runs
    assert stack.drain("deliver") == 1
    assert printed_metrics(capsys.readouterr().out)["DeliveryLag"] >= 7200
