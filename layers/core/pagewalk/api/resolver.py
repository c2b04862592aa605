"""Powertools' resolver, fitted to threads and to Lambda's limits."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from aws_lambda_powertools.event_handler import APIGatewayRestResolver
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEvent

from pagewalk.backends.ports import Backend

# Lambda's limit on a reply is 6 MiB, after the body has been escaped as a JSON string.
MAX_REPLY_BYTES = 5_900_000


class Resolver(APIGatewayRestResolver):
    """Answers one request at a time. Threads can work side by side with one each."""

    def __init__(self, backend: Backend, behind_gateway: bool) -> None:
        super().__init__(enable_validation=True, response_validation_error_http_code=500)
        self.backend = backend
        self.behind_gateway = behind_gateway  # API Gateway and Lambda, which check signatures and limit a reply
        self.deadline: float | None = None  # when the invocation will be stopped
        self.root = "/"  # what the caller put before the route: a stage, or a custom domain's base path

    def resolve(self, event: Mapping[str, Any], context: Any) -> dict[str, Any]:
        route = _route(event)
        self.root = event["requestContext"].get("path", "").rpartition(route)[0] or "/"
        event = {**event, "path": route}
        # Powertools keeps the event on a class that all resolvers share; this attribute hides that one.
        self.current_event = APIGatewayProxyEvent(event)
        self.deadline = self.backend.clock.now() + context.get_remaining_time_in_millis() / 1000 if context else None
        reply = super().resolve(event, context)
        body: str = reply["body"] or ""
        if self.behind_gateway and len(body) + body.count('"') + body.count("\\") > MAX_REPLY_BYTES:
            return self._redirect(body)
        return reply

    def _redirect(self, body: str) -> dict[str, Any]:
        file = self.backend.scratch / f"{uuid4().hex}.json"
        file.write_text(body, encoding="utf-8")
        key = f"replies/{file.name}"
        self.backend.blobs.put(key, file)
        link = self.backend.blobs.link(key, "reply.json")
        return {"statusCode": 303, "multiValueHeaders": {"Location": [link]}, "body": "", "isBase64Encoded": False}


def _route(event: Mapping[str, Any]) -> str:
    """API Gateway leaves a custom domain's base path in `path`, but not in what the template's {proxy+} matched."""
    path: str = event["path"]
    matched = "/" + (event.get("pathParameters") or {}).get("proxy", "").rstrip("/")
    return matched if path.rstrip("/").endswith(matched) else path
