"""Values as results show them: the same text, whichever engine printed them."""

import math
import re
import struct

from tieout.core.types import Kind, Type
from tieout.core.units import TRUE_WORDS


def as_single(number: float) -> float:
    """The nearest 4-byte float."""
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def shortest(number: float, *, single: bool = False) -> str:
    """The fewest digits that read back as this float."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
    if single:
        held = as_single(number)
        number = next(n for n in (float(f"{held:.{digits}e}") for digits in range(9)) if as_single(n) == held)
    return repr(number + 0.0).removesuffix(".0")


def display_text(printed: str | None, type: Type) -> str | None:
    """Finish what `Dialect.to_text` gave."""
    if printed is None or type.is_text:
        return printed
    match type.kind:
        case Kind.FLOAT:
            return shortest(float(printed), single=type.single)
        case Kind.INTEGER | Kind.DECIMAL:  # MySQL's ZEROFILL prints 007, and other engines .5
            return re.sub(r"^(-?)\.", r"\g<1>0.", re.sub(r"^0+(?=\d)", "", printed))
        case Kind.BOOLEAN:
            return "true" if printed in TRUE_WORDS else "false"
        case Kind.BINARY:
            return f"0x{printed.lower()}"
        case Kind.TIMESTAMP | Kind.INSTANT | Kind.TIME:
            short = printed.rstrip("0").rstrip(".") if re.search(r"\.\d+$", printed) else printed
            return f"{short}+00:00" if type.kind is Kind.INSTANT and short[-1].isdigit() else short
    return printed
