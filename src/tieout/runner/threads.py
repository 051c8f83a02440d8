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

    @contextmanager
    def open(self, name: str, check: CheckSpec | None = None, *, dry_run: bool = False) -> Iterator[Session]:
        with closing(Session(self.workspace, dry_run=dry_run, check=check)) as session:
            self.running[name] = session
            try:
                yield session
            finally:
                del self.running[name]


def run_tasks(
    suite: Suite, tasks: Mapping[str, Callable[[Sessions], T]], jobs: int, progress: Callable[[str], None]
) -> list[T]:
    """Run `jobs` tasks at a time in one workspace, and return their results in order."""
    sessions, pool = Sessions(Workspace(suite)), ThreadPoolExecutor(jobs)
    futures: list[Future[T]] = []
    try:
        futures += [pool.submit(task, sessions) for task in tasks.values()]
        while waiting := wait(futures, timeout=0.25).not_done:
            progress(f"{len(tasks) - len(waiting)} of {len(tasks)} done; running {', '.join([*sessions.running])}")
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        if _have_ended(futures, sessions):
            # DuckDB refuses to close while a call that was left behind still runs. The folder is removed even so.
            with suppress(Exception):
                sessions.workspace.close()
        else:
            shutil.rmtree(sessions.workspace.folder, ignore_errors=True)
    return [future.result() for future in futures]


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
