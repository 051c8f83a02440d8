"""Where an engine's own `=` and GROUP BY agree with the equality keys, so that the work can stay in it."""

from tieout.core.types import Kind, Type
from tieout.equality.canonical import ADDRESSES
from tieout.sql.dialect import Dialect

# To a server, a month may equal 30 days, and the JSON 1.0 may differ from 1.
_INEXACT = frozenset({Kind.INTERVAL, Kind.JSON, Kind.ARRAY, Kind.OTHER})
_EXACT_NUMBERS = frozenset({Kind.INTEGER, Kind.DECIMAL})


def has_exact_equality(type: Type) -> bool:
    """Whether this certainly holds for the values of one column. Text must go through `binary_collate`."""
    return type.kind not in _INEXACT and not type.as_text


def have_exact_equality(dialect: Dialect, first: Type, second: Type) -> bool:
    """The same for two columns in one engine, whose zoneless times are in one zone."""
    if not (has_exact_equality(first) and has_exact_equality(second)):
        return False
    if first == second:
        return True
    if {first.kind, second.kind} <= _EXACT_NUMBERS:
        # Within its limit, an engine widens both numbers without rounding.
        limit = dialect.capabilities.decimal_digits
        whole = max((type.precision or 1000) - (type.scale or 0) for type in (first, second))
        return not limit or whole + max(first.scale or 0, second.scale or 0) <= limit
    if first.kind is Kind.TEXT:
        return second.kind is Kind.TEXT and not {first.native, second.native} & ADDRESSES.keys()
    # Times of two precisions may be rounded to the coarser.
    return first.kind is second.kind and first.kind in (Kind.BOOLEAN, Kind.DATE, Kind.BINARY, Kind.UUID)
