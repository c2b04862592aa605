"""Sends a destination what it lacks, or writes an export that is too large for the API's time limit."""

from typing import Any

from pagewalk.backends.aws.invocation import Event, Invocation, lambda_handler
from pagewalk.backends.aws.telemetry import logger, seconds
from pagewalk.backends.ports import Nudge
from pagewalk.delivery.loop import deliver
from pagewalk.exports import files


@lambda_handler
def handler(invocation: Invocation, event: Event) -> dict[str, Any]:
    return invocation.each_message(event, lambda body: _deliver(invocation, Nudge.model_validate_json(body)))


def _deliver(invocation: Invocation, nudge: Nudge) -> None:
    logger().append_keys(source_id=nudge.source, destination=nudge.destination)
    if nudge.export:
        files.answer(invocation.backend, nudge.source, nudge.export, nudge.version)
    elif nudge.destination is None:
        raise ValueError("a nudge for the harvester")
    elif delivery := deliver(invocation.backend, nudge.source, nudge.destination, invocation.deadline, nudge.hops):
        lag = delivery.lag(invocation.backend.clock.now())
        seconds(invocation.stack, DeliveryLag=lag)
        logger().info("Delivery", version=delivery.position, lag=lag, error=delivery.error)
