"""A Spark DataFrame stays on its cluster: it is read as a view, in a clone of its session."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import tzinfo
from typing import Any
from uuid import uuid4

from pyspark.sql import DataFrame

from tieout.core.errors import DataError, Place, SuiteError, TieoutError
from tieout.engines.log import StatementLog
from tieout.engines.spark.client import Client
from tieout.engines.spark.connection import Spark
from tieout.engines.spark.errors import FAILURES, quietly, reason


class SparkFrames(Spark):
    """All of a suite's DataFrames that share a session with the one named. Each is a table by its dataset's name."""

    lists_files_anew = False  # a DataFrame keeps the files that it was made from

    def __init__(self, name: str, frames: Mapping[str, object], zone: tzinfo, log: StatementLog) -> None:
        super().__init__(log)
        self._name, self._zone = name, zone
        with self._using_session():
            self.key = _session_id(frames[name])
            self._frames = {n: f for n, f in frames.items() if isinstance(f, DataFrame) and _session_id(f) == self.key}

    @contextmanager
    def _using_session(self) -> Iterator[None]:
        try:
            with quietly():
                yield
        except FAILURES as error:
            raise DataError(f"cannot use the Spark session of `{self._name}`: {reason(error)}") from None

    def open(self) -> None:
        self._worker.call(self._clone)

    def _clone(self) -> None:
        """The views are in the user's session only until it is cloned. No setting of that session changes."""
        with self._using_session(), ExitStack() as made:
            self._views = {name: _view(name, frame, made) for name, frame in self._frames.items()}
            self._client = _cloned(self._frames[self._name].sparkSession)
            self._client.session.catalog.tableExists("tieout")  # a clone copies the views when it first looks for one
            self._configure(self._zone)

    def find_table(self, name: str, at: Place | None = None) -> list[str]:
        if isinstance(view := self._views[name], TieoutError):
            raise view
        return [view]


def _is_classic(session: Any) -> bool:
    return "_jsparkSession" in vars(session)


def _session_id(frame: Any) -> str:
    session: Any = frame.sparkSession
    return str(session._jsparkSession.sessionUUID() if _is_classic(session) else session.session_id)


def _view(name: str, frame: DataFrame, made: ExitStack) -> str | TieoutError:
    view = f"tieout_{uuid4().hex}"
    try:
        if frame.isStreaming:
            return SuiteError(f"`{name}` is a stream; check each of its batches, in foreachBatch")
        # Dropping a view drops the cache of its plan, so that must not be the frame's own.
        frame.where("true").createTempView(view)
    except FAILURES as error:
        return DataError(f"cannot read `{name}`: {reason(error)}")
    made.callback(frame.sparkSession.catalog.dropTempView, view)
    return view


def _cloned(session: Any) -> Client:
    if _is_classic(session):
        from tieout.engines.spark.classic import Classic

        return Classic.cloned(session)
    from tieout.engines.spark.remote import Remote

    return Remote.cloned(session)
