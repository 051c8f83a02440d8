"""Calculations for the compare template."""

from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

from tieout.core.results.compare import CompareResult, DifferingRow, shared_start
from tieout.report.html.tables import Column, layout

CAUSE_EXAMPLES = 3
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
        "added": (shared, result.extra),
    }
    return {name: Span(round(start * scale, 2), round(count * scale, 2)) for name, (start, count) in rows.items()}


def sample_tables(result: CompareResult, rows: Sequence[DifferingRow]) -> list[list[Column]]:
    """Tables with the key and every column that changed in these rows, the worst first."""
    changed = {name for row in rows for name in row.changed}
    needed = [*dict.fromkeys([*(name for name in result.columns if name in changed), *sorted(changed)])]
    sides = [side for row in rows for side in (row.source, row.target) if side]
    return layout(sides, result.key, needed, reserved=len("Source  ") if changed else 0)


def rows_to_show(rows: Sequence[DifferingRow], columns: Sequence[Column]) -> list[DifferingRow]:
    """A changed row is shown in the tables that have one of its changed cells."""
    return [row for row in rows if not row.changed or any(column.name in row.changed for column in columns)]


def mapped_columns(result: CompareResult) -> list[str]:
    return [name for name, terms in result.scope.columns.items() if terms.map]


def from_the_difference(text: str | None, other: str | None) -> str | None:
    """`text` without a long start that it shares with `other`, and escaped if the two would look the same."""
    if text is None or other is None:
        return text
    if normalize("NFC", text) == normalize("NFC", other):
        text, other = ascii(text)[1:-1], ascii(other)[1:-1]
    shared = shared_start(text, other)
    return f"…{text[shared - 20 :]}" if shared > LONGEST_CELL - 20 else text
