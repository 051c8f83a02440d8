"""A metric as SQL, and its exact value from what the engine answers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from tieout.checks.rules.clocks import zone_of
from tieout.checks.rules.operands import refuse_bits
from tieout.checks.rules.segments import segment_keys
from tieout.checks.rules.sums import parts_of, size_of
from tieout.core.errors import SuiteError
from tieout.core.times import INFINITIES, instant, parse_interval, parse_moment
from tieout.core.types import MOMENTS, NUMBERS, TEXT, Column, Kind, Type
from tieout.core.units import NUMBER, parse_boolean, say_count
from tieout.datasets.dataset import Dataset
from tieout.engines.base import Relation
from tieout.sql.casts import Cast, sized
from tieout.sql.digits import MOST_DIGITS, sortable
from tieout.sql.display import display_text
from tieout.sql.expressions import FALSE, TRUE, all_of, negated, only_if

# Beyond these digits a float holds the noise of how it was computed: three thirds of 100 are 100.000000000000008.
FLOAT_DIGITS = 15
_FLOAT_PLACES = 4  # which are kept however large the sum is
_ORDERED = (*NUMBERS, *MOMENTS, Kind.TEXT, Kind.TIME, Kind.INTERVAL)


@dataclass(frozen=True)
class Measured:
    value: Fraction | datetime | time | timedelta | bool | str | None
    text: str  # the value as shown or, with none, the reason


@dataclass(frozen=True)
class Measure:
    relation: Relation
    kind: Kind
    aggregates: list[str]
    finish: Callable[[Sequence[Any]], Measured]


_NOTHING = Measured(None, "there is nothing to measure")


def number(value: Fraction, least_places: int = 0) -> Measured:
    """Shown whole if its digits end, else cut to twelve places, or as many more as a small number needs."""
    zeros = max(len(str(value.denominator)) - len(str(abs(value.numerator))) - 3, 0)
    most = min(value.denominator.bit_length(), MOST_DIGITS)
    places = next((n for n in range(most) if 10**n % value.denominator == 0), 12 + zeros)
    places = max(places, least_places)
    digits = Decimal(f"{int(value * 10**places)}e-{places}")
    return Measured(value, f"{digits:f}")


def from_printed(printed: str | None, type: Type, dataset: Dataset) -> Measured:
    text = display_text(printed, type)
    if text is None:
        return _NOTHING
    try:
        if type.kind in NUMBERS:
            if not re.fullmatch(NUMBER, text.strip()):
                raise ValueError(text)
            return Measured(Fraction(text), text)
        if type.kind in MOMENTS:
            return Measured(INFINITIES.get(text) or instant(parse_moment(text), dataset.zone), text)
        if type.kind is Kind.INTERVAL:
            return Measured(parse_interval(text), text)
        if type.kind is Kind.TIME:
            clock = text.removeprefix("2000-01-01 ")  # the day on which times in text are read
            return Measured(parse_moment(f"2000-01-01 {clock}").time(), clock)
        return Measured(parse_boolean(text) if type.kind is Kind.BOOLEAN else text, text)
    except ValueError:
        return Measured(None, "it is not a finite number" if type.kind in NUMBERS else f"it is no valid {type.kind}")


def row_count(relation: Relation, seen: str) -> Measure:
    return Measure(relation, Kind.INTEGER, [relation.dialect.count_where(seen)], lambda row: number(Fraction(row[0])))


def of_column(
    metric: str, dataset: Dataset, relation: Relation, name: str, kind: Kind, seen: str, by: list[str]
) -> Measure:
    """A value that cannot be read leaves the metric with none: to skip it would change the answer in silence."""
    dialect, stored = relation.dialect, relation.types[name]
    filled = _filled(relation, name, seen)
    refuse_bits(dataset, name, kind)
    reading = dataset.read(relation, name, kind)
    if metric == "distinct" and kind is stored.kind:
        reading = Cast(dialect, TEXT if stored.is_text else stored, relation.ref(name))
    if reading.fits == FALSE or (metric in ("min", "max") and kind not in _ORDERED):
        wanted = f" as {kind}" if metric in ("min", "max") and kind is not stored.kind else ""
        raise SuiteError(f"`{name}` is {stored.kind}, so it has no {metric}{wanted}")
    if metric != "distinct" and reading.type.kind in NUMBERS and not stored.is_text:
        # NaN sorts last, so a minimum or a median would pass over it.
        reading = replace(reading, fits=all_of(reading.fits, dialect.finite(reading.value, reading.type)))
    usable = replace(reading, fits=all_of(filled if stored.is_text else seen, reading.fits))
    unread = dialect.count_where(all_of(filled, negated(reading.fits)))
    if metric == "distinct":
        zone_of(dataset, relation, name, usable)
        key = usable.key
        for nanos in usable.finer_keys:
            key = only_if(f"{key} IS NOT NULL", f"CONCAT({dialect.to_text(key, usable.type)}, ' ', {nanos})")
        measure = Measure(relation, Kind.INTEGER, [f"COUNT(DISTINCT {key})"], lambda row: number(Fraction(row[0])))
    elif metric in ("sum", "avg"):
        measure = _total(metric, relation, usable)
    elif metric == "median":
        measure = _median(dataset, relation, usable, by, seen, all_of(filled, negated(reading.fits)))
        unread = "COALESCE(SUM(tieout_unread), 0)"
    else:
        measure = _extreme(metric, dataset, relation, usable)

    def finish(row: Sequence[Any]) -> Measured:
        if row[-1]:
            return Measured(None, f"{say_count(int(row[-1]), 'value')} cannot be read as {kind}")
        return measure.finish(row[:-1])

    return replace(measure, aggregates=[*measure.aggregates, unread], finish=finish)


def kind_held(dataset: Dataset, relation: Relation, name: str) -> Kind:
    """Numbers or times if a text column holds any, so that 9 does not pass for the greatest of 9 and 10."""
    for kind in (Kind.DECIMAL, Kind.TIMESTAMP):
        fits = dataset.read(relation, name, kind).fits
        if relation.engine.rows(f"SELECT 1 FROM {relation.sql} t WHERE {fits} LIMIT 1"):
            return kind
    return Kind.TEXT


def _filled(relation: Relation, name: str, seen: str) -> str:
    value = relation.ref(name)
    not_empty = negated(relation.dialect.is_empty(value)) if relation.types[name].is_text else TRUE
    return all_of(seen, f"{value} IS NOT NULL", not_empty)


def _total(metric: str, relation: Relation, values: Cast) -> Measure:
    parts = parts_of(relation, values)

    def finish(row: Sequence[Any]) -> Measured:
        count, *sums = row
        if not count:
            return _NOTHING
        total = sum((Fraction(text or 0) * part.unit for text, part in zip(sums, parts, strict=True)), Fraction(0))
        value = total / (count if metric == "avg" else 1)
        if values.type.kind is Kind.FLOAT and not values.type.as_text:
            size = (Decimal(value.numerator) / value.denominator).adjusted() + 1
            return number(round(value, max(FLOAT_DIGITS - size, _FLOAT_PLACES)))
        # A sum keeps the places of its column: 30.50.
        return number(value, max(len((text or "").partition(".")[2]) for text in sums) if metric == "sum" else 0)

    return Measure(relation, Kind.DECIMAL, [f"COUNT({values.guarded})", *(part.aggregate for part in parts)], finish)


def _ordered(dataset: Dataset, relation: Relation, values: Cast) -> tuple[Cast, Callable[[Any], Measured]]:
    """`values` such that the engine orders them exactly, and how to read one of them once it is printed."""
    type = values.type
    if type.kind in NUMBERS and type.as_text:
        size = size_of(relation, values)
        if sized(values, *size).type.kind is Kind.FLOAT:
            return sortable(values, *size), lambda text: from_printed(text and text.rpartition(" ")[2], type, dataset)
        values = sized(values, *size)
    return values, lambda text: from_printed(text, values.type, dataset)


def _extreme(metric: str, dataset: Dataset, relation: Relation, stored: Cast) -> Measure:
    values, measured = _ordered(dataset, relation, stored)
    dialect, function, type = relation.dialect, metric.upper(), values.type
    if type.kind is Kind.TEXT:
        printed = [dialect.from_binary_collate(f"{function}({values.key})")]
    else:
        zoneless = only_if(all_of(values.fits, negated(values.has_offset)), values.value)
        printed = [dialect.to_text(f"{function}({zoneless})", Type(Kind.TIMESTAMP) if type.as_text else type)]
    if values.has_offset != FALSE:
        printed.append(
            dialect.to_text(f"{function}({only_if(all_of(values.fits, values.has_offset), values.utc)})", type)
        )

    def finish(row: Sequence[Any]) -> Measured:
        found = [measured(row[0]), *(from_printed(text, Type(Kind.INSTANT), dataset) for text in row[1:])]
        known: list[Any] = [one for one in found if one.value is not None]
        extreme: Measured = (min if metric == "min" else max)(known, key=lambda m: m.value, default=found[0])
        return extreme

    return Measure(relation, stored.type.kind, printed, finish)


def _median(dataset: Dataset, relation: Relation, values: Cast, by: list[str], seen: str, unread: str) -> Measure:
    """The middle one or two by position, as not every engine has an exact median."""
    values, measured = _ordered(dataset, relation, values)
    dialect, type = relation.dialect, values.type
    keys = segment_keys(relation, by)
    keys = [dialect.partition_key(key) if relation.types[n].is_text else key for key, n in zip(keys, by, strict=True)]
    partition = f"PARTITION BY {', '.join(keys)}" if by else ""
    order = f"ORDER BY {values.guarded} IS NULL, {values.guarded}"
    whole = Type(Kind.INTEGER)
    ranked = relation.select(
        {
            **{column: relation.ref(column.name) for column in relation.columns if column.name in by},
            Column("tieout_value", type): values.guarded,
            Column("tieout_rank", whole): f"ROW_NUMBER() OVER ({partition} {order})",
            Column("tieout_count", whole): f"COUNT({values.guarded}) OVER ({partition})",
            Column("tieout_unread", whole): f"CASE WHEN {unread} THEN 1 ELSE 0 END",
        },
        seen,
    )
    middle = only_if("2 * tieout_rank BETWEEN tieout_count AND tieout_count + 2", "tieout_value")

    def finish(row: Sequence[Any]) -> Measured:
        low, high = map(measured, row)
        if isinstance(low.value, Fraction) and isinstance(high.value, Fraction):
            return number((low.value + high.value) / 2)
        return low

    return Measure(ranked, Kind.DECIMAL, [dialect.to_text(f"{end}({middle})", type) for end in ("MIN", "MAX")], finish)
