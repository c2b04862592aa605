"""Answers API Gateway, which has already checked the caller's signature."""

# ruff: noqa: E402
import gc

gc.disable()  # imports make many objects and little garbage, and looking for it would slow a cold start by a tenth

from functools import cache
from typing import Any

from aws_lambda_powertools.event_handler import APIGatewayRestResolver

from pagewalk.api.app import create
from pagewalk.backends.aws.invocation import Event, Invocation, lambda_handler
from pagewalk.backends.aws.telemetry import count, logger
from pagewalk.backends.ports import Backend

gc.freeze()  # nor need they be looked at later
gc.enable()


@lambda_handler
def handler(invocation: Invocation, event: Event) -> dict[str, Any]:
    reply = _resolver(invocation.backend).resolve(event, invocation.context)
    caller = (event["requestContext"].get("identity") or {}).get("userArn")
    logger().info("Request", method=event["httpMethod"], path=event["path"], status=reply["statusCode"], caller=caller)
    if reply["statusCode"] >= 500:
        count(invocation.stack, Faults=1)
    return reply


@cache
def _resolver(backend: Backend) -> APIGatewayRestResolver:
    return create(backend, behind_gateway=True)
