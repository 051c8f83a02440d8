"""Numbers that no type of the engine can hold, worked on exactly as the digits of their text."""

from dataclasses import replace
from decimal import Decimal

from tieout.core.errors import SuiteError
from tieout.core.types import TEXT
from tieout.sql.casts import Cast, mantissa, places_of
from tieout.sql.dialect import Dialect
from tieout.sql.expressions import only_if

CHUNK = 18  # digits
MOST_DIGITS = 1000  # from the first of the largest number to the last of the finest


def aligned(dialect: Dialect, number: str, digits: int, places: int) -> str:
    """The digits of `number`, with no sign or point, filled with zeros to so many before and after the point."""
    if digits + places > MOST_DIGITS:
        raise SuiteError(f"these numbers span {digits + places:,} digits; the limit is {MOST_DIGITS:,}")
    before, after = (dialect.repeat("'0'", n) for n in (digits + places, f"{places} - ({places_of(dialect, number)})"))
    padded = dialect.right(dialect.concat(before, mantissa(dialect, number), after), digits + places)
    return only_if(f"{number} IS NOT NULL", padded)


def chunks(dialect: Dialect, number: str, digits: int, places: int) -> list[tuple[str, int]]:
    """`number` as a sum of 64-bit integers, each times ten to a power. These can be summed in columns, as by hand."""
    row, width = aligned(dialect, number, digits, places), digits + places
    sign = f"CASE WHEN {number} LIKE '-%' THEN -1 ELSE 1 END"
    return [
        (
            f"{sign} * {dialect.cast(dialect.substring(row, start + 1, CHUNK), dialect.integer_type)}",
            digits - min(start + CHUNK, width),
        )
        for start in range(0, width, CHUNK)
    ]


def sortable(number: Cast, digits: int, places: int) -> Cast:
    """Text that sorts as the numbers do, under any collation. The number itself follows a space."""
    dialect, text = number.dialect, number.value
    rising = falling = aligned(dialect, text, digits, places)
    for digit, letter in enumerate("jihgfedcba"):
        falling = f"REPLACE({falling}, '{digit}', '{letter}')"
    negative, positive = dialect.concat("'n'", falling, "' '", text), dialect.concat("'p'", rising, "' '", text)
    key = f"CASE WHEN {text} LIKE '-%' THEN {negative} WHEN {text} IS NOT NULL THEN {positive} END"
    return replace(number, type=TEXT, value=key)


def order_against(dialect: Dialect, number: str, other: Decimal) -> str:
    """Below 0, 0 or above 0, as `number` is to `other`. Both must have the same sign, and not be zero."""
    digits = dialect.trim(mantissa(dialect, number), "0")
    # The place of the first digit decides, and then the digits do.
    size = f"{dialect.length(digits)} - ({places_of(dialect, number, significant=True)}) - ({other.adjusted() + 1})"
    ours, theirs = dialect.binary_collate(digits), dialect.text("".join(map(str, other.as_tuple().digits)).strip("0"))
    order = f"CASE WHEN {size} <> 0 THEN {size} WHEN {ours} > {theirs} THEN 1 WHEN {ours} < {theirs} THEN -1 ELSE 0 END"
    return order if other > 0 else f"-({order})"
