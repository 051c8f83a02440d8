"""The rules that a column passes today, with enough room that the next delivery should pass too."""

import math
import re
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from itertools import groupby
from typing import Any

from tieout.checks.profile.bins import format_number, moment_at
from tieout.checks.profile.column_stats import ColumnStats
from tieout.checks.profile.distribution import Cell, merged
from tieout.core.types import MOMENTS, NUMBERS, Kind
from tieout.core.units import NUMBER

Rule = dict[str, Any]

ENOUGH = 20  # rows or values, before a regularity is taken for more than chance
ENOUGH_FOR_A_KEY = 1000  # where the name does not say that it is one

_KEY_WORDS = {"id", "key", "uuid", "guid", "no", "nr", "number", "code"}
_CODE_WORDS = {"status", "state", "type", "kind", "code", "flag", "class", "category", "level", "grade", "priority"}
_NATURAL_RANGES = {"quarter": (1, 4), "month": (1, 12), "week": (0, 53), "day": (1, 31), "hour": (0, 24)}
_NATURAL_RANGES |= {"minute": (0, 59), "second": (0, 60)}
_CLASSES = {"A": "[A-Z]", "a": "[a-z]", "9": "[0-9]"}


def rules_for(stats: ColumnStats, *, is_key: bool, is_first: bool) -> Iterator[Rule]:
    profile, column = stats.profile, {"column": stats.column.name}
    if not profile.filled:
        yield {**column, "unused": True, "on_fail": "warn"}
        return
    is_key = profile.unique and profile.filled == stats.rows and (is_key or _seems_a_key(stats, is_first))
    tests = {} if profile.masked else _tests(stats, is_key)
    presence = "not_empty" if stats.column.type.is_text else "not_null"
    if profile.filled < stats.rows:
        yield {**column, presence: True, "rate": _rate(profile.filled, stats.rows)}
        if tests:
            yield {**column, **tests, "optional": True}
    else:
        yield {**column, presence: True, **tests}
    if is_key:
        yield {**column, "unique": True}


def _words(stats: ColumnStats) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", stats.column.name)] or [""]


def _seems_a_key(stats: ColumnStats, is_first: bool) -> bool:
    if stats.kind not in (Kind.INTEGER, Kind.TEXT, Kind.UUID):
        return False
    is_named = _words(stats)[-1] in _KEY_WORDS
    if is_first and is_named:
        return True
    return stats.rows >= (ENOUGH if is_first or stats.kind is Kind.UUID else ENOUGH_FOR_A_KEY)


def _tests(stats: ColumnStats, is_key: bool) -> Rule:
    is_code = stats.text and stats.text.has_leading_zeros and stats.content and stats.content.kind is Kind.INTEGER
    if stats.distribution and not is_code:
        return _ranged(stats, is_key)
    if stats.text:
        return _code_list(stats) or _form(stats)
    return {"type": "boolean"} if stats.kind is Kind.BOOLEAN and not stats.column.type.as_text else {}


