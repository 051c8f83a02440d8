"""A database that tieout has no special code for."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import tzinfo
from typing import Any, TypeVar

import sqlalchemy as sa

from tieout.core.errors import Cancelled, DataChanged, DataError, Place, QueryError, SuiteError
from tieout.core.privacy import driver_message
from tieout.core.types import TEXT, Column, Kind, Type
from tieout.engines.address import connect_seconds, timed_out
from tieout.engines.base import Database, Relation
from tieout.engines.duckdb.connection import DuckDB
from tieout.engines.rows import PEEK, guessed, kind_of, load_rows
from tieout.engines.sqlalchemy.dialect import AlchemySyntax
from tieout.engines.time_literals import TimeLiteral, clock_with_fold, has_times, tables_in, with_times
from tieout.engines.worker import Worker
from tieout.suite.sources import ConnectionSpec

T = TypeVar("T")

# For the dialects that do not know the standard's SET TIME ZONE.
_SET_ZONE = {
    "snowflake": "ALTER SESSION SET TIMEZONE =",
    "clickhouse": "SET session_timezone =",
    "clickhousedb": "SET session_timezone =",
    **dict.fromkeys(("exasol", "exa"), "ALTER SESSION SET TIME_ZONE ="),
    **dict.fromkeys(("mysql", "tidb", "starrocks", "doris", "singlestoredb"), "SET time_zone ="),
}


class Alchemy(Database):
    """Nothing is ever committed. Methods whose names end in `_now` run on the worker's thread."""

    syntax_type = AlchemySyntax
    replaced: re.Pattern[str] | None = None  # the errors for a table that was replaced since the snapshot

    def __init__(self, engine: sa.Engine, spec: ConnectionSpec, zone: tzinfo, log: list[str]) -> None:
        self._spec, self._zone, self.log = spec, zone, log
        self._dialect = engine.dialect
        self.syntax = self.syntax_type(engine.dialect)
        self._tables: dict[str, Sequence[str]] = {}  # by the SELECT of all their columns
        self._instants: dict[str, set[str]] = {}  # the names of each table's columns that hold instants
        self._has_read = self._has_zone = False
        self._cursor: Any = None
        self._driver: Any = None
        self._worker = Worker(self._interrupt)
        sa.event.listen(engine, "before_cursor_execute", lambda _, cursor, *rest: setattr(self, "_cursor", cursor))
        # Dialects misjudge which errors mean a lost connection, and SQLAlchemy would then open another.
        sa.event.listen(engine, "handle_error", lambda context: setattr(context, "is_disconnect", False))
        seconds = connect_seconds(spec)
        try:
            with self._worker.within(seconds, DataError(f"it did not answer in {seconds} s; see `connect_timeout`")):
                self._worker.call(lambda: self._connect_now(engine))
        except Exception as error:  # drivers raise what they please
            self.close()
            raise DataError(f"cannot connect to {engine.url.host or engine.name}: {_words(error)}") from None

    def _connect_now(self, engine: sa.Engine) -> None:
        self._connection = engine.connect().execution_options(no_parameters=True)
        self._driver = self._connection.connection.dbapi_connection
        self._begin_now()

    def _begin_now(self) -> None:
        """As near to one read-only snapshot, in the connection's zone, as the dialect offers."""
        set_zone = f"{_SET_ZONE.get(self._dialect.name, 'SET TIME ZONE')} {self.syntax.text(str(self._zone))}"
        self._has_zone = self._accepts_now(set_zone)  # tried first, as a refusal would undo the other settings
        with suppress(sa.exc.DBAPIError):  # some databases have no transactions
            self._connection.rollback()
        self._isolate_now()
        if set_readonly := getattr(self._dialect, "set_readonly", None):
            set_readonly(self._driver, True)
        self._accepts_now("SET TRANSACTION READ ONLY")
        if self._has_zone:
            self._connection.exec_driver_sql(set_zone)

    def _isolate_now(self) -> None:
        try:
            offered: Any = self._dialect.get_isolation_level_values(self._driver)
            if level := max(set(offered) & {"REPEATABLE READ", "SNAPSHOT"}, default=None):
                self._dialect.set_isolation_level(self._driver, level)
        except NotImplementedError:
            pass
        except ValueError:  # Firebird's dialect passes a name to a driver that takes a number
            if number := getattr(self._dialect.loaded_dbapi, "ISOLATION_LEVEL_SNAPSHOT", None):
                self._driver.set_isolation_level(number)

    def _accepts_now(self, statement: str) -> bool:
        try:
            self._connection.exec_driver_sql(statement)
        except Exception:  # not every dialect's errors are DB-API's
            self._connection.rollback()
            return False
        return True

    @contextmanager
    def _running(self, *, reads_rows: bool) -> Iterator[None]:
        with self._worker.within(self._spec.timeout.total_seconds(), timed_out(self._spec)):
            try:
                yield
            except (sa.exc.SQLAlchemyError, self._dialect.loaded_dbapi.Error, OSError) as error:
                words = _words(error)
                if self.replaced and self.replaced.search(words):
                    raise DataChanged("a table was replaced while it was read") from None
                if not self._worker.call(self._recover_now):
                    raise DataError(f"the connection or its transaction was lost: {driver_message(words)}") from None
                raise QueryError(driver_message(words) if reads_rows else words) from None

    def _recover_now(self) -> bool:
        """Whether the connection still works. A refusal ends the transaction in some databases."""
        with suppress(Exception):
            if not self._has_read:
                self._connection.rollback()
                self._begin_now()
            return bool(self._connection.scalar(sa.select(sa.literal_column("1"))))
        return False

    def _ask(self, task: Callable[[], T], *, reads_rows: bool = False) -> T:
        with self._running(reads_rows=reads_rows):
            return self._worker.call(task)

    def _in_zone(self, select: str) -> str:
        """A session with no zone takes a time for UTC, or the server's, beside an instant. There it gets its offset."""
        if self._has_zone or not has_times(select):
            return select
        instants = set().union(*map(self._instants_of, tables_in(select, self.syntax.tokenizer)))

        def spell(literal: TimeLiteral) -> str:
            if literal.moment.tzinfo:
                # `clock_with_fold` adds an offset, which an old kind of zoneless column may refuse.
                is_ours = 1 < literal.moment.year < 9999 and literal.text == clock_with_fold(
                    literal.moment.astimezone(self._zone)
                )
                return literal.sql[:-7] + "'" if is_ours and not literal.words & instants else literal.sql
            if not literal.words & instants:
                return literal.sql
            offset = literal.moment.replace(tzinfo=self._zone).isoformat(timespec="seconds")[19:]
            clock = literal.text.replace("T", " ")
            return literal.sql.replace(literal.text, clock + " 00:00:00"[len(clock) - 10 :] + offset)

        return with_times(select, self.syntax.tokenizer, spell)

    def _instants_of(self, name: str) -> set[str]:
        if name not in self._instants:
            self._instants[name] = set()
            with suppress(QueryError, SuiteError):  # it may be no table
                columns = self.table_columns(self.find_table(name)).known
                self._instants[name] = {c.name.casefold() for c in columns if c.type.kind is Kind.INSTANT}
        return self._instants[name]

    def describe(self, select: str) -> list[Column]:
        columns = self._ask(lambda: self._describe_now(select))
        if all(column.type.native for column in columns) or select in self._tables:
            return columns
        return guessed(columns, self._ask(lambda: self._peek_now(select), reads_rows=True))

    def _describe_now(self, select: str) -> list[Column]:
        with self._connection.exec_driver_sql(f"SELECT * FROM ({select}) d WHERE 1 = 0") as result:
            description = list(result.cursor.description)
        declared = {}
        if table := self._tables.get(select):
            reflected = sa.inspect(self._connection).get_columns(*self._reflected(table))
            declared = {self._stored(column["name"]): column["type"] for column in reflected}
        return [Column(name, _type(declared.get(name), code, size)) for name, code, _, size, *_ in description]

    def _peek_now(self, select: str) -> Sequence[Sequence[Any]]:
        first = sa.select(sa.text("*")).select_from(sa.text("tieout_rows")).limit(PEEK)
        sql = str(first.compile(dialect=self._dialect, compile_kwargs={"literal_binds": True}))
        return self._connection.exec_driver_sql(sql.replace("tieout_rows", f"({select}) d")).fetchall()

    def copy(self, select: str, columns: Sequence[Column], into: DuckDB) -> Relation:
        self.log.append(select)
        select = self._in_zone(select)
        self._has_read = True
        with self._running(reads_rows=True):
            return self._stream(select, columns, into)

    def _stream(self, select: str, columns: Sequence[Column], into: DuckDB) -> Relation:
        call = self._worker.call
        result = call(lambda: self._connection.exec_driver_sql(select, execution_options={"stream_results": True}))
        return load_rows(lambda count: call(lambda: result.fetchmany(count)), columns, into)

    # SQLAlchemy lowers the names that a database keeps in capitals. tieout quotes them, so it needs them as stored.

    def _stored(self, name: str) -> str:
        return str(self._dialect.denormalize_name(name)) if self._dialect.requires_name_normalize else name

    def _reflected(self, table: Sequence[str]) -> list[str]:
        """A table's name and then its schema, as SQLAlchemy's inspector takes them."""
        parts = [self._dialect.normalize_name(p) if self._dialect.requires_name_normalize else p for p in table]
        return [parts[-1], *([parts[0] if len(parts) == 2 else ".".join(parts[:-1])] if parts[:-1] else [])]

    def _listed(self, *methods: Callable[[sa.Inspector], list[str]]) -> list[str]:
        names = []
        for method in methods:
            with suppress(NotImplementedError):
                names += self._ask(lambda: method(sa.inspect(self._connection)))  # noqa: B023 - called at once
        return [self._stored(name) for name in names]

    def schemas(self) -> list[str]:
        return self._listed(sa.Inspector.get_schema_names)

    def tables(self, schema: str | None = None) -> list[str]:
        schema = schema and self._reflected([schema])[0]
        return sorted(
            self._listed(
                lambda catalog: catalog.get_table_names(schema),
                lambda catalog: catalog.get_view_names(schema),
                lambda catalog: catalog.get_materialized_view_names(schema),
            )
        )

    def primary_key(self, table: Sequence[str]) -> list[str]:
        return self._listed(lambda catalog: catalog.get_pk_constraint(*self._reflected(table))["constrained_columns"])

    def find_table(self, name: str, at: Place | None = None) -> list[str]:
        table = super().find_table(name, at)
        self._tables[f"SELECT * FROM {self.table_sql(table)}"] = table
        return table

    def _interrupt(self) -> None:
        for holder in (self._cursor, self._driver):
            with suppress(Exception):  # DB-API has no `cancel`, but many drivers do
                holder.cancel()

    def cancel(self) -> None:
        self._worker.abandon(Cancelled())

    def close(self) -> None:
        self._worker.finish(lambda: self._connection.close())


