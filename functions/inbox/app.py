"""Takes the files that S3 reports, through the queue or directly."""

import json
from typing import Any, cast
from urllib.parse import unquote_plus

from pagewalk.backends.aws.invocation import Event, Invocation, lambda_handler
from pagewalk.backends.aws.telemetry import count, logger
from pagewalk.service.inbox import InboxReader, receive


@lambda_handler
def handler(invocation: Invocation, event: Event) -> dict[str, Any] | None:
    if any("messageId" in record for record in event["Records"]):
        return invocation.each_message(event, lambda body: _receive(invocation, json.loads(body)))
    _receive(invocation, event)
    return None


def _receive(invocation: Invocation, notification: Event) -> None:
    backend = invocation.backend
    for record in notification.get("Records", []):  # S3's test event has none
        key = unquote_plus(record["s3"]["object"]["key"])
        if outcome := receive(backend, cast(InboxReader, backend.inbox), key, invocation.deadline):
            count(invocation.stack, FilesRefused=int(not outcome["ok"]))
            logger().info("File", key=key, ok=outcome["ok"])
