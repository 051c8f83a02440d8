"""Histogram bins of round widths, for numbers and times. A position in time is in seconds since the year 1 began."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Context, Decimal
from fractions import Fraction
from itertools import count

from tieout.core.types import MOMENTS, Kind

MAX_BINS = 24
MAX_SINGLES = 31  # whole numbers or days that get a bin each, as those of a month do
DAY = 86_400
UNITS = ("second", "minute", "hour", "day", "month", "year")

_SECONDS = (1, 60, 3600, DAY)
_MULTIPLES = ((1, 5, 15, 30), (1, 5, 15, 30), (1, 3, 6, 12), (1, 2, 7), (1, 3, 6), (1, 2, 5, 10, 20, 50, 100, 200, 500))
_EXACT = Context(prec=2000)


def position(shown: str, kind: Kind) -> Fraction:
    if kind not in MOMENTS:
        return Fraction(Decimal(shown))
    since = datetime.fromisoformat(shown).replace(tzinfo=None) - datetime.min
    return Fraction(since // timedelta(microseconds=1), 1_000_000)


def moment_at(position: Fraction | int) -> datetime:
    return datetime.min + min(timedelta(microseconds=int(position * 1_000_000)), datetime.max - datetime.min)


def format_number(number: Decimal) -> str:
    """Without trailing zeros, and with an exponent only where the digits would be too many to count."""
    short = number.normalize(_EXACT) if number else Decimal(0)
    return f"{short:f}" if -12 < short.adjusted() < 40 else f"{short:e}"


def format_moment(moment: datetime, kind: Kind) -> str:
    if kind is Kind.DATE:
        return moment.date().isoformat()
    text = moment.isoformat(" ")
    return (text.rstrip("0") if moment.microsecond else text) + ("+00:00" if kind is Kind.INSTANT else "")


@dataclass(frozen=True)
class BinWidth:
    """`times` a unit, which is a power of ten or an index into `UNITS`. No wider bin ever splits that unit."""

    kind: Kind
    unit: int
    times: int
    offset: int = 0  # of the edges, for whole numbers that count from 1

    def index(self, position: Fraction) -> int:
        """Which bin a position is in."""
        if self.kind not in MOMENTS:
            return math.floor((position - self.offset) / (self.times * Fraction(10) ** self.unit))
        if self.unit < len(_SECONDS):
            return math.floor(position / (self.times * _SECONDS[self.unit]))  # the year 1 began on a Monday
        moment = moment_at(position)
        return (12 * moment.year + moment.month - 1) // self._months

    def start(self, index: int) -> str:
        if self.kind not in MOMENTS:
            return format_number(Decimal(index * self.times + self.offset).scaleb(self.unit, _EXACT))
        if self.unit < len(_SECONDS):
            return format_moment(moment_at(index * self.times * _SECONDS[self.unit]), self.kind)
        year, month = divmod(max(index * self._months, 12), 12)
        return format_moment(datetime(year, month + 1, 1) if year <= 9999 else datetime.max, self.kind)

    @property
    def _months(self) -> int:
        return self.times * (12 if UNITS[self.unit] == "year" else 1)


def bin_width(low: Fraction, high: Fraction, kind: Kind) -> BinWidth:
    """The smallest width that covers `low` to `high` in few enough bins. Integers get whole widths."""
    widths = _widths(high - low, kind)
    if kind is Kind.INTEGER and low == 1:  # or the first bin would have room for a 0, and look too low
        widths = (replace(width, offset=1) if width.unit == 0 else width for width in widths)
    if high - low < {Kind.INTEGER: MAX_SINGLES, Kind.DATE: MAX_SINGLES * DAY}.get(kind, 0):
        return next(widths)
    return next(width for width in widths if width.index(high) - width.index(low) < MAX_BINS)


def _widths(span: Fraction, kind: Kind) -> Iterator[BinWidth]:
    if kind in MOMENTS:
        first = UNITS.index("day") if kind is Kind.DATE or not span else 0
        return (BinWidth(kind, unit, times) for unit in range(first, len(UNITS)) for times in _MULTIPLES[unit])
    first = len(str(span.numerator)) - len(str(span.denominator)) - 3 if span else 0
    units = count(max(first, 0) if kind is Kind.INTEGER else first)
    return (BinWidth(kind, unit, times) for unit in units for times in (1, 2, 5))
