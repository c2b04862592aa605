"""A deployed stack as the command line sees it."""

from dataclasses import replace
from urllib.parse import parse_qsl, unquote

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from pagewalk.api.protocol import BASE
from pagewalk.backends.local import open_backend
from pagewalk.console.upstream import Call, LocalApi
from pagewalk.service import inbox
from tests.support.api import Answer

STACKS = """<DescribeStacksResponse><DescribeStacksResult><Stacks><member><Outputs><member>
<OutputKey>ApiUrl</OutputKey><OutputValue>{}/dev</OutputValue>
</member></Outputs></member></Stacks></DescribeStacksResult></DescribeStacksResponse>"""
NO_STACK = b"<ErrorResponse><Error><Code>ValidationError</Code><Message>No such stack</Message></Error></ErrorResponse>"


class Deployment:
    """A stand-in for CloudFormation, API Gateway and S3, in front of the real routes and inbox."""

    def __init__(self, serve, home):
        self.aws = serve(self.answer)
        local = open_backend(home)
        link = local.blobs.link
        local.blobs.link = lambda key, filename: self.aws.url + link(key, filename)
        self.backend = replace(local, inbox=self)
        self.routes = LocalApi(self.backend)
        self.files, self.results = {}, {}

    def answer(self, call):
        if call.path == "/":
            known = b"StackName=dev" in call.body
            return Answer(STACKS.format(self.aws.url).encode()) if known else Answer(NO_STACK, 400)
        if call.path.startswith("/download/"):
            return Answer(self.backend.blobs.follow(call.path.rpartition("/")[2]).file.read_bytes())
        if call.path.startswith("/files/"):
            inbox.receive(self.backend, InboxReader(self, call.body), call.path[1:], self.backend.clock.now() + 1)
            return Answer()
        root, found, route = unquote(call.path).partition(BASE)
        if root not in ("/dev", "/base/path"):  # the stage, and a custom domain's mapping
            return Answer({"message": "Forbidden"}, 403)
        if not self.signed(call):
            return Answer({"message": "The signature does not match"}, 403)
        headers = {name.lower(): value for name, value in call.headers.items()}
        query = dict(parse_qsl(call.target.partition("?")[2]))
        reply = self.routes.answer(Call(call.method, found + route, query, headers, call.body))
        return Answer(reply.body, reply.status, {name.title(): value for name, value in reply.headers.items()})

    def signed(self, call):
        """Signs again what arrived."""
        given = dict(part.strip().split("=") for part in call.headers["Authorization"].split(" ", 1)[1].split(","))
        headers = {name: call.headers[name] for name in given["SignedHeaders"].split(";")}
        request = AWSRequest(call.method, self.aws.url + call.target, headers, call.body)
        request.context["timestamp"] = call.headers["X-Amz-Date"]
        signer = SigV4Auth(Credentials("test", "test"), "execute-api", "us-east-1")
        text = signer.string_to_sign(request, signer.canonical_request(request))
        return signer.signature(text, request) == given["Signature"]

    def link(self, key):
        return f"{self.aws.url}/{key}"

    def result(self, key):
        return self.results.get(key)


class InboxReader:
    def __init__(self, deployment, data):
        self.answer, self.data = deployment.results.__setitem__, data

    def versions(self, key):
        return {"1": len(self.data)}

    def read(self, key, version):
        return self.data

    def remove(self, key, version):
        self.data = None
