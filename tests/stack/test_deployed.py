"""A deployed stack, seen from outside. All the tests share one, so each names its sources after itself."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from random import Random
from urllib.parse import quote
from uuid import uuid4

import pytest

from pagewalk.python_api import Pagewalk
from tests.support import postgres
from tests.support.api import Answer, numbered
from tests.support.destinations import TuringStandIn
from tests.support.ministack import Stack

pytestmark = pytest.mark.stack

SECRET = "hunter2 & co"


def source(name, url, manifest=(), **members):
    request = {"url": url, "params": {"key": "{secret:key}"}}
    manifest = {"name": name, "request": request, "id": "id", **dict(manifest)}
    return {
        "name": name,
        "schedule": "manual",
        "jsonApiManifest": manifest,
        "jsonApiSecrets": {"key": SECRET},
    } | members


def paged(name, url, **manifest):
    return source(name, url + "?page={page}", {"paging": {"mode": "page", "start": 0}, **manifest})


def start(stack, source_id):
    return f"/{source_id}/runs/" + stack.call("POST", f"/{source_id}/indexAll")["run"]


def finished(stack, run):
    return stack.until(lambda: (report := stack.call("GET", run))["finished"] and report)


def harvest(stack, sent):
    source_id = stack.call("POST", "", sent)["id"]
    return source_id, finished(stack, start(stack, source_id))


def drop(stack, key, value):
    s3, bucket = stack.client("s3"), stack.outputs["InboxBucket"]
    s3.put_object(Bucket=bucket, Key=key, Body=json.dumps(value))
    stack.until(lambda: s3.list_objects_v2(Bucket=bucket, Prefix="results/" + key)["KeyCount"])
    outcome = json.load(s3.get_object(Bucket=bucket, Key="results/" + key)["Body"])
    assert outcome["ok"], outcome
    stack.until(lambda: not s3.list_object_versions(Bucket=bucket, Prefix=key).get("Versions"))
    return outcome


def logged(stack, message):
    return [json.loads(line) for line in stack.logs() if f'"message":"{message}"' in line]


def test_a_source_created_by_a_signed_call_is_harvested_and_announced(stack, serve):
    sqs, events = stack.client("sqs"), stack.client("events")
    allow = {"Effect": "Allow", "Principal": {"Service": "events.amazonaws.com"}, "Action": "sqs:*", "Resource": "*"}
    queue = sqs.create_queue(QueueName="finished", Attributes={"Policy": json.dumps({"Statement": [allow]})})[
        "QueueUrl"
    ]
    arn = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    pattern = {"source": [stack.outputs["EventSource"]], "detail": {"source": ["signed"]}}
    events.put_rule(Name="finished", EventPattern=json.dumps(pattern))
    events.put_targets(Rule="finished", Targets=[{"Id": "queue", "Arn": arn}])

    api = serve(lambda call: numbered(3))
    source_id, report = harvest(stack, source("signed", api.url))
    assert (report["status"], [call.query for call in api.calls]) == ("complete", [{"key": SECRET}])
    assert [record["id"] for record in stack.call("GET", f"/{source_id}/records")["records"]] == [0, 1, 2]
    [message] = stack.until(lambda: sqs.receive_message(QueueUrl=queue).get("Messages"))
    assert json.loads(message["Body"])["detail"] == report

    def stored():
        files = stack.client("s3").list_objects_v2(Bucket=stack.outputs["DataBucket"]).get("Contents", [])
        secrets = stack.client("secretsmanager").list_secrets(IncludePlannedDeletion=True)["SecretList"]
        names = [file["Key"] for file in files] + [secret["Name"] for secret in secrets]
        return {name for name in names if source_id in name or "/signed/" in name}

    assert stored() > {"datasets/signed/current/data.parquet", f"{stack.name}.source/{source_id}"}
    assert stack.call("DELETE", f"/{source_id}") is True
    stack.until(lambda: not stored())


def test_a_call_that_is_unsigned_or_not_allowed_is_refused(stack):
    callers = (stack.operator, None, stack.user("stranger"))
    assert [stack.send("GET", "", None, credentials).status for credentials in callers] == [200, 403, 403]


def test_the_functions_are_sized_by_the_parameters(stack):
    functions = stack.client("lambda")

    def size(name):
        function = {"FunctionName": f"{stack.name}-{name}"}
        queues = functions.list_event_source_mappings(**function)["EventSourceMappings"]
        at_once = [queue["ScalingConfig"]["MaximumConcurrency"] for queue in queues]
        return int(functions.get_function_configuration(**function)["MemorySize"]), *at_once

    sizes = [size(name) for name in ("api", "tick", "harvest", "large", "deliver", "inbox")]
    assert sizes == [(1024,), (512,), (768, 5), (1024, 5), (1024, 2), (1024, 2)]


def test_the_openapi_document_names_the_stage(stack):
    [server] = stack.call("GET", "/openapi.json")["servers"]
    assert server["url"] == "/dev"


def test_a_provisioned_source_is_run_by_the_rule(stack, serve):
    # Over a minute ahead, so that saving it sends no nudge and only a tick can start it.
    due = time.gmtime(time.time() + 130)
    api = serve(lambda call: numbered(2))
    sent = source("provisioned", api.url, schedule={"cron": f"{due.tm_min} {due.tm_hour} * * *"})
    [imported] = drop(stack, "provisioning/my sources.json", [sent])["sources"]
    stack.until(lambda: api.calls)
    [report] = stack.call("GET", f"/{imported['id']}/runs")
    assert finished(stack, f"/{imported['id']}/runs/{report['run']}")["records"] == 2
    assert any(tick["nudges"] for tick in logged(stack, "Tick"))


def test_a_long_walk_crosses_invocations(stack, serve):
    def slow(call):
        time.sleep(1)
        page = int(call.query["page"])
        return numbered(10, first=page * 10) if page < 35 else []

    api = serve(slow)
    _, report = harvest(stack, paged("long", api.url))
    assert (report["status"], report["records"]) == ("complete", 350)
    assert [int(call.query["page"]) for call in api.calls] == list(range(36))
    assert len({entry["function_request_id"] for entry in logged(stack, "Worked") if entry["source"] == "long"}) > 1


def test_the_large_function_publishes_a_large_run(stack, serve):
    api = serve(lambda call: [{"id": number} for number in range(500_001)])
    _, report = harvest(stack, source("large", api.url))
    assert (report["status"], report["records"], len(api.calls)) == ("complete", 500_001, 1)

    def workers():
        return {each["status"]: each["function_name"] for each in logged(stack, "Worked") if each["source"] == "large"}

    stack.until(lambda: "complete" in workers())
    assert workers() == {"running": f"{stack.name}-harvest", "complete": f"{stack.name}-large"}


def test_concurrent_functions_that_share_a_budget_make_exactly_its_calls(stack, serve):
    def endless(call):
        time.sleep(0.1)
        return numbered(5, first=int(call.query["page"]) * 5)

    def run(name):  # directly, so that all four start at once however the emulator reads its queues
        event = json.dumps({"source": name})
        assert "FunctionError" not in functions.invoke(FunctionName=stack.outputs["HarvestFunctionArn"], Payload=event)

    api, names, functions = serve(endless), [f"sharing-{n}" for n in range(4)], stack.client("lambda")
    budget = {"key": "shared", "callsPerMonth": 150}
    ids = [stack.call("POST", "", paged(name, f"{api.url}/{name}", budget=budget))["id"] for name in names]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, names))
    reports = [finished(stack, f"/{each}/runs/" + stack.call("GET", f"/{each}/runs")[0]["run"]) for each in ids]
    assert {report["reason"] for report in reports} == {"budget"}
    assert len(api.calls) == sum(report["calls"] for report in reports) == 150
    assert sum(one.path != other.path for one, other in pairwise(api.calls)) > 20, "they should have overlapped"


def test_records_are_delivered(stack, serve):
    turing, glue = TuringStandIn(SECRET), stack.client("glue")
    destinations = [{"type": "turing", "url": serve(turing).url, "key": "{secret:key}"}, {"type": "glue"}]
    settings = {"destinations": destinations, "turSNSites": ["careers"], "locale": "en_US"}
    source_id, report = harvest(stack, source("delivered", serve(lambda call: numbered(70)).url, **settings))
    assert report["records"] == 70

    def delivered():
        states = stack.call("GET", f"/{source_id}")["status"]["destinations"]
        assert [state["error"] for state in states] == [None, None]
        return all(state["status"] == "current" for state in states)

    def tables():
        return [table["Name"] for table in glue.get_tables(DatabaseName=stack.outputs["GlueDatabase"])["TableList"]]

    stack.until(delivered)
    assert (len(turing.ids()), turing.faults, tables()) == (70, [], ["delivered"])
    stack.call("DELETE", f"/{source_id}")
    assert tables() == []


def test_a_file_in_the_inbox_feeds_its_source(stack):
    source_id = stack.call("POST", "", {"name": "people", "jsonApiManifest": {"name": "people", "file": True}})["id"]
    assert drop(stack, "files/people/new joiners.json", numbered(2))["report"]["added"] == 2
    assert [record["_file"] for record in stack.call("GET", f"/{source_id}/records")["records"]] == [
        "new joiners.json"
    ] * 2


def test_a_users_own_secret_and_a_rotating_token_work_under_the_roles(stack, serve):
    tokens = ["first"]

    def issue(call):
        assert f"refresh_token={tokens[-1]}" in call.body.decode()
        tokens.append(uuid4().hex)
        return {"access_token": SECRET, "refresh_token": tokens[-1], "expires_in": 1}

    secret = {"Name": stack.outputs["SecretPrefix"] + "mine", "SecretString": '{"key": "other", "refresh": "first"}'}
    arn = stack.client("secretsmanager").create_secret(**secret)["ARN"]
    auth = {"type": "oauth2", "grantType": "refresh_token", "clientId": "me", "refreshToken": "{secret:refresh}"}
    manifest = {"auth": auth | {"tokenUrl": serve(issue).url}}
    sent = source("rotating", serve(lambda call: numbered(1)).url, manifest, jsonApiSecrets=None, secretsArn=arn)
    source_id, first = harvest(stack, sent)
    time.sleep(1)
    second = finished(stack, start(stack, source_id))
    assert (first["status"], second["status"], len(tokens)) == ("complete", "complete", 3)


def test_the_command_line_works_on_the_stack(stack, serve, tmp_path):
    def run(*arguments):
        done = stack.command(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def write(name, value):
        (tmp_path / name).write_text(json.dumps(value))
        return tmp_path / name

    file = write("cli.json", source("cli", serve(lambda call: numbered(3)).url, {"budget": {"callsPerDay": 9}}))
    assert "record 2" in run("preview", file)
    assert json.loads(run("run", file, "--json"))["added"] == 3
    assert run("records", "cli", "--format", "csv").splitlines()[1:] == [f"{n},{n},record {n}" for n in range(3)]
    assert [json.loads(line)["op"] for line in run("changes", "cli").splitlines()] == ["added"] * 3
    assert [report["status"] for report in json.loads(run("runs", "cli", "--json"))] == ["complete"]
    assert '"left": 7' in run("budget", "cli", "--json")
    run("cancel", "cli")
    run("import", write("files.json", [{"name": "cli files", "jsonApiManifest": {"name": "files", "file": True}}]))
    assert {"cli", "cli files"} <= {each["name"] for each in json.loads(run("export"))}
    # The second is too large for a request, so it goes through the inbox, and is exported by the deliver function.
    for name, records in (("small.json", numbered(2)), ("large.json", numbered(80_000))):
        assert json.loads(run("upload", "cli files", write(name, records), "--json"))["added"] == len(records)
    assert len(run("records", "cli files", "--format", "jsonl").splitlines()) == 80_002
    run("delete", "cli", "--json")
    assert "cli" not in [each["name"] for each in json.loads(run("sources", "--json"))]


def test_prod_lives_beside_dev_and_its_data_outlives_it(stack):
    prod = Stack(stack.environment, "prod")
    prod.call("POST", "", {"name": "only in prod", "jsonApiManifest": {"name": "files", "file": True}})
    assert "only in prod" not in [each["name"] for each in stack.call("GET")]
    assert stack.send("GET", "", None, prod.operator).status == 403
    table, formation = prod.function_environment("api")["PAGEWALK_TABLE"], stack.client("cloudformation")
    stack.client("iam").detach_user_policy(UserName="prod-operator", PolicyArn=prod.outputs["UserPolicyArn"])
    formation.delete_stack(StackName=prod.name)
    formation.get_waiter("stack_delete_complete").wait(StackName=prod.name, WaiterConfig={"Delay": 1})
    assert stack.client("dynamodb").scan(TableName=table)["Count"] > 0
    stack.client("s3").head_bucket(Bucket=prod.outputs["DataBucket"])


def test_no_secret_and_no_fault_is_in_any_log(stack, serve):
    """Last, so that it reads the logs of all the tests above as well."""
    echo = serve(lambda call: Answer({"error": f"bad key {call.query['key']} in {call.target}"}, 403))
    assert harvest(stack, source("echoed", echo.url))[1]["status"] == "failed"
    stack.until(lambda: any(entry["report"]["source"] == "echoed" for entry in logged(stack, "Run finished")))
    spellings = (SECRET, quote(SECRET), SECRET.split()[0])
    assert [line for line in stack.logs() if any(word in line for word in (*spellings, "ERROR", "Traceback"))] == []


@pytest.fixture
def database():
    with postgres.running() as server:
        yield server


def test_a_project_runs_on_the_stack_into_postgres_and_is_queried(stack, serve, database, monkeypatch):
    api = serve(lambda call: numbered(2))
    for name, value in (stack.operator_environment() | {"SHOP": api.url, "PAGEWALK_SECRET_KEY": SECRET}).items():
        monkeypatch.setenv(name, value)
    defaults = {"request": {"params": {"key": "{secret:key}"}}, "id": "id", "schedule": "manual"}
    defaults["destinations"] = [{"type": "postgres", "url": database.url, "password": "{secret:db}"}]
    lines = {"name": "shop_lines", "request": {"url": "lines/{item.id}"}, "forEach": {"source": "shop_orders"}}
    pw = Pagewalk(stack=stack.name)
    project = {"baseUrl": "{env:SHOP}", "defaults": defaults, "sources": [lines, {"name": "shop_orders"}]}
    assert list(pw.run_project(project, secrets={"db": postgres.PASSWORD}, check=True)) == ["shop_orders", "shop_lines"]
    assert [call.query for call in api.calls] == [{"key": SECRET}] * 3
    assert pw.sql("SELECT count(*) FROM shop_lines JOIN shop_orders USING (id)").fetchall() == [(4,)]
    stack.until(lambda: stack.call("GET", "?name=shop_lines")[0]["status"]["destinations"][0]["status"] == "current")
    assert database.query("SELECT count(*) FROM shop_lines") == [(4,)]


def test_a_table_on_s3_is_published_restored_and_forgotten(stack, serve):
    """Its first part is too large to be fetched whole, so the functions read it by ranges."""
    text = Random(1).randbytes
    records = [{"id": n, "text": text(150).hex()} for n in range(40_000)]
    source_id, first = harvest(stack, source("history", serve(lambda call: records).url))
    old, records[7]["text"] = records[7]["text"], "new"
    gone = records.pop()["text"]
    assert finished(stack, start(stack, source_id))["removed"] == 1
    changes = stack.call("GET", f"/{source_id}/changes")["changes"]
    assert [(each.get("before"), each["record"]["text"]) for each in changes] == [({"text": old}, "new"), (None, gone)]

    restored = json.loads(stack.command("restore", "history", first["run"], "--json").stdout)
    assert [restored[name] for name in ("status", "added", "updated", "calls")] == ["complete", 1, 1, 0]
    answer = stack.command("sql", "SELECT count(*) AS n, max(text) FILTER (id = 7) AS text FROM history")
    assert json.loads(answer.stdout) == {"n": 40_000, "text": old}

    s3, bucket = stack.client("s3"), stack.outputs["DataBucket"]
    key = stack.command("table", "history").stdout.strip().removeprefix(f"s3://{bucket}/")
    metadata = json.load(s3.get_object(Bucket=bucket, Key=key)["Body"])
    assert [each["snapshot-id"] for each in metadata["snapshots"]] == [1, 2, 3]
    assert stack.command("forget", "history").returncode == 0
    files = s3.list_objects_v2(Bucket=bucket, Prefix=f"sources/{source_id}/table/")["Contents"]
    assert {file["Key"].split("/")[3] for file in files} == {"0000000004"}
