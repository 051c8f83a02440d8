"""The SQL of MySQL and MariaDB. The session is utf8mb4, and a backslash escapes in its strings."""

from datetime import UTC, datetime

from tieout.core.times import to_zone
from tieout.core.types import MOMENTS, Kind, Type
from tieout.sql.capabilities import Capabilities
from tieout.sql.dialect import Dialect
from tieout.sql.expressions import TRUE, Condition, enclose


class MySQLDialect(Dialect):
    tokenizer = "mysql"
    text_type, integer_type, double_type, timestamp_type = "CHAR", "SIGNED", "DOUBLE", "DATETIME(6)"
    capabilities = Capabilities(boolean_values=True, decimal_digits=65, decimal_places=30, max_columns=1000)

    def quote(self, name: str) -> str:
        return enclose(name, "`")

    def text(self, value: str) -> str:
        return enclose(value.replace("\\", "\\\\").replace("\0", "\\0"), "'")

    def normal(self, value: str, type: Type) -> str:
        if type.kind is Kind.INSTANT:
            # A TIMESTAMP is shown in the session's zone; this is its stored instant. Zero stays zero.
            seconds = f"UNIX_TIMESTAMP({value})"
            in_utc = f"CAST('1970-01-01' AS DATETIME(6)) + INTERVAL {seconds} SECOND"
            return f"CASE WHEN {seconds} > 0 THEN {in_utc} ELSE CAST({value} AS DATETIME(6)) END"
        if type.native == "year" or self.is_bits(type):
            return f"CAST({value} AS UNSIGNED)"
        if type.kind is Kind.TEXT:
            return f"CONVERT({value} USING utf8mb4)"
        return value

    def is_bits(self, type: Type) -> bool:
        return type.native.startswith("bit(")

    def bits_as(self, value: str, type: Type, kind: Kind) -> str:
        width = int(type.native[len("bit(") : -1])
        if kind is Kind.BINARY:
            return f"UNHEX(LPAD(HEX({value}), {(width + 7) // 8 * 2}, '0'))"
        return f"CONVERT(LPAD(BIN({value}), {width}, '0') USING utf8mb4)" if kind is Kind.TEXT else value

    def binary_collate(self, text: str) -> str:
        # Even utf8mb4_bin ignores trailing spaces, so compare bytes.
        return f"CAST({text} AS BINARY)"

    def partition_key(self, text: str) -> str:
        # A sort looks only at the first max_sort_length bytes, and a join on long text gets neither key nor hash.
        return f"UNHEX(SHA2({text}, 256))"

    def bytes_key(self, binary: str) -> str:
        return self.partition_key(binary)

    def from_binary_collate(self, key: str) -> str:
        return f"CONVERT({key} USING utf8mb4)"

    def replace_all(self, text: str, pattern: str, by: str) -> str:
        return f"REGEXP_REPLACE({text}, {self.text('(?-i)' + pattern)}, {self.text(by)})"

    def is_empty(self, text: str) -> Condition:
        return Condition(f"LENGTH({text}) = 0")

    def lower(self, text: str) -> str:
        return f"LOWER({text} COLLATE utf8mb4_unicode_520_ci)"

    def matches(self, text: str, pattern: str) -> Condition:
        whole = rf"(?-i)\A(?:{pattern})\z"
        return Condition(f"({text} REGEXP {self.text(whole)})")

    def extract(self, text: str, pattern: str) -> str:
        return f"COALESCE(REGEXP_SUBSTR({text}, {self.text('(?-i)' + pattern)}), '')"

    def to_text(self, value: str, type: Type) -> str:
        # FLOAT prints six digits of its nine, and DOUBLE(m,d) only d places.
        if type.kind is Kind.FLOAT and not type.as_text:
            value = self.cast(value, self.double_type)
        return self._cast_to_text(value, type)

    def hash(self, text: str) -> str:
        # MySQL 9.6 has no MD5.
        return f"CAST(CONV(LEFT(SHA2({text}, 256), 15), 16, 10) AS SIGNED)"

    def shortest_text(self, value: str, type: Type) -> str:
        text = self.to_text(value, type)
        return text if type.kind in (Kind.FLOAT, Kind.DATE) else self.without_trailing_zeros(text, type)

    def evaluated_once(self, select: str) -> str:
        return self.limit(select, 2**64 - 1)

    def not_nan(self, number: str, type: Type) -> str:
        return TRUE

    def finite(self, number: str, type: Type) -> str:
        return TRUE

    def as_double(self, number: str, type: Type) -> str:
        short, whole = super().as_double(number, type), self.cast(number, self.double_type)
        if not type.single:
            return whole
        return f"CASE WHEN CAST(CAST({short} AS FLOAT) AS DOUBLE) = {whole} THEN {short} ELSE {whole} END"

    def sum(self, number: str, type: Type) -> str:
        return self._plain_sum(number, type)

    def valid_moment(self, moment: str, type: Type) -> str:
        # Zero dates, and those that a lax sql_mode let in, such as 02-31.
        return f"DAY({moment}) BETWEEN 1 AND COALESCE(DAY(LAST_DAY({moment})), 0)"

    def intact(self, value: str, type: Type) -> str:
        # A temporary table turns a date such as 2024-02-31 into zeros.
        return self.shortest_text(value, type) if type.kind in MOMENTS else value

    def instant(self, moment: datetime) -> str:
        return self.timestamp(to_zone(moment, UTC))

    def utc(self, instant: str) -> str:
        return instant

    def plus_seconds(self, timestamp: str, seconds: str) -> str:
        return f"({timestamp} + INTERVAL ({seconds}) SECOND)"


MYSQL = MySQLDialect()
