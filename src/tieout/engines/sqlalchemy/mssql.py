"""SQL Server. The server prints times, as the driver would cut the seventh decimal of a second."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

import pyarrow as pa

from tieout.core.errors import DataError
from tieout.core.types import Column, Kind, Type
from tieout.engines.address import address_of
from tieout.engines.sqlalchemy.dialect import AlchemyDialect
from tieout.engines.sqlalchemy.printing import BATCH_ROWS, Printing
from tieout.engines.time_literals import clock_with_fold

_KINDS = {
    "bit": Kind.BOOLEAN,
    "date": Kind.DATE,
    "time": Kind.TIME,
    "datetimeoffset": Kind.INSTANT,
    "uniqueidentifier": Kind.UUID,
    "json": Kind.JSON,
    **dict.fromkeys(("tinyint", "smallint", "int", "bigint"), Kind.INTEGER),
    **dict.fromkeys(("decimal", "numeric", "money", "smallmoney"), Kind.DECIMAL),
    **dict.fromkeys(("datetime", "datetime2", "smalldatetime"), Kind.TIMESTAMP),
    **dict.fromkeys(("binary", "varbinary", "image", "timestamp"), Kind.BINARY),  # `timestamp` is a row version
    **dict.fromkeys(("char", "nchar", "varchar", "nvarchar", "text", "ntext", "xml", "sysname"), Kind.TEXT),
}


def mssql_type(name: str, precision: int, scale: int) -> Type:
    native = name.partition("(")[0].lower()
    if native in ("real", "float"):
        return Type(Kind.FLOAT, native, 32 if native == "real" else 64)
    kind = _KINDS.get(native, Kind.OTHER)
    return Type(kind, native, precision, scale) if kind in (Kind.INTEGER, Kind.DECIMAL) else Type(kind, native)


class SqlServerDialect(AlchemyDialect):
    writers = frozenset({"openquery", "openrowset", "opendatasource"})  # they run any statement elsewhere

    def text(self, value: str) -> str:
        return "N" + super().text(value)

    def clock_text(self, moment: datetime) -> str:
        return clock_with_fold(moment)

    def binary_collate(self, text: str) -> str:
        # Every collation ignores trailing spaces.
        return f"CAST({text} AS VARBINARY(MAX))"

    def normal(self, value: str, type: Type) -> str:
        return f"RTRIM({value})" if type.native in ("char", "nchar") else value


class SqlServer(Printing):
    """It has no read-only transaction. Users' SQL is a subquery, in which T-SQL allows no write."""

    dialect_type = SqlServerDialect
    replaced = re.compile(r"modified by a DDL statement in another concurrent transaction")
    ignores_name_case = True
    _locks = False

    def _begin(self) -> None:
        stated = address_of(self._spec).options.get("isolation_level", "").upper().replace("_", " ")
        if stated not in ("", "READ COMMITTED"):
            raise DataError("the option `isolation_level` can only be `read committed`")
        found = self._fetch(
            "SELECT snapshot_isolation_state, is_read_committed_snapshot_on FROM sys.databases WHERE name = DB_NAME()"
        )
        snapshots, versions = found[0] if found else (0, False)
        self._connection.rollback()
        # With no row versions, only locks keep a scan from reading half of an old load and half of a new one.
        level = stated or ("SNAPSHOT" if snapshots == 1 else "READ COMMITTED" if versions else "SERIALIZABLE")
        self._locks = self._accepts(f"SET TRANSACTION ISOLATION LEVEL {level}") and level == "SERIALIZABLE"
        if self._locks:
            self._accepts("SET DEADLOCK_PRIORITY LOW")
        self._send("SET DATEFORMAT ymd")

    def _column_names(self, table: Sequence[str]) -> list[str]:
        catalog = self.table_sql([*table[:-2], "sys", "columns"])
        listed = self._execute(
            f"SELECT * FROM {catalog} WHERE object_id = OBJECT_ID({self.dialect.text(self.table_sql(table))})"
            " ORDER BY column_id"
        )
        # A graph table's internal columns cannot be selected. Older servers have no `graph_type`.
        return [row["name"] for row in listed.mappings() if row.get("graph_type") is None]

    def _policies_sql(self, names: Sequence[str]) -> str:
        ids = ", ".join(f"OBJECT_ID({self.dialect.text(name)})" for name in names)
        return (
            "SELECT DISTINCT OBJECT_SCHEMA_NAME(target_object_id) + '.' + OBJECT_NAME(target_object_id)"
            " FROM sys.security_predicates f JOIN sys.security_policies p ON p.object_id = f.object_id"
            f" WHERE p.is_enabled = 1 AND f.predicate_type = 0 AND target_object_id IN ({ids})"
        )

    def _declared_columns(self, select: str) -> list[Column]:
        described = self._execute(f"EXEC sp_describe_first_result_set {self.dialect.text(select)}")
        return [
            Column(row["name"], mssql_type(row["system_type_name"] or "clr", row["precision"], row["scale"]))
            for row in described.mappings()
        ]

    @staticmethod
    def output_sql(value: str, type: Type) -> str:
        if type.native.endswith("money"):  # any other style has two decimals of its four
            return f"CONVERT(VARCHAR(30), {value}, 2)"
        if type.kind is Kind.INSTANT:
            value = f"CAST(SWITCHOFFSET({value}, '+00:00') AS DATETIME2(7))"
        if type.kind in (Kind.DATE, Kind.TIME, Kind.TIMESTAMP, Kind.INSTANT):
            return f"CONVERT(VARCHAR(30), {value}, 121)"
        if type.kind in (Kind.DECIMAL, Kind.UUID):
            return f"CAST({value} AS VARCHAR(50))"
        if type.kind in (Kind.JSON, Kind.OTHER) or type.native in ("text", "ntext", "xml"):
            return f"CAST({value} AS NVARCHAR(MAX))"
        return value

    def _fetch_batches(self, select: str) -> Iterator[pa.RecordBatch]:
        if self._sa_dialect.driver == "mssqlpython":
            self._cursor = self._driver.cursor()
            self._cursor.execute(select)
            while (batch := self._cursor.arrow_batch(BATCH_ROWS)).num_rows:
                yield batch
        else:
            yield from super()._fetch_batches(select)
        if self._locks:  # so that writers wait for this read alone, and not for the whole check
            self._driver.rollback()
