"""What the functions share: a warm backend, the deadline, queue batches, and failures that show no secret."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from pagewalk.backends.aws import Settings, open_backend, telemetry
from pagewalk.backends.aws.scratch import tidy
from pagewalk.backends.ports import Backend

Event = dict[str, Any]


class InvocationFailed(Exception):
    """Stands in for an error whose own message, which Lambda would log, might hold a secret."""


@dataclass(frozen=True)
class Invocation:
    backend: Backend
    stack: str
    context: LambdaContext
    deadline: float

    def each_message(self, event: Event, handle: Callable[[str], object]) -> dict[str, Any]:
        """Calls `handle` with each message's body, and names those that SQS is to deliver again."""
        failures = []
        for record in event["Records"]:
            try:
                handle(record["body"])
            except Exception as error:
                self.fault(error)
                failures.append({"itemIdentifier": record["messageId"]})
        return {"batchItemFailures": failures}

    def fault(self, error: Exception) -> str:
        telemetry.count(self.stack, Faults=1)
        return telemetry.log_failure(error)


def lambda_handler(handle: Callable[[Invocation, Event], Any]) -> Callable[[Event, LambdaContext], Any]:
    def handler(event: Event, context: LambdaContext) -> Any:
        settings = Settings.from_environment()
        backend = _warm_backend(settings)
        deadline = backend.clock.now() + context.get_remaining_time_in_millis() / 1000
        invocation = Invocation(backend, settings.stack, context, deadline)
        log = telemetry.logger()
        log.clear_state()
        log.append_keys(function_name=context.function_name, function_request_id=context.aws_request_id)
        try:
            tidy(backend.scratch)
            return handle(invocation, event)
        except Exception as error:
            cause = invocation.fault(error)
        raise InvocationFailed(cause)

    return handler


@cache
def _warm_backend(settings: Settings) -> Backend:
    """Keeps clients and connections from one invocation to the next."""
    return open_backend(settings)
