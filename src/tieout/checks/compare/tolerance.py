"""Whether two values that are not equal lie close enough. The edge is exact, and included."""

from collections.abc import Sequence
from decimal import Decimal

from tieout.checks.compare.columns import Form
from tieout.core.types import Kind
from tieout.core.units import Tolerance
from tieout.engines.duckdb.dialect import DUCKDB
from tieout.equality.canonical import is_code
from tieout.equality.keys import text_as
from tieout.equality.operand import Family
from tieout.sql.expressions import FALSE, all_of, any_of, negated, only_if

_PADDED = "^ *[+-]?0[0-9]"


def unequal(form: Form) -> str:
    """A condition on a row that holds both sides' columns."""
    return f"({form.column(0)} IS DISTINCT FROM {form.column(1)})"


def differs(form: Form, general: Sequence[Tolerance]) -> str:
    """Like `unequal`, but by more than any tolerance. `general` are the whole check's."""
    close = any_of(*(_close(form, tolerance) for tolerance in tolerances_of(form, general)))
    if close == FALSE:
        return unequal(form)
    return f"CASE WHEN {unequal(form)} THEN NOT coalesce({close}, false) ELSE false END"


def tolerances_of(form: Form, general: Sequence[Tolerance]) -> list[Tolerance]:
    """Those that suit a pair's types: its own, or else the whole check's."""
    pair = form.pair
    if pair.is_key or (pair.codes and not pair.tolerance):
        return []
    given = [pair.tolerance] if pair.tolerance else list(general)
    if is_plain_text(form):
        return given
    if form.family is Family.NUMBER and not any(value.is_boolean for value in form.values):
        return [tolerance for tolerance in given if tolerance.unit != "s"]
    is_time = form.family in (Family.MOMENT, Family.DURATION)
    return [tolerance for tolerance in given if is_time and tolerance.unit == "s"]


def is_plain_text(form: Form) -> bool:
    """Text opposite text, of which a tolerance measures the values that read as numbers or times."""
    return form.family is Family.TEXT and all(value.type.kind is Kind.TEXT for value in form.values)


def number_text(form: Form, side: int) -> str:
    """A side of a pair of numbers in the one spelling, or NULL if it is no number."""
    column = form.column(side)
    return f"tieout_number({f'{column}::INTEGER' if form.type == 'BOOLEAN' else column}::VARCHAR)"


def _close(form: Form, tolerance: Tolerance) -> str:
    if tolerance.unit == "s":
        first, second = (f"tieout_nanoseconds({_time(form, side)})" for side in (0, 1))
        return f"abs({first} - {second}) <= {int(tolerance.amount * 10**9)}"
    if not is_plain_text(form):
        doubles = [f"TRY_CAST({form.column(side)} AS DOUBLE)" for side in (0, 1)]
        numbers = [number_text(form, side) for side in (0, 1)]
        # A code, or text that could not be read, is not in the one spelling of a number.
        readable = (f"{numbers[side]} = {form.column(side)}" for side in (0, 1) if form.type == "VARCHAR")
        return only_if(all_of(*readable), _near(numbers, doubles, tolerance))
    numbers = [f"tieout_number({value.text(Kind.DECIMAL)})" for value in form.values]
    texts = [value.sql for value in form.values if not value.is_padded]
    codes = [is_code(text) for text in texts]
    if not form.pair.tolerance:  # nothing says that this column holds numbers, so -007 is likelier a code too
        codes += [f"regexp_matches({text}, '{_PADDED}')" for text in texts]
    doubles = [f"TRY_CAST({number} AS DOUBLE)" for number in numbers]
    return only_if(negated(any_of(*codes)), _near(numbers, doubles, tolerance))


def _time(form: Form, side: int) -> str:
    if form.family is Family.DURATION:
        return f"tieout_duration({form.column(side)}::VARCHAR)"
    if form.family is Family.MOMENT:
        return f"{form.column(side)}::VARCHAR"
    moment = text_as(Kind.TIMESTAMP, form.values[side], form.values[1 - side])
    return f"CASE WHEN regexp_matches({moment}, '^[0-9]+-') THEN {moment} ELSE tieout_duration({moment}) END"


def _near(numbers: list[str], doubles: list[str], tolerance: Tolerance) -> str:
    """Doubles decide where they cannot be wrong. At the edge, whole numbers of the last decimal place do."""
    (first, second), (x, y) = numbers, doubles
    share = tolerance.unit == "%"
    amount = tolerance.amount / 100 if share else tolerance.amount
    limit = DUCKDB.double(float(amount)) + (f" * abs({x})" if share else "")
    excess, doubt = f"(abs({x} - {y}) - {limit})", f"2e-14::DOUBLE * greatest(abs({x}), abs({y}))"
    exact = _within_share(first, second, amount) if share else _within(first, second, amount)
    return (
        f"CASE WHEN NOT isfinite({x} - {y}) THEN false WHEN abs({excess}) > {doubt} THEN {excess} < 0 ELSE {exact} END"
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
