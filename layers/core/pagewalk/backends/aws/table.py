"""The table on DynamoDB. Documents are compressed, because requests are billed by size and an item holds 400 KB."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from random import random
from typing import Any

from botocore.exceptions import ClientError

from pagewalk.backends.aws.clients import Clients
from pagewalk.backends.ports import ANY, Item, Stale, Write
from pagewalk.clock import Clock
from pagewalk.errors import TooLarge

DUE_INDEX = "due"
MAX_KEY_BYTES = 1024
MAX_DOC_BYTES = 390 * 1024
MAX_TRANSACTION_BYTES = 4_000_000
END_OF_TIME = 1e18  # DynamoDB has no infinity
ATTEMPTS = 8

# Error codes of a request, and reasons for which a transaction is cancelled.
FAILED_CONDITION = {"ConditionalCheckFailedException", "ConditionalCheckFailed"}
CONTENDED = {"TransactionConflictException", "TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded"}


class DynamoTable:
    def __init__(self, clients: Clients, name: str, clock: Clock) -> None:
        self._clients = clients
        self._name = name
        self._clock = clock

    def get(self, group: str, key: str) -> Item | None:
        if not 0 < len(key.encode()) <= MAX_KEY_BYTES:  # an id from a URL can be anything
            return None
        reply = self._clients.dynamodb.get_item(TableName=self._name, Key=_key(group, key), ConsistentRead=True)
        return _item(reply["Item"]) if "Item" in reply else None

    def list(self, group: str, after: str = "", descending: bool = False, limit: int | None = None) -> Iterator[Item]:
        condition, values = "pk = :group", {":group": {"S": group}}
        if after:
            condition += " AND sk < :after" if descending else " AND sk > :after"
            values[":after"] = {"S": after}
        return self._query(
            limit,
            KeyConditionExpression=condition,
            ExpressionAttributeValues=values,
            ScanIndexForward=not descending,
            ConsistentRead=True,
        )

    def due(self, until: float) -> Iterator[Item]:
        return self._query(
            None,
            IndexName=DUE_INDEX,
            KeyConditionExpression="agenda = :agenda AND due <= :until",
            ExpressionAttributeValues={":agenda": {"S": DUE_INDEX}, ":until": _time(until)},
        )

    def write(self, *writes: Write) -> None:
        requests = [self._request(write) for write in writes]
        _check_size(requests)
        for attempt in range(ATTEMPTS):
            try:
                return self._send(requests)
            except ClientError as error:
                reasons = error.response.get("CancellationReasons", [])
                codes = {error.response["Error"]["Code"], *(reason["Code"] for reason in reasons)}
                if codes & FAILED_CONDITION:
                    raise Stale from None
                if not codes & CONTENDED:
                    raise
            self._clock.sleep(random() * 0.02 * 2**attempt)
        raise Stale

    def scrub(self) -> None:
        """Point-in-time recovery keeps what it keeps."""

    def _send(self, requests: Sequence[dict[str, Any]]) -> None:
        client = self._clients.dynamodb
        match requests:
            case [{"Put": put}]:
                client.put_item(**put)
            case [{"Delete": delete}]:
                client.delete_item(**delete)
            case [_, _, *_]:
                client.transact_write_items(TransactItems=requests)  # type: ignore[arg-type]

    def _request(self, write: Write) -> dict[str, Any]:
        request = {"TableName": self._name, **_condition(write)}
        item = _key(write.group, write.key)
        if write.doc is None:
            return {"Delete": {**request, "Key": item}}
        item |= {"doc": {"B": zlib.compress(write.doc.encode())}, "revision": {"S": write.revision}}
        if write.due is not None:  # only items with both attributes are in the index
            item |= {"agenda": {"S": DUE_INDEX}, "due": _time(write.due)}
        return {"Put": {**request, "Item": item}}

    def _query(self, limit: int | None, **query: Any) -> Iterator[Item]:
        while limit is None or limit > 0:
            if limit is not None:
                query["Limit"] = limit
            page = self._clients.dynamodb.query(TableName=self._name, **query)
            yield from map(_item, page["Items"])
            if "LastEvaluatedKey" not in page:
                return
            query["ExclusiveStartKey"] = page["LastEvaluatedKey"]
            if limit is not None:
                limit -= len(page["Items"])


def _condition(write: Write) -> dict[str, Any]:
    """The item is as expected, or as this write leaves it: the SDK may send a write again after it was applied."""
    if write.expect == ANY:
        return {}
    revisions = {":expected": write.expect, ":mine": None if write.doc is None else write.revision}
    values = {name: {"S": revision} for name, revision in revisions.items() if revision is not None}
    tests = [f"revision = {name}" for name in values]
    if None in revisions.values():
        tests.append("attribute_not_exists(revision)")
    return {"ConditionExpression": " OR ".join(tests)} | ({"ExpressionAttributeValues": values} if values else {})


def _check_size(requests: Sequence[dict[str, Any]]) -> None:
    sizes = [len(request["Put"]["Item"]["doc"]["B"]) for request in requests if "Put" in request]
    if any(size > MAX_DOC_BYTES for size in sizes):
        raise TooLarge("This is too large to store: a source may take 390 KB once compressed.")
    if sum(sizes) > MAX_TRANSACTION_BYTES:
        raise TooLarge("This is too large to store at once (over 4 MB compressed). Save fewer sources at a time.")


def _key(group: str, key: str) -> dict[str, Any]:
    return {"pk": {"S": group}, "sk": {"S": key}}


def _time(seconds: float) -> dict[str, str]:
    return {"N": repr(min(seconds, END_OF_TIME))}


def _item(item: Mapping[str, Any]) -> Item:
    try:
        doc = zlib.decompress(item["doc"]["B"]).decode()
    except (KeyError, ValueError, zlib.error):
        doc = ""  # its reader says that it is damaged, and the items after it are still listed
    return Item(item["pk"]["S"], item["sk"]["S"], doc, item["revision"]["S"])
