"""Work that its caller can stop waiting for."""

import os
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import TypeVar

T = TypeVar("T")
Inbox = SimpleQueue[Callable[[], None]]

_idle: list[Inbox] = []  # threads are used again, since starting them costs as much as a quick call
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def in_thread(work: Callable[[], T]) -> Future[T]:
    """The thread is a daemon, so that a call which hangs cannot keep the process from ending."""
    try:
        inbox = _idle.pop()
    except IndexError:
        Thread(target=_serve, args=(inbox := SimpleQueue(),), daemon=True).start()
    inbox.put(partial(fulfil, future := Future[T](), work))
    return future


def _serve(inbox: Inbox) -> None:
    while True:
        inbox.get()()
        _idle.append(inbox)


def fulfil(future: Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)
