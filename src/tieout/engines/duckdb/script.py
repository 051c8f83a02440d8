"""Scripts for DuckDB."""

from collections.abc import Sequence

from tieout.core.types import Kind, Type
from tieout.sql.expressions import TRUE
from tieout.sql.script import CONTROL, HOLE, CannotRepair, Script, filled, quoted


class DuckDBScript(Script):
    can_repair = has_nan = True

    def begin(self, zone: str) -> list[str]:
        return [f"SET TimeZone = {self.dialect.text(zone)};", "BEGIN;"]

    def can_write(self, text: str, type: Type) -> str:
        return TRUE

    def string(self, text: str) -> str:
        in_hex = filled(f"decode(unhex('{HOLE}'))", f"hex({text})")
        return f"if(regexp_matches({text}, '{CONTROL}'), {in_hex}, {quoted(text)})"

    def literal(self, text: str, type: Type) -> str:
        literal = super().literal(text, type)
        is_nested = type.kind in (Kind.ARRAY, Kind.JSON) and type.native != "json"
        return filled(f"CAST({HOLE} AS JSON)", literal) if is_nested else literal

    def is_bare(self, type: Type) -> bool:
        return type.kind is Kind.INTEGER  # a long number with a point would be read as a double

    def bytes(self, digits: str) -> str:
        return f"'unhex(' || {quoted(digits)} || ')'"

    def equals(self, column: str, type: Type) -> str:
        if type.kind is Kind.INTERVAL:  # by itself, a month equals 30 days
            return f"CAST({column} AS VARCHAR) = {HOLE}"
        if type.kind in (Kind.ARRAY, Kind.JSON):
            return f"{column} IS NOT DISTINCT FROM cast_to_type({HOLE}, {column})"
        return super().equals(column, type)

    def delete_one(self, table: str, columns: Sequence[str]) -> str:
        if "rowid" in map(str.lower, columns):
            raise CannotRepair("a column named `rowid` hides the row numbers by which one copy of a row is deleted")
        return f"DELETE FROM {table} WHERE rowid = (SELECT min(rowid) FROM {table} WHERE {HOLE});"
