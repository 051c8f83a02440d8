"""DuckDB's column types."""

import re

from tieout.core.types import Kind, Type

_INTEGER_DIGITS = {"tinyint": 3, "smallint": 5, "integer": 10, "bigint": 20, "hugeint": 39}
_KINDS = {
    "varchar": Kind.TEXT,
    "boolean": Kind.BOOLEAN,
    "date": Kind.DATE,
    "timestamp with time zone": Kind.INSTANT,
    "interval": Kind.INTERVAL,
    "blob": Kind.BINARY,
    "uuid": Kind.UUID,
    "json": Kind.JSON,
    **dict.fromkeys(("time", "time_ns"), Kind.TIME),
    **dict.fromkeys(("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"), Kind.TIMESTAMP),
}


def type_named(name: str) -> Type:
    native = name.lower()
    if native.endswith("]"):
        return Type(Kind.ARRAY, native)
    if digits := _INTEGER_DIGITS.get(native.removeprefix("u")):
        return Type(Kind.INTEGER, native, digits, 0)
    if decimal := re.fullmatch(r"decimal\((\d+), ?(\d+)\)", native):
        return Type(Kind.DECIMAL, native, int(decimal[1]), int(decimal[2]))
    if native in ("float", "double"):
        return Type(Kind.FLOAT, native, 32 if native == "float" else 64)
    if native == "timestamptz_ns":  # few functions take it
        return Type(Kind.INSTANT, native, as_text=True)
    if native.startswith("enum"):
        return Type(Kind.TEXT, "enum")
    return Type(Kind.JSON if native.startswith(("struct", "map")) else _KINDS.get(native, Kind.OTHER), native)
