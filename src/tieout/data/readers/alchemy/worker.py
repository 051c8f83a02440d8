"""A thread for a driver's calls, so that a time-out or Ctrl-C need not wait for a driver that cannot cancel."""

import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from queue import SimpleQueue
from typing import Any, TypeVar

from tieout.core.errors import TieoutError

T = TypeVar("T")


class Worker:
    def __init__(self) -> None:
        self._tasks: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._abandoned: Future[TieoutError] = Future()
        self._lock = threading.Lock()
        # An executor's threads are waited for at exit.
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def _work(self) -> None:
        while item := self._tasks.get():
            task, future = item
            try:
                future.set_result(task())
            except Exception as error:
                future.set_exception(error)

    def call(self, task: Callable[[], T]) -> T:
        future: Future[Any] = Future()
        if not self._abandoned.done():
            self._tasks.put((task, future))
            wait([future, self._abandoned], return_when=FIRST_COMPLETED)
        if self._abandoned.done():
            raise self._abandoned.result()
        result: T = future.result()
        return result

    def abandon(self, reason: TieoutError) -> None:
        """The running call, and every later one, raises `reason` at once."""
        with self._lock:
            if not self._abandoned.done():
                self._abandoned.set_result(reason)

    def finish(self, last: Callable[[], object]) -> None:
        self._tasks.put((last, Future()))
        self._tasks.put(None)
        self._thread.join(1 if self._abandoned.done() else 15)
