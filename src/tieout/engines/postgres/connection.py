"""PostgreSQL, through psycopg."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import tzinfo
from typing import Any

import psycopg

from tieout.core.errors import Cancelled, DataChanged, DataError, QueryError, TieoutError
from tieout.core.privacy import driver_message, private
from tieout.core.types import Column, Kind, Type
from tieout.engines.address import Address, connect_seconds, timed_out
from tieout.engines.base import Engine, Relation, TableColumns
from tieout.engines.duckdb.connection import DuckDB
from tieout.engines.link import GRACE_SECONDS, Link
from tieout.engines.postgres.catalog import RELOADED, SECURED
from tieout.engines.postgres.dialect import POSTGRES
from tieout.suite.sources import ConnectionSpec

_SETTINGS = {
    "standard_conforming_strings": "on",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "3",
    "jit": "off",  # compiling a wide aggregate takes longer than running it
    "idle_in_transaction_session_timeout": "0",  # the snapshot waits while another database is read
}
_INTEGER_DIGITS = {"int2": 5, "int4": 10, "int8": 19}
_KINDS = {
    "bool": Kind.BOOLEAN,
    "date": Kind.DATE,
    "timestamp": Kind.TIMESTAMP,
    "timestamptz": Kind.INSTANT,
    "time": Kind.TIME,
    "interval": Kind.INTERVAL,
    "bytea": Kind.BINARY,
    "uuid": Kind.UUID,
    "money": Kind.DECIMAL,
    **dict.fromkeys(("json", "jsonb"), Kind.JSON),
    **dict.fromkeys(("char", "xml", "inet", "cidr", "macaddr", "macaddr8", "bit", "varbit"), Kind.TEXT),
}


def _type(name: str, category: str, modifier: int) -> Type:
    """The server has already put a domain's base type in its place."""
    if name in _INTEGER_DIGITS:
        return Type(Kind.INTEGER, name, _INTEGER_DIGITS[name], 0)
    if name in ("float4", "float8"):
        return Type(Kind.FLOAT, name, 32 if name == "float4" else 64)
    if name == "numeric":
        precision, scale = divmod(modifier - 4, 1 << 16)
        # No modifier, or one such as numeric(2, -3), which says nothing that others could use.
        return Type(Kind.DECIMAL, name, precision, scale) if 0 <= scale <= precision else Type(Kind.DECIMAL, name)
    if category == "E":
        return Type(Kind.TEXT, "enum")
    if category == "A":
        return Type(Kind.ARRAY, f"{name.removeprefix('_')}[]")
    return Type(Kind.TEXT if category == "S" else _KINDS.get(name, Kind.OTHER), name)


