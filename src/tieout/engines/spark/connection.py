"""Spark, through a driver beside this process (`spark://`) or through Spark Connect (`sc://`)."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import tzinfo
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

from tieout.core.errors import Cancelled, DataChanged, DataError, QueryError, TieoutError
from tieout.core.types import Column, Kind, Type
from tieout.engines.address import timed_out
from tieout.engines.base import Engine, Relation
from tieout.engines.duckdb.connection import DuckDB
from tieout.engines.spark.dialect import SPARK
from tieout.engines.spark.errors import FAILURES, explained, quietly
from tieout.engines.spark.link import Link
from tieout.engines.spark.types import type_of
from tieout.engines.worker import Worker
from tieout.local.load import land
from tieout.suite.sources import ConnectionSpec

T = TypeVar("T")

SETTINGS = {
    # Without ANSI mode a sum wraps around, and a cast that fails gives NULL.
    "spark.sql.ansi.enabled": "true",
    "spark.sql.legacy.decimal.retainFractionDigitsOnTruncate": "true",  # or wide decimals are rounded to be compared
    "spark.sql.ansi.doubleQuotedIdentifiers": "false",
    "spark.sql.ansi.enforceReservedKeywords": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.parser.quotedRegexColumnNames": "false",
    "spark.sql.variable.substitute": "false",
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.orderByOrdinal": "true",
    "spark.sql.subexpressionElimination.skipForShortcutExpr": "true",  # or AND would not guard its right side
    # Rows that were skipped would pass every rule.
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    # No answer may come from statistics, which leave out NaN and which some writers get wrong.
    "spark.sql.parquet.filterPushdown": "false",
    "spark.sql.parquet.aggregatePushdown": "false",
    "spark.sql.orc.filterPushdown": "false",
    "spark.sql.orc.aggregatePushdown": "false",
    "spark.sql.inMemoryColumnarStorage.partitionPruning": "false",
    "spark.sql.optimizer.metadataOnly": "false",
    "spark.sql.iceberg.aggregate-push-down.enabled": "false",
    "spark.databricks.delta.optimizeMetadataQuery.enabled": "false",
    "spark.databricks.delta.stats.skipping": "false",
    "parquet.page.verify-checksum.enabled": "true",
    # Or a folder's columns are those of one of its files.
    "spark.sql.parquet.mergeSchema": "true",
    "spark.sql.orc.mergeSchema": "true",
    "spark.sql.execution.arrow.useLargeVarTypes": "false",
    "spark.sql.execution.arrow.compression.codec": "none",
}
CELLS_IN_BATCH = 200_000
_PATH = re.compile(r"(?i)\b(?:parquet|orc)`?\s*\.\s*`([^`]*/[^`]*)`")
_TABLE_LOGS = {"a Delta": "_delta_log", "an Iceberg": "metadata/*.metadata.json"}


class Spark(Engine):
    """Spark has no transactions. Instead, `verify` sees that a check's queries all had the same files."""

    syntax = dialect = SPARK

    def __init__(self, link: Link, log: list[str], spec: ConnectionSpec | None = None) -> None:
        self.link, self.log, self._spec = link, log, spec
        self._worker = Worker(link.interrupt)
        self._described: dict[str, list[Column]] = {}
        self._plain_paths: set[str] = set()
        self._queries = 0
        self._inputs: dict[str, set[str]] = {}  # the files of each query that was the first to read some

    def pin(self, zone: tzinfo) -> None:
        """Set all that tieout's SQL relies on."""
        for name, value in (SETTINGS | {"spark.sql.session.timeZone": str(zone)}).items():
            self.link.session.conf.set(name, value)

    def call(self, task: Callable[[], T]) -> T:
        """Run `task` on the worker's thread, where a server that has gone silent cannot hold up a cancel."""

        def interruptible() -> T:
            with quietly(), self.link.interruptible():
                return task()

        return self._worker.call(interruptible)

    def within(self, seconds: float, otherwise: TieoutError) -> AbstractContextManager[None]:
        return self._worker.within(seconds, otherwise)

    @contextmanager
    def _running(self) -> Iterator[None]:
        spec = self._spec
        with self.within(spec.timeout.total_seconds(), timed_out(spec)) if spec else nullcontext():
            try:
                yield
            except FAILURES as error:
                raise self._worker.call(partial(explained, error)) from None  # Java is asked for its words

    def _ask(self, task: Callable[[], T]) -> T:
        with self._running():
            return self.call(task)

    def _frame(self, select: str) -> Any:
        _refuse_scripts(select)
        return self.link.session.sql(select)

    def _frame_to_read(self, select: str) -> Any:
        frame = self._frame(select)
        if self._spec:  # a DataFrame keeps the files that it was made from
            self._queries += 1
            files = set(frame.inputFiles())
            if files.difference(*self._inputs.values()) or not self._inputs:
                self._inputs.setdefault(select, files)
        return frame

    def verify(self) -> None:
        def has_changed() -> bool:
            return any(set(self._frame(select).inputFiles()) != files for select, files in self._inputs.items())

        if self._queries > 1 and self._ask(has_changed):
            raise DataChanged("a table was written to between two queries; name a version of it, with VERSION AS OF")

    def rows(self, select: str) -> list[tuple[Any, ...]]:
        self.log.append(select)
        return self._ask(lambda: [tuple(row) for row in self._frame_to_read(select).collect()])

    def describe(self, select: str) -> list[Column]:
        if select not in self._described:  # Spark takes long over it, and many rules share a `where`
            for path in set(_PATH.findall(select)) - self._plain_paths:
                self._refuse_table_files(path)
            fields = self._ask(lambda: self._frame(select).schema)
            self._described[select] = [Column(field.name, type_of(field)) for field in fields]
        return self._described[select]

    def _refuse_table_files(self, path: str) -> None:
        """Read as plain Parquet, the folder of a Delta or Iceberg table also gives its deleted and replaced rows."""
        folder = re.sub(r"/[^/]*[*?\[{=].*", "", path).rstrip("/")
        for table, log in _TABLE_LOGS.items():
            root = folder.removesuffix("/data") if table == "an Iceberg" else folder
            if self._exists(f"{root}/{log}"):
                raise DataError(f"{root} is {table} table, whose files also hold deleted rows; name it as a table")
        self._plain_paths.add(path)

    def _exists(self, path: str) -> bool:
        with suppress(QueryError, DataError):  # a login may be kept out of it
            return bool(self._ask(lambda: self._frame(f"SELECT * FROM text.{SPARK.quote(path)}").schema))
        return False

    def copy(self, select: str, columns: Sequence[Column], into: DuckDB) -> Relation:
        self.log.append(select)
        names = [f"c{n}" for n in range(len(columns))]
        values = ", ".join(f"{_sent(name, c.type)} AS {name}" for name, c in zip(names, columns, strict=True))

        def start() -> Any:
            rows = max(CELLS_IN_BATCH // len(columns), 1)
            self.link.session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", str(rows))
            return self.link.batches(self._frame_to_read(f"SELECT {values} FROM ({select}) t ({', '.join(names)})"))

        with self._running():
            batches = self.call(start)
            try:
                return land(
                    iter(lambda: self.call(lambda: next((b.columns for b in batches), None)), None), columns, into
                )
            finally:
                self._worker.submit(batches.close)

    def _names(self, statement: str, field: str) -> list[str]:
        return self._ask(lambda: sorted(row[field] for row in self.link.session.sql(statement).collect()))

    def schemas(self) -> list[str]:
        return self._names("SHOW NAMESPACES", "namespace")

    def tables(self, schema: str | None = None) -> list[str]:
        return self._names(f"SHOW TABLES IN {SPARK.quote(schema)}" if schema else "SHOW TABLES", "tableName")

    def cancel(self) -> None:
        self._worker.abandon(Cancelled())

    def close(self) -> None:
        self._worker.finish(self.link.close)


def _sent(value: str, type: Type) -> str:
    if type.is_text:  # Spark's strings may hold any bytes; as bytes, they are checked on landing
        return SPARK.cast(SPARK.cast(value, SPARK.text_type), "BINARY")
    if type.kind is Kind.INSTANT:
        return SPARK.utc(value)
    return SPARK.to_text(value, type) if type.kind in (Kind.INTERVAL, Kind.TIME) else value


def _refuse_scripts(select: str) -> None:
    """`SELECT TRANSFORM(...) USING 'command'` runs that command on the executors."""
    if re.search(r"(?i)using", select):
        from sqlglot import tokenize

        kinds = [token.token_type.name for token in tokenize(select, read=SPARK.tokenizer)]
        if any(kind == "USING" and after.endswith("STRING") for kind, after in pairwise(kinds)):
            raise QueryError("tieout only reads, and `USING '...'` runs a program")
