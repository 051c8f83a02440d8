"""What an engine must be able to say. Conditions that these methods return are safe inside AND and OR."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

from tieout.core.types import Kind, Type
from tieout.sql.basic_dialect import BasicDialect
from tieout.sql.capabilities import Capabilities
from tieout.sql.expressions import FALSE, TRUE, Condition, Value, flag, only_if

NO_NANOS = "0"


class Dialect(BasicDialect):
    """The spelling that most engines share. A subclass states only how its engine differs, and why."""

    text_type = "VARCHAR"
    integer_type = "BIGINT"
    double_type = "DOUBLE"
    timestamp_type = "TIMESTAMP"
    capabilities: Capabilities

    # Conditions

    def boolean(self, value: bool) -> Value:
        """A literal to compare with a column of `Kind.BOOLEAN`."""
        return str(value).upper() if self.capabilities.boolean_values else str(int(value))

    def as_value(self, condition: str) -> Value:
        """A condition as a value of `Kind.BOOLEAN`, which is NULL where the condition is unknown."""
        if self.capabilities.boolean_values:
            return f"({condition})"
        return f"CASE WHEN {condition} THEN 1 WHEN NOT ({condition}) THEN 0 END"

    def as_condition(self, boolean: Value) -> Condition:
        return Condition(boolean if self.capabilities.boolean_values else f"{boolean} = 1")

    def if_else(self, guard: str, then: str, otherwise: str | None = None) -> Condition:
        """The condition `then` where `guard` holds, else `otherwise` or unknown. `guard` is evaluated first."""
        if guard == TRUE:
            return Condition(then)
        rest = "" if otherwise is None else f" ELSE {self.as_value(otherwise)}"
        return self.as_condition(f"CASE WHEN {guard} THEN {self.as_value(then)}{rest} END")

    def is_not_true(self, condition: str) -> Condition:
        return Condition(f"({condition}) IS NOT TRUE" if self.capabilities.boolean_values else f"{flag(condition)} = 0")

    def count_where(self, condition: str) -> str:
        # COUNT_IF is absent or NULL on no rows, and many FILTERs are slow in DuckDB.
        return "0" if condition == FALSE else f"COUNT({'*' if condition == TRUE else only_if(condition, '1')})"

    def cast(self, value: str, type_name: str) -> str:
        return f"CAST({value} AS {type_name})"

    # Text

    def partition_key(self, text: str) -> str:
        """Like `exact`, for PARTITION BY and for joins."""
        return self.binary_collate(text)

    def from_binary_collate(self, exact: str) -> str:
        """What `exact` gave, as text again."""
        return exact

    def replace_all(self, text: str, pattern: str, by: str) -> str:
        """`text` with every match of a pattern replaced. `by` is plain letters or digits."""
        return f"REGEXP_REPLACE({self.binary_collate(text)}, {self.text(pattern)}, {self.text(by)}, 'g')"

    def concat(self, *texts: Value) -> Value:
        """Engines disagree on whether a NULL part makes the result NULL, so callers must not depend on it."""
        return f"CONCAT({', '.join(texts)})"

    def trim(self, text: Value, character: str = " ") -> Value:
        return f"TRIM({text})" if character == " " else f"TRIM(BOTH {self.text(character)} FROM {text})"

    def substring(self, text: Value, start: int, length: int) -> Value:
        """`start` counts from 1."""
        return f"SUBSTRING({text}, {start}, {length})"

    def length(self, text: str) -> str:
        return f"CHAR_LENGTH({text})"

    def is_empty(self, text: str) -> str:
        return f"{self.binary_collate(text)} = ''"

    def contains(self, text: str, part: str) -> str:
        return f"POSITION({self.binary_collate(part)} IN {self.binary_collate(text)}) > 0"

    def lower(self, text: str) -> str:
        return f"LOWER({text})"

    def casefold(self, text: str) -> str:
        """Without letter case. Engines disagree on the dotted I and the final sigma, so those are set here."""
        lowered = self.lower(f"REPLACE({text}, {self.text('İ')}, 'i')")
        return f"REPLACE({lowered}, {self.text('ς')}, {self.text('σ')})"

    def matches(self, text: str, pattern: str) -> str:
        """Whether the whole text matches a pattern in the syntax that `regex.portable` gives."""
        raise NotImplementedError

    def users_pattern(self, pattern: str, *, ignore_case: bool) -> str | None:
        """An RE2 pattern for `matches`, or None if this engine cannot give it RE2's meaning."""
        from tieout.sql.regex import portable

        return portable(pattern, ignore_case=ignore_case)

    def extract(self, text: str, pattern: str) -> str:
        """The first match of a pattern that has no capturing group, or ''."""
        raise NotImplementedError

    def to_text(self, value: str, type: Type) -> str:
        """Any value as text, which `printing.tidy` makes the same on every engine. Instants are in UTC."""
        if type.is_text:
            return value
        if type.kind is Kind.BINARY:
            return f"HEX({value})"
        return self.cast(self.utc(value) if type.kind is Kind.INSTANT else value, self.text_type)

    # Numbers

    def not_nan(self, number: str, type: Type) -> str:
        # Where NaN exists it equals itself, and is greater than any number.
        return f"{number} <> {self.double(float('nan'))}" if type.kind is Kind.FLOAT else TRUE

    def finite(self, number: str, type: Type) -> str:
        return f"ABS({number}) < {self.double(float('inf'))}" if type.kind is Kind.FLOAT else TRUE

    def double(self, number: float) -> str:
        return self.cast(self.text(repr(number).replace("inf", "Infinity").replace("nan", "NaN")), self.double_type)

    def as_double(self, number: str, type: Type) -> str:
        """A 4-byte float becomes the double that it prints as: 15.1, not 15.100000381."""
        return self.cast(self.cast(number, self.text_type) if type.single else number, self.double_type)

    def remainder(self, number: Value, divisor: Value) -> Value:
        """Of integers or decimals."""
        return f"MOD({number}, {divisor})"

    def floor(self, double: str) -> str:
        return f"FLOOR({double})"

    def decimal(self, text: str, precision: int, scale: int) -> str:
        """Text that spells a number of this size, as a decimal."""
        return self.cast(text, f"DECIMAL({precision}, {scale})")

    def number_key(self, text: str) -> str:
        """For text that spells a number: a value that is equal where the numbers are."""
        raise NotImplementedError

    def times(self, number: str, count: str, precision: int, scale: int) -> str:
        """The exact product of a decimal of this size and a count, if it has fewer than `decimal_digits` digits."""
        room = self.capabilities.decimal_digits
        return f"{self.cast(number, f'DECIMAL({room}, {scale})' if room else 'NUMERIC')} * {count}"

    def sum(self, number: str, type: Type) -> str:
        """A sum that neither overflows nor rounds, floats aside."""
        return f"SUM({self.as_double(number, type) if type.single else number})"

    # Dates and times

    def valid_moment(self, moment: str, type: Type) -> str:
        """False for a stored date that is on no calendar."""
        return TRUE

    def split_nanos(self, moment: str, type: Type) -> tuple[str, str]:
        """A stored time cut to the microsecond, and the nanoseconds that were cut off."""
        return moment, NO_NANOS

    def date(self, day: date) -> Value:
        return f"DATE '{day.isoformat()}'"

    def time(self, clock: time) -> Value:
        return f"TIME '{clock.isoformat()}'"

    def timestamp(self, wall: datetime) -> str:
        return self.cast(self.text(wall.replace(tzinfo=None).isoformat(" ")), self.timestamp_type)

    def instant(self, moment: datetime) -> str:
        """A literal to compare with a column of `Kind.INSTANT`."""
        return f"TIMESTAMP WITH TIME ZONE {self.text(moment.isoformat(' '))}"

    def utc(self, instant: str) -> str:
        """An instant as a zoneless timestamp in UTC."""
        return f"({instant} AT TIME ZONE 'UTC')"

    def interval(self, span: timedelta) -> str:
        """A literal. Engines order intervals as if a day were 24 hours, and a month 30 days."""
        return f"INTERVAL '{Decimal(span // timedelta(microseconds=1)).scaleb(-6):f}' SECOND"

    def plus_seconds(self, timestamp: str, seconds: str) -> str:
        return f"({timestamp} + ({seconds}) * INTERVAL '1' SECOND)"
