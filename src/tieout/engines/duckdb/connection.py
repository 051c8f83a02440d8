"""DuckDB, embedded: the run's workspace, and the engine of `duckdb:///` connections."""

from __future__ import annotations

import itertools
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from tieout.core.errors import Cancelled, DataError, QueryError
from tieout.core.privacy import driver_message
from tieout.core.types import Column, Kind, Type
from tieout.core.units import say_duration
from tieout.engines.base import Engine, Relation, select_list
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.engines.duckdb.instance import Instance

if TYPE_CHECKING:
    import pyarrow as pa

_INTEGER_DIGITS = {"tinyint": 3, "smallint": 5, "integer": 10, "bigint": 20, "hugeint": 39}
_KINDS = {
    "varchar": Kind.TEXT,
    "boolean": Kind.BOOLEAN,
    "date": Kind.DATE,
    "timestamp with time zone": Kind.INSTANT,
    "interval": Kind.INTERVAL,
    "blob": Kind.BINARY,
    "uuid": Kind.UUID,
    "json": Kind.JSON,
    **dict.fromkeys(("time", "time_ns"), Kind.TIME),
    **dict.fromkeys(("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"), Kind.TIMESTAMP),
}
_numbers = itertools.count(1)


class UnreadableText(DataError):
    """DuckDB's CSV reader gave up on a file."""


class _OutOfMemory(DataError):
    def __init__(self) -> None:
        super().__init__("DuckDB ran out of its memory; allow it more with TIEOUT_MEMORY, such as 8GB")


def type_named(name: str) -> Type:
    native = name.lower()
    if native.endswith("]"):
        return Type(Kind.ARRAY, native)
    if digits := _INTEGER_DIGITS.get(native.removeprefix("u")):
        return Type(Kind.INTEGER, native, digits, 0)
    if decimal := re.fullmatch(r"decimal\((\d+), ?(\d+)\)", native):
        return Type(Kind.DECIMAL, native, int(decimal[1]), int(decimal[2]))
    if native in ("float", "double"):
        return Type(Kind.FLOAT, native, 32 if native == "float" else 64)
    if native == "timestamptz_ns":  # few functions take it
        return Type(Kind.INSTANT, native, as_text=True)
    if native.startswith("enum"):
        return Type(Kind.TEXT, "enum")
    return Type(Kind.JSON if native.startswith(("struct", "map")) else _KINDS.get(native, Kind.OTHER), native)


def opaque(column: str) -> str:
    """A column of a Parquet file or Arrow table, in a form that DuckDB can only judge by reading its values.

    For a bare column it trusts the footer's minimum, maximum and NULL count, the page index and the bloom filter,
    to skip rows and to answer conditions, and it leaves filters to Arrow, which orders NaN differently. It does not
    look into a lambda, and this one copies nothing. Switching optimizers off would not stop it from skipping rows.
    """
    return f"invoke(lambda v: v, {column})"


