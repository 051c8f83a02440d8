"""MySQL and MariaDB, through PyMySQL."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import datetime, tzinfo
from typing import Any

import pymysql

from tieout.core.errors import Cancelled, DataChanged, DataError, QueryError, TieoutError
from tieout.core.privacy import driver_message, private
from tieout.core.types import Column, Kind, Type
from tieout.engines.address import timed_out
from tieout.engines.base import Engine, Relation, TableColumns
from tieout.engines.duckdb.connection import DuckDB
from tieout.engines.link import Link
from tieout.engines.mysql.catalog import columns_named_in, is_generated_key, tables_without_snapshot
from tieout.engines.mysql.dialect import MYSQL
from tieout.engines.mysql.session import begin, connect
from tieout.engines.mysql.types import field_type, may_be_special
from tieout.engines.mysql.zones import Offsets
from tieout.suite.fields import UserSql
from tieout.suite.sources import ConnectionSpec

_TIMED_OUT = {1969, 3024}
_WRITES = {1792}
_SIGNALLED = {1643, 1644}
_ABOUT_THE_SQL = {1044, 1049, 1052, 1054, 1060, 1064, 1111, 1142, 1143, 1146, 1241, 1305, 1582, 1630}
# Out of space or memory, shutting down, killed, or a lock that was not granted.
_OF_THE_SERVER = {3, 5, 1021, 1037, 1041, 1053, 1114, 1205, 1317, 1927}
_RELOADED = {1213, 1412}  # a deadlock with a loader, or a table rebuilt after the snapshot
# The server answers despite these, but with a value missing or cut.
_WRONG_ANSWER = {
    1139: "simplify the regular expression",
    1260: "raise group_concat_max_len",
    1301: "raise the server's max_allowed_packet",
    1931: "lift the limit on examined rows",
    1969: "raise the connection's `timeout`",
}


class MySQL(Engine):
    syntax = dialect = MYSQL
    probe = "1"  # which a grant on any column allows
    holds_tables = True

    def __init__(self, spec: ConnectionSpec, zone: tzinfo, log: list[str]) -> None:
        self._spec, self._zone, self.log = spec, zone, log
        self._special: dict[tuple[str, str], dict[str, Type]] = {}
        self._changed: DataChanged | None = None
        self._checksums: dict[str, int | None] = {}
        self._described: dict[str, list[Column]] = {}
        self._reads = 0
        self._offsets: Offsets | None = None
        connection: Any = connect(spec)
        self._connection = connection
        self._link = Link(connection._sock.fileno(), spec.timeout)
        self._is_mariadb = "mariadb" in self._connection.get_server_info().lower()
        try:
            with self._link.waiting():
                self._knows_zone = begin(self._connection, zone, spec.timeout, mariadb=self._is_mariadb)
        except pymysql.Error as error:
            self.close()
            cause = "the server does not answer" if self._link.expired else error.args[-1]
            raise DataError(f"cannot start a read-only session: {cause}") from None
        connection._read_timeout = None  # that was for connecting

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            yield
            if self._link.cancelled:  # some functions return a value when they are killed
                raise Cancelled
        except pymysql.Error as error:
            raise self._explained(error) from None

    def _explained(self, error: pymysql.Error) -> TieoutError:
        code, text = error.args[0], str(error.args[-1])
        if self._link.cancelled:
            return Cancelled()
        if code in _TIMED_OUT or self._link.expired:
            return timed_out(self._spec)
        if code in _RELOADED:
            self._changed = DataChanged(f"a table was being reloaded while the check read it: {text}")
            return self._changed
        if not self._connection.open or code in range(2000, 3000):
            return DataError(f"the connection to MySQL was lost: {driver_message(text)}")
        if code in _SIGNALLED:  # any word may be a value
            return QueryError(f"a stored function raised an error{private(f': {text}', '')}")
        if code in _WRITES:
            return QueryError(f"tieout only reads: {text}")
        if code in _ABOUT_THE_SQL:
            short = text.partition("; check the manual")[0] + "".join(text.partition(" to use")[2:])
            return QueryError(" ".join(short.split()))
        return (DataError if code in _OF_THE_SERVER else QueryError)(driver_message(text))

    def _execute(self, select: str) -> list[tuple[Any, ...]]:
        with self._running(), self._link.waiting(), self._connection.cursor() as cursor:
            cursor.execute(select)
            rows = list(cursor.fetchall())
            if cursor.warning_count:
                self._heed_warnings()
        return rows

    def _heed_warnings(self) -> None:
        for _, code, text in self._connection.show_warnings():
            if remedy := _WRONG_ANSWER.get(int(code)):
                raise QueryError(f"the server's answer is incomplete; {remedy}: {driver_message(text)}")

    def rows(self, select: str) -> list[tuple[Any, ...]]:
        self.log.append(select)
        self._reads += 1
        return self._execute(select)

    def describe(self, select: str) -> list[Column]:
        with self._running(), self._link.waiting(), self._connection.cursor() as cursor:
            cursor.execute(f"({select}) LIMIT 0")
            fields = cursor._result.fields  # `description` lacks the flags and the character set
        self._described[select] = [Column(one.name, self._special_type(one) or field_type(one)) for one in fields]
        return self._described[select]

    def _special_type(self, field: Any) -> Type | None:
        """MariaDB sends JSON and UUID as plain text. Its catalog knows better."""
        if not self._is_mariadb or not may_be_special(field):
            return None
        origin = (field.db.decode(), field.org_table)
        if origin not in self._special:
            schema, table = map(MYSQL.text, origin)
            uuids = self._names(
                "SELECT column_name FROM information_schema.columns"
                f" WHERE table_schema = {schema} AND table_name = {table} AND data_type = 'uuid'"
            )
            checks = self._names(
                "SELECT check_clause FROM information_schema.check_constraints"
                f" WHERE constraint_schema = {schema} AND table_name = {table} AND check_clause LIKE 'json_valid(%)'"
            )
            self._special[origin] = dict.fromkeys(uuids, Type(Kind.UUID, "uuid"))
            self._special[origin] |= {check[len("json_valid(`") : -2]: Type(Kind.JSON, "json") for check in checks}
        return self._special[origin].get(field.org_name)

    def copy(self, select: str, columns: Sequence[Column], into: DuckDB) -> Relation:
        from tieout.engines.mysql.stream import batches, copy_statement
        from tieout.local.load import land

        self.log.append(select)
        self._reads += 1
        stream = self._link.streaming(batches(self._connection, copy_statement(select, columns), len(columns)))
        with self._running(), closing(stream):
            relation = land(stream, columns, into)
            with self._link.waiting():
                self._heed_warnings()
        return relation

    def _names(self, select: str) -> list[str]:
        return [name.decode() if isinstance(name, bytes) else name for (name,) in self._execute(select)]

    def schemas(self) -> list[str]:
        own = ("information_schema", "performance_schema", "mysql", "sys")
        return [name for name in self._names("SHOW DATABASES") if name not in own]

    def tables(self, schema: str | None = None) -> list[str]:
        if not schema and not self._connection.db:
            raise DataError("the URL names no database: end it in /DATABASE, or write the table as DATABASE.TABLE")
        listed = self._execute(f"SHOW FULL TABLES{f' FROM {MYSQL.quote(schema)}' if schema else ''}")
        return [name for name, kind in listed if kind != "SEQUENCE"]

    def table_columns(self, table: Sequence[str]) -> TableColumns:
        name = self.table_sql(table)
        try:
            self.describe(f"SELECT * FROM {name}")
            is_complete = True
        except QueryError:
            self.describe(f"SELECT 1 FROM {name}")
            is_complete = False  # the catalog lists only the columns that are granted
        listed = self._execute(f"SHOW FULL COLUMNS FROM {name}")
        names = [
            MYSQL.quote(column)
            for column, _, _, _, key, _, extra, privileges, _ in listed
            if (is_complete or "select" in privileges) and not is_generated_key(column, key, extra)
        ]
        return TableColumns(self.describe(f"SELECT {', '.join(names) or '*'} FROM {name}"), complete=is_complete)

    def primary_key(self, table: Sequence[str]) -> list[str]:
        try:
            keys = self._execute(f"SHOW KEYS FROM {self.table_sql(table)} WHERE Key_name = 'PRIMARY'")
        except QueryError:  # it takes more than a grant on some columns
            return []
        return [key[4] for key in keys]

    def set_clock(self, now: datetime) -> None:
        if not self._knows_zone:
            self._offsets = Offsets(self._zone, now)
            if self._offsets.session:
                self._execute(f"SET time_zone = '{self._offsets.session_zone}'")

    def in_zone(self, sql: str, typed: UserSql, columns: Sequence[Column]) -> str:
        if not self._offsets or not self._offsets.vary:
            return sql
        from tieout.engines.mysql.wall_clock import on_wall_clock

        known = [("", column.name, column.type.kind is Kind.INSTANT) for column in columns]
        if re.search(r"(?i)\bselect\b", sql):
            known += columns_named_in(self._execute, sql)
        return on_wall_clock(sql, known, self._offsets, typed)

    def hold(self, selects: Sequence[str]) -> None:
        # A table that RENAME TABLE brings in after the snapshot looks empty, and nothing tells. But once a
        # transaction has opened a table, DDL waits for it. So start afresh, and open them all before reading.
        self._execute("START TRANSACTION READ ONLY")
        for select in selects:
            with suppress(QueryError):  # it is reported where the SQL is used
                self._execute(f"({select}) LIMIT 0")
        if any(self.describe(select) != columns for select, columns in [*self._described.items()]):
            self._changed = DataChanged("a table's columns changed while the check opened it")
            raise self._changed
        for schema, table in tables_without_snapshot(self._execute, " ".join(selects)):
            name = self.table_sql([schema, table])
            with suppress(QueryError):  # it takes more than a grant on some columns
                self._checksums[name] = self._checksum(name)

    def _checksum(self, table: str) -> int | None:
        checksum: int | None = self._execute(f"CHECKSUM TABLE {table}")[0][1]
        return checksum

    def verify(self) -> None:
        if self._changed:
            raise self._changed
        # One statement locks its tables, so it sees one state even without a snapshot.
        if self._reads > 1 and self._connection.open and not self._link.cancelled:
            for table, checksum in self._checksums.items():
                if self._checksum(table) != checksum:
                    raise DataChanged(f"{table} changed while the check read it, and only InnoDB gives a snapshot")

    def cancel(self) -> None:
        def kill() -> None:
            with closing(connect(self._spec)) as other:
                other.query(f"KILL {self._connection.thread_id()}")

        self._link.cancel(kill)

    def close(self) -> None:
        with closing(self._link):
            if self._connection.open:
                self._connection.close()
