"""Work that its caller can stop waiting for."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


def in_thread(work: Callable[[], T]) -> Future[T]:
    """The thread is a daemon, so that a call which hangs cannot keep the process from ending."""
    Thread(target=fulfil, args=(future := Future[T](), work), daemon=True).start()
    return future


def fulfil(future: Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)
