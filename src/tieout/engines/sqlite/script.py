"""Scripts for SQLite."""

from collections.abc import Sequence

from tieout.core.types import MOMENTS, Kind, Type
from tieout.sql.expressions import TRUE
from tieout.sql.script import CONTROL, HOLE, Script, filled, quoted


class SQLiteScript(Script):
    can_repair = is_loose = True

    def begin(self, zone: str) -> list[str]:
        return [
            "BEGIN IMMEDIATE;",
            "PRAGMA defer_foreign_keys = ON;",
            "CREATE TEMP TABLE tieout_repair AS SELECT total_changes() AS earlier;",
            "CREATE TEMP TABLE tieout_done (done CONSTRAINT every_statement_took_effect CHECK (done));",
        ]

    def commit(self, changes: int) -> list[str]:
        # After an error the client goes on, and would commit the rest.
        return [
            f"INSERT OR ROLLBACK INTO tieout_done SELECT total_changes() - earlier >= {changes} FROM tieout_repair;",
            "DROP TABLE temp.tieout_repair;",
            "DROP TABLE temp.tieout_done;",
            "COMMIT;",
        ]

    def can_write(self, text: str, type: Type) -> str:
        return f"{text} <> 'NaN'" if type.kind is Kind.FLOAT else TRUE

    def string(self, text: str) -> str:
        in_hex = filled(f"CAST(X'{HOLE}' AS TEXT)", f"hex({text})")
        in_json = filled(f"json_extract({HOLE}, '$')", quoted(f"to_json({text})::VARCHAR"))
        return (
            f"CASE WHEN contains({text}, chr(0)) THEN {in_hex}"
            f" WHEN regexp_matches({text}, '{CONTROL}') THEN {in_json} ELSE {quoted(text)} END"
        )

    def literal(self, text: str, type: Type) -> str:
        return super().literal(f"replace({text}, 'Infinity', '9e999')" if type.kind is Kind.FLOAT else text, type)

    def equals(self, column: str, type: Type) -> str:
        """A stored value may be spelt in another way than it prints, such as a time with a T."""
        if type.kind in (*MOMENTS, Kind.TIME):
            start = 9 if type.kind is Kind.TIME else 20
            fraction = "CAST('0' || substr({}, " + str(start) + ") AS REAL)"
            same = f"julianday({column}) = julianday({HOLE}) AND {fraction.format(column)} = {fraction.format(HOLE)}"
            return f"({column} = {HOLE} OR {same})"
        if type.kind is Kind.UUID:
            return f"{column} COLLATE NOCASE = {HOLE}"
        if type.kind is Kind.TEXT:  # a column with no type may hold it as a number
            return f"CAST({column} AS TEXT) COLLATE BINARY = {HOLE} AND {column} IN ({HOLE}, {HOLE} + 0)"
        return super().equals(column, type)

    def delete_one(self, table: str, columns: Sequence[str]) -> str:
        return f"DELETE FROM {table} WHERE _rowid_ = (SELECT min(_rowid_) FROM {table} WHERE {HOLE});"
