"""Where a column's numbers or dates lie: the bulk, what is far from it, and a histogram of both."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate

from tieout.checks.profile.bins import DAY, bin_width, moment_at
from tieout.core.results.profile import Bin
from tieout.core.types import MOMENTS, Kind

# What systems write for "no date". Some have a neighbour here, which is where a time zone moves them to.
PLACEHOLDER_DAYS = (
    *("0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1969-12-31", "1970-01-01"),
    *("2099-12-31", "2999-12-31", "4712-12-31", "9999-01-01", "9999-12-30", "9999-12-31"),
)
FAR = 2  # an outlier lies beyond a gap of more than this many times the whole range of the bulk
FEWEST_IN_BULK = 5  # distinct values, without which the bulk's range says little


@dataclass(frozen=True)
class Cell:
    """Neighbouring values, which no bin splits."""

    low: Fraction
    high: Fraction
    min: str
    max: str
    rows: int
    distinct: int


def merged(cells: Sequence[Cell]) -> Cell:
    first, last = min(cells, key=lambda cell: cell.low), max(cells, key=lambda cell: cell.high)
    rows, distinct = sum(cell.rows for cell in cells), sum(cell.distinct for cell in cells)
    return Cell(first.low, last.high, first.min, last.max, rows, distinct)


@dataclass(frozen=True)
class Distribution:
    kind: Kind  # `integer` for any numbers that are all whole
    bulk: list[Cell]
    below: list[Cell]
    above: list[Cell]
    placeholders: list[Cell]

    @property
    def cells(self) -> list[Cell]:
        return [*self.below, *self.bulk, *self.above, *self.placeholders]


def distribution_of(cells: Sequence[Cell], kind: Kind) -> Distribution:
    placeholders = _placeholders(cells) if kind in MOMENTS else []
    rest = sorted((cell for cell in cells if cell not in placeholders), key=lambda cell: cell.low)
    start, stop = _bulk(rest) if rest else (0, 0)
    return Distribution(kind, rest[start:stop], rest[:start], rest[stop:], placeholders)


def _placeholders(cells: Sequence[Cell]) -> list[Cell]:
    """1970-01-01 among other birthdays is just a day, so only one with no neighbour within a year counts."""
    suspects = [cell for cell in cells if moment_at(cell.low).date().isoformat() in PLACEHOLDER_DAYS]
    others, year = [cell for cell in cells if cell not in suspects], 366 * DAY
    alone = [s for s in suspects if not any(cell.low - year <= s.low <= cell.high + year for cell in others)]
    return sorted(alone, key=lambda cell: cell.low)


def _bulk(cells: Sequence[Cell]) -> tuple[int, int]:
    """Start from the middle four fifths of the rows, and take in the nearest cell until that is far away."""
    running = list(accumulate(cell.rows for cell in cells))
    tenth = running[-1] // 10
    start, stop = bisect_right(running, tenth), bisect_left(running, running[-1] - tenth) + 1
    bulk = merged(cells[start:stop])
    while neighbours := [index for index in (start - 1, stop) if 0 <= index < len(cells)]:
        gap, nearest = min((max(bulk.low - cells[i].high, cells[i].low - bulk.high), i) for i in neighbours)
        if bulk.distinct >= FEWEST_IN_BULK and gap > FAR * (bulk.high - bulk.low):
            break
        start, stop, bulk = min(start, nearest), max(stop, nearest + 1), merged([bulk, cells[nearest]])
    return start, stop


def histogram(distribution: Distribution, beside: Distribution | None = None) -> list[Bin]:
    """The bins reach over the bulk of the distribution `beside` too, so that two charts line up."""
    both = (
        [distribution, beside]
        if beside and (beside.kind in MOMENTS) == (distribution.kind in MOMENTS)
        else [distribution]
    )
    bulk = [cell for side in both for cell in side.bulk]
    if not bulk:
        return _apart(distribution.cells)
    kinds = {side.kind for side in both}
    kind = distribution.kind if len(kinds) == 1 else Kind.TIMESTAMP if distribution.kind in MOMENTS else Kind.DECIMAL
    whole = merged(bulk)
    width = bin_width(whole.low, whole.high, kind)
    first, last = width.index(whole.low), width.index(whole.high)
    counts: Counter[int] = Counter()
    below, above = [], []
    for cell in distribution.cells:
        index = width.index(cell.low)
        if cell.low < whole.low:
            below.append(cell)
        elif cell.high > whole.high or index != width.index(cell.high):
            above.append(cell)
        else:
            counts[index] += cell.rows
    bins = [Bin(low=width.start(i), high=width.start(i + 1), count=counts[i]) for i in range(first, last + 1)]
    return [*_apart(below), *bins, *_apart(above)]


def _apart(cells: Sequence[Cell]) -> list[Bin]:
    if not cells:
        return []
    whole = merged(cells)
    return [Bin(low=whole.min, high=whole.max, count=whole.rows, apart=True)]
