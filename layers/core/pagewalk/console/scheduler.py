"""The local stand-in for the tick, the queue and the Lambdas: it reads what is due, and gives each a thread."""

from collections.abc import Callable
from threading import Event, Thread
from typing import Self

from pagewalk.backends.ports import Backend
from pagewalk.delivery.loop import deliver
from pagewalk.run.worker import work
from pagewalk.schedule.tick import owed
from pagewalk.service.faults import describe

POLL_SECONDS = 0.2
PAUSE_AFTER_FAULT = 10
MAX_JOBS = 64

Job = tuple[str, str | None]  # a source's id, and a destination's key or None for the harvest


class Scheduler:
    """On stopping, work under way is left to its last checkpoint; whoever comes next takes it over."""

    def __init__(self, backend: Backend, say: Callable[[str], None]) -> None:
        self._backend = backend
        self._say = say
        self._stopped = Event()
        self._poller = Thread(target=self._poll, daemon=True)
        self._busy: set[Job] = set()
        self._said: set[str] = set()

    def __enter__(self) -> Self:
        self._poller.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._poller.join()

    def _poll(self) -> None:
        while not self._stopped.wait(POLL_SECONDS):
            try:
                for nudge in owed(self._backend, self._backend.clock.now(), self._say_once):
                    if (job := (nudge.source, nudge.destination)) not in self._busy and len(self._busy) < MAX_JOBS:
                        self._busy.add(job)
                        Thread(target=self._do, args=(job,), daemon=True).start()
            except Exception as error:
                self._survive(error)

    def _do(self, job: Job) -> None:
        source_id, destination = job
        try:
            if destination:
                deliver(self._backend, source_id, destination)
            elif (report := work(self._backend, source_id)) and report.finished:
                self._say(f"{report.finished} {report.source}: {report.status}. {report.message}")
        except Exception as error:
            self._survive(error)
        finally:
            self._busy.discard(job)

    def _say_once(self, problem: str) -> None:
        if problem not in self._said:
            self._said.add(problem)
            self._say(f"Error: {problem}")

    def _survive(self, error: Exception) -> None:
        self._say(f"Error: {describe(error)}")
        self._stopped.wait(PAUSE_AFTER_FAULT)
