"""A value as text that depends on the value alone: not on its partner, nor on the type that it arrived in."""

from tieout.core.types import NUMBERS, Kind, Type
from tieout.engines.duckdb.dialect import DUCKDB


def plain_text(value: str, type: Type) -> str:
    """SQL that needs the macros. Numbers have no needless zero, instants end in +00:00, bytes start with 0x."""
    printed = DUCKDB.to_text(value, type)
    if type.kind in (Kind.INTEGER, Kind.DECIMAL) and not type.as_text:  # the macro is slow to plan in a wide table
        short = rf"regexp_replace({printed}, '\.0+$|(\.[0-9]*[1-9])0+$', '\1')" if type.scale else printed
        return short if type.precision != type.scale else f"tieout_number({printed})"  # that type prints as .5
    if type.kind in NUMBERS:
        return f"coalesce(tieout_number({printed}), {printed})"
    if type.kind is Kind.INSTANT and not type.as_text:
        return with_offset(printed)
    return f"'0x' || lower({printed})" if type.kind is Kind.BINARY else printed


def with_offset(utc: str) -> str:
    """A printed time in UTC, marked as such unless it is infinite or a zero date."""
    return rf"regexp_replace({utc}, '^.*[0-9]-(?:0[1-9]|[1-3][0-9]) .*[0-9]$', '\0+00:00')"
