"""SQL Server. The server prints times, as the driver would cut the seventh decimal of a second."""

from collections.abc import Iterator

from tieout.core.types import Column, Kind, Type
from tieout.data.landing import Batch
from tieout.data.readers.alchemy.printing import BATCH_ROWS, Printing
from tieout.data.readers.alchemy.syntax import AlchemySyntax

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


class SqlServerSyntax(AlchemySyntax):
    writers = frozenset({"openquery", "openrowset", "opendatasource"})  # they run any statement elsewhere

    def text(self, value: str) -> str:
        return "N" + super().text(value)

    def exact(self, text: str) -> str:
        # Every collation ignores trailing spaces.
        return f"CAST({text} AS VARBINARY(MAX))"

    def normal(self, value: str, type: Type) -> str:
        return f"RTRIM({value})" if type.native in ("char", "nchar") else value


class SqlServer(Printing):
    """It has no read-only transaction. Users' SQL is a subquery, in which T-SQL allows no write."""

    syntax_type = SqlServerSyntax

    def _begin_now(self) -> None:
        run = self._connection.exec_driver_sql
        allowed = run("SELECT snapshot_isolation_state FROM sys.databases WHERE name = DB_NAME()").scalar() == 1
        self._connection.rollback()
        if allowed:
            run("SET TRANSACTION ISOLATION LEVEL SNAPSHOT")
        run("SET DATEFORMAT ymd")

    def _describe_now(self, select: str) -> list[Column]:
        described = self._connection.exec_driver_sql(f"EXEC sp_describe_first_result_set {self.syntax.text(select)}")
        return [
            Column(row["name"], mssql_type(row["system_type_name"] or "clr", row["precision"], row["scale"]))
            for row in described.mappings()
        ]

    @staticmethod
    def sent(value: str, type: Type) -> str:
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

    def _batches_now(self, select: str) -> Iterator[Batch]:
        self._cursor = self._driver.cursor()
        self._cursor.execute(select)
        while (batch := self._cursor.arrow_batch(BATCH_ROWS)).num_rows:
            yield batch.columns
