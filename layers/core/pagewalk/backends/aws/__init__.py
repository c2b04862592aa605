"""The backend for a deployed stack: DynamoDB, S3, Secrets Manager, SQS and EventBridge."""

from pathlib import Path

from boto3 import Session

from pagewalk.backends.aws.blobs import S3Blobs
from pagewalk.backends.aws.clients import Clients
from pagewalk.backends.aws.inbox import S3Inbox
from pagewalk.backends.aws.scratch import Cache, process_folder
from pagewalk.backends.aws.secrets import ManagedSecrets
from pagewalk.backends.aws.settings import Settings
from pagewalk.backends.aws.signals import QueueSignals
from pagewalk.backends.aws.table import DynamoTable
from pagewalk.backends.aws.workers import LambdaWorkers
from pagewalk.backends.ports import Backend
from pagewalk.clock import Clock
from pagewalk.http.transport import Http

__all__ = ["Settings", "open_backend"]


def open_backend(
    settings: Settings | None = None,
    session: Session | None = None,
    scratch: Path | None = None,
    clock: Clock | None = None,
) -> Backend:
    """Makes no request and no client. Whatever is not given comes from the environment."""
    settings = settings or Settings.from_environment()
    clients = Clients(session or Session())
    scratch = scratch or process_folder()
    clock = clock or Clock()
    return Backend(
        table=DynamoTable(clients, settings.table, clock),
        blobs=S3Blobs(clients, settings.data_bucket, Cache(scratch)),
        secrets=ManagedSecrets(clients, settings.stack, clock),
        signals=QueueSignals(clients, settings, clock),
        workers=LambdaWorkers(),
        transport=Http(settings.allowed_ranges, settings.allow_proxy),
        allowed_ranges=settings.allowed_ranges,
        scratch=scratch,
        clock=clock,
        default_schedule=settings.default_schedule,
        inbox=S3Inbox(clients, settings.inbox_bucket),
        aws=lambda: clients.session,
        glue_database=settings.glue_database,
        has_queue=True,
        preview_seconds=22,  # API Gateway hangs up after 29
    )
