"""Work that Ctrl-C or a cancellation must wait for, and work that it may abandon."""

import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")

# Ctrl-C, a service manager or `kill`, and a terminal that closes. Windows lacks the last.
STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def uninterrupted(work: Callable[[], None]) -> None:
    """Do some work to its end, and then raise the first interrupt that came meanwhile.

    Signals reach only the main thread, so it waits while another works.
    """
    interrupts: list[BaseException] = []
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(copy_context().run, work)
        while not future.done():
            try:
                wait([future])
            except BaseException as interrupt:
                interrupts.append(interrupt)
    if interrupts:
        raise interrupts[0]
    future.result()


def in_background(work: Callable[[], T]) -> Future[T]:
    """Start work that the process need not wait for. A pool's thread would hold up the exit."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
    return future
