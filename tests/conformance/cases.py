"""What is equal, for every type. Each case is a column of one type opposite a column of another.

`equal` and `different` list pairs of a source's and a target's value. Two values of a case are equal only where a
pair says so, or where they are the same in Python. Zoneless times are in `ZONE`.
"""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal as D
from math import inf, nan
from uuid import UUID

import pyarrow as pa
from conformance.harnesses import TYPES

ZONE = "Europe/Amsterdam"


@dataclass(frozen=True)
class Case:
    name: str
    types: tuple[pa.DataType, pa.DataType]
    equal: list
    different: list
    normalize: tuple[str, ...] = ()

    def suits(self, *engines):
        """Whether the first engine holds the source's values, and the second the target's."""
        sides = zip(*self.equal, *self.different, strict=True)
        return all(engine.holds(*side) for engine, *side in zip(engines, self.types, sides, strict=True))

    def reversed(self):
        equal, different = ([pair[::-1] for pair in pairs] for pairs in (self.equal, self.different))
        return replace(self, types=self.types[::-1], equal=equal, different=different)

    @property
    def column(self):
        return f"c_{self.name}"

    @property
    def is_one_type(self):
        return self.types[0] == self.types[1]

    @property
    def reads_text(self):
        """Whether text stands opposite a typed column."""
        return self.types.count(pa.string()) == 1


def array(values, type):
    return pa.array([value and value.bytes for value in values] if type == pa.uuid() else values, type)


def case(name, source, target, equal, different, normalize=()):
    types = tuple(TYPES[type] if isinstance(type, str) else type for type in (source, target))
    return Case(name, types, equal, different, normalize)


def same(*values):
    return [(value, value) for value in values]


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def months(count, days=0):
    return pa.MonthDayNano([count, days, 0])


DAY, NOON, TICK = date(2024, 2, 29), datetime(2024, 2, 29, 12), timedelta(microseconds=1)
MIDNIGHT, HOUR = datetime(2024, 2, 29), timedelta(hours=1)
ID, OTHER_ID = UUID("0a000000-0000-4000-8000-0000000000bc"), UUID("0a000000-0000-4000-8000-0000000000bd")
LONG = D("12345678901234567890123456789012.25")
LONGER = D("12345678901234567890123456789012.2501")
CENTS, FINE = pa.decimal128(12, 2), pa.decimal128(18, 5)

