"""Runs each minute, and nudges every source and destination that is owed something."""

from pagewalk.backends.aws.invocation import Event, Invocation, lambda_handler
from pagewalk.backends.aws.telemetry import count, logger, seconds
from pagewalk.schedule.tick import tick


@lambda_handler
def handler(invocation: Invocation, event: Event) -> dict[str, int]:
    found = tick(invocation.backend)
    count(invocation.stack, SourcesOverdue=found.overdue)
    for problem in found.unreadable:
        count(invocation.stack, Faults=1)
        logger().error("Passed over", cause=problem)
    if found.lag:
        seconds(invocation.stack, DeliveryLag=found.lag)
    logger().info("Tick", nudges=found.nudges, overdue=found.overdue)
    return {"nudges": found.nudges, "overdue": found.overdue}
