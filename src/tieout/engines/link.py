"""The socket to a server, which is cut when the server goes silent or the run is interrupted."""

import socket
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TypeVar

from tieout.core.errors import Cancelled

T = TypeVar("T")

# How long a server gets to report its own time-out, or to stop a query.
GRACE_SECONDS = 1.5


class Link:
    """Shutting the socket down wakes a thread that waits on it, wherever in the driver that is."""

    def __init__(self, descriptor: int, timeout: timedelta) -> None:
        # A duplicate, as the driver may close its own at any time and the number be used again.
        self._socket = socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM)
        self._seconds = min(timeout.total_seconds() + GRACE_SECONDS, threading.TIMEOUT_MAX)
        self._idle = threading.Event()
        self._idle.set()
        self.cancelled = self.expired = False

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Around one exchange with the server."""
        timer = threading.Timer(self._seconds, self._expire)
        timer.daemon = True
        self._idle.clear()
        try:
            if self.cancelled:
                raise Cancelled
            timer.start()
            yield
        finally:
            timer.cancel()
            self._idle.set()

    def streaming(self, batches: Iterable[T]) -> Generator[T, None, None]:
        with self.waiting():
            yield from batches

    def cancel(self, stop_query: Callable[[], object]) -> None:
        """`stop_query` asks the server, on another connection, which may be as silent as this one."""
        if self.cancelled:
            return
        self.cancelled = True
        deadline = time.monotonic() + GRACE_SECONDS

        def ask() -> None:
            # Again and again, as a request may arrive before the query that it is meant for.
            while not self._idle.is_set() and time.monotonic() < deadline:
                with suppress(Exception):
                    stop_query()
                self._idle.wait(0.2)

        threading.Thread(target=ask, daemon=True).start()
        self._idle.wait(GRACE_SECONDS)
        self._cut()

    def close(self) -> None:
        self._socket.close()

    def _expire(self) -> None:
        self.expired = True
        self._cut()

    def _cut(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
