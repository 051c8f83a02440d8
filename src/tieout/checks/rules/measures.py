"""A metric as SQL, and its exact value from what the engine answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time
from decimal import Decimal
from fractions import Fraction
from typing import Any

from tieout.checks.rules.segments import segment_keys
from tieout.core.errors import SuiteError
from tieout.core.times import instant, parse_moment
from tieout.core.types import MOMENTS, NUMBERS, TEXT, Column, Kind, Type
from tieout.core.units import parse_boolean, say_count
from tieout.data.database import Relation
from tieout.data.dataset import Dataset
from tieout.sql.printing import tidy
from tieout.sql.reading import Reading, number_size, sized
from tieout.sql.syntax import FALSE, TRUE, all_of, negated, only_if

# The last digits of a sum of floats depend on the order of the rows.
FLOAT_DIGITS = 12


@dataclass(frozen=True)
class Measured:
    value: Fraction | datetime | time | bool | str | None
    text: str  # the value as shown or, with none, the reason


@dataclass(frozen=True)
class Measure:
    relation: Relation
    kind: Kind
    aggregates: list[str]
    finish: Callable[[Sequence[Any]], Measured]


def number(value: Fraction) -> Measured:
    """Shown whole if its digits end, else cut to twelve places."""
    places = next((n for n in range(400) if 10**n % value.denominator == 0), 12)
    digits = Decimal(f"{int(value * 10**places)}e-{places}")
    return Measured(value, f"{digits:f}")


def from_printed(printed: str | None, type: Type, dataset: Dataset) -> Measured:
    text = tidy(printed, type)
    if text is None:
        return Measured(None, "there is nothing to measure")
    try:
        if type.kind in NUMBERS:
            return Measured(Fraction(text), text)
        if type.kind in MOMENTS:
            return Measured(instant(parse_moment(text), dataset.zone), text)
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
    reading = dataset.read(relation, name, kind)
    if metric == "distinct" and kind is stored.kind:
        reading = Reading(dialect, TEXT if stored.is_text else stored, relation.ref(name))
    if reading.fits == FALSE or (metric in ("min", "max") and kind not in (*NUMBERS, *MOMENTS, Kind.TEXT, Kind.TIME)):
        wanted = f" as {kind}" if metric in ("min", "max") and kind is not stored.kind else ""
        raise SuiteError(f"`{name}` is {stored.kind}, so it has no {metric}{wanted}")
    if reading.type.kind in NUMBERS and reading.type.as_text and metric != "distinct":
        reading = sized(
            reading, *relation.engine.rows(f"SELECT {', '.join(number_size(reading))} FROM {relation.sql} t")[0]
        )
    usable = replace(reading, fits=all_of(filled if stored.is_text else seen, reading.fits))
    unread = dialect.count_where(all_of(filled, negated(reading.fits)))
    if metric == "median":
        measure = _median(dataset, relation, usable, by, seen, all_of(filled, negated(reading.fits)))
        unread = "COALESCE(SUM(tieout_unread), 0)"
    elif metric == "distinct":
        measure = Measure(
            relation, Kind.INTEGER, [f"COUNT(DISTINCT {usable.key})"], lambda row: number(Fraction(row[0]))
        )
    else:
        measure = (_extreme if metric in ("min", "max") else _total)(metric, dataset, relation, usable)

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


def _total(metric: str, dataset: Dataset, relation: Relation, values: Reading) -> Measure:
    is_float = values.type.kind is Kind.FLOAT
    type = Type(Kind.FLOAT, precision=64) if is_float else Type(Kind.DECIMAL)

    def finish(row: Sequence[Any]) -> Measured:
        total = from_printed(row[0], type, dataset)
        if not isinstance(total.value, Fraction) or (metric == "sum" and not is_float):
            return total
        value = total.value / (row[1] if metric == "avg" else 1)
        return number(Fraction(f"{float(value):.{FLOAT_DIGITS}g}") if is_float else value)

    total = relation.dialect.printed(relation.dialect.sum(values.guarded, values.type), type)
    return Measure(relation, type.kind, [total, f"COUNT({values.guarded})"], finish)


def _extreme(metric: str, dataset: Dataset, relation: Relation, values: Reading) -> Measure:
    dialect, function, type = relation.dialect, metric.upper(), values.type
    if type.kind is Kind.TEXT:
        printed = [dialect.from_exact(f"{function}({values.key})")]
    else:
        zoneless = only_if(all_of(values.fits, negated(values.has_offset)), values.value)
        printed = [dialect.printed(f"{function}({zoneless})", Type(Kind.TIMESTAMP) if type.as_text else type)]
    if values.has_offset != FALSE:
        printed.append(
            dialect.printed(f"{function}({only_if(all_of(values.fits, values.has_offset), values.utc)})", type)
        )

    def finish(row: Sequence[Any]) -> Measured:
        found = [from_printed(text, t, dataset) for text, t in zip(row, (type, Type(Kind.INSTANT)), strict=False)]
        known: list[Any] = [measured for measured in found if measured.value is not None]
        extreme: Measured = (min if metric == "min" else max)(known, key=lambda m: m.value, default=found[0])
        return extreme

    return Measure(relation, type.kind, printed, finish)


def _median(dataset: Dataset, relation: Relation, values: Reading, by: list[str], seen: str, unread: str) -> Measure:
    """The middle one or two by position, as not every engine has an exact median."""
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
        low, high = (from_printed(text, type, dataset) for text in row)
        if isinstance(low.value, Fraction) and isinstance(high.value, Fraction):
            return number((low.value + high.value) / 2)
        return low

    return Measure(ranked, type.kind, [dialect.printed(f"{end}({middle})", type) for end in ("MIN", "MAX")], finish)