class Postgres(Engine):
    syntax = dialect = POSTGRES
    probe = "1"  # which a grant on any column allows

    def __init__(self, spec: ConnectionSpec, zone: tzinfo, log: list[str]) -> None:
        self._spec, self.log = spec, log
        self._changed: DataChanged | None = None
        self._described: dict[str, None] = {}
        self._type_names: dict[int, tuple[str, str]] = {}
        self._connection = _connect(spec)
        self._link = Link(self._connection.fileno(), spec.timeout)
        milliseconds = min(max(round(spec.timeout.total_seconds() * 1000), 1), 2**31 - 1)
        settings = _SETTINGS | {"TimeZone": str(zone), "statement_timeout": str(milliseconds)}
        # LOCAL leaves nothing behind in a pooler's connection. The savepoint outlives every return to it.
        steps = [f"SET LOCAL {name} = {POSTGRES.text(value)}" for name, value in settings.items()]
        steps = ["BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", *steps, "SELECT 1", "SAVEPOINT tieout"]
        try:
            with self._link.waiting():
                self._connection.execute("; ".join(steps))
        except psycopg.Error as error:
            self.close()
            cause = "the server does not answer" if self._link.expired else _first_line(error)
            raise DataError(f"cannot start a read-only session: {cause}") from None

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            yield
            # A return to the savepoint gives up the locks taken since, and `verify` goes by them.
            with self._link.waiting():
                self._connection.execute("RELEASE tieout; SAVEPOINT tieout")
        except psycopg.Error as error:
            raise self._explained(error) from None

    def _explained(self, error: psycopg.Error) -> TieoutError:
        if self._link.cancelled:
            return Cancelled()
        state, text = error.sqlstate or "", _first_line(error)
        try:
            with self._link.waiting():
                self._connection.execute("ROLLBACK TO tieout")
        except psycopg.Error:
            self._connection.close()
            if self._link.expired:
                return timed_out(self._spec)
            return DataError(f"the connection to PostgreSQL was lost: {driver_message(text)}")
        if state.startswith("P0") or error.diag.source_function == "exec_stmt_raise":  # any word may be a value
            return QueryError(f"a stored function raised an error{private(f': {text}', '')}")
        # A deadlock with a loader, or a table that it dropped while the query waited.
        if state == "40P01" or (state == "XX000" and "OID" in text):
            self._changed = DataChanged(f"a table was being reloaded while the check read it: {text}")
            return self._changed
        if state == "57014" and "user request" not in text:
            return timed_out(self._spec)
        if state == "25006":
            return QueryError(f"tieout only reads: {text}")
        if state.startswith("42"):  # about the SQL, and raised before any row is read
            hint = re.search(r'Perhaps you meant[^"]*"(?:[^".]*\.)?([^"]+)"', error.diag.message_hint or "")
            return QueryError(text + (f"; did you mean `{hint[1]}`?" if hint else ""))
        of_server = state[:2] in ("40", "53", "57", "58", "72", "XX")
        return (DataError if of_server else QueryError)(driver_message(text))

    def _execute(self, select: str) -> psycopg.Cursor[tuple[Any, ...]]:
        with self._running(), self._link.waiting():
            # Binary results need the extended protocol, which takes one statement only.
            return self._connection.execute(select, binary=True)

    def rows(self, select: str) -> list[tuple[Any, ...]]:
        self.log.append(select)
        return self._execute(select).fetchall()

    def describe(self, select: str) -> list[Column]:
        result = self._execute(f"SELECT * FROM ({select}) d LIMIT 0").pgresult
        assert result
        self._described[select] = None
        fields = [(result.fname(n) or b"", result.ftype(n), result.fmod(n)) for n in range(result.nfields)]
        if new := ", ".join({str(oid) for _, oid, _ in fields if oid not in self._type_names}):
            found = self._execute(
                f"SELECT oid, typname, typcategory::text FROM pg_catalog.pg_type WHERE oid IN ({new})"
            )
            self._type_names |= {oid: (name, category) for oid, name, category in found}
        return [Column(name.decode(), _type(*self._type_names[oid], modifier)) for name, oid, modifier in fields]

    def copy(self, select: str, columns: Sequence[Column], into: DuckDB) -> Relation:
        from tieout.engines.postgres.stream import batches, copy_statement
        from tieout.local.load import land

        self.log.append(select)
        stream = self._link.streaming(batches(self._connection.pgconn, copy_statement(select, columns), len(columns)))
        with self._running(), closing(stream):
            return land(stream, columns, into, hex=True)

    def _names(self, select: str) -> list[str]:
        return [name for (name,) in self._execute(select)]

    def schemas(self) -> list[str]:
        return self._names("SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_|^information_schema$' ORDER BY 1")

    def tables(self, schema: str | None = None) -> list[str]:
        visible = "nspname = ANY (current_schemas(false)) AND pg_table_is_visible(c.oid)"
        return self._names(
            "SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
            " WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition"
            f" AND {f'nspname = {POSTGRES.text(schema)}' if schema else visible} ORDER BY 1"
        )

    def other_schemas(self) -> list[str]:
        return self._names(
            "SELECT DISTINCT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
            " WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND NOT pg_table_is_visible(c.oid)"
            " AND nspname !~ '^pg_|^information_schema$' AND NOT EXISTS (SELECT FROM pg_depend"
            " WHERE classid = CAST('pg_class' AS regclass) AND objid = c.oid AND deptype = 'e') ORDER BY 1"
        )

    def table_columns(self, table: Sequence[str]) -> TableColumns:
        try:
            return super().table_columns(table)
        except QueryError:
            self.describe(f"SELECT 1 FROM {self.table_sql(table)}")
            # Some columns are granted, then. The table's row type describes them all.
            denied = self._execute(
                "SELECT attname, format_type(reltype, NULL) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid"
                f" WHERE c.oid = to_regclass({POSTGRES.text(self.table_sql(table))}) AND attnum > 0"
                " AND NOT attisdropped AND NOT has_column_privilege(c.oid, attnum, 'SELECT')"
            ).fetchall()
            if not denied:
                raise
        columns = self.describe(f"SELECT (CAST(NULL AS {denied[0][1]})).*")
        return TableColumns(columns, frozenset(name for name, _ in denied))

    def primary_key(self, table: Sequence[str]) -> list[str]:
        return self._names(
            "SELECT attname FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)"
            f" WHERE contype = 'p' AND conrelid = to_regclass({POSTGRES.text(self.table_sql(table))})"
            " ORDER BY array_position(conkey, attnum)"
        )

    @property
    def _answers(self) -> bool:
        """If not, the check has already been told why."""
        is_ready = self._connection.pgconn.transaction_status == psycopg.pq.TransactionStatus.INTRANS
        return is_ready and not self._link.cancelled

    def verify(self) -> None:
        if self._changed:
            raise self._changed
        if self._answers and (tables := self._names(RELOADED)):
            raise DataChanged(f"`{tables[0]}` was reloaded while the check read it")

    def restricted_tables(self) -> list[str]:
        secured = self._execute(SECURED).fetchall() if self._answers else []
        if not secured:
            return []
        # Behind a view, policies hold for its owner. With `row_security` off, the server names a table that they limit.
        named: set[str] = set()
        for select in self._described:
            with self._running(), self._link.waiting():
                self._connection.execute("SET LOCAL row_security = off")
                try:
                    self._connection.execute(f"SELECT * FROM ({select}) d LIMIT 0", binary=True)
                except psycopg.errors.InsufficientPrivilege as error:
                    named |= set(re.findall(r'["«»] ?(.+?) ?["«»]', _first_line(error)))
                self._connection.execute("ROLLBACK TO tieout")
        # It names only a query's first, and none that a function reads.
        return [
            table
            for table, name, for_login, in_view in secured
            if name in named or (for_login and (named or not in_view))
        ]

    def cancel(self) -> None:
        self._link.cancel(lambda: self._connection.cancel_safe(timeout=GRACE_SECONDS))

    def close(self) -> None:
        self._connection.close()
        self._link.close()


