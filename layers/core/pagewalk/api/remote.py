"""Calls the REST API of a deployed stack, signed with the user's AWS credentials."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import boto3
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest, AWSResponse
from botocore.exceptions import BotoCoreError, ClientError
from botocore.httpsession import URLLib3Session
from botocore.utils import get_environ_proxies
from urllib3 import encode_multipart_formdata
from urllib3.exceptions import HTTPError

from pagewalk.api.protocol import BASE, STATUSES
from pagewalk.errors import CallFailed, PagewalkError, Problem, Refused

Query = Mapping[str, str | int | None]

# A larger file goes through S3: base64 takes it past Lambda's 6 MB, or reading it past API Gateway's 29 seconds.
INLINE_BYTES = 2 * 2**20
POLL_SECONDS = 1.0
# The longest that a Lambda can work on one request.
PATIENCE_SECONDS = 900


class Remote:
    def __init__(self, stack: str) -> None:
        try:
            session = boto3.Session()
            outputs = session.client("cloudformation").describe_stacks(StackName=stack)["Stacks"][0].get("Outputs", [])
        except (BotoCoreError, ClientError) as error:
            raise Refused(
                f"Cannot read the stack {stack!r}: {error}\nCheck its name, AWS_PROFILE and the region."
            ) from None
        urls = [output["OutputValue"] for output in outputs if output["OutputKey"] == "ApiUrl"]
        if not urls:
            raise Refused(f"The stack {stack!r} has no output ApiUrl. Is it a Pagewalk stack, and fully deployed?")
        self._url = (_custom_url() or urls[0]).rstrip("/").removesuffix(BASE) + BASE
        self._credentials = session.get_credentials()
        self._region = session.region_name

    def send(
        self, method: str, path: str, query: Query, body: bytes = b"", headers: Mapping[str, str] | None = None
    ) -> AWSResponse:
        """One signed call below the API's base path. A reply that was too large for Lambda is fetched from S3."""
        given = urlencode({name: value for name, value in query.items() if value is not None}, quote_via=quote)
        request = AWSRequest(method, self._url + quote(path) + (f"?{given}" if given else ""), headers, body)
        assert self._credentials, "they have just read the stack"
        SigV4Auth(self._credentials.get_frozen_credentials(), "execute-api", self._region).add_auth(request)
        reply = _exchange(request)
        if reply.status_code == 303 and not path.endswith("/download"):  # a dataset would not fit in memory
            return _exchange(AWSRequest("GET", reply.headers["Location"]))
        return reply

    def call(self, method: str, path: str = "", value: Any = None, **query: str | int | None) -> Any:
        """Sends and returns JSON, and raises the error that the status stands for."""
        body = b"" if value is None else json.dumps(value).encode()
        return _read(self.send(method, path, query, body, {"Content-Type": "application/json"}))

    def post_file(self, path: str, name: str, data: bytes) -> Any:
        body, content_type = encode_multipart_formdata({"file": (name, data, "application/json")})
        return _read(self.send("POST", path, {}, body, {"Content-Type": content_type}))

    def upload(self, source_id: str, name: str, data: bytes) -> Any:
        """Feeds a file source, and gives the report."""
        if len(data) <= INLINE_BYTES:
            return self.post_file(f"/{source_id}/files", name, data)
        ticket = self.call("POST", f"/{source_id}/uploads", {"name": name})
        _check(_exchange(AWSRequest("PUT", ticket["url"], data=data)))
        return self.wait_for(f"/{source_id}/uploads", key=ticket["key"])

    def wait_for(self, path: str, **query: str | None) -> Any:
        """Asks again for as long as the answer is 202."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (reply := self.send("GET", path, query)).status_code == 202:
            if time.monotonic() > deadline:
                raise PagewalkError(f"The stack has not finished after {PATIENCE_SECONDS // 60} minutes. See its logs.")
            time.sleep(POLL_SECONDS)
        return _read(reply)


def _custom_url() -> str:
    url = os.environ.get("PAGEWALK_API_URL", "").strip()
    if url and not url.lower().startswith(("https://", "http://")):
        raise Refused("PAGEWALK_API_URL must start with https://, as in https://api.example.com/BASE-PATH.")
    return url


def fetch(url: str) -> Iterator[bytes]:
    """Streams a presigned URL."""
    reply = _check(_exchange(AWSRequest("GET", url, stream_output=True)))
    try:
        yield from reply.raw.stream(2**20)
    except HTTPError:
        raise CallFailed("The download was cut off. Try again.") from None


def _exchange(request: AWSRequest) -> AWSResponse:
    url = request.url or ""
    verify: Any = os.environ.get("AWS_CA_BUNDLE") or True  # as AWS's own tools do, behind a proxy that inspects TLS
    try:
        return URLLib3Session(verify, get_environ_proxies(url), timeout=60).send(request.prepare())
    except BotoCoreError as error:  # its text holds the URL, which may be presigned
        raise CallFailed(f"The call to {urlsplit(url).netloc} failed ({type(error).__name__}).") from None


def _read(reply: AWSResponse) -> Any:
    try:
        return json.loads(_check(reply).content)
    except ValueError:
        raise CallFailed("The stack's reply is not JSON.") from None


def _check(reply: AWSResponse) -> AWSResponse:
    if reply.status_code < 300:
        return reply
    try:
        failure = json.loads(reply.content)
        message, problems = failure["message"], [Problem(**each) for each in failure["problems"]]
    except (ValueError, LookupError, TypeError):  # AWS answered, not Pagewalk
        advice = ""
        if reply.status_code == 403:  # also API Gateway's answer to a base path that it does not know
            advice = " Your credentials need execute-api:Invoke on this API."
            advice += " Check the base path in PAGEWALK_API_URL too." if _custom_url() else ""
        excerpt = reply.content[:200].decode(errors="replace")
        raise CallFailed(f"AWS answered {reply.status_code}: {excerpt}{advice}", reply.status_code) from None
    kind = next((kind for kind, status in STATUSES.items() if status == reply.status_code), PagewalkError)
    raise Refused(problems) if problems else kind(message)
