"""Calculations for the profile template."""

import re

from tieout.core.results.profile import ColumnProfile
from tieout.core.types import MOMENTS
from tieout.core.units import NUMBER
from tieout.report.messages import format_amount, format_figure
from tieout.report.side_by_side import SideBySide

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


def format_type(column: ColumnProfile) -> str:
    if column.reads_as:
        return f"{_TYPES.get(column.reads_as, column.reads_as)}, as text"
    return _TYPES.get(column.type, column.type)


def format_extremes(column: ColumnProfile) -> tuple[str, str]:
    kind = column.reads_as or column.type
    if kind in MOMENTS:
        return "Earliest", "Latest"
    return ("Sorts first", "Sorts last") if kind == "text" else ("Lowest", "Highest")


def by_name(pairs: list[SideBySide]) -> list[SideBySide]:
    """In the order of an index, where `q2` precedes `Q10`."""
    return sorted(pairs, key=lambda pair: re.sub(r"\d+", lambda digits: digits[0].zfill(20), pair.name.casefold()))


def format_extreme(value: str, column: ColumnProfile) -> str:
    return format_amount(value) if column.avg is not None else value


def tallest(pair: SideBySide) -> float:
    """The largest share of a side's values that one bin holds, so that both histograms have one scale."""
    return max((bin.count / side.filled for side in pair.sides for bin in side.histogram if bin.count), default=1)


def widest(pair: SideBySide) -> float:
    """The largest share that one of the paired values has on either side."""
    assert pair.own and pair.other
    return max(max(item.here / pair.own.filled, item.there / pair.other.filled) for item in pair.own.paired_values)


def ends(column: ColumnProfile, pair: SideBySide) -> tuple[str, str]:
    """The labels under a histogram: real values where they can be, or months would seem to run to 13."""
    bins = [bin for bin in column.histogram if not bin.apart]
    below = "under" if re.fullmatch(NUMBER, bins[0].low) else "before"
    low, high = format_figure(bins[0].low), f"{below} {format_figure(bins[-1].high)}"
    if (column.reads_as or column.type) == "text":  # mostly numbers or dates, but its extremes are those of text
        return low, high
    if column.min and not column.histogram[0].apart and all(side.min == column.min for side in pair.sides):
        low = format_figure(column.min)
    if column.max and not column.histogram[-1].apart and all(side.max == column.max for side in pair.sides):
        high = format_figure(column.max)
    return low, high