CASES = [
    # Numbers
    case(
        "integers", "int64", "int64", same(0, 2**63 - 1, -(2**63)), [(2**53, 2**53 + 1), (0, None), (None, 1), (5, -5)]
    ),
    case("integer_widths", "int32", "int64", same(-1, 2**31 - 1), [(1, 2**32 + 1)]),
    case("integer_decimal", "int64", CENTS, [(1, D("1.00")), (100, D(100))], [(10, D("10.25")), (2, D("0.20"))]),
    case("integer_float", "int64", "float64", [(1, 1.0), (2**53, 2.0**53)], [(2**53 + 1, 2.0**53), (2, 2.5)]),
    case("cents", CENTS, CENTS, same(D("-0.01")), [(D("10.25"), D("10.26"))]),
    case("decimals", CENTS, FINE, [(D("10.50"), D("10.50000")), (D(0), D(0))], [(D("10.25"), D("10.25001"))]),
    case("long_decimals", pa.decimal128(34, 2), pa.decimal128(38, 4), same(LONG), [(LONG, LONGER)]),
    case("decimal_float", CENTS, "float64", [(D("0.10"), 0.1), (D("19.99"), 19.99)], [(D("0.30"), 0.1 + 0.2)]),
    case(
        "floats", "float64", "float64", same(0.1, 1e21, 1e-7, 1.7976931348623157e308), [(0.3, 0.1 + 0.2), (5e-324, 0.0)]
    ),
    case("float_zeros", "float64", "float64", [(0.0, -0.0)], [(-0.0, None)]),
    case("not_numbers", "float64", "float64", same(nan, inf), [(nan, None), (nan, 0.0), (inf, -inf)]),
    case("singles", "float32", "float32", same(15.1), [(16777215.0, 16777214.0)]),
    case("single_double", "float32", "float64", same(15.1, 0.5), [(0.1, 0.10000000149011612)]),
    case("single_decimal", "float32", CENTS, [(15.1, D("15.10"))], [(0.125, D("0.13"))]),
    case(
        "text_integer",
        "text",
        "int64",
        [("7", 7), ("12.0", 12), ("1e3", 1000), ("-3", -3), ("0", 0)],
        [("12.7", 13), ("abc", 0), ("abc", None), ("0x1F", 31), ("9007199254740993", 2**53)],
    ),
    case("code_integer", "text", "int64", [("70", 70)], [("007", 7), ("+3120", 3120)]),
    case("text_decimal", "text", CENTS, [("10.5", D("10.50")), ("0.10", D("0.10"))], [("10.251", D("10.25"))]),
    case("text_float", "text", "float64", [("0.1", 0.1), ("1e21", 1e21)], [("0.3", 0.1 + 0.2)]),
    # Booleans
    case("booleans", "boolean", "boolean", same(True, False), [(True, False), (True, None)]),
    case("integer_boolean", "int32", "boolean", [(1, True), (0, False)], [(2, True), (None, False)]),
    case(
        "text_boolean",
        "text",
        "boolean",
        [("Y", True), ("no", False), ("n", False), ("TRUE", True)],
        [("n", True), ("maybe", None)],
    ),
    # Text
    case(
        "text",
        "text",
        "text",
        same("it's", 'a,"b"', "x\ny", "臺北", "😀", "\\N", "NULL", "a\\b"),
        [
            ("a", "A"),
            ("a", "a "),
            ("a", " a"),
            ("a", "á"),
            ("é", "e\u0301"),
            ("ß", "ss"),
            ("😀", "😁"),
            ("007", "7"),
            ("10.50", "10.5"),
            ("NULL", None),
            ("\\N", None),
        ],
    ),
    case("empty_text", "text", "text", same(""), [("", None), (None, ""), ("", " ")]),
    # Times
    case("dates", "date", "date", same(DAY, date(1600, 1, 1), date(9999, 12, 31)), [(DAY, date(2024, 3, 1))]),
    case("date_timestamp", "date", "timestamp", [(DAY, MIDNIGHT)], [(DAY, NOON)]),
    case("date_instant", "date", "instant", [(DAY, utc(2024, 2, 28, 23))], [(DAY, utc(2024, 2, 29))]),
    case(
        "timestamps",
        "timestamp",
        "timestamp",
        same(NOON, datetime(9999, 12, 31, 23, 59, 59)),
        [(NOON, NOON + HOUR), (datetime(2024, 3, 31, 2, 30), datetime(2024, 3, 31, 3, 30))],
    ),
    case("microseconds", "timestamp", "timestamp", same(NOON + TICK), [(NOON, NOON + TICK)]),
    case(
        "instants",
        "instant",
        "instant",
        same(utc(2024, 2, 29)),
        [(utc(2024, 10, 27, 0, 30), utc(2024, 10, 27, 1, 30)), (utc(2024, 3, 1), utc(2024, 3, 1) + TICK)],
    ),
    case(
        "timestamp_instant",
        "timestamp",
        "instant",
        [(NOON, utc(2024, 2, 29, 11)), (datetime(2024, 7, 1, 12), utc(2024, 7, 1, 10))],
        [(NOON, utc(2024, 2, 29, 12))],
    ),
    case(
        "repeated_hour",
        "timestamp",
        "instant",
        [(datetime(2024, 10, 27, 2, 30), utc(2024, 10, 27, 0, 30))],
        [(datetime(2024, 10, 27, 2, 30), utc(2024, 10, 27, 1, 30))],
    ),
    case(
        "text_date",
        "text",
        "date",
        [("2024-02-29", DAY), ("2024-02-29 00:00:00", DAY)],
        [("2024-02-29 12:00:00", DAY), ("2023-02-29", date(2023, 3, 1)), ("soon", None)],
    ),
    case(
        "text_timestamp",
        "text",
        "timestamp",
        [("2024-02-29T12:00:00", NOON), ("2024-02-29T11:00:00Z", NOON)],
        [("2024-02-29 12:00:00.000001", NOON), ("2024-02-29T12:00:00Z", NOON)],
    ),
    case(
        "text_instant",
        "text",
        "instant",
        [("2024-02-29T12:00:00+02:00", utc(2024, 2, 29, 10)), ("2024-02-29 12:00:00", utc(2024, 2, 29, 11))],
        [("2024-02-29T12:00:00+02:00", utc(2024, 2, 29, 12))],
    ),
    case(
        "times", "time", "time", same(time(0), time(23, 59, 59, 999999)), [(time(7), time(7, 0, 0, 1)), (time(0), None)]
    ),
    case(
        "text_time",
        "text",
        "time",
        [("07:00", time(7)), ("07:00:00.5", time(7, 0, 0, 500000))],
        [("7:01", time(19, 1))],
    ),
    # Intervals
    case("intervals", "interval", "interval", same(26 * HOUR, -HOUR), [(HOUR, HOUR + TICK), (2 * HOUR, -2 * HOUR)]),
    case("days_hours", "months", "interval", [(months(0, 1), 24 * HOUR)], [(months(1), 30 * 24 * HOUR)]),
    case("months", "months", "months", same(months(1, 2)), [(months(1), months(0, 30)), (months(12), months(0, 360))]),
    case("time_interval", "time", "interval", [(time(7), 7 * HOUR)], [(time(2), 26 * HOUR)]),
    case(
        "text_interval",
        "text",
        "interval",
        [("1 day 02:00:00", 26 * HOUR), ("01:00:00", HOUR)],
        [("02:00:00", 3 * HOUR)],
    ),
    case("iso_interval", "text", "interval", [("P1DT2H", 26 * HOUR), ("PT90M", 1.5 * HOUR)], [("PT5H", 6 * HOUR)]),
    # JSON
    case(
        "json",
        "json",
        "json",
        [('{"a": 1, "b": [2]}', '{"b":[2],"a":1}'), ('{"n": 1}', '{"n": 1.0}')],
        [
            ('{"a": "x"}', '{"a": "X"}'),
            ("[1, 2]", "[2, 1]"),
            ('{"s": 1}', '{"s": "1"}'),
            ('{"z": null}', "{}"),
            ("[9007199254740993]", "[9007199254740992]"),
            ("null", None),
        ],
    ),
    case(
        "text_json",
        "text",
        "json",
        [('{"b":2,"a":"\\u00e9"}', '{"a": "é", "b": 2}')],
        [('{"a": 1}', '{"a": 2}'), ("{oops", None)],
    ),
    # Binary and UUID
    case("binary", "binary", "binary", same(b"\x00\xff", b""), [(b"a", b"A"), (b"a", b"a\x00"), (b"", None)]),
    case(
        "text_binary",
        "text",
        "binary",
        [("é", "é".encode()), ("0x00ff", b"\x00\xff"), ("\\x6162", b"ab")],
        [("c", b"C")],
    ),
    case("empty_hex", "text", "binary", [("\\x", b"")], [("\\x00", b"")]),
    case("uuids", "uuid", "uuid", same(ID), [(ID, OTHER_ID)]),
    case(
        "text_uuid",
        "text",
        "uuid",
        [(str(ID).upper(), ID), (ID.hex, ID), (str(ID), ID)],
        [(str(ID), OTHER_ID), ("none", None)],
    ),
    case("binary_uuid", "binary", "uuid", [(ID.bytes, ID)], [(ID.bytes, OTHER_ID)]),
    # Arrays
    case("int_arrays", "int_array", "int_array", same([1, None], []), [([1, 2], [2, 1]), ([], None), ([None], [])]),
    case(
        "text_arrays",
        "text_array",
        "text_array",
        same(["a,b", '"', "é"]),
        [(["a,b"], ["a", "b"]), (["a"], ["A"]), (["NULL"], [None]), ([""], [])],
    ),
    case(
        "float_arrays", "float_array", "float_array", same([1.5, nan], [1e21]), [([0.3], [0.1 + 0.2]), ([nan], [None])]
    ),
    case("int_float_arrays", "int_array", "float_array", [([1, 2], [1.0, 2.0])], [([3], [3.5])]),
    case("json_array", "json", "int_array", [("[1,2]", [1, 2])], [('["3"]', [3])]),
    case("text_array", "text", "int_array", [("{1,2}", [1, 2]), ("[1, 2]", [1, 2])], [("{3,4}", [4, 3])]),
    # normalize
    case(
        "trim",
        "text",
        "text",
        [(" a ", "a"), ("\tb\n", "b"), ("c\u00a0", "\u3000c")],
        [("a b", "a  b"), ("a ", "A")],
        ["trim"],
    ),
    case("trim_to_empty", "text", "text", [(" ", "")], [(" ", None)], ["trim"]),
    case("case", "text", "text", [("Paid", "pAID"), ("ÉÄ", "éä"), ("Ж", "ж")], [("a", "A "), ("a", "á")], ["case"]),
    case(
        "empty_is_null", "text", "text", [("", None), (None, ""), ("", "")], [(" ", None), ("", "a")], ["empty_is_null"]
    ),
    case("all_three", "text", "text", [("  ", None), (" Ab", "aB ")], [("a", None)], ["trim", "case", "empty_is_null"]),
    case("empty_integer", "text", "int64", [("", None)], [("", 0)], ["empty_is_null"]),
    case("empty_binary", "binary", "binary", [(b"", None), (None, b"")], [(b"\x00", None)], ["empty_is_null"]),
    case("case_json", "text", "json", [('{"A": "X"}', '{"A": "X"}')], [('{"A": "X"}', '{"a": "x"}')], ["case"]),
]
# On one server, these are judged in DuckDB alone.
NO_FINGERPRINT = {
    *("integer_float", "single_double", "single_decimal", "date_instant", "timestamp_instant", "repeated_hour"),
    *("text_float", "text_instant", "text_time", "text_interval", "iso_interval", "time_interval"),
    *("text_binary", "empty_hex", "binary_uuid", "int_float_arrays", "json_array", "text_array"),
}
