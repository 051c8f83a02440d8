"""Fingerprints: SQL by which a server can tell that two values are certainly equal.

Equal fingerprints imply that `equality` calls the values equal, within a side and across the two. Equal values may
have different fingerprints, which only sends their rows on to DuckDB. Where in doubt, a pair has no fingerprint.
"""

from collections.abc import Set
from dataclasses import dataclass

from tieout.checks.compare.column_mapping import ColumnPair
from tieout.core.types import MOMENTS, NUMBERS, TEXT, Kind, Type
from tieout.equality.native import have_exact_equality
from tieout.equality.operand import Family, family_of
from tieout.sql.dialect import Dialect
from tieout.sql.expressions import TRUE, any_of, flag, negated, only_if

# Text that is identical to what such a value prints as is read back as that value.
_READ_BACK = {Kind.TEXT, Kind.INTEGER, Kind.DECIMAL, Kind.BOOLEAN, Kind.DATE, Kind.TIMESTAMP, Kind.UUID, Kind.JSON}
_CODES = {Kind.TEXT, Kind.INTEGER, Kind.BOOLEAN}
_DOUBLE_DIGITS = 15  # up to here, a decimal is what its nearest double prints as


@dataclass(frozen=True)
class ServerValue:
    sql: str
    type: Type


@dataclass(frozen=True)
class Part:
    source: str
    target: str
    is_text: bool = False  # it must be grouped by `partition_key`


@dataclass(frozen=True)
class Fingerprint:
    parts: list[Part]
    is_exact: bool = False  # equal values always have the same fingerprint


def fingerprint(
    dialect: Dialect, pair: ColumnPair, source: ServerValue, target: ServerValue, *, is_utc: bool
) -> Fingerprint | None:
    """`is_utc` is whether the connection's zoneless times are in UTC."""
    types = source.type, target.type
    kinds = {type.kind for type in types}
    if pair.codes:
        return _mapped(dialect, pair, source, target) if kinds <= _CODES else None
    if kinds.isdisjoint({Kind.TEXT, Kind.BINARY}) and have_exact_equality(dialect, *types):
        first, second = (dialect.intact(value.sql, value.type) for value in (source, target))
        return Fingerprint([Part(first, second)], is_exact=True)
    if source.type == target.type or kinds == {Kind.BINARY} or is_read_back(*types):
        return _printed(dialect, pair, source, target)
    if source.type.is_text or target.type.is_text:
        return None
    if kinds <= {*NUMBERS, Kind.BOOLEAN}:
        return _numbers(dialect, _as_number(dialect, source), _as_number(dialect, target))
    if kinds <= MOMENTS and (is_utc or Kind.INSTANT not in kinds):
        return _moments(dialect, source, target)
    return None


def is_read_back(first: Type, second: Type) -> bool:
    kinds = {first.kind, second.kind}
    if Kind.JSON in kinds and "set" in (first.native, second.native):  # it is read as an array of its members
        return False
    return kinds <= _READ_BACK and (Kind.TEXT in kinds or kinds == {Kind.JSON})


def _printed(dialect: Dialect, pair: ColumnPair, source: ServerValue, target: ServerValue) -> Fingerprint:
    # When text is read as another type, letter case may count: in JSON it does.
    is_plain = not pair.read_as and family_of(source.type, target.type) is Family.TEXT
    steps = pair.normalize if is_plain else pair.normalize - {"case"}
    source_text, target_text = (normalized_text(dialect, value, steps) for value in (source, target))
    is_exact = have_exact_equality(dialect, source.type, target.type) and not (pair.normalize or pair.read_as)
    return Fingerprint([Part(source_text, target_text, is_text=True)], is_exact)


def normalized_text(dialect: Dialect, value: ServerValue, normalize: Set[str]) -> str:
    """A value as text. The steps of `normalize` do no more than they do in DuckDB: TRIM takes only spaces."""
    if value.type.kind in (Kind.INTEGER, Kind.DECIMAL) and not value.type.as_text:
        return dialect.to_text(f"({value.sql} + 0)", value.type)  # a ZEROFILL column prints as a code, a sum does not
    text = dialect.to_text(value.sql, value.type)
    if value.type.kind is not Kind.TEXT:
        return text
    if "trim" in normalize:
        text = dialect.trim(text)
    if "case" in normalize:
        text = dialect.from_binary_collate(dialect.binary_collate(dialect.casefold(text)))  # in the usual collation
    return only_if(negated(dialect.is_empty(text)), text) if "empty_is_null" in normalize else text


def _mapped(dialect: Dialect, pair: ColumnPair, source: ServerValue, target: ServerValue) -> Fingerprint:
    """A code that is written exactly as `map` lists it becomes its result. Any other is flagged, and never cancels."""
    assert pair.codes
    own = normalized_text(dialect, source, pair.normalize)

    def literal(code: str | None) -> str:
        if code is None:
            return "NULL"
        return normalized_text(dialect, ServerValue(dialect.text(code), TEXT), pair.normalize)

    def is_code(code: str | None) -> str:
        return f"{own} IS NULL" if code is None else " = ".join(map(dialect.binary_collate, (own, literal(code))))

    branches = " ".join(f"WHEN {is_code(code)} THEN {literal(result)}" for code, result in pair.codes.items())
    # NULL stays NULL, unless it stands for an empty code.
    has_blank = any(code is not None and not code.strip() for code in pair.codes)
    is_listed = any_of(*map(is_code, pair.codes if has_blank else [None, *pair.codes]))
    mapped = Part(f"CASE {branches} ELSE {own} END", normalized_text(dialect, target, pair.normalize), is_text=True)
    return Fingerprint([mapped, Part(flag(is_listed), "1")])


def _as_number(dialect: Dialect, value: ServerValue) -> ServerValue:
    if value.type.kind is not Kind.BOOLEAN:
        return value
    number = only_if(f"{value.sql} IS NOT NULL", flag(dialect.as_condition(value.sql)))
    return ServerValue(number, Type(Kind.INTEGER, "", 1, 0))


def _numbers(dialect: Dialect, source: ServerValue, target: ServerValue) -> Fingerprint | None:
    if have_exact_equality(dialect, source.type, target.type):
        return Fingerprint([Part(source.sql, target.sql)], is_exact=True)
    # Engines do not agree on the digits of a 4-byte float.
    if not all(_is_held_by_double(value.type) for value in (source, target)):
        return None
    first, second = (dialect.as_double(value.sql, value.type) for value in (source, target))
    return Fingerprint([Part(first, second)], is_exact=True)


def _is_held_by_double(type: Type) -> bool:
    return not type.single if type.kind is Kind.FLOAT else (type.precision or 1000) <= _DOUBLE_DIGITS


def _moments(dialect: Dialect, source: ServerValue, target: ServerValue) -> Fingerprint:
    def timestamp(value: ServerValue) -> str:
        is_instant = value.type.kind is Kind.INSTANT
        return dialect.utc(value.sql) if is_instant else dialect.cast(value.sql, dialect.timestamp_type)

    parts = [Part(timestamp(source), timestamp(target))]
    valid = [dialect.valid_moment(value.sql, value.type) for value in (source, target)]
    if valid != [TRUE, TRUE]:  # the cast may turn a date such as 2024-02-31 into NULL, so those go by their text
        source_text, target_text = (
            only_if(negated(is_valid), dialect.to_text(value.sql, value.type))
            for is_valid, value in zip(valid, (source, target), strict=True)
        )
        parts.append(Part(source_text, target_text, is_text=True))
    return Fingerprint(parts, is_exact=True)
