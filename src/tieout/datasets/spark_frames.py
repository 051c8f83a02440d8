"""A Spark DataFrame stays on its cluster: it is read as a view, in a clone of its session."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from pyspark.sql import DataFrame

from tieout.core.errors import DataError, SuiteError, TieoutError
from tieout.datasets.dataset import Dataset
from tieout.engines.spark.connection import Spark
from tieout.engines.spark.errors import FAILURES, quietly, reason
from tieout.engines.spark.link import Link
from tieout.suite.sources import DatasetSpec

if TYPE_CHECKING:
    from tieout.datasets.session import Session


class _WithViews(Spark):
    views: dict[str, str | TieoutError]  # for each dataset, its view or why it has none


def open_spark_frame(name: str, spec: DatasetSpec, session: Session) -> Dataset:
    frames = {other: data for other, data in session.suite.frames.items() if isinstance(data, DataFrame)}
    try:
        with quietly():
            key = _session_id(frames[name])
            siblings = {other: frame for other, frame in frames.items() if _session_id(frame) == key}
            engine = session.shared(key, lambda: _engine(siblings, session))
    except FAILURES as error:
        raise DataError(f"cannot use the Spark session of `{name}`: {reason(error)}") from None
    assert isinstance(engine, _WithViews)
    view = engine.views[name]
    if isinstance(view, TieoutError):
        raise view
    return Dataset(name, spec, session, engine, session.suite.timezone, table=[view])


def _is_classic(session: Any) -> bool:
    return "_jsparkSession" in vars(session)


def _session_id(frame: DataFrame) -> str:
    session: Any = frame.sparkSession
    return str(session._jsparkSession.sessionUUID() if _is_classic(session) else session.session_id)


def _engine(frames: dict[str, DataFrame], session: Session) -> Spark:
    """The views are in the user's session only until it is cloned. No setting of that session changes."""
    users = next(iter(frames.values())).sparkSession
    with ExitStack() as made:
        views = {name: _view(name, frame, made) for name, frame in frames.items()}
        engine = _WithViews(_cloned(users), session.log)
        engine.link.session.catalog.tableExists("tieout")  # a clone copies the views only when it first looks for one
    engine.views = views
    engine.pin(session.suite.zone)
    return engine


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


def _cloned(session: Any) -> Link:
    if _is_classic(session):
        from tieout.engines.spark.classic import Classic

        return Classic.cloned(session)
    from tieout.engines.spark.remote import Remote

    return Remote.cloned(session)
