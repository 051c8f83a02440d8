"""Whether two values that are not equal lie close enough. The edge is exact, and included."""

from collections.abc import Sequence
from decimal import Decimal

from tieout.checks.compare.forms import Family, Form, read_as
from tieout.core.errors import SuiteError
from tieout.core.types import Kind
from tieout.core.units import Tolerance
from tieout.sql.duckdb import DUCKDB
from tieout.sql.syntax import FALSE, all_of, any_of, only_if

_CODE = "^ *(?:[+-]?0[0-9]|[+][0-9]+ *$)"  # 007, or a telephone number


def differs(form: Form, general: Sequence[Tolerance]) -> str:
    """A condition on a row that holds both sides' columns. `general` is the whole check's tolerance."""
    unequal = f"({form.column(0)} IS DISTINCT FROM {form.column(1)})"
    close = any_of(*(_close(form, each) for each in ([form.pair.tolerance] if form.pair.tolerance else general)))
    return unequal if close == FALSE else f"CASE WHEN {unequal} THEN NOT coalesce({close}, false) ELSE false END"


def number_text(form: Form, side: int) -> str:
    """A side of a pair of numbers in the one spelling, or NULL if it is no number."""
    column = form.column(side)
    return f"tieout_number({f'{column}::INTEGER' if form.type == 'BOOLEAN' else column}::VARCHAR)"


def _close(form: Form, tolerance: Tolerance) -> str:
    pair = form.pair
    if pair.is_key:
        return FALSE
    kinds = {value.type.kind for value in form.values}
    suited = (Family.MOMENT, Family.DURATION) if tolerance.unit == "s" else (Family.NUMBER,)
    if kinds != {Kind.TEXT} and (form.family not in suited or Kind.BOOLEAN in kinds):
        if pair.tolerance:
            raise SuiteError(_unsuited(form, tolerance), pair.at)
        return FALSE
    if pair.codes and not pair.tolerance:
        return FALSE
    if tolerance.unit == "s":
        first, second = (f"tieout_nanoseconds({_time(form, side)})" for side in (0, 1))
        return f"abs({first} - {second}) <= {int(tolerance.amount * 10**9)}"
    if kinds != {Kind.TEXT}:
        doubles = [f"TRY_CAST({form.column(side)} AS DOUBLE)" for side in (0, 1)]
        numbers = [number_text(form, side) for side in (0, 1)]
        readable = all_of(*(f"{number} IS NOT NULL" for number in numbers if form.type == "VARCHAR"))
        return only_if(readable, _near(numbers, doubles, tolerance))
    numbers = [f"tieout_number({value.text(Kind.DECIMAL)})" for value in form.values]
    # A tolerance for the whole check does not know that a column holds numbers, and 007 is likelier a code.
    no_code = all_of(*(f"NOT regexp_matches({v.sql}, '{_CODE}')" for v in form.values if not pair.tolerance))
    return only_if(no_code, _near(numbers, [f"TRY_CAST({number} AS DOUBLE)" for number in numbers], tolerance))


def _unsuited(form: Form, tolerance: Tolerance) -> str:
    name = form.pair.name
    if form.family in (Family.MOMENT, Family.DURATION):
        return f"`{name}` holds times, so its `tolerance` needs a unit, such as 2s"
    if form.family is Family.NUMBER and tolerance.unit == "s":
        return f"`{name}` holds numbers, so its `tolerance` is a number or a percentage"
    return f"`{name}` holds neither numbers nor times, so it cannot have a `tolerance`"


def _time(form: Form, side: int) -> str:
    if form.family is not Family.TEXT:
        return f"{form.column(side)}::VARCHAR"
    moment = read_as(Kind.TIMESTAMP, form.values[side], form.values[1 - side])
    return f"CASE WHEN regexp_matches({moment}, '^[0-9]+-') THEN {moment} ELSE tieout_duration({moment}) END"


def _near(numbers: list[str], doubles: list[str], tolerance: Tolerance) -> str:
    """Doubles decide where they cannot be wrong. At the edge, whole numbers of the last decimal place do."""
    (first, second), (x, y) = numbers, doubles
    share = tolerance.unit == "%"
    amount = tolerance.amount / 100 if share else tolerance.amount
    limit = DUCKDB.double(float(amount)) + (f" * abs({x})" if share else "")
    excess, doubt = f"(abs({x} - {y}) - {limit})", f"1e-14::DOUBLE * (abs({x}) + abs({y}))"
    exact = _within_share(first, second, amount) if share else _within(first, second, amount)
    return (
        f"CASE WHEN NOT isfinite({x} - {y}) THEN false WHEN abs({excess}) > {doubt} THEN {excess} < 0 ELSE {exact} END"
    )


def _within(first: str, second: str, amount: Decimal) -> str:
    limit = DUCKDB.text(f"{amount:f}")
    places = f"greatest(tieout_places(e.a), tieout_places(e.b), tieout_places({limit}))"
    a, b, most = (f"tieout_shifted({number}, {places})::BIGNUM" for number in ("e.a", "e.b", limit))
    return _with_both(first, second, f"{a} - {b} <= {most} AND {b} - {a} <= {most}")


def _within_share(first: str, second: str, share: Decimal) -> str:
    places = "greatest(tieout_places(e.a), tieout_places(e.b))"
    a, b = (f"tieout_shifted({number}, {places})::HUGEINT" for number in ("e.a", "e.b"))
    numerator, denominator = share.as_integer_ratio()
    return _with_both(first, second, f"try(abs({a} - {b}) * {denominator} <= abs({a}) * {numerator})")


def _with_both(first: str, second: str, body: str) -> str:
    return f"list_transform([{{'a': {first}, 'b': {second}}}], lambda e: {body})[1]"
