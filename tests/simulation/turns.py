"""Concurrent calls that a seed decides: their threads take turns, and only one runs at a time."""

from concurrent.futures import Future
from contextlib import contextmanager
from threading import Semaphore, Thread, get_ident
from types import SimpleNamespace
from unittest.mock import patch

from pagewalk.http.threads import fulfil


class Turns:
    def __init__(self, random):
        self._random = random
        self._mine = set()  # the threads of calls
        self._paused = []  # for each call that is on its way, what lets it go on
        self._back = Semaphore(0)
        self.most = 0  # that were on their way at once

    @contextmanager
    def taken(self):
        """For one invocation. The calls that it leaves behind still arrive."""
        with (
            patch("pagewalk.run.in_flight.in_thread", self._start),
            patch("pagewalk.run.waiting.in_thread", _at_once),
            patch("pagewalk.run.waiting.wait", self._wait),
        ):
            try:
                yield
            finally:
                while self._paused:
                    self._resume_one()

    def pause(self):
        """A call is on its way to the API, where others may get first."""
        if get_ident() in self._mine:
            self._paused.append(go := Semaphore(0))
            self.most = max(self.most, len(self._paused))
            self._back.release()
            go.acquire()

    def _start(self, work):
        def run():
            self._mine.add(get_ident())
            fulfil(future, work)
            self._mine.discard(get_ident())
            self._back.release()

        future = Future()
        Thread(target=run, daemon=True).start()
        self._back.acquire()
        return future

    def _wait(self, futures, *_):
        while not any(future.done() for future in futures):
            self._resume_one()
        return SimpleNamespace(done=True)

    def _resume_one(self):
        self._paused.pop(self._random.randrange(len(self._paused))).release()
        self._back.acquire()


def _at_once(work):
    fulfil(future := Future(), work)
    return future
