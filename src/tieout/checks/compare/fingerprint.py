"""Portable SQL by which a server can tell that two values are equal.

It may miss that they are, which costs time alone: such rows go on to the close look, and `forms` decides.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

from tieout.checks.compare.column_mapping import Pair
from tieout.checks.compare.columns import UNLISTED
from tieout.core.types import TEXT, Kind, Type
from tieout.equality.canonical import ADDRESSES
from tieout.equality.operand import Family, family_of
from tieout.sql.dialect import Dialect
from tieout.sql.expressions import TRUE, negated, only_if

_FIRST, _LAST = datetime(1973, 1, 1), datetime(2050, 1, 1)  # no zone's offset has had seconds since 1972


@dataclass(frozen=True)
class Term:
    sql: str
    type: Type


@dataclass(frozen=True)
class Identity:
    parts: list[tuple[str, str]]  # the source's and the target's; the values are equal if all of these are
    is_text: bool = False
    is_complete: bool = False  # it never misses


def identity(dialect: Dialect, pair: Pair, source: Term, target: Term, zone: ZoneInfo) -> Identity:
    # Letter case is left to the grammar of whatever text is read as: in JSON it counts.
    is_typed = pair.read_as or family_of(source.type, target.type) is not Family.TEXT
    tidied = replace(pair, normalize=pair.normalize - {"case"}) if is_typed and not pair.codes else pair
    first, second = (_normalized(dialect, tidied, term) for term in (source, target))
    if pair.codes:
        first = _mapped(dialect, pair, first)
    found = _typed(dialect, first, second, zone) or _printed(dialect, first, second, zone)
    is_respelt = (
        pair.read_as
        or {source.type.native, target.type.native} & ADDRESSES
        or (source.type.kind is Kind.BINARY and "empty_is_null" in pair.normalize)
    )
    return found if (first, second) == (source, target) and not is_respelt else replace(found, is_complete=False)


def printed(dialect: Dialect, term: Term) -> str:
    """As text that loses nothing."""
    if term.type.single:
        return dialect.to_text(dialect.as_double(term.sql, term.type), Type(Kind.FLOAT, precision=64))
    return dialect.to_text(term.sql, term.type)


def _normalized(dialect: Dialect, pair: Pair, term: Term) -> Term:
    if term.type.kind is not Kind.TEXT:
        return term
    text = f"TRIM({term.sql})" if "trim" in pair.normalize else term.sql
    text = (
        dialect.from_binary_collate(dialect.binary_collate(dialect.casefold(text)))
        if "case" in pair.normalize
        else text
    )
    if "empty_is_null" in pair.normalize:
        text = only_if(f"NOT ({dialect.is_empty(text)})", text)
    return Term(text, term.type)


def _mapped(dialect: Dialect, pair: Pair, source: Term) -> Term:
    assert pair.codes
    text = printed(dialect, source)

    def literal(code: str | None) -> str:
        return "NULL" if code is None else _normalized(dialect, pair, Term(dialect.text(code), TEXT)).sql

    def is_code(code: str | None) -> str:
        return (
            f"{text} IS NULL"
            if code is None
            else f"{dialect.binary_collate(text)} = {dialect.binary_collate(literal(code))}"
        )

    branches = [f"WHEN {is_code(code)} THEN {literal(result)}" for code, result in pair.codes.items()]
    return Term(f"CASE {' '.join(branches)} WHEN {text} IS NOT NULL THEN {_tagged(dialect, UNLISTED, text)} END", TEXT)


def _tagged(dialect: Dialect, tag: str, text: str) -> str:
    return only_if(f"{text} IS NOT NULL", f"CONCAT({dialect.text(tag)}, {text})")


def _typed(dialect: Dialect, first: Term, second: Term, zone: ZoneInfo) -> Identity | None:
    family, kinds = family_of(first.type, second.type), {first.type.kind, second.type.kind}
    if first.type.is_text or second.type.is_text:
        return None
    if len(kinds) == 1 and kinds & {Kind.BOOLEAN, Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT, Kind.TIME, Kind.UUID}:
        return Identity([(first.sql, second.sql)], is_complete=True)
    if family is Family.NUMBER:
        return _numbers(dialect, *(_countable(term) for term in (first, second)))
    if family is Family.MOMENT:
        source, target = (_moment(dialect, term, zone if Kind.INSTANT in kinds else None) for term in (first, second))
        parts = [*zip(source, target, strict=True), *_off_the_calendar(dialect, first, second)]
        return Identity(parts, is_complete=len(source) == 1)
    return None


def _countable(term: Term) -> Term:
    if term.type.kind is not Kind.BOOLEAN:
        return term
    return Term(f"CASE WHEN {term.sql} THEN 1 WHEN NOT {term.sql} THEN 0 END", Type(Kind.INTEGER, "", 1, 0))


def _numbers(dialect: Dialect, first: Term, second: Term) -> Identity | None:
    exact = [term.type for term in (first, second) if term.type.kind is not Kind.FLOAT]
    places = max((type.scale or 0 for type in exact), default=0)
    digits = max(((type.precision or 1000) - (type.scale or 0) for type in exact), default=0) + places
    if len(exact) < 2:
        doubles = dialect.as_double(first.sql, first.type), dialect.as_double(second.sql, second.type)
        return Identity([doubles], is_complete=True) if digits <= 15 else None
    # Short of its limit, an engine widens the two halves of a UNION without rounding.
    fits = first.type == second.type or digits <= (dialect.capabilities.decimal_digits or digits)
    return Identity([(first.sql, second.sql)], is_complete=True) if fits else None


def _moment(dialect: Dialect, term: Term, zone: ZoneInfo | None) -> list[str]:
    """As a timestamp: in UTC, if there is a `zone` to convert from. A second part marks what was not converted."""
    is_shifted = zone is not None and str(zone) != "UTC"
    if term.type.kind is Kind.INSTANT:
        return [dialect.utc(term.sql), *(["0"] if is_shifted else [])]
    wall = dialect.cast(term.sql, dialect.timestamp_type)
    if not (zone and is_shifted):
        return [wall]
    outside = f"{wall} < {dialect.timestamp(_FIRST)} OR {wall} >= {dialect.timestamp(_LAST)}"
    utc = dialect.plus_seconds(wall, f"60 * ({_minutes_to_utc(dialect, wall, _offsets(zone))})")
    return [f"CASE WHEN {outside} THEN {wall} ELSE {utc} END", f"CASE WHEN {outside} THEN 1 ELSE 0 END"]


def _off_the_calendar(dialect: Dialect, *terms: Term) -> list[tuple[str, str]]:
    """A conversion may turn a date such as 2024-02-31 into NULL, so those go by their text."""
    valid = [dialect.valid_moment(term.sql, term.type) for term in terms]
    source, target = (
        only_if(negated(is_valid), printed(dialect, term)) for is_valid, term in zip(valid, terms, strict=True)
    )
    return [] if valid == [TRUE, TRUE] else [(source, target)]


@cache
def _offsets(zone: ZoneInfo) -> list[tuple[datetime, int]]:
    """Each wall time from which the zone has another offset, with the minutes that then lead to UTC."""

    def minutes(wall: datetime) -> int:
        return -((zone.utcoffset(wall) or timedelta()) // timedelta(minutes=1))

    changes = [(_FIRST, minutes(_FIRST))]
    for day in (_FIRST + timedelta(days) for days in range((_LAST - _FIRST).days)):
        if minutes(day + timedelta(1)) != changes[-1][1]:
            walls = (day + timedelta(minutes=minute) for minute in range(1, 1441))
            changes.append(next((wall, minutes(wall)) for wall in walls if minutes(wall) != changes[-1][1]))
    return changes


def _minutes_to_utc(dialect: Dialect, wall: str, offsets: list[tuple[datetime, int]]) -> str:
    if len(offsets) == 1:
        return str(offsets[0][1])
    half = len(offsets) // 2
    before, after = (_minutes_to_utc(dialect, wall, part) for part in (offsets[:half], offsets[half:]))
    return f"CASE WHEN {wall} < {dialect.timestamp(offsets[half][0])} THEN {before} ELSE {after} END"


def _printed(dialect: Dialect, first: Term, second: Term, zone: ZoneInfo) -> Identity:
    family, kinds = family_of(first.type, second.type), {first.type.kind, second.type.kind}
    source, target = (printed(dialect, _unpadded(term)) for term in (first, second))
    if family is Family.NUMBER and Kind.BOOLEAN not in kinds:
        source, target = _without_zeros(dialect, source), _without_zeros(dialect, target)
    # Text that looks like these is not read back as them.
    misleading = Kind.BINARY in kinds or (Kind.INSTANT in kinds and str(zone) != "UTC")
    is_one_padded = (first.type.native == "bpchar[]") != (second.type.native == "bpchar[]")
    if is_one_padded or (len(kinds) > 1 and (misleading or family is Family.TEXT)):
        source, target = _tagged(dialect, "s", source), _tagged(dialect, "t", target)
    return Identity([(source, target)], is_text=True, is_complete=kinds in ({Kind.TEXT}, {Kind.BINARY}))


def _unpadded(term: Term) -> Term:
    """A ZEROFILL column prints as a code, but a sum does not."""
    is_exact = term.type.kind in (Kind.INTEGER, Kind.DECIMAL) and not term.type.as_text
    return Term(f"({term.sql} + 0)", term.type) if is_exact else term


def _without_zeros(dialect: Dialect, number: str) -> str:
    shorter = dialect.replace_all(number, "[.]?0+$", "")
    return f"CASE WHEN {dialect.matches(number, '-?(?:0|[1-9][0-9]*)[.][0-9]*0')} THEN {shorter} ELSE {number} END"
