"""How values and changes are written for a database, in a script that tieout hands to users and never runs.

Scripts are put together set-wise, so the methods that take `text` take and give DuckDB SQL: for a value's plain text,
and for the piece of script that stands for it.
"""

from collections.abc import Sequence

from tieout.core.errors import DataError
from tieout.core.types import NUMBERS, Kind, Type
from tieout.sql.basic_dialect import BasicDialect
from tieout.sql.expressions import enclose

HOLE = "\0"  # in a template, where a value goes; no name can hold it
CONTROL = r"[\x00-\x1f\x7f]"
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?"


class CannotRepair(DataError):
    """No script would be right."""


def quoted(text: str) -> str:
    return f"""'''' || replace({text}, '''', '''''') || ''''"""


def filled(template: str, value: str) -> str:
    return "(" + f" || {value} || ".join(enclose(piece, "'") for piece in template.split(HOLE)) + ")"


class Script:
    """Standard SQL, which is enough to name keys in a query. Only a subclass can write a whole script."""

    can_repair = False
    is_loose = False  # whether any column takes any value
    has_nan = False  # and infinity
    has_zero_dates = False
    has_session_zone = True  # whether the script can run in the connection's zone
    stamps_updates = False  # whether an UPDATE may set a column of times that it does not name
    before_values = ""  # in an INSERT

    def __init__(self, dialect: BasicDialect) -> None:
        self.dialect = dialect

    def begin(self, zone: str) -> list[str]:
        return ["BEGIN;"]

    def commit(self, changes: int) -> list[str]:
        """`changes` is how many rows the script means to change."""
        return ["COMMIT;"]

    def can_write(self, text: str, type: Type) -> str:
        """A condition."""
        return rf"NOT regexp_matches({text}, '\\|{CONTROL}')"  # not every database reads these as they stand

    def string(self, text: str) -> str:
        return quoted(text)

    def literal(self, text: str, type: Type) -> str:
        """For a column of this type. Only what is certainly a number goes without quotes."""
        if type.kind is Kind.BINARY:
            return self.bytes(f"substring({text}, 3)")
        if type.kind is Kind.FLOAT:  # with an exponent, where that is shorter
            text = f"if(regexp_full_match({text}, '[-0-9.]{{20,}}'), TRY_CAST({text} AS DOUBLE)::VARCHAR, {text})"
        if type.kind is Kind.BOOLEAN:
            words = f"WHEN {text} IN ('1', 'true') THEN 'TRUE' WHEN {text} IN ('0', 'false') THEN 'FALSE'"
            return f"CASE {words} ELSE {self.string(text)} END"
        if self.is_bare(type):
            return f"if(regexp_full_match({text}, '{_NUMBER}'), {text}, {self.string(text)})"
        return self.string(text)

    def is_bare(self, type: Type) -> bool:
        return type.kind in NUMBERS

    def bytes(self, digits: str) -> str:
        return f"'X' || {quoted(digits)}"

    def equals(self, column: str, type: Type) -> str:
        """A template for whether a column holds this very value, whatever its collation."""
        if type.kind is not Kind.TEXT:
            return f"{column} = {HOLE}"
        # The first test is the one that can use an index.
        return f"{column} = {HOLE} AND {self.dialect.binary_collate(self.dialect.normal(column, type))} = {HOLE}"

    def delete_one(self, table: str, columns: Sequence[str]) -> str:
        """A template that deletes one of the rows that meet a condition. `columns` are all of the table's names."""
        raise NotImplementedError
