"""A thread for a driver's calls, so that a time-out or Ctrl-C need not wait for a driver that cannot cancel."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from tieout.core.errors import TieoutError

T = TypeVar("T")


class Worker:
    def __init__(self, interrupt: Callable[[], object]) -> None:
        """`interrupt` asks the server to stop. It may fail, or never return."""
        self._interrupt = interrupt
        self._idle = threading.Event()
        self._idle.set()
        self._tasks: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._abandoned: Future[TieoutError] = Future()
        self._lock = threading.Lock()
        # An executor's threads are waited for at exit.
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def _work(self) -> None:
        while item := self._tasks.get():
            task, future = item
            self._idle.clear()
            try:
                future.set_result(task())
            except BaseException as error:
                future.set_exception(error)
            self._idle.set()

    def call(self, task: Callable[[], T]) -> T:
        future: Future[Any] = Future()
        if not self._abandoned.done():
            self._tasks.put((task, future))
            wait([future, self._abandoned], return_when=FIRST_COMPLETED)
        if self._abandoned.done():
            raise self._abandoned.result()
        result: T = future.result()
        return result

    @contextmanager
    def within(self, seconds: float, otherwise: TieoutError) -> Iterator[None]:
        timer = threading.Timer(seconds, self.abandon, [otherwise])
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def abandon(self, reason: TieoutError) -> None:
        """The running call, and every later one, raises `reason` at once."""
        with self._lock:
            if self._abandoned.done():
                return
            self._abandoned.set_result(reason)
        stopper = threading.Thread(target=self._stop, daemon=True)
        stopper.start()
        stopper.join(1)

    def _stop(self) -> None:
        # A query may not have reached the server yet, or be between two of its jobs.
        for _ in range(120):
            with suppress(Exception):
                self._interrupt()
            if self._idle.wait(0.5):
                return

    def submit(self, task: Callable[[], object]) -> None:
        """For tidying up: it is not waited for, and runs even after `abandon`."""
        self._tasks.put((task, Future()))

    def finish(self, last: Callable[[], object]) -> None:
        self.submit(last)
        self._tasks.put(None)
        self._thread.join(2)
