"""Gives a column that arrived as text the DuckDB type that holds all of its values, if there is one."""

from collections.abc import Sequence
from dataclasses import replace

from tieout.core.types import Column, Kind, Type
from tieout.core.units import NUMBER
from tieout.engines.base import Relation
from tieout.engines.duckdb.connection import DuckDB
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.engines.duckdb.types import type_named
from tieout.sql.casts import CLOCK, DATE, OFFSET, number_size, safe_cast
from tieout.sql.expressions import only_if

_CLOCK = CLOCK.replace("{1,9}", "{1,6}0*")  # DuckDB keeps microseconds
_INFINITY = "|-?infinity"
_ZONELESS = {"TIMESTAMP": f"{DATE}(?:[T ]{_CLOCK})?{_INFINITY}"}
_ZONED = {"TIMESTAMP WITH TIME ZONE": f"{DATE}[T ]{_CLOCK}{OFFSET}{_INFINITY}"}
# For each kind, the types to try in turn, with the text that each reads exactly.
_PATTERNS = {
    Kind.FLOAT: {"DOUBLE": f"{NUMBER}|-?(?i:inf|infinity|nan)"},
    Kind.BOOLEAN: {"BOOLEAN": "[01]"},
    Kind.DATE: {"DATE": DATE + _INFINITY, **_ZONELESS},
    Kind.TIME: {"TIME": _CLOCK},
    Kind.UUID: {"UUID": "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"},
    Kind.TIMESTAMP: _ZONELESS | _ZONED,
    Kind.INSTANT: _ZONED | _ZONELESS,
}


def normalize_time(printed: str, kind: Kind) -> str:
    """SQL that drops a printed time's trailing zeros, and adds UTC's offset to an instant."""
    if kind in (Kind.TIME, Kind.TIMESTAMP, Kind.INSTANT):
        printed = rf"regexp_replace({printed}, '\.0+$|(\.[0-9]*[1-9])0+$', '\1')"
    if kind is Kind.INSTANT:  # but not on a zero date, a BC date or infinity
        return rf"regexp_replace({printed}, '^[0-9-]+-(?:0[1-9]|[1-3][0-9]) .*[0-9]$', '\0+00:00')"
    return printed


def infer_types(relation: Relation, wanted: Sequence[Column], engine: DuckDB) -> Relation:
    """`wanted` names text columns of the relation, each with the type that its source declares.

    `engine` is a connection that has stored nothing but the relation, whose tables the result may replace.
    """
    tests = {column: aggregates for column in wanted if (aggregates := _tests(relation.ref(column.name), column.type))}
    if not tests:
        return relation
    lists = ", ".join(f"[{', '.join(aggregates)}]" for aggregates in tests.values())
    answers = engine.execute(f"SELECT {lists} FROM {relation.sql} t")[0]
    names = {column.name: _type_name(column.type, answer) for column, answer in zip(tests, answers, strict=True)}
    values = {}
    for column in relation.columns:
        value = relation.ref(column.name)
        if name := names.get(column.name):
            column, value = Column(column.name, type_named(name)), DUCKDB.cast(value, name)
        values[column] = value
    if not any(names.values()):
        return relation
    table = engine.store(relation.select(values).sql)
    for text_table in engine.created[:-1]:
        engine.execute(f"DROP TABLE {text_table}")
    del engine.created[:-1]
    return Relation(engine, table, tuple(values))


def _tests(text: str, type: Type) -> list[str]:
    def count_invalid(condition: str) -> str:
        return DUCKDB.count_where(f"NOT {condition}")

    if type.kind in (Kind.INTEGER, Kind.DECIMAL):
        # Nearly all numbers are plain, and those are measured far more cheaply.
        plain = DUCKDB.matches(text, r"-?[0-9]+(?:\.[0-9]+)?")
        other = safe_cast(DUCKDB, only_if(f"NOT {plain}", text), Type(Kind.TEXT), Kind.DECIMAL)
        digits, places = number_size(replace(other, fits=f"CASE WHEN {plain} THEN FALSE ELSE {other.fits} END"))
        point = f"strpos({text} || '.', '.')"
        whole = f"{point} - 1 - starts_with({text}, '-')::INTEGER"
        return [
            count_invalid(f"CASE WHEN {plain} THEN TRUE ELSE {other.fits} END"),
            f"greatest(max({only_if(plain, whole)}), {digits}, 1)",
            f"greatest(max({only_if(plain, f'length({text}) - {point}')}), {places}, 0)",
        ]
    if type.kind is Kind.JSON:
        return [count_invalid(f"json_valid({text})")]
    return [
        count_invalid(
            f"({DUCKDB.matches(text, pattern)} AND ({text} IS NULL OR TRY_CAST({text} AS {name}) IS NOT NULL))"
        )
        for name, pattern in _PATTERNS.get(type.kind, {}).items()
    ]


def _type_name(type: Type, answer: list[int]) -> str | None:
    if type.kind not in (Kind.INTEGER, Kind.DECIMAL):
        names = ["JSON"] if type.kind is Kind.JSON else _PATTERNS[type.kind]
        name = next((name for name, invalid in zip(names, answer, strict=True) if not invalid), None)
        return "FLOAT" if name and type.single else name
    invalid, digits, places = answer
    if invalid or digits + places > 38:
        return None
    if type.kind is Kind.INTEGER and not places:
        return "BIGINT" if digits <= 18 else "HUGEINT"
    places = min(max(places, type.scale or 0), 38 - digits)
    return f"DECIMAL({digits + places},{places})"
