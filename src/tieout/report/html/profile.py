"""What the profile template works out."""

import re
from decimal import Decimal

from tieout.core.results.profile import ColumnProfile
from tieout.core.types import MOMENTS, NUMBERS
from tieout.core.units import NUMBER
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


def say_extremes(column: ColumnProfile) -> tuple[str, str]:
    kind = column.reads_as or column.type
    if kind in MOMENTS:
        return "Earliest", "Latest"
    return ("Sorts first", "Sorts last") if kind == "text" else ("Lowest", "Highest")


def tallest(pair: Pair) -> float:
    """The largest share of a side's values that one bin holds, so that both histograms have one scale."""
    return max((bin.count / side.filled for side in pair.sides for bin in side.histogram if bin.count), default=1)


def ends(column: ColumnProfile, pair: Pair) -> tuple[str, str]:
    """The labels under a histogram: real values where they can be, or months would seem to run to 13."""
    bins = [bin for bin in column.histogram if not bin.apart]
    below = "under" if (column.reads_as or column.type) in NUMBERS else "before"
    low, high = short(bins[0].low, column), f"{below} {short(bins[-1].high, column)}"
    if column.min and not column.histogram[0].apart and all(side.min == column.min for side in pair.sides):
        low = short(column.min, column)
    if column.max and not column.histogram[-1].apart and all(side.max == column.max for side in pair.sides):
        high = short(column.max, column)
    return low, high


def short(value: str, column: ColumnProfile) -> str:
    """A label for a chart: a number to two decimals or four digits, and a time to the minute."""
    if (column.reads_as or column.type) not in NUMBERS:
        return re.sub(r"(?<=\d\d-\d\d)[T ]00:00:00.*|(?<=[T ]\d\d:\d\d):\d\d.*", "", value)
    if not re.fullmatch(NUMBER, value):  # such as NaN
        return value
    number = Decimal(value)
    if not -7 < number.adjusted() < 21:
        return f"{number:.4g}"
    grouping = "," if abs(number) >= 10_000 or number != number.to_integral_value() else ""  # a year has no comma
    label = f"{number:{grouping}.{max(2, 3 - number.adjusted())}f}"
    return label.rstrip("0").rstrip(".")
