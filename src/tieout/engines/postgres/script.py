"""Scripts for PostgreSQL."""

from collections.abc import Sequence

from tieout.core.types import Kind, Type
from tieout.sql.script import CONTROL, HOLE, Script, quoted

_TOKENS = r"""'"(?:[^"\\]|\\.)*"|[^"]+'"""
_NO_EQUALITY = ("json", "xml", "json[]", "xml[]")


class PostgresScript(Script):
    can_repair = has_nan = True
    before_values = " OVERRIDING SYSTEM VALUE"

    def begin(self, zone: str) -> list[str]:
        settings = {"client_encoding": "UTF8", "TimeZone": zone, "IntervalStyle": "postgres"}
        sets = [f"SET LOCAL {name} = {self.dialect.text(value)};" for name, value in settings.items()]
        return ["BEGIN;", *sets, "SET CONSTRAINTS ALL DEFERRED;"]

    def can_write(self, text: str, type: Type) -> str:
        if type.kind is Kind.ARRAY:  # an object is an item of json[] or a composite, which are written otherwise
            return rf"""json_valid({text}) AND regexp_full_match({text}, '\[(?:"(?:[^"\\]|\\.)*"|[^"{{])*')"""
        return f"NOT contains({text}, chr(0))"

    def string(self, text: str) -> str:
        # An E string means the same whatever standard_conforming_strings is.
        escaped = rf"replace(replace(replace({text}, '\', '\\'), chr(10), '\n'), chr(13), '\r')"
        return rf"if(regexp_matches({text}, '\\|{CONTROL}'), 'E' || {quoted(escaped)}, {quoted(text)})"

    def literal(self, text: str, type: Type) -> str:
        if type.kind is Kind.ARRAY:
            item = r"""'"' || regexp_replace(k ->> '$', '(["\\])', '\\\1', 'g') || '"'"""
            token = f"""if(starts_with(k, '"'), {item}, translate(k, '[]', '{{}}'))"""
            text = f"array_to_string(list_transform(regexp_extract_all({text}, {_TOKENS}), lambda k: {token}), '')"
        elif type.kind in (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT):
            text = rf"regexp_replace({text}, '^(\S+) \(BC\)(.*)', '\1\2 BC')"
        return super().literal(text, type)

    def is_bare(self, type: Type) -> bool:
        # In quotes a number takes its column's type: the `real` 0.1 does not equal a bare 0.1.
        return type.kind in (Kind.INTEGER, Kind.DECIMAL) and type.native != "money"

    def bytes(self, digits: str) -> str:
        return f"'decode(' || {quoted(digits)} || ', ''hex'')'"

    def equals(self, column: str, type: Type) -> str:
        if type.kind is Kind.OTHER or type.native in _NO_EQUALITY:
            return f"CAST({column} AS TEXT) = {HOLE}"
        if type.kind is Kind.INTERVAL:  # by itself, a month equals 30 days
            return f"CAST({column} AS TEXT) = CAST(CAST({HOLE} AS INTERVAL) AS TEXT)"
        return super().equals(column, type)

    def delete_one(self, table: str, columns: Sequence[str]) -> str:
        return (
            f"DELETE FROM {table} WHERE (tableoid, ctid) = (SELECT tableoid, ctid FROM {table} WHERE {HOLE} LIMIT 1);"
        )
