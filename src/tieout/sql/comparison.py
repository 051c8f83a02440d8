"""Exact comparison of a reading with a value from the suite.

The value is first moved to the nearest one that the column can hold, and the operator is adjusted to make up
for it. So the engine never has to widen or round either side.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta, tzinfo
from decimal import Context, Decimal
from typing import Literal

from tieout.core.times import INFINITIES, instant, to_zone
from tieout.core.types import NUMBERS, Kind
from tieout.sql.casts import Cast
from tieout.sql.dialect import NO_NANOS
from tieout.sql.digits import order_against
from tieout.sql.display import as_single, shortest
from tieout.sql.expressions import FALSE, TRUE, all_of, any_of, only_if


@dataclass(frozen=True)
class FineTime:
    """A time with more digits than Python's hold."""

    time: datetime | time
    nanos: int


Operator = Literal["=", "<", "<=", ">", ">="]
Operand = (
    Decimal | str | bool | datetime | time | FineTime | timedelta
)  # a datetime has a zone, and stands for dates too

_WIDE = Context(prec=1000)
_SURE_DIGITS = 15  # two numbers with no more digits than this never share a double


def compare(reading: Cast, operator: Operator, operand: Operand, zone: tzinfo, *, folded: bool = False) -> str:
    """A condition for the rows where `reading` fits.

    `zone` is that of the column's zoneless times. If `folded`, letter case does not count in text.
    """
    dialect, value = reading.dialect, reading.value
    if reading.fits == FALSE:
        return FALSE
    if isinstance(operand, FineTime):
        return _to_the_nanosecond(reading, operator, operand.time, operand.nanos, zone)
    if reading.nanos != NO_NANOS and operator not in ("<", ">="):  # which they would not change
        return _to_the_nanosecond(reading, operator, operand, 0, zone)
    if isinstance(operand, Decimal):
        condition = _number(reading, operator, operand)
        can_be_nan = operator in (">", ">=") and not reading.type.as_text
        return all_of(condition, dialect.not_nan(value, reading.type) if can_be_nan else TRUE)
    if isinstance(operand, datetime):
        return _moment(reading, operator, operand, zone)
    if isinstance(operand, time):
        if reading.type.as_text:
            return f"{value} {operator} {dialect.timestamp(datetime.combine(datetime(2000, 1, 1), operand))}"
        return f"{value} {operator} TIME '{operand.isoformat()}'"
    if isinstance(operand, timedelta):
        return f"{value} {operator} {dialect.interval(operand)}"
    if isinstance(operand, bool):
        return f"{value} {operator} {dialect.boolean(operand)}"
    if folded:
        left, right = (dialect.binary_collate(dialect.casefold(text)) for text in (value, dialect.text(operand)))
        return f"{left} {operator} {right}"
    return f"{dialect.binary_collate(value)} {operator} {dialect.text(operand)}"


def is_in(reading: Cast, operands: Sequence[Operand], zone: tzinfo, *, folded: bool = False) -> str:
    """Like `compare` with `=` for each operand, as one IN where the engine can have that."""
    dialect = reading.dialect
    if reading.nanos != NO_NANOS and operands and not any(isinstance(operand, FineTime) for operand in operands):
        return all_of(f"{reading.nanos} = 0", is_in(replace(reading, nanos=NO_NANOS), operands, zone))
    if reading.has_offset != FALSE and operands:
        in_utc = is_in(Cast(dialect, reading.type, reading.utc, nanos=reading.nanos), operands, UTC)
        zoneless = is_in(replace(reading, has_offset=FALSE), operands, zone)
        return f"CASE WHEN {reading.has_offset} THEN {in_utc} ELSE {zoneless} END"
    if reading.type.kind in NUMBERS and reading.type.as_text and len(operands) > 1:
        keys = (dialect.number_key(dialect.text(str(operand))) for operand in operands)
        return f"{dialect.number_key(reading.value)} IN ({', '.join(keys)})"
    equalities = [compare(reading, "=", operand, zone, folded=folded) for operand in operands]
    equalities = [condition for condition in equalities if condition != FALSE]
    plain = dialect.casefold(reading.value) if folded else reading.value
    plain = dialect.binary_collate(plain) if reading.type.kind is Kind.TEXT else plain
    if len(equalities) > 1 and all(condition.startswith(f"{plain} = ") for condition in equalities):
        return f"{plain} IN ({', '.join(condition.removeprefix(f'{plain} = ') for condition in equalities)})"
    return any_of(*equalities)


