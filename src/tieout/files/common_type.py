"""One type for a column that the files of a glob store differently, and each file's values in that type."""

from collections.abc import Callable

from tieout.core.types import MOMENTS, NUMBERS, TEXT, Kind, Type
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.engines.duckdb.types import type_named

NO_TYPE = type_named('"null"')  # of a column that holds only NULL
MIXED = Type(Kind.TEXT, mixed=True)
_WIDEST_DECIMAL = 38
_MOST_ZEROS = 40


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
    if kinds <= {Kind.JSON, Kind.ARRAY}:
        return Type(Kind.JSON, as_text=True)
    return MIXED if kinds & {*NUMBERS, Kind.BOOLEAN} or MIXED in types else TEXT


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
        text = DUCKDB.to_text(value, type)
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

    It has an exponent only if it would take very many zeros.
    """
    mantissa = f"regexp_extract({text}, '[0-9.]+')"
    exponent = f"TRY_CAST(regexp_extract({text}, '[eE]([-+]?[0-9]+)', 1) AS INTEGER)"
    significant = f"ltrim(replace({mantissa}, '.', ''), '0')"
    # The digits have no zero at either end, and the point belongs after `point` of them.
    parts = (
        f"{{digits: rtrim({significant}, '0'), sign: regexp_extract({text}, '^-?'),"
        f" point: len({significant}) - len(split_part({mantissa}, '.', 2)) + coalesce({exponent}, 0)}}"
    )
    digits, point = "parts['digits']", "parts['point']"
    written = (
        f"CASE WHEN {digits} = '' THEN '0' ELSE parts['sign'] || CASE"
        f" WHEN {point} NOT BETWEEN -{_MOST_ZEROS} AND len({digits}) + {_MOST_ZEROS}"
        f" THEN rtrim({digits}[1] || '.' || {digits}[2:], '.') || 'e' || ({point} - 1)"
        f" WHEN {point} <= 0 THEN '0.' || repeat('0', -{point}) || {digits}"
        f" WHEN {point} >= len({digits}) THEN {digits} || repeat('0', {point} - len({digits}))"
        f" ELSE {digits}[:{point}] || '.' || {digits}[{point} + 1:] END END"
    )
    trimmed = rf"regexp_replace({text}, '^-(0)(?:\.0+)?$|\.0+$|(\.[0-9]*[1-9])0+$', '\1\2')"
    is_simple = f"{exponent} IS NULL AND (len({text}) <= {_MOST_ZEROS} OR contains(lower({text}), 'e'))"
    return f"CASE WHEN {is_simple} THEN {trimmed} ELSE invoke(lambda parts: {written}, {parts}) END"
