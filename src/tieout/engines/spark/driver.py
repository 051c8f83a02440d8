"""The driver of `spark://` connections. A process can have only one, so all checks share it."""

import os
import re
import shutil
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from tieout.core.errors import DataError
from tieout.engines.spark.errors import FAILURES, reason

_DEFAULTS = {"spark.app.name": "tieout", "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
_SECRET = re.compile("password|pwd|token|secret|key|credential", re.IGNORECASE)


class _Driver:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._started = ExitStack()  # empty if the driver is the user's own
        self._first: Any = None  # the session that all others share a catalog with
        self._settings: dict[str, str] = {}

    def acquire(self, settings: dict[str, str]) -> Any:
        """A new session, on a driver that lasts until each `acquire` has had its `release`."""
        with self._lock:
            if not self._users:
                self._first, self._settings = self._start(settings), settings
            if settings != self._settings:
                raise DataError("one run can use only one spark:// URL and set of options; use sc:// for the others")
            self._users += 1
            return self._first.newSession()

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                with suppress(*FAILURES):  # a driver that has died cannot be asked to stop
                    self._started.close()

    def _start(self, settings: dict[str, str]) -> Any:
        if running := SparkContext._active_spark_context:
            if any(running.getConf().get(name) != value for name, value in settings.items()):
                raise DataError("this process has a Spark session with other settings; give tieout its DataFrames")
            return SparkSession.builder.getOrCreate()
        settings = _DEFAULTS | settings
        with ExitStack() as started:
            gateway = SparkContext._gateway or _launch(settings, started)
            try:
                context = SparkContext(conf=SparkConf().setAll([*settings.items()]), gateway=gateway)
                started.callback(context.stop)
                session = SparkSession(context)
            except FAILURES as error:  # Java must still be there to be asked why
                raise DataError(f"Spark's driver did not start: {reason(error)}") from None
            started.callback(session.stop)
            self._started = started.pop_all()
        return session


def _launch(settings: dict[str, str], started: ExitStack) -> Any:
    """Java runs in a folder of its own, which takes its log and whatever else Spark writes there."""
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise DataError("spark:// needs Java 17 or later on this machine; sc:// does not")
    folder = Path(started.enter_context(tempfile.TemporaryDirectory(prefix="tieout-", ignore_cleanup_errors=True)))
    log = started.enter_context((folder / "log").open("a+", errors="replace"))
    # These go on a command line, which anyone can read.
    conf = SparkConf().setAll([item for item in settings.items() if not _SECRET.search(item[0])])
    try:
        gateway = launch_gateway(conf, {"cwd": folder, "stdout": log, "stderr": subprocess.STDOUT})  # type: ignore[no-untyped-call]
    except PySparkRuntimeError:
        raise DataError(f"Spark's driver did not start: {_first_error(log)}") from None
    started.callback(_end, gateway)
    return gateway


def _first_error(log: IO[str]) -> str:
    log.seek(0)
    lines = [line.strip() for line in log if line.strip()] or ["it gave no reason"]
    return next((line for line in lines if re.search("Error|Exception|Invalid|No such", line)), lines[-1])[:400]


def _end(gateway: Any) -> None:
    SparkContext._active_spark_context = SparkContext._gateway = SparkContext._jvm = None
    gateway.shutdown()
    gateway.proc.stdin.close()  # Java ends when this does
    gateway.proc.wait()


DRIVER = _Driver()
