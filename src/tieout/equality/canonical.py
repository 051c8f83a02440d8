"""Canonical text: SQL that gives equal values the same text, such as `1.5` for both 1.50 and 15e-1.

Text that cannot be read as the other side's type stays as it is, and so differs from every value that can.
"""

from tieout.core.types import NUMBERS, TEXT, Kind, Type
from tieout.core.units import CODE
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.equality.macros import let
from tieout.equality.nested import MULTIRANGES, RANGES, as_json, canonical_multirange, canonical_range, hstore_as_json
from tieout.equality.operand import Family, Operand
from tieout.sql.casts import safe_cast

ADDRESSES = {"inet": "tieout_address", "cidr": "tieout_address", "macaddr": "tieout_mac", "macaddr8": "tieout_mac"}
_ZONED_TIMES = frozenset({"timetz", "time with time zone"})


def is_code(text: str) -> str:
    """SQL for whether text looks like a code, such as 007 or +3120, which equals no number."""
    # The first test spares most numbers the second.
    return f"CASE WHEN {text} < '1' THEN {DUCKDB.matches(text, f' *(?:{CODE}) *')} ELSE false END"


def cast(value: Operand, native: str) -> str:
    return value.sql if value.type.native == native else DUCKDB.cast(value.sql, native.upper())


def in_utc(first: Operand, second: Operand) -> bool:
    """Whether two moments must become instants to be compared. A date is its midnight on its partner's clock."""
    kinds = {first.type.kind, second.type.kind}
    return Kind.INSTANT in kinds or (first.zone != second.zone and Kind.DATE not in kinds)


def as_timestamp(value: Operand, other: Operand) -> str:
    if value.type.kind is Kind.INSTANT:
        return DUCKDB.utc(value.sql)
    wall = cast(value, "timestamp")
    return f"tieout_utc({wall}, {DUCKDB.text(value.zone)})" if in_utc(value, other) and value.zone != "UTC" else wall


def canonical_text(family: Family, value: Operand, other: Operand) -> str:
    """The canonical text of `value`, which is compared with `other`."""
    if family is Family.TEXT:
        return _by_declared_type(value, other)
    wanted = (other if value.type.kind is Kind.TEXT else value).type
    if not value.type.is_text and family is not Family.JSON and (direct := _from_typed(family, value, other)):
        return direct
    text = value.text(wanted.kind)
    # A value that does not fit its file's format is converted to NULL, but must not equal NULL.
    unread = [text, f"'?' || {value.printed}"] if text != value.printed else [text]
    if family is Family.MOMENT:  # a date that no calendar has, such as 0000-00-00, is its midnight too
        short = rf"regexp_replace({text}, '(:[0-9]+)\.0+$|(:[0-9]+\.[0-9]*[1-9])0+$', '\1\2')"
        unread[0] = rf"regexp_replace({short}, '^([0-9-]+) 00:00:00$', '\1')"
    readings = [_parsed(family, text, wanted, value, other)]
    if other.is_boolean and value.type.kind is Kind.TEXT and wanted.kind is Kind.INTEGER:
        readings.append(_parsed(family, text, Type(Kind.BOOLEAN), value, other))
    sql = f"coalesce({', '.join([*readings, *unread])})"
    if wanted.kind in NUMBERS and value.type.kind is Kind.TEXT and not value.is_padded:
        return f"CASE WHEN {is_code(value.sql)} THEN {value.sql} ELSE {sql} END"
    return sql


def _by_declared_type(value: Operand, other: Operand) -> str:
    """Text is exact, except for the types that DuckDB lacks, which arrive as text."""
    declared, text = {value.declared, other.declared}, value.printed
    if declared & RANGES:
        return f"coalesce({canonical_range(value, other)}, {text})"
    if declared & MULTIRANGES:
        return f"coalesce({canonical_multirange(value, other)}, {text})"
    if "hstore" in declared:
        return f"coalesce(tieout_json({hstore_as_json(text)}), {text})"
    if declared & _ZONED_TIMES:
        return f"coalesce({_zoned_time(text)}, {text})"
    macro = next((ADDRESSES[name] for name in sorted(declared & ADDRESSES.keys())), None)
    return f"coalesce({macro}({text}), {text})" if macro else text


def _zoned_time(text: str) -> str:
    """Such as 10:00:00+02:00. As in PostgreSQL, the same moment at another offset is another value."""
    pattern = r"^([0-9]{2}:[0-9]{2})(:[0-9]{2})?(?:(\.[0-9]*[1-9])0*|\.0+)? ?([+-][0-9]{2}):?([0-9]{2})?$"
    parts = (
        f"regexp_extract(replace({text}, 'Z', '+00'), '{pattern}', ['clock', 'seconds', 'part', 'hours', 'minutes'])"
    )
    whole = "z.clock || if(z.seconds = '', ':00', z.seconds) || z.part || z.hours || ':' || lpad(z.minutes, 2, '0')"
    return let("z", parts, f"CASE WHEN z.clock <> '' THEN {whole} END")


def _from_typed(family: Family, value: Operand, other: Operand) -> str | None:
    kind = value.type.kind
    if kind in (Kind.INTEGER, Kind.TIME):
        return value.printed
    if kind is Kind.BOOLEAN:
        return f"{value.sql}::INTEGER::VARCHAR"
    if kind is Kind.INTERVAL:
        return f"tieout_interval({value.sql})"
    if family is Family.NUMBER:
        return f"tieout_number({value.printed})"
    if family is Family.BYTES:
        digits = f"lower(replace({value.printed}, '-', ''))"
        may_be_written = kind is Kind.BINARY and other.type.kind is Kind.UUID  # as 36 characters, not 16 bytes
        return f"coalesce(tieout_uuid(try(decode({value.sql}))), {digits})" if may_be_written else digits
    if family is Family.MOMENT and not value.type.native.endswith("ns"):
        return DUCKDB.cast(as_timestamp(value, other), "VARCHAR")
    return None


def _parsed(family: Family, text: str, wanted: Type, value: Operand, other: Operand) -> str:
    if family is Family.JSON:
        return f"tieout_json({as_json(text, wanted, value, other)})"
    if wanted.kind is Kind.BOOLEAN:
        return f"{safe_cast(DUCKDB, text, TEXT, Kind.BOOLEAN).guarded}::INTEGER::VARCHAR"
    if family is Family.MOMENT:
        if in_utc(value, other):
            return f"tieout_instant({text}, {DUCKDB.text(value.zone)})"
        clock = (other if other.type.kind is Kind.DATE else value).zone
        return f"tieout_zoneless({text}, {DUCKDB.text(clock)})"
    if wanted.kind is Kind.FLOAT:
        return f"tieout_{'single' if wanted.single else 'double'}({text})"
    return f"tieout_{'uuid' if wanted.kind is Kind.UUID else family.name.lower()}({text})"