def _connect(spec: ConnectionSpec) -> psycopg.Connection[tuple[Any, ...]]:
    address = Address.of(spec)
    _refuse_overruled(address.options)
    # Without keep-alives, a server that vanishes in mid-query is waited for without end.
    defaults = {"connect_timeout": connect_seconds(spec), "application_name": "tieout", "keepalives_idle": 60}
    login = {"user": address.user, "password": address.password, "dbname": address.database}
    if address.server.startswith("/"):  # the folder of a socket
        login["host"] = address.server
    url = f"postgresql://{'' if 'host' in login else address.server}"
    try:
        settings: dict[str, Any] = defaults | login | address.options | {"client_encoding": "UTF8"}
        return psycopg.connect(psycopg.conninfo.make_conninfo(url, **settings), autocommit=True, prepare_threshold=None)
    except psycopg.Error as error:
        cause = re.sub(r"^.*failed: (?:FATAL: +)?", "", _first_line(error))
        raise DataError(f"cannot connect to PostgreSQL at {address.server or 'its default address'}: {cause}") from None


def _refuse_overruled(options: dict[str, str]) -> None:
    """Options that the session's own settings would undo."""
    if options.get("client_encoding", "utf8").lower().replace("-", "") not in ("utf8", "unicode"):
        raise DataError("`client_encoding` can only be UTF8, to which the server converts its text")
    for setting, key in (("timezone", "timezone"), ("statement_timeout", "timeout")):
        if re.search(rf"(?i)(?:-c\s*|--){setting}=", options.get("options", "")):
            raise DataError(f"`{setting}` in libpq's `options` would have no effect; set the connection's `{key}`")


def _first_line(error: psycopg.Error) -> str:
    return (error.diag.message_primary or str(error)).strip().partition("\n")[0]
