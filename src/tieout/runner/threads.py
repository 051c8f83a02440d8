"""Runs tasks in threads, which leaves the main thread free to hear a signal and cancel their queries."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar

from tieout.datasets.session import Session
from tieout.datasets.workspace import Workspace
from tieout.suite.fields import CheckSpec
from tieout.suite.model import Suite

T = TypeVar("T")
_GRACE_S = 3  # for cancelled tasks to end. One that is stuck in a driver is then left behind.


class Sessions:
    """Opens the sessions of one run, and knows which are open so that they can be cancelled."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.running: dict[str, Session] = {}
        self.rows_read: dict[str, int] = {}  # by each session that has ended
        self.futures: list[Future[Any]] = []

    @contextmanager
    def open(self, name: str, check: CheckSpec | None = None, *, dry_run: bool = False) -> Iterator[Session]:
        with closing(Session(self.workspace, dry_run=dry_run, check=check)) as session:
            self.running[name] = session
            try:
                yield session
            finally:
                self.rows_read[name] = session.log.rows_read
                del self.running[name]

    def run(self, tasks: Mapping[str, Callable[["Sessions"], T]], jobs: int, tick: Callable[[], None]) -> list[T]:
        """Run `jobs` tasks at a time, and return their results in order. `tick` is called while they run."""
        pool = ThreadPoolExecutor(jobs)
        try:
            self.futures = []
            for task in tasks.values():
                self.futures.append(pool.submit(task, self))
            while wait(self.futures, timeout=0.25).not_done:
                tick()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return [future.result() for future in self.futures]


@contextmanager
def open_sessions(suite: Suite) -> Iterator[Sessions]:
    """Sessions in one workspace. Tasks that still run at the end, as after an interrupt, are cancelled."""
    sessions = Sessions(Workspace(suite))
    try:
        yield sessions
    finally:
        if _have_ended(sessions.futures, sessions):
            # DuckDB refuses to close while a call that was left behind still runs. The folder is removed even so.
            with suppress(Exception):
                sessions.workspace.close()
        else:
            shutil.rmtree(sessions.workspace.folder, ignore_errors=True)


def _have_ended(futures: list[Future[Any]], sessions: Sessions) -> bool:
    """Cancel the tasks that are still running, and give them a moment to end."""
    deadline = time.monotonic() + _GRACE_S
    cancels: dict[Session, threading.Thread] = {}
    while not all(future.done() for future in futures):
        if time.monotonic() > deadline:
            return False
        # Over and over, as a query may start just after its cancel; side by side, as a server may not answer.
        for session in [*sessions.running.values()]:
            if session not in cancels or not cancels[session].is_alive():
                cancels[session] = threading.Thread(target=session.cancel, daemon=True)
                cancels[session].start()
        time.sleep(0.05)
    return True
