"""From the server's description of a result's column to its type."""

from typing import Any

from pymysql.constants import FIELD_TYPE, FLAG

from tieout.core.types import Kind, Type

_BINARY_CHARSET = 63
_INTEGERS = {
    FIELD_TYPE.TINY: ("tinyint", 3),
    FIELD_TYPE.SHORT: ("smallint", 5),
    FIELD_TYPE.INT24: ("mediumint", 8),
    FIELD_TYPE.LONG: ("int", 10),
    FIELD_TYPE.LONGLONG: ("bigint", 20),
}
_FIXED = {
    FIELD_TYPE.YEAR: Type(Kind.INTEGER, "year", 4, 0),
    FIELD_TYPE.FLOAT: Type(Kind.FLOAT, "float", 32),
    FIELD_TYPE.DOUBLE: Type(Kind.FLOAT, "double", 64),
    FIELD_TYPE.DATE: Type(Kind.DATE, "date"),
    FIELD_TYPE.NEWDATE: Type(Kind.DATE, "date"),
    FIELD_TYPE.DATETIME: Type(Kind.TIMESTAMP, "datetime"),
    FIELD_TYPE.TIMESTAMP: Type(Kind.INSTANT, "timestamp"),
    FIELD_TYPE.TIME: Type(Kind.TIME, "time"),
    FIELD_TYPE.JSON: Type(Kind.JSON, "json"),
    FIELD_TYPE.GEOMETRY: Type(Kind.BINARY, "geometry"),
    FIELD_TYPE.NULL: Type(Kind.TEXT, "null"),
}


def field_type(field: Any) -> Type:
    unsigned = bool(field.flags & FLAG.UNSIGNED)
    if field.type_code == FIELD_TYPE.TINY and field.length == 1:
        return Type(Kind.INTEGER, "tinyint(1)", 3, 0)  # BOOLEAN, which can hold 2
    if field.type_code in _INTEGERS:
        name, digits = _INTEGERS[field.type_code]
        return Type(Kind.INTEGER, f"{name} unsigned" if unsigned else name, digits, 0)
    if field.type_code in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        digits = field.length - bool(field.scale) - (not unsigned)  # the length counts the point and the sign
        return Type(Kind.DECIMAL, "decimal", max(digits, field.scale, 1), field.scale)
    if field.type_code == FIELD_TYPE.BIT:
        return Type(Kind.INTEGER, f"bit({field.length})", 20, 0)
    if field.type_code in _FIXED:
        return _FIXED[field.type_code]
    if field.charsetnr == _BINARY_CHARSET:
        return Type(Kind.BINARY, "binary")
    return Type(Kind.TEXT, "enum" if field.flags & FLAG.ENUM else "set" if field.flags & FLAG.SET else "varchar")


def may_be_special(field: Any) -> bool:
    """Whether this could be a stored JSON or UUID column of MariaDB."""
    is_text = field.type_code in (FIELD_TYPE.BLOB, FIELD_TYPE.LONG_BLOB, FIELD_TYPE.STRING)
    return bool(is_text and field.org_table and field.flags & FLAG.BINARY and field.charsetnr != _BINARY_CHARSET)
