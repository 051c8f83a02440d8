"""What the profile template works out."""

import re
from decimal import Decimal

from tieout.core.results.profile import ColumnProfile
from tieout.report.pairing import Pair

# With no more distinct values than this, listing them says more than a histogram.
FEW_VALUES = 6
_TYPES = {
    "integer": "whole numbers",
    "decimal": "decimals",
    "float": "numbers",
    "date": "dates",
    "timestamp": "dates and times",
    "instant": "dates and times",
    "time": "times of day",
    "boolean": "yes or no",
}


def say_type(column: ColumnProfile) -> str:
    if column.reads_as:
        return f"{_TYPES.get(column.reads_as, column.reads_as)}, as text"
    return _TYPES.get(column.type, column.type)


def is_numeric(column: ColumnProfile) -> bool:
    return (column.reads_as or column.type) in ("integer", "decimal", "float")


def tallest(pair: Pair) -> float:
    """The largest share of a side's values that one bin holds, so that both histograms have one scale."""
    return max((bin.count / side.filled for side in pair.sides for bin in side.histogram if bin.count), default=1)


def commonest(pair: Pair) -> float:
    return max((side.values[0].count / side.filled for side in pair.sides if side.values), default=1)


def short(value: str, column: ColumnProfile) -> str:
    """A label for a chart: a number to two decimals or four digits, and midnight as its date."""
    if not is_numeric(column):
        return re.sub(r"[T ]00:00:00(Z|[+-]00(:00)?)?$", "", value)
    number = Decimal(value)
    if not number.is_finite() or not -7 < number.adjusted() < 21:
        return f"{number:.4g}"
    grouping = "," if abs(number) >= 10_000 or number != number.to_integral_value() else ""  # a year has no comma
    label = f"{number:{grouping}.{max(2, 3 - number.adjusted())}f}"
    return label.rstrip("0").rstrip(".")
