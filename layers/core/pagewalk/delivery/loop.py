"""The one delivery loop: take a destination's lease, send what it lacks, and record how that went."""

import math
from contextlib import suppress
from multiprocessing.pool import ThreadPool
from typing import Any

from pagewalk.backends.lease import LeaseLost
from pagewalk.backends.ports import Backend, Nudge
from pagewalk.delivery import sharing
from pagewalk.delivery.atomic import AtomicSender
from pagewalk.delivery.lock import DeliveryLock, claim
from pagewalk.delivery.rejected_rows import NoWitness
from pagewalk.delivery.sender import Paused, Sender
from pagewalk.destinations.base import MAX_STATEMENTS, MAX_TEXT, AtomicSink, Context, NeedsStatement, shorten
from pagewalk.destinations.progress import Delivery
from pagewalk.errors import NotFound, PagewalkError, Refused
from pagewalk.expressions.placeholders import Values
from pagewalk.http.redact import Redactor
from pagewalk.http.retry import Busy
from pagewalk.schedule import tick
from pagewalk.sources import registry, state
from pagewalk.sources.state import State

FIRST_RETRY = 10
LONGEST_RETRY = 15 * 60
MARGIN = 130  # for the last batch of an invocation


def deliver(
    backend: Backend, source_id: str, key: str, deadline: float | None = None, hops: int = 0, early: bool = False
) -> Delivery | None:
    """Sends until the destination is current or fails, or the time is up. None if there was nothing to do.

    A destination's failure is recorded, never raised. `early` does not wait for the backoff to end.
    """
    stop_at = math.inf if deadline is None else deadline - min(MARGIN, (deadline - backend.clock.now()) / 3)
    delivery = None
    with suppress(NotFound), backend.workers.enter() as worker:
        while lock := claim(backend, source_id, key, worker, deadline, early):
            try:
                _attempt(lock, deadline, stop_at)
                delivery = lock.release()
            except LeaseLost:
                lock.after_lost_lease()
                return None
            if delivery.error or delivery.since is None:
                break
            if backend.clock.now() >= stop_at:
                if hops < tick.MAX_HOPS:
                    backend.signals.nudge([Nudge(source=source_id, destination=key, hops=hops + 1)])
                break
    return delivery


def deliver_all(backend: Backend, source_id: str) -> list[dict[str, Any]]:
    """For a local command: tries each destination now, side by side, and says how far each one is."""
    try:
        keys = state.load(backend.table, source_id).deliveries
        with ThreadPool(len(keys) or 1) as pool:  # its threads do not keep Ctrl-C waiting
            pool.map(lambda key: deliver(backend, source_id, key, early=True), keys)
        return state.load(backend.table, source_id).destinations()
    except NotFound:  # deleted meanwhile
        return []


def resync(backend: Backend, source_id: str) -> None:
    """Has everything sent again to every destination."""

    def edit(now: State) -> None:
        if not now.deliveries:
            raise Refused(f"{now.name} has no destinations to send to.")
        for delivery in now.deliveries.values() if now.head.version else ():
            delivery.ask_for_resync(backend.clock.now())

    tick.nudge(backend, state.change(backend, source_id, edit))


def _attempt(lock: DeliveryLock, deadline: float | None, stop_at: float) -> None:
    backend, context = lock.backend, None
    try:
        # Read under the lease: a save that comes later asks for a resync if it matters.
        stored = registry.get(backend.table, lock.source_id)
        destination = next((each for each in stored.source.destinations if each.identity == lock.key), None)
        if destination is None:
            raise LeaseLost
        secrets = registry.secrets_of(backend, stored)
        context = Context(
            backend=backend,
            source=stored.source,
            origins=destination.origins(),
            values=Values(secrets=secrets),
            redactor=Redactor(secrets),
            delivery=lock.delivery,
            latest=lock.head,
            save=lock.save,
            deadline=deadline,
        )
        lock.delivery.warnings = []
        sharing.warn(lock, context, destination)
        if isinstance(sink := destination.open(context), AtomicSink):
            AtomicSender(lock, context, sink, stop_at, destination).run()
        else:
            Sender(lock, context, sink, stop_at).run()
    except Paused:
        pass
    except LeaseLost:
        raise
    except Exception as error:  # whatever it is, it must neither fail the run nor be retried without backoff
        said = str(error) if isinstance(error, PagewalkError) else f"{type(error).__name__}: {error}"
        length = MAX_TEXT + MAX_STATEMENTS * isinstance(error, NeedsStatement)
        _back_off(lock, error, shorten(context.redactor.text(said) if context else said, length))


def _back_off(lock: DeliveryLock, error: Exception, message: str) -> None:
    delivery = lock.delivery
    if isinstance(error, NoWitness) and delivery.target < lock.head and not delivery.bases:
        # Every row of this version may be unacceptable, which only a later one can mend: try that one now.
        delivery.start_over(lock.head)
        delivery.error = None
        return
    told = error.wait if isinstance(error, Busy) and error.wait else 0
    pause = max(FIRST_RETRY * 2 ** min(delivery.failures, 10), told)
    delivery.retry_at = lock.backend.clock.now() + min(pause, LONGEST_RETRY)
    delivery.failures += 1
    delivery.error = message
