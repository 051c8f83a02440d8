"""DuckDB's SQL."""

from datetime import timedelta

from tieout.core.types import Kind, Type
from tieout.sql.capabilities import Capabilities
from tieout.sql.dialect import Dialect
from tieout.sql.expressions import TRUE, Condition, enclose


class DuckDBDialect(Dialect):
    tokenizer = "duckdb"
    writers = frozenset({"checkpoint", "force_checkpoint", "enable_logging", "enable_profiling", "write_log"})
    capabilities = Capabilities(boolean_values=True, decimal_digits=38, decimal_places=38, max_columns=4000)
    has_positional_columns = True
    text_type, integer_type, double_type, timestamp_type = "VARCHAR", "BIGINT", "DOUBLE", "TIMESTAMP"

    def quote(self, name: str) -> str:
        return enclose(name, '"')

    def text(self, value: str) -> str:
        # A NUL would end the statement.
        literal = enclose(value, "'")
        return "(" + literal.replace("\0", "' || chr(0) || '") + ")" if "\0" in value else literal

    def normal(self, value: str, type: Type) -> str:
        # An enum sorts by its declaration, and few functions take an instant in nanoseconds.
        if type.native in ("enum", "timestamptz_ns"):
            return f"CAST({value} AS VARCHAR)"
        return value

    def is_bits(self, type: Type) -> bool:
        return type.native == "bit"

    def bits_as(self, value: str, type: Type, kind: Kind) -> str:
        if kind in (Kind.BINARY, Kind.TEXT):
            return self.cast(value, "BLOB" if kind is Kind.BINARY else "VARCHAR")
        return f"CAST(CAST({value} AS UBIGINT) AS DECIMAL(20, 0))"

    def binary_collate(self, text: str) -> str:
        return f'({text} COLLATE "binary")'

    def contains(self, text: str, part: str) -> Condition:
        return Condition(f"contains({self.binary_collate(text)}, {part})")

    def lower(self, text: str) -> str:
        return f"LOWER({text})"

    def matches(self, text: str, pattern: str) -> Condition:
        return Condition(f"regexp_full_match({text}, {self.text(pattern)})")

    def replace_all(self, text: str, pattern: str, by: str) -> str:
        return f"regexp_replace({self.binary_collate(text)}, {self.text(pattern)}, {self.text(by)}, 'g')"

    def users_pattern(self, pattern: str, *, ignore_case: bool) -> str:
        return f"(?i){pattern}" if ignore_case else pattern

    def extract(self, text: str, pattern: str) -> str:
        return f"regexp_extract({text}, {self.text(pattern)})"

    def to_text(self, value: str, type: Type) -> str:
        # JSON is printed as it is, since to_json would round its numbers.
        if type.kind in (Kind.ARRAY, Kind.JSON) and not type.as_text and type.native != "json":
            if "float" in type.native:  # as they print: 15.1, not 15.100000381
                text, double = (f"replace_type({value}, NULL::FLOAT, NULL::{name})" for name in ("VARCHAR", "DOUBLE"))
                value = f"cast_to_type({text}, {double})"
            return f"CAST(to_json({value}) AS VARCHAR)"
        return self._cast_to_text(value, type)

    def hash(self, text: str) -> str:
        return f"CAST('0x' || left(sha256({text}), 15) AS BIGINT)"

    def shortest_text(self, value: str, type: Type) -> str:
        text = self.to_text(value, type)
        return rf"regexp_replace({text}, '\.0$|(e)\+', '\1')" if type.kind is Kind.FLOAT else text

    def decimal(self, text: str, precision: int, scale: int) -> str:
        # 1200e-2 is refused where 1200 would not fit, although 12 does.
        shortened = super().decimal(f"CAST(CAST({text} AS DOUBLE) AS VARCHAR)", precision, scale)
        return f"COALESCE(TRY_{super().decimal(text, precision, scale)}, {shortened})"

    def not_nan(self, number: str, type: Type) -> str:
        return f"{number} <> {self.double(float('nan'))}" if type.kind is Kind.FLOAT else TRUE

    def sum(self, number: str, type: Type) -> str:
        plain = self._plain_sum(number, type)
        # FSUM is compensated, so the order of the rows hardly matters.
        return f"CASE WHEN isfinite({plain}) THEN F{plain} ELSE {plain} END" if type.kind is Kind.FLOAT else plain

    def compares_as_text(self, type: Type) -> bool:
        return type.native == "time_ns"

    def split_nanos(self, moment: str, type: Type) -> tuple[str, str]:
        if type.native != "timestamp_ns":
            return super().split_nanos(moment, type)
        # It cannot be compared with a time outside 1677 to 2262, and a cast rounds 23:59:59.999999999 up.
        nanos = f"CASE WHEN isinf({moment}) THEN 0 ELSE nanosecond({moment}) % 1000 END"
        cut = f"make_timestamp((epoch_ns({moment}) - {nanos}) // 1000)"
        return f"CASE WHEN isfinite({moment}) THEN {cut} ELSE {moment}::TIMESTAMP END", nanos

    def interval(self, span: timedelta) -> str:
        return f"to_microseconds({span // timedelta(microseconds=1)})"

    def utc(self, instant: str) -> str:
        # AT TIME ZONE goes through a calendar library, row by row.
        return f"CASE WHEN isfinite({instant}) THEN make_timestamp(epoch_us({instant})) ELSE {instant}::TIMESTAMP END"


DUCKDB = DuckDBDialect()
