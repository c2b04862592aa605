"""Calls in flight. They leave in order and are taken in order, so concurrency changes only how long a run takes."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from math import inf
from typing import NamedTuple

from pagewalk.errors import CallFailed
from pagewalk.http.retry import Tries
from pagewalk.http.threads import fulfil, in_thread
from pagewalk.paging.reply import Reply
from pagewalk.paging.walk import Position
from pagewalk.run.known_pages import Known
from pagewalk.run.open_walks import OpenWalk
from pagewalk.run.waiting import Waiter


class Call(NamedTuple):
    walk: OpenWalk
    position: Position
    reply: Future[Reply]
    known: Known | None  # what the last run found there


class InFlight:
    def __init__(self, width: int, admit: Callable[[], None], waiter: Waiter) -> None:
        self.calls: deque[Call] = deque()
        self._width = width
        self._left = inf  # calls that may still leave, by the provider's meter
        self._admit = admit
        self._waiter = waiter

    @property
    def has_room(self) -> bool:
        """Not once a call has failed: those behind it might be paid for and never used."""
        failed = any(call.reply.done() and call.reply.exception() for call in self.calls)
        return len(self.calls) < self._width and not failed and (self._left > 0 or not self.calls)

    def has(self, walk: OpenWalk, position: Position) -> bool:
        return any(call.walk is walk and walk.is_same(call.position, position) for call in self.calls)

    def take(self) -> Call | None:
        """Waits for the earliest call. None if an earlier page has stopped its walk. Raises what stopped the call."""
        call = self.calls.popleft()
        self._waiter.await_any(call.reply)
        if not any(call.walk.is_same(call.position, position) for position in call.walk.upcoming()[:1]):
            return None
        with suppress(CallFailed):  # that is its answer
            self._note_left(call.reply.result().calls_left)
        return call

    def _note_left(self, calls_left: int | None) -> None:
        """What a reply says is left may not count the calls in flight, so it allows more only when there are none."""
        left = inf if calls_left is None else calls_left - len(self.calls)
        self._left = min(self._left, left) if self.calls else left

    def launch(self, walk: OpenWalk, position: Position, tries: Tries, known: Known | None) -> None:
        """Returns once the call is counted, so that the last of a budget goes to the earliest page."""
        counted = Future[None]()

        def admit() -> None:
            self._admit()
            if not counted.done():
                counted.set_result(None)

        def fetch() -> Reply:
            return walk.reader.fetch(position, admit, tries, known.page if known else None)

        if self._width == 1:
            fulfil(reply := Future[Reply](), fetch)  # a page is mapped faster on the core that parsed it
        else:
            reply = in_thread(fetch)
        self._left -= 1
        self.calls.append(Call(walk, position, reply, known))
        self._waiter.await_any(counted, reply)
