"""MySQL and MariaDB, through PyMySQL."""

from __future__ import annotations

import socket
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import timedelta, tzinfo
from typing import Any

import pymysql

from tieout.core.errors import Cancelled, DataError, QueryError, TieoutError
from tieout.core.privacy import driver_message
from tieout.core.types import Column, Kind, Type
from tieout.data.address import timed_out
from tieout.data.database import Engine, Relation
from tieout.data.engines.duckdb import DuckDB
from tieout.data.engines.mysql.session import begin, connect
from tieout.data.engines.mysql.types import field_type, may_be_special
from tieout.sql.mysql import MYSQL
from tieout.suite.sources import ConnectionSpec

_TIMED_OUT = {1969, 3024}
_WRITES = {1792}
_ABOUT_THE_SQL = {1044, 1049, 1052, 1054, 1060, 1064, 1111, 1142, 1143, 1146, 1241, 1305, 1582, 1630}
# Out of space or memory, shutting down, killed, a lock that was not granted, or a table rebuilt under the snapshot.
_OF_THE_SERVER = {3, 5, 1021, 1037, 1041, 1053, 1114, 1205, 1213, 1317, 1412, 1927}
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

    def __init__(self, spec: ConnectionSpec, zone: tzinfo, log: list[str]) -> None:
        self._spec, self.log = spec, log
        self._cancelled = self._busy = False
        self._special: dict[tuple[str, str], dict[str, Type]] = {}
        self._connection: Any = connect(spec)
        self._is_mariadb = "mariadb" in self._connection.get_server_info().lower()
        try:
            begin(self._connection, zone, spec.timeout, mariadb=self._is_mariadb)
        except pymysql.Error as error:
            self.close()
            raise DataError(f"cannot start a read-only session: {error.args[-1]}") from None

    @contextmanager
    def _running(self) -> Iterator[None]:
        self._busy = True
        try:
            if self._cancelled:
                raise Cancelled
            yield
            if self._cancelled:  # some functions return a value when they are killed
                raise Cancelled
        except pymysql.Error as error:
            raise self._explained(error) from None
        finally:
            self._busy = False

    def _explained(self, error: pymysql.Error) -> TieoutError:
        code, text = error.args[0], str(error.args[-1])
        if self._cancelled:
            return Cancelled()
        if code in _TIMED_OUT or "timed out" in text:
            return timed_out(self._spec)
        if not self._connection.open or code in range(2000, 3000):
            return DataError(f"the connection to MySQL was lost: {driver_message(text)}")
        if code in _WRITES:
            return QueryError(f"tieout only reads: {text}")
        if code in _ABOUT_THE_SQL:
            short = text.partition("; check the manual")[0] + "".join(text.partition(" to use")[2:])
            return QueryError(" ".join(short.split()))
        return (DataError if code in _OF_THE_SERVER else QueryError)(driver_message(text))

    def _execute(self, select: str) -> list[tuple[Any, ...]]:
        with self._running(), self._connection.cursor() as cursor:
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
        return self._execute(select)

    def describe(self, select: str) -> list[Column]:
        with self._running(), self._connection.cursor() as cursor:
            cursor.execute(f"({select}) LIMIT 0")
            fields = cursor._result.fields  # `description` lacks the flags and the character set
        return [Column(field.name, self._special_type(field) or field_type(field)) for field in fields]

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
        from tieout.data.engines.mysql.stream import batches, copy_statement
        from tieout.data.landing import land

        self.log.append(select)
        stream = batches(self._connection, copy_statement(select, columns), len(columns))
        with self._running(), closing(stream):
            relation = land(stream, columns, into)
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

    def primary_key(self, table: Sequence[str]) -> list[str]:
        keys = self._execute(f"SHOW KEYS FROM {self.table_sql(table)} WHERE Key_name = 'PRIMARY'")
        return [key[4] for key in keys]

    def cancel(self) -> None:
        self._cancelled = True
        if not self._busy:
            return
        try:
            with closing(connect(self._spec.model_copy(update={"timeout": timedelta(seconds=5)}))) as other:
                other.query(f"KILL {self._connection.thread_id()}")
        except DataError:  # the server is out of reach, so at least stop waiting for it
            self._connection._sock.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if self._connection.open:
            self._connection.close()
