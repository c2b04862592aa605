"""A stack's storage and queues on moto, and its functions called in this process. moto is for one thread only."""

import importlib
import json
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import boto3
import yaml
from boto3 import Session
from moto import mock_aws

from pagewalk.backends.aws import Settings, open_backend
from pagewalk.backends.aws.telemetry import logger

ROOT = Path(__file__).parents[2]
STACK = "pagewalk-test"


@cache
def template():
    """template.yaml, with `!Ref Name` read as {"Ref": "Name"} and so on."""

    class Loader(yaml.SafeLoader):
        pass

    def intrinsic(loader, tag, node):
        scalar = isinstance(node, yaml.ScalarNode)
        return {tag: loader.construct_scalar(node) if scalar else loader.construct_sequence(node, deep=True)}

    Loader.add_multi_constructor("!", intrinsic)
    return yaml.load((ROOT / "template.yaml").read_text(), Loader)


def sample_event(name):
    return json.loads((ROOT / "events" / f"{name}.json").read_text())


def queue_event(*bodies):
    [sample] = sample_event("harvest-queue")["Records"]
    return {"Records": [{**sample, "messageId": f"message-{n}", "body": body} for n, body in enumerate(bodies)]}


@dataclass
class Context:
    function_name: str
    seconds: float
    aws_request_id: str = "request-1"

    def get_remaining_time_in_millis(self):
        return int(self.seconds * 1000)


def invoke(function, event, seconds=900):
    """Needs Account.environment() to be set. The reply goes through JSON, as it does on Lambda."""
    handler = importlib.import_module(f"functions.{function}.app").handler
    return json.loads(json.dumps(handler(event, Context(f"{STACK}-{function}", seconds))))


@cache
def _client(service):
    return boto3.client(service)


class Account:
    """`client` is for a test's own requests, which `requests` leaves out."""

    client = staticmethod(_client)

    def __init__(self):
        table = template()["Resources"]["Table"]["Properties"]
        shape = ("BillingMode", "AttributeDefinitions", "KeySchema", "GlobalSecondaryIndexes")
        self.client("dynamodb").create_table(TableName="table", **{name: table[name] for name in shape})
        for bucket in ("data", "inbox"):
            self.client("s3").create_bucket(Bucket=bucket)
        self.client("s3").put_bucket_versioning(Bucket="inbox", VersioningConfiguration={"Status": "Enabled"})
        self.settings = Settings(
            stack=STACK,
            table="table",
            data_bucket="data",
            inbox_bucket="inbox",
            harvest_queue=self._queue("harvest"),
            large_harvest_queue=self._queue("large-harvest"),
            deliver_queue=self._queue("deliver"),
            glue_database="pagewalk_test",
            allowed_ranges="127.0.0.0/8",
        )
        self.requests = []  # (operation, parameters) of each request by a backend from `backend`

    def _queue(self, name):
        return self.client("sqs").create_queue(QueueName=name)["QueueUrl"]

    def backend(self, scratch, clock=None):
        """Its session is `backend.aws()`: register botocore event hooks there before the first request."""
        session = quick_session()
        session.events.register("before-parameter-build", self._note)
        return open_backend(self.settings, session, scratch, clock)

    def _note(self, model, params, **_):
        self.requests.append((model.name, params))

    def operations(self):
        """The names of the requests since this was last called."""
        names = [name for name, _ in self.requests]
        self.requests.clear()
        return names

    def environment(self):
        values = self.settings.model_dump(by_alias=True) | {"PAGEWALK_ALLOWED_RANGES": "127.0.0.0/8"}
        return {name: str(value) for name, value in values.items()}

    def receive(self, queue):
        """Takes the bodies of the messages that are visible in the queue of this name."""
        sqs, bodies = self.client("sqs"), []
        url = sqs.get_queue_url(QueueName=queue)["QueueUrl"]
        while messages := sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10).get("Messages"):
            for message in messages:
                sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
                bodies.append(message["Body"])
        return bodies

    def listen(self):
        """Sends the stack's EventBridge events to the queue "events"."""
        self._queue("events")
        events, arn = self.client("events"), "arn:aws:sqs:us-east-1:123456789012:events"
        events.put_rule(Name="finished", EventPattern=json.dumps({"source": [f"pagewalk.{STACK}"]}))
        events.put_targets(Rule="finished", Targets=[{"Id": "queue", "Arn": arn}])


def quick_session():
    """Its loader is shared, because reading the service descriptions again takes longer than most tests."""
    session = Session()
    session._session.register_component("data_loader", _loader())
    return session


@cache
def _loader():
    return Session()._session.get_component("data_loader")


class _CurrentStdout:
    """The logger keeps the stream that it first saw, which pytest closes after each test."""

    def __getattr__(self, name):
        return getattr(sys.stdout, name)


@contextmanager
def mocked_account():
    logger().registered_handler.stream = _CurrentStdout()
    with mock_aws():
        yield Account()


def printed_metrics(output):
    """The sum of each metric in CloudWatch's embedded format, from what a function printed."""
    totals = {}
    for entry in (json.loads(line) for line in output.splitlines() if '"_aws"' in line):
        for metric in entry["_aws"]["CloudWatchMetrics"][0]["Metrics"]:
            totals[metric["Name"]] = totals.get(metric["Name"], 0) + sum(entry[metric["Name"]])
    return totals