def _to_the_nanosecond(reading: Cast, operator: Operator, operand: Operand, nanos: int, zone: tzinfo) -> str:
    """The nanoseconds decide whether a tie in microseconds counts."""
    coarse, tie_counts = replace(reading, nanos=NO_NANOS), f"{reading.nanos} {operator} {nanos}"
    if operator == "=":
        return all_of(tie_counts, compare(coarse, "=", operand, zone))
    with_tie = compare(coarse, ">=" if operator[0] == ">" else "<=", operand, zone)
    without = compare(coarse, ">" if operator[0] == ">" else "<", operand, zone)
    return f"CASE WHEN {tie_counts} THEN {with_tie} ELSE {without} END"


def _snapped(value: str, operator: Operator, nearest: str, *, above: bool, below: bool) -> str:
    """`value operator operand`, given that no value lies between the operand and `nearest`."""
    if not above and not below:
        return f"{value} {operator} {nearest}"
    if operator == "=":
        return FALSE
    if operator in (">", ">="):
        return f"{value} {'>=' if above else '>'} {nearest}"
    return f"{value} {'<' if above else '<='} {nearest}"


def _out_of_range(operator: Operator, operand: Decimal) -> str:
    return TRUE if operator[0] == ("<" if operand > 0 else ">") else FALSE


def _number(reading: Cast, operator: Operator, operand: Decimal) -> str:
    dialect, value, type = reading.dialect, reading.value, reading.type
    assert type.kind in NUMBERS
    if type.as_text:
        return _number_in_text(reading, operator, operand)
    if type.kind is Kind.FLOAT:
        held = as_single(float(operand)) if type.single else float(operand)
        if math.isinf(held):
            return f"{dialect.cast(value, dialect.double_type)} {operator} {dialect.double(float(operand))}"
        nearest = Decimal(shortest(held, single=type.single))
        literal = dialect.double(held)
    else:
        places = 0 if type.kind is Kind.INTEGER else type.scale
        nearest = operand if places is None else operand.quantize(Decimal(1).scaleb(-places), context=_WIDE)
        if type.precision is not None and nearest and nearest.adjusted() >= type.precision - (places or 0):
            return all_of(_out_of_range(operator, operand), dialect.not_nan(value, type))
        literal = f"{nearest:f}"
    return _snapped(value, operator, literal, above=nearest > operand, below=nearest < operand)


def _number_in_text(reading: Cast, operator: Operator, operand: Decimal) -> str:
    """Doubles decide wherever they differ. Where they tie, the digits do."""
    dialect, text = reading.dialect, reading.value
    double, literal = dialect.cast(text, dialect.double_type), dialect.double(float(operand))
    if not operand:
        return f"{double} {operator} {literal}"
    order = order_against(dialect, text, operand)
    if len(operand.as_tuple().digits) <= _SURE_DIGITS and operand.adjusted() > -300:
        order = f"CASE WHEN {dialect.length(text)} <= {_SURE_DIGITS} THEN 0 ELSE {order} END"
    apart = FALSE if operator == "=" else f"{double} {operator} {literal}"
    return f"CASE WHEN {double} = {literal} THEN {order} {operator} 0 ELSE {apart} END"


def _moment(reading: Cast, operator: Operator, operand: datetime, zone: tzinfo) -> str:
    dialect, value = reading.dialect, reading.value
    if operand in INFINITIES.values():  # not every engine has a literal for it
        printed, end = dialect.cast(value, dialect.text_type), 1 if operand.year > 1 else -1
        side = f"CASE {printed} WHEN 'infinity' THEN 1 WHEN '-infinity' THEN -1 ELSE 0 END"
        return only_if(f"{value} IS NOT NULL", f"{side} {operator} {end}")
    if reading.type.kind is Kind.INSTANT:
        return f"{value} {operator} {dialect.instant(instant(operand, zone))}"
    local = to_zone(operand, zone)
    wall = local.replace(tzinfo=None)
    if reading.type.kind is Kind.DATE:
        day = f"DATE '{wall.date().isoformat()}'"
        return _snapped(value, operator, day, above=False, below=wall.time() != time())
    # Zoneless times in the repeated hour are the earlier ones, so all of them precede its second pass.
    repeated = local.fold == 1 and local.replace(fold=0).utcoffset() != local.utcoffset()
    if repeated:
        wall = wall.replace(second=0, microsecond=0)
        while wall.replace(tzinfo=zone, fold=0).utcoffset() != local.utcoffset():
            wall += timedelta(minutes=1)
    zoneless = _snapped(value, operator, dialect.timestamp(wall), above=repeated, below=False)
    if reading.has_offset == FALSE:
        return zoneless
    in_utc = f"{reading.utc} {operator} {dialect.timestamp(to_zone(operand, UTC))}"
    return f"CASE WHEN {reading.has_offset} THEN {in_utc} ELSE {zoneless} END"
