"""The api function's cold start against a bare function's, both under awslambdaric with the built layer.

    make bench-cold-start

Times run from the start of the process to its first reply. The api function lists its sources, which takes one
request to a loopback stand-in for DynamoDB. The bare function makes none. CPU time varies less on a busy machine.
"""

import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.api import Api
from tests.support.aws import sample_event
from tests.support.lambda_runtime import BUILD, cold_start

ROUNDS = 15
BARE_FUNCTION = """
import boto3
from aws_lambda_powertools.event_handler import APIGatewayRestResolver
from pydantic import BaseModel

client = boto3.client("dynamodb")


def handler(event, context):
    return {"statusCode": 200}
"""


def measure(code, environment):
    started = cold_start(code, sample_event("api-list"), environment)
    assert started.ok and started.reply["statusCode"] == 200, (started.reply, started.log)
    return started


def main():
    dynamodb = Api(lambda call: {"Items": [], "Count": 0})
    settings = (
        "STACK",
        "TABLE",
        "DATA_BUCKET",
        "INBOX_BUCKET",
        "HARVEST_QUEUE",
        "LARGE_HARVEST_QUEUE",
        "DELIVER_QUEUE",
    )
    environment = {f"PAGEWALK_{name}": "bench" for name in settings} | {
        "AWS_ENDPOINT_URL": dynamodb.url,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
    }
    with TemporaryDirectory() as folder:
        Path(folder, "app.py").write_text(BARE_FUNCTION)
        # In turns, so that whatever else the machine is doing slows both.
        rounds = [[measure(code, environment) for code in (Path(folder), BUILD / "ApiFunction")] for _ in range(ROUNDS)]
    dynamodb.close()
    for label, measured in (("cold start", "seconds"), ("CPU time", "cpu_seconds")):
        bare, api = (
            statistics.median(getattr(each, measured) for each in side) * 1000 for side in zip(*rounds, strict=True)
        )
        print(f"api {label}: {api:.0f} ms, bare function: {bare:.0f} ms, ratio {api / bare:.2f} (medians of {ROUNDS})")


if __name__ == "__main__":
    main()
