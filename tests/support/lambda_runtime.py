"""Runs a built function as Lambda does: under awslambdaric, from an empty environment, with only its layer."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from tests.support.api import Answer, Api

ROOT = Path(__file__).parents[2]
BUILD = ROOT / ".aws-sam/build"
RUNTIME = ROOT / ".tools/awslambdaric/bin/python"
PATIENCE = 120


@dataclass
class ColdStart:
    ok: bool
    reply: object
    seconds: float  # from the start of the process to its first reply
    cpu_seconds: float
    log: str


def cold_start(code, event, environment):
    """Starts `app.handler` in the folder `code`, gives it one event, and stops it."""
    replied, ended, replies = Event(), Event(), []

    def runtime_api(call):
        if call.method == "POST":  # to .../response or .../error
            replies.append((call, time.perf_counter()))
            replied.set()
            return Answer({"status": "OK"}, 202)
        if replied.is_set():
            ended.wait()
            return Answer(status=500)
        headers = {
            "Lambda-Runtime-Aws-Request-Id": "request-1",
            "Lambda-Runtime-Deadline-Ms": int((time.time() + PATIENCE) * 1000),
            "Lambda-Runtime-Invoked-Function-Arn": f"arn:aws:lambda:us-east-1:000000000000:function:{code.name}",
        }
        return Answer(event, headers=headers)

    api = Api(runtime_api)
    variables = {
        "AWS_LAMBDA_RUNTIME_API": api.url.removeprefix("http://"),
        "AWS_LAMBDA_FUNCTION_NAME": code.name,
        "AWS_EC2_METADATA_DISABLED": "true",
        "PYTHONPATH": str(BUILD / "X86Layer/python"),
        "PYTHONDONTWRITEBYTECODE": "1",  # Lambda's code folders are read-only
        **environment,
    }
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        command = [RUNTIME, "-u", "-m", "awslambdaric", "app.handler"]
        process = subprocess.Popen(command, cwd=code, env=variables, stdout=log, stderr=log)
        try:
            replied.wait(PATIENCE)
        finally:
            process.kill()
            before = os.times()
            process.wait()
            cpu = sum(os.times()[2:4]) - sum(before[2:4])  # a child's time counts once it has been waited for
            ended.set()
            api.close()
        log.seek(0)
        printed = log.read().decode()
    if not replies:
        raise RuntimeError(f"{code.name} did not reply:\n{printed}")
    call, at = replies[0]
    return ColdStart(call.path.endswith("/response"), json.loads(call.body), at - started, cpu, printed)
