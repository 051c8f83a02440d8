"""Scripts for MySQL and MariaDB."""

from collections.abc import Sequence

from tieout.core.types import Kind, Type
from tieout.sql.expressions import TRUE
from tieout.sql.script import CONTROL, HOLE, Script, quoted


class MySQLScript(Script):
    can_repair = has_zero_dates = stamps_updates = True
    has_session_zone = False  # only in UTC can every TIMESTAMP be written

    def begin(self, zone: str) -> list[str]:
        # A value that does not fit is an error, and a key of 0 stays 0.
        mode = "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES"
        return ["SET NAMES utf8mb4;", f"SET SESSION time_zone = '+00:00', sql_mode = '{mode}';", "START TRANSACTION;"]

    def can_write(self, text: str, type: Type) -> str:
        return TRUE

    def string(self, text: str) -> str:
        # In hex, text means the same in every sql_mode, and the client cannot change its line ends.
        return rf"if(regexp_matches({text}, '\\|{CONTROL}'), '_utf8mb4 X' || {quoted(f'hex({text})')}, {quoted(text)})"

    def literal(self, text: str, type: Type) -> str:
        return super().literal(f"replace({text}, '+00:00', '')" if type.kind is Kind.INSTANT else text, type)

    def equals(self, column: str, type: Type) -> str:
        if type.single:
            return f"{column} = CAST({HOLE} AS FLOAT)"
        if type.kind is Kind.JSON:
            return f"{self.dialect.binary_collate(f'CONVERT({column} USING utf8mb4)')} = {HOLE}"
        return super().equals(column, type)

    def delete_one(self, table: str, columns: Sequence[str]) -> str:
        return f"DELETE FROM {table} WHERE {HOLE} LIMIT 1;"