def _type(declared: sa.types.TypeEngine[Any] | None, code: object, size: int | None) -> Type:
    """From the catalog if it knows the column, else from the driver if its codes are Python's types."""
    found = TEXT
    if declared is not None:
        with suppress(NotImplementedError):
            found = Type(kind_of(declared.python_type), declared.__visit_name__.lower())
        if isinstance(declared, sa.Float):
            found = replace(found, kind=Kind.FLOAT)
        elif isinstance(declared, sa.Numeric):
            found = replace(found, kind=Kind.DECIMAL, scale=declared.scale)
        elif isinstance(declared, sa.JSON):
            found = replace(found, kind=Kind.JSON)
        elif isinstance(declared, sa.DateTime) and declared.timezone:
            found = replace(found, kind=Kind.INSTANT)
    elif isinstance(code, type):
        found = Type(kind_of(code), code.__name__.lower())
    # Drivers widen a 4-byte float. `load_rows` heeds this only if the values are floats.
    return replace(found, precision=32) if size == 4 and (found.kind is Kind.FLOAT or not found.native) else found


def _words(error: Exception) -> str:
    """On one line, without the excerpt of the SQL or the link that some drivers add."""
    words = " ".join(str(getattr(error, "orig", None) or error).split())
    return re.sub(r" (?:Help|LINE \d+): .*", "", words)[:300]
