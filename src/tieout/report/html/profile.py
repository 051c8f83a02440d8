"""What the profile template works out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from tieout.core.results.profile import ColumnProfile, ProfileResult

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


@dataclass(frozen=True)
class Pair:
    """A column and its partner in `against`. Either may be absent."""

    name: str
    own: ColumnProfile | None
    other: ColumnProfile | None

    @property
    def sides(self) -> list[ColumnProfile]:
        return [side for side in (self.own, self.other) if side]


def pairs(result: ProfileResult) -> Iterator[Pair]:
    others = result.against.columns if result.against else {}
    for name, column in result.columns.items():
        yield Pair(name, column, None if column.partner is None else others[column.partner])
    taken = {column.partner for column in result.columns.values()}
    yield from (Pair(name, None, column) for name, column in others.items() if name not in taken)


def findings(result: ProfileResult, pair: Pair) -> Iterator[str]:
    """What the reader should not miss about a column: first how the sides differ, then what is odd on either."""
    datasets = (result.dataset, result.against.dataset) if result.against else (result.dataset,)
    if result.against and not (pair.own and pair.other):
        yield f"only in {datasets[pair.own is None]}"
    yield from (remark.text for remark in (pair.own.moved if pair.own else ()))
    odd = [[r.text for r in side.remarks if not r.minor] if side else [] for side in (pair.own, pair.other)]
    for dataset, texts, opposite in zip(datasets, odd, reversed(odd), strict=False):
        if not result.against:
            yield from texts
        else:
            yield from (f"in {dataset}: {text}" for text in texts if text not in opposite)
    yield from (f"in both: {text}" for text in odd[0] if text in odd[1])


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
