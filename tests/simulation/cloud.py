"""The AWS services as boto3 shows them, in memory, so that thousands of histories fit in an hour.

Only the requests that the AWS backend makes are known. Its contract suite runs on moto, and the stack on ministack.
"""

import zlib
from datetime import UTC, datetime
from types import SimpleNamespace

from botocore.exceptions import ClientError

from pagewalk.backends.aws import Settings
from pagewalk.backends.ports import Nudge

SETTINGS = Settings(
    stack="s",
    table="t",
    data_bucket="d",
    inbox_bucket="i",
    harvest_queue="h",
    large_harvest_queue="l",
    deliver_queue="q",
)
WRITES = ("put_", "delete_", "transact_", "create_", "copy", "send_")
VERSIONS_A_DAY = 100
SECONDS_TO_DELETE = 6
ERRORS = {
    code: type(code, (ClientError,), {})
    for code in (
        "NoSuchKey",
        "ResourceNotFoundException",
        "ResourceExistsException",
        "LimitExceededException",
        "InvalidRequestException",
    )
}


def error(code):
    return ERRORS.get(code, ClientError)({"Error": {"Code": code}}, "request")


class Cloud:
    def __init__(self, clock, on_document, on_bytes):
        """`on_document(group, doc)` hears of each item stored, and `on_bytes` of all that is not a secret's value."""
        self.clock, self.on_document, self.on_bytes = clock, on_document, on_bytes
        self.items, self.objects, self.secrets = {}, {}, {}
        self.messages, self.events = [], []
        self.written, self.deleted = {}, {}  # for each secret: when its versions were made, and when it was deleted

    def get_item(self, Key, **_):
        item = self.items.get(_key(Key))
        return {"Item": item} if item else {}

    def query(self, ExpressionAttributeValues, IndexName=None, ScanIndexForward=True, Limit=None, **_):
        values = ExpressionAttributeValues
        if IndexName:
            until = float(values[":until"]["N"])
            return {
                "Items": [item for item in self.items.values() if "due" in item and float(item["due"]["N"]) <= until]
            }
        keys = sorted((key for key in self.items if key[0] == values[":group"]["S"]), reverse=not ScanIndexForward)
        assert ":after" not in values
        return {"Items": [self.items[key] for key in keys[:Limit]]}

    def put_item(self, **request):
        self.transact_write_items([{"Put": request}])

    def delete_item(self, **request):
        self.transact_write_items([{"Delete": request}])

    def transact_write_items(self, TransactItems):
        requests = [next(iter(each.values())) for each in TransactItems]
        if not all(map(self._holds, requests)):
            raise error("ConditionalCheckFailedException")
        for request in requests:
            if item := request.get("Item"):
                self.items[_key(item)] = item
                self.on_bytes(doc := zlib.decompress(item["doc"]["B"]))
                self.on_document(item["pk"]["S"], doc)
            else:
                self.items.pop(_key(request["Key"]), None)

    def _holds(self, request):
        if "ConditionExpression" not in request:
            return True
        revision = self.items.get(_key(request.get("Item") or request["Key"]), {}).get("revision")
        truths = {"attribute_not_exists(revision)": revision is None}
        for name, value in request.get("ExpressionAttributeValues", {}).items():
            truths[f"revision = {name}"] = revision == value
        return any(truths[test] for test in request["ConditionExpression"].split(" OR "))

    def put_object(self, Key, Body, **_):
        Body.seek(0)
        self.objects[Key] = (data := Body.read(), self.clock.now())
        self.on_bytes(data)

    def get_object(self, Key, **_):
        if Key not in self.objects:
            raise error("NoSuchKey")
        return {"Body": SimpleNamespace(iter_chunks=lambda size: [self.objects[Key][0]], close=lambda: None)}

    def copy_object(self, CopySource, Key, IfMatch=None, IfNoneMatch=None, **_):
        if (IfMatch or IfNoneMatch) and IfMatch != self._tag(Key):
            raise error("PreconditionFailed")
        if CopySource["Key"] not in self.objects:
            raise error("NoSuchKey")
        self.objects[Key] = (self.objects[CopySource["Key"]][0], self.clock.now())

    def copy(self, source, bucket, key, **_):
        self.copy_object(source, key)

    def list_objects_v2(self, Prefix, **_):
        found = sorted((key, time) for key, (_, time) in self.objects.items() if key.startswith(Prefix))
        dated = ((key, datetime.fromtimestamp(time, UTC)) for key, time in found)
        return {"Contents": [{"Key": key, "LastModified": date, "ETag": self._tag(key)} for key, date in dated]}

    def _tag(self, key):
        return str(hash(self.objects[key][0])) if key in self.objects else None

    def delete_objects(self, Delete, **_):
        for each in Delete["Objects"]:
            self.objects.pop(each["Key"], None)
        return {}

    def create_secret(self, Name, **version):
        self.secrets.setdefault(Name, {})
        return self.put_secret_value(Name, **version)

    def put_secret_value(self, SecretId, SecretString):
        if SecretId not in self.secrets:
            raise self._absent(SecretId)
        times = self.written.setdefault(SecretId, [])
        if sum(time > self.clock.now() - 86400 for time in times) >= VERSIONS_A_DAY:
            raise error("LimitExceededException")
        times.append(self.clock.now())
        self.secrets[SecretId][version := str(len(self.secrets[SecretId]))] = SecretString
        return {"VersionId": version}

    def get_secret_value(self, SecretId, VersionId=None):
        versions = self.secrets.get(SecretId)
        if not versions or VersionId not in (None, *versions):
            raise self._absent(SecretId)
        return {"SecretString": versions[VersionId or next(reversed(versions))]}

    def delete_secret(self, SecretId, **_):
        if self.secrets.pop(SecretId, None):
            self.written[SecretId], self.deleted[SecretId] = [], self.clock.now()

    def _absent(self, name):
        """A forced deletion is answered before it is over."""
        going = self.clock.now() < self.deleted.get(name, 0) + SECONDS_TO_DELETE
        return error("InvalidRequestException" if going else "ResourceNotFoundException")

    def send_message_batch(self, Entries, **_):
        for entry in Entries:
            self.on_bytes(entry["MessageBody"].encode())
            self.messages.append(
                (self.clock.now() + entry["DelaySeconds"], Nudge.model_validate_json(entry["MessageBody"]))
            )
        return {}

    def put_events(self, Entries):
        self.events += [entry["Detail"] for entry in Entries]
        self.on_bytes(str(Entries).encode())
        return {}


class Session:
    """Stands for a boto3 session and each of its clients. Every request goes through `around(name, send)`."""

    exceptions = SimpleNamespace(**ERRORS)

    def __init__(self, cloud, around):
        self.cloud, self.around = cloud, around

    def client(self, *args, **kwargs):
        return self

    def get_paginator(self, name):
        return SimpleNamespace(paginate=lambda **request: [getattr(self, name)(**request)])

    def __getattr__(self, name):
        method = getattr(self.cloud, name)
        return lambda *args, **request: self.around(name, lambda: method(*args, **request))


def _key(item):
    return item["pk"]["S"], item["sk"]["S"]
