"""Equality keys: DuckDB SQL that is equal exactly where the values are, to join, group or count by."""

from dataclasses import dataclass, replace

from tieout.core.types import Kind, Type
from tieout.engines.duckdb.connection import DuckDB
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.equality.canonical import as_timestamp, canonical_text, cast, in_utc
from tieout.equality.macros import install_macros
from tieout.equality.operand import Family, Operand, family_of


@dataclass(frozen=True)
class Keys:
    family: Family
    type: str  # DuckDB's, of both keys
    sql: tuple[str, str]


def equality_keys(engine: DuckDB, first: Operand, second: Operand, read_as: Kind | None = None) -> Keys:
    """A key for each of two values. If both are text, `read_as` says what to read them as."""
    if read_as and first.type.kind is second.type.kind is Kind.TEXT:
        family = family_of(Type(read_as), first.type)
        keys = Keys(family, "VARCHAR", (text_as(read_as, first, second), text_as(read_as, second, first)))
    elif typed := _typed(family := family_of(first.type, second.type), first, second):
        keys = Keys(family, typed[0], typed[1:])
    else:
        keys = Keys(family, "VARCHAR", (canonical_text(family, first, second), canonical_text(family, second, first)))
    if any("tieout_" in sql for sql in keys.sql):
        install_macros(engine)
    return keys


def equality_key(engine: DuckDB, value: Operand, read_as: Kind | None = None) -> str:
    """The key that tells the values of one column apart."""
    return equality_keys(engine, value, value, read_as).sql[0]


def text_as(kind: Kind, value: Operand, other: Operand) -> str:
    """The canonical text of text that is read as a number or a time."""
    return canonical_text(family_of(Type(kind), value.type), value, replace(other, type=Type(kind)))


def _typed(family: Family, source: Operand, target: Operand) -> tuple[str, str, str] | None:
    """A type that holds both sides exactly, and each side in it."""
    first, second = source.type, target.type
    if first.is_text or second.is_text:
        return None
    if family is Family.MOMENT and not any(type.native.endswith("ns") for type in (first, second)):
        if first.kind is second.kind and not in_utc(source, target):
            native = first.native if first == second else "timestamp"
            return native.upper(), cast(source, native), cast(target, native)
        return "TIMESTAMP", as_timestamp(source, target), as_timestamp(target, source)
    if first == second and family is not Family.TEXT and family is not Family.JSON:
        is_plain = first.kind is not Kind.INTERVAL and not (first.kind is Kind.TIMESTAMP and in_utc(source, target))
        return (first.native.upper(), source.sql, target.sql) if is_plain else None
    if family is Family.NUMBER and (type := _number_type(first, second)):
        return type.upper(), _number(source, type), _number(target, type)
    return None


def _number_type(first: Type, second: Type) -> str | None:
    exact = [type for type in (first, second) if type.kind is not Kind.FLOAT]
    places = max((type.scale or 0 for type in exact), default=0)
    digits = max(((type.precision or 1) - (type.scale or 0) for type in exact), default=0) + places
    if len(exact) < 2:
        return "double" if digits <= 15 else None  # up to there, a decimal is what its nearest double prints as
    if all(type.kind is not Kind.DECIMAL and type.native not in ("ubigint", "hugeint", "uhugeint") for type in exact):
        return "bigint"
    return f"decimal({digits},{places})" if digits <= 38 else None


def _number(value: Operand, native: str) -> str:
    return DUCKDB.as_double(value.sql, value.type) if value.type.single else cast(value, native)
