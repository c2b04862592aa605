"""Who answers the REST calls that the local server lets in: the routes in this process, or a deployed stack."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from re import fullmatch

from pagewalk.api import app, bodies, failures
from pagewalk.api.protocol import BASE
from pagewalk.api.resolver import Resolver
from pagewalk.backends.ports import Backend
from pagewalk.http.wire import HttpResponse

SENT_HEADERS = ("content-type", "if-match")
RETURNED_HEADERS = ("content-type", "content-disposition", "retry-after", "pagewalk-warning")


@dataclass(frozen=True, repr=False)  # a repr would show secrets
class Call:
    method: str
    path: str  # decoded
    query: Mapping[str, str]
    headers: Mapping[str, str]  # those of SENT_HEADERS
    body: bytes


class LocalApi:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._idle: SimpleQueue[Resolver] = SimpleQueue()

    def answer(self, call: Call) -> HttpResponse:
        """Gives the routes the event that API Gateway would."""
        event = {
            "httpMethod": call.method,
            "path": call.path,
            "queryStringParameters": dict(call.query),
            "multiValueQueryStringParameters": {name: [value] for name, value in call.query.items()},
            "headers": dict(call.headers),
            "requestContext": {},
            "body": b64encode(call.body).decode(),
            "isBase64Encoded": True,
        }
        try:
            resolver = self._idle.get_nowait()
        except Empty:
            resolver = app.create(self.backend)
        reply = resolver.resolve(event, None)
        self._idle.put(resolver)
        headers = {name.lower(): ", ".join(values) for name, values in reply["multiValueHeaders"].items()}
        body = b64decode(reply["body"]) if reply["isBase64Encoded"] else reply["body"].encode()
        return HttpResponse(reply["statusCode"], headers, body)


class StackApi:
    def __init__(self, stack: str) -> None:
        from pagewalk.api.remote import Remote

        self._remote = Remote(stack)

    def answer(self, call: Call) -> HttpResponse:
        try:
            return self._forward(call, call.path.removeprefix(BASE))
        except Exception as error:
            failed = failures.answer(error)
            return json_reply(failed.status_code, failed.body)

    def _forward(self, call: Call, path: str) -> HttpResponse:
        # The console may call only this server, so a large file is taken to S3 from here.
        if call.method == "POST" and (files := fullmatch(r"/(\w+)/files", path)):
            file = bodies.file(call.headers.get("content-type", ""), call.body)
            return json_reply(200, self._remote.upload(files[1], file.name, file.data))
        reply = self._remote.send(call.method, path, call.query, call.body, call.headers)
        kept = (*RETURNED_HEADERS, "location") if reply.status_code == 303 else RETURNED_HEADERS
        headers = {name: reply.headers[name] for name in kept if name in reply.headers}
        return HttpResponse(reply.status_code, headers, reply.content)


def json_reply(status: int, value: object) -> HttpResponse:
    return HttpResponse(status, {"content-type": "application/json"}, json.dumps(value).encode())
