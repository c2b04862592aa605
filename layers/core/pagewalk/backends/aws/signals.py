"""Nudges go to three queues. A finished run goes to EventBridge, the metrics and the log."""

import json
from collections.abc import Mapping, Sequence
from math import ceil
from typing import TYPE_CHECKING, Any

from botocore.exceptions import BotoCoreError, ClientError

from pagewalk.backends.aws import telemetry
from pagewalk.backends.aws.clients import Clients
from pagewalk.backends.aws.settings import Settings
from pagewalk.backends.ports import Nudge
from pagewalk.clock import Clock

if TYPE_CHECKING:
    from mypy_boto3_sqs.type_defs import SendMessageBatchRequestEntryTypeDef as Entry

BATCH = 10
MAX_DELAY = 900
ATTEMPTS = 3


class QueueSignals:
    def __init__(self, clients: Clients, settings: Settings, clock: Clock) -> None:
        self._clients = clients
        self._settings = settings
        self._clock = clock

    def nudge(self, nudges: Sequence[Nudge]) -> None:
        """A nudge that cannot be sent is logged and counted, and fails nothing: the next tick sends it again."""
        by_queue: dict[str, list[Nudge]] = {}
        for nudge in nudges:
            by_queue.setdefault(self._queue_for(nudge), []).append(nudge)
        lost = 0
        for queue, queued in by_queue.items():
            for start in range(0, len(queued), BATCH):
                lost += self._send(queue, queued[start : start + BATCH])
        if lost:
            telemetry.logger().error("The queue did not take every nudge", lost=lost)
            telemetry.count(self._settings.stack, Faults=1)

    def _queue_for(self, nudge: Nudge) -> str:
        if nudge.destination or nudge.export:
            return self._settings.deliver_queue
        return self._settings.large_harvest_queue if nudge.large else self._settings.harvest_queue

    def _send(self, queue: str, batch: Sequence[Nudge]) -> int:
        """Returns how many were not taken."""
        entries: list[Entry] = [
            # Rounded up, because a worker that comes early finds nothing to do.
            {"Id": str(n), "MessageBody": nudge.model_dump_json(), "DelaySeconds": _delay(nudge.delay)}
            for n, nudge in enumerate(batch)
        ]
        for _ in range(ATTEMPTS):
            try:
                reply = self._clients.sqs.send_message_batch(QueueUrl=queue, Entries=entries)
            except (BotoCoreError, ClientError) as error:  # the SDK has already retried
                telemetry.log_failure(error)
                break
            failed = {entry["Id"] for entry in reply.get("Failed", [])}
            if not (entries := [entry for entry in entries if entry["Id"] in failed]):
                break
        return len(entries)

    def finished(self, report: Mapping[str, Any]) -> None:
        self._announce(report)
        telemetry.count(
            self._settings.stack,
            RunsComplete=int(report["status"] == "complete"),
            RunsPartial=int(report["status"] == "partial"),
            RunsFailed=int(report["status"] == "failed"),
            Calls=report["calls"],
            RecordsFetched=report["fetched"],
            RecordsChanged=report["added"] + report["updated"] + report["removed"],
        )
        telemetry.logger().info("Run finished", report=report)

    def _announce(self, report: Mapping[str, Any]) -> None:
        source, detail = f"pagewalk.{self._settings.stack}", json.dumps(dict(report))
        for attempt in range(ATTEMPTS):
            self._clock.sleep(0.1 * attempt)
            reply = self._clients.events.put_events(
                Entries=[{"Source": source, "DetailType": "Run Finished", "Detail": detail}]
            )
            if not reply.get("FailedEntryCount"):  # a failed entry comes with status 200
                return
        raise OSError(f"EventBridge did not take the event: {reply['Entries'][0].get('ErrorCode')}")


def _delay(seconds: float) -> int:
    return ceil(min(max(seconds, 0), MAX_DELAY))
