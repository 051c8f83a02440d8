"""SQL for whether two unequal values are within a tolerance. The limit is exact, and included."""

from collections.abc import Sequence
from decimal import Decimal

from tieout.checks.compare.columns import ComparedColumn
from tieout.core.types import Kind
from tieout.core.units import Tolerance
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.equality.canonical import is_code
from tieout.equality.keys import text_as
from tieout.equality.operand import Family
from tieout.sql.expressions import FALSE, all_of, any_of, negated, only_if

_PADDED = "^ *[+-]?0[0-9]"


def unequal(column: ComparedColumn) -> str:
    """Whether a column's two values are unequal, in a row that holds both sides."""
    return f"({column.ref(0)} IS DISTINCT FROM {column.ref(1)})"


def differs(column: ComparedColumn, general: Sequence[Tolerance]) -> str:
    """Like `unequal`, but by more than any tolerance. `general` are the whole check's."""
    close = any_of(*(_close(column, tolerance) for tolerance in tolerances_of(column, general)))
    if close == FALSE:
        return unequal(column)
    return f"CASE WHEN {unequal(column)} THEN NOT coalesce({close}, false) ELSE false END"


def tolerances_of(column: ComparedColumn, general: Sequence[Tolerance]) -> list[Tolerance]:
    """The tolerances that suit a column's types: its own, or else the whole check's."""
    pair = column.pair
    if pair.is_key or (pair.codes and not pair.tolerance):
        return []
    given = [pair.tolerance] if pair.tolerance else list(general)
    if is_plain_text(column):
        return given
    if column.family is Family.NUMBER and not any(value.is_boolean for value in column.values):
        return [tolerance for tolerance in given if tolerance.unit != "s"]
    is_time = column.family in (Family.MOMENT, Family.DURATION)
    return [tolerance for tolerance in given if is_time and tolerance.unit == "s"]


def is_plain_text(column: ComparedColumn) -> bool:
    """Whether both sides are text. A tolerance then applies to the values that read as numbers or times."""
    return column.family is Family.TEXT and all(value.type.kind is Kind.TEXT for value in column.values)


def number_text(column: ComparedColumn, side: int) -> str:
    """One side's number as canonical text, or NULL if it is not a number."""
    value = column.ref(side)
    return f"tieout_number({f'{value}::INTEGER' if column.type == 'BOOLEAN' else value}::VARCHAR)"


def _close(column: ComparedColumn, tolerance: Tolerance) -> str:
    if tolerance.unit == "s":
        first, second = (f"tieout_nanoseconds({_time(column, side)})" for side in (0, 1))
        return f"abs({first} - {second}) <= {int(tolerance.amount * 10**9)}"
    if not is_plain_text(column):
        doubles = [f"TRY_CAST({column.ref(side)} AS DOUBLE)" for side in (0, 1)]
        numbers = [number_text(column, side) for side in (0, 1)]
        # A code, or text that could not be read, is not the canonical text of a number.
        readable = (f"{numbers[side]} = {column.ref(side)}" for side in (0, 1) if column.type == "VARCHAR")
        return only_if(all_of(*readable), _near(numbers, doubles, tolerance))
    numbers = [f"tieout_number({value.text(Kind.DECIMAL)})" for value in column.values]
    texts = [value.sql for value in column.values if not value.is_padded]
    codes = [is_code(text) for text in texts]
    if not column.pair.tolerance:  # nothing says that this column holds numbers, so -007 is likelier a code too
        codes += [f"regexp_matches({text}, '{_PADDED}')" for text in texts]
    doubles = [f"TRY_CAST({number} AS DOUBLE)" for number in numbers]
    return only_if(negated(any_of(*codes)), _near(numbers, doubles, tolerance))


def _time(column: ComparedColumn, side: int) -> str:
    if column.family is Family.DURATION:
        return f"tieout_duration({column.ref(side)}::VARCHAR)"
    if column.family is Family.MOMENT:
        return f"{column.ref(side)}::VARCHAR"
    moment = text_as(Kind.TIMESTAMP, column.values[side], column.values[1 - side])
    return f"CASE WHEN regexp_matches({moment}, '^[0-9]+-') THEN {moment} ELSE tieout_duration({moment}) END"


def _near(numbers: list[str], doubles: list[str], tolerance: Tolerance) -> str:
    """Compares doubles, except so near the limit that their rounding matters: there it compares scaled integers."""
    (first, second), (x, y) = numbers, doubles
    share = tolerance.unit == "%"
    amount = tolerance.amount / 100 if share else tolerance.amount
    limit = DUCKDB.double(float(amount)) + (f" * abs({x})" if share else "")
    excess, error = f"(abs({x} - {y}) - {limit})", f"2e-14::DOUBLE * greatest(abs({x}), abs({y}))"
    exact = _within_share(first, second, amount) if share else _within(first, second, amount)
    return (
        f"CASE WHEN NOT isfinite({x} - {y}) THEN false WHEN abs({excess}) > {error} THEN {excess} < 0 ELSE {exact} END"
    )


def _within(first: str, second: str, amount: Decimal) -> str:
    limit = DUCKDB.text(f"{amount:f}")
    places = f"greatest(tieout_places(e.a), tieout_places(e.b), tieout_places({limit}))"
    # DuckDB may evaluate this for NaN too, whatever the CASE around it.
    a, b, most = (f"TRY_CAST(tieout_shifted({number}, {places}) AS BIGNUM)" for number in ("e.a", "e.b", limit))
    return _with_both(first, second, f"{a} - {b} <= {most} AND {b} - {a} <= {most}")


def _within_share(first: str, second: str, share: Decimal) -> str:
    places = "greatest(tieout_places(e.a), tieout_places(e.b))"
    a, b = (f"tieout_shifted({number}, {places})::HUGEINT" for number in ("e.a", "e.b"))
    numerator, denominator = share.as_integer_ratio()
    return _with_both(first, second, f"try(abs({a} - {b}) * {denominator} <= abs({a}) * {numerator})")


def _with_both(first: str, second: str, body: str) -> str:
    return f"list_transform([{{'a': {first}, 'b': {second}}}], lambda e: {body})[1]"
