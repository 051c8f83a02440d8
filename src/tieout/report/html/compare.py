"""Calculations for the compare template."""

from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

from tieout.core.results.compare import CompareResult, DifferingRow, shared_start

SAMPLE_COLUMNS = 8
LONGEST_CELL = 80


@dataclass(frozen=True)
class Span:
    """Where a line of the row counts has its bar, in percent of the width."""

    left: float
    width: float


def spans(result: CompareResult) -> dict[str, Span]:
    """The bars of the row counts, placed so that the rows on both sides line up."""
    shared = result.matched + result.changed
    unchanged = result.matched - result.within_tolerance
    scale = 100 / max(result.source_rows, result.target_rows, 1)
    rows = {
        "source": (0, result.source_rows),
        "missing": (shared, result.missing),
        "extra": (shared, result.extra),
        "target": (0, result.target_rows),
        "matched": (0, unchanged),
        "tolerated": (unchanged, result.within_tolerance),
        "changed": (result.matched, result.changed),
    }
    return {name: Span(round(start * scale, 2), round(count * scale, 2)) for name, (start, count) in rows.items()}


def sample_columns(result: CompareResult, rows: Sequence[DifferingRow]) -> list[str]:
    """The key, every column that changed in these rows, and others while there is room."""
    names = list(rows[0].source or rows[0].target or ())
    changed = {name for row in rows for name in row.changed}
    worst_first = [name for name in result.columns if name in changed]
    needed = [*dict.fromkeys([*(name for name in names if name in result.key), *worst_first, *sorted(changed)])]
    return needed + [name for name in names if name not in needed][: max(0, SAMPLE_COLUMNS - len(needed))]


def from_the_difference(text: str | None, other: str | None) -> str | None:
    """`text` without a long start that it shares with `other`, and escaped if the two would look the same."""
    if text is None or other is None:
        return text
    if normalize("NFC", text) == normalize("NFC", other):
        text, other = ascii(text)[1:-1], ascii(other)[1:-1]
    shared = shared_start(text, other)
    return f"…{text[shared - 20 :]}" if shared > LONGEST_CELL - 20 else text
