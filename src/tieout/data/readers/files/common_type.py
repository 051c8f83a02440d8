"""One type for a column that the files of a glob store differently, and each file's values in that type."""

from collections.abc import Callable

from tieout.core.types import MOMENTS, NUMBERS, TEXT, Kind, Type
from tieout.data.engines.duckdb import type_named
from tieout.sql.duckdb import DUCKDB

NO_TYPE = type_named('"null"')  # of a column that holds only NULL
_WIDEST_DECIMAL = 38


def common_type(types: list[Type], fit_doubles: Callable[[], bool]) -> Type | None:
    """A type that holds every file's values, if there is one. DuckDB's own choice would round some."""
    types = [type for type in types if type != NO_TYPE] or [TEXT]
    kinds, is_text = {type.kind for type in types}, any(type.as_text for type in types)
    if len(set(types)) == 1:
        return types[0]
    if kinds <= NUMBERS:
        exact = None if is_text else _number_type(types, fit_doubles)
        return exact or Type(Kind.FLOAT if Kind.FLOAT in kinds else Kind.DECIMAL, as_text=True)
    if kinds <= MOMENTS:
        if is_text or any(type.native == "timestamp_ns" for type in types):
            return Type(Kind.INSTANT if kinds == {Kind.INSTANT} else Kind.TIMESTAMP, as_text=True)
        return type_named("timestamp with time zone" if Kind.INSTANT in kinds else "timestamp")
    if kinds == {Kind.TIME}:
        return Type(Kind.TIME, as_text=True)
    if Kind.BINARY in kinds:
        return None
    return Type(Kind.JSON, as_text=True) if kinds <= {Kind.JSON, Kind.ARRAY} else TEXT


def _number_type(types: list[Type], fit_doubles: Callable[[], bool]) -> Type | None:
    if any(type.kind is Kind.FLOAT for type in types):
        return type_named("double") if fit_doubles() else None
    if all(type.kind is Kind.INTEGER and type.native != "uhugeint" for type in types):
        return type_named("hugeint")
    scale = max(type.scale or 0 for type in types)
    precision = max((type.precision or _WIDEST_DECIMAL) - (type.scale or 0) for type in types) + scale
    return type_named(f"decimal({precision},{scale})") if precision <= _WIDEST_DECIMAL else None


def fits_double(value: str, type: Type) -> str:
    """SQL that holds if a double prints as this integer or decimal."""
    if type.kind is Kind.INTEGER:
        return f"abs({value}::DOUBLE) < {2**53}"
    return f"{DUCKDB.number_key(f'{value}::VARCHAR')} = {DUCKDB.number_key(f'{value}::VARCHAR::DOUBLE::VARCHAR')}"


def converted(value: str, type: Type, wanted: Type) -> str:
    if type == wanted:
        return value
    if type == NO_TYPE:
        return f"CAST({value} AS {'VARCHAR' if wanted.is_text else wanted.native})"
    if wanted.is_text:
        text = DUCKDB.printed(value, type)
        if type.kind is Kind.INSTANT and not type.as_text:
            return f"({text} || CASE WHEN isfinite({value}) THEN '+00' ELSE '' END)"
        return plain_number(text) if type.kind in NUMBERS and wanted.kind is Kind.TEXT else text
    if wanted.kind is Kind.INSTANT:
        return _in_zone(f"CAST({value} AS TIMESTAMP)")
    if wanted.kind is Kind.FLOAT and type.kind is not Kind.INTEGER:
        value = f"CAST({value} AS VARCHAR)"  # as it prints: 15.1, not 15.100000381
    return f"CAST({value} AS {wanted.native})"


def _in_zone(wall: str) -> str:
    """A zoneless time in the connection's zone. In the repeated hour, DuckDB's cast alone takes the later one."""
    earlier = f"(({wall} - INTERVAL 1 DAY)::TIMESTAMPTZ + INTERVAL 24 HOURS)"
    return f"CASE WHEN {earlier}::TIMESTAMP = {wall} THEN {earlier} ELSE {wall}::TIMESTAMPTZ END"


def plain_number(text: str) -> str:
    """SQL for the one way in which a number is written among text: 1, 1.0 and 10e-1 are all `1`.

    It has an exponent only if it would take more than 40 zeros.
    """
    mantissa = f"regexp_extract({text}, '[0-9.]+')"
    exponent = f"TRY_CAST(regexp_extract({text}, '[eE]([-+]?[0-9]+)', 1) AS INTEGER)"
    significant = f"ltrim(replace({mantissa}, '.', ''), '0')"
    # `n.digits` has no zero at either end, and the point belongs after `n.point` of them.
    parts = (
        f"{{digits: rtrim({significant}, '0'), sign: regexp_extract({text}, '^-?'),"
        f" point: len({significant}) - len(split_part({mantissa}, '.', 2)) + {exponent}}}"
    )
    written = (
        "CASE WHEN n.digits = '' THEN '0' ELSE n.sign || CASE"
        " WHEN n.point NOT BETWEEN -40 AND len(n.digits) + 40"
        " THEN rtrim(n.digits[1] || '.' || n.digits[2:], '.') || 'e' || (n.point - 1)"
        " WHEN n.point <= 0 THEN '0.' || repeat('0', -n.point) || n.digits"
        " WHEN n.point >= len(n.digits) THEN n.digits || repeat('0', n.point - len(n.digits))"
        " ELSE n.digits[:n.point] || '.' || n.digits[n.point + 1:] END END"
    )
    trimmed = rf"regexp_replace({text}, '^-(0)(?:\.0+)?$|\.0+$|(\.[0-9]*[1-9])0+$', '\1\2')"
    return f"CASE WHEN {exponent} IS NULL THEN {trimmed} ELSE list_transform([{parts}], lambda n: {written})[1] END"
