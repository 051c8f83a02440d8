"""How findings quote values and shares."""

import re
from collections.abc import Sequence
from decimal import Decimal

from tieout.core.units import format_count, format_percent, shortened

_LONGEST_QUOTE = 40


def quoted(values: Sequence[str], most: int = 4) -> str:
    """`a`, `b` and 3 more."""
    short = [shortened(value, _LONGEST_QUOTE) for value in values[:most]]
    items = [f"`{value}`" for value in short] + ([f"{len(values) - most:,} more"] if len(values) > most else [])
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def share(count: int, total: int) -> str:
    return f"{format_count(count)} ({format_percent(100 * count / total)})" if count else "no row"


def with_separators(shown: str) -> str:
    """A number with its thousands set apart and without a float's last digits. A date stays as it is."""
    if not re.fullmatch(r"-?(?:\d{5,}|\d+\.\d+)", shown):  # nor is a year grouped
        return shown
    number = Decimal(shown)
    if len(shown.partition(".")[2].lstrip("0")) > 10:
        number = Decimal(f"{number:.12g}").normalize()
    return f"{number:,f}"
