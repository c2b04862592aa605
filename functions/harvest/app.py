"""Works on a source until its run ends, parks or runs out of time. Takes nudges from the queue, or {"source": NAME}.

A stack has this function in two sizes: see schedule/sizing.py.
"""

from typing import Any

from pagewalk.backends.aws.invocation import Event, Invocation, lambda_handler
from pagewalk.backends.aws.telemetry import logger
from pagewalk.backends.machine import collect_garbage_rarely
from pagewalk.backends.ports import Nudge
from pagewalk.errors import Refused
from pagewalk.run.worker import work
from pagewalk.service import runs
from pagewalk.sources import registry
from pagewalk.sources.run_state import RunOptions


@lambda_handler
def handler(invocation: Invocation, event: Event) -> dict[str, Any]:
    collect_garbage_rarely()
    if "Records" in event:
        return invocation.each_message(event, lambda body: _work(invocation, Nudge.model_validate_json(body)))
    # An EventBridge envelope has a "source" of its own, which names the sender.
    return _start(invocation, event.get("detail") if "detail-type" in event else event)


def _start(invocation: Invocation, asked: object) -> dict[str, Any]:
    """Returns the run's report as it stands when this invocation ends."""
    if not isinstance(asked, dict) or not isinstance(name := asked.get("source"), str):
        raise Refused('Expected {"source": NAME}, as the event or as its detail.')
    stored = registry.named(invocation.backend.table, name)
    if not stored.source.enabled:  # a user's rule is a schedule too
        logger().info("Paused, so not started", source=name)
        return {"source": name, "message": "The source is paused, so no run was started."}
    run = runs.request(
        invocation.backend, stored.id, RunOptions(force=asked.get("force") is True, full=asked.get("full") is True)
    )
    _work(invocation, Nudge(source=stored.id))
    return runs.report(invocation.backend, stored.id, run).model_dump()


def _work(invocation: Invocation, nudge: Nudge) -> None:
    logger().append_keys(source_id=nudge.source)
    if report := work(invocation.backend, nudge.source, invocation.deadline, hops=nudge.hops):
        logger().info("Worked", **report.model_dump(include={"source", "run", "status", "calls", "fetched"}))
