"""Refuses a `tolerance`, `normalize` or `as` that would have no effect on the columns at hand."""

from collections.abc import Sequence

from tieout.checks.compare.columns import ComparedColumn
from tieout.checks.compare.sides import Side
from tieout.checks.compare.tolerance import is_plain_text, tolerances_of
from tieout.core.errors import SuiteError
from tieout.core.types import MOMENTS, NUMBERS, Kind
from tieout.core.units import Tolerance
from tieout.equality.operand import Family
from tieout.sql.expressions import Select, any_of
from tieout.suite.compare import CompareSpec

_DURATION = " *[+-]?[0-9]+(?::[0-9]{2}| (?:week|day|hour|min|sec)).*"


def unused_settings(spec: CompareSpec, columns: Sequence[ComparedColumn], source: Side) -> list[str]:
    """Raise for a setting that suits no column. If the settings are for many tables, return those instead."""
    for column in columns:
        _check_column(column, source)
    has_key = columns[0].pair.is_key
    unused = {}
    for tolerance in spec.tolerance:
        general = [column for column in columns if has_key and not column.pair.tolerance]
        if not _suits(tolerance, general, source):
            sort = "times" if tolerance.unit == "s" else "numbers"
            cause = f"no column holds {sort}, apart from the key and those with a `tolerance` or `map` of their own"
            unused[f"tolerance: {tolerance}"] = cause
    general = [column for column in columns if column.pair.own_normalize is None]
    if spec.normalize and not any(_can_normalize(column, spec.normalize) for column in general):
        sort = "dates" if spec.normalize == ["zero_date_is_null"] else "text"
        unused["normalize"] = f"no column holds {sort}, apart from those with a `normalize` of their own"
    if unused and not spec.is_for_many:
        setting, cause = next(iter(unused.items()))
        raise SuiteError(f"`{setting}` would have no effect: {cause}", spec.place(setting.partition(":")[0]))
    return list(unused)


def _check_column(column: ComparedColumn, source: Side) -> None:
    pair = column.pair
    if pair.tolerance and not _suits(pair.tolerance, [column], source):
        raise SuiteError(_unsuited(column, pair.tolerance), pair.at)
    if pair.own_normalize and not _can_normalize(column, pair.own_normalize):
        raise SuiteError(f"`{pair.name}` is text on neither side, so `normalize` would have no effect", pair.at)
    if pair.read_as:
        word, suited = ("number", NUMBERS) if pair.read_as in NUMBERS else ("date", MOMENTS)
        kinds = {value.type.kind for value in column.values}
        if not any(value.type.is_text for value in column.values):
            raise SuiteError(f"`{pair.name}` is text on neither side, so `as: {word}` would have no effect", pair.at)
        if other := kinds - suited - {Kind.TEXT}:
            raise SuiteError(f"`{pair.name}` is of the type {other.pop()}, so it cannot be read `as: {word}`", pair.at)


def _can_normalize(column: ComparedColumn, steps: Sequence[str]) -> bool:
    suited = {Kind.BINARY} if "empty_is_null" in steps else set()
    suited |= MOMENTS if "zero_date_is_null" in steps else set()
    return any(type.is_text or type.kind in suited for type in column.stored)


def _suits(tolerance: Tolerance, columns: Sequence[ComparedColumn], source: Side) -> bool:
    suited = [column for column in columns if tolerances_of(column, [tolerance])]
    if not suited or any(column.pair.codes or not is_plain_text(column) for column in suited):
        return bool(suited)
    # Text suits if some value of it can be measured, or if it has no value to tell by.
    whole = source.whole
    measurable = any_of(*(_is_measurable(source, column.index, tolerance) for column in suited))
    if whole.engine.rows(whole.dialect.select(Select(["1"], f"{whole.sql} t", where=measurable, limit=1))):
        return True
    counts = [f"COUNT({source.value(column.index)})" for column in suited]
    return 0 in whole.engine.rows(whole.dialect.select(Select(counts, f"{whole.sql} t")))[0]


def _is_measurable(side: Side, index: int, tolerance: Tolerance) -> str:
    if tolerance.unit != "s":
        return side.dataset.cast(side.whole, side.names[index], Kind.DECIMAL).fits
    moment = side.dataset.cast(side.whole, side.names[index], Kind.TIMESTAMP)
    return any_of(moment.fits, side.whole.dialect.matches(side.value(index), _DURATION))


def _unsuited(column: ComparedColumn, tolerance: Tolerance) -> str:
    name = column.pair.name
    if is_plain_text(column):
        sort = "a time" if tolerance.unit == "s" else "a number"
        return f"no value of `{name}` in the source is {sort}, so its `tolerance` would have no effect"
    if column.family in (Family.MOMENT, Family.DURATION):
        return f"`{name}` holds times, so its `tolerance` needs a unit, such as 2s"
    if column.family is Family.NUMBER and tolerance.unit == "s":
        return f"`{name}` holds numbers, so its `tolerance` is a number or a percentage"
    return f"`{name}` holds neither numbers nor times, so it cannot have a `tolerance`"