class DuckDB(Engine):
    syntax = dialect = DUCKDB

    def __init__(self, instance: Instance, zone: tzinfo, log: list[str], timeout: timedelta | None = None) -> None:
        self.instance, self.zone, self.log, self.timeout = instance, zone, log, timeout
        self.connection, self.folder, self.repair_hooks = instance.cursor(), instance.folder, instance.repair_hooks
        self._owns_instance = False
        self.created: list[str] = []  # tables to drop on closing
        self._cancelled = False
        self._siblings: list[DuckDB] = []
        self.execute(f"SET TimeZone = {DUCKDB.text(str(zone))}; SET enable_progress_bar = false")

    @classmethod
    def attached(cls, file: Path, folder: Path, zone: tzinfo, log: list[str], timeout: timedelta) -> DuckDB:
        engine = cls(Instance(folder), zone, log, timeout)
        engine._owns_instance = True
        name = DUCKDB.quote("db" if file.stem in ("memory", "main", "temp", "system") else file.stem)
        try:
            engine.execute(f"ATTACH {DUCKDB.text(str(file))} AS {name} (TYPE duckdb, READ_ONLY); USE {name}")
        except QueryError as error:
            raise DataError(error.message) from None
        return engine

    def sibling(self) -> DuckDB:
        """Another connection to the same database, for another thread. It is cancelled and closed with this one."""
        sibling = DuckDB(self.instance, self.zone, self.log, self.timeout)
        self._siblings.append(sibling)
        return sibling

    def stop_if_cancelled(self) -> None:
        """For long work in Python to call now and then."""
        if self._cancelled:
            raise Cancelled

    @contextmanager
    def _running(self) -> Iterator[None]:
        self.stop_if_cancelled()
        timer = threading.Timer(self.timeout.total_seconds() if self.timeout else 0, self.connection.interrupt)
        if self.timeout:
            timer.start()
        try:
            yield
        except duckdb.InterruptException:
            self.stop_if_cancelled()
            limit = say_duration(self.timeout.total_seconds() if self.timeout else 0)
            raise DataError(f"a query took longer than the connection's `timeout` of {limit}") from None
        except duckdb.Error as error:
            self.stop_if_cancelled()
            raise self._explained(error) from None
        finally:
            timer.cancel()

    def _explained(self, error: duckdb.Error) -> DataError | QueryError:
        text = str(error)
        if re.search("No space left|quota exceeded|File too large|max_temp_directory_size", text):
            return self.folder_error()
        if isinstance(error, duckdb.IOException) and f"{self.folder / 'spill-'}" in text:
            return self.folder_error(text.rpartition(": ")[2])
        if isinstance(error, duckdb.OutOfMemoryException):
            return _OutOfMemory()
        is_unread = isinstance(error, duckdb.InvalidInputException | duckdb.NotImplementedException)
        if is_unread and "CSV" in text.partition("\n")[0]:
            return UnreadableText(driver_message(text))
        if text.endswith("Out of buffer"):  # all that DuckDB says
            return QueryError("a Parquet page ends before its values do")
        if isinstance(error, duckdb.IOException | duckdb.FatalException):
            return DataError(driver_message(text))
        if isinstance(error, duckdb.BinderException | duckdb.CatalogException):  # raised before any row is read
            hint = re.search(r'Candidate bindings:[: ]*"([^"\n]+)"|Did you mean "([^"\n]+)"', text)
            offer = f"; did you mean `{hint[1] or hint[2]}`?" if hint else ""
            return QueryError(text.partition("\n")[0].partition("Error: ")[2].rstrip("!") + offer)
        return QueryError(driver_message(text))

    def folder_error(self, reason: str | None = None) -> DataError:
        """For a failed write to the temporary folder; by default, because it is full."""
        if reason:
            return DataError(f"cannot write to the temporary folder {self.folder.parent}: {reason}; set TMPDIR")
        return DataError(f"the temporary folder {self.folder.parent} is full; point TMPDIR at a larger one")

    def execute(self, statement: str) -> list[tuple[Any, ...]]:
        """Run tieout's own housekeeping, which is not logged."""
        try:
            return self._retry_on_oom(statement)
        except UnreadableText:
            repair_hooks = [mend for view, mend in list(self.repair_hooks.items()) if view in statement]
            if not repair_hooks:
                raise
        for mend in repair_hooks:
            mend(self)
        return self._retry_on_oom(statement)

    def _retry_on_oom(self, statement: str) -> list[tuple[Any, ...]]:
        while True:
            try:
                return self._execute(statement)
            except _OutOfMemory:
                if not self.instance.allow_more():
                    raise

    def _execute(self, statement: str) -> list[tuple[Any, ...]]:
        with self._running():
            return self.connection.execute(statement).fetchall()

    def rows(self, select: str) -> list[tuple[Any, ...]]:
        self.log.append(select)
        self.instance.allow_work()
        return self.execute(select)

    def describe(self, select: str) -> list[Column]:
        return [Column(row[0], type_named(row[1])) for row in self.execute(f"DESCRIBE {select}")]

    def store(self, select: str, *, repeatable: bool = True) -> str:
        """Keep a SELECT's rows in a table that can spill, and return its name."""
        table = f"memory.main.t{next(_numbers)}"
        (self.execute if repeatable else self._execute)(f"CREATE TABLE {table} AS {select}")
        self.created.append(table)
        return table

    def register(self, data: object) -> str:
        """Let this connection read Arrow data where it is, and return its name."""
        name = f"arrow{next(_numbers)}"
        with self._running():
            self.connection.register(name, data)
        return name

    def load(
        self,
        schema: pa.Schema,
        batches: Iterable[pa.RecordBatch],
        columns: Sequence[Column],
        values: Sequence[str] | None = None,
    ) -> Relation:
        """Stream batches into a table. `values` is SQL for each column; by default, the schema's fields."""
        import pyarrow as pa

        failures: list[Exception] = []

        def watched() -> Iterator[pa.RecordBatch]:
            # An error would reach us through DuckDB as mere text, so it is kept and the stream is ended.
            try:
                for batch in batches:
                    self.stop_if_cancelled()
                    yield batch
            except Exception as error:
                failures.append(error)

        stream = self.register(pa.RecordBatchReader.from_batches(schema, watched()).__arrow_c_stream__())
        named = zip((column.name for column in columns), values or map(DUCKDB.quote, schema.names), strict=True)
        self.instance.allow_keeping(len(columns))
        try:
            # A second try would miss the rows that the first had taken.
            table = self.store(f"SELECT {select_list(DUCKDB, dict(named))} FROM {stream}", repeatable=False)
        finally:
            self.connection.unregister(stream)
            if failures:
                raise failures[0]
        return Relation(self, table, tuple(columns))

    def copy(self, select: str, columns: Sequence[Column], into: DuckDB) -> Relation:
        self.log.append(select)
        self.instance.allow_work()
        with self._running():
            # Without this, Arrow gets a 128-bit integer as a double and a UUID as text.
            self.connection.execute("SET arrow_lossless_conversion = true")
            reader = self.connection.sql(select).to_arrow_reader(122_880)
            try:
                return into.load(reader.schema, reader, columns)
            except OSError as error:  # how Arrow passes on what went wrong in mid-stream
                raise DataError(driver_message(str(error))) from None

    def schemas(self) -> list[str]:
        rows = self.execute("SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database()")
        return [name for (name,) in rows]

    def other_schemas(self) -> list[str]:
        rows = self.execute(
            "SELECT DISTINCT table_schema FROM information_schema.tables WHERE table_catalog = current_database()"
            " AND table_schema <> 'main' ORDER BY 1"
        )
        return [name for (name,) in rows]

    def tables(self, schema: str | None = None) -> list[str]:
        rows = self.execute(
            "SELECT table_name FROM information_schema.tables WHERE table_catalog = current_database()"
            f" AND table_schema = {DUCKDB.text(schema or 'main')} ORDER BY 1"
        )
        return [name for (name,) in rows]

    def primary_key(self, table: Sequence[str]) -> list[str]:
        schema, name = map(DUCKDB.text, ["main", *table][-2:])
        rows = self.execute(
            "SELECT constraint_column_names FROM duckdb_constraints() WHERE constraint_type = 'PRIMARY KEY'"
            f" AND lower(schema_name) = lower({schema}) AND lower(table_name) = lower({name})"
        )
        return list(rows[0][0]) if rows else []

    def cancel(self) -> None:
        self._cancelled = True
        self.connection.interrupt()
        for sibling in self._siblings:
            sibling.cancel()

    def close(self) -> None:
        for sibling in self._siblings:
            sibling.close()
        for table in [] if self._cancelled else self.created:
            self.execute(f"DROP TABLE IF EXISTS {table}")
        self.connection.close()
        if self._owns_instance:
            self.instance.connection.close()
