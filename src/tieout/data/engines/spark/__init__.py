"""Spark, through a driver beside this process (`spark://`) or through Spark Connect (`sc://`)."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import tzinfo
from itertools import pairwise
from typing import Any

from tieout.core.errors import Cancelled, QueryError
from tieout.core.types import Column, Kind, Type
from tieout.data.address import timed_out
from tieout.data.database import Engine, Relation
from tieout.data.engines.duckdb import DuckDB
from tieout.data.engines.spark.errors import FAILURES, explained, quietly
from tieout.data.engines.spark.link import Link
from tieout.data.engines.spark.types import type_of
from tieout.data.landing import land
from tieout.sql.spark import SPARK
from tieout.suite.sources import ConnectionSpec

_SETTINGS = {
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
    "spark.sql.execution.arrow.useLargeVarTypes": "false",
    "spark.sql.execution.arrow.compression.codec": "none",
}
CELLS_IN_BATCH = 200_000


class Spark(Engine):
    """Spark has no transactions, so unlike other engines this one reads a table as it is at each query."""

    syntax = dialect = SPARK

    def __init__(self, link: Link, log: list[str], spec: ConnectionSpec | None = None) -> None:
        self.link, self.log, self._spec = link, log, spec
        self._cancelled = False
        self._described: dict[str, list[Column]] = {}

    def pin(self, zone: tzinfo) -> None:
        """Set all that tieout's SQL relies on."""
        for name, value in (_SETTINGS | {"spark.sql.session.timeZone": str(zone)}).items():
            self.link.session.conf.set(name, value)

    @contextmanager
    def _running(self) -> Iterator[None]:
        if self._cancelled:
            raise Cancelled
        ended, overdue = threading.Event(), threading.Event()
        if self._spec:
            seconds = self._spec.timeout.total_seconds()
            threading.Thread(target=self._watch, args=(seconds, ended, overdue), daemon=True).start()
        try:
            with quietly(), self.link.interruptible():
                yield
        except FAILURES as error:
            if self._cancelled:
                raise Cancelled from None
            raise timed_out(self._spec) if self._spec and overdue.is_set() else explained(error) from None
        finally:
            ended.set()

    def _watch(self, seconds: float, ended: threading.Event, overdue: threading.Event) -> None:
        # A query is many jobs, and between two of them there is nothing to cancel.
        while not ended.wait(0.5 if overdue.is_set() else seconds):
            overdue.set()
            with suppress(*FAILURES):
                self.link.interrupt()

    def _frame(self, select: str) -> Any:
        _refuse_scripts(select)
        return self.link.session.sql(select)

    def rows(self, select: str) -> list[tuple[Any, ...]]:
        self.log.append(select)
        with self._running():
            return [tuple(row) for row in self._frame(select).collect()]

    def describe(self, select: str) -> list[Column]:
        if select not in self._described:  # Spark takes long over it, and many rules share a `where`
            with self._running():
                self._described[select] = [Column(field.name, type_of(field)) for field in self._frame(select).schema]
        return self._described[select]

    def copy(self, select: str, columns: Sequence[Column], into: DuckDB) -> Relation:
        self.log.append(select)
        names = [f"c{n}" for n in range(len(columns))]
        values = ", ".join(f"{_sent(name, c.type)} AS {name}" for name, c in zip(names, columns, strict=True))
        with self._running():
            rows = max(CELLS_IN_BATCH // len(columns), 1)
            self.link.session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", str(rows))
            frame = self._frame(f"SELECT {values} FROM ({select}) t ({', '.join(names)})")
            with closing(self.link.batches(frame)) as batches:
                return land((batch.columns for batch in batches), columns, into)

    def _names(self, statement: str, field: str) -> list[str]:
        with self._running():
            return sorted(row[field] for row in self.link.session.sql(statement).collect())

    def schemas(self) -> list[str]:
        return self._names("SHOW NAMESPACES", "namespace")

    def tables(self, schema: str | None = None) -> list[str]:
        return self._names(f"SHOW TABLES IN {SPARK.quote(schema)}" if schema else "SHOW TABLES", "tableName")

    def cancel(self) -> None:
        self._cancelled = True
        self.link.interrupt()

    def close(self) -> None:
        self.link.close()


def _sent(value: str, type: Type) -> str:
    if type.is_text:  # Spark's strings may hold any bytes; as bytes, they are checked on landing
        return SPARK.cast(SPARK.cast(value, SPARK.text_type), "BINARY")
    if type.kind is Kind.INSTANT:
        return SPARK.utc(value)
    return SPARK.printed(value, type) if type.kind in (Kind.INTERVAL, Kind.TIME) else value


def _refuse_scripts(select: str) -> None:
    """`SELECT TRANSFORM(...) USING 'command'` runs that command on the executors."""
    if re.search(r"(?i)using", select):
        from sqlglot import tokenize

        kinds = [token.token_type.name for token in tokenize(select, read=SPARK.tokenizer)]
        if any(kind == "USING" and after.endswith("STRING") for kind, after in pairwise(kinds)):
            raise QueryError("tieout only reads, and `USING '...'` runs a program")
