"""The thread that makes a connection's driver calls, so that a time-out or Ctrl-C never waits for a driver."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from tieout.core.errors import DataError, TieoutError

T = TypeVar("T")

GRACE_SECONDS = 1.5  # how long a server gets to stop a query


class Deadline:
    """A time limit that starts now, and the error to raise when it has passed."""

    def __init__(self, seconds: float, error: TieoutError) -> None:
        self._end, self.error = time.monotonic() + seconds, error

    @property
    def seconds_left(self) -> float:
        return min(self._end - time.monotonic(), threading.TIMEOUT_MAX)


class Worker:
    def __init__(self, interrupt: Callable[[], object]) -> None:
        """`interrupt` asks the server to stop the running query. It may fail, or never return."""
        self._interrupt = interrupt
        self._tasks: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._stopped: Future[TieoutError] = Future()
        self._idle, self._lock = threading.Event(), threading.RLock()
        self._idle.set()
        self._interrupting = threading.Lock()  # a driver may crash if it is closed during an interrupt
        self._is_finished = self._is_closed = False
        # Not an executor, as Python waits for those at exit.
        self._thread = threading.Thread(target=self._work, daemon=True)

    @property
    def is_stopped(self) -> bool:
        return self._stopped.done()

    def raise_if_stopped(self) -> None:
        if self.is_stopped:
            raise self._stopped.result()

    def call(self, task: Callable[[], T], deadline: Deadline | None = None) -> T:
        """Run `task` on the thread and wait for it. If the deadline passes, the worker is stopped."""
        self.raise_if_stopped()
        if threading.current_thread() is self._thread:
            return task()
        outcome: Future[Any] = Future()

        def run() -> None:
            try:
                self.raise_if_stopped()
                outcome.set_result(task())
            except BaseException as error:
                outcome.set_exception(error)

        if not self.submit(run):
            raise DataError("the connection is closed")
        if not wait([outcome, self._stopped], deadline.seconds_left if deadline else None, FIRST_COMPLETED).done:
            assert deadline
            self.stop(deadline.error)
        self.raise_if_stopped()
        result: T = outcome.result()
        return result

    def submit(self, task: Callable[[], object]) -> bool:
        """Queue clean-up work, which also runs after `stop`. Returns False after `finish`."""
        with self._lock:
            if self._is_finished:
                return False
            if not self._thread.ident:
                self._thread.start()
            self._tasks.put(task)
            return True

    def stop(self, reason: TieoutError) -> None:
        """Make the running call, and every later one, raise `reason` at once, and interrupt the query."""
        with self._lock:
            if self.is_stopped:
                return
            self._stopped.set_result(reason)
        threading.Thread(target=self._keep_interrupting, daemon=True).start()

    def finish(self, close: Callable[[], object], seconds: float | None) -> None:
        """Run `close` and end the thread. If it is still in a driver after `seconds`, it is left behind."""

        def last() -> None:
            with self._interrupting:
                self._is_closed = True
                close()

        with self._lock:
            self.submit(last)
            self._is_finished = True
            self._tasks.put(None)
        self._thread.join(seconds)

    def _work(self) -> None:
        while task := self._tasks.get():
            self._idle.clear()
            with suppress(Exception):
                task()
            del task  # or its result would stay in memory until the next one comes
            self._idle.set()

    def _keep_interrupting(self) -> None:
        # A request may arrive before the query that it is meant for, or between two of its jobs.
        for _ in range(240):
            with self._interrupting, suppress(Exception):
                if not self._is_closed:
                    self._interrupt()
            if self._idle.wait(0.25):
                return
