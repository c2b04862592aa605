"""The built template, deployed by `sam deploy` to ministack on loopback with its roles enforced."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import boto3
import trustme
import urllib3
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.support.servers import free_port, running

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"
BASE = "/api/v2/catalog/source"


@contextmanager
def ministack(folder):
    """Gives the environment under which AWS tools reach the emulator and nothing else."""
    port, authority = free_port(), trustme.CA()  # the buckets refuse plain HTTP, in the emulator too
    authority.cert_pem.write_to_path(folder / "authority.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    environment = {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"https://127.0.0.1:{port}",
        "AWS_CA_BUNDLE": str(folder / "authority.pem"),
        "AWS_EC2_METADATA_DISABLED": "true",
        "SAM_CLI_TELEMETRY": "0",
        "SAM_CLI_POLL_DELAY": "1",
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "TMPDIR": str(folder),
    }
    settings = {
        "BIND_HOST": "127.0.0.1",  # without these it listens on every interface
        "MINISTACK_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "LAMBDA_EXECUTOR": "local",
        "AUTH": "true",
        "USE_SSL": "1",
        "MINISTACK_SSL_CERT": str(folder / "server.pem"),
        "MINISTACK_SSL_KEY": str(folder / "server.pem"),
    }
    with running([TOOLS / "ministack/bin/ministack"], port, env=environment | settings, cwd=folder):
        yield environment


class Stack:
    def __init__(self, environment, stage, parameters=""):
        self.name = f"pagewalk-{stage}"
        self.environment = environment
        self._checked = 0  # errors in the logs that have already failed a test
        session = boto3.Session("test", "test", region_name="us-east-1")
        endpoint, authority = environment["AWS_ENDPOINT_URL"], environment["AWS_CA_BUNDLE"]
        self.client = cache(lambda service: session.client(service, endpoint_url=endpoint, verify=authority))
        self._http = urllib3.PoolManager(ca_certs=authority, timeout=120, retries=False)
        # The emulator runs functions on this machine's processor.
        overrides = ["--parameter-overrides", f"Environment={stage} Architecture=x86_64 {parameters}"]
        command = [TOOLS / "sam/bin/sam", "deploy", "--config-env", stage, "--no-confirm-changeset", *overrides]
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
        self._number_the_queues_caps()
        [described] = self.client("cloudformation").describe_stacks(StackName=self.name)["Stacks"]
        self.outputs = {output["OutputKey"]: output["OutputValue"] for output in described["Outputs"]}
        # The output names AWS's host. The emulator serves the same API under a path.
        api = urlsplit(self.outputs["ApiUrl"])
        self.url = f"{endpoint}/restapis/{api.hostname.split('.')[0]}{api.path}/_user_request_"
        self.operator = self.user(f"{stage}-operator", self.outputs["UserPolicyArn"])

    def _number_the_queues_caps(self):
        """CloudFormation makes a number of a parameter's text. The emulator does not, and then reads no queue."""
        functions = self.client("lambda")
        for queue in functions.list_event_source_mappings()["EventSourceMappings"]:
            cap = {"MaximumConcurrency": int(queue["ScalingConfig"]["MaximumConcurrency"])}
            functions.update_event_source_mapping(UUID=queue["UUID"], ScalingConfig=cap)

    def user(self, name, *policies):
        """The credentials of a new IAM user with only these policies."""
        iam = self.client("iam")
        iam.create_user(UserName=name)
        for policy in policies:
            iam.attach_user_policy(UserName=name, PolicyArn=policy)
        key = iam.create_access_key(UserName=name)["AccessKey"]
        return Credentials(key["AccessKeyId"], key["SecretAccessKey"])

    def send(self, method, path, value, credentials):
        body = None if value is None else json.dumps(value).encode()
        request = AWSRequest(method, self.url + BASE + path, {"Content-Type": "application/json"}, body)
        if credentials:
            SigV4Auth(credentials, "execute-api", "us-east-1").add_auth(request)
        return self._http.request(method, request.url, body=body, headers={**request.headers, "Connection": "close"})

    def call(self, method, path="", value=None):
        reply = self.send(method, path, value, self.operator)
        assert reply.status == 200, reply.data
        return reply.json()

    def command(self, *arguments):
        command = [Path(sys.executable).with_name("pagewalk"), "--stack", self.name, *map(str, arguments)]
        return subprocess.run(command, env=self.operator_environment(), capture_output=True, text=True, timeout=300)

    def operator_environment(self):
        return self.environment | {
            "PAGEWALK_API_URL": self.url,
            "AWS_ACCESS_KEY_ID": self.operator.access_key,
            "AWS_SECRET_ACCESS_KEY": self.operator.secret_key,
        }

    def function_environment(self, function):
        """The variables that the template gives the function, with the way to the emulator."""
        described = self.client("lambda").get_function_configuration(FunctionName=f"{self.name}-{function}")
        access = {name: value for name, value in self.environment.items() if name.startswith("AWS_")}
        return described["Environment"]["Variables"] | access

    def logs(self):
        logs = self.client("logs")
        pages = (
            page
            for group in logs.describe_log_groups()["logGroups"]
            for page in logs.get_paginator("filter_log_events").paginate(logGroupName=group["logGroupName"])
        )
        return [line for page in pages for event in page["events"] for line in event["message"].splitlines()]

    def until(self, look, seconds=400):
        """The first true value of look(). Gives up at once if a function logs an error."""
        deadline, since = time.monotonic() + seconds, self._checked
        while not (found := look()):
            errors = [line for line in self.logs() if "ERROR" in line]
            self._checked = len(errors)
            assert len(errors) == since, "\n".join(errors[since:])
            assert time.monotonic() < deadline, "gave up waiting"
            time.sleep(1)
        return found
