"""SQLite files. Users' SQL runs in SQLite, and its rows are read into DuckDB."""

import re
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from pathlib import Path
from typing import Any

from tieout.core.errors import Cancelled, DataError, QueryError, TieoutError
from tieout.core.privacy import driver_message
from tieout.core.types import Column, Kind, Type
from tieout.engines.address import connect_seconds, timed_out
from tieout.engines.base import Database, Relation
from tieout.engines.duckdb.connection import DuckDB
from tieout.engines.rows import PEEK, guessed, load_rows
from tieout.engines.time_literals import TimeLiteral, clock_with_fold, parse_time, with_times
from tieout.sql.basic_dialect import BasicDialect
from tieout.suite.sources import ConnectionSpec

# SQLite takes any words for a type. The first pattern that they hold decides.
_KINDS = {
    "bool": Kind.BOOLEAN,
    "timestamptz|with time zone": Kind.INSTANT,
    "timestamp|datetime": Kind.TIMESTAMP,
    "date": Kind.DATE,
    "time": Kind.TIME,
    "json": Kind.JSON,
    "uuid": Kind.UUID,
    r"int(eger|\d|\b)": Kind.INTEGER,
    "char|clob|text|string": Kind.TEXT,
    "blob|binary": Kind.BINARY,
    "real|floa|doub": Kind.FLOAT,
    "dec|num|money": Kind.DECIMAL,
}


class SQLiteSyntax(BasicDialect):
    tokenizer = "sqlite"

    def quote(self, name: str) -> str:
        # A name in double quotes that matches no column would be taken for text.
        return "`" + name.replace("`", "``") + "`"

    def binary_collate(self, text: str) -> str:
        return f"({text} COLLATE BINARY)"

    def clock_text(self, moment: datetime) -> str:
        return clock_with_fold(moment)


def _declared(words: str) -> Type:
    native = words.lower()
    kind = next((kind for pattern, kind in _KINDS.items() if re.search(pattern, native)), None)
    if kind is Kind.DECIMAL and (scale := re.search(r", *(\d+) *\)", native)):
        return Type(kind, native, scale=int(scale[1]))
    return Type(kind, native, 64 if kind is Kind.FLOAT else None) if kind else Type(Kind.TEXT)


def _as_time(literal: TimeLiteral) -> str:
    """SQLite compares times as text, in which `T` is after a space and an offset counts for nothing."""
    value = literal.sql
    if literal.column:  # and every number is before every text
        value = f"CASE WHEN typeof({literal.column}) IN ('integer', 'real') THEN tieout_refuse() ELSE {value} END"
    return f"({value} COLLATE tieout_time)"


def _refuse() -> None:
    raise ValueError  # sqlite3 passes on no message


def _in_time_order(zone: tzinfo) -> Callable[[str, str], int]:
    @lru_cache(4096)
    def instant(text: str) -> datetime | None:
        if not (moment := parse_time(text)) or moment.year in (1, 9999):  # these would overflow
            return None
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)

    def compare(left: str, right: str) -> int:
        # Times in different months are in their texts' order, unless the months meet within a day or two.
        is_near = left[:7] == right[:7] or not ("02" < left[8:10] < "27" or "02" < right[8:10] < "27")
        if is_near and (first := instant(left)) and (second := instant(right)):
            return (first > second) - (first < second)
        return (left > right) - (left < right)

    return compare


class SQLite(Database):
    syntax = SQLiteSyntax()

    def __init__(self, file: Path, spec: ConnectionSpec, zone: tzinfo, log: list[str]) -> None:
        self._spec, self.log = spec, log
        self._cancelled = False
        try:
            self._connection = sqlite3.connect(
                f"{file.resolve().as_uri()}?mode=ro",
                uri=True,
                timeout=connect_seconds(spec),
                isolation_level=None,
                check_same_thread=False,
            )
            self._connection.create_collation("tieout_time", _in_time_order(zone))
            self._connection.create_function("tieout_refuse", 0, _refuse)
            # `interrupt` is lost if it comes just before a statement starts.
            self._connection.set_progress_handler(lambda: self._cancelled, 1_000_000)
            self._connection.execute("BEGIN")
            self._connection.execute("SELECT count(*) FROM sqlite_master").fetchall()  # takes the snapshot
        except sqlite3.Error as error:
            raise DataError(f"cannot read {file.name}: {error}") from None

    @contextmanager
    def _running(self) -> Iterator[None]:
        if self._cancelled:
            raise Cancelled
        timer = threading.Timer(self._spec.timeout.total_seconds(), self._connection.interrupt)
        timer.start()
        try:
            yield
        except sqlite3.Error as error:
            raise self._explained(error) from None
        finally:
            timer.cancel()

    def _explained(self, error: sqlite3.Error) -> TieoutError:
        text, name = str(error), getattr(error, "sqlite_errorname", "SQLITE_ERROR")
        if name == "SQLITE_INTERRUPT":
            return Cancelled() if self._cancelled else timed_out(self._spec)
        if text.startswith("user-defined function"):
            return QueryError("a column that holds numbers is compared with a time; use datetime(column, 'unixepoch')")
        if name != "SQLITE_ERROR":
            return DataError(driver_message(text))
        return QueryError(text if re.match("no such|near|ambiguous|wrong number", text) else driver_message(text))

    def _execute(self, statement: str, *values: str) -> list[tuple[Any, ...]]:
        with self._running():
            return self._connection.execute(statement, values).fetchall()

    def describe(self, select: str) -> list[Column]:
        # Only a view tells the declared types of a query. A temporary one is not in the file.
        self._execute(f"CREATE TEMP VIEW tieout_described AS {select}")
        try:
            declared = self._execute("SELECT name, type FROM pragma_table_info('tieout_described')")
        finally:
            self._connection.execute("DROP VIEW temp.tieout_described")
        columns = [Column(name, _declared(words)) for name, words in declared]
        if all(column.type.native for column in columns):
            return columns
        return guessed(columns, self._execute(f"SELECT * FROM ({select}) LIMIT {PEEK}"))

    def copy(self, select: str, columns: Sequence[Column], into: DuckDB) -> Relation:
        self.log.append(select)
        select = with_times(select, self.syntax.tokenizer, _as_time)
        with self._running():
            return load_rows(self._connection.execute(select).fetchmany, columns, into)

    def schemas(self) -> list[str]:
        return ["main"]

    def tables(self, schema: str | None = None) -> list[str]:
        listed = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        return sorted(name for (name,) in self._execute(listed))

    def primary_key(self, table: Sequence[str]) -> list[str]:
        return [
            name for (name,) in self._execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", table[-1])
        ]

    def cancel(self) -> None:
        self._cancelled = True
        self._connection.interrupt()

    def close(self) -> None:
        self._connection.close()
