"""Finds the text columns that a file's `date_format`, `decimal` or `thousands` turns into dates or numbers.

A column fits a format if most of its values that hold a digit do, so that neither `n/a` nor a few damaged values
turn it back into text, where `03/04/2026` would equal itself under any two formats.
"""

from collections.abc import Sequence
from dataclasses import replace

from tieout.checks.compare.column_mapping import ColumnPair
from tieout.checks.compare.sides import Side
from tieout.core.types import TEXT, Kind
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.sql.casts import safe_cast
from tieout.suite.date_formats import SERIAL

_WORDLESS = "[^A-Za-z]*[0-9](?:[eE][+-]?[0-9]+)?[^A-Za-z]*"


def with_stated_formats(pairs: Sequence[ColumnPair], sides: Sequence[Side]) -> list[ColumnPair]:
    found = list(pairs)
    texts = [n for n, pair in enumerate(pairs) if not pair.codes and all(s.type(n).kind is Kind.TEXT for s in sides)]
    for kind in (Kind.TIMESTAMP, Kind.DECIMAL):
        untyped = [n for n in texts if not found[n].read_as and any(_states(side, n, kind) for side in sides)]
        untyped = _maybe_numbers(sides, untyped) if kind is Kind.DECIMAL else untyped
        for side, other in (sides, sides[::-1]):
            stated = [index for index in untyped if not found[index].read_as and _states(side, index, kind)]
            for index in _fitting(side, other, stated, kind):
                found[index] = replace(found[index], read_as=kind)
        for number, (side, other) in enumerate((sides, sides[::-1])):
            typed = [index for index in texts if found[index].read_as is kind]
            unstated = [index for index in typed if _states(other, index, kind) and not _states(side, index, kind)]
            # Text that was loaded as it was written is still in the other side's format.
            own, borrowed = (_counts(side, [_fits(side, by, n, kind) for n in unstated]) for by in (side, other))
            for index, fit, fit_borrowed in zip(unstated, own, borrowed, strict=True):
                found[index] = replace(found[index], uses_other_format=number if fit_borrowed > fit else None)
    return found


def _states(side: Side, index: int, kind: Kind) -> bool:
    dataset, name = side.dataset, side.names[index]
    if not dataset.loaded or name not in dataset.loaded.relation.types:
        return False
    if kind is Kind.DECIMAL:
        return bool(dataset.spec.decimal) or dataset.spec.thousands is not None
    formats = dataset.spec.date_format
    return name in (dataset.column(typed).name for typed in formats) if isinstance(formats, dict) else bool(formats)


def _maybe_numbers(sides: Sequence[Side], indexes: Sequence[int]) -> list[int]:
    """The columns that hold more than words and plain integers. Only these need the scans that find a format."""

    def is_formatted(value: str) -> str:
        return f"NOT {DUCKDB.matches(value, '0|[1-9][0-9]*')} AND {DUCKDB.matches(value, _WORDLESS)}"

    counts = [_counts(side, [is_formatted(side.value(index)) for index in indexes]) for side in sides]
    return [index for index, *found in zip(indexes, *counts, strict=True) if any(found)]


def _fitting(side: Side, other: Side, indexes: Sequence[int], kind: Kind) -> Sequence[int]:
    formats = side.dataset.spec.date_format
    if kind is Kind.TIMESTAMP and isinstance(formats, dict):
        return indexes
    if kind is Kind.TIMESTAMP and formats == SERIAL:
        # Any amount is some day's number, so only the other side can tell.
        if other.dataset.spec.date_format == SERIAL:
            return []
        side = other
    return _mostly(side, {index: _fits(side, side, index, kind) for index in indexes})


def _fits(side: Side, format_side: Side, index: int, kind: Kind) -> str:
    return safe_cast(DUCKDB, format_side.portable(index, kind, side.value(index)), TEXT, kind).fits


def _mostly(side: Side, conditions: dict[int, str]) -> list[int]:
    digits = {index: f"regexp_matches({side.value(index)}, '[0-9]')" for index in conditions}
    counts = _counts(side, [test for index in conditions for test in (conditions[index], digits[index])])
    return [index for index, fit, of in zip(conditions, counts[::2], counts[1::2], strict=True) if 2 * fit >= of > 0]


def _counts(side: Side, conditions: Sequence[str]) -> Sequence[int]:
    if not conditions:
        return []
    counts = ", ".join(map(DUCKDB.count_where, conditions))
    return side.whole.engine.rows(f"SELECT {counts} FROM {side.whole.sql} t")[0]