def _ranged(stats: ColumnStats, is_key: bool) -> Rule:
    distribution, filled = stats.distribution, stats.profile.filled
    assert distribution
    kind = stats.content.kind if stats.content else stats.kind
    if stats.column.type.kind in NUMBERS:
        kind = stats.column.type.kind
        kind = distribution.kind if kind is Kind.INTEGER else kind  # SQLite lets such a column hold fractions
    rule: Rule = {"type": Kind.TIMESTAMP if kind is Kind.INSTANT else kind}
    inside = distribution.cells
    if kind is Kind.INTEGER and _is_numbered_code(stats) and (codes := _code_list(stats)):
        return rule | codes
    if distribution.bulk:
        bulk = merged(distribution.bulk)
        if kind in MOMENTS:  # dates move on, so only the past has a bound
            inside = [cell for cell in inside if cell.low >= bulk.low]
            first, last = moment_at(bulk.low).year, moment_at(bulk.high).year
            year = first - max((last - first) // 2, 1)
            rule |= {"gte": f"{year:04}-01-01"} if year > 1 else {}
        elif is_key:  # and so do keys
            rule |= {"gte": 0} if merged(inside).low >= 0 else {}
        else:
            inside = distribution.bulk
            bounds = _bounds(bulk, _words(stats)[-1], whole=kind is Kind.INTEGER)
            rule |= {"between": bounds} if all(re.fullmatch(NUMBER, bound) for bound in bounds) else {}
    passing = sum(cell.rows for cell in inside)
    return rule if passing == filled else {**rule, "rate": _rate(passing, filled, slack=0)}


def _is_numbered_code(stats: ColumnStats) -> bool:
    values = {item.value for item in stats.profile.values}
    is_plain = all(re.fullmatch("-?[0-9]+", value) for value in values)
    return is_plain and (values == {"0", "1"} or _words(stats)[-1] in _CODE_WORDS)


def _bounds(bulk: Cell, word: str, *, whole: bool) -> list[str]:
    """Half the range more on either side, rounded outwards, and never across zero."""
    if whole and word in _NATURAL_RANGES:
        least, most = _NATURAL_RANGES[word]
        if least <= bulk.low and bulk.high <= most:
            return [str(least), str(most)]
    low, high = Decimal(bulk.min), Decimal(bulk.max)
    room = (high - low) / (2 if bulk.distinct >= ENOUGH else 1) or abs(high) / 2 or Decimal(1)
    unit = Decimal(1).scaleb(max(room.adjusted(), 0) if whole else room.adjusted())
    wide = Context(prec=2000)
    lower = wide.subtract(low, room).quantize(unit, ROUND_FLOOR, wide)
    upper = wide.add(high, room).quantize(unit, ROUND_CEILING, wide)
    bounds = (max(lower, Decimal(0)) if low >= 0 else lower, min(upper, Decimal(0)) if high < 0 else upper)
    return [format_number(bound) for bound in bounds]


def _code_list(stats: ColumnStats) -> Rule:
    """Values that were seen just once tell how likely it is that the next row brings a new one."""
    profile = stats.profile
    once = sum(item.count == 1 for item in profile.values)
    is_settled = profile.filled >= 3 * profile.distinct and once <= max(profile.filled // 500, 1)
    if stats.lists_all and is_settled and all(len(item.value) <= 100 for item in profile.values):
        codes = [item.value for item in profile.values]
        return {"in": sorted(codes, key=lambda code: (len(code), code) if stats.kind is Kind.INTEGER else (0, code))}
    return {}


def _form(stats: ColumnStats) -> Rule:
    profile, shapes = stats.profile, stats.profile.shapes
    assert profile.lengths
    has_few = len(shapes) <= 3 and sum(shape.count for shape in shapes) == profile.filled
    # Words and counters come in every length, so several shapes must share one.
    is_fixed = profile.lengths.min == profile.lengths.max and profile.distinct >= ENOUGH
    if is_fixed and has_few and all(shape.count > 1 and "x" not in shape.value for shape in shapes):
        return {"matches": "|".join(_pattern(shape.value) for shape in shapes)}
    if is_fixed:
        return {"length": profile.lengths.max}
    return {"length": [1, 10 * math.ceil(profile.lengths.max * (2 if profile.distinct >= ENOUGH else 4) / 10)]}


def _pattern(shape: str) -> str:
    runs = ((symbol, len(list(run))) for symbol, run in groupby(shape))
    return "".join(
        (_CLASSES.get(symbol) or (f"\\{symbol}" if symbol in r"\.^$*+?()[]{}|" else symbol))
        + (f"{{{count}}}" if count > 1 else "")
        for symbol, count in runs
    )


def _rate(passing: int, rows: int, *, slack: int = 2) -> str:
    """A rate that allows twice today's failures and `slack` points more, or else half of today's passes."""
    today = Decimal(100 * passing) / rows
    percent = max(2 * today - 100 - slack, today / 2)
    digits = min((100 - percent).adjusted(), percent.adjusted(), 0)
    return f"{format_number(percent.quantize(Decimal(1).scaleb(digits), ROUND_FLOOR))}%"
